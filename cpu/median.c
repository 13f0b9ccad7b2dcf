/* Medians: sorting networks for small windows, and sliding histograms for large ones. */
#include "cpu/bands.h"
#include "cpu/extreme.h"

/* Rows of the source with their border, in native order, and the results for them. */
typedef struct {
  pixel *rows, *results;
  ptrdiff_t pitch;
} MedianColumn;

typedef vector Lanes;

SPECIALISED Lanes lower(Lanes a, Lanes b) {
  return extreme_vector(a, b, false);
}
SPECIALISED Lanes higher(Lanes a, Lanes b) {
  return extreme_vector(a, b, true);
}

SPECIALISED void median_load(const MedianColumn *column, int y, int size, Lanes *row) {
#pragma GCC unroll 8
  for (int i = 0; i < size; i++)
    row[i] = load_vector(column->rows + y * column->pitch + i - size / 2, false);
}

SPECIALISED void median_store(const MedianColumn *column, int y, Lanes median) {
  store_vector(column->results + y * column->pitch, median);
}

#include "ops/median.h"

enum { BLOCK_ROWS = 32, MARGIN = 64, STRIP = 256, LEVELS = PIXEL_MAX + 1, COARSE = 256 };

typedef struct {
  const GrayPlane *src, *dst;
  int size, block_rows;
  ptrdiff_t pitch;
} Job;

SPECIALISED void by_network(MedianColumn block, int width, int height, int size) {
  for (int x = 0; x < width; x += LANES)
    median_column(&(MedianColumn){block.rows + x, block.results + x, block.pitch}, size, 0, height);
}

#if DEPTH == 8
/* Each column counts its pixels at or below every level. A window is the sum of its columns, and
 * its median is the number of levels that fewer than half are at or below. None of it branches. */
typedef struct {
  uint8_t columns[STRIP + 2 * MARGIN][LEVELS];
  uint8_t steps[2 * LEVELS]; /* zeros, then ones */
} Counts;

static void count_row(Counts *restrict counts, const pixel *entering, const pixel *leaving,
                      int width) {
  for (int x = 0; x < width; x++) {
    const uint8_t *restrict gained = counts->steps + LEVELS - entering[x];
    const uint8_t *restrict lost = counts->steps + (leaving ? LEVELS - leaving[x] : 0);
    uint8_t *restrict column = counts->columns[x];
    for (int level = 0; level < LEVELS; level++)
      column[level] += (uint8_t)(gained[level] - lost[level]);
  }
}

static void read_medians(const Counts *counts, pixel *results, int width, int size) {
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
      const pixel *entering = block.rows + (y + radius) * block.pitch + left - radius;
      count_row(counts, entering, y > 0 ? entering - size * block.pitch : NULL, strip + size - 1);
      if (y >= 0)
        read_medians(counts, block.results + y * block.pitch + left, strip, size);
    }
  }
}
#else
/* Huang's sliding histogram. Coarser counts let the median leap over empty levels. */
typedef struct {
  uint16_t fine[LEVELS], middle[LEVELS / 16], coarse[LEVELS / COARSE];
} Counts;

/* Returns the change in the number of pixels in coarse bins before `bin`. */
SPECIALISED int count_column(Counts *counts, const pixel *column, ptrdiff_t pitch, int size,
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
#pragma GCC unroll 16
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
    const pixel *corner = block.rows + (y - size / 2) * block.pitch - size / 2;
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
      block.results[y * block.pitch + x] =
          (pixel)(16 * middle + descend(counts->fine + 16 * middle, &within));
    }
  }
}
#endif

static void median_band(const void *context, int first, int end, void *scratch) {
  const Job *job = context;
  const int radius = job->size / 2;
  const int width = job->src->width;
  const MedianColumn block = {(pixel *)((Counts *)scratch + 1) +
                                  (job->block_rows + 1 + radius) * job->pitch + MARGIN,
                              (pixel *)((Counts *)scratch + 1), job->pitch};
  for (int top = first; top < end; top += job->block_rows) {
    const int height = gray_min(job->block_rows, end - top);
    for (int y = -radius; y <= height + radius; y++)
      read_padded_row(block.rows + y * block.pitch, job->src, top + y, radius, false);
    if (job->size == 3)
      by_network(block, width, height, 3);
    else if (job->size == 5)
      by_network(block, width, height, 5);
    else if (job->size == 7)
      by_network(block, width, height, 7);
    else
      by_counting(block, width, height, job->size, scratch);
    for (int y = 0; y < height; y++)
      copy_row(row_of(job->dst, top + y), block.results + y * block.pitch, width,
               job->dst->swapped);
  }
}

void GRAY_VARIANT(median)(GrayQueue *queue, const GrayPlane *src, const GrayPlane *dst, int size) {
  const int share = gray_div_up(src->height, gray_queue_threads(queue, SIZE_MAX));
  const Job job = {src, dst, size,
                   gray_min(size == 3               ? BLOCK_ROWS / 2
                            : size > MEDIAN_LARGEST ? 4 * BLOCK_ROWS
                                                    : BLOCK_ROWS,
                            share),
                   (ptrdiff_t)((padded_width(src->width) + (size_t)2 * MARGIN) | 64)};
  const size_t rows = 2 * (size_t)job.block_rows + (size_t)size + 2;
  gray_run_bands(queue,
                 &(GrayBands){median_band, &job, src->height,
                              gray_plane_bytes(src) * (size_t)(size * size / 2),
                              sizeof(Counts) + rows * (size_t)job.pitch * sizeof(pixel), 2 * size});
}
