core_arguments = []
device_arguments = []
device_private = []
coverage = get_option('fuzzing') ? ['-fsanitize=fuzzer-no-link'] : []
core_private = [highway_sort, tbb, eigen, nanoflann, pugixml, json, dependency('zlib'),
  dependency('dl'), dependency('threads')]

# A library for each folder, so that a group of sources compiled together never spans two. A folder includes
# only those before it; tools/check_layout.py holds it to that.
core_libraries = []
core_up_to = {}
foreach area : ['base', 'device', 'signal', 'design', 'io', 'engine', 'primitives', 'sort', 'stages', 'scope', 'gate', 'run']
  core_sources = []
  subdir(area)
  core_libraries += static_library('dsp_' + area, core_sources,
    cpp_args: [core_arguments, area in ['base', 'signal', 'io'] ? coverage : [], area == 'device' ? device_arguments : []],
    dependencies: [kernels, fmt, core_private, area == 'device' ? device_private : []],
    include_directories: root_include,
    implicit_include_directories: false,
    pic: true,
  )
  core_up_to += {area: declare_dependency(link_with: core_libraries, include_directories: root_include, dependencies: fmt)}
endforeach

# Each stage is compiled alone, so that editing it rebuilds nothing else. A sanitised tree is not for editing.
stages = static_library('dsp_registered_stages', stage_sources,
  dependencies: fmt,
  include_directories: root_include,
  implicit_include_directories: false,
  override_options: get_option('b_sanitize') == 'none' ? ['unity=off'] : [],
  pic: true,
)

core = core_up_to['run']
# Nothing refers to a stage, so a program that uses the registry must link them all.
core_with_stages = declare_dependency(link_whole: stages, dependencies: core)
