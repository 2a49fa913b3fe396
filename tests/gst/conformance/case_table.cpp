#include "tests/gst/conformance/cases.h"

namespace dsp::gst::test {

const std::vector<CaseSpec>& case_table() {
  static const std::vector<CaseSpec> table{
      // Sources and sinks
      {"dspeventsink", "location={dir}/events.csv"},
      {"dspfilesink", "location={dir}/signal.npy"},
      {"dspfilesrc", "location={dir}/input.dat channels=6 rate=30000 format=F32LE block-frames=500"},
      {"dsptestsrc", short_source},

      // Networks and pictures
      {.element = "dsppay", .tested_in = "relay_test.cpp, test_packets.py"},
      {.element = "dspdepay", .tested_in = "relay_test.cpp, test_packets.py"},
      {.element = "dsplslsrc", .tested_in = "test_lsl.py"},
      {.element = "dsplslsink", .tested_in = "test_lsl.py"},
      {.element = "dspscope", .tested_in = "relay_test.cpp, test_scope.py"},

      // Filters
      {"dspiir", "highpass=300 lowpass=6000", "causal"},
      {"dspiir", "highpass=1000 lowpass=6000 order=3 zero-phase=true", "zero_phase"},
      {.element = "dspiir",
       .properties = "design=ellip order=3 bandstop=3000,5000 notch=2000 q=3 harmonics=2",
       .label = "stopping",
       .live_texts = {{"bandstop", "4000,7000"}}},
      {"dspfir", "lowpass=3000 taps=63 zero-phase=true edge=reflect", "direct"},
      {"dspfir", "highpass=1000 taps=301", "long"},
      {"dspmedian", "width-frames=9 subtract=true edge=odd"},
      {.element = "dspresample", .properties = "up=2 down=3", .up = 2, .down = 3},
      {"dspphaseshift", "", "adc"},
      {.element = "dspphaseshift",
       .properties = "delays=-0.0001",
       .label = "steered",
       .live_texts = {{"delays", "-0.0005"}}},
      {"dspmath", "operation=teager offset=1000", "teager"},
      {"dspmath", "operation=zscore calibration=0.03", "zscore"},
      {"dspmath", "operation=clamp minimum=-100 maximum=40", "clamp"},

      // Across channels
      {"dspwhiten", "calibration=0.03 neighbours=3"},
      {"dspreference", "", "global"},
      {"dspreference", "scope=local inner=0 outer=60", "local"},
      {"dspchannels", "group-size=1 gain=2"},
      {.element = "dspmix", .properties = "montage=bipolar", .channels = 5},
      {.element = "dspselect", .properties = "keep=3,1,5", .channels = 3},
      {"dspblock", "block-frames=64"},
      {.element = "dsppca", .properties = "calibration=0.03 components=2", .channels = 3},
      {.element = "dspica", .properties = "calibration=0.03 components=2 tolerance=0.01", .channels = 3},

      // Cleaning
      {"dspbadchannels", "calibration=0.03 density-above=1000 outside-below=-9"},
      {"dspdestripe", "window=0.002 corner=0.2"},
      {"dspblank", "amplitude=200 fraction=0.2 settle=40 longest=0.001 times=0.03"},

      // Spikes
      {"dspdetect", "calibration=0.03 threshold=6 sign=both before=0.0002 after=0.0003 align=true",
       "waveforms"},
      {"dspfeatures", "calibration=0.05 components=1"},
      {"dspbin", "window=0.002 hop=0.001", "", 1, 30, 60, 5},
      {.element = "dspmatch",
       .properties = "templates-file={dir}/templates.npy calibration=0.03 least-scale=0.01 threshold=43",
       .label = "events",
       .is_tied_to_shape = true},
      {.element = "dspmatch",
       .properties =
           "templates-file={dir}/templates.npy calibration=0.03 least-scale=0.01 threshold=43 emit=residual",
       .label = "residual",
       .is_tied_to_shape = true},

      // Measures and events
      {"dspdetect", "calibration=0.03 threshold=6 sign=both"},
      {"dspstats", "window=0.002 hop=0.001 measure=std", "std", 1, 30, 60, 5},
      {"dspstats", "window=0.002 hop=0.001 measure=noise", "noise", 1, 30, 60, 5},
      {"dspspectrum", "window=0.002 hop=0.001 segment=0.0008 max-frequency=4000", "", 1, 30, 60, 20},
      {"dsphilbert", "highpass=1000 lowpass=2000 latency=0.001"},
      {"dspcrossings", "direction=falling level=-100 min-duration=0.0001", "onset"},
      {"dspcrossings", "direction=falling level=-100 release=-20 emit=end", "end"},
      {"dsppeaks", "height=50 distance=0.001 prominence=30 window=0.01"},
  };
  return table;
}

}  // namespace dsp::gst::test
