core_sources += files(
  'block_reader.cpp',
  'event_layout.cpp',
  'find_streams.cpp',
  'input_file.cpp',
  'json.cpp',
  'neuropixels.cpp',
  'noise.cpp',
  'npy_header.cpp',
  'number_text.cpp',
  'open_recording.cpp',
  'output_file.cpp',
  'packets.cpp',
  'parameter_file.cpp',
  'probe_file.cpp',
  'recording.cpp',
  'relabel.cpp',
  'selection.cpp',
  'sidecar.cpp',
  'stored_table.cpp',
  'synthetic.cpp',
  'template_file.cpp',
  'text.cpp',
  'writer.cpp',
)

# One file format each.
core_sources += files(
  'probes/contacts.cpp',
  'probes/imro.cpp',
  'probes/kilosort.cpp',
  'probes/positions_csv.cpp',
  'probes/probeinterface.cpp',
  'readers/channel_properties.cpp',
  'readers/edf.cpp',
  'readers/headerless.cpp',
  'readers/mtscomp.cpp',
  'readers/npy.cpp',
  'readers/nwb.cpp',
  'readers/open_ephys.cpp',
  'readers/open_ephys_settings.cpp',
  'readers/spikeglx.cpp',
  'readers/spikeglx_imec.cpp',
  'readers/spikeglx_imro.cpp',
  'readers/spikeglx_lost.cpp',
  'readers/spikeglx_meta.cpp',
  'readers/spikeinterface.cpp',
  'readers/wav.cpp',
  'readers/zarr.cpp',
  'readers/zarr_array.cpp',
  'writers/companions.cpp',
  'writers/csv_writer.cpp',
  'writers/npy_writer.cpp',
  'writers/sorting_writer.cpp',
  'writers/spikeglx_header.cpp',
  'writers/wav_writer.cpp',
  'writers/zarr_writer.cpp',
)

# The ways in which samples lie in files, which the readers share.
core_sources += files(
  'layouts/chunked_recording.cpp',
  'layouts/differences.cpp',
  'layouts/interleaved_file.cpp',
  'layouts/joined_recording.cpp',
  'layouts/planar_file.cpp',
  'layouts/transpose.cpp',
)

# What sources play, and what arrives or leaves while it happens.
core_sources += files(
  'live/feed.cpp',
  'live/followed_feed.cpp',
  'live/lag_watch.cpp',
  'live/lsl_channels.cpp',
  'live/lsl_feed.cpp',
  'live/lsl_library.cpp',
  'live/lsl_outlet.cpp',
  'live/recording_feed.cpp',
)

subdir('libraries')
