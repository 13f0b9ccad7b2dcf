#!/usr/bin/env bash
# Usage: binarise-page.sh [INPUT.png|/dev/video0 [OUTPUT.png]]
# Turns an unevenly lit page into black and white.
# shellcheck source=pipelines/common.sh
. "$(dirname "$0")/common.sh"

run_job "${1:-$(scene page)}" "${2:-page.png}" \
  graythreshold "$backend" method=sauvola window=25 k=0.2 ! video/x-raw,format=GRAY8
