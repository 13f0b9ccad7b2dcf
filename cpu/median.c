/* Medians: sorting networks for small windows, a search bit by bit for middling ones, and sliding
 * histograms for large ones. */
#include "cpu/bands.h"
#include "cpu/extreme.h"
#include "cpu/median_counts.h"

typedef vector Lanes;

SPECIALISED Lanes lower(Lanes a, Lanes b) {
  return extreme_vector(a, b, false);
}
SPECIALISED Lanes higher(Lanes a, Lanes b) {
  return extreme_vector(a, b, true);
}

SPECIALISED void median_load(const MedianColumn *column, int y, int size, Lanes *row) {
  UNROLLED(9)
  for (int i = 0; i < size; i++)
    row[i] = load_vector(column->rows + y * column->pitch + i - size / 2, false);
}

SPECIALISED void median_store(const MedianColumn *column, int y, Lanes median) {
  store_vector(column->results + y * column->result_pitch, median);
}

#include "ops/median.h"

enum {
  LARGEST_BY_BITS = VECTOR_BYTES == 16                 ? 11
                    : VECTOR_BYTES == 32 || DEPTH == 8 ? 15
                                                       : 21
}; /* a lane must hold the window's area */

typedef struct {
  const GrayPlane *src, *dst;
  int size, block_rows;
} Job;

static ptrdiff_t pitch_for(int width) {
  return (ptrdiff_t)((padded_width(width) + (size_t)2 * MARGIN) | 64);
}

/* The last vector overlaps the one before, or in a narrow block runs on into its padding. */
SPECIALISED MedianColumn column_at(MedianColumn block, int x, int width) {
  x = gray_min(x, gray_max(width - LANES, 0));
  block.rows += x;
  block.results += x;
  return block;
}

SPECIALISED void by_network(MedianColumn block, int width, int height, int size) {
  for (int x = 0; x < width; x += LANES) {
    const MedianColumn column = column_at(block, x, width);
    median_column(&column, size, 0, height);
  }
}

typedef __typeof__((vector){0} < (vector){0}) signed_vector;
enum { TOP_BIT = 1 << (DEPTH - 1), SEARCHES = 4 };

/* A bit of the median is set if too few pixels are below the level that it would give. The block's
 * top bits are flipped, since only signed comparisons are quick. */
SPECIALISED void search_bits(MedianColumn column, int size) {
  signed_vector medians[SEARCHES];
  for (int k = 0; k < SEARCHES; k++)
    medians[k] = (signed_vector)((vector){0} + TOP_BIT);
  for (int bit = TOP_BIT; bit; bit >>= 1) {
    const signed_vector step = (signed_vector)((vector){0} + (pixel)bit);
    signed_vector trials[SEARCHES];
    vector below[SEARCHES] = {{0}};
    for (int k = 0; k < SEARCHES; k++)
      trials[k] = medians[k] ^ step;
    for (int y = 0; y < size; y++)
      for (int x = 0; x < size; x++)
        UNROLLED(4)
    for (int k = 0; k < SEARCHES; k++)
      below[k] -= (vector)((signed_vector)load_vector(
                               column.rows + (y + k - size / 2) * column.pitch + x - size / 2,
                               false) < trials[k]);
    for (int k = 0; k < SEARCHES; k++)
      medians[k] ^= step & (below[k] <= (pixel)(size * size / 2));
  }
  for (int k = 0; k < SEARCHES; k++)
    store_vector(column.results + k * column.result_pitch, (vector)medians[k] ^ TOP_BIT);
}

static void by_bits(MedianColumn block, int width, int height, int size) {
  for (int y = 0; y < height; y += SEARCHES) {
    for (int x = 0; x < width; x += LANES)
      search_bits(column_at(block, x, width), size);
    block.rows += SEARCHES * block.pitch;
    block.results += SEARCHES * block.result_pitch;
  }
}

