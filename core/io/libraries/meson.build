# These are opened at run time, so the build takes only their headers and the file that the linker would choose.
# Each has an option, a name for Meson, and any one of its functions.
optional_libraries = [
  ['blosc', 'blosc', 'blosc_init'],
  ['cairo', 'cairo', 'cairo_version'],
  ['hdf5', 'hdf5', 'H5open'],
  ['libdeflate', 'libdeflate', 'libdeflate_crc32'],
  ['matio', 'matio', 'Mat_Open'],
  ['zstd', 'libzstd', 'ZSTD_decompress'],
]

library_headers = []
# The Python package alone finds each through an empty library beside it, which python/gstdsp/meson.build makes.
linked_libraries = {}
library_paths = configuration_data()
foreach library : optional_libraries
  found = dependency(library[1], required: get_option(library[0]), include_type: 'system')
  if found.found()
    if get_option('gstreamer')
      printed = cpp.run(print_library.format(library[2]), args: '-fPIC', dependencies: [found, dependency('dl')],
                        name: 'the path of ' + library[0])
      assert(printed.compiled() and printed.returncode() == 0,
             'a program cannot load @0@; mend that, or set -D@0@=disabled'.format(library[0]))
      path = printed.stdout()
    else
      path = '$ORIGIN/lib@0@_link.so'.format(library[0])
      linked_libraries += {library[0]: found}
    endif
    library_paths.set_quoted('DSP_@0@_PATH'.format(library[0].to_upper()), path)
    library_headers += found.partial_dependency(compile_args: true, includes: true)
  endif
  summary(library[0], found.found(), section: 'Optional libraries', bool_yn: true)
endforeach
configure_file(output: 'library_paths.h', configuration: library_paths)

core_libraries += static_library('dsp_io_libraries',
  'compression.cpp',
  'hdf5.cpp',
  'lzf.cpp',
  'mat_file.cpp',
  'optional_library.cpp',
  'typeface.cpp',
  dependencies: [fmt, library_headers],
  include_directories: root_include,
  # With this folder on the path, our hdf5.h would hide the library's.
  implicit_include_directories: false,
  pic: true,
)
