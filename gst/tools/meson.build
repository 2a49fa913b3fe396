programs = {}
foreach name : ['align', 'info', 'probe', 'sort']
  programs += {name: executable('gst-dsp-' + name, 'main.cpp',
    cpp_args: '-DDSP_PROGRAM=' + name,
    dependencies: gst_dsp,
    install: true,
    install_rpath: '$ORIGIN/..' / get_option('libdir'),
  )}
endforeach
