/* Large medians, by sliding histograms. */
#pragma once

#include "cpu/rows.h"

enum { MARGIN = 64, STRIP = 256, LEVELS = PIXEL_MAX + 1, COARSE = 256 };

/* Rows of the source with their border, in native order, and the results for them. */
typedef struct {
  const loose_pixel *rows;
  loose_pixel *results;
  ptrdiff_t pitch, result_pitch;
} MedianColumn;

#if DEPTH == 8
/* Each column counts its pixels at or below every level. A window is the sum of its columns, and
 * its median is the number of levels that fewer than half are at or below. None of it branches. */
typedef struct {
  uint8_t columns[STRIP + 2 * MARGIN][LEVELS];
  uint8_t steps[2 * LEVELS]; /* zeros, then ones */
} Counts;

static void count_row(Counts *restrict counts, const loose_pixel *entering,
                      const loose_pixel *leaving, int width) {
  for (int x = 0; x < width; x++) {
    const uint8_t *restrict gained = counts->steps + LEVELS - entering[x];
    const uint8_t *restrict lost = counts->steps + (leaving ? LEVELS - leaving[x] : 0);
    uint8_t *restrict column = counts->columns[x];
    for (int level = 0; level < LEVELS; level++)
      column[level] += (uint8_t)(gained[level] - lost[level]);
  }
}

static void read_medians(const Counts *counts, loose_pixel *results, int width, int size) {
  int16_t window[LEVELS]; /* less the rank, so that it is negative below the median */
  for (int level = 0; level < LEVELS; level++)
    window[level] = (int16_t)(-(size * size / 2) - 1);
  for (int x = 0; x < size - 1; x++)
    for (int level = 0; level < LEVELS; level++)
      window[level] = (int16_t)(window[level] + counts->columns[x][level]);
  for (int x = 0; x < width; x++) {
    const uint8_t *gained = counts->columns[x + size - 1];
    const uint8_t *lost = x ? counts->columns[x - 1] : counts->steps;
    int16_t below = 0;
    for (int level = 0; level < LEVELS; level++) {
      window[level] = (int16_t)(window[level] + (int8_t)(gained[level] - lost[level]));
      below = (int16_t)(below - (window[level] >> 15));
    }
    results[x] = (pixel)below;
  }
}

static void by_counting(MedianColumn block, int width, int height, int size, Counts *counts) {
  const int radius = size / 2;
  memset(counts->steps, 0, LEVELS);
  memset(counts->steps + LEVELS, 1, LEVELS);
  for (int left = 0; left < width; left += STRIP) {
    const int strip = gray_min(STRIP, width - left);
    memset(counts->columns, 0, (size_t)(strip + size) * LEVELS);
    for (int y = 1 - size; y < height; y++) {
      const loose_pixel *entering = block.rows + (y + radius) * block.pitch + left - radius;
      count_row(counts, entering, y > 0 ? entering - size * block.pitch : NULL, strip + size - 1);
      if (y >= 0)
        read_medians(counts, block.results + y * block.result_pitch + left, strip, size);
    }
  }
}
#else
/* Huang's sliding histogram. Coarser counts let the median leap over empty levels. */
typedef struct {
  uint16_t fine[LEVELS], middle[LEVELS / 16], coarse[LEVELS / COARSE];
} Counts;

/* Returns the change in the number of pixels in coarse bins before `bin`. */
SPECIALISED int count_column(Counts *counts, const loose_pixel *column, ptrdiff_t pitch, int size,
                             int change, int bin) {
  int before = 0;
  for (int i = 0; i < size; i++) {
    const pixel value = column[i * pitch];
    counts->fine[value] += (uint16_t)change;
    counts->middle[value / 16] += (uint16_t)change;
    counts->coarse[value / COARSE] += (uint16_t)change;
    before += value / COARSE < bin;
  }
  return before * change;
}

/* Which of 16 bins holds the pixel of this rank, which becomes its rank in that bin. */
SPECIALISED int descend(const uint16_t *bins, int *rank) {
  int index = 0;
  int passed = 0;
  UNROLLED(16)
  for (int i = 0, total = 0; i < 15; i++) {
    total += bins[i];
    index += total <= *rank;
    passed = total <= *rank ? total : passed;
  }
  *rank -= passed;
  return index;
}

static void by_counting(MedianColumn block, int width, int height, int size, Counts *counts) {
  memset(counts, 0, sizeof *counts);
  for (int y = 0; y < height; y++) {
    const loose_pixel *corner = block.rows + (y - size / 2) * block.pitch - size / 2;
    int bin = 0;
    int rank = size * size / 2; /* of the median, from the start of that coarse bin */
    for (int x = 1 - size; x < width + size; x++) {
      if (x < width)
        rank -= count_column(counts, corner + x + size - 1, block.pitch, size, 1, bin);
      if (x > 0)
        rank -= count_column(counts, corner + x - 1, block.pitch, size, -1, bin);
      if (x < 0 || x >= width)
        continue;
      while (rank < 0)
        rank += counts->coarse[--bin];
      while (rank >= counts->coarse[bin])
        rank -= counts->coarse[bin++];
      int within = rank;
      const int middle = 16 * bin + descend(counts->middle + 16 * bin, &within);
      block.results[y * block.result_pitch + x] =
          (pixel)(16 * middle + descend(counts->fine + 16 * middle, &within));
    }
  }
}
#endif
