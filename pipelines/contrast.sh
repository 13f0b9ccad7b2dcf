#!/usr/bin/env bash
# Usage: contrast.sh [INPUT.png|/dev/video0 [OUTPUT.png]]
# Shows a thermal or 12-bit picture with automatic contrast that a dead pixel does not move.
# shellcheck source=pipelines/common.sh
. "$(dirname "$0")/common.sh"

run_job "${1:-$(scene thermal)}" "${2:-contrast.png}" graylevels "$backend" clip=0.5 smoothing=0.8
