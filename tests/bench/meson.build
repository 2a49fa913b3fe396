executable('bench-stages', 'stages.cpp', dependencies: gst_dsp, override_options: test_options)
