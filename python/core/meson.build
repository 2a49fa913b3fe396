nanobind_root = run_command(interpreter, '-c', 'import nanobind; print(*nanobind.__path__)', check: true).stdout().strip()
nanobind_headers = declare_dependency(
  compile_args: ['-isystem' + nanobind_root / 'include', '-isystem' + nanobind_root / 'ext/robin_map/include'],
  dependencies: interpreter.dependency(include_type: 'system'),
)
nanobind = static_library('nanobind', nanobind_root / 'src/nb_combined.cpp',
  cpp_args: ['-fno-strict-aliasing', '-w'],
  dependencies: nanobind_headers,
  gnu_symbol_visibility: 'hidden',
  override_options: ['optimization=2', 'unity=off'],
  pic: true,
)

binding_sources = files(
  'calls.cpp',
  'chain.cpp',
  'collector.cpp',
  'descriptions.cpp',
  'device_array.cpp',
  'host_array.cpp',
  'input.cpp',
  'module.cpp',
)
binding_exports = meson.current_source_dir() / 'exports.map'
