#!/usr/bin/env bash
# Usage: nvdec.sh INPUT.h264 OUTPUT.nv12
# Decodes on the GPU, opens the luma and converts it back, all in device memory.
# It needs GStreamer 1.24 with nvcodec. Only the last two elements bring the frames to the host.
# shellcheck source=pipelines/common.sh
. "$(dirname "$0")/common.sh"

gst-launch-1.0 -v filesrc "$(text location "${1:?give an H.264 file}")" ! h264parse ! nvh264dec \
  ! grayfromyuv "$backend" ! graymorph "$backend" op=open size=5 ! graytoyuv "$backend" ! cudaconvert \
  ! cudadownload ! video/x-raw,format=NV12 ! filesink "$(text location "${2:?give an output file}")" |
  grep -E 'stats = .*frames=\(guint64\)[1-9]'
