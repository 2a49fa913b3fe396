foreach area : ['base', 'device', 'signal', 'design', 'io', 'engine', 'primitives', 'sort', 'stages', 'gate', 'run']
  sources = []
  libraries = []
  libraries_of_headers = []
  subdir(area)
  if sources.length() > 0
    test('core-' + area,
      executable('test-core-' + area, sources,
        dependencies: [area in ['engine', 'stages', 'run'] ? core_with_stages : core_up_to[area],
                       libraries_of_headers, highway, gtest, gmock, gtest_main],
        link_with: libraries,
        override_options: test_options,
      ),
      timeout: 1800,
    )
  endif
endforeach
