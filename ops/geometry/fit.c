#include "ops/geometry/fit.h"

#include <glib.h>
#include <math.h>
#include <string.h>

enum { TILE = GRAY_WARP_TILE, RUN = GRAY_WARP_RUN, RUNS = TILE / RUN };

static constexpr double tolerance = 0.001; /* in pixels: half of what is promised */
static constexpr double farthest = 1 << 28;
static constexpr double run_unit = 1 << GRAY_RUN_BITS;
static constexpr int64_t affine_unit = INT64_C(1) << 32;

static bool box_fits(int64_t width, int64_t height) {
  return MAX(width, height) <= GRAY_LONGEST_BOX &&
         (width + GRAY_BOX_SLACK) * height <= GRAY_LARGEST_BOX;
}

/* Affine maps */

static bool fit_affine_axis(const double row[static 3], double divisor, GrayAffine *axis) {
  if (!((fabs(row[0]) + fabs(row[1])) * GRAY_MAX_SIDE + fabs(row[2]) < farthest * fabs(divisor)))
    return false;
  *axis = (GrayAffine){.at = llround(row[2] / divisor * affine_unit) + GRAY_ONE_PIXEL / 2,
                       .across = llround(row[0] / divisor * affine_unit),
                       .down = llround(row[1] / divisor * affine_unit)};
  const int64_t margin = GRAY_ONE_PIXEL; /* more than a run's rounding adds up to */
  const int64_t span = (TILE - 1) * (llabs(axis->across) + llabs(axis->down)) + 2 * margin;
  axis->to_box = (TILE - 1) * (MIN(axis->across, 0) + MIN(axis->down, 0)) - margin;
  axis->side = (int)(span / affine_unit) + 3;
  return true;
}

static bool fit_affine(const GrayRealWarp *real, GrayWarp *warp) {
  const double *last = real->matrix[2];
  GrayAffine x;
  GrayAffine y;
  if (real->has_lens || last[0] != 0 || last[1] != 0 ||
      !fit_affine_axis(real->matrix[0], last[2], &x) ||
      !fit_affine_axis(real->matrix[1], last[2], &y))
    return false;
  warp->x = x;
  warp->y = y;
  warp->largest_box = box_fits(x.side, y.side) ? (x.side + GRAY_BOX_SLACK) * y.side : 0;
  return true;
}

bool gray_warp_is_identity(const GrayWarp *warp) {
  return warp->x.at == GRAY_ONE_PIXEL / 2 && warp->x.across == affine_unit && !warp->x.down &&
         warp->y.at == GRAY_ONE_PIXEL / 2 && warp->y.down == affine_unit && !warp->y.across;
}

/* Any other map. Its columns are worked on side by side, so that the loops vectorise. */

typedef struct {
  double at[2][TILE]; /* x and y */
} Row;

/* The model of OpenCV's initUndistortRectifyMap. */
static void distort(const GrayRealWarp *real, Row *restrict row) {
  const double *k = real->distortion;
  for (int i = 0; i < TILE; i++) {
    const double x = row->at[0][i];
    const double y = row->at[1][i];
    const double r = x * x + y * y;
    const double gain =
        (1 + r * (k[0] + r * (k[1] + r * k[4]))) / (1 + r * (k[5] + r * (k[6] + r * k[7])));
    const double across = 2 * k[2] * x * y + k[3] * (r + 2 * x * x) + r * (k[8] + r * k[9]);
    const double down = k[2] * (r + 2 * y * y) + 2 * k[3] * x * y + r * (k[10] + r * k[11]);
    row->at[0][i] = real->camera.fx * (x * gain + across) + real->camera.cx;
    row->at[1][i] = real->camera.fy * (y * gain + down) + real->camera.cy;
  }
}

static void find_sources(const GrayRealWarp *real, int left, int y, Row *restrict row) {
  const double (*m)[3] = real->matrix;
  for (int i = 0; i < TILE; i++) {
    const double x = left + i;
    const double scale = 1 / (m[2][0] * x + m[2][1] * y + m[2][2]);
    row->at[0][i] = (m[0][0] * x + m[0][1] * y + m[0][2]) * scale;
    row->at[1][i] = (m[1][0] * x + m[1][1] * y + m[1][2]) * scale;
  }
  if (real->has_lens)
    distort(real, row);
}

/* Forward differences of the orders 0 to 3, in pixels. Each is a whole number of run units. */
typedef struct {
  Row orders[4];
} Cubics;

static double choose(int row, int order) {
  double ways = 1;
  for (int i = 0; i < order; i++)
    ways = ways * (row - i) / (i + 1);
  return ways;
}

