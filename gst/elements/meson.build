# Stages are not listed here: gst/base/stages makes an element of each.
element_sources = files(
  'context.cpp',
  'depay.cpp',
  'device_provider.cpp',
  'event_sink.cpp',
  'event_source.cpp',
  'file_sink.cpp',
  'file_source.cpp',
  'gate.cpp',
  'lsl_sink.cpp',
  'lsl_source.cpp',
  'marker_source.cpp',
  'merge.cpp',
  'merge_timing.cpp',
  'pay.cpp',
  'picture_converter.cpp',
  'plugin.cpp',
  'scope.cpp',
  'test_source.cpp',
)

plugin = shared_module('gstdsp', element_sources,
  cpp_args: '-DDSP_VERSION="@0@"'.format(meson.project_version()),
  dependencies: [gst_dsp, gst_base, gst_video],
  # The core does the work.
  override_options: ['optimization=1'],
  gnu_symbol_visibility: 'inlineshidden',
  link_args: get_option('b_lundef') ? ['-Wl,--no-undefined'] : [],
  install: true,
  install_dir: get_option('libdir') / 'gstreamer-1.0',
  install_rpath: '$ORIGIN/..',
)
