/* Equalisation by the histogram of a whole frame. */
#include "cpu/histogram/histogram.h"
#include "cpu/runtime/bands.h"
#include "ops/equalize/kernels.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

typedef struct {
  uint32_t bins[BINS];
  /* The output for each level, in the destination's type and order. */
  uint16_t words[BINS];
  uint8_t bytes[BINS];
} Workspace;

/* Turns each count into the weight of the levels up to it. */
static void weigh(const GrayGlobal *rule, uint32_t *bins) {
  int low = 0;
  uint32_t before = 0;
  while (!gray_global_is_lowest(rule, before, bins[low]))
    before += bins[low++];
  int high = low;
  uint32_t occupied = 1;
  while (!gray_global_is_highest(rule, before, bins[high])) {
    before += bins[high++];
    occupied += bins[high] > 0;
  }

  const uint32_t limit = gray_global_limit(rule, occupied);
  uint32_t total = 0;
  for (int level = 0; level < BINS; level++) {
    if (level > low && level <= high)
      total += bins[level] < limit ? bins[level] : limit;
    bins[level] = total;
  }
}

typedef struct {
  const GrayPlane *src, *dst;
  const Workspace *work;
} Job;

/* Returns how many pixels it did. A shuffle looks up 16 levels, and gives 0 where an index has its
 * top bit set, as the saturating sum makes that of every other level. */
static int shuffle_bytes(uint8_t *to, const loose_pixel *from, int width, const uint8_t *curve) {
  int x = 0;
#if defined(__AVX2__) && DEPTH == 8
  for (; x + 32 <= width; x += 32) {
    __m256i levels = _mm256_loadu_si256((const void *)(from + x));
    __m256i found = {};
    UNROLLED(16)
    for (int first = 0; first < BINS; first += 16) {
      const __m256i part =
          _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)(curve + first)));
      found |= _mm256_shuffle_epi8(part, _mm256_adds_epu8(levels, _mm256_set1_epi8(0x70)));
      levels = _mm256_sub_epi8(levels, _mm256_set1_epi8(16));
    }
    _mm256_storeu_si256((void *)(to + x), found);
  }
#endif
  return x;
}

SPECIALISED void look_up(const Job *job, int y, bool bytes, bool swapped) {
  const loose_pixel *from = row_of(job->src, y);
  uint8_t *to = gray_row(job->dst, y);
  const Workspace *work = job->work;
  const int width = job->src->width;
  const int start = bytes ? shuffle_bytes(to, from, width, work->bytes) : 0;
#pragma GCC unroll 8
  for (int x = start; x < width; x++)
    if (bytes)
      to[x] = work->bytes[gray_reorder(from[x], swapped)];
    else
      ((loose_word *)to)[x] = work->words[gray_reorder(from[x], swapped)];
}

static void look_up_band(const void *context, int first, int end, void *scratch) {
  const Job *job = context;
  const int wanted = (job->dst->type == GRAY_U8) + 2 * (DEPTH == 16 && job->src->swapped);
  for (int y = first; y < end; y++) {
    UNROLLED(4)
    for (int variant = 0; variant < 4; variant++)
      if (variant == wanted)
        look_up(job, y, variant % 2, variant / 2);
  }
}

void GRAY_VARIANT(equalize_frame)(GrayRunner *runner, const GrayPlane *src, const GrayPlane *dst,
                                  const GrayGlobal *rule) {
  Workspace *work = gray_scratch(runner, sizeof *work);
  if (!work)
    return;
  memset(work->bins, 0, sizeof work->bins);
  GRAY_VARIANT(histogram)(runner, src, work->bins);
  if (runner->error.kind || gray_runner_is_interrupted(runner))
    return;
  weigh(rule, work->bins);
  const GrayGlobal own = *rule;
  const uint32_t total = work->bins[PIXEL_MAX];
  const int turn = dst->swapped ? 8 : 0;
  for (int level = 0; level < BINS; level++) {
    const uint32_t output = gray_global_output(&own, level, work->bins[level], total);
    work->words[level] = (uint16_t)(output << turn | output >> turn);
    work->bytes[level] = (uint8_t)output;
  }
  const size_t cost = 3 * (size_t)src->width * (size_t)src->height;
  gray_run_bands(runner, &(GrayBands){look_up_band, &(Job){src, dst, work}, src->height, cost});
}
