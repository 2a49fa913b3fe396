install_headers('dsp.h', 'gstdspchanneltable.h', 'gstdspcontext.h', 'gstdspmemory.h', subdir: 'gstreamer-1.0/gst/dsp')

# The core keeps state (drivers, threads), so a process must hold it once: here, whole, for the plugin too.
gst_dsp_library = shared_library('gstdsp-1.0',
  'channel_table.cpp',
  'context.cpp',
  'errors.cpp',
  'memory.cpp',
  'table_event.cpp',
  dependencies: [fmt, gstreamer, gst_base, gst_audio],
  include_directories: root_include,
  link_whole: core_libraries,
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
  link_depends: 'exports.map',
  version: meson.project_version(),
  install: true,
)
gst_dsp = declare_dependency(
  link_with: gst_dsp_library,
  include_directories: root_include,
  dependencies: [fmt, gstreamer, gst_audio],
)

import('pkgconfig').generate(
  name: 'gstreamer-dsp-1.0',
  description: 'Contexts, memory and channel tables of the GStreamer plugin dsp',
  libraries: ['-L${libdir}', '-lgstdsp-1.0'],
  requires: ['gstreamer-1.0', 'gstreamer-audio-1.0'],
  subdirs: 'gstreamer-1.0',
)
