// dspmotion: estimates or loads each shank's drift, and undoes it. It matches SpikeInterface's
// `interpolate_motion` with kriging.
//
// Each frame takes the displacement of the nearest time bin. A channel then gets the signal at its site plus
// that displacement, which is where its tissue has gone. A site with an outage is not interpolated from.
// The electrodes' offsets are taken out before, and put back after.
#include <algorithm>
#include <cmath>
#include <map>

#include "core/design/spatial/kriging.h"
#include "core/engine/frame_queue.h"
#include "core/io/formats/spikeinterface/motion_folder.h"
#include "core/stages/base/mixer.h"
#include "core/stages/base/shared_options.h"
#include "core/stages/sort/electrode_offsets.h"
#include "core/stages/sort/motion_learner.h"

namespace dsp {
namespace {

class MotionCorrection final : public Op {
 public:
  enum class Border { extrapolate, zeros };

  struct Settings : Kriging::Kernel {
    std::string motion_file, save_file;
    bool overwrite = false, keeps_offsets = true;
    std::optional<double> displacement_um;
    Border border = Border::extrapolate;

    [[nodiscard]] bool estimates() const { return motion_file.empty() && !displacement_um; }
  };

  MotionCorrection(const OpContext& context, const Settings& settings);

  [[nodiscard]] std::any model() const override { return Model{motions_, offsets_}; }
  void process(const Block& block, Output& output) override;
  void reset() override { mixer_.reset(); }
  [[nodiscard]] std::vector<std::int32_t> outputs_showing(const Fault& /*fault*/) override {
    return {Fault::all_channels};
  }

 private:
  /// Each has a value for every channel, or is empty if the offsets need no care.
  struct KeptOffsets {
    std::vector<double> inputs, outputs;
  };
  struct Model {
    std::vector<Motion> motions;
    KeptOffsets offsets;
  };

  [[nodiscard]] Destination destination() const {
    return {"save-file", settings_.save_file, settings_.overwrite, context().own_files};
  }
  [[nodiscard]] Position centre_of(const Shank& shank) const;
  void check_estimable() const;
  void load();
  void estimate();
  void find_offsets();
  /// Takes the offsets from `recent_`, so that the outputs go on as they are under the next matrix.
  void follow_offsets();
  /// Sets the matrix for this frame, and the frames for which it holds.
  void move_to(std::int64_t frame);
  /// The matrix for `times_s_`.
  [[nodiscard]] SparseMatrix matrix_during(const OutageList& list);
  void warn_if_uncovered(const Block& block);

