# An element registers itself: a new one needs only its line here.
element_sources = files(
  'context.cpp',
  'detect.cpp',
  'download.cpp',
  'event_sink.cpp',
  'file_sink.cpp',
  'file_source.cpp',
  'iir.cpp',
  'phase_shift.cpp',
  'reference.cpp',
  'test_source.cpp',
  'upload.cpp',
  'whiten.cpp',
)

base_sources = files(
  'base/caps.cpp',
  'base/context_search.cpp',
  'base/element.cpp',
  'base/emitter.cpp',
  'base/filter.cpp',
  'base/frame_clock.cpp',
  'base/inlet.cpp',
  'base/property.cpp',
  'base/sink.cpp',
  'base/source.cpp',
  'base/units.cpp',
  'base/upstream.cpp',
)

plugin = shared_module('gstdsp', 'plugin.cpp', 'device_provider.cpp', base_sources, element_sources,
  cpp_args: '-DDSP_VERSION="@0@"'.format(meson.project_version()),
  dependencies: [gst_dsp, gst_base],
  gnu_symbol_visibility: 'inlineshidden',
  link_args: '-Wl,--no-undefined',
  install: true,
  install_dir: get_option('libdir') / 'gstreamer-1.0',
  install_rpath: '$ORIGIN/..',
)
