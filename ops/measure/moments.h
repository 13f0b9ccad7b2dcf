/* From the moments of a set of weighted pixels to its spread, and to the ellipse that has the same.
 * Only operations that IEEE 754 rounds exactly are used, so every machine gives the same bits. */
#pragma once

#include "ops/measure/real.h"

/* The sums of w, w x, w y, w x^2, w x y and w y^2. */
typedef struct {
  GrayWideSum weight, x, y, xx, xy, yy;
} GrayMoments;

/* The variances and the covariance, divided by the weight and with no term for a pixel's size. */
typedef struct {
  GrayReal xx, xy, yy;
} GraySpread;

/* Of a and b, from their sums and that of their products. Nothing is rounded before the
 * subtraction, so symmetric shapes get equal variances and a covariance of exactly 0. The weight
 * must not be 0, and the result times its square must be below 2^127, as in any one frame. */
GRAY_KERNEL_INLINE GrayReal gray_covariance(GrayWideSum weight, GrayWideSum a, GrayWideSum b,
                                            GrayWideSum products) {
  const GrayReal total = gray_real((GrayWide)weight);
  return gray_real((GrayWide)(weight * products - a * b)) / (total * total);
}

GRAY_KERNEL_INLINE GraySpread gray_spread(const GrayMoments *of) {
  const GraySpread spread = {gray_covariance(of->weight, of->x, of->x, of->xx),
                             gray_covariance(of->weight, of->x, of->y, of->xy),
                             gray_covariance(of->weight, of->y, of->y, of->yy)};
  return spread;
}

/* In degrees, of a slope from 0 to 1. It is Taylor's series, about 0 or 45 degrees. */
GRAY_KERNEL_INLINE GrayReal gray_slope_angle(GrayReal rise, GrayReal run) {
  static const double terms[] = {1.0 / 39, 1.0 / 37, 1.0 / 35, 1.0 / 33, 1.0 / 31,
                                 1.0 / 29, 1.0 / 27, 1.0 / 25, 1.0 / 23, 1.0 / 21,
                                 1.0 / 19, 1.0 / 17, 1.0 / 15, 1.0 / 13, 1.0 / 11,
                                 1.0 / 9,  1.0 / 7,  1.0 / 5,  1.0 / 3,  1.0};
  const bool is_steep = rise > run * 0.41421356;
  const GrayReal slope = is_steep ? (rise - run) / (rise + run) : rise / run;
  const GrayReal square = slope * slope;
  GrayReal series = 0.0;
  for (size_t i = 0; i < sizeof terms / sizeof *terms; i++)
    series = terms[i] - square * series;
  const GrayReal angle = slope * series * 57.295779513082321;
  return is_steep ? angle + 45.0 : angle;
}

/* Of the major axis, from x towards y, in degrees in (-90, 90]. With no such axis it is 0. */
GRAY_KERNEL_INLINE GrayReal gray_axis_angle(GraySpread spread) {
  const bool is_tall = spread.xx < spread.yy;
  const bool is_negative = spread.xy < 0.0;
  const GrayReal run = is_tall ? spread.yy - spread.xx : spread.xx - spread.yy;
  const GrayReal rise = spread.xy * (is_negative ? -2.0 : 2.0);
  const bool is_steep = rise > run;
  const GrayReal slope =
      rise > 0.0 ? gray_slope_angle(is_steep ? run : rise, is_steep ? rise : run) : rise;
  const GrayReal acute = is_steep ? 90.0 - slope : slope;
  const GrayReal angle = (is_tall ? 180.0 - acute : acute) * 0.5;
  return is_negative && angle < 90.0 ? 0.0 - angle : angle;
}

/* The variances along the axes, which are the spread's eigenvalues, and half their difference. */
typedef struct {
  GrayReal major, minor, gap;
} GrayAxes;

GRAY_KERNEL_INLINE GrayAxes gray_axes(GraySpread spread) {
  const GrayReal half = (spread.xx - spread.yy) * 0.5;
  const GrayReal gap = gray_square_root(half * half + spread.xy * spread.xy);
  const GrayReal major = (spread.xx + spread.yy) * 0.5 + gap;
  /* The mean less the gap would lose the minor axis of a long, thin shape. */
  const GrayReal determinant = spread.xx * spread.yy - spread.xy * spread.xy;
  GrayAxes axes = {major, 0.0, gap};
  if (determinant > 0.0)
    axes.minor = determinant / major;
  if (axes.minor > major)
    axes.minor = major;
  return axes;
}

GRAY_KERNEL_INLINE GrayReal gray_axis_length(GrayReal variance) {
  return gray_square_root(variance) * 4.0;
}

/* 0 for a circle or a point, and 1 for a line. */
GRAY_KERNEL_INLINE GrayReal gray_eccentricity(GrayAxes axes) {
  const GrayReal difference = axes.gap * 2.0;
  return axes.gap > 0.0 ? gray_square_root(difference / (difference + axes.minor)) : axes.gap;
}
