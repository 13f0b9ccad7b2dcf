/* Bad pixels: those that are listed, and those that stand out from their median. */
#include "cpu/morph/extreme.h"
#include "cpu/runtime/bands.h"
#include "ops/sensor/kernels.h"

/* Specks */

typedef struct {
  const GrayPlane *src, *dst;
  GraySpecks specks;
  bool copies;
} Specks;

/* A row's specks wait for the copy of the next, which brings the rest of their rings to the cache.
 */
static void specks_band(const void *context, int first, int end, void *scratch) {
  const Specks job = *(const Specks *)context;
  const GrayPlane src = *job.src;
  const GrayPlane dst = *job.dst;
  for (int y = first; y <= end; y++) {
    if (job.copies && y < end)
      copy_row(row_of(&dst, y), row_of(&src, y), src.width, src.swapped != dst.swapped);
    for (uint32_t i = job.specks.starts[y - (y > first)]; i < job.specks.starts[y]; i++) {
      const GrayBadPixel speck = job.specks.pixels[i];
      gray_set_level(&dst, speck.x, y - 1, gray_speck_level(&src, speck, job.specks.top));
    }
  }
}

void GRAY_VARIANT(mend_specks)(GrayRunner *runner, const GrayPlane *src, const GrayPlane *dst,
                               GraySpecks specks, bool copies) {
  const size_t count = specks.starts[src->height] - specks.starts[0];
  gray_run_bands(runner, &(GrayBands){.run = specks_band,
                                      .context = &(Specks){src, dst, specks, copies},
                                      .items = src->height,
                                      .cost = copies * gray_plane_bytes(src) + 200 * count});
}

/* Blots */

typedef struct {
  const GrayPlane *src, *dst;
  const GrayBlots *blots;
  GrayLayerWord *layers;
} Blots;

/* Fills a layer, and puts the levels in the order of the next. `ones` has room for them all. */
static void split(pixel *restrict levels, pixel *restrict ones, int count, int bit,
                  GrayLayerWord *layer) {
  int zeros = 0;
  for (int start = 0; start <= count; start += 32) {
    GrayLayerWord word = {0, (uint32_t)zeros};
    for (int i = start; i < gray_min(start + 32, count); i++) {
      const pixel level = levels[i];
      const bool is_zero = !(level >> bit & 1);
      word.zeros |= (uint32_t)is_zero << i % 32;
      levels[zeros] = ones[i - zeros] = level;
      zeros += is_zero;
    }
    layer[start / 32] = word;
  }
  memcpy(levels + zeros, ones, (size_t)(count - zeros) * sizeof *ones);
}

/* Far from a rim that ends, neighbours have the same runs. */
static void blots_band(const void *context, int first, int end, void *scratch) {
  const Blots job = *(const Blots *)context;
  const GrayPlane src = *job.src;
  const GrayBlots blots = *job.blots;
  GrayRuns last = {};
  int level = 0;
  for (int i = first; i < end; i++) {
    const GrayRuns runs = gray_ring_runs(&src, &blots, blots.pixels[i]);
    bool is_same = true;
    for (int side = 0; side < 4; side++)
      is_same &= (runs.first[side] == last.first[side] && runs.end[side] == last.end[side]) ||
                 (runs.first[side] == runs.end[side] && last.first[side] == last.end[side]);
    if (!is_same)
      level = gray_median_of_runs(&src, &blots, job.layers, runs);
    last = runs;
    gray_set_level(job.dst, blots.pixels[i].x, blots.pixels[i].y, level);
  }
}

void GRAY_VARIANT(mend_blots)(GrayRunner *runner, const GrayPlane *src, const GrayPlane *dst,
                              const GrayBlots *blots) {
  const int mark = runner->scratch_used;
  const size_t words = (size_t)gray_layer_words(blots);
  GrayLayerWord *layers = gray_scratch(runner, DEPTH * words * sizeof *layers);
  pixel *levels = gray_scratch(runner, 2 * sizeof *levels * blots->rim_count);
  if (layers && levels) {
    for (int i = 0; i < blots->rim_count; i++)
      levels[i] = gray_rim_level(src, blots, i);
    for (int i = 0; i < DEPTH && !gray_runner_is_interrupted(runner); i++)
      split(levels, levels + blots->rim_count, blots->rim_count, DEPTH - 1 - i, layers + i * words);
    gray_run_bands(runner, &(GrayBands){.run = blots_band,
                                        .context = &(Blots){src, dst, blots, layers},
                                        .items = blots->count,
                                        .cost = (size_t)1000 * blots->count});
  }
  runner->scratch_used = mark;
}

