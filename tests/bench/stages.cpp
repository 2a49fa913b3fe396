// Times each stage on data that is already in place, as a multiple of a plain copy on the same device.
//
// usage: bench-stages BACKEND [CHANNELS FRAMES [STAGE]]
#include <fmt/core.h>

#include <random>
#include <span>
#include <string>

#include "core/device/backends.h"
#include "core/device/measure.h"
#include "core/device/transfers.h"
#include "core/ops/detect.h"
#include "core/ops/iir.h"
#include "core/ops/phase_shift.h"
#include "core/ops/reference.h"
#include "core/ops/whiten.h"

namespace {

using namespace dsp;

struct Discard final : Output {
  void put(Block /*block*/) override {}
  void put(Events /*events*/) override {}
};

/// Laid out and multiplexed like Neuropixels 1.0.
Signal probe(std::size_t channels) {
  Signal signal{Rate(30000, 1), ChannelTable(channels)};
  for (std::size_t index = 0; index < channels; ++index) {
    const std::size_t row = index / 2, slot = index % 24 / 2;
    signal.table[index].position =
        Position{static_cast<double>(index % 2 * 32 + row % 2 * 16), 20.0 * static_cast<double>(row)};
    signal.table[index].delay_s = static_cast<double>(slot) / 13 / signal.rate.hz();
  }
  return signal;
}

class Bench {
 public:
  Bench(Stream& stream, std::size_t channels, std::size_t frames, std::string only)
      : setup_{stream, probe(channels)}, only_(std::move(only)) {
    std::mt19937 random(1);
    std::normal_distribution<float> normal;
    std::vector<float> values(round_up(channels * frames, 4));
    for (float& value : values) value = normal(random);
    const Buffer<float> samples = upload(stream, values), target(stream.device(), values.size());
    block_ = {samples.view(0, channels * frames), channels};
    calls_ = stream.device().info().is_asynchronous() && !stream.device().info().is_software
                 ? 50
                 : static_cast<int>(divide_up(20'000'000, values.size()));
    copy_s_ = seconds_per_call(stream, calls_, [&] { copy_by_kernel(stream, samples, target); });
    print("copy", copy_s_);
  }

  template <class Stage>
  void time(const std::string& name, const typename Stage::Settings& settings) {
    if (name.find(only_) == std::string::npos) return;
    Stage stage(setup_, settings);
    Discard output;
    print(name, seconds_per_call(setup_.stream, calls_, [&] {
            stage.process(block_, output);
            block_.first_frame = block_.end_frame();
          }));
  }

 private:
  void print(const std::string& name, double seconds) const {
    fmt::print("| {:<28} | {:>9.1f} | {:>6.2f} |\n", name, seconds * 1e6, seconds / copy_s_);
  }

  dsp::Setup setup_;
  std::string only_;
  Block block_;
  int calls_ = 1;
  double copy_s_ = 0;
};

void run(std::span<char*> arguments) {
  const Backend backend = backend_named(arguments.size() > 1 ? arguments[1] : "auto").value();
  const std::size_t channels = arguments.size() > 3 ? std::stoul(arguments[2]) : 384;
  const std::size_t frames = arguments.size() > 3 ? std::stoul(arguments[3]) : 60000;
  const auto device = open_device({.backend = backend});
  fmt::print("{}: {}, {} x {}\n\n| {:<28} | {:>9} | {:>6} |\n|---|---:|---:|\n",
             name_of(device->info().backend), device->info().name, channels, frames, "Stage", "µs", "copies");

  Bench bench(device->stream(), channels, frames, arguments.size() > 4 ? arguments[4] : "");
  const CalibrationSettings brief{.calibration_s = std::min(static_cast<double>(frames) / 30000, 0.5)};
  bench.time<PhaseShift>("phase shift", {});
  bench.time<Reference>("mean reference", {Reference::Statistic::mean});
  bench.time<Reference>("median reference", {});
  bench.time<Iir>("band-pass, order 5", {300, 6000});
  bench.time<Iir>("the same, zero-phase", {300, 6000, 5, true});
  bench.time<Whiten>("whitening, 32 neighbours", {brief, 32});
  bench.time<Detect>("detection", {brief, 4});
}

}  // namespace

int main(int count, char** arguments) {
  try {
    run(std::span(arguments, count));
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 1;
  }
}
