sources += files(
  'detect/detect_test.cpp',
  'filter/iir_test.cpp',
  'filter/phase_shift_test.cpp',
  'spatial/reference_test.cpp',
  'spatial/whiten_test.cpp',
)
