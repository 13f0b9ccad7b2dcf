#include "ops/mask/distance.h"

#include "ops/kernels.h"

#include <glib.h>

static int beyond(const GrayPlane *frame) {
  return (int)hypot(frame->width, frame->height) + 1;
}

static bool exceeds(int64_t square, double scale, int level) {
  return floor(scale * sqrt((double)square) + 0.5) > level;
}

GrayTable gray_rounding_init(GrayRounding *rounding, const GrayPlane *frame, double scale,
                             int white) {
  const int top = (int)fmin(ceil(scale * beyond(frame)), white);
  int64_t *rises = g_new(int64_t, top);
  for (int level = 0; level < top; level++) {
    const double distance = (level + 0.5) / scale;
    int64_t square = MAX((int64_t)(distance * distance) - 1, 0);
    while (!exceeds(square, scale, level))
      square++;
    rises[level] = square;
  }
  *rounding = (GrayRounding){(float)scale, white, top};
  return gray_table_new(rises, (size_t)top * sizeof *rises);
}

void gray_distance(GrayRunner *runner, const GrayPlane *src, const GrayPlane *dst,
                   const GrayRounding *rounding) {
  GrayGaps gaps = {.pitch = 32 * gray_div_up(src->width, 32),
                   .stretches = gray_div_up(src->height, GRAY_STRETCH_ROWS),
                   .beyond = beyond(src)};
  const size_t entries = (size_t)gaps.pitch * (size_t)gaps.stretches;
  const int mark = runner->scratch_used;
  gaps.zeros = gray_scratch(runner, entries * (sizeof(uint32_t) + 2 * sizeof(uint16_t)));
  if (gaps.zeros) {
    gaps.above = (uint16_t *)(gaps.zeros + entries);
    gaps.below = gaps.above + entries;
    gray_kernels(runner, src)->distance(runner, src, dst, gaps, rounding);
  }
  runner->scratch_used = mark;
}

void gray_squared_distance(GrayRunner *runner, const GrayPlane *src, const GrayPlane *squares) {
  gray_distance(runner, src, squares, NULL);
}
