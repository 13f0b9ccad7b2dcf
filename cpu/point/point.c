/* Operations in which a pixel depends on at most the one beneath it. */
#include "ops/point/point.h"
#include "cpu/point/byte_ramp.h"
#include "cpu/runtime/bands.h"
#include "cpu/runtime/rows.h"
#include "ops/point/kernels.h"

typedef struct {
  const GrayPlane *src, *dst;
  pixel level, value;
} Point;

static void run_rows(GrayRunner *runner, GrayBand band, const Point *point) {
  gray_run_bands(runner, &(GrayBands){.run = band,
                                      .context = point,
                                      .items = point->dst->height,
                                      .cost = gray_plane_bytes(point->dst)});
}

/* Rows with no gap between them are quicker as one. */
static int rows_at_once(const GrayPlane *plane, int rows) {
  return plane->stride == (ptrdiff_t)gray_row_bytes(plane) ? rows : 1;
}

static void copy_band(const void *context, int first, int end, void *scratch) {
  const Point *point = context;
  const int rows = rows_at_once(point->src, rows_at_once(point->dst, end - first));
  for (int y = first; y < end; y += rows)
    copy_row(row_of(point->dst, y), row_of(point->src, y), rows * point->dst->width,
             point->src->swapped != point->dst->swapped);
}

void GRAY_VARIANT(copy)(GrayRunner *runner, const GrayPlane *src, const GrayPlane *dst) {
  run_rows(runner, copy_band, &(Point){.src = src, .dst = dst});
}

/* As in memset, a string instruction spares a long run the reading of each cache line. */
static void fill_run(loose_pixel *run, int count, pixel value) {
#if DEPTH == 16 && defined(__x86_64__)
  size_t left = (size_t)count;
  if (count >= 1 << 17 && (uintptr_t)run % 2 == 0) {
    __asm__ volatile("rep stosw" : "+D"(run), "+c"(left) : "a"(value) : "memory");
    return;
  }
#endif
  fill_row(run, count, value);
}

static void fill_band(const void *context, int first, int end, void *scratch) {
  const Point *point = context;
  const int rows = rows_at_once(point->dst, end - first);
  for (int y = first; y < end; y += rows)
    fill_run(row_of(point->dst, y), rows * point->dst->width, point->value);
}

void GRAY_VARIANT(fill)(GrayRunner *runner, const GrayPlane *dst, int value) {
  run_rows(runner, fill_band,
           &(Point){.dst = dst, .value = gray_reorder((pixel)value, dst->swapped)});
}

/* The rules whose output may have either depth. */
typedef enum { MASK_BINARY, MASK_ANY, STRETCH } Rule;

typedef struct {
  const GrayPlane *src, *dst;
  Rule rule;
  GrayThresholdRule mask;
  GrayStretch stretch;
  ByteRamp bytes;
} Mapping;

SPECIALISED void map_row(const Mapping *shared, void *restrict to, const loose_pixel *restrict from,
                         Rule rule, int depth, bool swaps) {
  const Mapping mapping = *shared; /* a copy that the stores cannot alias */
  const int width = mapping.dst->width;
  const bool src_swapped = swaps && mapping.src->swapped;
  const bool dst_swapped = swaps && mapping.dst->swapped;
  for (int x = 0; x < width; x++) {
    const pixel value = gray_reorder(from[x], src_swapped);
    const uint16_t result =
        rule <= MASK_ANY ? gray_thresholded(&mapping.mask, value, rule == MASK_BINARY)
        : depth == 8     ? byte_ramp_at(&mapping.bytes, value)
                         : (uint16_t)gray_ramp_at(&mapping.stretch.ramp, value, false);
    if (depth == 8)
      ((uint8_t *)to)[x] = (uint8_t)result;
    else
      ((loose_word *)to)[x] = dst_swapped ? (uint16_t)(result << 8 | result >> 8) : result;
  }
}

SPECIALISED void map_rows(const Mapping *mapping, int first, int end, Rule rule) {
  const bool swaps = mapping->src->swapped || mapping->dst->swapped;
  for (int y = first; y < end; y++) {
    UNROLLED(4)
    for (int variant = 0; variant < 4; variant++)
      if (variant == gray_depth(mapping->dst) / 16 * 2 + swaps)
        map_row(mapping, gray_row(mapping->dst, y), row_of(mapping->src, y), rule,
                variant & 2 ? 16 : 8, variant & 1);
  }
}

/* Where memory is the limit, stores of 64 bytes are up to a tenth slower than those of 32. */
#if defined(__AVX512BW__) && !defined(__clang__)
#define NARROW_STORES __attribute__((target("prefer-vector-width=256")))
#else
#define NARROW_STORES
#endif

NARROW_STORES static void mask_band(const void *context, int first, int end, void *scratch) {
  const Mapping *mapping = context;
  if (mapping->rule == MASK_BINARY)
    map_rows(mapping, first, end, MASK_BINARY);
  else
    map_rows(mapping, first, end, MASK_ANY);
}

static void stretch_band(const void *context, int first, int end, void *scratch) {
  map_rows(context, first, end, STRETCH);
}

