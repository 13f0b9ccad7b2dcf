/* Warping, a tile at a time. */
#include "cpu/runtime/bands.h"
#include "cpu/runtime/blocks.h"
#include "ops/geometry/kernels.h"

enum { TILE = GRAY_WARP_TILE };

typedef struct {
  const GrayPlane *src, *dst;
  const GrayWarp *warp;
} Job;

/* One coordinate of the cubics of a tile's columns. */
typedef struct {
  uint32_t at[TILE], first[TILE], second[TILE], third[TILE];
} Cubics;

typedef struct {
  Cubics x, y;
  pixel box[GRAY_LARGEST_BOX];
} Scratch;

/* Its rows are `tile->width` apart. */
static void copy_box(const Job *job, const GrayWarpTile *tile, pixel *to) {
  const GrayPlane *src = job->src;
  const int width = tile->width;
  const int first = gray_clamp(-tile->left, 0, width);
  const int end = gray_clamp(src->width - tile->left, first, width);
  for (int y = tile->top; y < tile->top + tile->height; y++, to += width) {
    if (!job->warp->replicates && (y < 0 || y >= src->height)) {
      fill_row(to, width, 0);
      continue;
    }
    const loose_pixel *from = clamped_row(src, y);
    const pixel mask = job->warp->replicates ? PIXEL_MAX : 0;
    if (first > 0)
      fill_row(to, first, gray_reorder(from[0], src->swapped) & mask);
    if (first < end)
      copy_row(to + first, from + tile->left + first, end - first, src->swapped);
    if (end < width)
      fill_row(to + end, width - end, gray_reorder(from[src->width - 1], src->swapped) & mask);
  }
}

static void set_cubic(Cubics *cubics, int column, GrayCubic cubic) {
  cubics->at[column] = cubic.at;
  cubics->first[column] = cubic.first;
  cubics->second[column] = cubic.second;
  cubics->third[column] = cubic.third;
}

static void advance(Cubics *cubics, bool bends) {
  for (int i = 0; i < TILE; i++)
    cubics->at[i] += cubics->first[i];
  for (int i = 0; i < TILE && bends; i++) {
    cubics->first[i] += cubics->second[i];
    cubics->second[i] += cubics->third[i];
  }
}

/* The word that starts at each of these pixels. It has the one to the right too. */
SPECIALISED Words gather(const pixel *from, Words places) {
#if defined(__AVX512BW__)
  return (Words)_mm512_i32gather_epi32((__m512i)places, from, sizeof(pixel));
#elif defined(__AVX2__)
  return (Words)_mm256_i32gather_epi32((const int *)from, (__m256i)places, sizeof(pixel));
#else
  int words[WORDS];
  for (int i = 0; i < WORDS; i++)
    memcpy(&words[i], from + places[i], sizeof(int));
  return (Words){words[0], words[1], words[2], words[3]};
#endif
}

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a word's first pixel is its low one");

SPECIALISED uint32_t between_pair(uint32_t pair, uint32_t fraction) {
  return gray_between(pair & PIXEL_MAX, pair >> DEPTH & PIXEL_MAX, fraction);
}

static void sample_row(const Scratch *restrict scratch, uint32_t pitch, pixel *restrict to) {
  const uint32_t *x = scratch->x.at;
  const uint32_t *y = scratch->y.at;
  uint32_t places[TILE];
  uint32_t above[TILE];
  uint32_t below[TILE];
  for (int i = 0; i < TILE; i++)
    places[i] = (y[i] >> GRAY_RUN_BITS) * pitch + (x[i] >> GRAY_RUN_BITS);
  for (int i = 0; i < TILE; i += WORDS) {
    store_words(above + i, gather(scratch->box, load_words(places + i)));
    store_words(below + i, gather(scratch->box + pitch, load_words(places + i)));
  }
  for (int start = 0; start < TILE; start += LANES) {
    Block block;
    for (int lane = 0; lane < LANES; lane++) {
      const int i = start + lane;
      const uint32_t right = gray_run_fraction(x[i]);
      block.at[lane] = (int)gray_between_rows(
          between_pair(above[i], right), between_pair(below[i], right), gray_run_fraction(y[i]));
    }
    store_block(to + start, &block, PIXEL_MAX);
  }
}

