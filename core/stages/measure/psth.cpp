// dsppsth: the peri-stimulus time histogram. It counts events in bins that are laid out from each marker, and
// divides by each bin's own length.
#include "core/engine/stage.h"
#include "core/stages/base/epoch_op.h"
#include "core/stages/measure/event_columns.h"

namespace dsp {
namespace {

class Psth final : public EpochOp {
 public:
  struct Settings : EpochSettings {
    double bin_s = 0.01;
    std::optional<CountBy> by;
  };

  Psth(const OpContext& context, const Settings& settings);

  void process(const Block& /*block*/, Output& /*output*/) override {}
  void take(const Events& events, Output& output) override;

 private:
  Psth(const OpContext& context, const Settings& settings, EventColumns columns,
       std::vector<std::int64_t> edges);

  bool cut(std::int64_t frame, Epoch& epoch) override;
  void forget_input() override { hits_.clear(); }

  EventColumns columns_;
  /// The first frame of each bin, and the frame after the last bin, counted from the marker.
  std::vector<std::int64_t> edges_;
  std::deque<EventColumns::Hit> hits_;
};

std::vector<std::int64_t> bin_edges(Rate rate, const Psth::Settings& settings) {
  constexpr double max_bins = 1e6;
  const double bins = std::round((settings.before_s + settings.after_s) / settings.bin_s);
  if (settings.bin_s * rate.hz() < 1 - 1e-9)
    fail(ErrorCode::settings, "bin={} is shorter than a frame at {} Hz", settings.bin_s, rate.hz());
  if (bins < 1 || bins > max_bins) {
    fail(ErrorCode::settings, "before={} and after={} must span 1 to {} bins of {} s", settings.before_s,
         settings.after_s, max_bins, settings.bin_s);
  }
  std::vector<std::int64_t> edges;
  for (int bin = 0; bin <= bins; ++bin)
    edges.push_back(
        static_cast<std::int64_t>(std::ceil((bin * settings.bin_s - settings.before_s) * rate.hz() - 1e-6)));
  return edges;
}

CountBy usual_count_by(const EventKind& kind) {
  return EventLayout(kind.fields).find("unit") ? CountBy::unit : CountBy::channel;
}

Psth::Psth(const OpContext& context, const Settings& settings)
    : Psth(context, settings, EventColumns(context, settings.by.value_or(usual_count_by(context.events))),
           bin_edges(context.input.rate, settings)) {}

Psth::Psth(const OpContext& context, const Settings& settings, EventColumns columns,
           std::vector<std::int64_t> edges)
    : EpochOp(context, settings,
              {{edges.front(), edges.back()},
               edges.size() - 1,
               columns.table().size(),
               -settings.before_s,
               settings.bin_s,
               settings.output.value_or(EpochOutput::mean)}),
      columns_(std::move(columns)),
      edges_(std::move(edges)) {
  declared_output().table = columns_.table();
  for (Channel& channel : declared_output().table) channel.unit = "Hz";
}

void Psth::take(const Events& events, Output& output) {
  columns_.add_hits(events, hits_);
  advance({events.first_frame, events.end_frame}, output);
  while (!hits_.empty() && hits_.front().frame < first_needed()) hits_.pop_front();
}

bool Psth::cut(std::int64_t frame, Epoch& epoch) {
  auto hit = std::ranges::lower_bound(hits_, frame + edges_.front(), {}, &EventColumns::Hit::frame);
  for (std::size_t bin = 0; bin < plan().rows; ++bin) {
    const FrameSpan span{frame + edges_[bin], frame + edges_[bin + 1]};
    const std::span row = std::span(epoch.values).subspan(bin * plan().columns, plan().columns);
    for (; hit != hits_.end() && hit->frame < span.end; ++hit) ++row[hit->column];
    // No event comes from a lost frame.
    const std::int64_t searched = span.end - span.first - frames_in(losses().within(span, input().rate));
    if (searched == 0) std::fill_n(&epoch.is_lost[bin * plan().columns], plan().columns, 1);
    for (float& value : row)
      value = searched == 0 ? 0 : static_cast<float>(value / input().rate.seconds(searched));
  }
  return true;
}

OptionTable<Psth::Settings> psth_options() {
  using Settings = Psth::Settings;
  const OptionTable<EpochSettings> shared = epoch_options(EpochOutput::mean);
  return join<Settings>({number("bin", &Settings::bin_s, {1e-9, 1e6}, "Length of a bin, in seconds"),
                         choice("by", &Settings::by, count_by_choices(),
                                "Whether spikes are counted for each channel or for each sorted unit. If it "
                                "is not set, by unit where they have one")},
                        {shared.begin(), shared.end()});
}

Stage<Psth> describe_psth() {
  return {
      {.name = "dsppsth",
       .title = "Peri-stimulus time histogram",
       .category = StageSummary::Category::analyzer,
       .summary = "Gives each unit's or channel's firing rate in bins around events, as the mean and spread "
                  "for each code or for each single event",
       .usage = "times=0.5 before=0.1 after=0.3",
       .ports =
           {.input = Port::events, .output = Port::events, .changes_channels = true, .takes_markers = true},
       .examples = {{.options = "times=0.02,0.08 before=0.005 after=0.005 bin=0.001", .channels = 5}}},
      psth_options()};
}

const Registration<describe_psth> psth_registration;

}  // namespace
}  // namespace dsp
