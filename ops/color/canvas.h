/* A picture in colour, and the rules for painting it that both backends share. */
#pragma once

#include "core/marks.h"
#include "ops/point/point.h"

#include <math.h>

typedef enum { GRAY_PACKED_3, GRAY_PACKED_4, GRAY_NV12, GRAY_I420 } GrayCanvasLayout;

/* Packed formats have one plane, and NV12 two. A plane of YUV may have more columns and rows than
 * the picture needs, which are to be zeros. */
typedef struct {
  GrayCanvasLayout layout;
  int width, height;
  GrayPlane planes[3];
} GrayCanvas;

/* A colour, ready for one format. A packed one has the pixel's bytes, lowest first. In YUV there is
 * room above U and V, so that one addition sums both over a block of four pixels. */
typedef uint32_t GrayInk;

enum { GRAY_PALETTE_SIZE = 256 };

GRAY_INLINE GrayInk gray_yuv_ink(uint32_t y, uint32_t u, uint32_t v) {
  return y << 24 | v << 12 | u;
}
GRAY_INLINE uint32_t gray_ink_luma(GrayInk ink) {
  return ink >> 24;
}
/* The mean U of four inks in the low byte, and their mean V in the next. */
GRAY_INLINE uint32_t gray_mean_chroma(uint32_t sum) {
  const uint32_t rounded = sum + gray_yuv_ink(0, 2, 2);
  return (rounded >> 2 & 0xff) | (rounded >> 6 & 0xff00);
}

GRAY_INLINE uint32_t gray_palette_index(const GrayStretch *stretch, int value) {
  const uint32_t level = gray_ramp_at(&stretch->ramp, value, false);
  return stretch->curve ? stretch->curve[level] : level;
}

/* Writes single bytes, so the canvas needs no alignment. In YUV the pixel's whole block takes its
 * chroma, so that a thin line keeps its colour. */
GRAY_INLINE void gray_paint(const GrayCanvas *canvas, int x, int y, GrayInk ink) {
  uint8_t *row = (uint8_t *)gray_row(&canvas->planes[0], y);
  if (canvas->layout <= GRAY_PACKED_4) {
    uint8_t *bytes = row + (ptrdiff_t)x * canvas->planes[0].channels;
    bytes[0] = (uint8_t)ink;
    bytes[1] = (uint8_t)(ink >> 8);
    bytes[2] = (uint8_t)(ink >> 16);
    if (canvas->layout == GRAY_PACKED_4)
      bytes[3] = (uint8_t)(ink >> 24);
    return;
  }
  const bool planar = canvas->layout == GRAY_I420;
  uint8_t *u = (uint8_t *)gray_row(&canvas->planes[1], y / 2) + (planar ? x / 2 : x & ~1);
  uint8_t *v = planar ? (uint8_t *)gray_row(&canvas->planes[2], y / 2) + x / 2 : u + 1;
  row[x] = (uint8_t)gray_ink_luma(ink);
  *u = (uint8_t)ink;
  *v = (uint8_t)(ink >> 12);
}

GRAY_INLINE void gray_paint_inside(const GrayCanvas *canvas, int x, int y, GrayInk ink) {
  if (x >= 0 && x < canvas->width && y >= 0 && y < canvas->height)
    gray_paint(canvas, x, y, ink);
}

/* Paints every `step`th part of a figure, from `first` on. */
GRAY_INLINE void gray_paint_figure(const GrayCanvas *canvas, GrayFigure figure, GrayInk ink,
                                   int first, int step) {
  for (int i = first; figure.height && i < figure.width; i += step) {
    gray_paint_inside(canvas, figure.x + i, figure.y, ink);
    gray_paint_inside(canvas, figure.x + i, figure.y + figure.height - 1, ink);
  }
  for (int i = first; i < figure.height; i += step) {
    gray_paint_inside(canvas, figure.x, figure.y + i, ink);
    gray_paint_inside(canvas, figure.x + figure.width - 1, figure.y + i, ink);
  }
  /* A circle has the nearest pixel in each column of its flat octants, and their mirror images. */
  for (int i = first; !figure.height && i / 8 <= figure.width; i += step) {
    const int along = i / 8;
    const int square = figure.width * figure.width - along * along;
    const int root = (int)sqrtf((float)square);
    const int out = root + (square > root * root + root);
    const int x = i & 1 ? along : out;
    const int y = i & 1 ? out : along;
    if (along <= out)
      gray_paint_inside(canvas, figure.x + (i & 2 ? x : -x), figure.y + (i & 4 ? y : -y), ink);
  }
}

static inline void gray_paint_figures(const GrayCanvas *canvas, const GrayFigure *figures,
                                      size_t count, GrayInk ink) {
  for (size_t i = 0; i < count; i++)
    gray_paint_figure(canvas, figures[i], ink, 0, 1);
}
