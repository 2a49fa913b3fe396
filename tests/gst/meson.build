gst_test_dependencies = []
foreach part : ['check', 'app', 'controller']
  found = dependency('gstreamer-@0@-1.0'.format(part), required: test_feature, include_type: 'system')
  if not found.found()
    subdir_done()
  endif
  gst_test_dependencies += found
endforeach
gst_test_dependencies += [gst_dsp, gtest, gmock]

harness = static_library('harness',
  'harness/bus_log.cpp',
  'harness/harness.cpp',
  'harness/pipeline.cpp',
  'harness/recorder.cpp',
  'harness/run_tests.cpp',
  'harness/test_signal.cpp',
  'harness/visible_locks.cpp',
  dependencies: gst_test_dependencies,
  override_options: test_options,
)

conformance = executable('gst-dsp-conformance',
  'conformance/cases.cpp',
  'conformance/chain_test.cpp',
  'conformance/filter_test.cpp',
  'conformance/main.cpp',
  'conformance/pipeline_test.cpp',
  'conformance/property_test.cpp',
  dependencies: gst_test_dependencies,
  link_with: harness,
  override_options: test_options,
  install: get_option('conformance').allowed(),
  install_rpath: '$ORIGIN/..' / get_option('libdir'),
)
installable += conformance
if get_option('tests').disabled()
  subdir_done()
endif

gst_tests = {
  'endurance': files(
    'endurance/crowding_test.cpp',
    'endurance/long_stream_test.cpp',
    'endurance/random_pipeline_test.cpp',
    'endurance/random_plan.cpp',
  ),
  'files': files('sinks_test.cpp', 'sources_test.cpp'),
  'plugin': files(
    'channel_table_test.cpp',
    'context_test.cpp',
    'device_provider_test.cpp',
    'embedding_test.cpp',
    'failure_test.cpp',
    'frame_clock_test.cpp',
    'gate_test.cpp',
    'lag_test.cpp',
    'memory_test.cpp',
    'merge_test.cpp',
    'neighbours_test.cpp',
    'payloader_test.cpp',
    'setting_test.cpp',
    'spike_chain_test.cpp',
  ),
}

gst_test_programs = {'conformance': conformance}
foreach name, sources : gst_tests
  gst_test_programs += {name: executable('test-gst-' + name, sources, 'harness/main.cpp',
    dependencies: gst_test_dependencies,
    link_with: harness,
    override_options: test_options,
  )}
endforeach

foreach name, program : gst_test_programs
  test('gst-' + name, program,
    depends: plugin,
    env: {'GST_PLUGIN_PATH': plugin_path, 'GST_REGISTRY': meson.current_build_dir() / name + '-registry.bin'},
    timeout: 1800,
  )
endforeach
