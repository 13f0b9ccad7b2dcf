# shellcheck shell=bash
# Shared by the examples. GRAY_BUILD names the build directory, and BACKEND is auto, cuda or cpu.
set -euo pipefail

here=$(dirname "${BASH_SOURCE[0]}")
build=${GRAY_BUILD:-$here/../build}
export GST_PLUGIN_PATH=${GST_PLUGIN_PATH:-$build/plugin}
backend=backend=${BACKEND:-auto}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# A property whose value gst-launch takes as plain text, whatever it contains.
text() {
  local value=${2//\\/\\\\}
  printf '%s="%s"' "$1" "${value//\"/\\\"}"
}

# The path of a built-in scene.
scene() {
  "$build/pipelines/gray-scene" "$1" "$scratch/$1.png"
  echo "$scratch/$1.png"
}


# Runs a pipeline, then says which backend its elements used.
launch() {
  gst-launch-1.0 -v "$@" | sed -n 's/.*: stats = stats, backend=(string)\([a-z]*\),.*/backend: \1/p' | sort -u
}

# Usage: convert_file INPUT.png OUTPUT ELEMENTS...
# The output is replaced only once it is complete.
convert_file() {
  launch filesrc "$(text location "$1")" ! pngdec ! "${@:3}" ! filesink "$(text location "$scratch/result")"
  mv -- "$scratch/result" "$2"
  echo "wrote $2"
}
