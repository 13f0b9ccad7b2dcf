/* graystats: the statistics of the frame, or of rectangles in it. */
#include "io/region.h"
#include "ops/kernels.h"
#include "ops/operations.h"
#include "ops/stats/columns.h"
#include "ops/stats/layout.h"

typedef struct {
  GraySettings common;
  char *regions;
  int background, bins;
  double scale, offset;
  bool focus, histogram, profiles;
} Settings;

static bool validate_regions(const GrayValue *value, GrayError *error) {
  g_autoptr(GArray) boxes = value->text ? gray_regions_parse(value->text, error) : NULL;
  return boxes || !value->text;
}

static bool validate_scale(const GrayValue *value, GrayError *error) {
  return value->number != 0 ||
         gray_fail(error, GRAY_ERROR_SETTINGS,
                   "scale=0 is invalid: it would give every pixel the same value");
}

static const GrayParameter parameters[] = {
    {"regions", "The rectangles to measure, as x,y,width,height;... Unset, it is the frame",
     GRAY_TEXT(regions), .validate = validate_regions},
    {"background",
     "Centroids, sigmas and angles weigh each pixel by how far it is above this level",
     GRAY_LEVEL(background, 0, 0)},
    {"scale", "Values are level * scale + offset", GRAY_REAL(scale, 1, -1e9, 1e9),
     .validate = validate_scale},
    {"offset", "The value of level 0", GRAY_REAL(offset, 0, -1e9, 1e9)},
    {"focus", "Give the column focus. The others are quicker without it", GRAY_FLAG(focus, true)},
    {"histogram", "Give each region's histogram", GRAY_FLAG(histogram, false)},
    {"bins", "How many equal bins a histogram has, from 0 to white. 0 is one for each level",
     GRAY_INT(bins, 0, 0, 65536)},
    {"profiles", "Give the means of each region's columns and rows", GRAY_FLAG(profiles, false)},
    GRAY_BIT_DEPTH_PARAMETER(),
    GRAY_RESULTS_PARAMETERS,
    {0},
};

static bool check(const void *given, GrayError *error) {
  const Settings *settings = given;
  return settings->bins == 0 || settings->histogram ||
         gray_settings_has(&settings->common, "histogram") ||
         gray_fail(error, GRAY_ERROR_CONFLICT, "bins=%d needs histogram=true", settings->bins);
}

typedef struct {
  GrayPlan common;
  GrayStatsChoice choice;
  GrayStatsLayout layout;
  int background, white;
} Plan;

static bool prepare(void *result, const void *given, const GraySetup *setup, GrayError *error) {
  const Settings *settings = given;
  const GrayPlane *frame = setup->inputs;
  const int levels = setup->white + 1;
  if (settings->histogram && settings->bins > levels)
    return gray_fail(error, GRAY_ERROR_CONFLICT,
                     "bins=%d is more than the %d levels that these frames have", settings->bins,
                     levels);
  const int bins = settings->bins ? settings->bins : levels;
  Plan *plan = result;
  plan->choice = (GrayStatsChoice){settings->scale, settings->offset, settings->histogram * bins,
                                   settings->focus, settings->profiles};
  plan->background = MIN(settings->background, gray_maximum(frame));
  plan->white = setup->white;
  plan->common.footprint.whole_frame = true;
  plan->common.absent_columns = gray_stats_absent_columns(&plan->choice);

  g_autofree char *whole = g_strdup_printf("0,0,%d,%d", frame->width, frame->height);
  g_autoptr(GArray) boxes =
      gray_regions_parse(settings->regions ? settings->regions : whole, error);
  return boxes && gray_stats_lay_out(&plan->layout, frame, (const GrayBox *)boxes->data,
                                     (int)boxes->len, plan->choice.bins, settings->profiles, error);
}

static void clear(void *plan) {
  gray_stats_layout_clear(&((Plan *)plan)->layout);
}

/* The report has the sums of every tile, and then the counters. */
static void process(const void *data, const GrayCall *call) {
  const Plan *plan = data;
  const GrayStatsLayout *layout = &plan->layout;
  const int count = gray_stats_tile_count(layout);
  GrayRunner *runner = call->runner;
  const GrayStatsArea *tiles = gray_table_for_kernels(runner, &layout->tiles);
  GrayTileSums *sums =
      gray_report(runner, sizeof *sums * count + sizeof(uint32_t) * layout->counters);
  if (runner->error.kind)
    return;
  const GrayKernels *kernels = gray_kernels(runner, call->inputs);
  const GrayStatsRequest request = {tiles, count, plan->background, plan->white,
                                    plan->choice.focus};
  kernels->tile_sums(runner, call->inputs, &request, sums);
  if (layout->counters > 0)
    kernels->distributions(runner, call->inputs,
                           &(GrayDistributions){.regions = layout->regions,
                                                .tiles = tiles,
                                                .region_count = layout->region_count,
                                                .tile_count = count,
                                                .bins = plan->choice.bins,
                                                .bits = (int)g_bit_storage(plan->white),
                                                .profiles = plan->choice.profiles,
                                                .counters = layout->counters},
                           (uint32_t *)(sums + count));
}

static void collect(const void *data, GrayRunner *runner, GrayResults *results) {
  const Plan *plan = data;
  const GrayStatsLayout *layout = &plan->layout;
  const GrayTileSums *sums = gray_report_wait(runner);
  for (int i = 0; sums && i < layout->region_count && !runner->error.kind; i++)
    gray_stats_add_row(results, &plan->choice, &layout->regions[i], sums + layout->first_tiles[i],
                       layout->first_tiles[i + 1] - layout->first_tiles[i],
                       (const uint32_t *)(sums + gray_stats_tile_count(layout)), &runner->error);
}

const GrayOperation gray_stats_operation = {
    .name = "stats",
    .title = "Gray statistics",
    .summary = "Measures the levels, the centroid and the focus of a frame or of rectangles in it",
    .parameters = parameters,
    .settings_size = sizeof(Settings),
    .plan_size = sizeof(Plan),
    .measures = true,
    .columns = gray_stats_columns,
    .lists = true,
    .check = check,
    .prepare = prepare,
    .clear = clear,
    .process = process,
    .collect = collect,
};
