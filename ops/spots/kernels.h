/* The kernels of this family. core/kernel.h has the rules that they keep. */
#pragma once

#include "core/kernel.h"
#include "ops/spots/spots.h"

#define GRAY_SPOTS_KERNELS(X)                                                                      \
  X(spot_levels, const GrayPlane *src, const GraySpotSearch *job)                                  \
  X(spot_list, const GrayPlane *dilated, const GraySpotSearch *job)

GRAY_DECLARE_KERNELS(GRAY_SPOTS_KERNELS)
