/* From a region's sums to its columns. The host reports what this gives, and `select` judges it on
 * either backend. */
#pragma once

#include "ops/measure/moments.h"
#include "ops/regions/selection.h"

/* A region's sums in the whole picture's rows, wide enough for one of many frames. */
typedef struct {
  GrayMoments moments;
  GrayWideSum sum, squares, weighted_x, weighted_y;
  uint64_t sides, corners;
  int64_t top, bottom, peak_y;
  int left, right, peak_x;
  int least, most;
  bool touches_border;

  /* A region of hundreds of millions of rows outgrows even these sums of squares. From then on its
   * variances are kept as real numbers. */
  bool is_vast;
  GraySpread spread;
  GrayReal level_variance;
} GrayTotals;

GRAY_KERNEL_INLINE GrayTotals gray_totals_of(const GrayRegionSums *sums, const GrayPlacing *frame) {
  const GrayRegion *region = &sums->region;
  const GrayLevelSums *levels = &sums->levels;
  const GrayWideSum shift = (uint64_t)frame->top;
  const GrayWideSum sum_y = region->sum_y + shift * region->area;
  const int left = GRAY_MAX_SIDE - (int)region->from_left;
  const int top = GRAY_MAX_SIDE - (int)region->from_top;
  const uint32_t peak_at = ~(uint32_t)levels->peak;
  const GrayTotals totals = {.moments = {region->area, region->sum_x, sum_y, sums->shape.xx,
                                         sums->shape.xy + shift * region->sum_x,
                                         sums->shape.yy + shift * (region->sum_y + sum_y)},
                             .sum = levels->sum,
                             .squares = levels->squares,
                             .weighted_x = levels->x,
                             .weighted_y = levels->y + shift * levels->sum,
                             .sides = sums->shape.sides,
                             .corners = sums->shape.corners,
                             .top = frame->top + top,
                             .bottom = frame->top + region->bottom,
                             .peak_y = frame->top + (peak_at >> 16),
                             .left = left,
                             .right = (int)region->right,
                             .peak_x = (int)(peak_at & 0xffff),
                             .least = UINT16_MAX - (int)levels->darkness,
                             .most = (int)(levels->peak >> 32),
                             .touches_border =
                                 left == 0 || (int)region->right == frame->width - 1 ||
                                 (frame->is_first && top == 0) ||
                                 (frame->is_last && (int)region->bottom == frame->height - 1),
                             .is_vast = false,
                             .spread = {0.0, 0.0, 0.0},
                             .level_variance = 0.0};
  return totals;
}

GRAY_KERNEL_INLINE GraySpread gray_totals_spread(const GrayTotals *of) {
  return of->is_vast ? of->spread : gray_spread(&of->moments);
}

GRAY_KERNEL_INLINE GrayReal gray_level_variance(const GrayTotals *of) {
  return of->is_vast ? of->level_variance
                     : gray_covariance(of->moments.weight, of->sum, of->sum, of->squares);
}

/* With no weight there is no mean. */
GRAY_KERNEL_INLINE GrayReal gray_mean(GrayWideSum sum, GrayWideSum weight) {
  const GrayReal none = (double)NAN;
  return weight ? gray_real((GrayWide)sum) / gray_real((GrayWide)weight) : none;
}

/* Crofton's formula in four directions: pi / 8 (n4 + nd / sqrt 2), of the side and the diagonal
 * pairs of pixels that have just one in the region. Each pixel is in four pairs of each kind. */
GRAY_KERNEL_INLINE GrayReal gray_perimeter(const GrayTotals *of) {
  const GrayWide pairs = 4 * (GrayWide)of->moments.weight;
  return (gray_real(pairs - 2 * (GrayWide)of->sides) +
          gray_real(pairs - 2 * (GrayWide)of->corners) * M_SQRT1_2) *
         (M_PI / 8);
}

