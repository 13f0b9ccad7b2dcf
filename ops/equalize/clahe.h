/* Contrast-limited adaptive histogram equalisation. Each tile's histogram is cut off at a limit,
 * what was cut is spread over all bins, and the running sum is the tile's table. A pixel blends the
 * tables of the four tiles whose centres are around it.
 *
 * K. Zuiderveld, "Contrast limited adaptive histogram equalization", Graphics Gems IV, 1994, with
 * the tiles, limit and spreading of OpenCV's CLAHE.
 *
 * That has a bin for each level, which fails where levels outnumber a tile's pixels: the limit is
 * then one pixel whatever was asked. So with a window, a few wide bins span the levels in use, the
 * limit keeps its fraction, and the table rises evenly through each bin. */
#pragma once

#include "ops/point/point.h"

#include <math.h>

enum {
  GRAY_CLAHE_MOST_BITS = 12,
  GRAY_CLAHE_MOST_ENTRIES = 1 << GRAY_CLAHE_MOST_BITS,
  GRAY_CLAHE_WINDOW_BINS = 256,
};

/* Tiles along one axis. They may reach beyond the frame, which is mirrored there. */
typedef struct {
  int tiles, side;
  float weight_scale; /* a whole weight, over twice the side */
} GrayClaheAxis;

typedef struct {
  GrayClaheAxis x, y;
  int white, top;                /* of the input and of the output */
  const GrayQueryResult *window; /* its ramp has the levels to span. NULL is a bin for each */
  int fraction_bits;             /* of the counts, once they are cut */
  uint32_t total;                /* a tile's pixels, with those bits */
  uint64_t limits;               /* the sum of every bin's limit, likewise */
  int pitch;                     /* from one tile's table to the next */
  uint16_t *tables;
} GrayClahe;

/* Levels from low to high in steps of a power of two. Those outside join the ends. Steps start at
 * multiples of their size, so that a window that moves a little leaves the others as they were. */
typedef struct {
  int low, high, shift, count;
} GraySteps;

GRAY_INLINE int gray_step_of(const GraySteps *steps, int level) {
  return (gray_clamp(level, steps->low, steps->high) >> steps->shift) -
         (steps->low >> steps->shift);
}

GRAY_INLINE GraySteps gray_clahe_steps(const GrayClahe *rule, int most) {
  GraySteps steps = {0, rule->white, 0, 0};
  if (rule->window) {
    steps.low = rule->window->ramp.black;
    steps.high = steps.low + (int)rule->window->ramp.span;
    while (gray_step_of(&steps, steps.high) >= most)
      steps.shift++;
  }
  steps.count = gray_step_of(&steps, steps.high) + 1;
  return steps;
}

GRAY_INLINE GraySteps gray_clahe_bins(const GrayClahe *rule) {
  return gray_clahe_steps(rule, GRAY_CLAHE_WINDOW_BINS);
}

GRAY_INLINE GraySteps gray_clahe_entries(const GrayClahe *rule) {
  return gray_clahe_steps(rule, GRAY_CLAHE_MOST_ENTRIES);
}

/* A level outside a window gets the bin after the last, and so is spread with what was cut. In an
 * end bin such levels would make a step that came and went with the bin's width. */
GRAY_INLINE int gray_clahe_bin(const GraySteps *bins, int level, bool windowed) {
  const bool outside = (uint32_t)(level - bins->low) > (uint32_t)(bins->high - bins->low);
  return windowed && outside ? bins->count : gray_step_of(bins, level);
}

/* How the bins of a histogram lie among the entries of a table. */
typedef struct {
  GraySteps bins, entries;
  uint64_t limit; /* for each entry of a bin */
} GrayClaheBinning;

GRAY_INLINE GrayClaheBinning gray_clahe_binning(const GrayClahe *rule) {
  GrayClaheBinning binning = {gray_clahe_bins(rule), gray_clahe_entries(rule), 0};
  binning.limit = rule->limits / (uint32_t)binning.entries.count;
  binning.limit += binning.limit == 0;
  return binning;
}

GRAY_INLINE int gray_bin_of_entry(const GrayClaheBinning *binning, int entry) {
  const GraySteps *entries = &binning->entries;
  return gray_step_of(&binning->bins, ((entries->low >> entries->shift) + entry) << entries->shift);
}

/* The bin after the last starts after the last entry. */
GRAY_INLINE int gray_first_entry(const GrayClaheBinning *binning, int bin) {
  const GraySteps *bins = &binning->bins;
  return bin == bins->count
             ? binning->entries.count
             : gray_step_of(&binning->entries, ((bins->low >> bins->shift) + bin) << bins->shift);
}

/* What is left of a bin's count under its limit. */
GRAY_INLINE uint32_t gray_clahe_cut(const GrayClahe *rule, const GrayClaheBinning *binning, int bin,
                                    uint32_t count) {
  const int width =
      rule->window ? gray_first_entry(binning, bin + 1) - gray_first_entry(binning, bin) : 1;
  const uint64_t limit = binning->limit * (uint32_t)width;
  count <<= rule->fraction_bits;
  return count < limit ? count : (uint32_t)limit;
}

