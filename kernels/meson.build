# Each kernel is NAME.k (arguments and GPU code) and NAME_cpu.h, with the size classes that its GPU code is built
# for. Variant 0 is the general one.
product_kernels = {
  'clean/artefacts': [0],
  'clean/ramp': [0],
  'copy/copy_columns': [0],
  'copy/from_float': [0],
  'copy/hold_lost': [0],
  'copy/join_channels': [0],
  'copy/pad': [0],
  'copy/set_words': [0],
  'copy/stream_copy': [0],
  'copy/to_float': [0],
  'copy/transpose': [0],
  'detect/candidates': [0],
  'detect/crossings': [0],
  'detect/cut_waveforms': [0],
  'detect/detect': [0],
  'detect/faults': [0],
  'detect/peaks': [0],
  'detect/run_sums': [0],
  'detect/track_noise': [0],
  'fft/fft_edge': [0],
  'fft/fft_pass': [2, 3, 4, 5],
  'fft/fft_power': [0],
  'filter/crossfade': [0],
  'filter/fir': [1, 4, 8, 24, 32, 64],
  'filter/iir': [1, 2, 3, 5, 8, 102, 104, 201, 202, 203, 204, 205, 208],
  'filter/median': [1, 3, 5, 7, 9, 25, 63, 127, 255],
  'filter/pointwise': [0],
  'reduce/column_sums': [0],
  'reduce/covariance': [0],
  'reduce/reduce': [0],
  'reduce/row_median': [0, 2, 6, 12, 13, 25, 49],
  'sort/filter_bank': [0],
  'sort/local_peaks': [0],
  'sort/matching_pursuit': [0],
  'sort/site_energies': [0],
  'sort/peel': [1, 2, 3, 4],
  'sort/project_spikes': [0],
  'sort/subtract_spikes': [0],
  'sort/subtract_templates': [0],
  'sort/template_products': [0],
  'spatial/mix_channels': [0, 1, 2],
  'spatial/mix_terms': [0],
  'spatial/reference': [0, 4, 8, 32],
}
kernel_sets = {'kernels': product_kernels, 'tests/core/device': {'exercise': [0]}}

kernel_defines = get_option('checked_kernels') ? ['-DDSP_CHECKED_KERNELS'] : []
# A GPU without machine code takes the newest PTX that it can. That of 9.0 has all the features that we use.
nvcc_flags = ['-x', 'cu', '-std=c++17', '-fatbin', '-gencode=arch=compute_75,code=compute_75',
  '-gencode=arch=compute_90,code=compute_90']
foreach architecture : get_option('gpu_architectures')
  nvcc_flags += '-gencode=arch=compute_@0@,code=sm_@0@'.format(architecture)
endforeach
glslc_flags = ['-fshader-stage=comp', '-std=460', '--target-env=vulkan1.2']

# How each GPU's code is compiled, here and by gst-dsp-kernel, which looks for the `programs`. @INPUT0@ is NAME.k, and
# @INPUT1@ is portable.h.
gpu_compilers = {
  'cuda': {'is_built': have_cuda, 'program': nvcc, 'programs': nvcc_names, 'suffix': 'fatbin',
    'arguments': nvcc_flags + ['--pre-include', '@INPUT0@', '@INPUT1@'], 'strictness': ['-Werror', 'all-warnings']},
  'hip': {'is_built': hip_architectures.length() > 0, 'program': hip_clang,
    'programs': hip_clang_names, 'suffix': 'hipfb', 'arguments': hip_flags + hip_targets + '@INPUT0@',
    'strictness': '-Werror'},
  'vulkan': {'is_built': have_vulkan, 'program': glslc, 'programs': ['glslc'], 'suffix': 'spv',
    'arguments': glslc_flags + '@INPUT0@', 'strictness': '-Werror'},
}
gpu_compiler_lines = []
foreach backend, compiler : gpu_compilers
  gpu_compiler_lines += ['[@0@]'.format(backend), 'is_built = ' + compiler['is_built'].to_string(),
    'programs = ' + ' '.join(compiler['programs']), 'suffix = ' + compiler['suffix'],
    'arguments = ' + ' '.join(compiler['arguments'])]
endforeach

kernel_sources = {}
foreach folder, set : kernel_sets
  sources = []
  foreach path, variants : set
    name = path.split('/')[-1]
    source = files('..' / folder / path + '.k')
    binaries = []
    variant_names = []
    foreach variant : variants
      variant_names += variant.to_string()
      foreach backend, compiler : gpu_compilers
        if compiler['is_built']
          binary = '@0@.@1@.@2@'.format(name, variant, compiler['suffix'])
          binaries += custom_target(input: [source, 'runtime/portable.h'], output: binary, depfile: binary + '.d',
            command: [compiler['program'], compiler['arguments'], get_option('werror') ? compiler['strictness'] : [],
              '-I' + meson.project_source_root(), kernel_defines, '-DVARIANT=@0@'.format(variant),
              '-MD', '-MF', '@DEPFILE@', '-o', '@OUTPUT@'])
        endif
      endforeach
    endforeach
    sources += custom_target(output: name + '_gpu.cpp',
      command: [python, files('runtime/embed.py'), '@OUTPUT@', name, ','.join(variant_names), binaries])
    sources += configure_file(input: 'runtime/dispatch.cpp.in', output: name + '_dispatch.cpp',
      configuration: {'NAME': name, 'HEADER': folder / path + '.k', 'BODY': folder / path + '_cpu.h'})
  endforeach
  kernel_sources += {folder: sources}
endforeach

# These have no GPU code, and so NAME.h in place of NAME.k.
foreach path : ['copy/interleave', 'fft/fft_filter']
  name = path.split('/')[-1]
  kernel_sources += {'kernels': kernel_sources['kernels'] + configure_file(input: 'runtime/dispatch.cpp.in',
    output: name + '_dispatch.cpp',
    configuration: {'NAME': name, 'HEADER': 'kernels' / path + '.h', 'BODY': 'kernels' / path + '_cpu.h'})}
endforeach

includes = []
names = []
foreach path : product_kernels.keys()
  includes += '#include "kernels/@0@.k"'.format(path)
  names += path.split('/')[-1]
endforeach
kernel_sources += {'kernels': kernel_sources['kernels'] + configure_file(input: 'runtime/all_kernels.cpp.in',
  output: 'all_kernels.cpp', configuration: {'INCLUDES': '\n'.join(includes), 'NAMES': ', '.join(names)})}

kernel_libraries = {}
foreach folder, sources : kernel_sources
  kernel_libraries += {folder: static_library('dsp_' + folder.underscorify(), sources,
    dependencies: highway,
    include_directories: root_include,
    build_by_default: false,
    # A dispatch file includes itself.
    override_options: ['unity=off', 'optimization=' + (get_option('b_sanitize') == 'none' ? '3' : '1')],
    pic: true,
  )}
endforeach
kernels = declare_dependency(link_with: kernel_libraries['kernels'], dependencies: highway)
