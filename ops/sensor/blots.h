/* The bad pixels deep inside a blot, whose rings can be as long as the frame's edge.
 *
 * The good pixels on such rings are the rim. It is listed once by rows and again by columns, so a
 * ring is four runs of that list. A wavelet matrix of the rim's levels then gives the median of any
 * runs in one step for each bit: F. Claude and G. Navarro, "The wavelet matrix", 2012.
 *
 * Each layer of the matrix holds one bit of every level, from the top bit down. The next layer has
 * the levels with a zero there first and then the others, each in the order that they had. */
#pragma once

#include "ops/sensor/specks.h"

typedef struct {
  const GrayBadPixel *pixels;
  int count;
  /* The lines are the frame's rows and then its columns. Line i has the rim's pixels from starts[i]
   * to starts[i + 1], each as its row or column times 65536, plus its place along that. */
  const uint32_t *starts, *rim;
  int rim_count; /* in both orders together */
} GrayBlots;

/* 32 bits of a layer. A layer has one more of these than its levels fill. */
typedef struct __attribute__((aligned(8))) {
  uint32_t zeros, zeros_before;
} GrayLayerWord;

GRAY_INLINE int gray_layer_words(const GrayBlots *blots) {
  return blots->rim_count / 32 + 1;
}

#ifdef VARIANT
GRAY_KERNEL_INLINE pixel gray_rim_level(const GrayPlane *src, const GrayBlots *blots, int index) {
  const int line = (int)(blots->rim[index] >> 16);
  const int along = (int)(blots->rim[index] & 0xffff);
  const bool is_in_row = index < blots->rim_count / 2;
  return gray_level_at(src, is_in_row ? along : line, is_in_row ? line : along);
}

GRAY_KERNEL_INLINE int gray_zeros_before(const GrayLayerWord *layer, int index) {
  const GrayLayerWord word = layer[index >> 5];
  const uint32_t earlier = word.zeros & ((1U << (index & 31)) - 1);
#ifdef __CUDACC__
  return (int)word.zeros_before + __popc(earlier);
#else
  return (int)word.zeros_before + __builtin_popcount(earlier);
#endif
}

/* The runs first[i]..end[i]-1 of the rim. */
typedef struct {
  int first[4], end[4];
} GrayRuns;

/* The first of a line's pixels first..end-1 that is at least `along` it, or else `end`. */
GRAY_KERNEL_INLINE int gray_rim_search(const uint32_t *rim, int first, int end, int along) {
  if (first == end || (int)(rim[first] & 0xffff) >= along)
    return first;
  if ((int)(rim[end - 1] & 0xffff) < along)
    return end;
  for (int count = end - first; count > 1; count -= count / 2)
    first += (int)(rim[first + count / 2] & 0xffff) < along ? count / 2 : 0;
  return first + 1;
}

/* The rows have the corners. */
GRAY_KERNEL_INLINE GrayRuns gray_ring_runs(const GrayPlane *src, const GrayBlots *blots,
                                           GrayBadPixel bad) {
  GrayRuns runs = {};
  UNROLLED(4)
  for (int side = 0; side < 4; side++) {
    const bool is_row = side < 2;
    const int line = (is_row ? bad.y : bad.x) + (side % 2 ? 1 : -1) * (int)bad.radius;
    if (line < 0 || line >= (is_row ? src->height : src->width))
      continue;
    const uint32_t *starts = blots->starts + line + (is_row ? 0 : src->height);
    const int middle = is_row ? bad.x : bad.y;
    const int reach = (int)bad.radius - !is_row;
    runs.first[side] = gray_rim_search(blots->rim, (int)starts[0], (int)starts[1], middle - reach);
    runs.end[side] =
        gray_rim_search(blots->rim, runs.first[side], (int)starts[1], middle + reach + 1);
  }
  return runs;
}

/* The search for the level that has `rank` others before it in order. */
typedef struct {
  GrayRuns runs;
  int rank, level;
} GraySearch;

/* Finds one more bit. Only the first `used` runs count, and that is a constant. */
GRAY_KERNEL_INLINE __attribute__((always_inline)) void
gray_search_layer(GraySearch *search, const GrayLayerWord *layer, int all_zeros, int used) {
  GrayRuns *runs = &search->runs;
  GrayRuns zeros = {};
  int count = 0;
  UNROLLED(4)
  for (int i = 0; i < used; i++) {
    zeros.first[i] = gray_zeros_before(layer, runs->first[i]);
    zeros.end[i] = gray_zeros_before(layer, runs->end[i]);
    count += zeros.end[i] - zeros.first[i];
  }
  const int one = -(search->rank >= count); /* a mask, since a branch could not be predicted */
  UNROLLED(4)
  for (int i = 0; i < used; i++) {
    runs->first[i] = zeros.first[i] + (one & (all_zeros + runs->first[i] - 2 * zeros.first[i]));
    runs->end[i] = zeros.end[i] + (one & (all_zeros + runs->end[i] - 2 * zeros.end[i]));
  }
  search->rank -= one & count;
  search->level = 2 * search->level - one;
}

/* The two searches of an even count go side by side, so that they wait for memory together. */
GRAY_KERNEL_INLINE __attribute__((always_inline)) int gray_search_median(const GrayBlots *blots,
                                                                         const GrayLayerWord *layer,
                                                                         GrayRuns runs, int used,
                                                                         int count) {
  GraySearch low = {runs, (count - 1) / 2, 0};
  GraySearch high = {runs, count / 2, 0};
  for (int bit = 0; bit < DEPTH; bit++, layer += gray_layer_words(blots)) {
    const int all_zeros = gray_zeros_before(layer, blots->rim_count);
    gray_search_layer(&low, layer, all_zeros, used);
    if (count % 2 == 0)
      gray_search_layer(&high, layer, all_zeros, used);
  }
  return count % 2 ? low.level : (low.level + high.level) / 2;
}

GRAY_KERNEL_INLINE int gray_median_of_runs(const GrayPlane *src, const GrayBlots *blots,
                                           const GrayLayerWord *layers, GrayRuns runs) {
  int count = 0;
  int first = blots->rim_count;
  int last = 0;
  UNROLLED(4)
  for (int i = 0; i < 4; i++)
    if (runs.first[i] < runs.end[i]) {
      count += runs.end[i] - runs.first[i];
      first = gray_min(first, runs.first[i]);
      last = gray_max(last, runs.end[i] - 1);
    }
  if (count <= 2) /* as in most of a round blot */
    return (gray_rim_level(src, blots, first) + gray_rim_level(src, blots, last)) / 2;
  const GrayRuns only = {{first}, {last + 1}};
  return last + 1 - first == count ? gray_search_median(blots, layers, only, 1, count)
                                   : gray_search_median(blots, layers, runs, 4, count);
}
#endif
