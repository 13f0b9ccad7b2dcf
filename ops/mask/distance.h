/* The exact Euclidean distance to the nearest zero pixel, in the two phases of T. Saito and
 * J. Toriwaki, "New algorithms for Euclidean distance transformation", 1994.
 *
 * Down each column, a pixel's gap is its distance to the nearest zero there. It is read from a
 * table that has two words for each stretch of 32 rows.
 *
 * Along each row, the square at x is the least gap(i)² + (x - i)² over all columns i. That is
 * x² + cost(i) - 2xi, where cost(i) = gap(i)² + i². A best i never moves left as x moves right,
 * whichever of equal ones is taken. So the row is cut into segments, the first pixel of each is an
 * anchor, and:
 * - The middle anchor searches the whole row. Those at the quarters each search one side of its
 *   answer, and so on. Each round reads the row once.
 * - A segment's pixels all try every column between the answers of the anchors on each side.
 * Neither step keeps a stack, both are the same work for every lane, and their sum hardly depends
 * on the picture. */
#pragma once

#include "core/backend.h"
#include "core/table.h"

#include <math.h>
#include <string.h>

enum { GRAY_STRETCH_ROWS = 32, GRAY_NO_ZERO = 0xffff };

/* Rows of `pitch` entries, one row for each stretch. Columns beyond the frame have no zeros. */
typedef struct {
  uint32_t *zeros; /* a bit for each row of the stretch */
  uint16_t *above; /* from its first row up to a zero, or GRAY_NO_ZERO */
  uint16_t *below; /* from its last row down to one, likewise */
  int pitch;       /* a multiple of 32 */
  int stretches;
  int beyond; /* more than any distance in the frame. It is the gap in a column with no zero */
} GrayGaps;

/* Whether every cost, square and 2xi fits an int. */
GRAY_INLINE bool gray_costs_are_small(const GrayGaps *gaps) {
  const int64_t across = (int64_t)gaps->pitch * gaps->pitch;
  return across + (int64_t)gaps->beyond * gaps->beyond < INT32_MAX && 2 * across < INT32_MAX;
}

/* The place of the highest bit, for a word in which no two bits are neighbours and which therefore
 * cannot round up. Unlike a count of zeros, this has a vector instruction everywhere. */
GRAY_INLINE int gray_exponent(uint32_t bits) {
  const float real = (float)(int32_t)bits;
  memcpy(&bits, &real, sizeof bits);
  return (int)(bits >> 23 & 255) - 127;
}

/* From a row of a stretch, which may be its last, to the nearest zero before that row. */
GRAY_INLINE int gray_gap_up(uint32_t zeros, int above, int row, int beyond) {
  const uint32_t earlier = zeros & ((1U << row) - 1);
  const int inside = row - gray_exponent(earlier & ~(earlier >> 1));
  const int outside = above == GRAY_NO_ZERO ? beyond : row + above;
  return earlier ? inside : outside;
}

/* To the nearest in that row or after it. */
GRAY_INLINE int gray_gap_down(uint32_t zeros, int below, int row, int beyond) {
  const uint32_t later = zeros >> row;
  const int inside = gray_exponent(later & -later);
  const int outside = below == GRAY_NO_ZERO ? beyond : GRAY_STRETCH_ROWS - 1 - row + below;
  return later ? inside : outside;
}

GRAY_INLINE int gray_gap(uint32_t zeros, int above, int below, int row, int beyond) {
  return gray_min(gray_gap_up(zeros, above, row, beyond), gray_gap_down(zeros, below, row, beyond));
}

/* A stretch's `above` or `below`, from the same entry of the stretch on that side and its zeros. */
GRAY_INLINE int gray_carry_gap(uint32_t zeros, int carried, bool is_above) {
  const int far = GRAY_NO_ZERO;
  const int up = zeros >> 31 ? 0 : gray_gap_up(zeros, carried, GRAY_STRETCH_ROWS - 1, far);
  return gray_min((is_above ? up : gray_gap_down(zeros, carried, 0, far)) + 1, far);
}

/* The first round's step between anchors: the greatest power of two under `segments`, or 0. */
GRAY_INLINE int gray_first_step(int segments) {
  int step = 1;
  while (step < segments)
    step *= 2;
  return step / 2;
}

/* Squares to levels: floor(scale * sqrt(square) + 0.5) as doubles give it, up to white. */
typedef struct {
  float scale;
  int white;
  int top;              /* no distance in the frame gives a higher level */
  const int64_t *rises; /* for each level under `top`, the least square that gives a higher one */
} GrayRounding;

/* Gives the table that `rises` must point to. */
GrayTable gray_rounding_init(GrayRounding *rounding, const GrayPlane *frame, double scale,
                             int white);

/* Within a few parts in ten million, and the backends need not agree on those. */
GRAY_INLINE float gray_rough_level(const GrayRounding *rounding, float square) {
#ifdef __CUDA_ARCH__
  asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(square));
#else
  square = sqrtf(square);
#endif
  const float level = rounding->scale * square;
  return level < (float)rounding->top ? level : (float)rounding->top;
}

GRAY_INLINE bool gray_is_near_half(float level) {
  return fabsf(level - (float)(int)level - 0.5F) <= 1e-6F * level;
}

GRAY_INLINE int gray_distance_level(const GrayRounding *rounding, int64_t square, float rough) {
  return gray_is_near_half(rough) ? (int)rough + (square >= rounding->rises[(int)rough])
                                  : (int)(rough + 0.5F);
}

/* `dst` has either depth. */
void gray_distance(GrayRunner *runner, const GrayPlane *src, const GrayPlane *dst,
                   const GrayRounding *rounding);

/* Fills `squares`, a plane of GRAY_F32's size such as gray_scratch_plane gives, with each pixel's
 * squared distance as a uint32_t. They saturate, and all are UINT32_MAX if `src` has no zero. The
 * scratch that this takes is given back. */
void gray_squared_distance(GrayRunner *runner, const GrayPlane *src, const GrayPlane *squares);
