// Lists the local maxima, with their prominences and their widths at half prominence, as
// scipy.signal.find_peaks measures them.
#ifndef DSP_KERNELS_PEAKS_K
#define DSP_KERNELS_PEAKS_K
#include "kernels/detect/event_list.h"
#include "kernels/runtime/flat.h"

DSP_ARGUMENTS
/// The extra words of each record: the bits of the prominence, and of the width in frames.
DSP_CONSTANT uint peak_words = 2u;

/// Grid: flat(count).
struct PeaksArgs {
  FloatsIn x;
  /// Per-channel constants: the minimum height, or infinity for a channel that is ignored.
  FloatsIn heights;
  WordsOut found;
  /// A peak may begin at any of the `count` samples from index `first` on. `x` includes the frames around
  /// them that `plateau` and `halo` need.
  uint first;
  uint count;
  uint channels;
  /// The maximum number of frames that a flat top may have after its first.
  uint plateau;
  /// The samples from a frame to the next one. With minus that, wrapped to unsigned, time runs backwards: a
  /// flat top is then found, and listed, at its last frame. `halo` must be 0 for that.
  uint next;
  /// The frames to either side of a peak in which its prominence and width are measured; 0 to measure
  /// neither.
  uint halo;
  /// The minimum prominence and width of a peak that is listed.
  float prominence;
  float width;
};

/// One flank of a peak: the number of frames before the signal rises above the peak or falls by `drop`, and
/// the lowest value among those frames.
struct Slope {
  uint frames;
  float lowest;
};

/// Walks along one flank. To walk back in time, `stride` is a negative number wrapped to unsigned. Samples
/// are loaded eight at a time, so that a GPU has several loads in flight.
DSP_FUNCTION Slope slope_of(FloatsIn x, uint from, uint stride, uint halo, float top, float drop) {
  Slope slope;
  slope.frames = 0u;
  slope.lowest = top;
  for (uint done = 0u; done < halo && slope.frames == done; done += 8u) {
    UNROLL for (uint n = 0u; n < 8u; ++n) {
      float value = get(x, from + (done + n < halo ? done + n + 1u : halo) * stride);
      if (slope.frames == done + n && done + n < halo && value <= top && top - value < drop) {
        ++slope.frames;
        slope.lowest = value < slope.lowest ? value : slope.lowest;
      }
    }
  }
  return slope;
}

/// The interpolated distance in frames from the peak to where one flank has fallen by `drop`. That point
/// always lies within the halo.
DSP_FUNCTION float half_width(PeaksArgs of, uint middle, uint stride, float top, float drop) {
  uint inside = slope_of(of.x, middle, stride, of.halo - 1u, top, drop).frames;
  float upper = get(of.x, middle + inside * stride), lower = get(of.x, middle + (inside + 1u) * stride);
  return drop > 0.0f ? float(inside) + (drop - (top - upper)) / (upper - lower) : 0.0f;
}

/// Measures a sample with x[n] > x[n - 1] and x[n] >= x[n + 1], and records it if it is a peak that meets the
/// limits.
DSP_FUNCTION void judge_peak(PeaksArgs of, uint index) {
  float top = get(of.x, index);
  if (!(top >= get(of.heights, index % of.channels))) return;
  uint flat_frames = 0u;
  while (flat_frames < of.plateau && get(of.x, index + (flat_frames + 1u) * of.next) == top) ++flat_frames;
  if (!(get(of.x, index + (flat_frames + 1u) * of.next) < top)) return;

  uint middle = index + (of.next == of.channels ? flat_frames / 2u * of.channels : 0u),
       back = 0u - of.channels;
  float prominence = 0.0f, width = 0.0f;
  if (of.halo != 0u) {
    float left = slope_of(of.x, middle, back, of.halo, top, 3.4e38f).lowest;
    if (top - left < of.prominence) return;
    float right = slope_of(of.x, middle, of.channels, of.halo, top, 3.4e38f).lowest;
    prominence = top - (left > right ? left : right);
    if (prominence < of.prominence) return;
    float drop = 0.5f * prominence;
    width = half_width(of, middle, back, top, drop) + half_width(of, middle, of.channels, top, drop);
    if (width < of.width) return;
  }
  uint place = add_event(of.found, middle, top, peak_words);
  put(of.found, place, bits_of(prominence));
  put(of.found, place + 1u, bits_of(width));
}
DSP_KERNEL(peaks, PeaksArgs, flat_group)

#ifdef DEVICE_CODE
MAIN(PeaksArgs) {
  uint candidates = 0u;
  UNROLL for (uint n = 0u; n < flat_run; ++n) {
    uint index = a.first + min(FLAT_INDEX(n), a.count - 1u);
    float value = get(a.x, index), before = get(a.x, index - a.next), after = get(a.x, index + a.next);
    candidates |= FLAT_INDEX(n) < a.count && value > before && value >= after ? 1u << n : 0u;
  }
  for (; candidates != 0u; candidates &= candidates - 1u)
    judge_peak(a, a.first + FLAT_INDEX(lowest_bit(candidates)));
}
#endif
#endif
