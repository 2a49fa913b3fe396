// dsppsth: the peri-stimulus time histogram. It counts events in bins that are laid out from each marker, and
// divides by each bin's own length, without the frames in which the column's channel was lost or the detector
// was blind on it.
#include <map>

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
  void forget_input() override { forget_hits_before(INT64_MAX); }
  /// A unit that has not fired yet may be on a channel that is lost. A mean can wait for its first spike.
  [[nodiscard]] bool looks_ahead() const { return plan().output == EpochOutput::mean && !context().is_live; }
  [[nodiscard]] bool postpones() const override;
  void forget_hits_before(std::int64_t frame);
  /// The losses of single channels that reach into the window.
  [[nodiscard]] std::map<std::int32_t, Spans> lost_by_channel(FrameSpan window) const;

  EventColumns columns_;
  /// The first frame of each bin, and the frame after the last bin, counted from the marker.
  std::vector<std::int64_t> edges_;
  std::deque<EventColumns::Hit> hits_;
  /// Each column's channel. A unit's is that of its latest spike before `hits_`, or else that of its first,
  /// or else `all_channels`.
  std::vector<std::int32_t> channels_;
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
  for (std::size_t column = 0; column < plan().columns; ++column)
    channels_.push_back(columns_.channel_of(column).value_or(Fault::all_channels));
}

void Psth::take(const Events& events, Output& output) {
  const std::ptrdiff_t known = std::ssize(hits_);
  columns_.add_hits(events, hits_);
  for (auto hit = hits_.begin() + known; looks_ahead() && hit != hits_.end(); ++hit) {
    if (channels_[hit->column] == Fault::all_channels) channels_[hit->column] = hit->channel;
  }
  advance({events.first_frame, events.end_frame}, output);
  forget_hits_before(first_needed());
}

bool Psth::postpones() const {
  constexpr std::size_t max_hits = std::size_t{1} << 22;
  return looks_ahead() && !losses().empty() && hits_.size() < max_hits &&
         std::ranges::find(channels_, Fault::all_channels) != channels_.end();
}

void Psth::forget_hits_before(std::int64_t frame) {
  for (; !hits_.empty() && hits_.front().frame < frame; hits_.pop_front())
    channels_[hits_.front().column] = hits_.front().channel;
}

std::map<std::int32_t, Spans> Psth::lost_by_channel(FrameSpan window) const {
  std::map<std::int32_t, Spans> lost;
  const Rate rate = input().rate;
  for (const Fault& loss : losses().list(rate.seconds(window.first), rate.seconds(window.end))) {
    if (loss.channel != Fault::all_channels) append_span(lost[loss.channel], frames_of(loss, rate));
  }
  return lost;
}

bool Psth::cut(std::int64_t frame, Epoch& epoch) {
  const Rate rate = input().rate;
  const FrameSpan window{frame + edges_.front(), frame + edges_.back()};
  const std::map<std::int32_t, Spans> lost = lost_by_channel(window);
  // Only live markers come out of order.
  if (!context().is_live) forget_hits_before(window.first);
  std::vector<std::int32_t> channels = channels_;
  for (auto hit = hits_.begin(); !lost.empty() && hit != hits_.end() && hit->frame < window.end; ++hit)
    channels[hit->column] = hit->channel;

  auto hit = std::ranges::lower_bound(hits_, window.first, {}, &EventColumns::Hit::frame);
  for (std::size_t bin = 0; bin < plan().rows; ++bin) {
    const FrameSpan span{frame + edges_[bin], frame + edges_[bin + 1]};
    const std::span row = std::span(epoch.values).subspan(bin * plan().columns, plan().columns);
    for (; hit != hits_.end() && hit->frame < span.end; ++hit) {
      // A unit may have spikes on other channels too, while its own is lost.
      if (lost.empty() || !losses().includes(channels[hit->column], rate.seconds(hit->frame)))
        ++row[hit->column];
    }
    const Spans kept = spans_without(span, losses().within(span, rate));
    const std::int64_t kept_frames = frames_in(kept);
    for (std::size_t column = 0; column < row.size(); ++column) {
      const auto own = lost.find(channels[column]);
      const std::int64_t searched =
          kept_frames - (own == lost.end() ? 0 : frames_in(common_spans(kept, own->second)));
      epoch.is_lost[bin * plan().columns + column] = searched == 0 ? 1 : 0;
      row[column] = searched == 0 ? 0 : static_cast<float>(row[column] / rate.seconds(searched));
    }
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
