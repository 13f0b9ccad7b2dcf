/* The kernels of this family. core/kernel.h has the rules that they keep. */
#pragma once

#include "core/kernel.h"
#include "ops/mask/border.h"
#include "ops/mask/distance.h"

/* seed_border takes the non-zero pixels, or else the `background`, with seeds along the frame's
 * edge. paint_seeded is chosen by the depth of `dst`.
 *
 * distance is chosen by the depth of `src`. It writes levels of either depth. With no `rounding`
 * it writes squares instead: see gray_squared_distance. */
#define GRAY_MASK_KERNELS(X)                                                                       \
  X(seed_border, const GrayPlane *src, const GraySeeded *seeded, bool background)                  \
  X(paint_seeded, const GrayPlane *dst, const GraySeeded *seeded, GrayPainting painting,           \
    int white)                                                                                     \
  X(distance, const GrayPlane *src, const GrayPlane *dst, GrayGaps gaps,                           \
    const GrayRounding *rounding)

GRAY_DECLARE_KERNELS(GRAY_MASK_KERNELS)
