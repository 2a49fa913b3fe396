core_sources += files(
  'band_transform.cpp',
  'butterworth.cpp',
  'cascade.cpp',
  'fractional_delay.cpp',
  'kd_tree.cpp',
  'neighbourhoods.cpp',
  'rounding_error.cpp',
  'spectrum.cpp',
  'state_space.cpp',
  'whitening.cpp',
  'zpk.cpp',
)
