#include "core/io/formats/spikeinterface/sorting_writer.h"

#include <array>
#include <numeric>

#include "core/base/error.h"
#include "core/io/file/json.h"
#include "core/io/formats/companions.h"
#include "core/io/formats/npy_writer.h"

namespace dsp {
namespace {

constexpr std::array sorting_files{"numpysorting_info.json", "si_folder.json", "annotations.json",
                                   "spikes.npy", "events.npy"};
/// What SpikeInterface adds to a sorting, and would load with the new spikes.
constexpr std::array sorting_additions{"properties", "provenance.json", "provenance.pkl"};

Destination in_folder(Destination folder, const char* name) {
  folder.path /= name;
  return folder;
}

EventLayout spike_vector_layout() {
  EventLayout layout("frame:<i8,unit_index:<i8,segment_index:<i8");
  layout.fields[0].name = "sample_index";
  return layout;
}

/// SpikeInterface reads spikes.npy. events.npy has the same spikes with all their fields.
class SortingWriter final : public Writer {
 public:
  SortingWriter(const Destination& folder, const EventLayout& layout, std::size_t units)
      : Writer(layout.record_bytes),
        units_(units),
        spikes_(in_folder(folder, "spikes.npy"), spike_vector_layout()),
        events_(in_folder(folder, "events.npy"), layout) {
    const auto unit = std::ranges::find(layout.fields, "unit", &EventLayout::Field::name);
    label_ = unit != layout.fields.end() ? *unit : layout.fields.at(1);
  }

  void close() override {
    spikes_.close();
    events_.close();
  }

 private:
  void write_rows(std::span<const std::byte> rows) override {
    const auto whole = [](auto number) { return static_cast<std::int64_t>(number); };
    std::vector<std::int64_t> spikes;
    for (std::size_t start = 0; start < rows.size(); start += row_bytes()) {
      const std::int64_t unit = label_.type.visit(&rows[start + label_.offset], whole);
      if (unit < 0 || unit >= static_cast<std::int64_t>(units_))
        fail(ErrorCode::format, "an event has the unit {}, but the caps say that there are {}", unit, units_);
      spikes.insert(spikes.end(), {NpyType{'i', 8}.visit(&rows[start], whole), unit, 0});
    }
    events_.write(rows);
    spikes_.write(std::as_bytes(std::span(spikes)));
  }

  std::size_t units_;
  EventLayout::Field label_;
  NpyWriter spikes_, events_;
};

}  // namespace

void check_sorting_destination(const Destination& destination) {
  if (std::filesystem::is_directory(destination.path)) {
    for (const char* name : sorting_files) in_folder(destination, name).check();
    for (const char* name : sorting_additions) {
      if (!exists_at(destination.path / name)) continue;
      if (!destination.overwrite || is_claimed(destination.path / name)) {
        fail(ErrorCode::write, "{} exists; choose another name{}", (destination.path / name).string(),
             destination.overwrite ? "" : ", or set overwrite=true");
      }
    }
  } else {
    Destination{destination.property, destination.path}.check();
  }
}

std::unique_ptr<Writer> open_sorting_writer(const Destination& destination, const EventLayout& layout,
                                            Rate rate, std::size_t units) {
  check_sorting_destination(destination);
  if (std::error_code error; !std::filesystem::create_directory(destination.path, error) && error)
    fail(ErrorCode::write, "{} cannot be made: {}", file_label(destination.property, destination.path),
         error.message());
  if (exists_at(destination.path / "numpysorting_info.json")) {
    std::error_code ignored;
    for (const char* name : sorting_additions) std::filesystem::remove_all(destination.path / name, ignored);
  }
  std::vector<std::size_t> ids(units);
  std::iota(ids.begin(), ids.end(), 0);
  auto writer = std::make_unique<SortingWriter>(destination, layout, units);
  const auto put = [&](const char* name, const JsonObject& content) {
    write_text(in_folder(destination, name), JsonValue(content).line());
  };
  put("numpysorting_info.json",
      {{"sampling_frequency", JsonValue::real(rate.hz())}, {"unit_ids", ids}, {"num_segments", 1}});
  put("si_folder.json", {{"class", "spikeinterface.core.sortingfolder.NumpyFolderSorting"},
                         {"module", "spikeinterface"},
                         {"version", "0.105.0"},
                         {"kwargs", JsonObject{{"folder_path", "."}}},
                         {"annotations", JsonObject{}},
                         {"properties", JsonObject{}},
                         {"relative_paths", true}});
  return writer;
}

std::string sorting_annotations(bool is_complete, std::int64_t first_frame) {
  return JsonValue(JsonObject{{"complete", is_complete}, {"first_frame", first_frame}}).line();
}

}  // namespace dsp
