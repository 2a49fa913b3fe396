# Stand-ins for the libraries of NVIDIA and AMD. Their test is a program of its own, since a process opens each once.
stand_ins = []
if have_cuda
  stand_ins += shared_library('cuda', 'cuda.cpp', soversion: 1,
    include_directories: root_include, dependencies: cuda_header, override_options: test_options)
endif
if have_hip and cpp.check_header('hip/hip_runtime_api.h', args: '-D__HIP_PLATFORM_AMD__')
  stand_ins += shared_library('amdhip64', 'hip.cpp', soversion: 7,
    include_directories: root_include, dependencies: fmt, override_options: test_options)
endif
if stand_ins.length() > 0
  test('core-cuda-hip',
    executable('test-core-cuda-hip', 'cuda_hip_test.cpp',
      cpp_args: '-DDSP_BUILT_AMD_GPU="@0@"'.format(get_option('hip_architectures').get(-1, '')),
      dependencies: [core_up_to['device'], gtest, gmock, gtest_main],
      override_options: test_options,
    ),
    depends: stand_ins,
  )
endif
