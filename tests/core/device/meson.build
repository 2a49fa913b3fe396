sources += files(
  'barrier_tracker_test.cpp',
  'buffer_test.cpp',
  'geometry_test.cpp',
  'host_threads_test.cpp',
  'slice_test.cpp',
  'stream_test.cpp',
)
libraries += kernel_libraries['tests/core/device']
if have_vulkan
  subdir('vulkan')
endif
subdir('stand_ins')
