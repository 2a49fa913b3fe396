#include "tests/gst/endurance/random_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <random>
#include <utility>

#include "core/engine/launch_line.h"
#include "core/io/file/parameter_file.h"

namespace dsp::gst::test {
namespace {

using Scale = RandomStage::Scale;

/// Draws stages that suit the stream so far. It draws only within braces or in statements of their own, whose
/// order is fixed, so that a seed means the same to every compiler.
class Planner {
 public:
  Planner(std::uint32_t seed, std::filesystem::path folder) : random_(seed), folder_(std::move(folder)) {}

  int between(int minimum, int maximum) {
    return minimum + static_cast<int>(random_() % (maximum - minimum + 1));
  }

  std::string source(int frames, bool is_for_example) {
    channels_ = std::stoi(any({"1", "2", "3", "5", "8", "16", "17", "31", "33", "64", "70", "385"}));
    rate_hz_ = std::stod(any({"250", "2500", "30000", "30000.39", "44100"}));
    if (is_for_example) std::tie(channels_, rate_hz_) = std::pair(6, 30000.39);
    const int block_frames = between(0, 1) == 0 ? between(1 + frames / 100, 100) : between(1, frames + 1);
    return joined({"dsptestsrc channels=", whole(channels_), " rate=", fmt::format("{}", rate_hz_),
                   " duration=", fmt::format("{}", frames / rate_hz_), " block-frames=", whole(block_frames),
                   " seed=", whole(between(0, 999)), " wave=", any({"spikes", "spikes", "noise"})});
  }

  std::vector<RandomStage> example(const StageInfo& stage, const Example& example) {
    std::vector<RandomStage> stages;
    if (stage.ports.input == Port::events)
      stages.push_back({"dspdetect threshold=3 calibration=0.03 before=0.0002 after=0.0002"});
    std::filesystem::rename(templates(5), folder_ / "templates.npy");
    const std::string line = fmt::format(
        "{} {}", stage.name, fmt::format(fmt::runtime(example.options), fmt::arg("dir", folder_.string())));
    RandomStage& drawn = stages.emplace_back(
        RandomStage{line, example.has_unique_result ? Scale::input_or_output : Scale::undefined});
    if (!example.live_texts.empty())
      std::tie(drawn.live_property, drawn.live_value) = *example.live_texts.begin();

    if (stage.output(parse_launch_line(line).front().values) == Port::events) media_ = MediaType::events;
    if (example.channels != 0) channels_ = static_cast<int>(example.channels);
    rate_hz_ *= static_cast<double>(example.up) / static_cast<double>(example.down);
    return stages;
  }

  [[nodiscard]] bool can_go_on() const { return channels_ <= 1000; }

  RandomStage stage(bool is_first) {
    if (between(0, 15) == 0) return {"dsppay interval=" + seconds(1, 1000) + " ! dspdepay", Scale::exact};
    if (media_ == MediaType::waveforms && between(0, 2) > 0) {
      if (between(0, 1) == 0) return {"dsplocalize weight=" + any({"peak-to-peak", "energy"})};
      return {joined({"dspfeatures components=2", learning()}), Scale::undefined};
    }
    if (std::exchange(media_, MediaType::signal) != MediaType::signal)
      return {"dspbin" + windows(), Scale::output};
    const int family = between(0, 9);
    return family < 4 ? filter() : family < 7 ? multiply() : family < 8 ? measure() : detector(is_first);
  }

 private:
  enum class MediaType { signal, events, waveforms };
  using Words = std::initializer_list<std::string>;