/* How a tile's cut counts come back: `each` to every entry, and the `rest` one by one to every so
 * many from the first. */
typedef struct {
  uint32_t each, rest, every;
  float scale; /* from counts to levels */
} GrayClaheSpread;

GRAY_INLINE GrayClaheSpread gray_clahe_spread(const GrayClahe *rule,
                                              const GrayClaheBinning *binning, uint32_t kept) {
  const uint32_t entries = (uint32_t)binning->entries.count;
  const uint32_t rest = (rule->total - kept) % entries;
  GrayClaheSpread spread = {(rule->total - kept) / entries, rest, rest ? entries / rest : 1,
                            (float)rule->top / (float)rule->total};
  return spread;
}

/* `sums[bin]` is what was kept of the bins before that one, for one more than there are. */
GRAY_INLINE uint16_t gray_clahe_entry(const GrayClahe *rule, const GrayClaheBinning *binning,
                                      const GrayClaheSpread *spread, const uint32_t *sums,
                                      int entry) {
  uint32_t rank = spread->each * (uint32_t)(entry + 1);
  if (!rule->window) {
    rank += sums[entry + 1] +
            (uint32_t)gray_min((int)spread->rest, (int)((uint32_t)entry / spread->every) + 1);
  } else if (entry == 0 || entry == binning->entries.count - 1) {
    rank = entry ? rule->total : 0;
  } else { /* the middle of the entry's pixels, so that a flat tile is gray at any limit */
    const int bin = gray_bin_of_entry(binning, entry);
    const int first = gray_first_entry(binning, bin);
    const uint32_t halves = 2 * (uint32_t)(gray_first_entry(binning, bin + 1) - first);
    // NOLINTNEXTLINE(*DivideZero): the bin has this entry
    rank += sums[bin] + (sums[bin + 1] - sums[bin]) / halves * (uint32_t)(2 * (entry - first) + 1) -
            spread->each / 2;
  }
  return (uint16_t)rintf((float)rank * spread->scale);
}

/* A cell runs from the centre of one tile to that of the next. There is one more than there are
 * tiles, and those at the ends have the same tile on both sides. */
GRAY_INLINE int gray_cell_start(const GrayClaheAxis *axis, int cell, int length) {
  return gray_clamp(cell * axis->side - axis->side / 2, 0, length);
}

/* The tables at a cell's corners, in reading order. */
GRAY_INLINE const uint16_t *gray_corner_table(const GrayClahe *rule, int cell_x, int cell_y,
                                              int corner) {
  const int x = gray_clamp(cell_x - 1 + corner % 2, 0, rule->x.tiles - 1);
  const int y = gray_clamp(cell_y - 1 + corner / 2, 0, rule->y.tiles - 1);
  return rule->tables + (ptrdiff_t)(y * rule->x.tiles + x) * rule->pitch;
}

/* Blending bytes along both axes then fits a word, as does blending 16 bits along one. */
enum { GRAY_BYTE_WEIGHT = 1 << 12, GRAY_WORD_WEIGHT = 1 << 16 };

/* The weight of a cell's second tile. */
GRAY_INLINE uint32_t gray_cell_weight(const GrayClaheAxis *axis, int cell, int position) {
  const int halves = 2 * (position - cell * axis->side) + axis->side;
  return (uint32_t)(int)rintf((float)halves * axis->weight_scale);
}

/* `corners` has a byte from each table, the first lowest. */
GRAY_INLINE uint32_t gray_blend_bytes(uint32_t corners, uint32_t across, uint32_t down) {
#ifdef __CUDA_ARCH__
  const uint32_t weights = across << 16 | (GRAY_BYTE_WEIGHT - across);
  const uint32_t upper = __dp2a_lo(weights, corners, 0U);
  const uint32_t lower = __dp2a_hi(weights, corners, 0U);
#else
  const uint32_t left = GRAY_BYTE_WEIGHT - across;
  const uint32_t upper = (corners & 255) * left + (corners >> 8 & 255) * across;
  const uint32_t lower = (corners >> 16 & 255) * left + (corners >> 24) * across;
#endif
  return (upper * (GRAY_BYTE_WEIGHT - down) + lower * down + (1U << 23)) >> 24;
}

GRAY_INLINE uint32_t gray_blend_two(uint32_t first, uint32_t second, uint32_t weight) {
  return ((first << 16) + (second - first) * weight + (1U << 15)) >> 16;
}

/* `upper` and `lower` each have the entries of two tables, the left one lowest. */
GRAY_INLINE uint32_t gray_blend_words(uint32_t upper, uint32_t lower, uint32_t across,
                                      uint32_t down) {
  return gray_blend_two(gray_blend_two(upper & 0xffff, upper >> 16, across),
                        gray_blend_two(lower & 0xffff, lower >> 16, across), down);
}