/* Only the loads are left out of vectors. */
static void sample_scattered(const Job *job, const GrayWarpTile *tile, int left, int y,
                             pixel *restrict to) {
  const GrayWarp warp = *job->warp;
  const GrayPlane src = *job->src;
  uint32_t fractions[2][TILE];
  int ends[2][TILE]; /* along x and y, as are these */
  int places[2][2][TILE];
  pixel levels[2][2][TILE];
  for (int i = 0; i < TILE; i++) {
    const GrayPosition position = gray_warp_position(&warp, tile, left + i, y);
    ends[0][i] = gray_right_of(&warp, position);
    ends[1][i] = gray_below(&warp, position);
    fractions[0][i] = position.right;
    fractions[1][i] = position.down;
  }
  for (int axis = 0; axis < 2; axis++)
    for (int side = 0; side < 2; side++)
      for (int i = 0; i < TILE; i++)
        places[axis][side][i] =
            gray_clamp(ends[axis][i] - 1 + side, 0, (axis ? src.height : src.width) - 1);
  for (int row = 0; row < 2; row++)
    for (int i = 0; i < TILE; i++)
      for (int column = 0; column < 2; column++)
        levels[row][column][i] = row_of(&src, places[1][row][i])[places[0][column][i]];
  const int turn = turn_of(&src);
  const uint32_t outside = warp.replicates ? PIXEL_MAX : 0;
  uint32_t rows[2][TILE];
  for (int row = 0; row < 2; row++)
    for (int i = 0; i < TILE; i++) {
      uint32_t pair[2];
      for (int column = 0; column < 2; column++) {
        const int beyond = (places[0][column][i] - (ends[0][i] - 1 + column)) |
                           (places[1][row][i] - (ends[1][i] - 1 + row));
        pair[column] = turned(levels[row][column][i], turn) & (beyond ? outside : PIXEL_MAX);
      }
      rows[row][i] = gray_between(pair[0], pair[1], fractions[0][i]);
    }
  for (int i = 0; i < TILE; i++)
    to[i] = (pixel)gray_between_rows(rows[0][i], rows[1][i], fractions[1][i]);
}

static void warp_tile(const Job *job, int left, int top, Scratch *scratch) {
  const GrayWarp *warp = job->warp;
  const GrayWarpTile tile = gray_warp_tile(warp, left, top);
  const int width = gray_min(job->dst->width - left, TILE);
  pixel levels[TILE] = {};
  if (tile.kind == GRAY_TILE_SMOOTH)
    copy_box(job, &tile, scratch->box);
  for (int y = top; y < gray_min(top + TILE, job->dst->height); y++) {
    if (tile.kind == GRAY_TILE_SMOOTH) {
      for (int i = 0; i < TILE && y % GRAY_WARP_RUN == 0; i++) {
        const GrayRun run = gray_warp_run(warp, &tile, left + i, y);
        set_cubic(&scratch->x, i, run.x);
        set_cubic(&scratch->y, i, run.y);
      }
      sample_row(scratch, tile.width, levels);
      advance(&scratch->x, warp->tiles);
      advance(&scratch->y, warp->tiles);
    }
    if (tile.kind == GRAY_TILE_SCATTERED)
      sample_scattered(job, &tile, left, y, levels);
    copy_row(row_of(job->dst, y) + left, levels, width, job->dst->swapped);
  }
}

static void warp_tiles(const void *context, int first, int end, void *scratch) {
  const Job *job = context;
  const int across = job->warp->tiles_across;
  for (int index = first; index < end; index++)
    warp_tile(job, index % across * TILE, index / across * TILE, scratch);
}

void GRAY_VARIANT(warp)(GrayRunner *runner, const GrayPlane *src, const GrayPlane *dst,
                        const GrayWarp *warp) {
  const int tiles = warp->tiles_across * warp->tiles_down;
  gray_run_bands(runner, &(GrayBands){warp_tiles, &(Job){src, dst, warp}, tiles,
                                      (size_t)tiles * TILE * TILE * 16, sizeof(Scratch)});
}
