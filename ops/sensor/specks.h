/* A listed pixel becomes the median of the good ones in the smallest square that has any. They all
 * lie on its edge, the ring. A speck is a bad pixel whose ring is small enough to read. */
#pragma once

#include "core/plane.h"

enum { GRAY_SPECK_RADIUS = 4 }; /* the largest, whose ring has a bit of a word for each pixel */

typedef struct {
  uint16_t x, y;
  uint32_t radius;
  uint32_t good; /* of a speck, a bit for each place on its ring */
} GrayBadPixel;

/* In the order of rows. Those in row y of the planes are from starts[y] to starts[y + 1]. */
typedef struct {
  const uint32_t *starts;
  const GrayBadPixel *pixels;
  int top;                /* the row of the frame at which the planes start */
  int count, most_in_row; /* in the whole frame */
} GraySpecks;

typedef struct {
  int x, y;
} GrayRingPlace;

/* Each side has 2 * radius places, starting at a corner. */
GRAY_INLINE GrayRingPlace gray_ring_place(int x, int y, int radius, int place) {
  const int half = place >= 4 * radius;
  const int along = place - half * 4 * radius;
  const int sign = 1 - 2 * half;
  const GrayRingPlace point = {x + sign * gray_min(along - radius, radius),
                               y + sign * gray_max(along - 3 * radius, -radius)};
  return point;
}

#ifdef VARIANT
#include "core/pixel.h"

#include <string.h>

GRAY_KERNEL_INLINE pixel gray_level_at(const GrayPlane *plane, int x, int y) {
#ifdef __CUDACC__
  const pixel stored = ((const pixel *)gray_row(plane, y))[x];
#else
  pixel stored = 0;
  memcpy(&stored, (const char *)gray_row(plane, y) + x * sizeof stored, sizeof stored);
#endif
  return gray_reorder(stored, plane->swapped);
}

GRAY_KERNEL_INLINE void gray_set_level(const GrayPlane *plane, int x, int y, int level) {
  const pixel stored = gray_reorder((pixel)level, plane->swapped);
#ifdef __CUDACC__
  ((pixel *)gray_row(plane, y))[x] = stored;
#else
  memcpy((char *)gray_row(plane, y) + x * sizeof stored, &stored, sizeof stored);
#endif
}

/* A band of a frame may lack the rows beyond its ends, and then no one sees the result. */
GRAY_KERNEL_INLINE int gray_ring_level(const GrayPlane *src, int x, int y, int radius, int place) {
  const GrayRingPlace at = gray_ring_place(x, y, radius, place);
  return gray_level_at(src, at.x, gray_clamp(at.y, 0, src->height - 1));
}

/* The usual case, with no branch between the reads. Places that are not good become low and high in
 * turn, so the middle of all eight is that of the rest. The network is Batcher's. */
GRAY_KERNEL_INLINE int gray_median_of_neighbours(const GrayPlane *src, int x, int y,
                                                 uint32_t good) {
  int levels[8];
  int filler = 0;
  UNROLLED(8)
  for (int place = 0; place < 8; place++) {
    const bool is_good = good >> place & 1;
    levels[place] = is_good ? gray_ring_level(src, x, y, 1, place) : filler;
    filler ^= is_good ? 0 : PIXEL_MAX;
  }
  const int pairs[19][2] = {{0, 1}, {2, 3}, {4, 5}, {6, 7}, {0, 2}, {1, 3}, {4, 6},
                            {5, 7}, {1, 2}, {5, 6}, {0, 4}, {1, 5}, {2, 6}, {3, 7},
                            {2, 4}, {3, 5}, {1, 2}, {3, 4}, {5, 6}};
  UNROLLED(19)
  for (int i = 0; i < 19; i++) {
    const int least = gray_min(levels[pairs[i][0]], levels[pairs[i][1]]);
    levels[pairs[i][1]] = gray_max(levels[pairs[i][0]], levels[pairs[i][1]]);
    levels[pairs[i][0]] = least;
  }
  return filler ? levels[4] : (levels[3] + levels[4]) / 2;
}

GRAY_KERNEL_INLINE int gray_median_of_ring(const GrayPlane *src, int x, int y, int radius,
                                           uint32_t good) {
  pixel sorted[8 * GRAY_SPECK_RADIUS];
  int count = 0;
  for (int place = 0; place < 8 * radius; place++)
    if (good >> place & 1)
      sorted[count++] = (pixel)gray_ring_level(src, x, y, radius, place);
  for (int i = 1; i < count; i++) {
    const pixel level = sorted[i];
    int at = i;
    for (; at > 0 && sorted[at - 1] > level; at--)
      sorted[at] = sorted[at - 1];
    sorted[at] = level;
  }
  return count ? (sorted[(count - 1) / 2] + sorted[count / 2]) / 2 : 0;
}

GRAY_KERNEL_INLINE int gray_speck_level(const GrayPlane *src, GrayBadPixel speck, int top) {
  return speck.radius == 1
             ? gray_median_of_neighbours(src, speck.x, speck.y - top, speck.good)
             : gray_median_of_ring(src, speck.x, speck.y - top, (int)speck.radius, speck.good);
}
#endif