void GRAY_VARIANT(threshold)(GrayRunner *runner, const GrayPlane *src, const GrayPlane *dst,
                             GrayThreshold mask, const GrayQueryResult *answer) {
  const Mapping mapping = {src, dst, mask.mode == GRAY_THRESHOLD_BINARY ? MASK_BINARY : MASK_ANY,
                           gray_threshold_rule(mask, answer)};
  gray_run_bands(runner, &(GrayBands){mask_band, &mapping, dst->height, gray_plane_bytes(src)});
}

/* Looking levels up does not vectorise, so it is kept apart from the ramp, which does. */
static void curve_band(const void *context, int first, int end, void *scratch) {
  const Mapping *mapping = context;
  const GrayPlane *dst = mapping->dst;
  const uint16_t *curve = mapping->stretch.curve;
  const int width = dst->width;
  uint16_t *levels = scratch;
  Mapping ramp = *mapping;
  const GrayPlane one_row = gray_plane(levels, 0, width, dst->height, GRAY_U16);
  ramp.dst = &one_row;
  for (int y = first; y < end; y++) {
    stretch_band(&ramp, y, y + 1, NULL);
    void *to = gray_row(dst, y);
    const int turn = dst->swapped ? 8 : 0;
    if (gray_depth(dst) == 8)
#pragma GCC unroll 4
      for (int x = 0; x < width; x++)
        ((uint8_t *)to)[x] = (uint8_t)curve[levels[x]];
    else
      for (int x = 0; x < width; x++)
        ((loose_word *)to)[x] = (uint16_t)(curve[levels[x]] << turn | curve[levels[x]] >> turn);
  }
}

void GRAY_VARIANT(stretch)(GrayRunner *runner, const GrayPlane *src, const GrayPlane *dst,
                           GrayStretch stretch, const GrayQueryResult *answer) {
  if (runner->error.kind || gray_runner_is_interrupted(runner)) /* there may be no answer */
    return;
  if (answer)
    stretch.ramp = answer->ramp;
  const Mapping mapping = {src, dst, STRETCH, .stretch = stretch, byte_ramp_of(&stretch.ramp)};
  gray_run_bands(runner, &(GrayBands){stretch.curve ? curve_band : stretch_band, &mapping,
                                      dst->height, gray_plane_bytes(src) * (stretch.curve ? 16 : 4),
                                      (size_t)dst->width * sizeof(uint16_t)});
}

typedef struct {
  const GrayPlane *src, *dst;
  const GrayFlatfield *field;
  GrayFlatfieldRule rule;
} Flattening;

SPECIALISED void flatten_rows(const Flattening *job, int first, int end, int src_turn,
                              int dst_turn) {
  const GrayFlatfield *field = job->field;
  const GrayFlatfieldRule rule = job->rule; /* a copy that the stores cannot alias */
  const int width = job->dst->width;
  for (int y = first; y < end; y++) {
    loose_pixel *restrict to = row_of(job->dst, y);
    const loose_pixel *restrict from = row_of(job->src, y);
    const float *dark = gray_row(&field->dark, gray_min(y, field->dark.height - 1));
    const float *signal = gray_row(&field->signal, gray_min(y, field->signal.height - 1));
    for (int x = 0; x < width; x++)
      to[x] = turned(gray_flatten(&rule, turned(from[x], src_turn), dark[x], signal[x]), dst_turn);
  }
}

static void flatfield_band(const void *context, int first, int end, void *scratch) {
  const Flattening *job = context;
  if (turn_of(job->src) || turn_of(job->dst))
    flatten_rows(job, first, end, turn_of(job->src), turn_of(job->dst));
  else
    flatten_rows(job, first, end, 0, 0);
}

void GRAY_VARIANT(flatfield)(GrayRunner *runner, const GrayPlane *src, const GrayPlane *dst,
                             const GrayFlatfield *field) {
  const Flattening job = {src, dst, field, gray_flatfield_rule(field)};
  gray_run_bands(runner,
                 &(GrayBands){flatfield_band, &job, dst->height, 16 * gray_plane_bytes(dst)});
}

static void shift_band(const void *context, int first, int end, void *scratch) {
  const Point point = *(const Point *)context;
  const bool src_swapped = point.src->swapped;
  const bool dst_swapped = point.dst->swapped;
  const int width = point.dst->width;
  for (int y = first; y < end; y++) {
    loose_pixel *restrict to = row_of(point.dst, y);
    const loose_pixel *restrict from = row_of(point.src, y);
    for (int x = 0; x < width; x++)
      to[x] = gray_reorder(gray_shift(gray_reorder(from[x], src_swapped), point.level, point.value),
                           dst_swapped);
  }
}

void GRAY_VARIANT(shift)(GrayRunner *runner, const GrayPlane *src, const GrayPlane *dst, int white,
                         int bits) {
  run_rows(runner, white == PIXEL_MAX && bits == 0 ? copy_band : shift_band,
           &(Point){src, dst, (pixel)white, (pixel)bits});
}

void GRAY_VARIANT(clear_outside)(GrayRunner *runner, const GrayPlane *dst, GrayBox keep) {
  const int left = gray_clamp(keep.left, 0, dst->width);
  const int right = gray_clamp(keep.right, left, dst->width);
  for (int y = 0; y < dst->height; y++) {
    fill_row(row_of(dst, y), y >= keep.top && y < keep.bottom ? left : right, 0);
    fill_row(row_of(dst, y) + right, dst->width - right, 0);
  }
}
