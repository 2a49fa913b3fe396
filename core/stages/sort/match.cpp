// dspmatch: finds the spikes of known units by matching pursuit with their templates, and outputs the spikes
// or the signal without them.
//
// The signal is fitted in batches. Each batch has a halo of about three template lengths on both sides, and
// spikes found there are left to the neighbouring batch. Batches start at fixed frames of a segment, so the
// result does not depend on the block size.
#include <algorithm>
#include <bit>
#include <optional>
#include <string>

#include "core/device/transfers.h"
#include "core/engine/history.h"
#include "core/io/formats/templates/template_file.h"
#include "core/primitives/matching_pursuit.h"
#include "core/stages/base/threshold_op.h"
#include "kernels/sort/subtract_templates.k"

namespace dsp {
namespace {

class Match final : public ThresholdOp {
 public:
  enum class Emit { events, residual };

  struct Settings : NoiseSettings {
    ArraySource templates_file;
    double templates_rate_hz = 0;
    double templates_gain = 0;
    int rank = 5;
    double threshold = 5;
    double least_scale = 0.6;
    double prior = 10;
    Emit emit = Emit::events;
  };

  Match(const OpContext& context, const Settings& settings);

  static Port output_port(const Settings& settings) {
    return settings.emit == Emit::events ? Port::events : Port::signal;
  }

  /// Applies a new threshold.
  void update(const Settings& settings);
  [[nodiscard]] std::string more_fields() const override { return "unit:<i4,scale:<f4"; }
  [[nodiscard]] std::size_t units() const override { return given_units_; }
  [[nodiscard]] std::size_t latency_frames() const override { return history_->halo().latency_frames(); }

 private:
  void use_noise() override;
  void apply(const Block& block, Output& output) override;
  void end_segment(Output& output) override { explain(history_->drain(), output); }
  void forget_segment() override;

  /// Takes each channel's highest level within the window.
  void follow_noise(const Block& window);
  void upload_thresholds();
  void upload_shapes();
  void explain(const History::Ready& ready, Output& output);
  [[nodiscard]] Events label(const std::vector<Event>& spikes, const Block& inner) const;
  Block subtract_templates(const std::vector<Event>& spikes, const Block& inner);

