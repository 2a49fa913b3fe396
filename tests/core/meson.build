foreach area : ['signal', 'device', 'design', 'io', 'ops']
  sources = []
  subdir(area)
  if sources.length() > 0
    test('core-' + area,
      executable('test-core-' + area, sources,
        dependencies: [core, gtest, gmock, gtest_main],
        override_options: test_options,
      ),
      timeout: 1800,
    )
  endif
endforeach
