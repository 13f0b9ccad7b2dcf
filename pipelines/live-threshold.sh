#!/usr/bin/env bash
# Usage: live-threshold.sh [/dev/video0 [THRESHOLD]]
# Shows a camera, or a test pattern, thresholded. FRAMES limits the run, and SINK replaces the window.
# shellcheck source=pipelines/common.sh
. "$(dirname "$0")/common.sh"

if [[ ${1:-} ]]; then
  camera=(v4l2src "$(text device "$1")")
else
  camera=(videotestsrc is-live=true pattern=ball)
fi
read -ra sink <<<"${SINK:-videoconvert ! autovideosink}"
launch "${camera[@]}" "num-buffers=${FRAMES:--1}" ! videoconvert ! video/x-raw,format=GRAY8 \
  ! grayfilter "$backend" "$(text threshold "${2:-60}")" ! "${sink[@]}"
