sources += files(
  'block_reader_test.cpp',
  'cells_test.cpp',
  'headerless_test.cpp',
  'json_test.cpp',
  'lsl_numbering_test.cpp',
  'npy_test.cpp',
  'output_file_test.cpp',
  'parameter_file_test.cpp',
  'probeinterface_test.cpp',
  'spikeglx_test.cpp',
  'synthetic_test.cpp',
  'writer_test.cpp',
)
