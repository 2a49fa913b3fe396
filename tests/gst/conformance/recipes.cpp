#include "tests/gst/conformance/specimens.h"

namespace dsp::gst::test {

const std::vector<Recipe>& recipes() {
  static const std::vector<Recipe> table{
      // Sources and sinks
      {"dspeventsink", "location={dir}/events.csv"},
      {"dspfilesink", "location={dir}/signal.npy"},
      {"dspfilesrc", "location={dir}/input.dat channels=6 rate=30000 format=F32LE block-frames=500"},
      {"dsptestsrc", short_source},

      // Filters
      {"dspiir", "highpass=300 lowpass=6000", "causal"},
      {"dspiir", "highpass=1000 lowpass=6000 order=3 zero-phase=true", "zero_phase"},

      // Across channels
      {"dspwhiten", "calibration=0.03 neighbours=3"},

      // Measures and events
      {"dspdetect", "calibration=0.03 threshold=6 sign=both"},
  };
  return table;
}

}  // namespace dsp::gst::test
