/* The fixed threshold: `on` where the pixel is above `level`, else 0. */
#pragma once

#include "ops/pixel.h"

GRAY_INLINE pixel gray_threshold(pixel value, pixel level, pixel on) {
  return value > level ? on : 0;
}
