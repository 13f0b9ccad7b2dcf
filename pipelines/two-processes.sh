#!/usr/bin/env bash
# Usage: two-processes.sh [OUTPUT.raw [PORT]]
# One process sends 30 GRAY16 frames over TCP, without loss; another erodes them into a file.
# The default port is any free one.
# shellcheck source=pipelines/common.sh
. "$(dirname "$0")/common.sh"

gst-launch-1.0 -v tcpserversrc host=127.0.0.1 "$(text port "${2:-0}")" \
  ! rawvideoparse format=gray16-le width=640 height=480 ! grayfilter "$backend" kernel=erode \
  ! filesink "$(text location "${1:-received.raw}")" | while IFS= read -r line; do
  if [[ $line =~ current-port\ =\ ([1-9][0-9]*) ]]; then # the receiver is listening
    gst-launch-1.0 -q videotestsrc num-buffers=30 pattern=ball \
      ! video/x-raw,format=GRAY16_LE,width=640,height=480 \
      ! tcpclientsink host=127.0.0.1 "port=${BASH_REMATCH[1]}"
  fi
done
