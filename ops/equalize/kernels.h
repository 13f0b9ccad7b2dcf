/* The kernels of this family. core/kernel.h has the rules that they keep. */
#pragma once

#include "core/kernel.h"
#include "ops/equalize/clahe.h"
#include "ops/equalize/global.h"

/* clahe_tables fills the rule's tables, and clahe_blend looks the pixels up in them. */
#define GRAY_EQUALIZE_KERNELS(X)                                                                   \
  X(clahe_tables, const GrayPlane *src, const GrayClahe *rule)                                     \
  X(clahe_blend, const GrayPlane *src, const GrayPlane *dst, const GrayClahe *rule)                \
  X(equalize_frame, const GrayPlane *src, const GrayPlane *dst, const GrayGlobal *rule)

GRAY_DECLARE_KERNELS(GRAY_EQUALIZE_KERNELS)
