/* The table through which operations call a backend's kernels. A kernel's own file includes only
 * its family's header, so that a change to one family rebuilds no other. */
#pragma once

#include "core/runner.h"
#include "ops/align/kernels.h"
#include "ops/background/kernels.h"
#include "ops/color/kernels.h"
#include "ops/convolve/kernels.h"
#include "ops/equalize/kernels.h"
#include "ops/flood/kernels.h"
#include "ops/fused/kernels.h"
#include "ops/geometry/kernels.h"
#include "ops/histogram/kernels.h"
#include "ops/mask/kernels.h"
#include "ops/math/kernels.h"
#include "ops/morph/kernels.h"
#include "ops/point/kernels.h"
#include "ops/regions/kernels.h"
#include "ops/sensor/kernels.h"
#include "ops/smooth/kernels.h"
#include "ops/spots/kernels.h"
#include "ops/stats/kernels.h"
#include "ops/temporal/kernels.h"

#define GRAY_KERNELS(X)                                                                            \
  GRAY_ALIGN_KERNELS(X)                                                                            \
  GRAY_BACKGROUND_KERNELS(X)                                                                       \
  GRAY_COLOR_KERNELS(X)                                                                            \
  GRAY_CONVOLVE_KERNELS(X)                                                                         \
  GRAY_EQUALIZE_KERNELS(X)                                                                         \
  GRAY_FLOOD_KERNELS(X)                                                                            \
  GRAY_FUSED_KERNELS(X)                                                                            \
  GRAY_GEOMETRY_KERNELS(X)                                                                         \
  GRAY_HISTOGRAM_KERNELS(X)                                                                        \
  GRAY_MASK_KERNELS(X)                                                                             \
  GRAY_MATH_KERNELS(X)                                                                             \
  GRAY_SENSOR_KERNELS(X)                                                                           \
  GRAY_STATS_KERNELS(X)                                                                            \
  GRAY_SPOTS_KERNELS(X)                                                                            \
  GRAY_TEMPORAL_KERNELS(X)                                                                         \
  GRAY_MORPH_KERNELS(X) GRAY_POINT_KERNELS(X) GRAY_REGIONS_KERNELS(X) GRAY_SMOOTH_KERNELS(X)

#define GRAY_KERNEL_FIELD(name, ...) void (*name)(GrayRunner * runner, __VA_ARGS__);
struct GrayKernels {
  GRAY_KERNELS(GRAY_KERNEL_FIELD)
  GRAY_CPU_KERNELS(GRAY_KERNEL_FIELD)
  GRAY_CUDA_KERNELS(GRAY_KERNEL_FIELD)
};

static inline const GrayKernels *gray_kernels(const GrayRunner *runner, const GrayPlane *plane) {
  return runner->kernels[plane->type != GRAY_U8];
}

/* A plain copy. Unlike the `copy` kernel, which reads a frame's texture, it takes any plane. */
static inline void gray_copy_plane(GrayRunner *runner, const GrayPlane *src, const GrayPlane *dst) {
  gray_kernels(runner, src)->shift(runner, src, dst, gray_maximum(src), 0);
}
