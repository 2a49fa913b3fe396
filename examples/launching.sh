# shellcheck shell=bash
# Functions for the example scripts. A script that is run with -h, or with too few arguments, prints its first comment.
# shellcheck source=tools/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/../tools/setup.sh"

# begin MIN_ARGUMENTS ARGUMENT...: checks the number of arguments, and builds the plugin and the commands if they are not
# found.
begin() {
  if (($# <= $1)) || [[ ${2:-} =~ ^(-h|--help)$ ]]; then show_usage; fi
  { command -v gst-dsp-run >/dev/null && gst-inspect-1.0 --atleast-version=0.1 --exists dspcontext 2>/dev/null; } || build_plugin
}

# escaped PROPERTY=VALUE: escapes quotes and backslashes in VALUE, which gst-launch-1.0 would otherwise interpret.
escaped() {
  local value=${1#*=}
  if [[ $value == *[\"\'\\]* ]]; then
    value=${value//\\/\\\\}
    value=\"${value//\"/\\\"}\"
  fi
  printf '%s\n' "${1%%=*}=$value"
}

# show WORD...: prints a command, quoted so that it can be pasted into a shell.
show() {
  local word shown=()
  for word; do
    if [[ $word =~ ^([[:alnum:]_./,:=+-]+|!)$ ]]; then shown+=("$word"); else shown+=("${word@Q}"); fi
  done
  printf '\n%s\n\n' "${shown[*]}"
}

# launch WORD...: prints a pipeline and runs it. If OVERWRITE is set, its outputs replace existing files. GAPS sets
# the property gaps of each dspfilesink. Warnings and errors appear on standard error.
launch() {
  local word line=(gst-launch-1.0 -e -q)
  for word; do
    if [[ $word == *=* ]]; then line+=("$(escaped "$word")"); else line+=("$word"); fi
    [[ -z ${OVERWRITE:-} || ! $word =~ ^(dspfilesink|dspeventsink|save-file=.*)$ ]] || line+=(overwrite=true)
    [[ -z ${GAPS:-} || $word != dspfilesink ]] || line+=("gaps=$GAPS")
  done
  show "${line[@]}"
  "${line[@]}"
}

# recipe NAME RECORDING OUTPUT [PROPERTY=VALUE...]: runs a recipe of gst-dsp-run, with the settings that the environment
# variables OVERWRITE, GAPS, LABELS_FILE and MATRIX_FILE give.
recipe() {
  begin 2 "${@:2}"
  local loaded=${LABELS_FILE:+dspbadchannels.labels-file=$LABELS_FILE}
  [[ $1 != kilosort4 ]] || loaded=${MATRIX_FILE:+dspwhiten.matrix-file=$MATRIX_FILE}
  [[ $1 != catgt ]] || loaded=
  exec gst-dsp-run "$1" "$2" --to="$3" ${OVERWRITE:+--overwrite} ${GAPS:+"dspfilesink.gaps=$GAPS"} ${loaded:+"$loaded"} "${@:4}"
}
