/* A warp in real numbers, and the fitting of integers to it. */
#pragma once

#include "core/error.h"
#include "core/table.h"
#include "ops/geometry/warp.h"

enum { GRAY_LENS_TERMS = 12 };

typedef struct {
  double fx, fy, cx, cy;
} GrayCamera;

/* From the output to the source: through the matrix, and then through the lens if there is one. */
typedef struct {
  double matrix[3][3];
  bool has_lens;
  double distortion[GRAY_LENS_TERMS]; /* k1, k2, p1, p2, k3 to k6, s1 to s4, as in OpenCV */
  GrayCamera camera;
} GrayRealWarp;

/* Fills all of `warp` but `tiles`, which are in `table` unless that is left empty. */
bool gray_warp_fit(const GrayRealWarp *real, const GrayPlane *src, const GrayPlane *dst,
                   bool replicates, GrayWarp *warp, GrayTable *table, GrayError *error);

/* Whether each pixel of a frame of any size stays where it is. */
bool gray_warp_is_identity(const GrayWarp *warp);
