/* The lower hull of one line (ops/hull.h). The usual scan mispredicts a branch at almost every
 * sample, so vectorised passes first remove the samples that are plainly hidden. */
#pragma once

#include "ops/hull.h"
#include "ops/pixel.h"

#include <string.h>
#ifdef __AVX2__
#include <immintrin.h>
#endif

enum { HULL_MARGIN = 32 }; /* entries of room before and after each array */

typedef struct {
  int *values;       /* the line */
  int *at, *heights; /* the vertices */
  int *hidden;       /* -1 or 0 for each */
  int count;
} Hull;

static inline GrayVertex vertex_of(const Hull *hull, int index) {
  return (GrayVertex){hull->at[index], hull->heights[index]};
}

/* Moves the entries that are not hidden to the front. With no `at`, they are the line's samples. */
static inline void compact(Hull *hull, const int *at, const int *heights) {
  int *to_at = hull->at;
  int *to_heights = hull->heights;
  const int *hidden = hull->hidden;
  const int count = hull->count;
  int i = 0;
  int kept = 0;
#ifdef __AVX2__
  for (; i + 8 <= count; i += 8) {
    const unsigned keep = 255 ^ _mm256_movemask_ps(_mm256_loadu_ps((const float *)hidden + i));
    const uint64_t places =
        _pext_u64(0x0706050403020100, _pdep_u64(keep, 0x0101010101010101) * 255);
    const __m256i order = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128((long long)places));
    _mm256_storeu_si256(
        (__m256i *)(to_at + kept),
        at ? _mm256_permutevar8x32_epi32(_mm256_loadu_si256((const __m256i *)(at + i)), order)
           : _mm256_add_epi32(order, _mm256_set1_epi32(i)));
    _mm256_storeu_si256(
        (__m256i *)(to_heights + kept),
        _mm256_permutevar8x32_epi32(_mm256_loadu_si256((const __m256i *)(heights + i)), order));
    kept += __builtin_popcount(keep);
  }
#endif
  for (; i < count; i++) {
    to_at[kept] = at ? at[i] : i;
    to_heights[kept] = heights[i];
    kept += 1 + hidden[i];
  }
  hull->count = kept;
}

static inline void sieve_samples(Hull *hull, GraySieve sieve, int length) {
  int *restrict values = hull->values;
  int *restrict hidden = hull->hidden;
  for (int i = 1; i <= HULL_MARGIN; i++)
    values[-i] = values[length - 1 + i] = 1 << 29; /* so high that it hides nothing */
  for (int i = 0; i < length; i++) {
    int any = 0;
    UNROLLED(8)
    for (int step = 0; step < GRAY_SIEVE_STEPS; step++)
      any |= -gray_sieve_hides(&sieve, step, values[i - gray_sieve_distance(step)], values[i],
                               values[i + gray_sieve_distance(step)]);
    hidden[i] = any;
  }
  hull->count = length;
  compact(hull, NULL, values);
}

/* gray_is_hidden in floats. The margin exceeds their rounding, so it never removes a vertex. */
static inline int surely_hidden(const int *at, const int *heights, int before, int after,
                                float bend) {
  const float left = (float)(at[0] - at[-before]);
  const float right = (float)(at[after] - at[0]);
  const float over_left = (float)(heights[0] - heights[-before]) * right;
  const float over_right = (float)(heights[0] - heights[after]) * left;
  const float margin = (__builtin_fabsf(over_left) + __builtin_fabsf(over_right)) * 1e-6F;
  return -(over_left + over_right - margin > left * right * (left + right) * bend);
}

/* Tests each entry against its neighbours, and against those a little further off. */
static inline void sieve_entries(Hull *hull, float bend, int far) {
  int *restrict at = hull->at;
  int *restrict heights = hull->heights;
  int *restrict hidden = hull->hidden;
  const int count = hull->count;
  const int rounded = (int)gray_round_up((size_t)count, 16);
  for (int i = 1; i <= far; i++)
    at[-i] = at[0], heights[-i] = heights[0];
  for (int i = count; i < rounded + far; i++)
    at[i] = at[count - 1], heights[i] = heights[count - 1];
  for (int i = 0; i < rounded; i++)
    hidden[i] = surely_hidden(at + i, heights + i, 1, 1, bend) |
                surely_hidden(at + i, heights + i, far, far, bend);
  compact(hull, at, heights);
}

static inline void find_hull(Hull *hull, GrayBend bend, const GraySieve *sieve, int length) {
  sieve_samples(hull, *sieve, length);
  const float steeper = (float)bend.rise / (float)bend.run * 1.000001F;
  for (int before = length, round = 0; hull->count > 16 && hull->count < before - before / 64;
       round++) {
    before = hull->count;
    sieve_entries(hull, steeper, round % 2 ? 2 : 5);
  }
  const Hull local = *hull;
  int count = gray_min(local.count, 2);
  GrayVertex a = vertex_of(&local, 0);
  GrayVertex b = vertex_of(&local, count - 1);
  for (int i = count; i < local.count; i++) {
    const GrayVertex c = vertex_of(&local, i);
    while (__builtin_expect(gray_is_hidden(bend, a, b, c), 0)) {
      b = a;
      if (--count == 1)
        break;
      a = vertex_of(&local, count - 2);
    }
    local.at[count] = c.at;
    local.heights[count++] = c.value;
    a = b;
    b = c;
  }
  hull->count = count;
}
