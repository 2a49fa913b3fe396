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

if have_cuda
  fs = import('fs')
  toolkit = fs.parent(fs.parent(nvcc.full_path()))
  core_sources += files('cuda/api.cpp', 'cuda/cuda_device.cpp')
  device_arguments += '-DDSP_HAVE_CUDA'
  # Only the driver's header is needed. Searching its folder last keeps the toolkit's own copies of others out.
  foreach folder : ['include', 'targets/@0@-linux/include'.format(host_machine.cpu_family())]
    device_arguments += '-idirafter' + toolkit / folder
  endforeach
endif

if have_vulkan
  core_sources += files('vulkan/adapters.cpp', 'vulkan/api.cpp', 'vulkan/resources.cpp',
    'vulkan/volk_implementation.c', 'vulkan/vulkan_device.cpp')
  device_arguments += '-DDSP_HAVE_VULKAN'
  # volk opens the loader at run time, so only the headers are used.
  device_private += vulkan.partial_dependency(compile_args: true, includes: true)
endif
