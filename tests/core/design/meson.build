sources += files(
  'butterworth_test.cpp',
  'cascade_test.cpp',
  'fractional_delay_test.cpp',
  'neighbourhoods_test.cpp',
  'state_space_test.cpp',
  'whitening_test.cpp',
)
