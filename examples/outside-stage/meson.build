project('emg', 'cpp', 'c', default_options: ['cpp_std=c++20'])

gst_dsp = dependency('gstreamer-dsp-stage-1.0')
tools = gst_dsp.get_variable('bindir')

kernel = custom_target(input: 'envelope.k', output: 'envelope_kernel.o', depfile: 'envelope_kernel.d',
  command: [find_program(tools / 'gst-dsp-kernel'), '@INPUT@', '-o', '@OUTPUT@', '--depfile', '@DEPFILE@'])
plugin = shared_module('gstemg', 'envelope.cpp', kernel, dependencies: gst_dsp,
  install: true, install_dir: get_option('libdir') / 'gstreamer-1.0')

finds_plugin = environment()
finds_plugin.prepend('GST_PLUGIN_PATH', meson.current_build_dir())
test('envelope', executable('envelope_test', 'envelope_test.c', dependencies: dependency('gstreamer-check-1.0')),
  depends: plugin, env: finds_plugin)
test('conformance', find_program(tools / 'gst-dsp-conformance'), args: plugin, timeout: 600)
