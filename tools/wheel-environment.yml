# The compilers and libraries of tools/build-wheel. The C++ libraries are old enough to load with the C++ runtime of a
# system that has glibc 2.28.
channels: [conda-forge, nodefaults]
dependencies:
  - gxx_linux-64=13
  - sysroot_linux-64=2.28
  - pkg-config
  - ninja
  - patchelf
  - eigen=3.4
  - fmt=10
  - nanoflann
  - nlohmann_json
  - pugixml=1.11.4
  - tbb-devel=2021.5
  - zlib
  - blosc
  - hdf5=1.14.3=nompi*
  # HDF5 links it, and later ones bring 35 MB of Unicode tables.
  - libcurl<8.15
  - libdeflate
  - libmatio
  - libvulkan-loader=1.3.239
  - snappy=1.1.9
  - zstd