/* Outliers */

enum { BLOCK_ROWS = 4, MARGIN = 64 };

/* Rows of the source with their border, in native order, and the results for them. */
typedef struct {
  const pixel *rows;
  ptrdiff_t pitch;
  loose_pixel *results;
  ptrdiff_t result_stride;
  vector hot, dead;
} MedianColumn;

typedef vector Lanes;

SPECIALISED Lanes lower(Lanes a, Lanes b) {
  return extreme_vector(a, b, false);
}
SPECIALISED Lanes higher(Lanes a, Lanes b) {
  return extreme_vector(a, b, true);
}

SPECIALISED void median_load(const MedianColumn *column, int y, int size, Lanes *row) {
  UNROLLED(3)
  for (int i = 0; i < size; i++)
    row[i] = load_vector(column->rows + y * column->pitch + i - size / 2, false);
}

SPECIALISED void median_store(const MedianColumn *column, int y, Lanes median) {
  const vector own = load_vector(column->rows + y * column->pitch, false);
  const vector least = lower(own, median);
  const vector is_bad = (vector)((own - least > column->hot) | (median - least > column->dead));
  store_vector((loose_pixel *)((char *)column->results + y * column->result_stride),
               (median & is_bad) | (own & ~is_bad));
}

#include "ops/smooth/median.h"

typedef struct {
  const GrayPlane *src, *dst;
  GrayOutliers limits;
} Outliers;

static ptrdiff_t pitch_for(int width) {
  return (ptrdiff_t)((padded_width(width) + (size_t)2 * MARGIN) | 64);
}

/* The last vector overlaps the one before, or in a narrow block runs on into its padding. */
static void mend_block(MedianColumn block, int width) {
  for (int x = 0; x < width; x += LANES) {
    MedianColumn column = block;
    column.rows += gray_min(x, gray_max(width - LANES, 0));
    column.results += column.rows - block.rows;
    median_column(&column, 3, 0, BLOCK_ROWS);
  }
}

static void outliers_band(const void *context, int first, int end, void *scratch) {
  const Outliers *job = context;
  const int width = job->src->width;
  const ptrdiff_t pitch = pitch_for(width);
  pixel *rows = (pixel *)scratch + pitch + MARGIN;
  pixel *spare = rows + (BLOCK_ROWS + 1) * pitch;
  for (int top = first; top < end; top += BLOCK_ROWS) {
    for (int y = -1; y <= BLOCK_ROWS; y++) {
      pixel *row = rows + y * pitch;
      copy_row(row, clamped_row(job->src, top + y), width, job->src->swapped);
      row[-1] = row[0];
      row[width] = row[width - 1];
    }
    const bool is_direct = top + BLOCK_ROWS <= end && width >= LANES && !job->dst->swapped;
    mend_block((MedianColumn){rows, pitch, is_direct ? row_of(job->dst, top) : spare,
                              is_direct ? job->dst->stride : pitch * (ptrdiff_t)sizeof(pixel),
                              (vector){} + (pixel)gray_min(job->limits.hot, PIXEL_MAX),
                              (vector){} + (pixel)gray_min(job->limits.dead, PIXEL_MAX)},
               width);
    for (int y = 0; !is_direct && y < gray_min(BLOCK_ROWS, end - top); y++)
      copy_row(row_of(job->dst, top + y), spare + y * pitch, width, job->dst->swapped);
  }
}

void GRAY_VARIANT(mend_outliers)(GrayRunner *runner, const GrayPlane *src, const GrayPlane *dst,
                                 GrayOutliers limits) {
  const size_t row_bytes = (size_t)pitch_for(src->width) * sizeof(pixel);
  gray_run_bands(runner, &(GrayBands){.run = outliers_band,
                                      .context = &(Outliers){src, dst, limits},
                                      .items = src->height,
                                      .cost = 3 * gray_plane_bytes(src),
                                      .scratch_bytes = (2 * BLOCK_ROWS + 3) * row_bytes,
                                      .least_items = BLOCK_ROWS});
}
