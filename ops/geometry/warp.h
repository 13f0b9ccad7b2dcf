/* Where each pixel of a warped frame comes from, in integers that both backends read alike.
 *
 * A position for every pixel would outweigh the frame. So the output is cut into tiles, and down
 * each column of a tile the positions follow cubics, which take three additions a step. A kernel
 * copies the tile's box of the source, border and all, and then tests no bounds. An affine map
 * needs no table, since its boxes and cubics follow from six numbers. */
#pragma once

#include "ops/align/bilinear.h"

enum {
  GRAY_WARP_TILE = 64,
  GRAY_WARP_RUN = 32,       /* the rows that one cubic spans */
  GRAY_RUN_BITS = 24,       /* of a cubic's fractions, which leaves 8 for the place in a box */
  GRAY_LONGEST_BOX = 255,   /* side */
  GRAY_BOX_SLACK = 34,      /* the most pixels that a kernel adds to a box's rows, to align them */
  GRAY_LARGEST_BOX = 24576, /* in pixels, with that slack */
};

/* A position and its forward differences. They wrap, so those that are negative need no care. */
typedef struct __attribute__((aligned(16))) {
  uint32_t at, first, second, third;
} GrayCubic;

/* Positions are from the corner of the box, and have half of their 16th fraction bit added. */
typedef struct {
  GrayCubic x, y;
} GrayRun;

/* A position within a pixel of the frame. `cell` has y + 1 above x + 1: each may need 17 bits, but
 * not both. */
typedef struct __attribute__((aligned(8))) {
  uint32_t cell;
  uint16_t right, down; /* the fractions */
} GrayPosition;

typedef enum {
  GRAY_TILE_BLANK,     /* all of it is the zero border */
  GRAY_TILE_SMOOTH,    /* it has a box and runs */
  GRAY_TILE_SCATTERED, /* those would be too large or too far off, so each pixel has a position */
} GrayTileKind;

typedef struct __attribute__((aligned(16))) {
  int left, top;
  uint8_t width, height, kind;
  uint32_t start; /* of its runs or positions in the table, in units of 16 bytes */
} GrayWarpTile;

/* One coordinate of an affine map, with 32 fraction bits. */
typedef struct {
  int64_t at, across, down; /* at pixel (0, 0), with the same half as a run's, and its slopes */
  int64_t to_box;           /* from a tile's first pixel to just before its lowest position */
  int side;                 /* of every box */
} GrayAffine;

typedef struct {
  const GrayWarpTile *tiles; /* the table, or NULL if the map is affine */
  GrayAffine x, y;
  int width, height; /* of the source */
  int tiles_across, tiles_down;
  int x_bits;      /* of a cell */
  int largest_box; /* as GRAY_LARGEST_BOX; 0 if there are none */
  bool replicates;
} GrayWarp;

GRAY_INLINE int64_t gray_affine_at(const GrayAffine *axis, int x, int y) {
  return axis->at + axis->across * x + axis->down * y;
}

GRAY_INLINE bool gray_box_is_blank(const GrayWarp *warp, int left, int top, int width, int height) {
  return !warp->replicates &&
         (left >= warp->width || top >= warp->height || left + width <= 0 || top + height <= 0);
}

/* The tile whose first pixel is (x, y). */
GRAY_INLINE GrayWarpTile gray_warp_tile(const GrayWarp *warp, int x, int y) {
  if (warp->tiles)
    return warp->tiles[y / GRAY_WARP_TILE * warp->tiles_across + x / GRAY_WARP_TILE];
  GrayWarpTile tile = {(int)((gray_affine_at(&warp->x, x, y) + warp->x.to_box) >> 32),
                       (int)((gray_affine_at(&warp->y, x, y) + warp->y.to_box) >> 32),
                       (uint8_t)warp->x.side,
                       (uint8_t)warp->y.side,
                       GRAY_TILE_BLANK,
                       0};
  if (!gray_box_is_blank(warp, tile.left, tile.top, warp->x.side, warp->y.side))
    tile.kind = warp->largest_box ? GRAY_TILE_SMOOTH : GRAY_TILE_SCATTERED;
  return tile;
}

