// Refuses a signal that does not fit integers with the gain that the sink has chosen. A stream's range is not
// known in advance, so the samples are watched as they are written. With a gain of the user's, clipping is
// only a warning.
#pragma once

#include "core/engine/op.h"

namespace dsp::gst {

/// Widens each channel's resolution so that the range of its counts still fits once their offset has been
/// added, as in EDF. An offset of whole counts, or of more than half the range, leaves the resolution alone:
/// the counts can then be kept exactly, or would lose too much. `arriving` is the table before its conversion
/// to `physical`.
void make_room_for_offsets(ChannelTable& physical, const ChannelTable& arriving, SampleFormat format);

class DefaultGain {
 public:
  DefaultGain(const OpContext& context, SampleFormat format);

  /// Takes the place of the warning that samples were clipped, and throws. A live recording that has fitted
  /// for a second goes on with the warning instead, since its rest would be lost too.
  void on_clipping(const std::string& words) const;
  /// Call it with each block. `stored` has the gains.
  void watch(const Block& block, const ChannelTable& stored);
  /// Throws if the signal, or most of it, was lost in the rounding.
  void finish() const;

 private:
  [[nodiscard]] std::string remedy() const;
  void count_coarse(const Block& block, const ChannelTable& stored);

  Stream& stream_;
  Logger logger_;
  SampleFormat format_;
  Rate rate_;
  bool is_live_;
  /// Whether every gain is the recording's own, so that rounding adds no more noise than the ADC did.
  bool has_resolution_;
  /// A signal that reaches so many counts is large enough.
  double enough_counts_;
  std::int64_t frames_ = 0;
  /// These stop growing once the signal is large enough.
  double peak_counts_ = 0, error_counts_ = 0, peak_ = 0;
  /// Of a sample of the electrodes' values: how many there were, and how many were rounded to a few counts.
  std::int64_t examined_ = 0, coarse_ = 0;
};

}  // namespace dsp::gst
