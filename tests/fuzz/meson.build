if get_option('fuzzing')
  executable('fuzz-parsers', 'parsers.cpp',
    dependencies: [core, dependency('zlib')],
    cpp_args: '-fsanitize=fuzzer',
    link_args: '-fsanitize=fuzzer',
  )
else
  # For the linter, and for editors.
  static_library('fuzz', 'parsers.cpp', dependencies: core, override_options: test_options)
endif
