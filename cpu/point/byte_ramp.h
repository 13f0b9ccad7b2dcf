/* A window of levels stretched to bytes, in a form that vectorises well. */
#pragma once

#include "cpu/runtime/rows.h"
#include "ops/point/point.h"

/* gray_ramp_at for a top of 255, in lanes half as wide: offset * 255 / span, rounded half up.
 *
 * `estimate` is that quotient in 128ths, from the high half of one 16-bit product. It is never too
 * large, and under two short. So the result is its whole part, or one more, and its fraction says
 * which unless that is near a half, 64. There `rest` decides. It is the true remainder less half
 * the span, so it is negative just when the quotient rounds down. It is worked out modulo 2^16,
 * which keeps its sign only while it is small: near a half.
 *
 * The last line chooses with no comparison. `rest >> 15` is all ones if `rest` is negative, so
 * `& 64` takes the 96 down to 32, and what is added carries into the whole part like this:
 *
 *   fraction     + 32 (rest < 0)   + 96 (rest >= 0)
 *    0 to  31    no carry          no carry           down, even if `rest` has wrapped
 *   32 to  95    no carry          carry              `rest` is within about span / 4, and decides
 *   96 to 127    carry             carry              up, even if `rest` has wrapped */
typedef struct {
  uint16_t black, white, span, scale, gain, below_half;
} ByteRamp;

static inline ByteRamp byte_ramp_of(const GrayRamp *ramp) {
  const uint32_t span = ramp->span;
  const uint32_t scale = 1U << (__builtin_clz(span) - 16);
  return (ByteRamp){(uint16_t)ramp->black,
                    (uint16_t)gray_min(ramp->black + (int)span, UINT16_MAX),
                    (uint16_t)span,
                    (uint16_t)scale,
                    (uint16_t)((255U << 23) / (span * scale)),
                    (uint16_t)(span - span / 2)};
}

SPECIALISED uint16_t byte_ramp_at(const ByteRamp *ramp, uint16_t value) {
  const uint16_t raised = value > ramp->black ? value : ramp->black;
  const uint16_t offset = (uint16_t)((raised < ramp->white ? raised : ramp->white) - ramp->black);
  const uint16_t estimate =
      (uint16_t)((uint32_t)(uint16_t)(offset * ramp->scale) * ramp->gain >> 16);
  const int16_t rest =
      (int16_t)(uint16_t)(offset * 255 - ramp->below_half - (uint16_t)(estimate >> 7) * ramp->span);
  return (uint16_t)(estimate + 96 - ((uint16_t)(rest >> 15) & 64)) >> 7;
}
