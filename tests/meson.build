# The conformance suite is built for either of two options.
for_tests = get_option('tests').enabled() or get_option('conformance').disabled()
test_feature = get_option(for_tests ? 'tests' : 'conformance')
gtest = dependency('gtest', required: test_feature, include_type: 'system')
gmock = dependency('gmock', required: test_feature, include_type: 'system')
if not (gtest.found() and gmock.found())
  subdir_done()
endif
if get_option('b_sanitize') == 'thread'
  gtest = [gtest, declare_dependency(sources: files('serial_tbb.cpp'), dependencies: tbb)]
endif

# Tests spend their time in the code under test, so compiling them for speed only slows the build.
test_options = ['optimization=0']

subdir('gst')
if get_option('tests').disabled()
  subdir_done()
endif

gtest_main = dependency('gtest_main', include_type: 'system')
gst_app = dependency('gstreamer-app-1.0', include_type: 'system')

subdir('core')
subdir('bench')
subdir('fuzz')

shared_module('in-process', 'peers/harness/in_process.cpp', dependencies: core_with_stages, override_options: test_options)
shared_module('gstgivensort', 'peers/harness/plugins/given_sort.cpp', dependencies: gst_dsp, override_options: test_options)

# The tests build these against an installed copy. This is for the linter, and for editors.
static_library('examples', '../examples/embedding/acquisition.cpp', '../examples/outside-stage/envelope.cpp',
  dependencies: [gst_dsp, gst_app], override_options: test_options + 'unity=off')
