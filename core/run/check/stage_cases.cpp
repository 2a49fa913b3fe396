#include <cmath>
#include <cstring>
#include <set>

#include "core/base/random.h"
#include "core/device/transfers.h"
#include "core/engine/chain.h"
#include "core/io/events/event_layout.h"
#include "core/io/simulate/synthetic.h"
#include "core/run/check/check_case.h"

namespace dsp {
namespace {

class OutcomeCollector final : public Consumer {
 public:
  OutcomeCollector(Stream& stream, bool wants_faults) : stream_(stream), wants_faults_(wants_faults) {}

  [[nodiscard]] bool wants_faults() const override { return wants_faults_; }
  void configure(const StreamFormat& format) override { format_ = format; }

  void push(StoredBlock block) override {
    if (format_.format == SampleFormat::s16) return append<std::int16_t>(block.bytes);
    append<float>(block.bytes);
  }

  void push(const Events& events) override {
    const EventLayout layout(format_.events.fields);
    std::vector<std::byte> packed(events.packed_bytes());
    events.pack(packed);
    for (const EventLayout::Field& field : layout.fields) {
      std::size_t count = 1;
      for (const std::size_t extent : field.shape) count *= extent;
      auto& list = (field.type_name().starts_with("<f") ? outcome.values : outcome.indices)[field.name];
      for (std::size_t record = 0; record < packed.size(); record += layout.record_bytes) {
        for (std::size_t index = 0; index < count; ++index)
          list.push_back(field.type.number_at(&packed[record + field.offset], index));
      }
    }
  }

  void note(const Faults& faults) override {
    // A GPU tells of faults in another order, and repeats others.
    for (const Fault& fault : faults.list) faults_.emplace(fault.first_s, fault.channel, fault.kind);
    auto& list = outcome.indices["faults"];
    list.clear();
    for (const auto& [first_s, channel, kind] : faults_)
      list.insert(list.end(), {first_s, static_cast<double>(channel), static_cast<double>(kind)});
  }

  CaseOutcome outcome;

 private:
  template <class Sample>
  void append(const Bytes& bytes) {
    const std::vector<Sample> samples = download(stream_, bytes.as<Sample>());
    auto& list = outcome.values["samples"];
    list.insert(list.end(), samples.begin(), samples.end());
  }

  Stream& stream_;
  bool wants_faults_;
  StreamFormat format_;
  std::set<std::tuple<double, std::int32_t, Fault::Kind>> faults_;
};

/// A line of stages, and its input. No size is a multiple of a vector, a subgroup or a tile.
struct CheckedLine {
  std::string line;
  std::size_t channels = 37, frames = 3001;
  /// If set, the input is floats, which this may change.
  std::function<void(std::span<float> samples, std::size_t channels)> spoil;
  /// An option of the last stage, and its array.
  std::pair<std::string, Array> array;
  /// An option of dspiir0, and the value that it gets after the first block.
  std::pair<std::string, double> change;

