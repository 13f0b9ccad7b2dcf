/* The sums of each tile. A row of one is short enough for 32-bit sums, which vectorise. */
#include "cpu/runtime/bands.h"
#include "cpu/runtime/rows.h"
#include "ops/stats/kernels.h"

#include <stdlib.h>

enum { WIDEST_TILE = GRAY_TILE_COLUMNS * GRAY_COLUMN_BYTES / sizeof(pixel) };

/* Down a strip, each column keeps the running sum of its weights, and the running sum of that. The
 * second counts each weight once for every row from its own to the strip's end, so between them
 * they give the moments in x and xy with no product for each pixel. */
enum { STRIP_ROWS = 16 };

typedef struct {
  wide_pixel once[WIDEST_TILE], twice[WIDEST_TILE];
  pixel backgrounds[WIDEST_TILE]; /* gcc sums absolute differences only between two arrays */
} Strip;

typedef struct {
  uint32_t levels, weights;
  uint64_t squares;
  pixel lowest, highest;
} RowSums;

/* Bytes are summed far quicker as absolute differences than if they are widened. So the levels are
 * found from the distances to the background, of which the weights are the part above it. */
SPECIALISED RowSums sum_row(const loose_pixel *restrict row, int width, bool swapped,
                            Strip *restrict strip) {
  int distances = 0; /* at 16 bits, to 0 */
  int weights = 0;
  uint32_t low = 0;
  uint32_t high = 0;
  pixel lowest = PIXEL_MAX;
  pixel highest = 0;
  for (int x = 0; x < width; x++) {
    const pixel level = gray_reorder(row[x], swapped);
    const pixel background = strip->backgrounds[x];
    const pixel raised = level > background ? level : background;
    const uint32_t square = (uint32_t)level * level;
    lowest = level < lowest ? level : lowest;
    highest = level > highest ? level : highest;
    distances += DEPTH == 8 ? abs(level - background) : level;
    low += square; /* it may wrap, and `high` tells by how much */
    high += DEPTH == 16 ? square >> 16 : 0;
    weights += DEPTH == 8 ? abs(raised - background) : (pixel)(raised - background);
    strip->twice[x] += strip->once[x] += (pixel)(raised - background);
  }
  const int levels =
      DEPTH == 8 ? width * strip->backgrounds[0] + 2 * weights - distances : distances;
  return (RowSums){levels, weights, ((uint64_t)high << 16) + (low - (high << 16)), lowest, highest};
}

static uint32_t count_saturated(const loose_pixel *row, int width, bool swapped, pixel white) {
  uint16_t count = 0;
  for (int x = 0; x < width; x++)
    count += gray_reorder(row[x], swapped) >= white;
  return count;
}

static void add_columns(const Strip *strip, int width, int rows, GrayNearMoments *moments) {
  uint64_t once_x = 0;
  uint64_t once_xx = 0;
  uint64_t twice_x = 0;
  for (uint32_t x = 0; x < (uint32_t)width; x++) {
    const uint32_t moment = strip->once[x] * x; /* 16 rows of the widest tile just allow this */
    once_x += moment;
    once_xx += (uint64_t)moment * x;
    twice_x += (uint64_t)strip->twice[x] * x;
  }
  moments->x = once_x;
  moments->xx = once_xx;
  moments->xy = once_x * rows - twice_x;
}

/* While rows are compared, a key has the tile's first column in place of the pixel's. */
static void note_extreme(GrayTileSums *sums, int kind, pixel level, int left, int y) {
  const uint64_t key = gray_extreme_key(kind, level, left, y);
  sums->of[kind] = key > sums->of[kind] ? key : sums->of[kind];
}

static void place_extreme(const GrayPlane *src, GrayBox box, int kind, GrayTileSums *sums) {
  enum { RUN = 64 };
  const GrayExtreme extreme = gray_extreme_of(kind, sums->of[kind]);
  const loose_pixel *row = row_of(src, extreme.y);
  const pixel stored = gray_reorder((pixel)extreme.level, src->swapped);
  int x = box.left;
  for (; x + RUN < box.right; x += RUN) {
    pixel found = 0;
    for (int i = 0; i < RUN; i++)
      found |= row[x + i] == stored;
    if (found)
      break;
  }
  while (x + 1 < box.right && row[x] != stored)
    x++;
  sums->of[kind] = gray_extreme_key(kind, extreme.level, x, extreme.y);
}

typedef struct {
  const GrayPlane *src;
  const GrayStatsRequest *request;
  GrayTileSums *sums;
} Job;

