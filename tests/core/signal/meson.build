sources += files(
  'channel_table_test.cpp',
  'rate_test.cpp',
  'spoiled_times_test.cpp',
)
