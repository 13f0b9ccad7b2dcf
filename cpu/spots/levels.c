/* The band a row at a time, and then its levels and their running sums. */
#include "ops/spots/levels.h"

#include "cpu/runtime/bands.h"
#include "cpu/runtime/rows.h"
#include "cpu/spots/tallies.h"
#include "ops/spots/kernels.h"

typedef struct {
  const GrayPlane *src;
  const GraySpotSearch *search;
} Job;

/* A thread's rows. Each has room for the box on both sides. */
typedef struct {
  uint32_t *ring[GRAY_BLUR_TAPS], *columns, *blurred, *means;
} Rows;

enum { ROWS = GRAY_BLUR_TAPS + 3, SIDE = GRAY_MOST_SPOT_RADIUS + 1 };

static size_t row_length(const GraySpotSearch *search) {
  return (size_t)search->pitch + SIDE + SIDE;
}

/* Adds `times` the row, with the frame's edge repeated. */
static void add_row(const Job *job, int y, uint32_t times, uint32_t *restrict to) {
  const loose_pixel *from = clamped_row(job->src, y);
  const int width = job->src->width;
  const int turn = turn_of(job->src);
  const uint32_t flip = job->search->invert ? PIXEL_MAX : 0;
  for (int x = 0; x < width; x++)
    to[x] += times * (turned(from[x], turn) ^ flip);
}

/* Moves the ring down, so that it ends with row y. */
static void take_row(const Job *job, int y, Rows *rows) {
  uint32_t *oldest = rows->ring[0];
  for (int i = 1; i < GRAY_BLUR_TAPS; i++)
    rows->ring[i - 1] = rows->ring[i];
  rows->ring[GRAY_BLUR_TAPS - 1] = memset(oldest, 0, (size_t)job->src->width * sizeof *oldest);
  if (y >= 0 && y < job->src->height)
    add_row(job, y, 1, oldest);
}

static void filter_down(const GraySpotSearch *search, Rows rows, uint32_t *restrict blurred,
                        uint32_t *restrict means) {
  const int width = search->width;
  const GrayDivisor by_box = search->by_box;
  for (int x = 0; x < width; x++) {
    uint32_t column[GRAY_BLUR_TAPS];
    UNROLLED(9)
    for (int i = 0; i < GRAY_BLUR_TAPS; i++)
      column[i] = rows.ring[i][x];
    blurred[x] = gray_blur_down(column);
  }
  for (int x = 0; x < width; x++)
    means[x] = gray_divide(rows.columns[x], by_box);
}

/* Returns the row's highest. */
static uint32_t filter_along(const GraySpotSearch *search, const uint32_t *blurred, uint32_t *means,
                             uint32_t *restrict band) {
  const int width = search->width;
  const int reach = search->box / 2;
  for (int i = 1; i <= reach; i++) {
    means[-i] = means[0];
    means[width - 1 + i] = means[width - 1];
  }
  uint32_t sum = means[-reach - 1] = 0;
  for (int x = -reach; x < width + reach; x++)
    means[x] = sum += means[x];

  const GrayDivisor by_box = search->by_box;
  const uint32_t least = search->least_band;
  for (ptrdiff_t x = 0; x < width; x++)
    band[x] = gray_band(blurred + x - GRAY_BLUR_REACH, means[x + reach] - means[x - reach - 1],
                        by_box, least);
  uint32_t highest = 0; /* in the loop above, it would keep gcc from vectorising */
  for (int x = 0; x < width; x++)
    highest = band[x] > highest ? band[x] : highest;
  memset(band + width, 0, (size_t)(search->pitch - width) * sizeof *band);
  return highest;
}

static void filter_rows(const void *context, int first, int end, void *scratch) {
  const Job *job = context;
  const GraySpotSearch *search = job->search;
  const size_t length = row_length(search);
  uint32_t *memory = (uint32_t *)memset(scratch, 0, ROWS * length * sizeof *memory) + SIDE;
  Rows rows = {.columns = memory, .blurred = memory + length, .means = memory + 2 * length};
  for (size_t i = 0; i < GRAY_BLUR_TAPS; i++)
    rows.ring[i] = memory + (3 + i) * length;
  const int reach = search->box / 2;
  for (int y = first - reach - 1; y < first + reach; y++)
    add_row(job, y, 1, rows.columns);
  for (int y = first - GRAY_BLUR_REACH; y < first + GRAY_BLUR_REACH; y++)
    take_row(job, y, &rows);

  for (int y = first; y < end; y++) {
    add_row(job, y + reach, 1, rows.columns);
    add_row(job, y - reach - 1, -1U, rows.columns);
    take_row(job, y + GRAY_BLUR_REACH, &rows);
    filter_down(search, rows, rows.blurred, rows.means);
    ((Tallies *)search->tallies)->rows[y] =
        filter_along(search, rows.blurred, rows.means, search->sums + (ptrdiff_t)y * search->pitch);
  }
}

static void scale_rows(const void *context, int first, int end, void *scratch) {
  const GraySpotSearch *search = context;
  const GrayBandScale scale = gray_band_scale(((Tallies *)search->tallies)->highest);
  const ptrdiff_t pitch = search->pitch;
  for (int y = first; y < end; y++) {
    uint32_t *restrict sums = search->sums + y * pitch;
    pixel *restrict levels = (pixel *)search->levels + y * pitch;
    for (int x = 0; x < pitch; x++)
      levels[x] = (pixel)gray_band_level(sums[x], scale);
    uint32_t once = 0;
    uint32_t twice = 0;
    for (int x = 0; x < pitch; x++)
      sums[x] = twice += once += levels[x];
  }
}

void GRAY_VARIANT(spot_levels)(GrayRunner *runner, const GrayPlane *src,
                               const GraySpotSearch *job) {
  const size_t pixels = (size_t)job->pitch * (size_t)job->height;
  gray_run_bands(runner, &(GrayBands){filter_rows, &(Job){src, job}, job->height, 16 * pixels,
                                      ROWS * row_length(job) * sizeof(uint32_t),
                                      GRAY_BLUR_TAPS + job->box / 4});
  Tallies *tallies = job->tallies;
  tallies->highest = 0;
  for (int y = 0; y < job->height; y++)
    tallies->highest = tallies->rows[y] > tallies->highest ? tallies->rows[y] : tallies->highest;
  gray_run_bands(runner, &(GrayBands){scale_rows, job, job->height, 8 * pixels});
}
