core_sources += files(
  'canvas.cpp',
  'lanes.cpp',
  'painter.cpp',
  'scope.cpp',
)
