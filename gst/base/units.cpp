#include "gst/base/units.h"

#include <algorithm>

namespace dsp::gst {
namespace {

/// 146 years of nanoseconds. Two such numbers can still be added.
constexpr guint64 largest = (guint64{1} << 62) - 1;

std::int64_t scaled(std::int64_t value, guint64 times, guint64 over) {
  const guint64 size = value < 0 ? -static_cast<guint64>(value) : value;
  const auto result =
      static_cast<std::int64_t>(std::min(gst_util_uint64_scale_round(size, times, over), largest));
  return value < 0 ? -result : result;
}

}  // namespace

std::int64_t nanoseconds(Rate rate, std::int64_t frames) {
  return scaled(frames, GST_SECOND * rate.denominator(), rate.numerator());
}

std::int64_t frames_in(Rate rate, std::int64_t nanoseconds) {
  return scaled(nanoseconds, rate.numerator(), GST_SECOND * rate.denominator());
}

std::optional<std::int64_t> Units::convert(GstFormat from, std::int64_t value, GstFormat to) const {
  const auto is_known = [&](GstFormat unit) {
    return unit == GST_FORMAT_TIME || unit == GST_FORMAT_DEFAULT ||
           (unit == GST_FORMAT_BYTES && frame_bytes > 0);
  };
  if (!is_known(from) || !is_known(to)) return std::nullopt;
  if (from == to || value == -1) return value;

  std::int64_t frames = value;
  if (from == GST_FORMAT_TIME) frames = frames_in(rate, value);
  if (from == GST_FORMAT_BYTES) frames = value / static_cast<std::int64_t>(frame_bytes);
  if (to == GST_FORMAT_TIME) return nanoseconds(rate, frames);
  return to == GST_FORMAT_BYTES ? scaled(frames, frame_bytes, 1) : frames;
}

bool Units::answer_convert(GstQuery* query) const {
  GstFormat from{}, to{};
  gint64 value = 0;
  gst_query_parse_convert(query, &from, &value, &to, nullptr);
  const auto result = convert(from, value, to);
  if (result) gst_query_set_convert(query, from, value, to, *result);
  return result.has_value();
}

}  // namespace dsp::gst
