# shellcheck shell=bash
# What the examples share. An example that is run with -h, or with too few arguments, prints its opening comment.
# shellcheck source=tools/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/../tools/setup.sh"

# begin LEAST_ARGUMENTS ARGUMENT...: builds the plugin, unless GStreamer finds one.
begin() {
  if (($# <= $1)) || [[ ${2:-} =~ ^(-h|--help)$ ]]; then
    sed -n '2,/^[^#]/s/^# \?//p' "$0" >&2
    exit 2
  fi
  gst-inspect-1.0 --atleast-version=0.1 --exists dspcontext 2>/dev/null || build_plugin
}

# escaped PROPERTY=VALUE: for gst-launch-1.0, which reads the quotes and backslashes of an argument once more.
escaped() {
  local value=${1#*=}
  if [[ $value == *[\"\'\\]* ]]; then
    value=${value//\\/\\\\}
    value=\"${value//\"/\\\"}\"
  fi
  printf '%s\n' "${1%%=*}=$value"
}

# show WORD...: prints a command so that a shell can run it again.
show() {
  local word shown=()
  for word; do
    if [[ $word =~ ^([[:alnum:]_./,:=+-]+|!)$ ]]; then shown+=("$word"); else shown+=("${word@Q}"); fi
  done
  printf '\n%s\n\n' "${shown[*]}"
}

# launch WORD...: shows a pipeline, and runs it. With OVERWRITE set, its outputs replace files that exist.
launch() {
  local word line=(gst-launch-1.0 -e -q)
  for word; do
    if [[ $word == *=* ]]; then line+=("$(escaped "$word")"); else line+=("$word"); fi
    [[ -z ${OVERWRITE:-} || ! $word =~ ^(dspfilesink|dspeventsink|save-file=.*)$ ]] || line+=(overwrite=true)
  done
  show "${line[@]}"
  "${line[@]}"
}

# learned KIND OUTPUT [FILE]: the property that loads KIND from FILE, or else saves it beside OUTPUT.
learned() {
  if [[ -n ${3:-} ]]; then echo "$1-file=$3"; else echo "save-file=$2.$1.npy"; fi
}
