# Stand-ins for the libraries of NVIDIA and AMD. Their test is a program of its own, since a process opens each once.
stand_ins = []
set_words_commands = {}
if have_cuda
  stand_ins += shared_library('cuda', 'cuda.cpp', soversion: 1,
    include_directories: root_include, dependencies: cuda_header, override_options: test_options)
  set_words_commands += {'fatbin': [nvcc, gpu_compilers['cuda']['arguments']]}
endif
if have_hip and cpp.check_header('hip/hip_runtime_api.h', args: '-D__HIP_PLATFORM_AMD__')
  stand_ins += shared_library('amdhip64', 'hip.cpp', soversion: 7,
    include_directories: root_include, dependencies: [fmt, dependency('dl')], override_options: test_options)
  set_words_commands += {'hipfb': [hip_clang, hip_flags, '--offload-arch=gfx90a,gfx1100', '@INPUT0@']}
endif
if stand_ins.length() == 0
  subdir_done()
endif

# The program has its own build of one kernel, so that its tests run whichever AMD GPUs the others are built for.
binaries = []
foreach suffix, command : set_words_commands
  binaries += custom_target(input: files('../../../../kernels/copy/set_words.k', '../../../../kernels/runtime/portable.h'),
    output: 'set_words.0.' + suffix, depfile: 'set_words.0.@0@.d'.format(suffix),
    command: [command, '-I' + meson.project_source_root(), kernel_defines, '-MD', '-MF', '@DEPFILE@', '-o', '@OUTPUT@'])
endforeach
set_words = custom_target(output: 'set_words_gpu.cpp',
  command: [python, files('../../../../kernels/runtime/embed.py'), '@OUTPUT@', 'set_words', '0', binaries])

test('core-cuda-hip',
  executable('test-core-cuda-hip', 'cuda_hip_test.cpp', set_words,
    dependencies: [core, gtest, gmock, gtest_main],
    override_options: test_options + 'unity=off',
  ),
  depends: stand_ins,
)
