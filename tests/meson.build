gtest = dependency('gtest', required: get_option('tests'), include_type: 'system')
gmock = dependency('gmock', required: get_option('tests'), include_type: 'system')
if not (gtest.found() and gmock.found())
  subdir_done()
endif
gtest_main = dependency('gtest_main', include_type: 'system')

# Tests spend their time in the code under test, so compiling them for speed only slows the build.
test_options = ['optimization=0']

subdir('core')
subdir('gst')
subdir('bench')
