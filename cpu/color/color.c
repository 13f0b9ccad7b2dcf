/* False colour, and the marks that are painted over it. Bands are pairs of rows, which share their
 * chroma. */
#include "cpu/point/byte_ramp.h"
#include "cpu/runtime/bands.h"
#include "ops/color/kernels.h"

typedef struct {
  const GrayPlane *src;
  const GrayCanvas *canvas;
  GrayStretch stretch;
  ByteRamp bytes;
  GrayInk palette[GRAY_PALETTE_SIZE];
} Coloring;

SPECIALISED void stretch_row(ByteRamp ramp, uint8_t *restrict to, const loose_pixel *restrict from,
                             int width, bool swapped) {
  for (int x = 0; x < width; x++)
    to[x] = (uint8_t)byte_ramp_at(&ramp, gray_reorder(from[x], swapped));
}

/* Looking colours up does not vectorise, so it is kept apart from the ramp, which does. */
static const uint8_t *indices_of(const Coloring *job, int y, uint8_t *restrict room) {
  const loose_pixel *from = clamped_row(job->src, y);
  const int width = job->src->width;
  const GrayStretch stretch = job->stretch;
  const int turn = turn_of(job->src);
  if (DEPTH == 8)
    return (const uint8_t *)from;
  if (stretch.curve)
    for (int x = 0; x < width; x++)
      room[x] = (uint8_t)gray_palette_index(&stretch, turned(from[x], turn));
  else if (turn)
    stretch_row(job->bytes, room, from, width, true);
  else
    stretch_row(job->bytes, room, from, width, false);
  return room;
}

/* A pixel of three bytes is stored as four, and the next covers the extra one. */
SPECIALISED void pack_row(const GrayInk *restrict palette, uint8_t *restrict to,
                          const uint8_t *restrict from, int width, size_t bytes) {
#pragma GCC unroll 8
  for (int x = 0; x < width - 1; x++)
    memcpy(to + bytes * (size_t)x, &palette[from[x]], sizeof *palette);
  memcpy(to + bytes * (size_t)(width - 1), &palette[from[width - 1]], bytes);
}

static void zero_from(const GrayPlane *plane, int y, int x) {
  memset((uint8_t *)gray_row(plane, y) + x, 0, (size_t)(plane->width - x));
}

SPECIALISED void subsample_rows(const Coloring *job, int pair, const uint8_t *const from[2],
                                bool planar) {
  const GrayInk *palette = job->palette;
  const GrayPlane *planes = job->canvas->planes;
  const int width = job->src->width;
  const int blocks = gray_div_up(width, 2);
  const uint8_t *restrict above = from[0];
  const uint8_t *restrict below = from[1];
  uint8_t *restrict upper = gray_row(planes, 2 * pair);
  uint8_t *restrict lower = gray_row(planes, 2 * pair + 1);
  uint8_t *u = gray_row(&planes[1], pair);
  uint8_t *v = planar ? gray_row(&planes[2], pair) : u + 1;
  for (int block = 0; block < blocks; block++) {
    const int x = 2 * block;
    const int next = gray_min(x + 1, width - 1);
    const GrayInk inks[] = {palette[above[x]], palette[above[next]], palette[below[x]],
                            palette[below[next]]};
    const uint32_t chroma = gray_mean_chroma(inks[0] + inks[1] + inks[2] + inks[3]);
    upper[x] = (uint8_t)gray_ink_luma(inks[0]);
    upper[x + 1] = (uint8_t)gray_ink_luma(inks[1]);
    lower[x] = (uint8_t)gray_ink_luma(inks[2]);
    lower[x + 1] = (uint8_t)gray_ink_luma(inks[3]);
    u[planar ? block : x] = (uint8_t)chroma;
    v[planar ? block : x] = (uint8_t)(chroma >> 8);
  }
  zero_from(planes, 2 * pair, width);
  zero_from(planes, 2 * pair + 1, 2 * pair + 1 < job->src->height ? width : 0);
  for (int plane = 1; plane <= 2 && planar; plane++)
    zero_from(&planes[plane], pair, blocks);
}

static void color_band(const void *context, int first, int end, void *scratch) {
  const Coloring *job = context;
  const GrayCanvas *canvas = job->canvas;
  uint8_t *room = scratch;
  for (int pair = first; pair < end; pair++) {
    const uint8_t *const from[] = {
        indices_of(job, 2 * pair, room),
        indices_of(job, 2 * pair + 1, room + padded_width(canvas->width))};
    if (canvas->layout == GRAY_NV12)
      subsample_rows(job, pair, from, false);
    else if (canvas->layout == GRAY_I420)
      subsample_rows(job, pair, from, true);
    for (int y = 2 * pair; y < gray_min(2 * pair + 2, canvas->height); y++)
      if (canvas->layout == GRAY_PACKED_3)
        pack_row(job->palette, gray_row(canvas->planes, y), from[y % 2], canvas->width, 3);
      else if (canvas->layout == GRAY_PACKED_4)
        pack_row(job->palette, gray_row(canvas->planes, y), from[y % 2], canvas->width, 4);
  }
}

