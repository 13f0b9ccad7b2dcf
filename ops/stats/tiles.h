/* How regions are measured. Each is cut into tiles, and a backend gives the integer sums of every
 * tile. A tile is small enough for its sums to fit 64 bits, where a frame's moments need 77, so the
 * host adds them up. No tile waits for another, and nothing needs clearing between frames. */
#pragma once

#include "core/plane.h"

/* A tile is at most as much as 256 threads of a GPU take, if each has a column of 128 pixels that
 * is 16 bytes wide and starts at a multiple of that. */
enum { GRAY_TILE_COLUMNS = 256, GRAY_COLUMN_BYTES = 16, GRAY_COLUMN_PIXELS = 128 };

/* A region or a tile. The indices are of its region's first bin, and of the totals of its own first
 * column and row, among the counters of GrayDistributions. */
typedef struct {
  GrayBox box;
  int first_bin, first_column, first_row;
} GrayStatsArea;

/* The first two are keys, of which the largest counts. The others add up. w is a pixel's weight. */
enum {
  GRAY_SUM_LOWEST,
  GRAY_SUM_HIGHEST,
  GRAY_SUM_LEVELS,
  GRAY_SUM_SQUARES,
  GRAY_SUM_SATURATED,
  GRAY_SUM_W,
  GRAY_SUM_WX,
  GRAY_SUM_WY,
  GRAY_SUM_WXX,
  GRAY_SUM_WXY,
  GRAY_SUM_WYY,
  GRAY_SUM_LAPLACIANS, /* in two's complement */
  GRAY_SUM_LAPLACIAN_SQUARES,
  GRAY_SUM_KINDS,
  GRAY_SUM_PLACES = 16, /* so that a tile crosses the link as one whole cache line */
};

typedef struct {
  uint64_t of[GRAY_SUM_PLACES];
} GrayTileSums;

/* The more extreme pixel has the larger key, and of equals the first in raster order. */
GRAY_INLINE uint64_t gray_extreme_key(int kind, uint32_t level, int x, int y) {
  const uint64_t rank = kind == GRAY_SUM_LOWEST ? UINT16_MAX - level : level;
  return rank << 32 | ~((uint32_t)y << 16 | (uint32_t)x);
}

typedef struct {
  uint32_t level;
  int x, y;
} GrayExtreme;

GRAY_INLINE GrayExtreme gray_extreme_of(int kind, uint64_t key) {
  const uint32_t rank = (uint32_t)(key >> 32);
  const GrayExtreme extreme = {kind == GRAY_SUM_LOWEST ? UINT16_MAX - rank : rank, (uint16_t)~key,
                               (uint16_t)(~key >> 16)};
  return extreme;
}

/* Moments about some pixel. */
typedef struct {
  uint64_t w, x, y, xx, xy, yy;
} GrayNearMoments;

/* Adds moments about (x, y) to a tile's, which are about the frame's first pixel. */
GRAY_INLINE void gray_add_near_moments(GrayTileSums *sums, GrayNearMoments near, uint32_t x,
                                       uint32_t y) {
  const uint64_t wx = near.w * x + near.x;
  const uint64_t wy = near.w * y + near.y;
  sums->of[GRAY_SUM_W] += near.w;
  sums->of[GRAY_SUM_WX] += wx;
  sums->of[GRAY_SUM_WY] += wy;
  sums->of[GRAY_SUM_WXX] += (wx + near.x) * x + near.xx;
  sums->of[GRAY_SUM_WXY] += wx * y + near.y * x + near.xy;
  sums->of[GRAY_SUM_WYY] += (wy + near.y) * y + near.yy;
}

typedef struct {
  const GrayStatsArea *tiles;
  int tile_count;
  uint32_t background, white; /* neither is above the format's maximum */
  bool focus;                 /* otherwise the Laplacian's sums are 0 */
} GrayStatsRequest;

/* Histograms and profiles. A backend goes by regions or by tiles, as suits it. */
typedef struct {
  const GrayStatsArea *regions; /* on the host */
  const GrayStatsArea *tiles;
  int region_count, tile_count;
  uint32_t bins; /* of each region, or 0 */
  int bits;      /* of white */
  bool profiles;
  int counters; /* of all regions. The total of the longest line just fits one */
} GrayDistributions;

GRAY_INLINE uint32_t gray_histogram_bin(uint32_t level, uint32_t bins, int bits) {
  const uint32_t bin = level * bins >> bits;
  return bin < bins ? bin : bins - 1;
}
