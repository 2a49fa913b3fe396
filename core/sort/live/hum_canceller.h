// Takes mains hum out of a live signal, without looking ahead. A signal without hum is left as it is.
//
// There is hum if electrodes keep correlating with themselves one period of 50 or 60 Hz earlier. Each
// electrode's mean over the latest periods is then subtracted, which removes all harmonics at once. A
// phase-locked loop follows the frequency of the mains.
#pragma once

#include <array>

#include "core/signal/channel_table.h"
#include "core/sort/model/lost_samples.h"

namespace dsp::sorting {

class HumCanceller {
 public:
  /// New hum is found within this time, and is cancelled this long after that.
  static constexpr double finding_s = 0.25, settling_s = 0.06;

  HumCanceller(Rate rate, const ChannelTable& table);

  /// The nominal frequency of the hum that it cancels, or 0.
  [[nodiscard]] double mains_hz() const { return mains_hz_; }
  /// The most frames in the next calls. It changes its mind only after these, whatever the blocks.
  [[nodiscard]] std::size_t room() const { return lags_[0] - watched_; }

  /// Only while there is hum.
  void cancel(Eigen::Map<Rows> rows, std::int64_t first_frame, const LostSamples& lost);
  /// Takes all frames, after any `cancel`. Returns whether it finds new hum, or a change of the hum.
  bool watch(const Eigen::Map<const Rows>& rows);

 private:
  using Row = Eigen::Array<float, 1, Eigen::Dynamic>;

  bool judge_window();
  void lock_phase();

  Rate rate_;
  /// 1 for each usable electrode, and 0 for the other channels.
  Row is_electrode_;

  /// The two periods in frames. The longer one is also the window in which the signal is judged.
  std::array<Eigen::Index, 2> lags_;
  /// A ring of one window, of which `watched_` frames are of the present one.
  Rows past_;
  Eigen::Index watched_ = 0;
  /// For each channel, the window's sums of squares, and of products at each lag.
  Row squares_;
  std::array<Row, 2> products_;
  /// It rises with each window in which the channel is periodic, and falls with the others.
  Row streaks_;

  double mains_hz_ = 0;
  /// In periods, and in periods per frame.
  double phase_ = 0, step_ = 0;
  std::int64_t next_frame_ = 0;
  /// One period of the hum, and the size of what it last failed to explain.
  Rows hum_, misses_;
  /// The number of windows of which `hum_` is the mean.
  float periods_ = 0;
  /// The window's sums of the hum's slope times what is left, and of that slope squared.
  double lead_ = 0, slopes_ = 0;
  /// Kept to save allocations.
  Rows is_sound_;
  Row slope_, miss_;
};

}  // namespace dsp::sorting
