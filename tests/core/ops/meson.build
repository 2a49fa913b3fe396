sources += files(
  'conversion_test.cpp',
  'detect_test.cpp',
  'iir_test.cpp',
  'noise_levels_test.cpp',
  'phase_shift_test.cpp',
  'reference_test.cpp',
  'whiten_test.cpp',
  'windows_test.cpp',
)
