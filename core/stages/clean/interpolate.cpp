// dspinterpolate: replaces each unusable electrode by a weighted mean of the others in its group, with
// weights exp(-(distance / scale)^exponent). It matches IBL's `interpolate_bad_channels`.
//
// It also replaces an electrode for as long as dspbadchannels finds it bad, and uses no neighbour that
// swings.
#include <algorithm>

#include "core/design/spatial/ibl_cleaning.h"
#include "core/engine/stage.h"
#include "core/stages/base/matrix_op.h"

namespace dsp {
namespace {

class Interpolate final : public MatrixOp {
 public:
  struct Settings {
    std::optional<double> scale_um;
    double exponent = 1.3;
  };

  Interpolate(const OpContext& context, const Settings& settings);

  [[nodiscard]] bool rebuilds(const Fault& fault) override;

 private:
  [[nodiscard]] SparseMatrix matrix_during(const OutageList& list) override {
    return montage_during(list).matrix;
  }
  const Montage& montage_during(const OutageList& list);

  double scale_um_, exponent_;
  /// The latest outages that were asked for, and their montage.
  std::optional<std::pair<OutageList, Montage>> latest_;
};

double scale_um_for(const ChannelTable& table, const Interpolate::Settings& settings) {
  return settings.scale_um ? *settings.scale_um : interpolation_scale_um(table);
}

Interpolate::Interpolate(const OpContext& context, const Settings& settings)
    : MatrixOp(context,
               interpolation_montage(context.input.table, scale_um_for(context.input.table, settings),
                                     settings.exponent)),
      scale_um_(scale_um_for(input().table, settings)),
      exponent_(settings.exponent) {
  if (context.is_live) mixer().prepare();
  const auto left = std::ranges::count_if(output().table, [](const Channel& channel) {
    return channel.is_electrode() && !channel.usable && !channel.is_outside;
  });
  if (left > 0)
    context.logger.warn(
        fmt::format("{} electrodes have no position or no sound neighbour, and stay unusable", left));
}

const Montage& Interpolate::montage_during(const OutageList& list) {
  if (latest_ && latest_->first == list) return latest_->second;
  const ChannelTable table = with_outages(input().table, list);
  Montage montage = std::ranges::any_of(table, &Channel::is_active)
                        ? interpolation_montage(table, scale_um_, exponent_)
                        : unchanged_montage(table);
  // A swing outlasts the last rail by some sound frames, so a channel is not replaced for that alone.
  for (const auto& [channel, kind] : list) {
    if (input().table[channel].usable && !is_out(list, channel, Fault::Kind::bad))
      montage.matrix[channel] = mixer().usual()[channel];
  }
  return latest_.emplace(list, std::move(montage)).second;
}

bool Interpolate::rebuilds(const Fault& fault) {
  if (fault.kind != Fault::Kind::bad) return false;
  return montage_during(mixer().outages().at(input().rate.frames(fault.first_s)).list)
      .table[fault.channel]
      .usable;
}

OptionTable<Interpolate::Settings> interpolate_options() {
  using Settings = Interpolate::Settings;
  return {
      number("distance", &Settings::scale_um, {1e-3, 1e9},
             "Length scale of the weights, in micrometres. A neighbour that is d micrometres away has the "
             "weight exp(-(d / distance)^exponent). If it is not set, it is 20, or the distance between "
             "neighbouring electrodes if that is above 30")
          .reads_as(20),
      number("exponent", &Settings::exponent, {0, 100},
             "Exponent in a neighbour's weight, exp(-(d / distance)^exponent). A larger value cuts distant "
             "neighbours off more sharply"),
  };
}

Stage<Interpolate> describe_interpolate() {
  return {{.name = "dspinterpolate",
           .title = "Channel interpolation",
           .summary = "Replaces each unusable electrode by a weighted mean of its neighbours, by IBL's "
                      "method, and marks it usable. Electrodes outside the brain are left as they are",
           .ports = {.reads_faults = true}},
          interpolate_options()};
}

const Registration<describe_interpolate> interpolate_registration;

}  // namespace
}  // namespace dsp
