#include "ops/stats/columns.h"

#include "ops/measure/moments.h"

#include <string.h>

/* clang-format off */
enum {
  PIXELS, SUM, MEAN, SD, LEAST, LEAST_X, LEAST_Y, MOST, MOST_X, MOST_Y, SATURATED,
  CENTROID_X, CENTROID_Y, SIGMA_X, SIGMA_Y, ANGLE, FOCUS, HISTOGRAM, PROFILE_X, PROFILE_Y, COLUMNS
};
/* clang-format on */

const GrayResultColumn gray_stats_columns[] = {
    [PIXELS] = {"pixels", "How many the region has", GRAY_RESULT_INT},
    [SUM] = {"sum", "Of their values. A value is level * scale + offset", GRAY_RESULT_REAL},
    [MEAN] = {"mean", "Their mean value", GRAY_RESULT_REAL},
    [SD] = {"sd", "The standard deviation, which divides by pixels", GRAY_RESULT_REAL},
    [LEAST] = {"min", "The lowest value", GRAY_RESULT_REAL},
    [LEAST_X] = {"min-x", "The frame's column where it first is, row by row", GRAY_RESULT_INT},
    [LEAST_Y] = {"min-y", "That pixel's row", GRAY_RESULT_INT},
    [MOST] = {"max", "The highest value", GRAY_RESULT_REAL},
    [MOST_X] = {"max-x", "The frame's column where it first is, row by row", GRAY_RESULT_INT},
    [MOST_Y] = {"max-y", "That pixel's row", GRAY_RESULT_INT},
    [SATURATED] = {"saturated", "The pixels at white or above", GRAY_RESULT_INT},
    [CENTROID_X] = {"centroid-x", "The mean column, weighted by the level above background",
                    GRAY_RESULT_REAL},
    [CENTROID_Y] = {"centroid-y", "The mean row, likewise", GRAY_RESULT_REAL},
    [SIGMA_X] = {"sigma-x", "The weights' standard deviation along x", GRAY_RESULT_REAL},
    [SIGMA_Y] = {"sigma-y", "The same along y", GRAY_RESULT_REAL},
    [ANGLE] = {"angle", "Of their major axis, in degrees clockwise from x, in (-90, 90]",
               GRAY_RESULT_REAL},
    [FOCUS] = {"focus", "With focus, the variance of the values' Laplacian", GRAY_RESULT_REAL},
    [HISTOGRAM] = {"histogram", "With histogram, the pixels in each bin of levels", GRAY_RESULT_INT,
                   .is_array = true},
    [PROFILE_X] = {"profile-x", "With profiles, the mean value of each of the region's columns",
                   GRAY_RESULT_REAL, .is_array = true},
    [PROFILE_Y] = {"profile-y", "The same for its rows", GRAY_RESULT_REAL, .is_array = true},
    {0},
};

uint64_t gray_stats_absent_columns(const GrayStatsChoice *choice) {
  return (choice->focus ? 0 : GRAY_COLUMN_BIT(FOCUS)) |
         (choice->bins ? 0 : GRAY_COLUMN_BIT(HISTOGRAM)) |
         (choice->profiles ? 0 : GRAY_COLUMN_BIT(PROFILE_X) | GRAY_COLUMN_BIT(PROFILE_Y));
}

static void join(const GrayTileSums *tiles, int count, GrayWideSum totals[static GRAY_SUM_KINDS]) {
  for (const GrayTileSums *tile = tiles; tile < tiles + count; tile++)
    for (int kind = 0; kind < GRAY_SUM_KINDS; kind++) {
      const uint64_t sum = tile->of[kind];
      if (kind <= GRAY_SUM_HIGHEST)
        totals[kind] = sum > totals[kind] ? sum : totals[kind];
      else
        totals[kind] += kind == GRAY_SUM_LAPLACIANS ? (GrayWideSum)(int64_t)sum : sum;
    }
}

static double value_of(const GrayStatsChoice *choice, double level) {
  return level * choice->scale + choice->offset;
}