/* The sum has no room for smaller bits. Unlike rint, this vectorises everywhere. */
static double to_run_units(double value) {
  const double large = 0x1.8p52 / run_unit;
  return value + large - large;
}

/* Through Chebyshev's nodes, whose cubic is nearly the best. Each difference is rounded and taken
 * off before the next lower one is found, which then makes up for that rounding. */
static void fit_cubics(const GrayRealWarp *real, int left, int top, Cubics *restrict cubics) {
  static const int nodes[] = {10, 30, 1, 21}; /* any first few are well apart */
  Row rest[4];
  for (int n = 0; n < 4; n++)
    find_sources(real, left, top + nodes[n], &rest[n]);
  for (int order = 3; order >= 0; order--) {
    double weights[4] = {}; /* of the divided difference, times the order's factorial */
    double shares[4];
    for (int n = 0; n < 4; n++) {
      shares[n] = choose(nodes[n], order);
      weights[n] = n > order ? 0 : order == 3 ? 6 : MAX(order, 1);
      for (int other = 0; other <= order; other++)
        weights[n] /= other == n ? 1 : nodes[n] - nodes[other];
    }
    for (int axis = 0; axis < 2; axis++)
      for (int i = 0; i < TILE; i++) {
        double sum = 0;
        for (int n = 0; n < 4; n++)
          sum += weights[n] * rest[n].at[axis][i];
        sum = cubics->orders[order].at[axis][i] = to_run_units(sum);
        for (int n = 0; n < 4; n++)
          rest[n].at[axis][i] -= shares[n] * sum;
      }
  }
}

static bool fits_row(const GrayRealWarp *real, int left, int top, const Cubics *cubics, int y) {
  const double shares[] = {1, y, choose(y, 2), choose(y, 3)};
  Row row;
  find_sources(real, left, top + y, &row);
  double misses = 0;
  for (int axis = 0; axis < 2; axis++)
    for (int i = 0; i < TILE; i++) {
      double error = row.at[axis][i];
      for (int order = 0; order < 4; order++)
        error -= shares[order] * cubics->orders[order].at[axis][i];
      row.at[axis][i] = fabs(error) <= tolerance ? 0 : 1; /* and so is what is not a number */
    }
  for (int i = 0; i < TILE; i++)
    misses += row.at[0][i] + row.at[1][i];
  return misses == 0;
}

/* A smooth map's error peaks between the nodes and at the ends. A rational lens can have a pole so
 * close to a zero that only one row shows it. */
static bool fits_run(const GrayRealWarp *real, int left, int top, const Cubics *cubics) {
  const double *k = real->distortion;
  const bool may_have_pole = k[5] < 0 || k[6] < 0 || k[7] < 0;
  for (int y = 0; y < RUN; y++)
    if ((may_have_pole || y == 0 || y == RUN - 1 || y % 10 == 5) &&
        !fits_row(real, left, top, cubics, y))
      return false;
  return true;
}

/* Widens `range` to hold the cubics. They leave their chords by no more than they bend. */
static void find_range(const Cubics *cubics, int axis, double range[static 2]) {
  const Row *orders = cubics->orders;
  for (int i = 0; i < TILE; i++) {
    const double first = orders[0].at[axis][i];
    double last = first;
    for (int order = 1; order < 4; order++)
      last += choose(RUN - 1, order) * orders[order].at[axis][i];
    const double bend = fabs(orders[2].at[axis][i]) + RUN * fabs(orders[3].at[axis][i]);
    const double margin = bend * RUN * RUN / 8 + tolerance;
    range[0] = MIN(range[0], MIN(first, last) - margin);
    range[1] = MAX(range[1], MAX(first, last) + margin);
  }
}

static GrayCubic cubic_of(const Cubics *cubics, int axis, int column, int corner) {
  uint32_t terms[4];
  for (int order = 0; order < 4; order++)
    terms[order] = (uint32_t)(int64_t)(cubics->orders[order].at[axis][column] * run_unit);
  const uint32_t half = 1 << (GRAY_RUN_BITS - GRAY_FRACTION_BITS - 1);
  return (GrayCubic){terms[0] - ((uint32_t)corner << GRAY_RUN_BITS) + half, terms[1], terms[2],
                     terms[3]};
}

/* Each of these fills a tile and its part of the table. */

