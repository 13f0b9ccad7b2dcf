/* Distances (ops/mask/distance.h): two passes make the table of gaps, and a third takes the rows.
 */
#include "cpu/runtime/bands.h"
#include "cpu/runtime/words.h"
#include "ops/mask/kernels.h"

enum { SEGMENT = WORDS > 8 ? 32 : 16, SEGMENT_VECTORS = SEGMENT / WORDS };

typedef struct {
  const GrayPlane *src, *dst;
  const GrayRounding *rounding;
  GrayGaps gaps;
} Job;

static ptrdiff_t first_entry(const GrayGaps *gaps, int stretch) {
  return (ptrdiff_t)stretch * gaps->pitch;
}

/* Eight rows at a time, so that the lanes stay as narrow as the pixels. */
static void add_zeros(uint32_t *restrict zeros, const GrayPlane *src, int top) {
  const int width = src->width;
  const uint32_t inside = (1U << gray_min(src->height - top, 8)) - 1;
  const loose_pixel *rows[8];
  for (int i = 0; i < 8; i++)
    rows[i] = clamped_row(src, top + i);
  for (int x = 0; x < width; x++) {
    pixel bits = 0;
    UNROLLED(8)
    for (int i = 0; i < 8; i++)
      bits |= rows[i][x] ? 0 : (pixel)(1 << i);
    zeros[x] |= (bits & inside) << top % GRAY_STRETCH_ROWS;
  }
}

static void zeros_band(const void *context, int first, int end, void *scratch) {
  const Job *job = context;
  for (int stretch = first; stretch < end; stretch++) {
    uint32_t *zeros = job->gaps.zeros + first_entry(&job->gaps, stretch);
    const int bottom = gray_min((stretch + 1) * GRAY_STRETCH_ROWS, job->src->height);
    memset(zeros, 0, (size_t)job->gaps.pitch * sizeof *zeros);
    for (int top = stretch * GRAY_STRETCH_ROWS; top < bottom; top += 8)
      add_zeros(zeros, job->src, top);
  }
}

SPECIALISED void carry(const GrayGaps *gaps, int left, int count, bool is_above) {
  const ptrdiff_t start = first_entry(gaps, is_above ? 0 : gaps->stretches - 1) + left;
  const ptrdiff_t step = is_above ? gaps->pitch : -gaps->pitch;
  uint16_t *carried = (is_above ? gaps->above : gaps->below) + start;
  const uint32_t *zeros = gaps->zeros + start;
  for (int x = 0; x < count; x++)
    carried[x] = GRAY_NO_ZERO;
  for (int i = 1; i < gaps->stretches; i++, carried += step, zeros += step)
    for (int x = 0; x < count; x++)
      carried[x + step] = (uint16_t)gray_carry_gap(zeros[x], carried[x], is_above);
}

/* The items are groups of 32 columns. */
static void carry_band(const void *context, int first, int end, void *scratch) {
  const GrayGaps gaps = ((const Job *)context)->gaps;
  carry(&gaps, 32 * first, 32 * (end - first), true);
  carry(&gaps, 32 * first, 32 * (end - first), false);
}

static void find_gaps(int *restrict to, GrayGaps gaps, int y) {
  const ptrdiff_t start = first_entry(&gaps, y / GRAY_STRETCH_ROWS);
  for (int x = 0; x < gaps.pitch; x++)
    to[x] = gray_gap(gaps.zeros[start + x], gaps.above[start + x], gaps.below[start + x],
                     y % GRAY_STRETCH_ROWS, gaps.beyond);
}

typedef struct {
  int *gaps, *costs, *squares, *levels, *answers;
  int length;
} Row;

enum { ROW_ARRAYS = 5 };

static size_t array_length(const GrayGaps *gaps) {
  return (size_t)gaps->pitch + 32;
}

static Row row_in(int *scratch, const GrayGaps *gaps, int length) {
  const size_t step = array_length(gaps);
  return (Row){scratch, scratch + step, scratch + 2 * step, scratch + 3 * step, scratch + 4 * step,
               length};
}

