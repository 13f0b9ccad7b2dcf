# shellcheck shell=bash
# Shared by the examples. GRAY_BUILD names the build directory, and BACKEND is auto, cuda or cpu.
set -euo pipefail

here=$(dirname "${BASH_SOURCE[0]}")
build=${GRAY_BUILD:-$here/../build}
export GST_PLUGIN_PATH=${GST_PLUGIN_PATH:-$build/plugin}
# shellcheck disable=SC2034 # the examples use it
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


# Runs a pipeline. Prints which backend its elements used, and the regions that they found.
launch() {
  local line shown=
  gst-launch-1.0 -v -m "$@" | while IFS= read -r line; do
    if [[ $line == "Got message"*"(element): grayblobs, "* ]]; then
      echo "${line#*grayblobs, }"
    elif [[ -z $shown && $line =~ stats\ =\ stats,\ backend=\(string\)([a-z]+) ]]; then
      echo "backend: ${shown:=${BASH_REMATCH[1]}}"
    fi
  done
}

# Usage: convert_file INPUT.png OUTPUT ELEMENTS...
# The output is replaced only once it is complete.
convert_file() {
  launch filesrc "$(text location "$1")" ! pngdec ! "${@:3}" ! filesink "$(text location "$scratch/result")"
  mv -- "$scratch/result" "$2"
  echo "wrote $2"
}

# Usage: run_job INPUT OUTPUT.png ELEMENTS...
# INPUT is a PNG file, or a gray camera, whose result is shown in a window.
run_job() {
  if [[ -c $1 ]]; then
    launch v4l2src "$(text device "$1")" ! "${@:3}" ! videoconvert ! autovideosink
  else
    convert_file "$@" ! pngenc
  fi
}
