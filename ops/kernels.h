/* The kernels that every backend implements, once per depth. Sources and destinations never
 * overlap, and each plane's own stride and byte order are honoured. */
#pragma once

#include "ops/backend.h"
#include "ops/pass.h"

/* X(name, parameters after the queue) */
#define GRAY_KERNELS(X)                                                                            \
  X(copy, const GrayPlane *src, const GrayPlane *dst)                                              \
  X(fill, const GrayPlane *dst, int value)                                                         \
  X(threshold, const GrayPlane *src, const GrayPlane *dst, int level, int on)                      \
  X(morph_rect, const GrayPass *pass, GrayReach reach)

#define GRAY_KERNEL_FIELD(name, ...) void (*name)(GrayQueue * queue, __VA_ARGS__);
typedef struct {
  GRAY_KERNELS(GRAY_KERNEL_FIELD)
} GrayKernels;

#ifdef VARIANT
#include "ops/pixel.h"
#define GRAY_KERNEL_PROTOTYPE(name, ...) void GRAY_VARIANT(name)(GrayQueue * queue, __VA_ARGS__);
GRAY_KERNELS(GRAY_KERNEL_PROTOTYPE)
#endif
