/* Where the tiles and the counters of each region are. */
#pragma once

#include "core/error.h"
#include "core/table.h"
#include "ops/stats/tiles.h"

typedef struct {
  GrayStatsArea *regions;
  int *first_tiles; /* of each region, and then the number of tiles */
  GrayTable tiles;
  int region_count, counters;
} GrayStatsLayout;

/* Fills a zeroed layout, which needs clearing even if this fails. `bins` is 0 for no histograms. */
bool gray_stats_lay_out(GrayStatsLayout *layout, const GrayPlane *frame, const GrayBox *boxes,
                        int count, int bins, bool profiles, GrayError *error);
void gray_stats_layout_clear(GrayStatsLayout *layout);

static inline int gray_stats_tile_count(const GrayStatsLayout *layout) {
  return layout->first_tiles[layout->region_count];
}
