kernels = declare_dependency()
