core_sources = []
core_arguments = []
core_private = [tbb, eigen, json, dependency('dl'), dependency('threads')]

subdir('signal')
subdir('device')
subdir('design')
subdir('io')
subdir('ops')

core_library = static_library('dspcore', core_sources,
  cpp_args: core_arguments,
  dependencies: [kernels, fmt, core_private],
  include_directories: root_include,
  # With this folder on the path, our limits.h would hide the C library's.
  implicit_include_directories: false,
  pic: true,
)
core = declare_dependency(link_with: core_library, include_directories: root_include, dependencies: [fmt])
