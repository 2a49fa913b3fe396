// dspblank: replaces artefacts on the electrodes. It finds them by CatGT's gfix rule, or is given their
// times, or pulses with a start and an end.
//
// Each artefact gives a span of frames, and spans that touch are merged. `Mode::bridge` fills a span with the
// straight line from the frame before it to the frame after it. If the span is longer than `longest_s`, or
// touches the start or end of a segment, it is filled with the one adjacent frame instead.
#include <algorithm>
#include <cstring>
#include <map>
#include <optional>
#include <string>

#include "core/device/transfers.h"
#include "core/engine/event_collector.h"
#include "core/engine/per_channel_constants.h"
#include "core/engine/stage.h"
#include "core/engine/upstream/replay.h"
#include "core/io/file/parameter_file.h"
#include "core/signal/channel_choice.h"
#include "core/stages/base/sliding_op.h"
#include "core/stages/base/triggers.h"
#include "core/stages/clean/pulse_edges.h"
#include "kernels/clean/artefacts.k"
#include "kernels/clean/ramp.k"

namespace dsp {
namespace {

class Blank final : public SlidingOp {
 public:
  enum class Mode { bridge, mute };

  struct Settings : TriggerSettings {
    double amplitude = 0, slope = 0, fraction = 0.25;
    double noise = 0;
    std::optional<double> pulse_level;
    ArraySource times_file;
    double before_s = 0.00007, after_s = 0.0002;
    double longest_s = 0.01;
    Mode mode = Mode::bridge;
  };

  Blank(const OpContext& context, const Settings& settings);

  [[nodiscard]] MarkerWait marker_wait() const override { return triggers_.wait(before_ + 1); }
  void process(const Block& block, Output& output) override;
  void drain(Ending ending, Output& output) override;
  void reset() override;

 private:
  void slide(const Block& window, const Block& result) override;
  void find(const History::Ready& ready);
  void forget_segment();
  /// A table of frames that does not state its rate counts at `frames_rate`.
  [[nodiscard]] Triggers read_triggers(const OpContext& context, Rate frames_rate) const;
  void begin_segment(std::int64_t first_frame);
  /// Follows the edges between the last segment and this one, which after a seek may lie across several gaps.
  void catch_up(std::int64_t first_frame);
  /// Takes the markers before `horizon`.
  void add_pulses(std::int64_t first_frame, std::int64_t horizon);
  void add_span(std::int64_t first, std::int64_t end);
  void fill_span(std::int64_t first, std::int64_t end, const Block& window, const Block& result);

  Settings settings_;
  std::int64_t before_, after_, longest_;
  Triggers triggers_;
  /// The rate that `triggers_` were read with.
  Rate frames_rate_;
  std::optional<PulseEdges> edges_;
  /// Where the spans of the markers so far end. They may reach across a gap.
  std::int64_t given_end_ = INT64_MIN;
  std::size_t late_ = 0;

  KernelHandle<kernels::ArtefactsArgs> finder_;
  kernels::ArtefactsArgs rule_{};
  Buffer<float> amplitudes_;
  std::optional<History> search_history_;
  EventCollector collector_;

