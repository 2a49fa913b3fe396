core_sources += files(
  'number_text.cpp',
  'random.cpp',
  'text.cpp',
)
