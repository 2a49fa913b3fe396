sources += files(
  'channel_table_test.cpp',
  'rate_test.cpp',
)