  static std::string joined(Words words) {
    std::string line;
    for (const std::string& word : words) line += word;
    return line;
  }
  static std::string whole(int number) { return std::to_string(number); }
  std::string any(Words words) { return std::data(words)[random_() % words.size()]; }
  std::string flag() { return any({"true", "false"}); }
  std::string edge() { return " edge=" + any({"zeros", "nearest", "reflect", "odd"}); }
  /// In thousandths of the rate.
  std::string hertz(int minimum, int maximum) {
    return fmt::format("{}", between(minimum, maximum) * rate_hz_ / 1000);
  }
  /// In frames.
  std::string seconds(int minimum, int maximum) {
    return fmt::format("{}", between(minimum, maximum) / rate_hz_);
  }
  std::string learning() { return joined({" calibration=", seconds(50, 1500), " screen=", flag()}); }
  std::string windows() {
    const int hop = between(1, 40);
    std::string line = joined({" window=", seconds(8, 100), " hop=", seconds(hop, hop)});
    rate_hz_ /= hop;
    return line;
  }
  /// A file in which each unit is a trough on one channel, and half as deep on the next.
  std::string templates(int units) {
    const int frames = between(5, 40);
    Array shapes{{static_cast<std::size_t>(units), static_cast<std::size_t>(frames),
                  static_cast<std::size_t>(channels_)},
                 std::vector<double>(static_cast<std::size_t>(units) * frames * channels_)};
    for (int unit = 0; unit < units; ++unit) {
      const int channel = between(0, channels_ - 1), depth = between(20, 200), width = between(1, 4);
      for (int frame = 0; frame < frames; ++frame) {
        const double value = -depth * std::exp(-std::pow((frame - frames / 3.0) / width, 2));
        const int row = (unit * frames + frame) * channels_;
        shapes.values[row + channel] += value;
        shapes.values[row + (channel + 1) % channels_] += value / 2;
      }
    }
    const auto path = folder_ / fmt::format("templates{}.npy", files_++);
    save_parameters({"", path, true, std::make_shared<OwnFiles>()}, shapes);
    return path.string();
  }

  RandomStage filter() {
    switch (between(0, 7)) {
      case 0:
      case 1:
        return {joined({"dspiir design=", any({"butter", "cheby1", "cheby2", "ellip", "bessel"}),
                        " order=", whole(between(1, 8)), " highpass=", hertz(0, 40),
                        " lowpass=", hertz(60, 520), " zero-phase=", flag()}),
                Scale::input_or_output, "lowpass", hertz(60, 520)};
      case 2:
        return {joined({"dspfir lowpass=", hertz(10, 520), " taps=", whole(between(1, 400)),
                        " zero-phase=", flag(), edge()}),
                Scale::input_or_output, "lowpass", hertz(10, 520)};
      case 3:
        return {joined({"dspmedian width-frames=", any({"1", "3", "5", "8", "9", "11", "25", "41"}),
                        " subtract=", flag(), edge()})};
      case 4: {
        const int up = between(1, 3), down = between(1, 7);
        rate_hz_ = rate_hz_ * up / down;
        return {joined({"dspresample up=", whole(up), " down=", whole(down), edge()})};
      }
      case 5:
        return {joined({"dspphaseshift delays=", seconds(-20, 20)}), Scale::input_or_output, "delays",
                seconds(-40, 40)};
      case 6:
        return {"dspmath operation=" + any({"scale", "abs", "square", "sqrt", "log10", "teager"}),
                Scale::output, "factor", whole(between(-3, 3))};
      default:
        return {joined({"dspblank amplitude=", whole(between(50, 200)), " mode=", any({"bridge", "mute"}),
                        " longest=", seconds(1, 100)})};
    }
  }

  RandomStage multiply() {
    switch (between(0, 9)) {
      case 0:
      case 1:
        return {"dspreference scope=" + any({"global", "group", "adc", "local"}), Scale::input_or_output,
                "statistic", "mean"};
      case 2:
        return {joined({"dspwhiten epsilon=0.01 neighbours=", whole(between(1, 32)), learning()})};
      case 3:
        return {"dspmix montage=" + any({"bipolar", "laplacian"})};
      case 4: {
        const int last = between(0, channels_);
        channels_ = last + 1;
        return {"dspselect keep=0-" + whole(last)};
      }
      case 5:
        return {joined(
            {"dspchannels group-size=", whole(between(1, 8)), " ", any({"unusable", "analog"}), "=0"})};
      case 6:
        return {"dspblock block-frames=" + whole(between(20, 2000))};
      case 7:
        channels_ = between(1, std::min(channels_, 8));
        return {
            joined({any({"dsppca", "dspica iterations=3"}), " components=", whole(channels_), learning()}),
            Scale::undefined};
      case 8:
        channels_ *= 2;
        return {joined({"tee name={0}fork  {0}fork. ! ", any({"dspmedian", "dspblock block-frames=300"}),
                        " ! {0}.sink_1  {0}fork. ! {0}.sink_0  dspmerge"})};
      default:
        return {any({"dspinterpolate", "dspdestripe corner=0.1 window=" + seconds(0, 100),
                     "dspbadchannels bad=0", "dspmath operation=zscore" + learning(), "dspupload"})};
    }
  }

