/* Operations in which a pixel depends on at most the one beneath it. */
#include "ops/point.h"
#include "cpu/bands.h"
#include "cpu/rows.h"

typedef struct {
  const GrayPlane *src, *dst;
  pixel level, value;
} Point;

static void run_rows(GrayQueue *queue, GrayBand band, const Point *point) {
  gray_run_bands(queue, &(GrayBands){.run = band,
                                     .context = point,
                                     .items = point->dst->height,
                                     .cost = gray_plane_bytes(point->dst)});
}

static void copy_band(const void *context, int first, int end, void *scratch) {
  const Point *point = context;
  for (int y = first; y < end; y++)
    copy_row(row_of(point->dst, y), row_of(point->src, y), point->dst->width,
             point->src->swapped != point->dst->swapped);
}

void GRAY_VARIANT(copy)(GrayQueue *queue, const GrayPlane *src, const GrayPlane *dst) {
  run_rows(queue, copy_band, &(Point){.src = src, .dst = dst});
}

static void fill_band(const void *context, int first, int end, void *scratch) {
  const Point *point = context;
  for (int y = first; y < end; y++)
    fill_row(row_of(point->dst, y), point->dst->width, point->value);
}

void GRAY_VARIANT(fill)(GrayQueue *queue, const GrayPlane *dst, int value) {
  run_rows(queue, fill_band,
           &(Point){.dst = dst, .value = gray_reorder((pixel)value, dst->swapped)});
}

SPECIALISED void threshold_row(loose_pixel *restrict to, const loose_pixel *restrict from,
                               int width, pixel level, pixel on, bool swapped) {
  for (int x = 0; x < width; x++)
    to[x] = gray_threshold(gray_reorder(from[x], swapped), level, on);
}

static void threshold_band(const void *context, int first, int end, void *scratch) {
  const Point *point = context;
  for (int y = first; y < end; y++) {
    loose_pixel *to = row_of(point->dst, y);
    const loose_pixel *from = row_of(point->src, y);
    if (point->src->swapped)
      threshold_row(to, from, point->dst->width, point->level, point->value, true);
    else
      threshold_row(to, from, point->dst->width, point->level, point->value, false);
  }
}

void GRAY_VARIANT(threshold)(GrayQueue *queue, const GrayPlane *src, const GrayPlane *dst,
                             int level, int on) {
  run_rows(queue, threshold_band,
           &(Point){src, dst, (pixel)level, gray_reorder((pixel)on, dst->swapped)});
}

static void shift_band(const void *context, int first, int end, void *scratch) {
  const Point point = *(const Point *)context;
  const bool src_swapped = point.src->swapped;
  const bool dst_swapped = point.dst->swapped;
  const int width = point.dst->width;
  for (int y = first; y < end; y++) {
    loose_pixel *restrict to = row_of(point.dst, y);
    const loose_pixel *restrict from = row_of(point.src, y);
    for (int x = 0; x < width; x++)
      to[x] = gray_reorder(gray_shift(gray_reorder(from[x], src_swapped), point.level, point.value),
                           dst_swapped);
  }
}

void GRAY_VARIANT(shift)(GrayQueue *queue, const GrayPlane *src, const GrayPlane *dst, int white,
                         int bits) {
  run_rows(queue, white == PIXEL_MAX && bits == 0 ? copy_band : shift_band,
           &(Point){src, dst, (pixel)white, (pixel)bits});
}

void GRAY_VARIANT(clear_outside)(GrayQueue *queue, const GrayPlane *dst, GrayBox keep) {
  const int left = gray_clamp(keep.left, 0, dst->width);
  const int right = gray_clamp(keep.right, left, dst->width);
  for (int y = 0; y < dst->height; y++) {
    fill_row(row_of(dst, y), y >= keep.top && y < keep.bottom ? left : right, 0);
    fill_row(row_of(dst, y) + right, dst->width - right, 0);
  }
}
