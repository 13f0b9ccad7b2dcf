/* The kernels of this family. core/kernel.h has the rules that they keep. */
#pragma once

#include "core/kernel.h"
#include "ops/stats/tiles.h"

/* Each writes all of a report. */
#define GRAY_STATS_KERNELS(X)                                                                      \
  X(tile_sums, const GrayPlane *src, const GrayStatsRequest *request, GrayTileSums *sums)          \
  X(distributions, const GrayPlane *src, const GrayDistributions *wanted, uint32_t *counters)

GRAY_DECLARE_KERNELS(GRAY_STATS_KERNELS)
