/* The kernels of this family. core/kernel.h has the rules that they keep. */
#pragma once

#include "core/kernel.h"
#include "ops/color/canvas.h"

/* `colorize` stretches each level to an index into `palette`. The others paint over its output: the
 * pixels from `level` up, the edges of a mask's regions, and a list of figures. */
#define GRAY_COLOR_KERNELS(X)                                                                      \
  X(colorize, const GrayPlane *src, const GrayCanvas *canvas, const GrayInk *palette,              \
    GrayStretch stretch, const GrayQueryResult *answer)                                            \
  X(mark_levels, const GrayPlane *src, const GrayCanvas *canvas, int level, GrayInk ink)           \
  X(mark_edges, const GrayPlane *mask, const GrayCanvas *canvas, GrayInk ink)                      \
  X(mark_figures, const GrayCanvas *canvas, const GrayFigure *figures, int count, GrayInk ink)

GRAY_DECLARE_KERNELS(GRAY_COLOR_KERNELS)
