core_sources += files(
  'arena.cpp',
  'array.cpp',
  'interruption.cpp',
  'logger.cpp',
  'number_text.cpp',
  'random.cpp',
  'text.cpp',
)

subdir('os')