static void filter_block(MedianColumn block, int width, int height, int size, Counts *counts) {
  if (size == 3)
    by_network(block, width, height, 3);
  else if (size == 5)
    by_network(block, width, height, 5);
  else if (size == 7)
    by_network(block, width, height, 7);
  else if (size == 9)
    by_network(block, width, height, 9);
  else if (size <= LARGEST_BY_BITS)
    by_bits(block, width, height, size);
  else
    by_counting(block, width, height, size, counts);
}

/* Works on a copy of the box, which has room for a border and for the rows that methods overrun. */
static void filter_copy(const Job *job, GrayBox box, Counts *counts) {
  const GrayPlane *src = job->src;
  const int radius = job->size / 2;
  const int width = box.right - box.left;
  const int height = box.bottom - box.top;
  const int first = gray_max(-radius, -box.left);
  const int end = gray_min(width + radius, src->width - box.left);
  const ptrdiff_t pitch = pitch_for(width);
  pixel *results = (pixel *)(counts + 1);
  pixel *rows = results + (job->block_rows + SEARCHES + radius) * pitch + MARGIN;
  for (int y = -radius; y < height + radius; y++) {
    pixel *row = rows + y * pitch;
    copy_row(row + first, clamped_row(src, box.top + y) + box.left + first, end - first,
             src->swapped);
    for (int x = -radius; x < first; x++)
      row[x] = row[first];
    for (int x = end; x < width + radius; x++)
      row[x] = row[end - 1];
    if (job->size > MEDIAN_LARGEST && job->size <= LARGEST_BY_BITS)
      for (int x = -radius; x < width + radius; x++)
        row[x] ^= TOP_BIT;
  }
  filter_block((MedianColumn){rows, results, pitch, pitch}, width, height, job->size, counts);
  for (int y = 0; y < height; y++)
    copy_row(row_of(job->dst, box.top + y) + box.left, results + y * pitch, width,
             job->dst->swapped);
}

/* The smallest networks take about as long as copying the rows would. */
static bool reads_in_place(const Job *job) {
  return job->size <= 5 && !job->src->swapped && job->src->width >= 4 * LANES &&
         (job->src->stride | job->dst->stride) % (ptrdiff_t)sizeof(pixel) == 0;
}

static void median_band(const void *context, int first, int end, void *scratch) {
  const Job *job = context;
  const int radius = job->size / 2;
  const int width = job->src->width;
  for (int top = first; top < end; top += job->block_rows) {
    const int bottom = gray_min(top + job->block_rows, end);
    if (!reads_in_place(job) || top < radius || bottom + radius > job->src->height ||
        (bottom - top) % 2) {
      filter_copy(job, (GrayBox){0, top, width, bottom}, scratch);
      continue;
    }
    filter_block((MedianColumn){row_of(job->src, top) + LANES, row_of(job->dst, top) + LANES,
                                job->src->stride / (ptrdiff_t)sizeof(pixel),
                                job->dst->stride / (ptrdiff_t)sizeof(pixel)},
                 width - 2 * LANES, bottom - top, job->size, scratch);
    filter_copy(job, (GrayBox){0, top, LANES, bottom}, scratch);
    filter_copy(job, (GrayBox){width - LANES, top, width, bottom}, scratch);
  }
}

void GRAY_VARIANT(median)(GrayQueue *queue, const GrayPlane *src, const GrayPlane *dst, int size) {
  const int share = gray_div_up(src->height, gray_queue_threads(queue, SIZE_MAX));
  /* Rows that are whole pages apart compete for the same few places in the cache. */
  const int block_rows = size == 3                 ? (src->stride % 4096 ? 8 : 2)
                         : size == 5               ? 16
                         : size <= LARGEST_BY_BITS ? 32
                                                   : 128;
  const Job job = {src, dst, size, gray_min(block_rows, share + share % 2)};
  const size_t rows = 2 * (size_t)(job.block_rows + SEARCHES) + (size_t)size;
  gray_run_bands(
      queue, &(GrayBands){
                 median_band, &job, src->height, gray_plane_bytes(src) * (size_t)(size * size / 2),
                 sizeof(Counts) + rows * (size_t)pitch_for(src->width) * sizeof(pixel), 2 * size});
}
