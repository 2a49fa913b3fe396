sources += files(
  'chain_test.cpp',
  'conversion_test.cpp',
  'launch_line_test.cpp',
  'replay_test.cpp',
  'stamp_offset_test.cpp',
  'windows_test.cpp',
)
