core_sources += files(
  'device_options.cpp',
  'device_source.cpp',
  'file_source.cpp',
  'journal.cpp',
  'playback.cpp',
  'programs/info.cpp',
  'programs/latency.cpp',
  'programs/probe.cpp',
  'programs/sort.cpp',
  'progress.cpp',
  'provenance.cpp',
  'sorting_run.cpp',
)
core_arguments += '-DDSP_VERSION="@0@"'.format(meson.project_version())
