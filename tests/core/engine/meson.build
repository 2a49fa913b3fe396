sources += files(
  'conversion_test.cpp',
  'windows_test.cpp',
)
