#include "core/stages/detect/peaks.h"

#include "gst/base/filter.h"
#include "gst/base/shared_properties.h"

namespace dsp::gst {
namespace {

struct FindPeaksElement {
  using Op = Peaks;
  using Settings = Op::Settings;
  static constexpr MediaType output = MediaType::events;
  static constexpr About about{
      "dsppeaks", "Peak finder", "Filter/Analyzer/Audio",
      "Finds each channel's local maxima by height, distance, prominence and width, like SciPy's find_peaks"};
  static Properties<Settings> properties() {
    return {
        number("height", &Settings::height, {-1e30, 1e30},
               "Least height, in the signal's unit; none unless set")
            .changeable(When::playing),
        number("distance", &Settings::distance_s, {0, 1e6},
               "Least time between two peaks, in seconds; the higher stays, or the later of equal ones"),
        number("prominence", &Settings::prominence, {0, 1e30},
               "Least prominence, in the signal's unit; with this or width set, events carry both"),
        number("width", &Settings::width_s, {0, 1e6}, "Least width at half the prominence, in seconds"),
        number("window", &Settings::window_s, {0, 1e6},
               "Length of the signal around a peak by which it is judged, in seconds; a flat top may last an "
               "eighth of it"),
    };
  }
};

const Registration<FilterOf<FindPeaksElement>> peaks_element;

}  // namespace
}  // namespace dsp::gst
