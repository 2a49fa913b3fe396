sources += files(
  'filter/butterworth_test.cpp',
  'filter/cascade_test.cpp',
  'filter/fractional_delay_test.cpp',
  'filter/state_space_test.cpp',
  'learn/whitening_test.cpp',
  'sort/motion_fit_test.cpp',
  'spatial/neighbourhoods_test.cpp',
)
