core_sources += files(
  'backends.cpp',
  'cpu/cpu_device.cpp',
  'device.cpp',
  'geometry.cpp',
  'host_threads.cpp',
  'measure.cpp',
  'memory.cpp',
  'pool.cpp',
  'stream.cpp',
  'transfers.cpp',
)

if have_cuda or have_hip
  core_sources += files('cuda_hip/gpu_device.cpp', 'cuda_hip/runtime.cpp')
endif

if have_cuda
  fs = import('fs')
  toolkit = fs.parent(fs.parent(nvcc.full_path()))
  # Only the driver's header is needed. Searching its folder last keeps the toolkit's own copies of others out.
  cuda_header = declare_dependency(compile_args: ['-idirafter' + toolkit / 'include',
    '-idirafter' + toolkit / 'targets/@0@-linux/include'.format(host_machine.cpu_family())])
  core_sources += files('cuda_hip/cuda.cpp')
  device_arguments += '-DDSP_HAVE_CUDA'
  device_private += cuda_header
endif

if have_hip
  core_sources += files('cuda_hip/hip.cpp')
  device_arguments += '-DDSP_HAVE_HIP'
endif

if have_vulkan
  core_sources += files('vulkan/adapters.cpp', 'vulkan/api.cpp', 'vulkan/resources.cpp',
    'vulkan/volk_implementation.c', 'vulkan/vulkan_device.cpp')
  device_arguments += '-DDSP_HAVE_VULKAN'
  # volk opens the loader at run time, so only the headers are used.
  device_private += vulkan.partial_dependency(compile_args: true, includes: true)
endif
