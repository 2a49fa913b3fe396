// NWB stored as Zarr, as hdmf-zarr writes it. Zarr has no links, so a group lists those in an attribute.

#include "core/base/text.h"
#include "core/io/formats/nwb/node.h"
#include "core/io/formats/zarr/contents.h"

namespace dsp::nwb {
namespace {

namespace fs = std::filesystem;

class ZarrNode final : public Node {
 public:
  ZarrNode(fs::path root, fs::path folder)
      : root_(std::move(root)), folder_(std::move(folder)), attributes_(ZarrArray::attributes(folder_)) {}

  [[nodiscard]] std::string label() const override { return folder_.string(); }

  /// Leaves links out, since what they lead to is found at its own place.
  [[nodiscard]] std::vector<std::string> members() const override {
    constexpr std::size_t max_members = 100000;
    std::vector<std::string> names;
    if (ZarrArray::is_at(folder_)) return names;
    for (const fs::path& entry : folder_entries(folder_, max_members)) {
      if (is_zarr_folder(entry)) names.push_back(entry.filename());
    }
    return names;
  }

  [[nodiscard]] NodePointer member(const std::string& path) const override {
    if (is_zarr_folder(folder_ / path)) return std::make_shared<ZarrNode>(root_, folder_ / path);
    if (!attributes_) return nullptr;
    const Json links = (*attributes_)[(*attributes_)["_LINKS"] ? "_LINKS" : "zarr_link"];
    for (std::size_t index = 0; const Json link = links.at(index); ++index) {
      if (link["name"].text() != path) continue;
      const fs::path root = root_ / link["source"].text("."),
                     target = root / trimmed(link["path"].text(), "/");
      if (!is_zarr_folder(target)) link["path"].refuse("a group or an array that exists");
      return std::make_shared<ZarrNode>(root, target);
    }
    return nullptr;
  }

  [[nodiscard]] std::optional<double> number_attribute(const char* name) const override {
    if (!attributes_ || !(*attributes_)[name].is_number()) return std::nullopt;
    return (*attributes_)[name].number();
  }
  [[nodiscard]] std::string text_attribute(const char* name) const override {
    return attributes_ && (*attributes_)[name].is_text() ? (*attributes_)[name].text() : "";
  }

  [[nodiscard]] std::vector<std::uint64_t> shape() const override {
    if (!ZarrArray::is_at(folder_)) return {};
    const ZarrArray array(folder_);
    return {array.shape.begin(), array.shape.begin() + (array.shape[1] == 1 ? 1 : 2)};
  }
  [[nodiscard]] ChannelProperty values() const override { return zarr_property(folder_); }
  [[nodiscard]] StoredClock<double> times() const override { return zarr_times(folder_); }
  [[nodiscard]] SampleFormat sample_format() const override { return zarr_sample_format(ZarrArray(folder_)); }
  [[nodiscard]] std::unique_ptr<Recording> open(Signal signal, const OpenOptions& options,
                                                const Logger& logger) const override {
    return open_zarr_samples(ZarrArray(folder_), std::move(signal), options, logger);
  }

 private:
  fs::path root_, folder_;
  std::optional<Json> attributes_;
};

}  // namespace

NodePointer zarr_root(const fs::path& folder) { return std::make_shared<ZarrNode>(folder, folder); }

}  // namespace dsp::nwb
