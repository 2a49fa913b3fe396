core_sources += files(
  'arena.cpp',
  'number_text.cpp',
  'random.cpp',
  'text.cpp',
)