  KernelHandle<kernels::RampArgs> ramp_;
  ColumnCopier others_;
  /// A copy of the frame next to the current span. The span may outlast that frame's stay in the history.
  Buffer<float> held_;
  /// Maps each span's first frame to the frame after its last.
  std::map<std::int64_t, std::int64_t> spans_;
  std::optional<std::int64_t> segment_start_;
  std::int64_t segment_end_ = 0, blanked_ = 0;
};

/// The most frames that the kernel follows an artefact in each direction. A single thread does that work.
constexpr std::int64_t longest_artefact_walk = 16384;

Blank::Blank(const OpContext& context, const Settings& settings)
    : SlidingOp(context),
      settings_(settings),
      before_(input().rate.frames(settings.before_s)),
      after_(input().rate.frames(settings.after_s)),
      longest_(std::max(input().rate.frames(settings.longest_s), before_ + after_ + 1)),
      triggers_(read_triggers(context, input().rate)),
      frames_rate_(input().rate),
      finder_(device(), kernels::artefacts),
      collector_(stream(), input().channels(), kernels::artefact_words),
      ramp_(device(), kernels::ramp),
      others_(stream()),
      held_(device(), input().channels()) {
  if (settings.amplitude == 0 && !triggers_.has_source() && settings.times_file.empty())
    fail(ErrorCode::settings,
         "there is nothing to blank: set amplitude, times or events-file, or link the input events");
  if (settings.pulse_level) {
    edges_.emplace(*settings.pulse_level, longest_, input().rate);
    triggers_.wait_to_look_ahead();
  }
  const std::size_t walk =
      settings.amplitude > 0 && settings.noise > 0 ? std::min(longest_ / 2, longest_artefact_walk) : 0;
  // A frame can be output once no later artefact can extend back to it, or to the end of a span that covers
  // it.
  const std::size_t waited = settings_.mode == Mode::bridge ? longest_ : 0;
  const std::size_t unsure = settings.amplitude > 0 ? walk + std::max<std::size_t>(walk, before_) : 0;
  slide_with({waited, waited + unsure}, fmt::format("longest={}", settings.longest_s));

  std::vector<ColumnCopier::Column> columns;
  for (const std::size_t index : channels_where(
           input().table, [](const Channel& channel) { return channel.kind == ChannelKind::analog; }))
    columns.push_back({word(index)});
  others_.set(columns);
  if (settings.amplitude == 0) return;
  const auto usable = static_cast<double>(std::ranges::count_if(input().table, &Channel::is_active));
  rule_ = {.channels = word(input().channels()),
           .quorum = word(std::max(std::ceil(settings.fraction * usable - 1e-9), 1.0)),
           .slope = static_cast<float>(settings.slope),
           .noise = static_cast<float>(settings.noise),
           .halo = word(walk)};
  amplitudes_ = upload(
      stream(), per_channel_constants(1, input().channels(), [&](std::size_t /*row*/, std::size_t channel) {
        return input().table[channel].is_active() ? settings.amplitude : HUGE_VAL;
      }));
  search_history_.emplace(stream(), input().channels(), Halo{walk + 1, walk});
}

void Blank::add_span(std::int64_t first, std::int64_t end) {
  first = std::max(first, *segment_start_);
  if (first >= end) return;
  for (auto after = spans_.upper_bound(end); after != spans_.begin() && std::prev(after)->second >= first;) {
    first = std::min(first, std::prev(after)->first);
    end = std::max(end, std::prev(after)->second);
    spans_.erase(std::prev(after));
  }
  spans_[first] = end;
}

Triggers Blank::read_triggers(const OpContext& context, Rate frames_rate) const {
  return {context, settings_, Triggers::Excursions::pulses,
          settings_.times_file.empty()
              ? std::vector<double>()
              : load_times("times-file", settings_.times_file, frames_rate, context.logger)};
}

void Blank::begin_segment(std::int64_t first_frame) {
  if (first_frame < segment_end_) reset();
  // A table counts the frames of the recording, whose rate is known only now.
  const Rate source_rate = context().origin->source_rate.value_or(input().rate);
  if (!settings_.times_file.path.empty() && std::exchange(frames_rate_, source_rate) != source_rate) {
    OpContext silent = context();
    silent.logger = {};
    triggers_ = read_triggers(silent, source_rate);
  }
  segment_start_ = first_frame;
  add_span(first_frame, given_end_);
  triggers_.check_against(*context().origin, before_);
  if (!edges_) return;
  catch_up(first_frame);
  edges_->open_at(first_frame, triggers_);
}

void Blank::catch_up(std::int64_t first_frame) {
  // A table of edges may not know the gaps, and the input knows those before its start only from a recording.
  std::vector<std::int64_t> gaps = triggers_.segment_starts(segment_end_, first_frame);
  if (const auto& replay = context().origin->replay) {
    for (const FrameSpan segment : replay->segments_at(input().rate)) {
      // `process` would have taken the markers this far before the gap came.
      if (segment.end > segment_end_ && segment.end <= first_frame)
        gaps.push_back(std::min(segment.end + before_ + 1, first_frame));
    }
  }
  std::ranges::sort(gaps);
  for (const std::int64_t gap : gaps) {
    add_pulses(first_frame, gap);
    edges_->reset();
  }
  add_pulses(first_frame, first_frame);
}

void Blank::add_pulses(std::int64_t first_frame, std::int64_t horizon) {
  const auto is_open = [&] { return edges_ && edges_->is_open(); };
  // The frames before this block are in the spans of the open pulses already.
  std::int64_t open_from = is_open() ? first_frame : INT64_MAX;
  const std::int64_t put_out = first_frame - static_cast<std::int64_t>(history()->halo().after);
  for (const Marker& marker : triggers_.take_before(horizon)) {
    if (!triggers_.is_chosen(marker)) continue;
    const bool ends_unseen = edges_ && edges_->ends_unseen(marker, *segment_start_);
    const std::int64_t first = ends_unseen ? *segment_start_ : marker.frame - before_,
                       end = marker.frame + input().rate.frames(std::clamp(marker.duration_s, 0.0, 1e9)) +
                             after_ + 1;
    if (first < put_out && end > *segment_start_ && put_out > *segment_start_) ++late_;
    add_span(std::max(std::min(first, open_from), put_out), end);
    given_end_ = std::max(given_end_, end);
    if (edges_) edges_->follow(marker, *segment_start_);
    open_from = is_open() ? std::min(open_from, first) : INT64_MAX;
  }
  if (is_open()) add_span(std::max(open_from, put_out), horizon);
}

void Blank::find(const History::Ready& ready) {
  for (const Block& window : ready.windows) {
    const Block inner = search_history_->inner(window);
    const Buffer<std::uint32_t> list = collector_.new_list(inner.frames());
    Launch launch(stream());
    rule_.x = launch.in(window.samples);
    rule_.amplitudes = launch.in(amplitudes_);
    rule_.found = launch.out(list);
    rule_.frames = word(inner.frames());
    launch.run(finder_, rule_, Grid::subgroup_per_row(inner.frames(), inner.channels).costing(4));
    collector_.submit(list, window.first_frame, inner.end_frame());
  }
  Events found;
  collector_.collect(0, found);
  for (std::size_t index = 0; index < found.records.size(); ++index) {
    std::array<std::uint32_t, kernels::artefact_words> halo{};
    std::memcpy(halo.data(), &found.more[index * sizeof halo], sizeof halo);
    const std::int64_t frame = found.records[index].frame;
    add_span(frame - std::max<std::int64_t>(halo[0], before_),
             frame + std::max<std::int64_t>(halo[1], after_) + 1);
  }
}

void Blank::process(const Block& block, Output& output) {
  if (!segment_start_) begin_segment(block.first_frame);
  segment_end_ = block.end_frame();
  add_pulses(block.first_frame, segment_end_ + before_ + 1);
  if (search_history_) find(search_history_->push(block));
  SlidingOp::process(block, output);
}

void Blank::drain(Ending ending, Output& output) {
  if (search_history_) find(search_history_->drain());
  SlidingOp::drain(ending, output);
  if (ending == Ending::end_of_stream && segment_start_) triggers_.check_end(segment_end_, before_);
  if (edges_) edges_->end_segment();
  if (edges_ && ending == Ending::end_of_stream) edges_->report(context().logger);
  if (ending == Ending::end_of_stream && late_ > 0) {
    context().logger.warn_of_loss(fmt::format(
        "{} events came too late to be blanked in full; raise max-wait, or their source's max-delay",
        std::exchange(late_, 0)));
  }
  if (ending == Ending::end_of_stream && blanked_ > 0)
    context().logger.inform(fmt::format("{} frames were blanked", std::exchange(blanked_, 0)));
  ending == Ending::gap ? forget_segment() : reset();
}

void Blank::reset() {
  forget_segment();
  triggers_.rewind();
  if (edges_) edges_->reset();
  given_end_ = INT64_MIN;
  segment_end_ = 0;
}

void Blank::forget_segment() {
  SlidingOp::reset();
  if (search_history_) search_history_->reset();
  spans_.clear();
  segment_start_.reset();
}

void Blank::slide(const Block& window, const Block& result) {
  const Block inner = history()->inner(window);
  copy(stream(), inner.samples, result.samples);
  while (!spans_.empty() && spans_.begin()->second < result.first_frame) spans_.erase(spans_.begin());
  const auto end = spans_.lower_bound(result.end_frame());
  for (auto span = spans_.begin(); span != end; ++span) fill_span(span->first, span->second, window, result);
  if (end != spans_.begin()) others_.copy(inner, result);
}

void Blank::fill_span(std::int64_t first, std::int64_t end, const Block& window, const Block& result) {
  const std::int64_t from = std::max(first, result.first_frame), to = std::min(end, result.end_frame());
  if (from >= to) return;
  blanked_ += to - from;
  const auto frame_at = [&](std::int64_t frame) {
    return window.part(frame - window.first_frame, 1).samples;
  };
  const bool has_left = first > *segment_start_, has_right = end - first <= longest_ && end < segment_end_;
  const bool mutes = settings_.mode == Mode::mute || (!has_left && !has_right);
  if (!mutes && from == first) copy(stream(), frame_at(has_left ? first - 1 : end), held_);

  Launch launch(stream());
  launch.run(ramp_,
             {.left = launch.in(held_),
              .right = launch.in(has_right && !mutes ? frame_at(end) : held_),
              .y = launch.out(result.part(from - result.first_frame, to - from).samples),
              .frames = word(to - from),
              .channels = word(result.channels),
              .skipped = word(from - first),
              .steps = static_cast<float>(end - first + 1),
              .mutes = mutes},
             Grid::per_sample(to - from, result.channels));
}

OptionTable<Blank::Settings> blank_options() {
  using Settings = Blank::Settings;
  const Choices modes{"Blanking",
                      {{Blank::Mode::bridge, "bridge",
                        "A straight line from the frame before the span to the frame after it"},
                       {Blank::Mode::mute, "mute", "Zeros throughout the span"}}};
  const OptionTable<TriggerSettings> shared = trigger_options();
  return join<Settings>(
      {
          number(
              "amplitude", &Settings::amplitude, {0, 1e30},
              "Absolute value that an artefact must reach, in the signal's unit. With 0, artefacts are not "
              "searched for, and only the given events are blanked"),
          number(
              "slope", &Settings::slope, {0, 1e30},
              "Absolute change from one frame to the next that an artefact must also reach, in the signal's "
              "unit. With 0, the amplitude alone decides, which also finds saturation")
              .only_with("amplitude", [](const auto& set) { return set.amplitude > 0; }),
          number(
              "fraction", &Settings::fraction, {0, 1},
              "Fraction of the usable electrodes that must reach both amplitude and slope in the same frame "
              "for it to be an artefact")
              .only_with("amplitude", [](const auto& set) { return set.amplitude > 0; }),
          number("settle", &Settings::noise, {0, 1e30},
                 "Extends the blanked span on both sides until the artefact's largest channel is back within "
                 "this "
                 "distance of 0, in the signal's unit. Each side grows by at most half of longest. With 0, "
                 "the span "
                 "is not extended")
              .only_with("amplitude", [](const auto& set) { return set.amplitude > 0; }),
          number(
              "pulse-level", &Settings::pulse_level, {-1e30, 1e30},
              "If it is set, the events are the edges of pulses, as from dspcrossings direction=both. One "
              "whose "
              "amplitude reaches this level starts a pulse, and any other ends it. For a digital bit, set 1"),
          array("times-file", &Settings::times_file,
                "A .npy or text file of times to blank, in seconds from the start of the recording. It can "
                "be a "
                "table with a column headed time, onset or frame, such as BIDS events or the output of "
                "dspeventsink. Unlike events-file, it gives no durations"),
          number("before", &Settings::before_s, {0, 1e6},
                 "Minimum time to blank before each artefact or event, in seconds"),
          number("after", &Settings::after_s, {0, 1e6},
                 "Minimum time to blank after each artefact, or after the end of each event, in seconds"),
          number("longest", &Settings::longest_s, {0, 1e6},
                 "Longest span to bridge with a straight line, in seconds. A longer span is filled with the "
                 "frame before it. With mode=bridge, this time adds to the latency"),
          choice("mode", &Settings::mode, modes, "What replaces the samples in a blanked span"),
      },
      {shared.begin(), shared.end()});
}

Stage<Blank> describe_blank() {
  return {{.name = "dspblank",
           .title = "Artefact blanking",
           .summary = "Replaces artefacts and saturation on the electrodes by a straight line or by zeros. "
                      "It finds them by CatGT's gfix rule, or takes the times of events and pulses",
           .usage = "amplitude=400 slope=100",
           .ports = {.takes_markers = true},
           .examples = {{"amplitude=200 fraction=0.2 settle=40 longest=0.001 times=0.03"}}},
          blank_options()};
}

const Registration<describe_blank> blank_registration;

}  // namespace
}  // namespace dsp
