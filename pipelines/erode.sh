#!/usr/bin/env bash
# Usage: erode.sh [INPUT.png [OUTPUT.png [SIZE]]]
# Erodes a gray PNG of 8 or 16 bits, or the built-in scene.
# shellcheck source=pipelines/common.sh
. "$(dirname "$0")/common.sh"

input=${1:-$(scene cells)}
output=${2:-eroded.png}
launch filesrc "$(text location "$input")" ! pngdec \
  ! grayfilter "$backend" kernel=erode "$(text size "${3:-3}")" \
  ! pngenc ! filesink "$(text location "$scratch/result.png")"
mv -- "$scratch/result.png" "$output"
echo "wrote $output"
