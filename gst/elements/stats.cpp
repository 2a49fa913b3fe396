#include "core/stages/measure/stats.h"

#include "gst/base/filter.h"
#include "gst/base/shared_properties.h"

namespace dsp::gst {
namespace {

struct StatsElement {
  using Op = Stats;
  using Settings = Op::Settings;
  static constexpr Changes changes{.channels = true, .rate = true};
  static constexpr About about{
      "dspstats", "Statistics", "Filter/Analyzer/Audio",
      "Gives a statistic of each channel in each window, as a signal; digital channels are dropped"};
  static Properties<Settings> properties() {
    using Measure = Op::Measure;
    const GType measures = enumeration(
        "GstDspStatsMeasure", {{Measure::mean, "mean", "The average"},
                               {Measure::std, "std", "The standard deviation, with ddof=0"},
                               {Measure::rms, "rms", "The root of the mean square"},
                               {Measure::min, "min", "The least"},
                               {Measure::max, "max", "The most"},
                               {Measure::peak_to_peak, "peak-to-peak", "The most less the least"},
                               {Measure::noise, "noise", "The median absolute deviation over 0.6745"},
                               {Measure::percentile, "percentile", "As in NumPy, interpolated linearly"}});
    return join(
        {
            choice("measure", &Settings::measure, measures, "The statistic of each window"),
            number("percentile", &Settings::percentile, {0, 100},
                   "Which percentile measure=percentile gives, in per cent")
                .only_with("measure=percentile",
                           [](const auto& set) { return set.measure == Measure::percentile; }),
            flag("post-messages", &Settings::post_messages,
                 "Whether each frame is also an element message on the bus: dspstats, with frame, time and "
                 "values"),
        },
        window_properties<Settings>());
  }
};

const Registration<FilterOf<StatsElement>> stats_element;

}  // namespace
}  // namespace dsp::gst
