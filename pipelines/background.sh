#!/usr/bin/env bash
# Usage: background.sh [INPUT.png [OUTPUT.png [RADIUS]]]
# Removes the uneven background of a gray PNG, or of the built-in scene.
# shellcheck source=pipelines/common.sh
. "$(dirname "$0")/common.sh"

input=${1:-$(scene cells)}
output=${2:-flattened.png}
launch filesrc "$(text location "$input")" ! pngdec \
  ! graybackground "$backend" "$(text radius "${3:-50}")" \
  ! pngenc ! filesink "$(text location "$scratch/result.png")"
mv -- "$scratch/result.png" "$output"
echo "wrote $output"