SPECIALISED void add_strip(const Job *job, GrayBox box, bool swapped, Strip *strip,
                           GrayTileSums *sums) {
  const int width = box.right - box.left;
  const pixel white = (pixel)job->request->white;
  GrayNearMoments moments = {};
  memset(strip->once, 0, sizeof(wide_pixel) * width);
  memset(strip->twice, 0, sizeof(wide_pixel) * width);
  for (int y = box.top; y < box.bottom; y++) {
    const loose_pixel *row = row_of(job->src, y) + box.left;
    const RowSums own = sum_row(row, width, swapped, strip);
    const uint64_t down = y - box.top;
    note_extreme(sums, GRAY_SUM_LOWEST, own.lowest, box.left, y);
    note_extreme(sums, GRAY_SUM_HIGHEST, own.highest, box.left, y);
    sums->of[GRAY_SUM_LEVELS] += own.levels;
    sums->of[GRAY_SUM_SQUARES] += own.squares;
    if (own.highest >= white)
      sums->of[GRAY_SUM_SATURATED] += count_saturated(row, width, swapped, white);
    moments.w += own.weights;
    moments.y += own.weights * down;
    moments.yy += own.weights * down * down;
  }
  add_columns(strip, width, box.bottom - box.top, &moments);
  gray_add_near_moments(sums, moments, box.left, box.top);
}

#if DEPTH == 8
typedef int16_t Laplacian;
typedef uint32_t LaplacianSquares; /* a row of the widest tile just fits */
#else
typedef int32_t Laplacian;
typedef uint64_t LaplacianSquares;
#endif

/* Of columns left..right-1, whose neighbours in the row are `before` and `after` pixels away. */
SPECIALISED void add_laplacians(const loose_pixel *const rows[3], int left, int right, int before,
                                int after, bool swapped, GrayTileSums *sums) {
  int32_t total = 0;
  LaplacianSquares squares = 0;
  for (ptrdiff_t x = left; x < right; x++) {
    const Laplacian laplacian =
        (Laplacian)(gray_reorder(rows[0][x], swapped) + gray_reorder(rows[2][x], swapped) +
                    gray_reorder(rows[1][x + before], swapped) +
                    gray_reorder(rows[1][x + after], swapped) -
                    4 * gray_reorder(rows[1][x], swapped));
    total += laplacian;
    squares += DEPTH == 8 ? (LaplacianSquares)(laplacian * laplacian)
                          : (LaplacianSquares)((int64_t)laplacian * laplacian);
  }
  sums->of[GRAY_SUM_LAPLACIANS] += (uint64_t)(int64_t)total;
  sums->of[GRAY_SUM_LAPLACIAN_SQUARES] += squares;
}

SPECIALISED void add_focus(const GrayPlane *src, GrayBox box, bool swapped, GrayTileSums *sums) {
  const int last = src->width - 1;
  for (int y = box.top; y < box.bottom; y++) {
    const loose_pixel *const rows[] = {row_of(src, gray_reflect(y - 1, src->height)),
                                       row_of(src, y),
                                       row_of(src, gray_reflect(y + 1, src->height))};
    if (box.left == 0)
      add_laplacians(rows, 0, 1, last > 0, last > 0, swapped, sums);
    add_laplacians(rows, gray_max(box.left, 1), gray_min(box.right, last), -1, 1, swapped, sums);
    if (box.right > last && last > 0)
      add_laplacians(rows, last, last + 1, -1, -1, swapped, sums);
  }
}

SPECIALISED GrayTileSums sum_tile(const Job *job, GrayBox tile, bool swapped, Strip *strip) {
  GrayTileSums sums = {};
  for (int top = tile.top; top < tile.bottom; top += STRIP_ROWS) {
    const GrayBox box = {tile.left, top, tile.right, gray_min(top + STRIP_ROWS, tile.bottom)};
    add_strip(job, box, swapped, strip, &sums);
    if (job->request->focus)
      add_focus(job->src, box, swapped, &sums);
  }
  place_extreme(job->src, tile, GRAY_SUM_LOWEST, &sums);
  place_extreme(job->src, tile, GRAY_SUM_HIGHEST, &sums);
  return sums;
}

static void sum_tiles(const void *context, int first, int end, void *scratch) {
  const Job *job = context;
  fill_row(((Strip *)scratch)->backgrounds, WIDEST_TILE, (pixel)job->request->background);
  for (int i = first; i < end; i++)
    job->sums[i] = DEPTH == 16 && job->src->swapped
                       ? sum_tile(job, job->request->tiles[i].box, true, scratch)
                       : sum_tile(job, job->request->tiles[i].box, false, scratch);
}

void GRAY_VARIANT(tile_sums)(GrayRunner *runner, const GrayPlane *src,
                             const GrayStatsRequest *request, GrayTileSums *sums) {
  enum { ROW_COST = 256 };
  size_t cost = 0;
  for (int i = 0; i < request->tile_count; i++) {
    const GrayPlane tile = gray_crop(src, request->tiles[i].box);
    cost += (2 * gray_row_bytes(&tile) + ROW_COST) * tile.height;
  }
  gray_run_bands(runner, &(GrayBands){sum_tiles, &(Job){src, request, sums}, request->tile_count,
                                      cost, sizeof(Strip)});
}
