vulkan_headers = vulkan.partial_dependency(compile_args: true, includes: true)
sources += files('adapters_test.cpp', 'spirv_test.cpp')
libraries_of_headers += vulkan_headers

# These two serve tests/on-mesa.
executable('compile-kernels', 'compile_kernels.cpp', dependencies: [core_up_to['device'], json, vulkan_headers],
  override_options: test_options)
drm = dependency('libdrm', required: false, include_type: 'system')
if drm.found()
  # A sanitizer's runtime must be loaded before any library that uses it, and this one is preloaded.
  shared_module('intel-stand-in', 'intel_stand_in.cpp', dependencies: drm.partial_dependency(compile_args: true),
    cpp_args: '-fno-sanitize=all', link_args: '-fno-sanitize=all', override_options: test_options)
endif
