core_sources += files(
  'input_file.cpp',
  'npy_header.cpp',
  'output_file.cpp',
  'parameter_file.cpp',
)
