/* The kernels of this family. core/kernel.h has the rules that they keep. */
#pragma once

#include "core/kernel.h"
#include "ops/geometry/crop.h"
#include "ops/geometry/resize.h"
#include "ops/geometry/warp.h"

#define GRAY_GEOMETRY_KERNELS(X)                                                                   \
  X(crop, const GrayPlane *src, const GrayPlane *dst, GrayCrop crop)                               \
  X(warp, const GrayPlane *src, const GrayPlane *dst, const GrayWarp *warp)                        \
  X(resize_linear, const GrayPlane *src, const GrayPlane *dst, const GrayResizeTap *taps,          \
    bool blends)                                                                                   \
  X(resize_area, const GrayPlane *src, const GrayPlane *dst, GrayAreas areas)

GRAY_DECLARE_KERNELS(GRAY_GEOMETRY_KERNELS)