  Settings settings_;
  std::vector<Shank> shanks_;
  /// For each shank. It is empty until the motion is known.
  std::vector<Motion> motions_;
  /// For each shank, the time whose displacement the present frames take.
  std::vector<double> times_s_;
  /// By their sites. Each is made when it is first needed. All go once other outages than `left_out_` begin.
  std::map<std::vector<std::uint32_t>, Kriging> krigings_;
  OutageList left_out_;
  Mixer mixer_;
  FrameSpan matrix_frames_;
  KeptOffsets offsets_;
  /// The latest frames of an input that cannot be replayed.
  std::optional<FrameQueue> recent_;
  bool has_begun_ = false, has_warned_ = false;
};

constexpr double min_spike_rate_hz = 10000, recent_s = 0.5;
constexpr std::string_view motion_remedy =
    "give a motion-file, as save-file makes one from a file of the spike band";

MotionCorrection::MotionCorrection(const OpContext& context, const Settings& settings)
    : Op(context),
      settings_(settings),
      mixer_(this->context(), [this](const OutageList& list) { return matrix_during(list); }) {
  mixer_.prepare();
  for (const Channel& channel : input().table) {
    if (channel.is_active() && !channel.position) {
      fail(ErrorCode::settings,
           "correcting drift needs positions, and {} has none; give them with a probe-file", channel.name);
    }
  }
  shanks_ = find_shanks(input().table);
  times_s_.resize(shanks_.size());
  if (context.model) {
    const auto& [motions, offsets] = std::any_cast<const Model&>(*context.model);
    motions_ = motions;
    offsets_ = offsets;
  } else if (!settings.motion_file.empty()) {
    load();
  } else if (settings.displacement_um) {
    motions_.resize(shanks_.size());
  } else {
    check_estimable();
    if (!settings.save_file.empty()) check_motion_destination(destination());
  }
}

Position MotionCorrection::centre_of(const Shank& shank) const {
  Position centre;
  for (const std::uint32_t channel : shank.channels) {
    centre.x_um += input().table[channel].position->x_um / static_cast<double>(shank.channels.size());
    centre.y_um += input().table[channel].position->y_um / static_cast<double>(shank.channels.size());
  }
  return centre;
}

void MotionCorrection::check_estimable() const {
  if (input().rate.hz() < min_spike_rate_hz) {
    fail(ErrorCode::settings, "drift is estimated from spikes, which {:g} Hz is too slow to show; {}",
         input().rate.hz(), motion_remedy);
  }
  const auto showing = std::ranges::count_if(shanks_, &Shank::shows_drift);
  if (showing == 0) {
    fail(ErrorCode::settings,
         "drift can be estimated only on a shank of 140 µm or more whose rows are at most 45 µm apart, and "
         "there "
         "is none; leave this element out, or give a motion-file");
  }
  if (showing < std::ssize(shanks_)) {
    context().logger.warn(
        fmt::format("{} of {} shanks are too short or too sparse to show drift, and are not corrected",
                    std::ssize(shanks_) - showing, shanks_.size()));
  }
}

void MotionCorrection::load() {
  const std::vector<ShankMotion> saved = load_motions("motion-file", settings_.motion_file);
  for (const Shank& shank : shanks_) {
    const Position own = centre_of(shank);
    // Shanks stand side by side, and a selection of sites may move the centre along them.
    motions_.push_back(std::ranges::min_element(saved, {}, [&](const ShankMotion& one) {
                         return std::hypot(one.centre.x_um - own.x_um, (one.centre.y_um - own.y_um) / 10);
                       })->motion);
  }
}

void MotionCorrection::estimate() {
  Origin origin = *context().origin;
  if (context().is_live || !origin.replay) {
    fail(ErrorCode::settings,
         "estimating drift needs the whole recording, from dspfilesrc or dsptestsrc, not live, and with only "
         "stages, "
         "queue or tee in between; otherwise {}",
         motion_remedy);
  }
  const bool has_groups =
      std::ranges::all_of(input().table, [](const Channel& one) { return !one.is_active() || one.group; });
  for (StageSpec& stage : parse_launch_line(fmt::format(
           "dspiir highpass=300 lowpass=4500 ! dspreference scope={}", has_groups ? "group" : "global")))
    origin.replay = origin.replay->followed_by(std::move(stage), 0);
  origin.settling_s += 0.02;
  motions_ = learn_motion(*origin.replay, origin, input(), shanks_, stream(), context().logger);
  if (settings_.save_file.empty()) return;
  std::vector<ShankMotion> saved;
  for (std::size_t index = 0; index < shanks_.size(); ++index)
    saved.push_back({motions_[index], centre_of(shanks_[index])});
  save_motions(destination(), saved);
}

void MotionCorrection::find_offsets() {
  if (!settings_.keeps_offsets || context().model || std::ranges::all_of(motions_, &Motion::is_still)) return;
  if (const Replay* replay = context().is_live ? nullptr : context().origin->replay.get()) {
    offsets_.inputs = offsets_.outputs = clear_offsets(context(), *replay);
  } else {
    recent_.emplace(stream(), input().channels());
  }
}

void MotionCorrection::follow_offsets() {
  offsets_ = {clear_offsets(context(), recent_->all())};
  offsets_.inputs.resize(input().channels());
  for (const SparseRow& row : mixer_.usual()) offsets_.outputs.push_back(row.output_for(offsets_.inputs));
}

void MotionCorrection::move_to(std::int64_t frame) {
  if (recent_) follow_offsets();
  matrix_frames_ = {INT64_MIN, INT64_MAX};
  for (std::size_t index = 0; index < shanks_.size(); ++index) {
    if (motions_[index].is_still()) continue;
    const std::vector<double>& times = motions_[index].times_s;
    // The first frame that is nearer to the next time than to this one.
    const auto end_of = [&](const double& time) {
      return &time == &times.back() ? INT64_MAX : -input().rate.whole_frames(-(time + (&time)[1]) / 2);
    };
    const auto bin = std::ranges::upper_bound(times, frame, {}, end_of);
    // As in SpikeInterface, the middle between the bin's edges. The outer edges are the first and last time.
    times_s_[index] =
        (bin[bin == times.begin() ? 0 : -1] + 2 * *bin + bin[bin + 1 == times.end() ? 0 : 1]) / 4;
    if (bin != times.begin()) matrix_frames_.first = std::max(matrix_frames_.first, end_of(bin[-1]));
    matrix_frames_.end = std::min(matrix_frames_.end, end_of(*bin));
  }
  mixer_.set(matrix_during({}));
}

SparseMatrix MotionCorrection::matrix_during(const OutageList& list) {
  if (!list.empty() && std::exchange(left_out_, list) != list) krigings_.clear();
  SparseMatrix matrix(input().channels());
  for (std::size_t channel = 0; channel < matrix.size(); ++channel) matrix[channel].add(channel, 1);
  const double constant_um = settings_.displacement_um.value_or(0);
  for (std::size_t index = 0; index < shanks_.size(); ++index) {
    const Motion& motion = motions_[index];
    const std::vector<std::uint32_t>& channels = shanks_[index].channels;
    std::vector<std::uint32_t> sites = channels;
    std::erase_if(sites, [&](std::uint32_t channel) { return is_out(list, channel); });
    if (sites.empty() || (motion.is_still() && constant_um == 0)) continue;
    const Kriging& kriging = krigings_.try_emplace(sites, input().table, sites, settings_).first->second;
    device().arena().for_each(channels.size(), [&](std::size_t site) {
      Position target = *input().table[channels[site]].position;
      target.y_um += motion.at(times_s_[index], target.y_um) + constant_um;
      matrix[channels[site]] = settings_.border == Border::zeros && !kriging.covers(target.y_um)
                                   ? SparseRow()
                                   : kriging.weights_at(target);
    });
  }
  for (std::size_t row = 0; row < offsets_.outputs.size(); ++row)
    matrix[row].constant = offsets_.outputs[row] - matrix[row].output_for(offsets_.inputs);
  return matrix;
}

void MotionCorrection::warn_if_uncovered(const Block& block) {
  const double first_s = input().rate.seconds(block.first_frame),
               end_s = input().rate.seconds(block.end_frame());
  for (const Motion& motion : motions_) {
    const std::vector<double>& times = motion.times_s;
    if (has_warned_ || times.size() < 2) continue;
    const double margin_s = 1 + 2 * (times.back() - times.front()) / static_cast<double>(times.size() - 1);
    has_warned_ = first_s < times.front() - margin_s || end_s > times.back() + margin_s;
    if (has_warned_) {
      context().logger.warn(
          fmt::format("motion-file={} covers only {:g} to {:g} s, counted from the recording's first frame; "
                      "beyond that, its "
                      "first or last displacement is used",
                      settings_.motion_file, times.front(), times.back()));
    }
  }
}

void MotionCorrection::process(const Block& block, Output& output) {
  if (motions_.size() != shanks_.size()) estimate();
  if (!std::exchange(has_begun_, true)) find_offsets();
  if (settings_.displacement_um.value_or(0) == 0 && std::ranges::all_of(motions_, &Motion::is_still) &&
      mixer_.passes(block))
    return output.put(block);
  if (!settings_.motion_file.empty()) warn_if_uncovered(block);
  Block result = new_block(block.first_frame, block.frames());
  for (std::int64_t frame = block.first_frame; frame < block.end_frame();) {
    if (frame < matrix_frames_.first || frame >= matrix_frames_.end) move_to(frame);
    const std::int64_t end = std::min(matrix_frames_.end, block.end_frame());
    const std::size_t skip = frame - block.first_frame, count = end - frame;
    mixer_.run(block.part(skip, count), result.part(skip, count), output);
    if (recent_) {
      const std::size_t kept = input().rate.frames(recent_s);
      recent_->append(block.part(skip, count).last(std::min(count, kept)));
      recent_->keep_last(kept);
    }
    frame = end;
  }
  output.put(std::move(result));
}

OptionTable<MotionCorrection::Settings> motion_options() {
  using Settings = MotionCorrection::Settings;
  const Choices borders{
      "MotionBorder",
      {{MotionCorrection::Border::extrapolate, "extrapolate",
        "Extrapolate from the nearest sites, so that the signal fades with distance"},
       {MotionCorrection::Border::zeros, "zeros", "Output no signal: zeros, or the offset that it keeps"}}};
  return {
      text("motion-file", &Settings::motion_file,
           "A folder with the drift, from save-file or from SpikeInterface, to use instead of estimating it"),
      text("save-file", &Settings::save_file,
           "A folder in which to save the estimated drift, for motion-file or SpikeInterface's Motion.load")
          .only_with("an estimate, which motion-file and displacement turn off", &Settings::estimates),
      overwrite_option<Settings>(),
      number("displacement", &Settings::displacement_um, {-1e4, 1e4},
             "A constant displacement along y to undo, in micrometres, such as that from another day's "
             "recording. "
             "It is added to that of motion-file. If it is set, no drift is estimated"),
      number("distance", &Settings::scale_um, {1, 1e4},
             "Length scale of the kriging kernel exp(-(d / distance)^exponent), in micrometres. It is "
             "SpikeInterface's sigma_um"),
      number("exponent", &Settings::exponent, {0.5, 2},
             "Exponent of the kriging kernel. It is SpikeInterface's p"),
      choice("border", &Settings::border, borders,
             "What a channel gets while its tissue is beyond an end of the shank"),
      flag("keep-offsets", &Settings::keeps_offsets,
           "Whether each channel keeps its electrode's offset. If false, the offsets are interpolated with "
           "the "
           "signal, as in SpikeInterface, and an unfiltered signal steps each time the displacement changes"),
  };
}

Stage<MotionCorrection> describe_motion() {
  return {{.name = "dspmotion",
           .title = "Drift correction",
           .summary = "Estimates from the spikes how the tissue drifts along each shank, or loads that, and "
                      "interpolates the signal so that each channel stays with its tissue",
           .ports = {.reads_faults = true},
           .examples = {{"displacement=7"}}},
          motion_options()};
}

const Registration<describe_motion> motion_registration;

}  // namespace
}  // namespace dsp
