/* From the levels to the list, with each step shared out by rows. */
#include "cpu/histogram/histogram.h"
#include "cpu/runtime/bands.h"
#include "cpu/spots/tallies.h"
#include "ops/spots/disks.h"
#include "ops/spots/kernels.h"
#include "ops/spots/levels.h"

typedef struct {
  const GrayRunner *runner;
  const GraySpotSearch *search;
  const pixel *dilated;
  Tallies *tallies;
  pixel threshold;
} Job;

static pixel find_threshold(GrayRunner *runner, const GraySpotSearch *search) {
  uint32_t *bins = gray_scratch(runner, BINS * sizeof *bins);
  if (!bins)
    return 0;
  memset(bins, 0, BINS * sizeof *bins);
  const GrayPlane levels = gray_plane(search->levels, search->pitch * (ptrdiff_t)sizeof(pixel),
                                      search->width, search->height, PIXEL_TYPE);
  GRAY_VARIANT(histogram)(runner, &levels, bins);
  uint32_t rank =
      gray_percentile_rank(search, (uint32_t)search->width * (uint32_t)search->height - bins[0]);
  int level = 1;
  while (level < PIXEL_MAX && rank >= bins[level])
    rank -= bins[level++];
  return (pixel)level;
}

static void mark_peaks(const void *context, int first, int end, void *scratch) {
  const Job *job = context;
  const GraySpotSearch *search = job->search;
  const ptrdiff_t row_words = search->pitch / 32;
  for (ptrdiff_t word = first * row_words; word < end * row_words; word++) {
    const pixel *levels = (const pixel *)search->levels + 32 * word;
    const pixel *dilated = job->dilated + 32 * word;
    uint32_t bits = 0;
    PRAGMA(GCC unroll 1) /* gcc would unroll it before it tried to vectorise it */
    for (int i = 0; i < 32; i++)
      bits |= (uint32_t)((levels[i] == dilated[i]) & (levels[i] > job->threshold)) << i;
    search->peaks[word] = bits;
    search->centres[word] = 0;
  }
}

/* Calls `visit` for each bit that is set in the rows, in raster order. */
SPECIALISED void each_bit(const Job *job, const uint32_t *words, int first, int end,
                          void (*visit)(const Job *job, int at, int y)) {
  const int row_words = job->search->pitch / 32;
  for (int y = first; y < end && !gray_runner_is_interrupted(job->runner); y++)
    for (int word = y * row_words; word < (y + 1) * row_words; word++)
      for (uint32_t bits = words[word]; bits; bits &= bits - 1)
        visit(job, 32 * word + gray_first_bit(bits), y);
}

static void settle(const Job *job, int at, int y) {
  gray_settle(job->search, at, job->threshold, job->tallies->highest);
}

static void settle_rows(const void *context, int first, int end, void *scratch) {
  const Job *job = context;
  each_bit(job, job->search->peaks, first, end, settle);
}

static void thin(const Job *job, int at, int y) {
  if (gray_centre_stays(job->search, at)) {
    job->search->peaks[at / 32] |= 1U << at % 32;
    job->tallies->rows[y]++;
  }
}

static void thin_rows(const void *context, int first, int end, void *scratch) {
  const Job *job = context;
  const ptrdiff_t row_words = job->search->pitch / 32;
  const size_t rows = (size_t)(end - first);
  memset(job->search->peaks + first * row_words, 0, rows * (size_t)row_words * sizeof(uint32_t));
  memset(job->tallies->rows + first, 0, rows * sizeof(uint32_t));
  each_bit(job, job->search->centres, first, end, thin);
}

static void list(const Job *job, int at, int y) {
  gray_spots_of(job->search->list)[job->tallies->rows[y]++] =
      gray_measure_spot(job->search, at, 0, 1);
}

static void list_rows(const void *context, int first, int end, void *scratch) {
  const Job *job = context;
  each_bit(job, job->search->peaks, first, end, list);
}

void GRAY_VARIANT(spot_list)(GrayRunner *runner, const GrayPlane *dilated,
                             const GraySpotSearch *search) {
  const Job job = {runner, search, dilated->data, search->tallies, find_threshold(runner, search)};
  const size_t cost = 4 * (size_t)search->pitch * (size_t)search->height;
  search->list->count = 0;
  gray_run_bands(runner, &(GrayBands){mark_peaks, &job, search->height, cost});
  gray_run_bands(runner, &(GrayBands){settle_rows, &job, search->height, cost});
  gray_run_bands(runner, &(GrayBands){thin_rows, &job, search->height, cost});
  uint32_t count = 0;
  for (int y = 0; y < search->height; y++) {
    count += job.tallies->rows[y];
    job.tallies->rows[y] = count - job.tallies->rows[y];
  }
  gray_run_bands(runner, &(GrayBands){list_rows, &job, search->height, cost});
  if (!runner->error.kind && !gray_runner_is_interrupted(runner))
    *search->list = (GraySpotList){count, job.tallies->highest};
}
