/* The kernels of this family. core/kernel.h has the rules that they keep. */
#pragma once

#include "core/kernel.h"
#include "ops/sensor/blots.h"
#include "ops/sensor/packing.h"
#include "ops/sensor/specks.h"

/* A pixel that is more than this above, or below, its median. UINT16_MAX is none. */
typedef struct {
  int hot, dead;
} GrayOutliers;

/* - `unpack` gives 16 bits. From bytes it reads `packing`, and from words their top `bits`.
 * - `mend_specks` also writes all other pixels if it `copies`. `mend_blots` takes a whole frame.
 * - `mend_outliers` repeats the edge beyond the frame. */
#define GRAY_SENSOR_KERNELS(X)                                                                     \
  X(unpack, const GrayPlane *src, const GrayPlane *dst, GrayPacking packing, int bits)             \
  X(mend_specks, const GrayPlane *src, const GrayPlane *dst, GraySpecks specks, bool copies)       \
  X(mend_blots, const GrayPlane *src, const GrayPlane *dst, const GrayBlots *blots)                \
  X(mend_outliers, const GrayPlane *src, const GrayPlane *dst, GrayOutliers limits)

GRAY_DECLARE_KERNELS(GRAY_SENSOR_KERNELS)
