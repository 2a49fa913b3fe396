#include "core/stages/measure/bin.h"

#include "gst/base/filter.h"
#include "gst/base/shared_properties.h"

namespace dsp::gst {
namespace {

struct BinElement {
  using Op = Bin;
  using Settings = Op::Settings;
  static constexpr Changes changes{.channels = true, .rate = true};
  static constexpr MediaType input = MediaType::events;
  static constexpr About about{
      "dspbin", "Event counts", "Filter/Analyzer/Audio",
      "Counts the events in each window, by channel or by unit, as a signal on the same grid as dspstats"};
  static Properties<Settings> properties() {
    const GType keys =
        enumeration("GstDspBinBy", {{Op::By::channel, "channel", "A count for each channel"},
                                    {Op::By::unit, "unit", "A count for each unit of dspmatch"}});
    return join({choice("by", &Settings::by, keys, "What gets a count of its own")},
                window_properties<Settings>());
  }
};

const Registration<FilterOf<BinElement>> bin_element;

}  // namespace
}  // namespace dsp::gst
