// Keeps the samples of a filtered signal that say nothing of the tissue: they were made up, or their
// electrode was flat, or the filters ring from such a fault.
#pragma once

#include <map>

#include "core/signal/faults.h"
#include "core/signal/frame_span.h"
#include "core/sort/model/unit.h"

namespace dsp::sorting {

/// A signal on the host, with a row for each frame.
using Rows = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

class LostSamples {
 public:
  /// The channel may be `Fault::all_channels`.
  void add(std::int32_t channel, FrameSpan span);
  void forget_before(std::int64_t frame);
  void clear() { tracks_.clear(); }

  /// Whether any of these sites has lost a sample in `span`. Bad sites do not count, since nothing rests on
  /// them.
  [[nodiscard]] bool touch(const Scene& scene, SiteRange sites, FrameSpan span) const;
  /// Calls `visit(channel, part)` for each part of `span` that is lost.
  void for_each(FrameSpan span, const auto& visit) const {
    for (const auto& [channel, track] : tracks_) {
      for (auto lost = first_ending_after(track, span.first); lost != track.end() && lost->first < span.end;
           ++lost)
        visit(channel, FrameSpan{std::max(lost->first, span.first), std::min(lost->end, span.end)});
    }
  }
  /// Gives the lost samples that value. `rows` has a row for each frame from `first_frame` on, and a column
  /// for each channel.
  void fill(auto&& rows, std::int64_t first_frame, float value) const {
    for_each({first_frame, first_frame + rows.rows()}, [&](std::int32_t channel, FrameSpan part) {
      const bool is_all = channel == Fault::all_channels;
      rows.block(part.first - first_frame, is_all ? 0 : channel, part.end - part.first,
                 is_all ? rows.cols() : 1)
          .setConstant(value);
    });
  }

 private:
  static Spans::const_iterator first_ending_after(const Spans& track, std::int64_t frame) {
    return std::ranges::upper_bound(track, frame, {}, &FrameSpan::end);
  }

  std::map<std::int32_t, Spans> tracks_;
};

}  // namespace dsp::sorting
