/* Crops, flips and turns. */
#include "cpu/runtime/bands.h"
#include "cpu/runtime/rows.h"
#include "ops/geometry/kernels.h"

typedef struct {
  GrayPlane src, dst;
  bool reverses, swaps;
} Job;

SPECIALISED void reverse_row(loose_pixel *restrict to, const loose_pixel *restrict from, int width,
                             bool swaps) {
  for (int x = 0; x < width; x++)
    to[x] = gray_reorder(from[width - 1 - x], swaps);
}

static void copy_rows(const void *context, int first, int end, void *scratch) {
  const Job job = *(const Job *)context;
  for (int y = first; y < end; y++)
    if (!job.reverses)
      copy_row(row_of(&job.dst, y), row_of(&job.src, y), job.dst.width, job.swaps);
    else if (job.swaps)
      reverse_row(row_of(&job.dst, y), row_of(&job.src, y), job.dst.width, true);
    else
      reverse_row(row_of(&job.dst, y), row_of(&job.src, y), job.dst.width, false);
}

/* A square is transposed in registers, and a tile of squares uses whole cache lines. */
enum { SQUARE = 16 / sizeof(pixel), TILE = 128 / sizeof(pixel) };
typedef pixel Line __attribute__((vector_size(16)));

#if DEPTH == 8
#define INTERLEAVED(from)                                                                          \
  from, from + 16, from + 1, from + 17, from + 2, from + 18, from + 3, from + 19, from + 4,        \
      from + 20, from + 5, from + 21, from + 6, from + 22, from + 7,                               \
      from + 23 // NOLINT(*macro-parentheses)
#else
#define INTERLEAVED(from)                                                                          \
  from, from + 8, from + 1, from + 9, from + 2, from + 10, from + 3,                               \
      from + 11 // NOLINT(*macro-parentheses)
#endif

/* Each round of interleaving rotates the bits of a pixel's index by one place. */
SPECIALISED void transpose_square(pixel *to, const char *from, ptrdiff_t stride) {
  Line lines[SQUARE];
  UNROLLED(16)
  for (int i = 0; i < SQUARE; i++)
    memcpy(&lines[i], from + i * stride, sizeof(Line));
  UNROLLED(4)
  for (int round = 0; round < (DEPTH == 8 ? 4 : 3); round++) {
    Line mixed[SQUARE];
    UNROLLED(8)
    for (ptrdiff_t i = 0; i < SQUARE / 2; i++) {
      const Line a = lines[i];
      const Line b = lines[i + SQUARE / 2];
      mixed[2 * i] = __builtin_shufflevector(a, b, INTERLEAVED(0));
      mixed[2 * i + 1] = __builtin_shufflevector(a, b, INTERLEAVED(SQUARE / 2));
    }
    UNROLLED(16)
    for (int i = 0; i < SQUARE; i++)
      lines[i] = mixed[i];
  }
  UNROLLED(16)
  for (ptrdiff_t i = 0; i < SQUARE; i++)
    memcpy(to + i * TILE, &lines[i], sizeof(Line));
}

/* The rows of `to` are TILE apart. A last square overlaps the one before it. */
static void transpose_tile(pixel *to, const GrayPlane *from) {
  if (gray_min(from->width, from->height) < SQUARE) {
    for (int y = 0; y < from->height; y++)
      for (int x = 0; x < from->width; x++)
        to[x * TILE + y] = row_of(from, y)[x];
    return;
  }
  for (int y = 0; y < from->height; y += SQUARE)
    for (int x = 0; x < from->width; x += SQUARE) {
      const ptrdiff_t left = gray_min(x, from->width - SQUARE);
      const int top = gray_min(y, from->height - SQUARE);
      transpose_square(to + left * TILE + top, (const char *)(row_of(from, top) + left),
                       from->stride);
    }
}

static GrayBox tile_at(const GrayPlane *plane, int index) {
  const int down = gray_div_up(plane->height, TILE);
  const int left = index / down * TILE;
  const int top = index % down * TILE;
  return (GrayBox){left, top, gray_min(left + TILE, plane->width),
                   gray_min(top + TILE, plane->height)};
}

static void transpose_tiles(const void *context, int first, int end, void *scratch) {
  const Job job = *(const Job *)context;
  pixel *tile = scratch;
  for (int index = first; index < end; index++) {
    const GrayBox box = tile_at(&job.src, index);
    const GrayPlane from = gray_crop(&job.src, box);
    transpose_tile(tile, &from);
    for (int y = box.left; y < box.right; y++)
      copy_row(row_of(&job.dst, y) + box.top, tile + (ptrdiff_t)(y - box.left) * TILE, from.height,
               job.swaps);
  }
}

void GRAY_VARIANT(crop)(GrayRunner *runner, const GrayPlane *src, const GrayPlane *dst,
                        GrayCrop crop) {
  const GrayPlane rows = gray_rows_to_read(src, &crop);
  const Job job = {gray_crop(&rows, (GrayBox){crop.region.left, 0, crop.region.right, rows.height}),
                   gray_rows_to_write(dst, &crop), crop.reverses_x, src->swapped != dst->swapped};
  const size_t bytes = gray_plane_bytes(dst);
  const int tiles = gray_div_up(dst->width, TILE) * gray_div_up(dst->height, TILE);
  gray_run_bands(runner, crop.transposes ? &(GrayBands){transpose_tiles, &job, tiles, 3 * bytes,
                                                        sizeof(pixel) * TILE * TILE}
                                         : &(GrayBands){copy_rows, &job, dst->height, bytes});
}
