#!/usr/bin/env bash
# Usage: count-spots.sh [INPUT.png|/dev/video0 [OUTPUT.png]]
# Counts bright spots on an uneven background, and writes their mask. SIZE (15) is a disk that no
# spot holds. THRESHOLD (method=otsu) is a setting of graythreshold, such as sigmas=5.
# shellcheck source=pipelines/common.sh
. "$(dirname "$0")/common.sh"

run_job "${1:-$(scene spots)}" "${2:-spots.png}" \
  graysmooth "$backend" method=box size=3 \
  ! graymorph "$backend" op=tophat shape=disk "$(text size "${SIZE:-15}")" \
  ! graythreshold "$backend" "${THRESHOLD:-method=otsu}" ! video/x-raw,format=GRAY8 \
  ! grayblobs "$backend" min-area=4
