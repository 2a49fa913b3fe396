// Keeps the labels of dspbadchannels up to date, in a stream whose future it cannot read.
//
// A new channel table would restart every stage downstream. So the labels travel as faults instead, which
// hold for a time. The watch judges a short piece at regular intervals, and a label changes once three pieces
// in a row agree, or after one in which a channel is far noisier throughout. A channel that returns must not
// wait for that, since dspinterpolate would erase its signal. So the steps from frame to frame of each dead
// or noisy channel are followed too, and its label ends at the very frame at which their mean size has
// clearly changed.
#pragma once

#include <cmath>
#include <optional>

#include "core/engine/frame_queue.h"
#include "core/stages/clean/channel_features.h"

namespace dsp {

struct JudgedPiece {
  ChannelFeatures features;
  std::vector<Label> labels;
};

/// What tells a channel's state from another. A channel near a threshold changes its label by chance, but not
/// these.
struct ChannelTraits {
  double slope = 0, density = 0;

  static ChannelTraits of(const JudgedPiece& piece, std::size_t channel) {
    return {piece.features.slopes[channel], piece.features.densities[channel]};
  }
  /// For the traits of a good channel: whether they clearly differ from those that it had with `label`.
  [[nodiscard]] bool is_unlike(const ChannelTraits& bad, Label label) const;
};

class LabelWatch {
 public:
  struct News {
    Faults faults;
    /// The labels from each frame at which they changed.
    std::vector<std::pair<std::int64_t, std::vector<Label>>> changes;
  };

  LabelWatch(const OpContext& context, FeatureMeter& meter, const LabelThresholds& thresholds);

  /// Before the first block: the channels have their labels in `judged`, which is the judgement of `piece`.
  void start_with(const std::vector<std::size_t>& channels, const JudgedPiece& judged, const Block& piece);
  /// Returns what must be passed on before this block.
  News push(const Block& block);
  void end_segment();

 private:
  /// What a piece shows of a channel that is not good in it.
  struct Evidence {
    ChannelTraits traits;
    /// The least, the largest and the last value of the running mean of its steps.
    double low = 0, high = 0, last = 0;
  };
  struct Track {
    Label label = Label::good;
    Evidence evidence;
    /// The running mean of the steps, and the latest sample of the segment.
    double mean_step = 0;
    std::optional<float> sample;
    /// Its label in the latest piece, the number of pieces in a row that gave this, and that piece's
    /// evidence.
    Label candidate = Label::good;
    int votes = 0;
    Evidence latest;
    /// In the latest piece in which it was good.
    double good_density = HUGE_VAL;
  };

  [[nodiscard]] Evidence evidence_of(std::size_t channel, const JudgedPiece& judged,
                                     std::span<const float> samples) const;
  [[nodiscard]] bool has_recovered(std::size_t channel, Label label, const Evidence& evidence,
                                   double mean_step) const;
  void follow_steps(const Block& part, News& news);
  void judge(std::int64_t frame, News& news);
  void relabel(std::size_t channel, Label label, std::int64_t frame, News& news);
  /// Adds a fault for each label, from `first_s` until well after the next judgement.
  void remind(double first_s, std::int64_t frame, News& news) const;

  const OpContext& context_;
  FeatureMeter& meter_;
  LabelThresholds thresholds_;
  /// A piece is the last `piece_frames_` of each period. `phase_` counts the frames of the present period.
  std::size_t piece_frames_, period_frames_, phase_ = 0;
  FrameQueue piece_;
  std::vector<Track> tracks_;
  bool is_in_segment_ = false;
};

}  // namespace dsp
