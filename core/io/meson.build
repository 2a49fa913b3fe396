core_sources += files(
  'block_reader.cpp',
  'event_layout.cpp',
  'input_file.cpp',
  'neuropixels.cpp',
  'noise.cpp',
  'npy_header.cpp',
  'number_text.cpp',
  'open_recording.cpp',
  'output_file.cpp',
  'parameter_file.cpp',
  'probe_file.cpp',
  'recording.cpp',
  'relabel.cpp',
  'selection.cpp',
  'synthetic.cpp',
  'writer.cpp',
)

core_sources += files(
  'layouts/interleaved_file.cpp',
  'readers/headerless.cpp',
  'readers/npy.cpp',
  'readers/spikeglx.cpp',
  'readers/spikeglx_imec.cpp',
  'readers/spikeglx_meta.cpp',
  'writers/csv_writer.cpp',
  'writers/npy_writer.cpp',
)
