core_sources += files(
  'event_layout.cpp',
  'event_table.cpp',
  'frames_and_times.cpp',
  'marker_lists.cpp',
  'markers.cpp',
  'phy_spikes.cpp',
  'read_events.cpp',
  'recorded_source.cpp',
  'stored_array.cpp',
  'written_events.cpp',
)