GRAY_INLINE GrayCubic gray_affine_cubic(const GrayAffine *axis, int x, int y, int corner) {
  const GrayCubic cubic = {(uint32_t)(gray_affine_at(axis, x, y) >> (32 - GRAY_RUN_BITS)) -
                               ((uint32_t)corner << GRAY_RUN_BITS),
                           (uint32_t)((axis->down + 128) >> (32 - GRAY_RUN_BITS)), 0, 0};
  return cubic;
}

/* The run of a smooth tile that starts at the output's pixel (x, y). */
GRAY_INLINE GrayRun gray_warp_run(const GrayWarp *warp, const GrayWarpTile *tile, int x, int y) {
  if (warp->tiles)
    return ((const GrayRun *)(warp->tiles +
                              tile->start))[y % GRAY_WARP_TILE / GRAY_WARP_RUN * GRAY_WARP_TILE +
                                            x % GRAY_WARP_TILE];
  const GrayRun run = {gray_affine_cubic(&warp->x, x, y, tile->left),
                       gray_affine_cubic(&warp->y, x, y, tile->top)};
  return run;
}

/* The same as that many single steps. */
GRAY_INLINE void gray_cubic_advance(GrayCubic *cubic, uint32_t rows) {
  const uint32_t pairs = rows * (rows - 1) / 2;
  cubic->at += rows * cubic->first + pairs * cubic->second + pairs * (rows - 2) / 3 * cubic->third;
  cubic->first += rows * cubic->second + pairs * cubic->third;
  cubic->second += rows * cubic->third;
}

GRAY_INLINE uint32_t gray_run_fraction(uint32_t at) {
  return at >> (GRAY_RUN_BITS - (int)GRAY_FRACTION_BITS) & (GRAY_ONE_PIXEL - 1);
}

/* From a coordinate with 16 fraction bits. Further out, either border stays as it is. */
GRAY_INLINE uint64_t gray_near_frame(int64_t at, int side) {
  const int64_t end = (int64_t)side * GRAY_ONE_PIXEL;
  return (uint64_t)((at < -GRAY_ONE_PIXEL ? -GRAY_ONE_PIXEL
                     : at > end           ? end
                                          : at) +
                    GRAY_ONE_PIXEL);
}

GRAY_INLINE GrayPosition gray_position(const GrayWarp *warp, int64_t x, int64_t y) {
  const uint64_t across = gray_near_frame(x, warp->width);
  const uint64_t down = gray_near_frame(y, warp->height);
  const GrayPosition position = {(uint32_t)(down >> GRAY_FRACTION_BITS) << warp->x_bits |
                                     (uint32_t)(across >> GRAY_FRACTION_BITS),
                                 (uint16_t)across, (uint16_t)down};
  return position;
}

/* The source of the output's pixel (x, y), in a scattered tile. */
GRAY_INLINE GrayPosition gray_warp_position(const GrayWarp *warp, const GrayWarpTile *tile, int x,
                                            int y) {
  if (warp->tiles)
    return ((const GrayPosition *)(warp->tiles + tile->start))[y % GRAY_WARP_TILE * GRAY_WARP_TILE +
                                                               x % GRAY_WARP_TILE];
  return gray_position(warp, gray_affine_at(&warp->x, x, y) >> (32 - GRAY_FRACTION_BITS),
                       gray_affine_at(&warp->y, x, y) >> (32 - GRAY_FRACTION_BITS));
}

/* The column and row of the last of the four pixels around a position. */
GRAY_INLINE int gray_right_of(const GrayWarp *warp, GrayPosition position) {
  return (int)(position.cell & ((1U << warp->x_bits) - 1));
}

GRAY_INLINE int gray_below(const GrayWarp *warp, GrayPosition position) {
  return (int)(position.cell >> warp->x_bits);
}
