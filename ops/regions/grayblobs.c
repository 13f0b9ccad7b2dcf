/* grayblobs: counts and measures the regions of non-zero pixels. */
#include "ops/kernels.h"
#include "ops/operations.h"
#include "ops/regions/connectivity.h"

typedef struct {
  GraySettings common;
  int connectivity, least_area, most_area, most_blobs;
  int most_detections;
} Settings;

static const GrayParameter parameters[] = {
    {"connectivity", "8 joins pixels that touch at a corner, and 4 does not",
     GRAY_INT(connectivity, 8, 4, 8), .validate = gray_validate_connectivity},
    {"min-area", "Regions with fewer pixels are left out",
     GRAY_INT(least_area, 1, 0, GRAY_MAX_PIXELS), .saturates = true},
    {"max-area", "Regions with more pixels are left out. 0 is no limit",
     GRAY_INT(most_area, 0, 0, GRAY_MAX_PIXELS), .saturates = true},
    {"max-blobs", "How many regions are listed: the largest, if there are more. All are counted",
     GRAY_INT(most_blobs, 1000, 0, GRAY_MOST_REGIONS)},
    {"max-detections",
     "How many of the largest regions get analytics metadata, where the plugin is built with that",
     GRAY_INT(most_detections, 100, 0, 10000), .pipelines_only = true},
    GRAY_RESULTS_PARAMETERS,
    {0},
};

enum { AREA, LEFT, TOP, WIDTH, HEIGHT, CENTROID_X, CENTROID_Y };

static const GrayResultColumn columns[] = {
    [AREA] = {"area", "The region's pixels", GRAY_RESULT_INT},
    [LEFT] = {"x", "Its first column", GRAY_RESULT_INT},
    [TOP] = {"y", "Its first row", GRAY_RESULT_INT},
    [WIDTH] = {"width", "The columns that it spans", GRAY_RESULT_INT},
    [HEIGHT] = {"height", "The rows that it spans", GRAY_RESULT_INT},
    [CENTROID_X] = {"centroid-x", "Its pixels' mean column", GRAY_RESULT_REAL},
    [CENTROID_Y] = {"centroid-y", "Its pixels' mean row", GRAY_RESULT_REAL},
    {0},
};

static bool check(const void *given, GrayError *error) {
  const Settings *settings = given;
  return settings->most_area == 0 || settings->least_area <= settings->most_area ||
         gray_fail(error, GRAY_ERROR_CONFLICT, "min-area=%d is above max-area=%d",
                   settings->least_area, settings->most_area);
}

typedef struct {
  GrayPlan common;
  GrayLabelling labelling;
} Plan;

static bool prepare(void *result, const void *given, const GraySetup *setup, GrayError *error) {
  const Settings *settings = given;
  Plan *plan = result;
  plan->common.footprint.whole_frame = true;
  plan->labelling =
      (GrayLabelling){.diagonal = settings->connectivity == 8,
                      .least_area = (uint32_t)settings->least_area,
                      .most_area = settings->most_area ? (uint32_t)settings->most_area : UINT32_MAX,
                      .most_listed = (uint32_t)settings->most_blobs};
  return true;
}

static void process(const void *plan, const GrayCall *call) {
  gray_find_regions(call->runner, call->inputs, ((const Plan *)plan)->labelling);
}

static void describe(GrayRegion region, void *const *values, size_t row) {
  const uint32_t x = GRAY_MAX_SIDE - region.from_left;
  const uint32_t y = GRAY_MAX_SIDE - region.from_top;
  ((uint32_t *)values[AREA])[row] = region.area;
  ((uint32_t *)values[LEFT])[row] = x;
  ((uint32_t *)values[TOP])[row] = y;
  ((uint32_t *)values[WIDTH])[row] = region.right + 1 - x;
  ((uint32_t *)values[HEIGHT])[row] = region.bottom + 1 - y;
  ((double *)values[CENTROID_X])[row] = (double)region.sum_x / region.area;
  ((double *)values[CENTROID_Y])[row] = (double)region.sum_y / region.area;
}

static void collect(const void *plan, GrayRunner *runner, GrayResults *results) {
  const GrayRegionList *list = gray_report_wait(runner);
  if (!list || !gray_results_resize(results, list->listed, &runner->error))
    return;
  for (size_t row = 0; row < results->rows; row++)
    describe(gray_regions_of(list)[row], results->values, row);
  results->count = list->count;
}

const GrayOperation gray_blobs_operation = {
    .name = "blobs",
    .title = "Gray regions",
    .summary = "Counts and measures the connected regions of non-zero pixels",
    .parameters = parameters,
    .settings_size = sizeof(Settings),
    .plan_size = sizeof(Plan),
    .measures = true,
    .columns = columns,
    .lists = true,
    .region_type = "blob",
    .check = check,
    .prepare = prepare,
    .process = process,
    .collect = collect,
};
