// Replaces artefacts on the electrodes: those that CatGT's gfix rule finds, and those at given times.
//
// Spans that touch merge. A bridge is the straight line from the frame before a span to the one after. A span
// that is too long to wait for, or that a run's start or end cuts, holds the frame next to it instead.
#include <algorithm>
#include <cstring>
#include <map>
#include <optional>
#include <string>

#include "core/base/number_text.h"
#include "core/device/transfers.h"
#include "core/engine/per_channel_constants.h"
#include "core/engine/stage.h"
#include "core/io/file/parameter_file.h"
#include "core/primitives/event_collector.h"
#include "core/signal/channel_choice.h"
#include "core/stages/base/sliding_op.h"
#include "kernels/clean/artefacts.k"
#include "kernels/clean/ramp.k"

namespace dsp {
namespace {

class Blank final : public SlidingOp {
 public:
  enum class Mode { bridge, mute };

  struct Settings {
    /// An artefact is a frame in which `fraction` of the usable electrodes reach both. With an amplitude of 0
    /// none is looked for.
    double amplitude = 0, slope = 0, fraction = 0.25;
    /// Above 0, a span reaches out to where the largest channel is back within this.
    double noise = 0;
    /// In seconds from the recording's start, from a list or a file.
    std::string times;
    ArraySource times_file;
    /// The least that a span reaches to either side.
    double before_s = 0.00007, after_s = 0.0002;
    double longest_s = 0.01;
    Mode mode = Mode::bridge;
  };

  Blank(const OpContext& context, const Settings& settings);

  void process(const Block& block, Output& output) override;
  void drain(Ending ending, Output& output) override;
  void reset() override;

 private:
  void slide(const Block& window, const Block& result) override;
  void find(const History::Ready& ready);
  void add_times(std::int64_t until);
  void add_span(std::int64_t first, std::int64_t end);
  void fill_span(std::int64_t first, std::int64_t end, const Block& window, const Block& result);

  Mode mode_;
  std::int64_t before_, after_, longest_;
  /// The given frames in order, and how many of them have become spans in this run.
  std::vector<std::int64_t> times_;
  std::size_t next_time_ = 0;

  KernelHandle<kernels::ArtefactsArgs> finder_;
  kernels::ArtefactsArgs rule_{};
  Buffer<float> amplitudes_;
  std::optional<History> unjudged_;
  EventCollector collector_;

