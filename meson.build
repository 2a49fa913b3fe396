project('gst-dsp', 'cpp', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  default_options: ['cpp_std=c++20', 'buildtype=release', 'warning_level=2', 'b_ndebug=if-release',
    'pkgconfig.relocatable=true',
    # Parsing headers is most of the compiler's work. -Dunity=off suits editing.
    'unity=on', 'unity_size=24'],
)

cpp = meson.get_compiler('cpp')
python = find_program('python3')
root_include = include_directories('.')

# Designated initialisers leave out the members whose defaults serve, and GStreamer's macros mix enumerations.
add_project_arguments('-Wshadow', '-Wno-missing-field-initializers', '-Wno-deprecated-enum-enum-conversion',
  language: 'cpp')
if get_option('checked_kernels')
  add_project_arguments('-DDSP_CHECKED_KERNELS', language: 'cpp')
endif

fmt = dependency('fmt', include_type: 'system')
highway = dependency('libhwy', include_type: 'system')
highway_sort = dependency('libhwy-contrib', include_type: 'system')
tbb = dependency('tbb', include_type: 'system')
eigen = dependency('eigen3', include_type: 'system')
nanoflann = dependency('nanoflann', include_type: 'system')
pugixml = dependency('pugixml', include_type: 'system')
json = dependency('nlohmann_json', include_type: 'system')

nvcc_names = ['nvcc', '/usr/local/cuda/bin/nvcc']
nvcc = find_program(nvcc_names, required: get_option('cuda'))
vulkan = dependency('vulkan', version: '>= 1.3', required: get_option('vulkan'), include_type: 'system')
glslc = find_program('glslc', required: get_option('vulkan'))
have_cuda = nvcc.found()
have_vulkan = (vulkan.found() and glslc.found()
  and cpp.has_header('volk.h', dependencies: vulkan, required: get_option('vulkan')))

subdir('kernels/runtime/hip')
subdir('kernels')
subdir('core')
if get_option('python') != ''
  subdir('python')
endif
if get_option('gstreamer')
  subdir('gst')
  subdir('tests')
  alias_target('installable', installable)
endif

summary({'CPU': true, 'CUDA': have_cuda, 'HIP': hip_summary,
  'Vulkan': have_vulkan}, section: 'Back ends', bool_yn: true, list_sep: ' ')