SPECIALISED Words lesser(Words a, Words b) {
#if defined(__AVX512BW__)
  return (Words)_mm512_min_epi32((__m512i)a, (__m512i)b);
#elif defined(__AVX2__)
  return (Words)_mm256_min_epi32((__m256i)a, (__m256i)b);
#else
  return (a & (a < b)) | (b & ~(a < b));
#endif
}

/* In every lane. */
SPECIALISED Words least_lane(Words words) {
  UNROLLED(4)
  for (int distance = WORDS / 2; distance > 0; distance /= 2)
    words = lesser(words, pick(&words, counting_from(0) ^ distance));
  return words;
}

/* A best column for x. Trying a few more than first..last does no harm. */
SPECIALISED int search(const Row *row, int x, int first, int last) {
  first &= -WORDS;
  Words line = counting_from(first) * (-2 * x);
  Words best = load_words(row->costs + first) + line;
  Words starts = (Words){} + first;
  Words start = starts;
  for (int i = first + WORDS; i <= last; i += WORDS) {
    line -= 2 * WORDS * x;
    start += WORDS;
    const Words cost = load_words(row->costs + i) + line;
    starts ^= (starts ^ start) & (cost < best);
    best = lesser(best, cost);
  }
  const int lane = __builtin_ctz(negative_lanes(best == least_lane(best)));
  return starts[lane] + lane;
}

SPECIALISED int search_long(const Row *row, int x, int first, int last) {
  int64_t best = INT64_MAX; /* a square, and below it 16 bits of its column */
  for (int64_t i = first; i <= last; i++) {
    const int64_t own = ((int64_t)row->gaps[i] * row->gaps[i] + (x - i) * (x - i)) << 16 | i;
    best = own < best ? own : best;
  }
  return (int)(best & 0xffff);
}

/* A frame too long for costs that are ints has an anchor at every pixel. `answers` starts one
 * before the first anchor, and ends one after the last. */
SPECIALISED void answer_anchors(const Row *row, bool is_long) {
  const int spacing = is_long ? 1 : SEGMENT;
  const int end = row->length / spacing + 1;
  int *answers = row->answers;
  answers[0] = 0;
  answers[end] = row->length - 1;
  for (int step = gray_first_step(end); step > 0; step /= 2)
    for (int anchor = step; anchor < end; anchor += 2 * step) {
      const int x = (anchor - 1) * spacing;
      /* No column is better that is further off than x's own zero. */
      const int first = gray_max(answers[anchor - step], x - row->gaps[x]);
      const int last = gray_min(answers[gray_min(anchor + step, end)], x + row->gaps[x]);
      answers[anchor] = first >= last ? first
                        : is_long     ? search_long(row, x, first, last)
                                      : search(row, x, first, last);
    }
}

SPECIALISED void measure_segment(const Row *row, int left, int first, int last) {
  Words slopes[SEGMENT_VECTORS];
  Words lines[SEGMENT_VECTORS];
  Words best[SEGMENT_VECTORS];
  UNROLLED(4)
  for (int v = 0; v < SEGMENT_VECTORS; v++) {
    slopes[v] = counting_from(left + v * WORDS) * -2;
    lines[v] = slopes[v] * first;
    best[v] = lines[v] + row->costs[first];
  }
  for (int i = first + 1; i <= last; i++) {
    UNROLLED(4)
    for (int v = 0; v < SEGMENT_VECTORS; v++) {
      lines[v] += slopes[v];
      best[v] = lesser(best[v], lines[v] + row->costs[i]);
    }
  }
  UNROLLED(4)
  for (int v = 0; v < SEGMENT_VECTORS; v++) {
    const Words x = counting_from(left + v * WORDS);
    store_words(row->squares + left + (ptrdiff_t)v * WORDS, best[v] + x * x);
  }
}

SPECIALISED bool is_all_zeros(const int *gaps) {
  Words any = {};
  for (int i = 0; i < SEGMENT; i += WORDS)
    any |= load_words(gaps + i);
  return !negative_lanes(-any);
}

static void measure_row(Row row) {
  for (int x = 0; x < row.length; x++)
    row.costs[x] = row.gaps[x] * row.gaps[x] + x * x;
  answer_anchors(&row, false);
  for (int left = 0, anchor = 1; left < row.length; left += SEGMENT, anchor++)
    if (is_all_zeros(row.gaps + left))
      memset(row.squares + left, 0, SEGMENT * sizeof(int));
    else
      measure_segment(&row, left, row.answers[anchor], row.answers[anchor + 1]);
}

