executable('bench-stages', 'stages.cpp', dependencies: gst_dsp, override_options: test_options)
executable('bench-latency', 'latency.cpp', dependencies: [gst_dsp, gst_app], override_options: test_options)
