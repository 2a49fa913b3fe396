extension = interpreter.extension_module('_core', binding_sources,
  cpp_args: '-DDSP_VERSION="@0@"'.format(meson.project_version()),
  dependencies: [core_with_stages, nanobind_headers],
  link_with: nanobind,
  link_args: '-Wl,--version-script=' + binding_exports,
  link_depends: binding_exports,
  # The core does the work.
  override_options: ['optimization=1'],
  install: true,
  subdir: 'gstdsp',
)

# A wheel takes along only the libraries that something in it links.
foreach name, library : linked_libraries
  shared_module(name + '_link', configure_file(output: name + '_link.c', configuration: {}),
    dependencies: library,
    override_options: ['b_asneeded=false'],
    link_args: '-Wl,--no-as-needed',
    install: true,
    install_dir: interpreter.get_install_dir(pure: false, subdir: 'gstdsp'),
  )
endforeach

package_files = files(
  '__init__.py',
  '_channels.py',
  '_core.pyi',
  '_devices.py',
  '_gpu.py',
  '_gstreamer.py',
  '_lines.py',
  '_messages.py',
  '_pipeline.py',
  '_processing.py',
  '_programs.py',
  '_recording.py',
  '_results.py',
  '_sorting.py',
  '_sources.py',
  '_stages.py',
  '_stream.py',
  '_tiles.py',
  'mne.py',
  'py.typed',
  'spikeinterface.py',
)
interpreter.install_sources(package_files, subdir: 'gstdsp', pure: false)

# With these copies, the package can be imported from the build tree.
package_copies = []
foreach file : package_files
  package_copies += import('fs').copyfile(file)
endforeach

stubs = custom_target(output: '_stages.pyi',
  command: [interpreter, '-B', '-P', files('../write_stubs.py'), '@OUTPUT@'],
  env: environment({'PYTHONPATH': meson.current_build_dir() / '..'}, method: 'prepend'),
  depends: [extension, package_copies],
  install: true,
  install_dir: interpreter.get_install_dir(pure: false, subdir: 'gstdsp'),
)
