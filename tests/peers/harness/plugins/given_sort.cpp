// The stage givensort acts like a sorter, but puts out what it is given. sortings.py writes its files.
#include "core/io/events/event_layout.h"
#include "core/io/file/json.h"
#include "core/signal/sorted_units.h"
#include "gst/base/stages/stage_plugin.h"

namespace dsp::test {
namespace {

template <class Number>
std::vector<Number> numbers_in(const Json& list) {
  const std::vector<double> numbers = list.numbers();
  return {numbers.begin(), numbers.end()};
}

SortedUnits read_units(const Json& given) {
  SortedUnits sorted{.frames = static_cast<std::size_t>(given["frames"].whole()),
                     .peak_frame = static_cast<std::size_t>(given["peak_frame"].whole()),
                     .noise = given["noise"].numbers(),
                     .preprocessing = given["preprocessing"].text()};
  for (std::size_t index = 0; const Json unit = given["units"].at(index); ++index) {
    sorted.units.push_back({numbers_in<std::uint32_t>(unit["channels"]), numbers_in<float>(unit["waveform"]),
                            static_cast<std::uint32_t>(unit["peak_channel"].whole()),
                            numbers_in<std::uint32_t>(unit["feature_channels"])});
  }
  for (std::size_t index = 0; const Json shank = given["shanks"].at(index); ++index) {
    sorted.shanks.push_back(
        {numbers_in<std::uint32_t>(shank["channels"]),
         {shank["times"].numbers(), shank["depths"].numbers(), shank["displacements"].numbers()}});
  }
  sorted.model["noise"] = {{sorted.noise.size()}, sorted.noise};
  return sorted;
}

class GivenSort final : public Op {
 public:
  struct Settings {
    std::string location;
  };

  GivenSort(const OpContext& context, const Settings& settings)
      : Op(context), location_(settings.location), spikes_("location", location_ + ".spikes") {}

  [[nodiscard]] std::string more_fields() const override { return std::string(sorted_spike_fields); }
  [[nodiscard]] std::size_t units() const override { return sorted_ ? sorted_->units.size() : 0; }
  [[nodiscard]] std::any model() const override { return sorted_; }

  void process(const Block& block, Output& output) override {
    if (!sorted_)
      sorted_ = std::make_shared<const SortedUnits>(read_units(Json(InputFile("", location_ + ".json"))));
    while (waiting_.end_frame <= block.end_frame()) read_more();
    waiting_.take_before(block.first_frame);
    output.put(waiting_.take_before(block.end_frame()));
  }

 private:
  void read_more() {
    std::vector<std::byte> bytes(std::min<std::uint64_t>(spikes_.size() - position_, 1024 * record_bytes_));
    spikes_.read(position_, bytes);
    position_ += bytes.size();
    waiting_.unpack(bytes, record_bytes_);
    waiting_.end_frame = bytes.empty() ? INT64_MAX : waiting_.records.back().frame;
  }

  std::string location_;
  InputFile spikes_;
  std::uint64_t position_ = 0;
  std::size_t record_bytes_ =
      EventLayout(fmt::format("{},{}", event_fields, sorted_spike_fields)).record_bytes;
  Events waiting_;
  std::shared_ptr<const SortedUnits> sorted_;
};

Stage<GivenSort> describe_given_sort() {
  return {{.name = "givensort",
           .title = "Given sorting",
           .summary = "For tests",
           .ports = {.output = Port::events}},
          {text("location", &GivenSort::Settings::location, "The files' name, without .json and .spikes")}};
}

}  // namespace
}  // namespace dsp::test

DSP_PLUGIN(givensort, "For tests", "1", "MIT/X11", "tests", dsp::test::describe_given_sort)
