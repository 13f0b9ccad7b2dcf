#include "ops/regions/columns.h"

#define COLUMN(place, name, help, type) [GRAY_BLOB_##place] = {name, help, GRAY_RESULT_##type}
#define COLUMNS(LENGTH, TOTAL)                                                                     \
  COLUMN(AREA, "area", "The region's pixels", LENGTH), COLUMN(X, "x", "Its first column", INT),    \
      COLUMN(Y, "y", "Its first row", LENGTH),                                                     \
      COLUMN(WIDTH, "width", "The columns that it spans", INT),                                    \
      COLUMN(HEIGHT, "height", "The rows that it spans", LENGTH),                                  \
      COLUMN(CENTROID_X, "centroid-x", "Its pixels' mean column", REAL),                           \
      COLUMN(CENTROID_Y, "centroid-y", "Its pixels' mean row", REAL),                              \
      COLUMN(SUM, "sum", "With intensity: the sum of its levels", TOTAL),                          \
      COLUMN(MEAN, "mean", "Their mean", REAL),                                                    \
      COLUMN(SD, "sd", "Their standard deviation, dividing by the area", REAL),                    \
      COLUMN(MIN, "min", "The lowest", INT), COLUMN(MAX, "max", "The highest", INT),               \
      COLUMN(MAX_X, "max-x", "The column of the first pixel that has it", INT),                    \
      COLUMN(MAX_Y, "max-y", "That pixel's row", LENGTH),                                          \
      COLUMN(WEIGHTED_X, "weighted-x", "The mean column, weighted by level", REAL),                \
      COLUMN(WEIGHTED_Y, "weighted-y", "The mean row, likewise", REAL),                            \
      COLUMN(MAJOR, "major", "With shape: the long axis of the ellipse with its moments", REAL),   \
      COLUMN(MINOR, "minor", "The short axis", REAL),                                              \
      COLUMN(ECCENTRICITY, "eccentricity", "0 for a circle and 1 for a line", REAL),               \
      COLUMN(ANGLE, "angle", "Of the long axis, in degrees clockwise from x, in (-90, 90]", REAL), \
      COLUMN(PERIMETER, "perimeter", "Crofton's, with that of any holes", REAL),                   \
      COLUMN(CIRCULARITY, "circularity", "4 pi area / perimeter^2", REAL),                         \
      COLUMN(TOUCHES_BORDER, "touches-border", "1 if it reaches the picture's edge, else 0", INT)

const GrayResultColumn gray_blob_columns[] = {COLUMNS(INT, LONG), {0}};
const GrayResultColumn gray_endless_blob_columns[] = {COLUMNS(LONG, REAL), {0}};

/* Where its callers know the table and what is wanted, only that is left of it. */
static inline __attribute__((always_inline)) void put(GrayResults *results, size_t row,
                                                      const GrayTotals *totals,
                                                      const GrayResultColumn *columns,
                                                      uint64_t wanted) {
  double values[GRAY_BLOB_COLUMNS] = {};
  gray_derive(totals, wanted, values);
#pragma GCC unroll 23
  for (int column = 0; column < GRAY_BLOB_COLUMNS; column++) {
    if (!(wanted & GRAY_COLUMN_BIT(column)))
      continue;
    if (columns[column].type == GRAY_RESULT_REAL)
      ((double *)results->values[column])[row] = values[column];
    else if (columns[column].type == GRAY_RESULT_LONG)
      ((int64_t *)results->values[column])[row] = (int64_t)values[column];
    else
      ((int32_t *)results->values[column])[row] = (int32_t)values[column];
  }
}

__attribute__((flatten)) void gray_put_boxes(GrayResults *results, const GrayRegion *regions) {
  for (size_t row = 0; row < results->rows; row++) {
    const GrayTotals totals = gray_totals_of(&(GrayRegionSums){regions[row]}, &(GrayPlacing){});
    put(results, row, &totals, gray_blob_columns, GRAY_BOX_COLUMNS);
  }
}

__attribute__((flatten)) void gray_put_sums(GrayResults *results, const GrayRegionSums *sums,
                                            const GrayPlacing *frame) {
  for (size_t row = 0; row < results->rows; row++) {
    const GrayTotals totals = gray_totals_of(&sums[row], frame);
    put(results, row, &totals, gray_blob_columns, ~results->absent_columns);
  }
}

void gray_put_totals(GrayResults *results, size_t row, const GrayTotals *totals) {
  put(results, row, totals, gray_endless_blob_columns, ~results->absent_columns);
}