/* Fills a value and the x and y after it. */
static void describe_extreme(const GrayStatsChoice *choice, const GrayWideSum *totals, int kind,
                             double *numbers) {
  const GrayExtreme extreme = gray_extreme_of(kind, (uint64_t)totals[kind]);
  numbers[0] = value_of(choice, extreme.level);
  numbers[1] = extreme.x;
  numbers[2] = extreme.y;
}

static void describe_moments(const GrayWideSum *totals, double *numbers) {
  const GrayMoments moments = {totals[GRAY_SUM_W],   totals[GRAY_SUM_WX],  totals[GRAY_SUM_WY],
                               totals[GRAY_SUM_WXX], totals[GRAY_SUM_WXY], totals[GRAY_SUM_WYY]};
  if (moments.weight == 0) { /* any number would pass for a place */
    for (int column = CENTROID_X; column <= ANGLE; column++)
      numbers[column] = NAN;
    return;
  }
  const GraySpread spread = gray_spread(&moments);
  numbers[CENTROID_X] = (double)(uint64_t)moments.x / (double)(uint64_t)moments.weight;
  numbers[CENTROID_Y] = (double)(uint64_t)moments.y / (double)(uint64_t)moments.weight;
  numbers[SIGMA_X] = sqrt(spread.xx);
  numbers[SIGMA_Y] = sqrt(spread.yy);
  numbers[ANGLE] = gray_axis_angle(spread);
}

static void describe(const GrayStatsChoice *choice, int pixels, const GrayWideSum *totals,
                     double *numbers) {
  const GrayWideSum levels = totals[GRAY_SUM_LEVELS];
  const GrayWideSum laplacians = totals[GRAY_SUM_LAPLACIANS];
  const bool falls = choice->scale < 0;
  numbers[PIXELS] = pixels;
  numbers[SUM] = (double)(uint64_t)levels * choice->scale + pixels * choice->offset;
  numbers[MEAN] = value_of(choice, (double)(uint64_t)levels / pixels);
  numbers[SD] =
      sqrt(gray_covariance(pixels, levels, levels, totals[GRAY_SUM_SQUARES])) * fabs(choice->scale);
  describe_extreme(choice, totals, GRAY_SUM_LOWEST, numbers + (falls ? MOST : LEAST));
  describe_extreme(choice, totals, GRAY_SUM_HIGHEST, numbers + (falls ? LEAST : MOST));
  numbers[SATURATED] = (uint32_t)totals[GRAY_SUM_SATURATED];
  describe_moments(totals, numbers);
  numbers[FOCUS] =
      gray_covariance(pixels, laplacians, laplacians, totals[GRAY_SUM_LAPLACIAN_SQUARES]) *
      (choice->scale * choice->scale);
}

static bool add_histogram(GrayResults *results, const uint32_t *counts, int bins,
                          GrayError *error) {
  void *array = gray_results_add_array(results, HISTOGRAM, results->rows - 1, bins, error);
  if (array)
    memcpy(array, counts, sizeof *counts * bins);
  return array != NULL;
}

/* Of `lines` that each have `pixels`. */
static bool add_profile(GrayResults *results, int column, const GrayStatsChoice *choice,
                        const uint32_t *totals, int lines, int pixels, GrayError *error) {
  double *means = gray_results_add_array(results, column, results->rows - 1, lines, error);
  for (int i = 0; means && i < lines; i++)
    means[i] = value_of(choice, (double)totals[i] / pixels);
  return means != NULL;
}

bool gray_stats_add_row(GrayResults *results, const GrayStatsChoice *choice,
                        const GrayStatsArea *region, const GrayTileSums *tiles, int count,
                        const uint32_t *counters, GrayError *error) {
  const int width = region->box.right - region->box.left;
  const int height = region->box.bottom - region->box.top;
  GrayWideSum totals[GRAY_SUM_KINDS] = {};
  double numbers[COLUMNS] = {};
  join(tiles, count, totals);
  describe(choice, width * height, totals, numbers);
  if (!gray_results_add(results, numbers, error) ||
      (choice->bins && !add_histogram(results, counters + region->first_bin, choice->bins, error)))
    return false;
  return !choice->profiles || (add_profile(results, PROFILE_X, choice,
                                           counters + region->first_column, width, height, error) &&
                               add_profile(results, PROFILE_Y, choice, counters + region->first_row,
                                           height, width, error));
}
