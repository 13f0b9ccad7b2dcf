/* Measurements of a whole frame. */
#include "cpu/bands.h"
#include "cpu/rows.h"

typedef struct {
  const GrayPlane *src;
  GraySums *sums;
} Sum;

static void sum_band(const void *context, int first, int end, void *scratch) {
  const Sum *job = context;
  const bool swapped = job->src->swapped;
  GraySums band = {0};
  for (int y = first; y < end; y++) {
    const loose_pixel *row = row_of(job->src, y);
    uint32_t sum = 0; /* the longest row just fits */
    uint32_t low = 0;
    uint32_t high = 0;
    for (int x = 0; x < job->src->width; x++) {
      const uint32_t value = gray_reorder(row[x], swapped);
      sum += value;
      low += value * value & 0xffff;
      high += DEPTH == 16 ? value * value >> 16 : 0;
    }
    band.sum += sum;
    band.squares += ((uint64_t)high << 16) + low;
  }
  __atomic_fetch_add(&job->sums->sum, band.sum, __ATOMIC_RELAXED);
  __atomic_fetch_add(&job->sums->squares, band.squares, __ATOMIC_RELAXED);
}

void GRAY_VARIANT(sum)(GrayQueue *queue, const GrayPlane *src, GraySums *sums) {
  *sums = (GraySums){0};
  gray_run_bands(queue,
                 &(GrayBands){sum_band, &(Sum){src, sums}, src->height, gray_plane_bytes(src)});
}
