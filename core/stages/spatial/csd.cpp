// dspcsd: the current source density along each shank, as a fixed matrix. A channel that has an outage, or is
// dead, is passed over like an unusable one. The input waits until it is known which channels are dead.
// A depth that the other electrodes cannot give is 0, and counts as lost.
#include <map>
#include <set>

#include "core/design/spatial/source_density.h"
#include "core/engine/markers/held_input.h"
#include "core/engine/stage.h"
#include "core/stages/base/dead_electrodes.h"
#include "core/stages/base/matrix_op.h"

namespace dsp {
namespace {

class Csd final : public MatrixOp {
 public:
  struct Settings : SourceDensitySettings {
    bool screen = true;
  };
  static bool wants_faults(const Settings& settings) { return settings.screen; }

  Csd(const OpContext& context, const Settings& settings)
      : MatrixOp(context, source_density_montage(context.input.table, settings)),
        settings_(settings),
        dead_(context.input) {
    if (std::ranges::none_of(output().table, &Channel::is_active))
      context.logger.warn(
          "no shank has usable electrodes at three depths, so the current source density is 0");
  }

  [[nodiscard]] std::size_t latency_frames() const override {
    return settings_.screen ? dead_.wait_frames(*context().origin) : 0;
  }

  [[nodiscard]] std::vector<std::int32_t> outputs_showing(const Fault& fault) override {
    take_faults();
    // The electrode is passed over, and `mix` tells of the depths that are lost by that.
    if (settings_.screen && DeadElectrodes::is_long_loss(fault)) return {};
    return MatrixOp::outputs_showing(fault);
  }

  void process(const Block& block, Output& output) override {
    if (!settings_.screen) return mix(block, output);
    held_.add(block);
    release(block.end_frame() - static_cast<std::int64_t>(latency_frames()), output);
  }

  void drain(Ending ending, Output& output) override {
    release(INT64_MAX, output);
    if (ending != Ending::end_of_stream || passed_over_.empty()) return;
    context().logger.warn(fmt::format(
        "{} electrodes were flat or not finite at some time, and were passed over then; one is {}",
        passed_over_.size(), input().table[*passed_over_.begin()].name));
    passed_over_.clear();
  }

  void reset() override {
    MatrixOp::reset();
    held_.clear();
    dead_.reset();
    lost_runs_.clear();
  }

 private:
  void take_faults() {
    for (const Fault& fault : *context().faults) {
      if (settings_.screen) dead_.follow(fault);
    }
    mixer().outages();
  }

  /// The outputs that the other electrodes cannot give.
  const std::vector<std::int32_t>& depths_lost_without(const OutageList& list) {
    constexpr std::size_t max_kept_lists = 64;
    if (lost_depths_.size() > max_kept_lists) lost_depths_.clear();
    const auto [entry, is_new] = lost_depths_.try_emplace(list);
    if (!is_new) return entry->second;
    const SparseMatrix rest = source_density_montage(with_outages(input().table, list), settings_).matrix;
    for (std::int32_t row = 0; row < std::ssize(rest); ++row) {
      if (rest[row].columns.empty() && !mixer().usual()[row].columns.empty()) entry->second.push_back(row);
    }
    return entry->second;
  }

  void release(std::int64_t known_frame, Output& output) {
    take_faults();
    held_.release(known_frame, context().is_live, [&](const HeldInput::Item& item) {
      const auto& block = std::get<Block>(item);
      *context().faults =
          dead_.outages_in({block.first_frame, block.end_frame()}, *context().origin, *context().losses);
      for (const Fault& outage : *context().faults) have_died_.insert(outage.channel);
      mix(block, output);
    });
  }

  void mix(const Block& block, Output& output) {
    Faults losses{this->output().channels()};
    mixer().outages().for_each_part(block, [&](const Block& part, const OutageList& list) {
      if (list.empty()) return;
      for (const std::int32_t depth : depths_lost_without(list)) {
        FrameSpan& run = lost_runs_[depth];
        run = {run.end == part.first_frame ? run.first : part.first_frame, part.end_frame()};
        losses.list.push_back(
            {Fault::Kind::held, depth, input().rate.seconds(run.first), input().rate.seconds(run.end)});
      }
    });
    output.note(losses);
    MatrixOp::process(block, output);
  }

  [[nodiscard]] SparseMatrix matrix_during(const OutageList& list) override {
    for (const Outage& outage : list) {
      if (have_died_.contains(outage.channel)) passed_over_.insert(outage.channel);
    }
    return source_density_montage(with_outages(input().table, list), settings_).matrix;
  }

  Settings settings_;
  HeldInput held_;
  DeadElectrodes dead_;
  std::set<std::int32_t> have_died_, passed_over_;
  std::map<OutageList, std::vector<std::int32_t>> lost_depths_;
  /// The latest frames in which each output was lost.
  std::map<std::int32_t, FrameSpan> lost_runs_;
};

Stage<Csd> describe_csd() {
  using Settings = Csd::Settings;
  return {
      {.name = "dspcsd",
       .title = "Current source density",
       .summary = "Computes the current source density at each depth of each shank, in microamperes per "
                  "cubic millimetre. Sinks are negative. Analog and digital channels pass through unchanged",
       .usage = "smooth=40",
       .ports = {.changes_channels = true, .reads_faults = true},
       .examples = {{.options = "spacing=20 smooth=20", .channels = 4}}},
      {number("conductivity", &Settings::conductivity, {1e-6, 1e3},
              "Conductivity of the tissue, in siemens per metre"),
       number("smooth", &Settings::smooth_um, {0, 1e6},
              "Standard deviation of a Gaussian that smooths the result along the shank, in micrometres. 0 "
              "means no smoothing"),
       number("spacing", &Settings::spacing_um, {0, 1e6},
              "Distance between the electrodes of a linear probe, in micrometres. Those of each group are "
              "then taken in their order, the first at the tip. With 0, their positions are used"),
       flag("screen", &Settings::screen,
            "Whether to pass over an electrode while it is flat or not finite. That delays the output by 320 "
            "frames of the source. Turn it off for a simulated signal without noise")}};
}

const Registration<describe_csd> csd_registration;

}  // namespace
}  // namespace dsp
