sources += files(
  'fft_fir_test.cpp',
  'matrix_multiply_test.cpp',
  'noise_levels_test.cpp',
  'reduce_test.cpp',
)
