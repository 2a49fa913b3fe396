interpreter = import('python').find_installation(get_option('python'), modules: ['nanobind', 'numpy'])

subdir('core')
subdir('gstdsp')
meson.add_devenv({'PYTHONPATH': meson.current_build_dir()}, method: 'prepend')