static void run_pairs(GrayRunner *runner, GrayBand band, const void *job, const GrayPlane *src,
                      size_t cost) {
  gray_run_bands(runner, &(GrayBands){band, job, gray_div_up(src->height, 2),
                                      cost * (size_t)src->width * (size_t)src->height,
                                      2 * padded_width(src->width)});
}

void GRAY_VARIANT(colorize)(GrayRunner *runner, const GrayPlane *src, const GrayCanvas *canvas,
                            const GrayInk *palette, GrayStretch stretch,
                            const GrayQueryResult *answer) {
  if (runner->error.kind || gray_runner_is_interrupted(runner)) /* there may be no answer */
    return;
  if (answer)
    stretch.ramp = answer->ramp;
  Coloring job = {src, canvas, stretch, byte_ramp_of(&stretch.ramp)};
  for (int i = 0; i < GRAY_PALETTE_SIZE; i++) /* bytes need no window once the palette has it */
    job.palette[i] = palette[DEPTH == 8 ? (int)gray_palette_index(&stretch, i) : i];
  run_pairs(runner, color_band, &job, src, 8);
}

/* Marks */

typedef struct {
  const GrayPlane *src;
  const GrayCanvas *canvas;
  GrayInk ink;
  pixel level;
} Marking;

/* Most flags are clear, so they are looked at a word at a time. */
static void paint_flagged(const Marking *job, uint8_t *flags, int y) {
  const GrayCanvas canvas = *job->canvas; /* a copy that the stores cannot alias */
  const GrayInk ink = job->ink;
  memset(flags + canvas.width, 0, sizeof(uint64_t));
  for (int x = 0; x < canvas.width; x += (int)sizeof(uint64_t)) {
    uint64_t word = 0;
    for (memcpy(&word, flags + x, sizeof word); word; word &= word - 1)
      gray_paint(&canvas, x + __builtin_ctzll(word) / 8, y, ink);
  }
}

static void levels_band(const void *context, int first, int end, void *scratch) {
  const Marking job = *(const Marking *)context;
  const int width = job.src->width;
  const int turn = turn_of(job.src);
  uint8_t *flags = scratch;
  for (int y = 2 * first; y < gray_min(2 * end, job.src->height); y++) {
    const loose_pixel *from = row_of(job.src, y);
    for (int x = 0; x < width; x++)
      flags[x] = turned(from[x], turn) >= job.level;
    paint_flagged(&job, flags, y);
  }
}

static void edges_band(const void *context, int first, int end, void *scratch) {
  const Marking job = *(const Marking *)context;
  const int width = job.src->width;
  uint8_t *restrict flags = scratch;
  for (int y = 2 * first; y < gray_min(2 * end, job.src->height); y++) {
    const loose_pixel *above = clamped_row(job.src, y - 1);
    const loose_pixel *row = row_of(job.src, y);
    const loose_pixel *below = clamped_row(job.src, y + 1);
    const uint8_t at_border = y == 0 || y == job.src->height - 1;
    for (int x = 1; x < width - 1; x++)
      flags[x] = (row[x] != 0) & (at_border | (above[x] == 0) | (below[x] == 0) |
                                  (row[x - 1] == 0) | (row[x + 1] == 0));
    flags[0] = row[0] != 0;
    flags[width - 1] = row[width - 1] != 0;
    paint_flagged(&job, flags, y);
  }
}

void GRAY_VARIANT(mark_levels)(GrayRunner *runner, const GrayPlane *src, const GrayCanvas *canvas,
                               int level, GrayInk ink) {
  run_pairs(runner, levels_band, &(Marking){src, canvas, ink, (pixel)level}, src, 4);
}

void GRAY_VARIANT(mark_edges)(GrayRunner *runner, const GrayPlane *mask, const GrayCanvas *canvas,
                              GrayInk ink) {
  run_pairs(runner, edges_band, &(Marking){mask, canvas, ink}, mask, 4);
}

void GRAY_VARIANT(mark_figures)(GrayRunner *runner, const GrayCanvas *canvas,
                                const GrayFigure *figures, int count, GrayInk ink) {
  if (!runner->error.kind)
    gray_paint_figures(canvas, figures, (size_t)count, ink);
}