static bool fit_smooth(const GrayRealWarp *real, GrayWarp *warp, int left, int top,
                       GrayWarpTile *tile, GrayRun *runs) {
  Cubics cubics[RUNS];
  double ranges[2][2] = {{INFINITY, -INFINITY}, {INFINITY, -INFINITY}};
  for (int run = 0; run < RUNS; run++) {
    fit_cubics(real, left, top + run * RUN, &cubics[run]);
    if (!fits_run(real, left, top + run * RUN, &cubics[run]))
      return false;
    for (int axis = 0; axis < 2; axis++)
      find_range(&cubics[run], axis, ranges[axis]);
  }
  int corner[2];
  int sides[2];
  for (int axis = 0; axis < 2; axis++) {
    if (ranges[axis][0] < -farthest || ranges[axis][1] > farthest)
      return false;
    corner[axis] = (int)floor(ranges[axis][0]);
    sides[axis] = (int)floor(ranges[axis][1]) + 2 - corner[axis];
  }
  if (gray_box_is_blank(warp, corner[0], corner[1], sides[0], sides[1]))
    return true;
  if (!box_fits(sides[0], sides[1]))
    return false;
  *tile = (GrayWarpTile){corner[0], corner[1], sides[0], sides[1], GRAY_TILE_SMOOTH};
  warp->largest_box = MAX(warp->largest_box, (sides[0] + GRAY_BOX_SLACK) * sides[1]);
  for (int run = 0; run < RUNS; run++)
    for (int i = 0; i < TILE; i++)
      *runs++ = (GrayRun){cubic_of(&cubics[run], 0, i, corner[0]),
                          cubic_of(&cubics[run], 1, i, corner[1])};
  return true;
}

/* What is not a number counts as far off. */
static int64_t to_fraction_bits(double at) {
  const double near = at > -2 ? MIN(at, GRAY_MAX_SIDE) : -2;
  return (int64_t)((near + 2) * GRAY_ONE_PIXEL + 0.5) - 2L * GRAY_ONE_PIXEL;
}

static void list_positions(const GrayRealWarp *real, const GrayWarp *warp, int left, int top,
                           GrayWarpTile *tile, GrayPosition *positions) {
  for (int y = 0; y < TILE; y++) {
    Row row;
    find_sources(real, left, top + y, &row);
    for (int i = 0; i < TILE; i++) {
      const int64_t across = to_fraction_bits(row.at[0][i]);
      const int64_t down = to_fraction_bits(row.at[1][i]);
      *positions++ = gray_position(warp, across, down);
      if (!gray_box_is_blank(warp, (int)(across >> GRAY_FRACTION_BITS),
                             (int)(down >> GRAY_FRACTION_BITS), 2, 2))
        tile->kind = GRAY_TILE_SCATTERED;
    }
  }
}

static bool fit_tiles(const GrayRealWarp *real, GrayWarp *warp, GrayTable *table,
                      GrayError *error) {
  static const size_t units[] = {
      [GRAY_TILE_SMOOTH] = sizeof(GrayRun) * TILE * RUNS / sizeof(GrayWarpTile),
      [GRAY_TILE_SCATTERED] = sizeof(GrayPosition) * TILE * TILE / sizeof(GrayWarpTile)};
  const int count = warp->tiles_across * warp->tiles_down;
  g_autofree GrayWarpTile *tiles = NULL;
  size_t used = count;
  size_t room = 0;
  for (int index = 0; index < count; index++) {
    if (used + units[GRAY_TILE_SCATTERED] > room) {
      room = used + used / 2 + count * units[GRAY_TILE_SMOOTH] + units[GRAY_TILE_SCATTERED];
      GrayWarpTile *grown = g_try_renew(GrayWarpTile, tiles, room);
      if (!grown)
        return gray_fail(error, GRAY_ERROR_MEMORY, "there is not enough memory for the warp's map");
      tiles = grown;
    }
    const int left = index % warp->tiles_across * TILE;
    const int top = index / warp->tiles_across * TILE;
    GrayWarpTile tile = {.kind = GRAY_TILE_BLANK};
    if (!fit_smooth(real, warp, left, top, &tile, (GrayRun *)(tiles + used)))
      list_positions(real, warp, left, top, &tile, (GrayPosition *)(tiles + used));
    tile.start = (uint32_t)used;
    tiles[index] = tile;
    used += units[tile.kind];
  }
  *table = gray_table_new(g_steal_pointer(&tiles), used * sizeof(GrayWarpTile));
  return true;
}

bool gray_warp_fit(const GrayRealWarp *real, const GrayPlane *src, const GrayPlane *dst,
                   bool replicates, GrayWarp *warp, GrayTable *table, GrayError *error) {
  *warp = (GrayWarp){.width = src->width,
                     .height = src->height,
                     .tiles_across = gray_div_up(dst->width, TILE),
                     .tiles_down = gray_div_up(dst->height, TILE),
                     .x_bits = (int)g_bit_storage(src->width + 1),
                     .replicates = replicates};
  return fit_affine(real, warp) || fit_tiles(real, warp, table, error);
}
