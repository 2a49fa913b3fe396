#include "core/stages/detect/crossings.h"

#include "gst/base/filter.h"
#include "gst/base/shared_properties.h"

namespace dsp::gst {
namespace {

struct CrossingsElement {
  using Op = Crossings;
  using Settings = Op::Settings;
  static constexpr MediaType output = MediaType::events;
  static constexpr About about{
      "dspcrossings", "Threshold crossings", "Filter/Analyzer/Audio",
      "Finds where channels cross a level, with hysteresis, or the edges of a digital bit"};
  static Properties<Settings> properties() {
    const GType directions =
        enumeration("GstDspDirection",
                    {{Op::Direction::rising, "rising", "Up to or through the level"},
                     {Op::Direction::falling, "falling", "Down to or through the level"},
                     {Op::Direction::both, "both", "Up through the level, and down through the release"}});
    const GType emits = enumeration(
        "GstDspEmit", {{Op::Emit::onset, "onset", "At the first frame, as soon as the duration is met"},
                       {Op::Emit::end, "end",
                        "At the release, with the peak's amplitude and the frames onset, end and peak"}});
    return {
        number("level", &Settings::level, {-1e30, 1e30},
               "Value at which an excursion begins, in the signal's unit")
            .changeable(When::playing),
        number("release", &Settings::release, {-1e30, 1e30},
               "Value back beyond which an excursion ends, in the signal's unit; the level unless set")
            .changeable(When::playing),
        choice("direction", &Settings::direction, directions, "Which crossings count"),
        number("min-duration", &Settings::duration_s, {0, 1e6},
               "Least time that an excursion lasts, in seconds"),
        number("refractory", &Settings::refractory_s, {0, 1e6},
               "Least time from the onset of one event to that of the next on its channel, in seconds"),
        number("period", &Settings::period, {0, 1e30},
               "Period of a signal that wraps, such as 360 for a phase; 0 for none"),
        choice("emit", &Settings::emit, emits, "Where an excursion fires its event"),
        number("bit", &Settings::bit, {-1, 23},
               "Index of the bit to watch on digital channels, whose new value is the amplitude; -1 watches "
               "the other channels"),
    };
  }
};

const Registration<FilterOf<CrossingsElement>> crossings_element;

}  // namespace
}  // namespace dsp::gst
