#include "core/design/filter/spectrum_layout.h"

#include <algorithm>
#include <map>

#include "core/base/error.h"
#include "core/base/text.h"

namespace dsp {
namespace {

/// An edge that misses a bin only by rounding counts as on it.
constexpr double bin_slack = 1e-9;

std::uint32_t first_bin_from(const Bins& bins, double place) {
  return static_cast<std::uint32_t>(std::min(std::ceil(place), static_cast<double>(bins.count())));
}

}  // namespace

std::vector<BinRange> Bins::singly(double lowest_hz, double highest_hz) const {
  std::vector<BinRange> ranges;
  const std::uint32_t end = first_bin_from(*this, highest_hz / width_hz() + bin_slack);
  for (std::uint32_t bin = first_bin_from(*this, lowest_hz / width_hz() - bin_slack); bin < end; ++bin)
    ranges.push_back({fmt::format("{:.6g}Hz", bin * width_hz()), bin, bin + 1});
  if (ranges.empty()) {
    fail(ErrorCode::settings,
         "no bin lies from min-frequency={} to max-frequency={}; they are {:.6g} Hz apart, up to {:.6g} Hz",
         lowest_hz, highest_hz, width_hz(), rate_hz / 2);
  }
  return ranges;
}

std::vector<BinRange> Bins::in_bands(std::string_view bands) const {
  static const std::map<std::string_view, std::string_view> customary{
      {"delta", "1-4"}, {"theta", "4-8"}, {"alpha", "8-13"}, {"beta", "13-30"}, {"gamma", "30-80"}};
  std::vector<BinRange> ranges;
  for (std::string_view rest = bands; !rest.empty();) {
    std::string_view edges = take_until(rest, ",");
    const std::string_view name = take_until(edges, ":=");
    if (edges.empty()) edges = customary.contains(name) ? customary.at(name) : name;
    const auto lower_hz = parse_number<double>(take_until(edges, "-")),
               upper_hz = parse_number<double>(trimmed(edges));
    if (name.empty() || !lower_hz || !upper_hz || *lower_hz >= *upper_hz)
      fail(ErrorCode::settings,
           "bands={} is not a list of rising ranges in hertz, such as alpha:8-12,beta:12-30", bands);
    const BinRange range{std::string(name), first_bin_from(*this, *lower_hz / width_hz() - bin_slack),
                         first_bin_from(*this, *upper_hz / width_hz() - bin_slack)};
    if (range.first == range.end) {
      fail(ErrorCode::settings,
           "the band {} has no bin; they are {:.6g} Hz apart, up to {:.6g} Hz. Widen it, or lengthen the "
           "segment",
           name, width_hz(), rate_hz / 2);
    }
    ranges.push_back(range);
  }
  return ranges;
}

}  // namespace dsp
