/* A region that never ends: more rows than a test could ever push. */
#include "ops/regions/strips.h"

enum { WIDTH = 65536 };

/* A full row at `y`, whose levels are 65535 and 65533 in turn. */
static GrayTotals row_at(int64_t y) {
  GrayRegionSums sums = {.region = {.area = WIDTH,
                                    .right = WIDTH - 1,
                                    .from_left = GRAY_MAX_SIDE,
                                    .from_top = GRAY_MAX_SIDE}};
  for (unsigned long long x = 0; x < WIDTH; x++) {
    const unsigned long long level = 65535 - x % 2 * 2;
    sums.region.sum_x += x;
    sums.shape.xx += x * x;
    sums.levels.sum += level;
    sums.levels.squares += level * level;
  }
  return gray_totals_of(&sums, &(GrayPlacing){WIDTH, 1, y});
}

static GrayTotals moved_down(GrayTotals totals, int64_t rows) {
  GrayMoments *moments = &totals.moments;
  const GrayWideSum by = (uint64_t)rows;
  moments->yy += by * (2 * moments->y + by * moments->weight);
  moments->xy += by * moments->x;
  moments->y += by * moments->weight;
  totals.top += rows;
  totals.bottom += rows;
  return totals;
}

static void assert_near(double actual, double expected) {
  g_assert_cmpfloat_with_epsilon(actual, expected, 1e-12 * expected + 1e-9);
}

/* It is doubled and given one more row, up to 2^46 of them: ten years at 200 kHz. */
static void no_sum_overflows(void) {
  GrayTotals totals = row_at(0);
  for (int64_t rows = 1; rows < INT64_C(1) << 46;) {
    const GrayTotals second = moved_down(totals, rows);
    const GrayTotals last = row_at(2 * rows);
    gray_totals_add(&totals, &second);
    gray_totals_add(&totals, &last);
    rows = 2 * rows + 1;
    double is[GRAY_BLOB_COLUMNS];
    gray_derive(&totals, UINT64_MAX, is);
    const double height = (double)rows;
    assert_near(is[GRAY_BLOB_AREA], height * WIDTH);
    assert_near(is[GRAY_BLOB_CENTROID_Y], (height - 1) / 2);
    assert_near(is[GRAY_BLOB_MEAN], 65534);
    assert_near(is[GRAY_BLOB_SD], 1);
    assert_near(is[GRAY_BLOB_MAJOR], 4 * sqrt((pow(fmax(height, WIDTH), 2) - 1) / 12));
    assert_near(is[GRAY_BLOB_MINOR], 4 * sqrt((pow(fmin(height, WIDTH), 2) - 1) / 12));
    assert_near(is[GRAY_BLOB_ANGLE], rows > WIDTH ? 90 : 0);
  }
}

/* Under connectivity 4, two zigzags meet at a corner in every strip and never join. */
static void nothing_grows(void) {
  GrayRegionSums sums[2] = {{.region.area = 1}, {.region.area = 1, .levels.root = 1}};
  uint32_t edges[] = {2, 4 | 1, 2, 4 | 1};
  const GraySurveyReport report = {&(GrayRegionList){2, 2}, sums, edges, &(uint32_t){1},
                                   &(GrayContact){1, 1}};
  const GraySearch search = {.selection.frame = {.width = 4, .height = 2}};
  GrayStrips strips = {};
  for (int i = 0; i < 100000; i++)
    gray_strips_add(&strips, &report, &search);
  g_assert_cmpuint(strips.open->len, ==, 2);
  g_assert_cmpuint(strips.contacts->len, ==, 1);
  g_assert_cmpuint(strips.ended->len, ==, 0);
  g_assert_true(g_array_index(strips.open, GrayBlob, 1).totals.moments.weight == 100000);
  gray_strips_clear(&strips);
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/endless/no_sum_overflows", no_sum_overflows);
  g_test_add_func("/endless/nothing_grows", nothing_grows);
  return g_test_run();
}
