#!/usr/bin/env bash
# Usage: erode.sh [INPUT.png [OUTPUT.png [SIZE]]]
# Erodes a gray PNG of 8 or 16 bits, or the built-in scene.
# shellcheck source=pipelines/common.sh
. "$(dirname "$0")/common.sh"

convert_file "${1:-$(scene cells)}" "${2:-eroded.png}" \
  grayfilter "$backend" kernel=erode "$(text size "${3:-3}")" ! pngenc
