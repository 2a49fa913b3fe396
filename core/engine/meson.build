core_sources += files(
  'downloader.cpp',
  'frame_queue.cpp',
  'history.cpp',
  'uploader.cpp',
  'warning_counter.cpp',
  'windows.cpp',
)
