/* Every operation. A new one is listed here, and each front finds it. */
#pragma once

#include "core/operation.h"

/* clang-format off */
#define GRAY_OPERATIONS(X) X(background) X(blobs) X(custom) X(filter) X(flatfield) X(levels) \
  X(align) \
  X(color) \
  X(convolve) \
  X(crop) X(warp) \
  X(equalize) \
  X(gate) \
  X(stats) \
  X(defects) X(unpack) \
  X(keep) X(pair) X(recall) \
  X(spots) \
  X(mask) \
  X(math) X(morph) X(resize) X(smooth) X(temporal) X(threshold)
/* clang-format on */

#define GRAY_DECLARE_OPERATION(name) extern const GrayOperation gray_##name##_operation;
GRAY_OPERATIONS(GRAY_DECLARE_OPERATION)

/* NULL ends the list. */
extern const GrayOperation *const gray_operations[];