/* Vectors round what is plain, and the table is read only for the few groups with a doubt. */
static void round_row(int *restrict levels, const int *restrict squares, int length,
                      GrayRounding rounding) {
  enum { GROUP = 32 };
  for (int left = 0; left < length; left += GROUP, levels += GROUP, squares += GROUP) {
    int doubts = 0;
    for (int i = 0; i < GROUP; i++) {
      const float rough = gray_rough_level(&rounding, (float)squares[i]);
      levels[i] = (int)(rough + 0.5F);
      doubts |= gray_is_near_half(rough);
    }
    for (int i = 0; doubts && i < GROUP; i++)
      levels[i] = gray_distance_level(&rounding, squares[i],
                                      gray_rough_level(&rounding, (float)squares[i]));
  }
}

static void measure_long_row(Row row, const GrayRounding *rounding) {
  answer_anchors(&row, true);
  for (int x = 0; x < row.length; x++) {
    const int64_t i = row.answers[x + 1];
    const int64_t square = (int64_t)row.gaps[i] * row.gaps[i] + (x - i) * (x - i);
    row.levels[x] =
        rounding ? gray_distance_level(rounding, square, gray_rough_level(rounding, (float)square))
                 : (int)(uint32_t)(square < UINT32_MAX ? square : UINT32_MAX);
  }
}

static void write_row(const GrayPlane *dst, int y, const int *restrict values) {
  const int width = dst->width;
  if (dst->type == GRAY_U8) {
    uint8_t *restrict to = gray_row(dst, y);
    for (int x = 0; x < width; x++)
      to[x] = (uint8_t)values[x];
  } else if (dst->type == GRAY_U16) {
    loose_word *restrict to = gray_row(dst, y);
    const int turn = dst->swapped ? 8 : 0;
    for (int x = 0; x < width; x++)
      to[x] = (uint16_t)(values[x] << turn | values[x] >> turn);
  } else {
    memcpy(gray_row(dst, y), values, (size_t)width * sizeof *values);
  }
}

static bool has_zero(const Row *row, int beyond) {
  int least = beyond;
  for (int x = 0; x < row->length; x++)
    least = gray_min(least, row->gaps[x]);
  return least < beyond;
}

static void rows_band(const void *context, int first, int end, void *scratch) {
  const Job *job = context;
  const bool is_long = !gray_costs_are_small(&job->gaps);
  const Row row = row_in(scratch, &job->gaps, is_long ? job->src->width : job->gaps.pitch);
  find_gaps(row.gaps, job->gaps, first);
  if (!has_zero(&row, job->gaps.beyond)) {
    for (int x = 0; x < row.length; x++)
      row.levels[x] = job->rounding ? job->rounding->white : (int)UINT32_MAX;
    for (int y = first; y < end; y++)
      write_row(job->dst, y, row.levels);
    return;
  }
  for (int y = first; y < end; y++) {
    find_gaps(row.gaps, job->gaps, y);
    if (is_long)
      measure_long_row(row, job->rounding);
    else
      measure_row(row);
    if (!is_long && job->rounding)
      round_row(row.levels, row.squares, row.length, *job->rounding);
    write_row(job->dst, y, is_long || job->rounding ? row.levels : row.squares);
  }
}

void GRAY_VARIANT(distance)(GrayRunner *runner, const GrayPlane *src, const GrayPlane *dst,
                            GrayGaps gaps, const GrayRounding *rounding) {
  const Job job = {src, dst, rounding, gaps};
  const size_t pixels = (size_t)gaps.pitch * (size_t)src->height;
  const size_t row_bytes = ROW_ARRAYS * array_length(&gaps) * sizeof(int);
  gray_run_bands(runner, &(GrayBands){zeros_band, &job, gaps.stretches, pixels, 1, 1});
  gray_run_bands(runner, &(GrayBands){carry_band, &job, gaps.pitch / 32, pixels / 2, 1, 8});
  gray_run_bands(runner, &(GrayBands){rows_band, &job, src->height, 16 * pixels, row_bytes, 4});
}
