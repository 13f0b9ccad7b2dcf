/* From a frame to the levels in which spots are sought. trackpy truncates its local mean after each
 * axis, and its scaled band too. That shows in every mass, so the same is done here. */
#pragma once

#include "core/pixel.h"
#include "ops/spots/spots.h"

enum { GRAY_BLUR_REACH = 4, GRAY_BLUR_TAPS = 2 * GRAY_BLUR_REACH + 1 };

/* A Gaussian of sigma 1, whose weights add up to 2^24. Values have up to 31 bits. */
GRAY_INLINE uint64_t gray_blur(const uint32_t *taps) {
  return (uint64_t)taps[4] * 6693162 + (uint64_t)(taps[3] + taps[5]) * 4059607 +
         (uint64_t)(taps[2] + taps[6]) * 905821 + (uint64_t)(taps[1] + taps[7]) * 74354 +
         (uint64_t)(taps[0] + taps[8]) * 2245;
}

/* Of a column of pixels, in 31 bits. The Gaussian takes those outside the frame as 0. */
GRAY_INLINE uint32_t gray_blur_down(const uint32_t *pixels) {
  const uint64_t sum = gray_blur(pixels);
  return DEPTH == 8 ? (uint32_t)sum >> 1 : (uint32_t)(sum >> 9);
}

/* From a row of those, and the sum of the box's columns' means. The box repeats the frame's edge.
 */
GRAY_INLINE uint32_t gray_band(const uint32_t *blurred, uint32_t box_sum, GrayDivisor by_box,
                               uint32_t least) {
  const uint32_t gaussian = (uint32_t)(gray_blur(blurred) >> 23);
  const uint32_t mean = gray_divide(box_sum, by_box) << gray_band_fraction(DEPTH);
  const uint32_t band = (gaussian > mean ? gaussian : mean) - mean;
  return band >= least ? band : 0;
}

typedef struct {
  uint32_t highest, shift, factor;
} GrayBandScale;

GRAY_INLINE GrayBandScale gray_band_scale(uint32_t highest) {
  GrayBandScale scale = {highest ? highest : 1, 0, 0};
  while (scale.highest << scale.shift < 1U << 31)
    scale.shift++;
  scale.factor = (uint32_t)(((uint64_t)PIXEL_MAX << (63 - DEPTH)) / (scale.highest << scale.shift));
  return scale;
}

/* white * band / highest, rounded down. The product gives that or one less. */
GRAY_INLINE uint32_t gray_band_level(uint32_t band, GrayBandScale scale) {
  const uint32_t next =
      ((uint32_t)((uint64_t)(band << scale.shift) * scale.factor >> 32) >> (31 - DEPTH)) + 1;
  return next - ((uint64_t)next * scale.highest > (uint64_t)band * PIXEL_MAX);
}

/* A peak must be above the level that has this many before it, of the `count` that are not 0. NumPy
 * goes part of the way to the next, which no level can tell. */
GRAY_INLINE uint32_t gray_percentile_rank(const GraySpotSearch *job, uint32_t count) {
  return count ? (uint32_t)((uint64_t)(count - 1) * job->percentile /
                            (UINT64_C(100) * GRAY_PERCENTILE_STEPS))
               : 0;
}
