/* Measurements of a whole frame. */
#include "cpu/bands.h"
#include "cpu/rows.h"

#include <pthread.h>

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

enum {
  BINS = PIXEL_MAX + 1,
  WORD_PIXELS = 8 / sizeof(pixel),
  TABLES = DEPTH == 8 ? WORD_PIXELS : 1,
  TABLE_PITCH = BINS + 16
};

typedef struct {
  GrayPlane src;
  uint32_t *bins;
  pthread_mutex_t *lock;
} Histogram;

/* Counting the same bin twice running has to wait for the first count. So each byte of a word has a
 * table of its own, and a word of one level is counted at once. Bins are in stored byte order. */
static void count_row(uint32_t *restrict tables, const loose_pixel *restrict row, int width) {
  int x = 0;
  for (; x + WORD_PIXELS <= width; x += WORD_PIXELS) {
    uint64_t word;
    memcpy(&word, (const void *)(row + x), sizeof word);
    if (DEPTH == 16 && word == (word << 16 | word >> 48)) {
      tables[(pixel)word] += WORD_PIXELS;
      continue;
    }
#pragma GCC unroll 8
    for (int i = 0; i < WORD_PIXELS; i++)
      tables[i % TABLES * TABLE_PITCH + (pixel)(word >> i * DEPTH)]++;
  }
  for (; x < width; x++)
    tables[row[x]]++;
}

static void histogram_band(const void *context, int first, int end, void *scratch) {
  const Histogram *job = context;
  uint32_t *restrict tables = memset(scratch, 0, sizeof(uint32_t) * TABLES * TABLE_PITCH);
  uint32_t *restrict bins = job->bins;
  for (int y = first; y < end; y++)
    count_row(tables, row_of(&job->src, y), job->src.width);
  pthread_mutex_lock(job->lock);
  for (int table = 0; table < TABLES; table++)
    for (int bin = 0; bin < BINS; bin++)
      bins[bin] += tables[table * TABLE_PITCH + bin];
  pthread_mutex_unlock(job->lock);
}

void GRAY_VARIANT(judge)(GrayQueue *queue, const GrayPlane *src, GrayQuestion question,
                         GrayAnalysis *analysis) {
  pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  const Histogram job = {gray_crop(src, question.box), analysis->bins, &lock};
  const size_t cost = (size_t)job.src.width * (size_t)job.src.height * (DEPTH == 8 ? 4 : 1);
  gray_run_bands(queue, &(GrayBands){histogram_band, &job, job.src.height, cost,
                                     sizeof(uint32_t) * TABLES * TABLE_PITCH,
                                     job.src.height / gray_queue_threads(queue, cost)});
  if (queue->error.kind)
    return;
  GraySummary all = gray_summary_of(0, 0);
  for (int bin = 0; bin < BINS; bin++) {
    const uint32_t own = job.bins[gray_reorder((pixel)bin, src->swapped)];
    if (own)
      all = gray_summary_join(all, gray_summary_of(bin, own));
  }
  GrayChoice best = gray_no_choice();
  uint32_t count = 0;
  unsigned long long sum = 0;
  for (int bin = gray_max(all.lowest - 1, 0); bin <= gray_min(all.highest + 1, PIXEL_MAX); bin++) {
    uint32_t *own = &job.bins[gray_reorder((pixel)bin, src->swapped)];
    count += *own;
    sum += (unsigned long long)*own * (uint32_t)bin;
    const GrayChoice choice = gray_vote(&question, &all, bin, *own, count, sum);
    if (choice.score >= best.score * 0.999)
      best = gray_prefer(&question, &all, best, choice);
    *own = 0;
  }
  gray_conclude(&question, &all, best, &analysis->verdict);
}
