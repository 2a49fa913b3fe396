probe = executable('gst-dsp-probe', 'probe.cpp',
  dependencies: [gst_dsp, json],
  install: true,
  install_rpath: '$ORIGIN/..' / get_option('libdir'),
)

info = executable('gst-dsp-info', 'info.cpp',
  dependencies: gst_dsp,
  install: true,
  install_rpath: '$ORIGIN/..' / get_option('libdir'),
)