  Settings settings_;
  std::size_t given_units_ = 0, frames_ = 0;
  std::vector<UnitTemplate> units_;
  /// The unit to report for each template that was given.
  std::vector<std::int32_t> unit_ids_;
  std::optional<MatchingPursuit> pursuit_;
  std::optional<History> history_;
  /// The noise levels that the thresholds are made from. Empty until they are learned or loaded.
  std::vector<double> levels_;
  KernelHandle<kernels::SubtractTemplatesArgs> subtract_templates_;
  Buffer<float> shapes_;
  Pool lists_;
};

constexpr std::size_t longest_template = 1024, max_templates = 16384;
/// In template lengths.
constexpr std::size_t match_margin = 3, match_batch = 128, live_match_batch = 2;

Match::Match(const OpContext& context, const Settings& settings)
    : ThresholdOp(context, settings),
      settings_(settings),
      subtract_templates_(device(), kernels::subtract_templates),
      lists_(device()) {
  if (settings.templates_file.empty())
    fail(ErrorCode::settings,
         "templates-file is not set; give a .npy file, or a folder of Kilosort's or Phy's");
  if (settings.templates_rate_hz > 0 && std::abs(settings.templates_rate_hz / input().rate.hz() - 1) > 1e-3)
    fail(ErrorCode::settings,
         "templates-rate={0} is not the signal's {1} Hz; put dspresample rate={0} before this element",
         settings.templates_rate_hz, input().rate.hz());
  const auto [templates, unit_ids] =
      load_templates(settings.templates_file, input(), settings.templates_gain, context.logger);
  given_units_ = templates.shape[0];
  frames_ = templates.shape[1];
  if (frames_ > longest_template || given_units_ > max_templates)
    fail(ErrorCode::settings, "templates-file={} is {}, and the limit is {} units of {} frames",
         settings.templates_file, describe_shape(templates.shape), max_templates, longest_template);
  unit_ids_ = unit_ids;
  given_units_ = std::max<std::size_t>(given_units_, std::ranges::max(unit_ids) + 1);
  units_ = factor_templates(templates.values, frames_, input().channels(),
                            std::min<std::size_t>(settings.rank, frames_), device().arena());
  if (units_.empty())
    fail(ErrorCode::settings, "templates-file={} is 0 on every usable electrode; check that some are usable",
         settings.templates_file);

  pursuit_.emplace(stream(), units_, input().channels(), settings.prior);
  const Halo halo{(match_margin - 1) * frames_ + pursuit_->span(), match_margin * frames_, PadMode::zeros,
                  (context.is_live ? live_match_batch : match_batch) * frames_};
  halo.check(fmt::format("templates-file={}", settings.templates_file),
             std::max(input().channels(), units_.size()));
  history_.emplace(stream(), input().channels(), halo);
  prepare_noise(settings);
  if (settings.emit == Emit::residual) upload_shapes();
}

void Match::update(const Settings& settings) {
  settings_.threshold = settings.threshold;
  upload_thresholds();
}

void Match::use_noise() {
  levels_ = noise().levels;
  start_tracking(history_->halo().frames() + history_->halo().batch);
  upload_thresholds();
}

void Match::apply(const Block& block, Output& output) {
  follow(block);
  explain(history_->push(block), output);
}

void Match::forget_segment() {
  ThresholdOp::forget_segment();
  history_->reset();
}

void Match::follow_noise(const Block& window) {
  const Block all = tracker()->levels();
  const auto row_of = [&](std::int64_t frame) {
    return std::min(tracker()->position_of(frame) / kernels::noise_piece, all.end_frame() - 1) -
           all.first_frame;
  };
  const std::int64_t first = row_of(window.first_frame);
  const std::vector<float> rows =
      download(stream(), all.part(first, row_of(window.end_frame()) + 1 - first).samples);
  std::vector<double> levels(all.channels);
  for (std::size_t index = 0; index < rows.size(); ++index) {
    double& level = levels[index % all.channels];
    if (rows[index] < kernels::noise_silent) level = std::max<double>(level, rows[index]);
  }
  if (std::exchange(levels_, levels) != levels) upload_thresholds();
}

void Match::upload_thresholds() {
  std::vector<double> thresholds;
  for (const UnitTemplate& unit : units_) {
    double variance = levels_.empty() ? HUGE_VAL : 0;
    for (std::size_t term = 0; term < unit.channel_energies.columns.size() && !levels_.empty(); ++term)
      variance +=
          unit.channel_energies.weights[term] * std::pow(levels_[unit.channel_energies.columns[term]], 2);
    thresholds.push_back(
        std::max(settings_.threshold * std::sqrt(variance), settings_.least_scale * unit.energy));
  }
  pursuit_->set_thresholds(thresholds);
}

void Match::upload_shapes() {
  std::vector<float> shapes(units_.size() * frames_ * input().channels());
  for (std::size_t row = 0; const UnitTemplate& unit : units_) {
    for (std::size_t frame = 0; frame < frames_; ++frame, row += input().channels()) {
      for (std::size_t rank = 0; const SparseRow& weights : unit.spatial) {
        for (std::size_t term = 0; term < weights.columns.size(); ++term)
          shapes[row + weights.columns[term]] +=
              static_cast<float>(unit.temporal[rank][frame] * weights.weights[term]);
        ++rank;
      }
    }
  }
  shapes_ = upload(stream(), shapes);
}

void Match::explain(const History::Ready& ready, Output& output) {
  const Halo& halo = history_->halo();
  for (const Block& all : ready.windows) {
    for (std::size_t done = 0; done + halo.frames() < all.frames(); done += halo.batch) {
      const Block window = all.part(done, std::min(halo.batch + halo.frames(), all.frames() - done));
      if (tracker()) follow_noise(window);
      const std::vector<Event> spikes = pursuit_->find(window);
      Events events = label(spikes, history_->inner(window));
      const Faults blind = faults().sift(events, {});
      if (settings_.emit == Emit::events) {
        output.note(blind);
        output.put(std::move(events));
      } else {
        output.put(subtract_templates(spikes, history_->inner(window)));
      }
    }
  }
}

Events Match::label(const std::vector<Event>& spikes, const Block& inner) const {
  struct Fields {
    std::int32_t unit;
    float scale;
  };
  std::vector<std::pair<Event, Fields>> labelled;
  for (const Event& spike : spikes) {
    const UnitTemplate& unit = units_[spike.channel];
    const Event event{spike.frame + static_cast<std::int64_t>(unit.peak_frame),
                      static_cast<std::int32_t>(unit.peak_channel),
                      static_cast<float>(spike.amplitude * unit.peak)};
    if (event.frame >= inner.first_frame && event.frame < inner.end_frame() &&
        unit_ids_[unit.id] != noise_unit)
      labelled.emplace_back(event, Fields{unit_ids_[unit.id], spike.amplitude});
  }
  std::ranges::stable_sort(labelled, {},
                           [](const auto& one) { return std::pair(one.first.frame, one.first.channel); });
  Events events{inner.first_frame, inner.end_frame()};
  for (const auto& [event, fields] : labelled) {
    const auto bytes = std::as_bytes(std::span(&fields, 1));
    events.records.push_back(event);
    events.more.insert(events.more.end(), bytes.begin(), bytes.end());
  }
  return events;
}

Block Match::subtract_templates(const std::vector<Event>& spikes, const Block& inner) {
  std::vector<std::uint32_t> lists;
  std::uint32_t first = 0, end = 0;
  for (std::int64_t frame = inner.first_frame; frame < inner.end_frame(); ++frame) {
    while (end < spikes.size() && spikes[end].frame <= frame) ++end;
    while (first < end && frame - spikes[first].frame >= static_cast<std::int64_t>(frames_)) ++first;
    lists.insert(lists.end(), {first, end, 0});
  }
  for (const Event& spike : spikes) {
    const std::vector<std::uint32_t>& channels = units_[spike.channel].channel_energies.columns;
    lists.insert(lists.end(), {word(spike.channel * frames_ + (inner.first_frame - spike.frame)),
                               std::bit_cast<std::uint32_t>(spike.amplitude),
                               channels.front() / 16 | (channels.back() / 16 + 1) << 16});
  }
  const Buffer<std::uint32_t> listed = lists_.take<std::uint32_t>(lists.size());
  write(stream(), lists, listed);
  Block result = new_block(inner.first_frame, inner.frames());
  Launch launch(stream());
  launch.run(subtract_templates_,
             {.x = launch.in(inner.samples),
              .y = launch.out(result.samples),
              .templates = launch.in(shapes_),
              .lists = launch.in(listed),
              .frames = word(inner.frames()),
              .channels = word(inner.channels)},
             Grid::per_sample(inner.frames(), inner.channels).costing(8));
  return result;
}

OptionTable<Match::Settings> match_options() {
  using Settings = Match::Settings;
  const Choices emits{"MatchEmit",
                      {{Match::Emit::events, "events", "The spikes, as events with their unit and scale"},
                       {Match::Emit::residual, "residual", "The signal minus the fitted templates"}}};
  return join(
      {
          array("templates-file", &Settings::templates_file,
                "The units' templates (mean waveforms): a .npy array of units by frames by channels, in the "
                "signal's unit, or a folder of Kilosort's or SpikeInterface's, with any merges and labels "
                "from Phy"),
          number("templates-rate", &Settings::templates_rate_hz, {0, INT32_MAX},
                 "Sampling rate of the templates in a .npy file, in Hz. It is an error if the signal's rate "
                 "differs by more than 0.1%. With 0, the rate is not checked"),
          number("templates-gain", &Settings::templates_gain, {0, 1e30},
                 "Physical units, such as microvolts, per count of the templates. 0 means 1, or the source's "
                 "gain if Kilosort made the templates from a file of integers"),
          number("threshold", &Settings::threshold, {0, 1e9},
                 "Detection threshold. The dot product of a template with the signal must reach this many "
                 "times the standard deviation that noise alone would give it")
              .changeable(When::playing),
          number("least-scale", &Settings::least_scale, {0.01, 100},
                 "Minimum amplitude of a spike, as a multiple of its template"),
          number(
              "prior", &Settings::prior, {0, 1e9},
              "How strongly to prefer a template that fits with a scale s near 1. Competing fits are ranked "
              "by the template's energy times s^2 - (s - 1)^2 * prior / (1 + prior). 0 means no preference"),
          number("rank", &Settings::rank, {1, 64},
                 "Number of components that approximate each template. A component is one waveform times one "
                 "weight for each channel. More are more exact, but slower"),
          choice("emit", &Settings::emit, emits,
                 "Whether to output the spikes or the signal without them. A program must set this before it "
                 "connects the element"),
      },
      noise_options<Settings>());
}

Stage<Match> describe_match() {
  return {
      {.name = "dspmatch",
       .title = "Template matcher",
       .category = StageSummary::Category::analyzer,
       .summary =
           "Finds the spikes of known units by matching their templates to the signal, and labels each spike "
           "with its unit. It separates overlapping spikes by subtracting each fit and searching again",
       .usage = "templates-file=sorted",
       .ports = {.output = Port::signal_or_events, .reads_faults = true},
       .examples = {{.options =
                         "templates-file={dir}/templates.npy calibration=0.03 least-scale=0.01 threshold=43",
                     .label = "events",
                     .is_tied_to_shape = true},
                    {.options = "templates-file={dir}/templates.npy calibration=0.03 le"
                                "ast-scale=0.01 threshold=43 emit=residual",
                     .label = "residual",
                     .is_tied_to_shape = true}}},
      match_options()};
}

const Registration<describe_match> match_registration;

}  // namespace
}  // namespace dsp
