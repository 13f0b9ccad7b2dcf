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

enum { BINS = PIXEL_MAX + 1, WORD_PIXELS = 8 / sizeof(pixel) };

typedef struct {
  GrayPlane src;
  uint32_t *bins;
  pthread_mutex_t *lock;
  size_t band_bytes;
} Histogram;

/* Counting is bound by its stores, so it goes by words of 16 bits: one pixel, or two. A count has
 * to wait for the last one of its bin, so where neighbours are often equal, each of four has a
 * table of its own; where nearly all are, four are counted at once. Bins are in stored byte order.
 */
enum { TABLE_PITCH = 65536 + 16, MOST_TABLES = 4 };

typedef struct {
  uint32_t bins[DEPTH == 8 ? BINS : 1]; /* of single bytes */
  uint32_t words[MOST_TABLES * TABLE_PITCH];
} Counts;

SPECIALISED void count_words(uint32_t *restrict words, const loose_pixel *restrict row, int width,
                             int tables) {
  for (int x = 0; x < width; x += WORD_PIXELS) {
    uint64_t four;
    memcpy(&four, (const void *)(row + x), sizeof four);
    if (tables == 1 && four == (four << 16 | four >> 48)) {
      words[(uint16_t)four] += 4;
      continue;
    }
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++)
      words[i % tables * TABLE_PITCH + (uint16_t)(four >> 16 * i)]++;
  }
}

/* Leaves all counts in the first table and, for bytes, in `bins`. */
static void fold_words(Counts *counts, int tables) {
  for (ptrdiff_t table = 1; table < tables; table++)
    for (int word = 0; word < 65536; word++)
      counts->words[word] += counts->words[table * TABLE_PITCH + word];
#if DEPTH == 8
  for (ptrdiff_t high = 0; high < (tables ? BINS : 0); high++) {
    uint32_t total = 0;
    for (int low = 0; low < BINS; low++) {
      counts->bins[low] += counts->words[high * BINS + low];
      total += counts->words[high * BINS + low];
    }
    counts->bins[high] += total;
  }
#endif
}

/* Clearing and folding a table takes as long as counting some 60,000 words. */
static int most_tables(const Histogram *job) {
  return job->band_bytes >= 1 << 20 ? MOST_TABLES : DEPTH == 16 || job->band_bytes >= 1 << 17;
}

static size_t counts_bytes(int tables) {
  return offsetof(Counts, words) + sizeof(uint32_t) * TABLE_PITCH * (size_t)tables;
}

static bool often_repeats(const GrayPlane *band) {
  const loose_word *row = gray_row(band, band->height / 2);
  const int words = (int)gray_row_bytes(band) / 2;
  int repeats = 0;
  for (int i = 1; i < words; i++)
    repeats += row[i] == row[i - 1];
  return repeats > words / 8 && repeats < words - words / 16;
}

static void histogram_band(const void *context, int first, int end, void *scratch) {
  const Histogram *job = context;
  const int width = job->src.width;
  const GrayPlane band = gray_rows(&job->src, first, end);
  const int tables = gray_min(most_tables(job), often_repeats(&band) ? MOST_TABLES : 1);
  const int in_words = tables ? width - width % WORD_PIXELS : 0;
  Counts *counts = memset(scratch, 0, counts_bytes(tables));
  uint32_t *own = DEPTH == 8 ? counts->bins : counts->words;
  for (int y = first; y < end; y++) {
    const loose_pixel *row = row_of(&job->src, y);
    if (tables == 1)
      count_words(counts->words, row, in_words, 1);
    else
      count_words(counts->words, row, in_words, MOST_TABLES);
    for (int x = in_words; x < width; x++)
      own[row[x]]++;
  }
  fold_words(counts, tables);
  uint32_t *restrict bins = job->bins;
  pthread_mutex_lock(job->lock);
  for (int bin = 0; bin < BINS; bin++)
    bins[bin] += own[bin];
  pthread_mutex_unlock(job->lock);
}

/* Real frames leave most 16-bit levels empty, and those are passed over a row at a time. */
static GraySummary summarise(const uint32_t *bins) {
  enum { ROW = 256 };
  GraySummary all = gray_summary_of(0, 0);
  for (int start = 0; start < BINS; start += ROW) {
    uint32_t any = 0;
    for (int i = 0; i < ROW; i++)
      any |= bins[start + i];
    for (int bin = start; any && bin < start + ROW; bin++)
      all = gray_summary_join(all, gray_summary_of(bin, bins[bin]));
  }
  return all;
}

/* Exchanges each bin with the one of its bytes swapped. */
static void reorder_bins(uint32_t *bins) {
  for (int bin = 0; bin < BINS; bin++) {
    const int other = gray_reorder((pixel)bin, true);
    const uint32_t own = bins[bin];
    if (other > bin) {
      bins[bin] = bins[other];
      bins[other] = own;
    }
  }
}

void GRAY_VARIANT(judge)(GrayQueue *queue, const GrayPlane *src, GrayQuestion question,
                         GrayAnalysis *analysis) {
  pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  const GrayPlane part = gray_crop(src, question.box);
  const size_t cost = (size_t)part.width * (size_t)part.height * (DEPTH == 8 ? 4 : 1);
  const int threads = gray_queue_threads(queue, cost);
  const Histogram job = {part, analysis->bins, &lock, gray_plane_bytes(&part) / (size_t)threads};
  gray_run_bands(queue, &(GrayBands){histogram_band, &job, part.height, cost,
                                     counts_bytes(most_tables(&job)), part.height / threads});
  if (queue->error.kind)
    return;
  if (src->swapped)
    reorder_bins(job.bins);
  const GraySummary all = summarise(job.bins);
  GrayChoice best = gray_no_choice();
  uint32_t count = 0;
  unsigned long long sum = 0;
  for (int bin = gray_max(all.lowest - 1, 0); bin <= gray_min(all.highest + 1, PIXEL_MAX); bin++) {
    uint32_t *own = &job.bins[bin];
    count += *own;
    sum += (unsigned long long)*own * (uint32_t)bin;
    const GrayChoice choice = gray_vote(&question, &all, bin, *own, count, sum);
    if (choice.score >= best.score * 0.999)
      best = gray_prefer(&question, &all, best, choice);
    *own = 0;
  }
  gray_conclude(&question, &all, best, &analysis->verdict);
}