  KernelHandle<kernels::RampArgs> ramp_;
  ColumnCopier others_;
  /// The frame that a long span holds.
  Buffer<float> held_;
  /// From each span's first frame to its end.
  std::map<std::int64_t, std::int64_t> spans_;
  std::optional<std::int64_t> segment_start_;
  std::int64_t segment_end_ = 0, blanked_ = 0;
};

/// One thread walks it.
constexpr std::int64_t longest_artefact_walk = 16384;

std::vector<std::int64_t> given_frames(const Blank::Settings& settings, Rate rate) {
  std::vector<double> times = parse_number_list("times", settings.times);
  if (!settings.times_file.empty()) {
    const Array file = load_parameters("times-file", settings.times_file);
    if (!file.is_vector())
      fail(ErrorCode::settings, "times-file={} is {}, but times are one row or column", settings.times_file,
           describe_shape(file.shape));
    times.insert(times.end(), file.values.begin(), file.values.end());
  }
  std::vector<std::int64_t> frames;
  for (const double time : times) frames.push_back(rate.frames(time));
  std::ranges::sort(frames);
  return frames;
}

Blank::Blank(const OpContext& context, const Settings& settings)
    : SlidingOp(context),
      mode_(settings.mode),
      before_(input().rate.frames(settings.before_s)),
      after_(input().rate.frames(settings.after_s)),
      longest_(std::max(input().rate.frames(settings.longest_s), before_ + after_ + 1)),
      times_(given_frames(settings, input().rate)),
      finder_(device(), kernels::artefacts),
      collector_(stream(), input().channels(), kernels::artefact_words),
      ramp_(device(), kernels::ramp),
      others_(stream()),
      held_(device(), input().channels()) {
  if (settings.amplitude == 0 && settings.times.empty() && settings.times_file.empty())
    fail(ErrorCode::settings, "there is nothing to blank: set amplitude, times or times-file");
  const std::size_t walk =
      settings.amplitude > 0 && settings.noise > 0 ? std::min(longest_ / 2, longest_artefact_walk) : 0;
  // A frame leaves once no later artefact can reach back to it, or to the end of a bridge over it.
  const std::size_t waited = mode_ == Mode::bridge ? longest_ : 0;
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
  amplitudes_ =
      upload(stream(), channel_tables(1, input().channels(), [&](std::size_t /*row*/, std::size_t channel) {
               return input().table[channel].is_active() ? settings.amplitude : HUGE_VAL;
             }));
  unjudged_.emplace(stream(), input().channels(), Halo{walk + 1, walk});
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

void Blank::add_times(std::int64_t until) {
  for (; next_time_ < times_.size() && times_[next_time_] - before_ <= until; ++next_time_)
    add_span(times_[next_time_] - before_, times_[next_time_] + after_ + 1);
}

void Blank::find(const History::Ready& ready) {
  for (const Block& window : ready.windows) {
    const Block inner = unjudged_->inner(window);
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
  if (!segment_start_) segment_start_ = block.first_frame;
  segment_end_ = block.end_frame();
  add_times(segment_end_);
  if (unjudged_) find(unjudged_->push(block));
  SlidingOp::process(block, output);
}

void Blank::drain(Ending ending, Output& output) {
  if (unjudged_) find(unjudged_->drain());
  SlidingOp::drain(ending, output);
  if (const auto late = times_.end() - std::ranges::lower_bound(times_, segment_end_ + before_);
      ending == Ending::end_of_stream && segment_start_ && late > 0)
    context().logger.warn(fmt::format("{} of the times lie beyond the end at {:.6g} s; they are in seconds",
                                      late, input().rate.seconds(segment_end_)));
  if (ending == Ending::end_of_stream && blanked_ > 0)
    context().logger.inform(fmt::format("{} frames were blanked", std::exchange(blanked_, 0)));
  reset();
}

void Blank::reset() {
  SlidingOp::reset();
  if (unjudged_) unjudged_->reset();
  spans_.clear();
  segment_start_.reset();
  next_time_ = 0;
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
  const bool mutes = mode_ == Mode::mute || (!has_left && !has_right);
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
                      {{Blank::Mode::bridge, "bridge", "A straight line across the span"},
                       {Blank::Mode::mute, "mute", "Zeros"}}};
  return {
      number("amplitude", &Settings::amplitude, {0, 1e30},
             "Size that an artefact reaches, in the signal's unit; 0 looks for none"),
      number("slope", &Settings::slope, {0, 1e30},
             "Step from the frame before that an artefact reaches too, in the signal's unit; 0 also finds "
             "saturation")
          .only_with("amplitude", [](const auto& set) { return set.amplitude > 0; }),
      number("fraction", &Settings::fraction, {0, 1},
             "Fraction of the usable electrodes that must reach amplitude and slope in one frame")
          .only_with("amplitude", [](const auto& set) { return set.amplitude > 0; }),
      number("settle", &Settings::noise, {0, 1e30},
             "Size within which the largest channel has settled, in the signal's unit; above 0, a span "
             "reaches out to there")
          .only_with("amplitude", [](const auto& set) { return set.amplitude > 0; }),
      text("times", &Settings::times, "A list of times to blank, in seconds from the recording's start"),
      array("times-file", &Settings::times_file, "A .npy or text file of times to blank, in seconds"),
      number("before", &Settings::before_s, {0, 1e6},
             "Least time that a span begins before its artefact, in seconds"),
      number("after", &Settings::after_s, {0, 1e6},
             "Least time that a span goes on after its artefact, in seconds"),
      number("longest", &Settings::longest_s, {0, 1e6},
             "Length of the longest span that is bridged, in seconds, which is waited for; a longer one "
             "holds the frame before it"),
      choice("mode", &Settings::mode, modes, "What replaces a span"),
  };
}

Stage<Blank> describe_blank() {
  return {{.name = "dspblank",
           .title = "Artefact blanking",
           .summary = "Bridges or mutes the electrodes during saturation and artefacts, found by "
                      "CatGT's gfix rule or given as times",
           .usage = "amplitude=400 slope=100",
           .examples = {{"amplitude=200 fraction=0.2 settle=40 longest=0.001 times=0.03"}}},
          blank_options()};
}

const Registration<describe_blank> blank_registration;

}  // namespace
}  // namespace dsp
