core_arguments = []
coverage = get_option('fuzzing') ? ['-fsanitize=fuzzer-no-link'] : []
core_private = [highway_sort, tbb, eigen, json, dependency('zlib'), dependency('dl'), dependency('threads')]

# A library for each folder, so that a group of sources compiled together never spans two.
core_libraries = []
foreach area : ['base', 'device', 'signal', 'design', 'io', 'engine', 'primitives', 'stages', 'scope']
  core_sources = []
  subdir(area)
  core_libraries += static_library('dsp_' + area, core_sources,
    cpp_args: [core_arguments, area in ['base', 'signal', 'io'] ? coverage : []],
    dependencies: [kernels, fmt, core_private],
    include_directories: root_include,
    # With this folder on the path, our limits.h would hide the C library's.
    implicit_include_directories: false,
    pic: true,
  )
endforeach
core = declare_dependency(link_with: core_libraries, include_directories: root_include, dependencies: [fmt])
