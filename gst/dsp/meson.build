public_headers = files('dsp.h', 'gstdspchanneltable.h', 'gstdspcontext.h', 'gstdspevents.h', 'gstdspmemory.h')
install_headers(public_headers, subdir: 'gstreamer-1.0/gst/dsp')

# What a stage in another project may include, besides all that these include.
stage_headers = ['core/engine/per_channel_constants.h', 'kernels/runtime/dispatch.cpp.in',
  'kernels/runtime/each_thread_cpu.h', 'kernels/runtime/portable_cpu.h']
foreach name : ['calibrated', 'detector', 'epoch', 'event', 'matrix', 'sliding', 'threshold', 'windowed']
  stage_headers += 'core/stages/base/@0@_op.h'.format(name)
endforeach
unstable_headers = custom_target('unstable-headers',
  output: ['build_id.h', 'unstable'],
  depfile: 'unstable.d',
  command: [python, files('../../tools/copy_stage_headers.py'), meson.project_version(), '@OUTPUT@', '@DEPFILE@',
    stage_headers],
  install: true,
  install_dir: [false, get_option('includedir') / 'gstreamer-1.0/gst/dsp'],
)

base_library = static_library('dsp_element_base', base_sources, unstable_headers[0],
  cpp_args: '-DDSP_VERSION="@0@"'.format(meson.project_version()),
  dependencies: [fmt, gstreamer, gst_base, gst_audio],
  include_directories: root_include,
  # The core does the work.
  override_options: ['optimization=1'],
  pic: true,
)

# The core and the elements' base classes keep state (drivers, threads, types), so a process must hold them once: here,
# whole, for all plugins.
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
  link_whole: [core_libraries, stages, base_library],
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
  link_depends: 'exports.map',
  version: meson.project_version(),
  install: true,
)
gst_dsp = declare_dependency(
  link_with: gst_dsp_library,
  sources: unstable_headers[0],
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

import('pkgconfig').generate(
  name: 'gstreamer-dsp-stage-1.0',
  description: 'For writing stages of gst-dsp in a plugin of your own; not yet stable',
  requires: ['gstreamer-dsp-1.0', 'fmt', 'libhwy'],
  subdirs: 'gstreamer-1.0',
  # Otherwise the loader would take two plugins' kernels of the same name for one.
  extra_cflags: ['-fvisibility=hidden', kernel_defines],
  variables: {'bindir': '${prefix}' / get_option('bindir')},
)

# The program finds its files from its own place, so that the installation can be moved.
to_prefix = []
foreach folder : get_option('bindir').split('/')
  to_prefix += '..'
endforeach
installation = ['[installed]',
  'include = ' + '/'.join(to_prefix) / get_option('includedir') / 'gstreamer-1.0',
  'data = ' + '/'.join(to_prefix) / get_option('datadir') / 'gst-dsp',
  'flags = ' + ' '.join(kernel_defines)]
configure_file(input: '../../kernels/runtime/compile.py', output: 'gst-dsp-kernel',
  configuration: {'GPU_COMPILERS': '\n'.join(gpu_compiler_lines), 'INSTALLATION': '\n'.join(installation)},
  install_dir: get_option('bindir'),
  install_mode: 'rwxr-xr-x',
)
install_data('../../kernels/runtime/embed.py', install_dir: get_option('datadir') / 'gst-dsp')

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