  RandomStage measure() {
    switch (between(0, 2)) {
      case 0:
        return {joined({"dspstats measure=",
                        any({"mean", "std", "rms", "min", "max", "peak-to-peak", "noise", "percentile"}),
                        windows()})};
      case 1:
        channels_ *= 4;
        return {joined({"dspspectrum measure=magnitude segment=", seconds(4, 8), windows()})};
      default:
        return {joined({"dsphilbert highpass=", hertz(50, 100), " lowpass=", hertz(150, 300)})};
    }
  }

  RandomStage detector(bool is_first) {
    media_ = MediaType::events;
    switch (between(0, 4)) {
      case 0:
        return {joined({"dspcrossings level=", whole(between(-20, 20)),
                        " direction=", any({"rising", "falling", "both"}), " emit=", any({"onset", "end"}),
                        " refractory=", seconds(0, 50)})};
      case 1:
        return {joined({"dsppeaks prominence=", whole(between(1, 50)), " distance=", seconds(0, 20),
                        " window=", seconds(20, 200)})};
      case 2:
        // A stage before it can make flat stretches, on which a template fits many frames equally well.
        if (between(0, 1) == 0 || !is_first) media_ = MediaType::signal;
        return {joined({"dspmatch threshold=3 templates-file=", templates(between(1, 12)),
                        " emit=", media_ == MediaType::signal ? "residual" : "events", learning()}),
                is_first ? Scale::input_or_output : Scale::undefined, "threshold", whole(between(2, 5))};
      default:
        if (between(0, 1) == 0) media_ = MediaType::waveforms;
        return {joined({"dspdetect threshold=3 sign=", any({"negative", "positive", "both"}),
                        " exclude=", seconds(0, 30), " border=", seconds(0, 60), learning(),
                        media_ == MediaType::events
                            ? ""
                            : joined({" before=", seconds(1, 9), " after=", seconds(1, 9)})}),
                Scale::input_or_output, "threshold", whole(between(2, 5))};
    }
  }

  std::mt19937 random_;
  std::filesystem::path folder_;
  int files_ = 0;
  MediaType media_ = MediaType::signal;
  int channels_ = 0;
  double rate_hz_ = 0;
};

}  // namespace

std::string RandomStage::named(const std::string& name) const {
  return fmt::format(fmt::runtime(line + " name={0}"), name);
}

RandomPlan::RandomPlan(std::uint32_t seed, const std::filesystem::path& folder, const StageInfo* stage,
                       const Example* example) {
  Planner planner(seed, folder);
  const int frames = planner.between(0, 9) == 0 ? planner.between(0, 30) : planner.between(500, 4000);
  source = planner.source(frames, example != nullptr);
  if (example) stages = planner.example(*stage, *example);
  for (int left = planner.between(1, example ? 2 : 5); left > 0 && planner.can_go_on(); --left)
    stages.push_back(planner.stage(stages.empty()));
  for (int left = planner.between(0, 5); left > 0; --left) {
    incidents.push_back({static_cast<Incident::Kind>(planner.between(0, 3)),
                         planner.between(0, frames * 2 / 3), planner.between(0, frames / 2),
                         static_cast<std::size_t>(planner.between(0, static_cast<int>(stages.size()) - 1))});
  }
}

}  // namespace dsp::gst::test
