#!/usr/bin/env bash
# Usage: background.sh [INPUT.png [OUTPUT.png [RADIUS]]]
# Removes the uneven background of a gray PNG, or of the built-in scene.
# shellcheck source=pipelines/common.sh
. "$(dirname "$0")/common.sh"

convert_file "${1:-$(scene cells)}" "${2:-flattened.png}" \
  graybackground "$backend" "$(text radius "${3:-50}")" ! pngenc
