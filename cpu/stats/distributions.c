/* Histograms and profiles. Threads share the rows of each large region, and take small ones whole.
 */
#include "cpu/histogram/histogram.h"
#include "cpu/runtime/bands.h"
#include "ops/stats/kernels.h"

typedef struct {
  const GrayPlane *src;
  const GrayDistributions *wanted;
  uint32_t *counters;
  const GrayStatsArea *region; /* the large one at work */
} Job;

/* Below this, going through a table of every level would take longer than the pixels do. */
static bool is_large(const GrayPlane *part) {
  return part->width * part->height >= 1 << 16;
}

static void sum_lines(const GrayPlane *part, uint32_t *restrict columns, uint32_t *restrict rows) {
  const bool swapped = part->swapped;
  const int width = part->width;
  for (int y = 0; y < part->height; y++) {
    const loose_pixel *row = row_of(part, y);
    uint32_t total = 0;
    for (int x = 0; x < width; x++) {
      const pixel level = gray_reorder(row[x], swapped);
      columns[x] += level;
      total += level;
    }
    rows[y] = total;
  }
}

static void count_pixels(const GrayPlane *part, uint32_t bins, int bits,
                         uint32_t *restrict counts) {
  for (int y = 0; y < part->height; y++) {
    const loose_pixel *row = row_of(part, y);
    for (int x = 0; x < part->width; x++)
      counts[gray_histogram_bin(gray_reorder(row[x], part->swapped), bins, bits)]++;
  }
}

static void do_small_regions(const void *context, int first, int end, void *scratch) {
  const Job *job = context;
  const GrayDistributions *wanted = job->wanted;
  for (const GrayStatsArea *region = wanted->regions + first; region < wanted->regions + end;
       region++) {
    const GrayPlane part = gray_crop(job->src, region->box);
    if (wanted->bins && !is_large(&part))
      count_pixels(&part, wanted->bins, wanted->bits, job->counters + region->first_bin);
    if (wanted->profiles && !is_large(&part))
      sum_lines(&part, job->counters + region->first_column, job->counters + region->first_row);
  }
}

static void profile_band(const void *context, int first, int end, void *scratch) {
  const Job *job = context;
  const GrayPlane part = gray_crop(job->src, job->region->box);
  const GrayPlane band = gray_rows(&part, first, end);
  uint32_t *own = memset(scratch, 0, sizeof *own * band.width);
  sum_lines(&band, own, job->counters + job->region->first_row + first);
  for (int x = 0; x < band.width; x++)
    __atomic_fetch_add(&job->counters[job->region->first_column + x], own[x], __ATOMIC_RELAXED);
}

static void do_large_region(GrayRunner *runner, const Job *job, const GrayPlane *part,
                            uint32_t *levels) {
  enum { LEAST_ROWS = 128 }; /* that repay a band's atomic additions */
  const GrayDistributions *wanted = job->wanted;
  if (wanted->bins) {
    uint32_t *counts = job->counters + job->region->first_bin;
    GRAY_VARIANT(histogram)(runner, part, memset(levels, 0, BINS * sizeof *levels));
    for (uint32_t level = 0; level < BINS; level++)
      if (levels[level])
        counts[gray_histogram_bin(level, wanted->bins, wanted->bits)] += levels[level];
  }
  if (wanted->profiles)
    gray_run_bands(runner, &(GrayBands){profile_band, job, part->height, gray_plane_bytes(part),
                                        sizeof(uint32_t) * part->width, LEAST_ROWS});
}

void GRAY_VARIANT(distributions)(GrayRunner *runner, const GrayPlane *src,
                                 const GrayDistributions *wanted, uint32_t *counters) {
  uint32_t *levels = gray_scratch(runner, BINS * sizeof *levels);
  if (!levels)
    return;
  memset(counters, 0, sizeof *counters * wanted->counters);
  Job job = {src, wanted, counters};
  size_t small_cost = 0;
  for (int i = 0; i < wanted->region_count && !gray_runner_is_interrupted(runner); i++) {
    job.region = &wanted->regions[i];
    const GrayPlane part = gray_crop(src, job.region->box);
    if (is_large(&part))
      do_large_region(runner, &job, &part, levels);
    else
      small_cost += 4 * gray_plane_bytes(&part);
  }
  gray_run_bands(runner, &(GrayBands){do_small_regions, &job, wanted->region_count, small_cost});
}
