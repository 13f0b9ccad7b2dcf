/* graystats' columns, and how each follows from a backend's integer sums. */
#pragma once

#include "core/results.h"
#include "ops/stats/tiles.h"

extern const GrayResultColumn gray_stats_columns[];

typedef struct {
  double scale, offset; /* from levels to the user's unit */
  int bins;             /* 0 for no histogram */
  bool focus, profiles;
} GrayStatsChoice;

uint64_t gray_stats_absent_columns(const GrayStatsChoice *choice);

/* Adds the row of a region, from the sums of its `count` tiles and from all regions' counters. */
bool gray_stats_add_row(GrayResults *results, const GrayStatsChoice *choice,
                        const GrayStatsArea *region, const GrayTileSums *tiles, int count,
                        const uint32_t *counters, GrayError *error);
