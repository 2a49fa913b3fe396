sources += files(
  'matcher_test.cpp',
  'modes_test.cpp',
)
libraries_of_headers = [eigen]
