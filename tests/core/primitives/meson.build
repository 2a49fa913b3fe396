sources += files(
  'noise_levels_test.cpp',
)
