sources += files('device_check_test.cpp', 'wrong_kernel_test.cpp')
# wrong_kernel_test.cpp stands between the kernel `subtract_spikes` and its GPU code.
libraries_of_headers += declare_dependency(link_args: '-Wl,--wrap=_ZN3dsp7kernels22subtract_spikes_on_gpuEv')
