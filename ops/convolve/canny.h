/* The edges of OpenCV's Canny, with its default aperture and norm. A ridge is a pixel whose
 * gradient is above `low` and peaks there. Ridges are edges if they connect to one above `high`. */
#pragma once

#include "ops/regions/seeded.h"

typedef struct {
  int low, high, white;
  GraySeeded ridges; /* the seeds are those above `high` */
} GrayCanny;

typedef enum { GRAY_ACROSS, GRAY_DOWN, GRAY_FALLING, GRAY_RISING } GrayDirection;

/* The nearest of the four to a gradient. OpenCV takes tan 22.5° as 13573 / 32768, and tan 67.5° as
 * two more. The product just fits 32 bits for GRAY16. */
GRAY_INLINE GrayDirection gray_direction(int gx, int gy) {
  const int across = gx < 0 ? -gx : gx;
  const int down = gy < 0 ? -gy : gy;
  const uint32_t product = 13573U * (uint32_t)across;
  const GrayDirection diagonal = (gx ^ gy) < 0 ? GRAY_RISING : GRAY_FALLING;
  const GrayDirection steep = down - 2 * across > (int)(product >> 15) ? GRAY_DOWN : diagonal;
  return down < (int)((product + 32767) >> 15) ? GRAY_ACROSS : steep;
}

#ifdef DEPTH
/* As narrow as it can be, for the sake of vectors. */
#if DEPTH == 8 && defined(ON_CPU)
typedef int16_t GrayGradient;
#else
typedef int GrayGradient;
#endif

/* Whether the magnitude at `own` peaks in its direction. Of equal neighbours the left or upper one
 * wins, and on a diagonal neither. */
GRAY_INLINE bool gray_is_peak(GrayGradient direction, const GrayGradient *above,
                              const GrayGradient *own, const GrayGradient *below) {
  const GrayGradient here = own[0];
  return ((direction == GRAY_ACROSS) & (here > own[-1]) & (here >= own[1])) |
         ((direction == GRAY_DOWN) & (here > above[0]) & (here >= below[0])) |
         ((direction == GRAY_FALLING) & (here > above[-1]) & (here > below[1])) |
         ((direction == GRAY_RISING) & (here > above[1]) & (here > below[-1]));
}
#endif
