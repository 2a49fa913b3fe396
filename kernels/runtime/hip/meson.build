# Finds HIP's compiler, and the AMD GPUs to compile for. A GPU runs only its own machine code.
hip_clang_names = ['amdclang++', '/opt/rocm/bin/amdclang++', 'clang++-19', 'clang++']
foreach name : hip_clang_names
  hip_clang = find_program(name, version: '>= 18', required: get_option('hip').disabled() ? get_option('hip') : false)
  if hip_clang.found()
    break
  endif
endforeach
get_option('hip').require(hip_clang.found(), error_message: 'it needs Clang 18 or later')
# Version 4 of the code object is the one that ROCm 5, 6 and 7 all load.
hip_flags = ['-x', 'hip', '-std=c++17', '-O3', '--cuda-device-only', '-nogpuinc', '-nogpulib', '-mcode-object-version=4']
# UNROLL may stand before a loop whose count only Vulkan knows when it compiles.
hip_flags += '-Wno-pass-failed'

hip_architectures = []
hip_targets = []
foreach word : hip_clang.found() ? get_option('hip_architectures') : []
  named = [word]
  if word == 'common'
    named = ['gfx906', 'gfx908', 'gfx90a', 'gfx942', 'gfx1030', 'gfx1100', 'gfx1101', 'gfx1102', 'gfx1200', 'gfx1201']
  elif word == 'native'
    lister = find_program(run_command(hip_clang, '-print-prog-name=amdgpu-arch', check: true).stdout().strip(),
      required: false)
    named = lister.found() ? run_command(lister, check: false).stdout().split() : []
  endif
  foreach target : named
    # Without modes such as ":xnack-", the code suits a GPU in any of them.
    name = target.split(':')[0]
    if name in hip_architectures
      continue
    endif
    # Clang may be too old for the GPU, or lack its linker.
    trial = run_command(hip_clang, hip_flags, '--offload-arch=' + name, '/dev/null',
      '-o', meson.current_build_dir() / 'trial.hipfb', check: false)
    problem = '@0@ cannot compile for @1@: @2@'.format(hip_clang.full_path(), name, trial.stderr())
    if trial.returncode() == 0
      hip_architectures += name
      hip_targets += '--offload-arch=' + name
    elif word == 'native' and not get_option('hip').enabled()
      warning(problem)
    else
      error(problem)
    endif
  endforeach
endforeach

# With -Dhip=enabled and no GPU, the host code alone is built, for its tests.
have_hip = hip_architectures.length() > 0 or get_option('hip').enabled()
hip_summary = hip_architectures
if hip_architectures.length() == 0
  hip_summary = have_hip ? 'for no GPU; name them with -Dhip_architectures' : false
endif