  CaseOutcome operator()(Stream& stream) const {
    const SyntheticRecording recording({.channels = static_cast<std::int32_t>(channels)});
    StreamFormat format{recording.signal(), recording.format()};
    std::vector<std::byte> bytes(frames * format.frame_bytes());
    static_cast<const Recording&>(recording).read_stored(0, bytes);
    if (spoil) {
      const auto* const counts = reinterpret_cast<const std::int16_t*>(bytes.data());
      std::vector<float> samples(counts, counts + bytes.size() / sizeof *counts);
      spoil(samples, format.signal.channels());
      bytes.resize(samples.size() * sizeof(float));
      std::memcpy(bytes.data(), samples.data(), bytes.size());
      format.format = SampleFormat::f32;
    }

    std::vector<StageSpec> stages = parse_launch_line(line);
    if (!array.first.empty()) stages.back().set(array.first, std::make_shared<const Array>(array.second));
    OutcomeCollector collector(stream, static_cast<bool>(spoil));
    Chain chain(stages, stream, {}, collector);
    chain.configure(format);
    std::size_t first = 0;
    for (const std::size_t end : {frames / 3 + 1, frames / 3 + 2, frames}) {
      chain.push({.first_frame = static_cast<std::int64_t>(first),
                  .borrowed = std::span(bytes).subspan(first * format.frame_bytes(),
                                                       (end - first) * format.frame_bytes())});
      if (first == 0 && !change.first.empty()) chain.set("dspiir0", change.first, change.second);
      first = end;
    }
    chain.end_segment(Ending::end_of_stream);
    return std::move(collector.outcome);
  }
};

Array random_array(std::size_t rows, std::size_t columns) {
  Array array{{rows, columns}, std::vector<double>(rows * columns)};
  for (std::int64_t index = 0; double& value : array.values) value = Noise(1).uniform(index++, -1, 1);
  return array;
}

/// A trough and a slower hump, on each three neighbouring channels.
Array spike_templates(std::size_t channels) {
  constexpr std::size_t frames = 41;
  Array array{{channels / 3, frames, channels}, std::vector<double>(channels / 3 * frames * channels)};
  for (std::size_t unit = 0; unit < channels / 3; ++unit) {
    for (std::size_t frame = 0; frame < frames; ++frame) {
      const double time = (static_cast<double>(frame) - 14) / 4;
      for (std::size_t site = 0; site < 3; ++site) {
        array.values[(unit * frames + frame) * channels + 3 * unit + site] =
            (site == 1 ? 90 : 55) * (0.3 * std::exp(-std::pow(time - 3, 2) / 6) - std::exp(-time * time));
      }
    }
  }
  return array;
}

void lose_and_flatten(std::span<float> samples, std::size_t channels) {
  for (std::size_t frame = 500; frame < 1500; ++frame) samples[frame * channels + 3] = 17;
  for (std::size_t frame = 990; frame < 1013; ++frame) samples[frame * channels + 35] = std::nanf("");
  samples[2000 * channels] = HUGE_VALF;
}

}  // namespace

std::vector<CheckCase> stage_cases(std::size_t lanes) {
  std::vector<CheckCase> cases;
  const auto add = [&](const CheckedLine& work, bool is_short = true) -> CheckCase& {
    return cases.emplace_back(
        CheckCase{fmt::format("{} ({} channels)", work.line, work.channels), work, is_short});
  };
  const std::string spikes = "dspiir highpass=300 ! dspreference ! ";

  add({"dspselect keep=5,1,30 ! dspdownload format=S16LE"});
  add({.line = "dspmath factor=2", .spoil = lose_and_flatten});
  add({"dspmath operation=zscore calibration=0.03"});
  add({.line = "dspiir highpass=3000", .change = {"highpass", 2000}});
  for (const int width : {1, 3, 5, 7, 9, 21, 63, 101, 255})
    add({fmt::format("dspmedian width-frames={} edge=odd", width), 7, 1001}, width == 21);

  add({"dspiir highpass=300 lowpass=6000 zero-phase=true"});
  // Without compensated sums, which a compiler may simplify away, these two are far off.
  add({"dspiir lowpass=0.5 order=4 initial=rest", 3, 50021});
  add({"dspiir lowpass=0.5 order=8 initial=rest", 3, 200003}, false);
  // Chamberlin's form takes the low corner, and the trapezoidal form the high one.
  for (const int corner_hz : {3000, 14900}) {
    for (const int order : {2, 4, 6, 8, 10})
      add({fmt::format("dspiir lowpass={} order={}", corner_hz, order)}, false);
  }
  add({"dspiir highpass=1000 order=16"}, false);
  add({"dspiir lowpass=14900 order=16"}, false);
  add({"dspphaseshift"});
  for (const int taps : {3, 7, 31, 63}) add({fmt::format("dspfir lowpass=3000 taps={}", taps)}, taps == 63);
  add({.line = "dspfir", .array = {"taps-file", {{1}, {0.5}}}}, false);
  add({"dspresample up=2 down=3"}, false);
  add({"dspfir highpass=1000 taps=301"});
  for (const int frames : {16, 32, 64, 250})
    add({fmt::format("dspspectrum window=0.02 segment={:.4}", frames / 30000.0), 5}, frames == 250);
  add({"dsphilbert highpass=1000 lowpass=4000 latency=0.001"}, false);
  for (const char* measure : {"std", "min", "noise"})
    add({fmt::format("dspstats window=0.0041 hop=0.001 measure={}", measure)});

  // The variants of the median hold this many values in each lane.
  for (const std::size_t each : {2, 6, 12, 13, 25, 49, 67})
    add({"dspreference", each * lanes - 1, 67}, each == 12);
  add({"dspreference statistic=mean"}, false);
  for (const int size : {3, 7, 19, 41})
    add({fmt::format("dspchannels group-size={} ! dspreference scope=group", size), std::size_t{2} * size,
         301},
        size == 7);
  add({"dspmix montage=bipolar"});
  add({.line = "dspmix", .channels = 131, .frames = 301, .array = {"matrix-file", random_array(127, 131)}});
  // TF32 keeps 11 bits of each factor.
  add({.line = "dspmix precision=tf32",
       .channels = 131,
       .frames = 301,
       .array = {"matrix-file", random_array(127, 131)}},
      false)
      .tolerance = 2e-3;
  add({spikes + "dspwhiten neighbours=8 calibration=0.09"});

  add({"dspblank amplitude=100 fraction=0.2 settle=40 longest=0.001 times=0.03"});
  add({"dspcrossings direction=both level=-20 release=-100"});
  add({"dsppeaks height=50 distance=0.001 prominence=30 window=0.01"});
  add({spikes + "dspdetect calibration=0.05 threshold=4 sign=both before=0.0002 after=0.0003 align=true"});
  add({spikes + "dspdetect calibration=0.05 threshold=4 adapt=0.1", 19, 20011});
  for (const char* emit : {"events", "residual"}) {
    add({.line = spikes + fmt::format("dspmatch calibration=0.05 least-scale=0.2 emit={}", emit),
         .array = {"templates-file", spike_templates(37)}});
  }
  return cases;
}

}  // namespace dsp
