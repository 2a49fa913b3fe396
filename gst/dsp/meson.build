public_headers = files('dsp.h', 'gstdspchanneltable.h', 'gstdspcontext.h', 'gstdspevents.h', 'gstdspmemory.h')
install_headers(public_headers, subdir: 'gstreamer-1.0/gst/dsp')

# The core keeps state (drivers, threads), so a process must hold it once: here, whole, for the plugin too.
gst_dsp_library = shared_library('gstdsp-1.0',
  'channel_table.cpp',
  'context.cpp',
  'context_search.cpp',
  'device_buffers.cpp',
  'errors.cpp',
  'events.cpp',
  'marker_inserter.cpp',
  'memory.cpp',
  'table_event.cpp',
  dependencies: [fmt, gstreamer, gst_base, gst_audio],
  include_directories: root_include,
  link_whole: [core_libraries, stages],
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
  description: 'Contexts, memory, channel tables and events of the GStreamer plugin dsp',
  libraries: ['-L${libdir}', '-lgstdsp-1.0'],
  requires: ['gstreamer-1.0', 'gstreamer-audio-1.0'],
  subdirs: 'gstreamer-1.0',
)

typelib = []
introspection = get_option('introspection')
if dependency('gobject-introspection-1.0', required: introspection).found() and find_program('g-ir-scanner', required: introspection).found()
  typelib = import('gnome').generate_gir(gst_dsp_library,
    sources: public_headers,
    namespace: 'GstDsp',
    nsversion: '1.0',
    identifier_prefix: 'GstDsp',
    symbol_prefix: 'gst_dsp',
    header: 'gst/dsp/dsp.h',
    export_packages: 'gstreamer-dsp-1.0',
    includes: ['Gst-1.0', 'GstAudio-1.0'],
    include_directories: root_include,
    dependencies: [dependency('gstreamer-1.0'), dependency('gstreamer-audio-1.0')],
    extra_args: '--quiet',
    fatal_warnings: get_option('werror'),
    install: true,
  )
endif
