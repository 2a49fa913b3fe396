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

sort = executable('gst-dsp-sort', 'sort.cpp',
  cpp_args: '-DDSP_LIBDIR="@0@"'.format(get_option('libdir')),
  dependencies: gst_dsp,
  install: true,
  install_rpath: '$ORIGIN/..' / get_option('libdir'),
)
