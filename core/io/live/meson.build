core_sources += files(
  'followed_source.cpp',
  'lag_watch.cpp',
  'lsl_channels.cpp',
  'lsl_config.cpp',
  'lsl_inlet.cpp',
  'lsl_library.cpp',
  'lsl_numbering.cpp',
  'lsl_outlet.cpp',
  'lsl_reach.cpp',
  'lsl_source.cpp',
  'recording_source.cpp',
  'source.cpp',
)
