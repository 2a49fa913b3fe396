# shellcheck shell=bash disable=SC2034,SC2119,SC2120
# Installs what is missing and builds the project. Sourced by the scripts that build, test and pack it.
# All that it prints goes to standard error.
#
#   DSP_BUILD_DIR   the build tree [build]
#   DSP_VENV        the Python environment, which may exist already [.venv]

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$(realpath -m "${DSP_BUILD_DIR:-$root/build}")
venv=$(realpath -ms "${DSP_VENV:-$root/.venv}")

plugin_packages=(
  meson ninja-build pkg-config g++ libgstreamer1.0-dev libgstreamer-plugins-base1.0-dev gstreamer1.0-tools
  libtbb-dev libhwy-dev libeigen3-dev libfmt-dev nlohmann-json3-dev libnanoflann-dev libpugixml-dev
  libvulkan-dev libvulkan-volk-dev glslc
  libblosc-dev libhdf5-dev libdeflate-dev libmatio-dev libzstd-dev zlib1g-dev libcairo2-dev fonts-dejavu-core
  gobject-introspection libgirepository1.0-dev
)
test_packages=(
  "${plugin_packages[@]}" gstreamer1.0-plugins-base gstreamer1.0-plugins-good vulkan-validationlayers
  mesa-vulkan-drivers libgtest-dev libgmock-dev python3-venv python3-dev locales gstreamer1.0-plugins-bad iproute2 make
  python3-gi python3-numpy debhelper ccache clang-19 lld-19 libdrm-dev
)
lint_packages=(clang-format-19 clang-tidy-19 shellcheck git)

say() { printf '== %s\n' "$*" >&2; }

# Prints the comment at the top of the script, and exits.
show_usage() {
  sed -n '2,/^[^#]/s/^# \?//p' "$0" >&2
  exit 2
}

# install_packages PACKAGE...
install_packages() {
  if ! grep -qsxE 'VERSION_CODENAME=(bookworm|trixie)' /etc/os-release; then
    [[ -e $build/build.ninja ]] ||
      say "This is not Debian 12 or 13, so nothing is installed. The build needs what Debian calls: $*"
    return 0
  fi
  local package missing=() as_root=()
  for package; do
    [[ $(dpkg-query -Wf '${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  say "Installing with apt-get: ${missing[*]}"
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      say "That needs root, and there is no sudo. Install those packages as root, then run this again."
      return 1
    fi
    as_root=(sudo)
  fi
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >&2
}

# install_python_packages REQUIREMENTS_FILE
install_python_packages() {
  [[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
  local pip=("$venv/bin/python" -m pip --disable-pip-version-check) missing
  missing=$(grep -v '^#' "$1" | grep -vixFf <("${pip[@]}" freeze) | xargs) || true
  [[ -n $missing ]] || return 0
  say "Installing into $venv: $missing"
  "${pip[@]}" install --quiet --requirement "$1" >&2
}

# Where there is no CUDA Toolkit, this installs NVIDIA's compiler into the Python environment.
find_nvcc() {
  command -v nvcc >/dev/null || [[ -x /usr/local/cuda/bin/nvcc ]] && return
  install_python_packages "$root/tools/requirements-cuda.txt"
  PATH=$(dirname "$venv"/lib/python3*/site-packages/nvidia/cu13/bin/nvcc):$PATH
}

# configure [MESON_OPTION...]: a tree that exists keeps its other options.
configure() {
  if [[ ! -e $build/build.ninja ]]; then
    meson setup "$@" "$build" "$root" >&2
  elif (($#)); then
    meson setup --reconfigure "$@" "$build" "$root" >/dev/null || { tail -n 20 "$build/meson-logs/meson-log.txt" >&2 && false; }
  fi
}

# compile [NINJA_TARGET...]: afterwards our tools are on the PATH, GStreamer's find the plugin, and Python
# finds the package.
compile() {
  # One job a core: a compiler may take a gigabyte.
  ninja -C "$build" -j "$(nproc)" "$@" >&2
  export PATH=$build/gst/tools:$build/gst/batch:$PATH PYTHONPATH=$build/python${PYTHONPATH:+:$PYTHONPATH}
  export GST_PLUGIN_PATH=$build/gst${GST_PLUGIN_PATH:+:$GST_PLUGIN_PATH} GST_REGISTRY=$build/gst-registry.bin
}

# The plugin and the commands alone: no tests and no Python packages.
build_plugin() {
  install_packages "${plugin_packages[@]}"
  configure
  compile runnable
}
