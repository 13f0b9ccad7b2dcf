/* The kernels of this family. core/kernel.h has the rules that they keep. */
#pragma once

#include "core/kernel.h"

/* domes: the frame less its reconstruction by dilation from the frame lowered by `height`.
 * split: `white` where the mask is on, but for gaps along the watershed of its distances. It is
 * chosen by the depth of `dst`. */
#define GRAY_FLOOD_KERNELS(X)                                                                      \
  X(domes, const GrayPlane *src, const GrayPlane *dst, int height)                                 \
  X(split, const GrayPlane *src, const GrayPlane *dst, float prominence, int white)

GRAY_DECLARE_KERNELS(GRAY_FLOOD_KERNELS)
