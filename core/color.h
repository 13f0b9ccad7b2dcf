/* The formats of an output in colour. */
#pragma once

#include <stdbool.h>

/* Each name spells its bytes in order. A and x are 255. */
#define GRAY_RGB_FORMATS "RGB, BGR, RGBx, BGRx, xRGB, xBGR, RGBA, BGRA, ARGB, ABGR"

typedef struct {
  char name[5]; /* one of those, NV12 or I420. Empty is RGB or RGBA, by the output's channels */
  /* Of YUV. */
  bool full_range;
  double red_share, blue_share; /* in the luma: the matrix's Kr and Kb */
} GrayColorFormat;