#define GRAY_WANTS(name) (wanted >> GRAY_BLOB_##name & 1)
#define GRAY_DERIVE(name, value)                                                                   \
  if (GRAY_WANTS(name))                                                                            \
  values[GRAY_BLOB_##name] = (value)

/* Fills at least the columns that `wanted` has a bit for. */
GRAY_KERNEL_INLINE void gray_derive(const GrayTotals *of, uint64_t wanted, GrayReal *values) {
  const GrayWideSum area = of->moments.weight;
  GRAY_DERIVE(AREA, gray_real((GrayWide)area));
  GRAY_DERIVE(X, gray_real(of->left));
  GRAY_DERIVE(Y, gray_real(of->top));
  GRAY_DERIVE(WIDTH, gray_real(of->right + 1 - of->left));
  GRAY_DERIVE(HEIGHT, gray_real(of->bottom + 1 - of->top));
  GRAY_DERIVE(CENTROID_X, gray_mean(of->moments.x, area));
  GRAY_DERIVE(CENTROID_Y, gray_mean(of->moments.y, area));

  GRAY_DERIVE(SUM, gray_real((GrayWide)of->sum));
  GRAY_DERIVE(MEAN, gray_mean(of->sum, area));
  GRAY_DERIVE(SD, gray_square_root(gray_level_variance(of)));
  GRAY_DERIVE(MIN, gray_real(of->least));
  GRAY_DERIVE(MAX, gray_real(of->most));
  GRAY_DERIVE(MAX_X, gray_real(of->peak_x));
  GRAY_DERIVE(MAX_Y, gray_real(of->peak_y));
  GRAY_DERIVE(WEIGHTED_X, gray_mean(of->weighted_x, of->sum));
  GRAY_DERIVE(WEIGHTED_Y, gray_mean(of->weighted_y, of->sum));

  const bool wants_axes = GRAY_WANTS(MAJOR) || GRAY_WANTS(MINOR) || GRAY_WANTS(ECCENTRICITY);
  if (wants_axes || GRAY_WANTS(ANGLE)) {
    const GraySpread spread = gray_totals_spread(of);
    GRAY_DERIVE(ANGLE, gray_axis_angle(spread));
    if (wants_axes) {
      const GrayAxes axes = gray_axes(spread);
      GRAY_DERIVE(MAJOR, gray_axis_length(axes.major));
      GRAY_DERIVE(MINOR, gray_axis_length(axes.minor));
      GRAY_DERIVE(ECCENTRICITY, gray_eccentricity(axes));
    }
  }
  if (GRAY_WANTS(PERIMETER) || GRAY_WANTS(CIRCULARITY)) {
    const GrayReal perimeter = gray_perimeter(of);
    GRAY_DERIVE(PERIMETER, perimeter);
    GRAY_DERIVE(CIRCULARITY, gray_real((GrayWide)area) * (4 * M_PI) / (perimeter * perimeter));
  }
  GRAY_DERIVE(TOUCHES_BORDER, gray_real(of->touches_border));
}

#undef GRAY_DERIVE
#undef GRAY_WANTS

GRAY_KERNEL_INLINE bool gray_meets(const GrayTotals *of, const GrayCondition *condition) {
  GrayReal values[GRAY_BLOB_COLUMNS];
  gray_derive(of, condition->reads, values);
  for (int i = 0; i < condition->count; i++) {
    const GrayTerm *term = &condition->terms[i];
    if (!GRAY_COMPARES(values[term->column], term->comparison, term->number))
      return false;
  }
  return true;
}

/* Judges one row of a survey of candidates, and empties it for the next survey. */
GRAY_KERNEL_INLINE void gray_judge(const GrayLabelling *job, const GraySelection *selection,
                                   GrayRegionSums *sums) {
  const GrayTotals totals = gray_totals_of(sums, &selection->frame);
  if (!gray_meets(&totals, &selection->condition))
    job->areas[sums->levels.root] = 0;
  const GrayRegionSums none = {};
  *sums = none;
}
