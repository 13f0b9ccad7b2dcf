/* A rectangle of a frame in any of its eight orientations. */
#pragma once

#include "core/plane.h"

/* The region is cut out, then mirrored, and then transposed. */
typedef struct {
  GrayBox region;
  bool reverses_x, reverses_y, transposes;
} GrayCrop;

GRAY_INLINE GrayPlane gray_upside_down(const GrayPlane *plane) {
  GrayPlane turned = *plane;
  turned.data = gray_row(plane, plane->height - 1);
  turned.stride = -plane->stride;
  return turned;
}

/* Strides do what they can, which leaves a kernel either to transpose or to reverse each row. These
 * are the source's whole rows, in the order in which they are used. */
GRAY_INLINE GrayPlane gray_rows_to_read(const GrayPlane *src, const GrayCrop *crop) {
  const GrayPlane rows = gray_rows(src, crop->region.top, crop->region.bottom);
  return crop->reverses_y ? gray_upside_down(&rows) : rows;
}

GRAY_INLINE GrayPlane gray_rows_to_write(const GrayPlane *dst, const GrayCrop *crop) {
  return crop->transposes && crop->reverses_x ? gray_upside_down(dst) : *dst;
}
