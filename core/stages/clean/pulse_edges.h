// Pairs the edges of pulses, for dspblank's `pulse-level`. Each channel and code is a line of its own.
#pragma once

#include <map>
#include <set>

#include "core/base/error.h"
#include "core/stages/base/triggers.h"

namespace dsp {

class PulseEdges {
 public:
  /// A pulse that began unseen can still be blanked if it ends within `longest` frames of a segment's start.
  PulseEdges(double level, std::int64_t longest, Rate rate) : level_(level), longest_(longest), rate_(rate) {}

  /// Whether a pulse is under way.
  [[nodiscard]] bool is_open() const { return !open_.empty(); }
  /// Whether it ends a short pulse that was under way, unknown, when the segment began.
  [[nodiscard]] bool ends_unseen(const Marker& edge, std::int64_t segment_start) const {
    return falls(edge) && !open_.contains(line_of(edge)) && edge.frame <= segment_start + longest_;
  }

  /// A line whose next edge falls has a pulse under way. The edges before `segment_start` have been followed.
  void open_at(std::int64_t segment_start, const Triggers& triggers) {
    std::set<Line> seen;
    triggers.look_ahead(segment_start, [&](const Marker& edge) {
      if (edge.is_plain) return;
      if (seen.insert(line_of(edge)).second && falls(edge)) open_.try_emplace(line_of(edge), segment_start);
    });
  }

  void follow(const Marker& edge, std::int64_t segment_start) {
    if (edge.is_plain) return;
    if (falls(edge)) {
      const auto pulse = open_.extract(line_of(edge));
      if (!pulse && edge.frame > segment_start + longest_) ++unstarted_;
      if (pulse && pulse.mapped())
        longest_inferred_ = std::max(longest_inferred_, edge.frame - *pulse.mapped());
      has_seen_fall_ = true;
    } else if (edge.duration_s == 0 && !open_.try_emplace(line_of(edge)).second) {
      if (!has_seen_fall_) {
        fail(ErrorCode::settings,
             "a pulse starts at {:.6g} s, but none has ended with an amplitude below pulse-level={}; use "
             "direction=both in dspcrossings, or leave pulse-level out",
             rate_.seconds(edge.frame), level_);
      }
      ++unended_;
    }
  }

  /// The end of a pulse may lie in a gap.
  void end_segment() { unended_ += std::exchange(open_, {}).size(); }
  void reset() { open_.clear(); }

  /// Warns of the edges that had no partner since the last call.
  void report(const Logger& logger) {
    if (unended_ > 0) {
      logger.warn(
          fmt::format("{} pulses had no end, and were blanked until the next pulse ended, a gap, or the end "
                      "of the stream",
                      std::exchange(unended_, 0)));
    }
    if (unstarted_ > 0) {
      logger.warn(fmt::format(
          "{} pulses began unseen, before the start or in a gap, and only their ends were blanked; "
          "raise longest, or give the edges as events-file",
          std::exchange(unstarted_, 0)));
    }
    // Its start may only have been missed.
    if (const double length_s = rate_.seconds(std::exchange(longest_inferred_, 0)); length_s > 1) {
      logger.warn(fmt::format(
          "the first {:.6g} s of a segment were blanked, since the first edge after its start ends a pulse",
          length_s));
    }
  }

 private:
  using Line = std::pair<std::int32_t, std::int64_t>;

  static Line line_of(const Marker& edge) { return {edge.channel, edge.code}; }
  [[nodiscard]] bool falls(const Marker& edge) const { return !edge.is_plain && edge.amplitude < level_; }

  double level_;
  std::int64_t longest_;
  Rate rate_;
  /// The pulses whose end has not come. One that is known only by its end has the start of the segment.
  std::map<Line, std::optional<std::int64_t>> open_;
  std::size_t unended_ = 0, unstarted_ = 0;
  std::int64_t longest_inferred_ = 0;
  bool has_seen_fall_ = false;
};

}  // namespace dsp
