probe = executable('gst-dsp-probe', 'probe.cpp',
  dependencies: [gst_dsp, json],
  install: true,
  install_rpath: '$ORIGIN/..' / get_option('libdir'),
)
