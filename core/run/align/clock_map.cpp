#include "core/run/align/clock_map.h"

#include <span>

#include "core/base/error.h"
#include "core/base/quantiles.h"

namespace dsp {
namespace {

using Pairs = std::span<const TimePair>;

/// A straight line by weighted least squares. It fits the offset from `origin`, to keep the sums small.
class LineFit {
 public:
  explicit LineFit(TimePair origin) : origin_(origin) {}

  void add(TimePair pair, double weight = 1) {
    const double x = pair.from_s - origin_.from_s, y = pair.to_s - origin_.to_s - x;
    weights_ += weight;
    x_ += weight * x;
    y_ += weight * y;
    xx_ += weight * x * x;
    xy_ += weight * x * y;
  }
  [[nodiscard]] double spread() const { return xx_ - x_ * x_ / weights_; }
  [[nodiscard]] double speed() const { return 1 + (xy_ - x_ * y_ / weights_) / spread(); }
  [[nodiscard]] double at(double from_s) const {
    const double x = from_s - origin_.from_s;
    return origin_.to_s + x + y_ / weights_ + (speed() - 1) * (x - x_ / weights_);
  }

 private:
  TimePair origin_;
  double weights_ = 0, x_ = 0, y_ = 0, xx_ = 0, xy_ = 0;
};

LineFit line_through(Pairs pairs) {
  LineFit line(pairs[pairs.size() / 2]);
  for (const TimePair pair : pairs) line.add(pair);
  return line;
}

/// The line through the `reach` pairs on each side of one, without that one. Nearer pairs weigh more.
LineFit line_around(Pairs pairs, std::size_t middle, std::size_t reach) {
  LineFit line(pairs[middle]);
  for (std::size_t apart = 1; apart <= reach; ++apart) {
    const double share = static_cast<double>(apart) / static_cast<double>(reach + 1),
                 weight = 1 - share * share;
    if (apart <= middle) line.add(pairs[middle - apart], weight);
    if (middle + apart < pairs.size()) line.add(pairs[middle + apart], weight);
  }
  return line;
}

/// The reach at which the neighbours of each pair predict it best.
std::size_t best_reach(Pairs pairs) {
  std::size_t best = 0;
  double least = INFINITY;
  for (std::size_t reach = 2; reach <= 512 && reach < 2 * pairs.size(); reach *= 2) {
    double squares = 0;
    for (std::size_t index = 0; index < pairs.size(); ++index)
      squares += std::pow(line_around(pairs, index, reach).at(pairs[index].from_s) - pairs[index].to_s, 2);
    if (squares < least) std::tie(best, least) = std::pair(reach, squares);
  }
  return best;
}

std::vector<TimePair> smoothed(Pairs pairs, const LineFit& line, double frames_s) {
  // Rounding to frames puts a pair up to half of `frames_s` from the truth, and the line errs a little too.
  const bool is_straight = std::ranges::all_of(
      pairs, [&](TimePair pair) { return std::abs(line.at(pair.from_s) - pair.to_s) <= 0.6 * frames_s; });
  const std::size_t reach = is_straight || pairs.size() < 3 ? 0 : best_reach(pairs);
  std::vector<TimePair> knots;
  for (std::size_t index = 0; index < pairs.size(); ++index) {
    LineFit near = reach == 0 ? line : line_around(pairs, index, reach);
    if (reach > 0) near.add(pairs[index]);
    knots.push_back({pairs[index].from_s, near.at(pairs[index].from_s)});
  }
  return knots;
}

/// Judges the step from one pair to the next by the usual ones.
class Steps {
 public:
  Steps(Pairs pairs, double frames_s) {
    const std::size_t apart = std::clamp<std::size_t>(pairs.size() / 8, 1, 32);
    std::vector<double> speeds, spans_s, excesses_s;
    for (std::size_t index = apart; index < pairs.size(); ++index) {
      spans_s.push_back(pairs[index].from_s - pairs[index - apart].from_s);
      speeds.push_back((pairs[index].to_s - pairs[index - apart].to_s) / spans_s.back());
    }
    speed_ = median_of(speeds);
    for (std::size_t index = 1; index < pairs.size(); ++index)
      excesses_s.push_back(std::abs(excess_s(pairs[index - 1], pairs[index])));
    jitter_s_ = std::max(1.5 * frames_s, 7 * lower_median(excesses_s));
    // A crystal's rate wanders with the temperature by much less than this.
    constexpr double wander = 2e-5;
    speed_error_ = wander + frames_s / median_of(spans_s);
  }

  [[nodiscard]] double excess_s(TimePair one, TimePair next) const {
    return next.to_s - one.to_s - speed_ * (next.from_s - one.from_s);
  }

  /// The stretches between jumps, which are `margin` times as large as a step can be.
  [[nodiscard]] std::vector<Pairs> sections(Pairs pairs, double margin) const {
    const auto is_jump = [&](TimePair one, TimePair next) {
      return std::abs(excess_s(one, next)) > margin * jitter_s_ + speed_error_ * (next.from_s - one.from_s);
    };
    std::vector<Pairs> found;
    while (!pairs.empty()) {
      const auto last = std::ranges::adjacent_find(pairs, is_jump);
      found.emplace_back(pairs.begin(), last == pairs.end() ? last : last + 1);
      pairs = pairs.subspan(found.back().size());
    }
    return found;
  }

 private:
  double speed_, jitter_s_, speed_error_;
};

void require_two(Pairs pairs) {
  if (pairs.size() < 2)
    fail(ErrorCode::format, "the streams share fewer than two sync edges; check the lines and the files");
}

}  // namespace

ClockMap::ClockMap(std::vector<TimePair> pairs, double frames_s) {
  require_two(pairs);
  const Steps steps(pairs, frames_s);
  std::vector<TimePair> kept;
  for (const Pairs section : steps.sections(pairs, 1)) {
    if (section.size() >= std::min<std::size_t>(3, pairs.size()))
      kept.insert(kept.end(), section.begin(), section.end());
  }
  require_two(kept);

  double squares = 0, spread = 0, drift = 0;
  // With a wider margin, a pair that was only just kept makes no jump.
  for (const Pairs section : steps.sections(kept, 2)) {
    const LineFit line = line_through(section);
    spread += line.spread();
    drift += line.spread() * (line.speed() - 1);
    const std::vector<TimePair> fit = smoothed(section, line, frames_s);
    if (!knots_.empty())
      jumps_.push_back({knots_.back().from_s, fit[0].from_s, steps.excess_s(knots_.back(), fit[0])});
    knots_.insert(knots_.end(), fit.begin(), fit.end());
  }
  for (std::size_t index = 0; index < kept.size(); ++index) {
    const double residual_s = std::abs(kept[index].to_s - knots_[index].to_s);
    squares += residual_s * residual_s;
    max_residual_s_ = std::max(max_residual_s_, residual_s);
  }
  speed_ = 1 + drift / spread;
  rms_residual_s_ = std::sqrt(squares / static_cast<double>(kept.size()));
}

double ClockMap::operator()(double from_s) const {
  const auto next = std::ranges::upper_bound(knots_, from_s, {}, &TimePair::from_s);
  if (next == knots_.begin()) return next->to_s + speed_ * (from_s - next->from_s);
  const TimePair last = *std::prev(next);
  const double speed =
      next == knots_.end() ? speed_ : (next->to_s - last.to_s) / (next->from_s - last.from_s);
  return last.to_s + speed * (from_s - last.from_s);
}

}  // namespace dsp
