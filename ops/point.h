/* The rules of the pixel-for-pixel operations. */
#pragma once

#include "ops/pixel.h"

GRAY_INLINE pixel gray_threshold(pixel value, pixel level, pixel on) {
  return value > level ? on : 0;
}

GRAY_INLINE pixel gray_shift(pixel value, pixel white, int bits) {
  return (pixel)((value < white ? value : white) << bits);
}
