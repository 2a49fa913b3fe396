core_sources += files(
  'event_layout.cpp',
  'markers.cpp',
)
