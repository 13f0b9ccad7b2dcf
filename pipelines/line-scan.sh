#!/usr/bin/env bash
# Usage: line-scan.sh [INPUT.png|/dev/video0 DARK FLAT [OUTPUT.png]]
# Flat-fields a line scan so that the flat is 1000, and flags what is darker than LIMIT (760).
# shellcheck source=pipelines/common.sh
. "$(dirname "$0")/common.sh"

run_job "${1:-$(scene scan)}" "${4:-defects.png}" \
  grayflatfield "$backend" target=1000 \
  "$(text dark "${2:-$(scene dark)}")" "$(text flat "${3:-$(scene flat)}")" \
  ! graythreshold "$backend" "$(text threshold "${LIMIT:-760}")" invert=true ! video/x-raw,format=GRAY8 \
  ! grayblobs "$backend" min-area=4
