# All that the plugin needs, from conda-forge, for a machine without root. docs/installing.md has the commands.
name: gst-dsp
channels: [conda-forge, nodefaults]
dependencies:
  - cxx-compiler
  - meson
  - pkg-config
  - gstreamer
  - gst-plugins-base
  # GStreamer's pkg-config files refer to these.
  - glib >=2.74
  - expat
  - eigen
  - fmt
  - libhwy
  - nanoflann
  - nlohmann_json
  - pugixml
  - tbb-devel
  - zlib
  # For some file formats.
  - blosc
  - hdf5
  - libdeflate
  - zstd
