/* grayblobs: counts and measures the regions of non-zero pixels. */
#include "core/stage.h"
#include "ops/operations.h"
#include "ops/regions/columns.h"
#include "ops/regions/connectivity.h"
#include "ops/regions/strips.h"

enum { ALL_MEASURES = GRAY_INTENSITY | GRAY_SHAPE, AUTO_MEASURES = 4 };

static const GrayOption measure_names[] = {
    {"intensity", "The levels' sum, mean, deviation, extremes and centroid"},
    {"shape", "The ellipse's axes and angle, the perimeter, and whether it touches the border"},
    {"auto", "Both if a frame is kept or location is set, and else those that select names"},
    {0},
};

enum { OUTPUT_INPUT, OUTPUT_SELECTED };

static const GrayOption outputs[] = {
    [OUTPUT_INPUT] = {"input", "The frame as it came"},
    [OUTPUT_SELECTED] = {"selected", "The frame, with 0 in the regions that are left out"},
    {0},
};

typedef struct {
  GraySettings common;
  int connectivity, least_area, most_area, most_blobs;
  int most_detections;
  int measures, output;
  char *select;
  bool continuous;
} Settings;

static bool parse_select(const char *text, GrayCondition *condition, GrayError *error) {
  return gray_condition_parse(
      condition, text, (GrayConditionWords){.parameter = "select", .columns = gray_blob_columns},
      error);
}

static bool validate_select(const GrayValue *value, GrayError *error) {
  return parse_select(value->text, &(GrayCondition){}, error);
}

static const GrayParameter parameters[] = {
    {"connectivity", "8 joins pixels that touch at a corner, and 4 does not",
     GRAY_INT(connectivity, 8, 4, 8), .validate = gray_validate_connectivity},
    {"min-area", "Regions with fewer pixels are left out",
     GRAY_INT(least_area, 1, 0, GRAY_MAX_PIXELS), .saturates = true},
    {"max-area", "Regions with more pixels are left out. 0 is no limit",
     GRAY_INT(most_area, 0, 0, GRAY_MAX_PIXELS), .saturates = true},
    {"max-blobs",
     "How many regions are listed: the largest, if there are more. All are counted. Unset, "
     "location "
     "raises it to the most",
     GRAY_INT(most_blobs, 1000, 0, GRAY_MOST_REGIONS)},
    {"measures", "What is measured beside the area, box and centroid",
     GRAY_SET(measures, measure_names, AUTO_MEASURES)},
    GRAY_WITH_PARAMETER(),
    {"select", "Comparisons that a region must all meet, such as circularity>0.8,mean>=300",
     GRAY_TEXT(select), .validate = validate_select},
    {"output", "What goes on", GRAY_CHOICE(output, outputs)},
    {"continuous", "Frames are the strips of one picture, as from a line-scan camera",
     GRAY_FLAG(continuous, false), .start_only = true},
    {"max-detections",
     "How many of the largest regions get analytics metadata, where the plugin is built with that",
     GRAY_INT(most_detections, 100, 0, 10000), .pipelines_only = true},
    GRAY_RESULTS_PARAMETERS,
    {0},
};

static int listed_measures(const Settings *settings, const GrayCondition *select, bool has_kept) {
  const bool wants_all = has_kept || settings->common.with || settings->common.location;
  const int chosen = wants_all ? ALL_MEASURES : gray_measures_behind(select->reads);
  return (settings->measures | (settings->measures & AUTO_MEASURES ? chosen : 0)) & ALL_MEASURES;
}

static bool check(const void *given, GrayError *error) {
  const Settings *settings = given;
  GrayCondition select;
  if (settings->most_area != 0 && settings->least_area > settings->most_area)
    return gray_fail(error, GRAY_ERROR_CONFLICT, "min-area=%d is above max-area=%d",
                     settings->least_area, settings->most_area);
  if (settings->continuous && settings->output == OUTPUT_SELECTED)
    return gray_fail(error, GRAY_ERROR_CONFLICT,
                     "output=selected cannot be used with continuous=true: a strip goes on before "
                     "its regions have ended");
  if (!parse_select(settings->select, &select, error))
    return false;
  const int used = listed_measures(settings, &select, false) | gray_measures_behind(select.reads);
  return !settings->common.with || used & GRAY_INTENSITY ||
         gray_fail(error, GRAY_ERROR_CONFLICT,
                   "with names a frame to measure, but measures leaves out intensity");
}

static void plan_columns(GrayPlan *plan, const void *given, bool has_kept) {
  const Settings *settings = given;
  GrayCondition select;
  parse_select(settings->select, &select, &(GrayError){});
  const int listed = listed_measures(settings, &select, has_kept);
  plan->columns = settings->continuous ? gray_endless_blob_columns : NULL;
  plan->absent_columns = (listed & GRAY_INTENSITY ? 0U : GRAY_INTENSITY_COLUMNS) |
                         (listed & GRAY_SHAPE ? 0U : GRAY_SHAPE_COLUMNS);
}

/* Of `continuous`. */
typedef struct {
  GrayStrips strips;
  GraySampleType type, last_type; /* of the levels in this frame, and in the one before */
  int64_t top;                    /* of the frame whose regions are in `strips.ended` */
  size_t count;                   /* of those, before the list was cut */
} State;

static void reset(void *state, GrayReset reason) {
  if (reason != GRAY_RESET_FORMAT) /* a line-scan camera may vary its strips' height */
    gray_strips_clear(&((State *)state)->strips);
}

typedef struct {
  GrayPlan common;
  GraySearch search;
  bool is_plain; /* areas and boxes are all that it needs */
  State *state;
} Plan;

static bool carry_on(const Plan *plan, const Plan *previous, GrayError *error) {
  GrayStrips *strips = &plan->state->strips;
  if (!previous) /* the element has started again, or has lost a frame to a failure */
    gray_strips_clear(strips);
  return !previous || !strips->open || strips->open->len == 0 ||
         !(plan->search.measures & ~previous->search.measures) ||
         gray_fail(error, GRAY_ERROR_SETTINGS,
                   "with continuous=true a measure cannot be added while regions are unfinished: "
                   "set measures from the start");
}

/* A CSV has no count, so a list that was cut would pass for whole. */
static uint32_t most_listed(const Settings *settings, const GrayPlane *frame) {
  if (!settings->common.location || gray_settings_has(&settings->common, "max-blobs"))
    return (uint32_t)settings->most_blobs;
  return (uint32_t)MIN(frame->width * (frame->height + 1), GRAY_MOST_REGIONS);
}

static bool prepare(void *result, const void *given, const GraySetup *setup, GrayError *error) {
  const Settings *settings = given;
  Plan *plan = result;
  GraySearch *search = &plan->search;
  GrayCondition *select = &search->selection.condition;
  if (!parse_select(settings->select, select, error))
    return false;
  const int listed = listed_measures(settings, select, setup->has_kept);
  const int used = listed | gray_measures_behind(select->reads);
  search->labelling = (GrayLabelling){
      .diagonal = settings->connectivity == 8,
      .least_area = (uint32_t)MAX(settings->least_area, 1),
      .most_area = settings->most_area ? (uint32_t)settings->most_area : GRAY_MAX_PIXELS,
      .most_listed = most_listed(settings, setup->inputs)};
  search->selection.frame = (GrayPlacing){.width = setup->inputs->width,
                                          .height = setup->inputs->height,
                                          .is_first = !settings->continuous,
                                          .is_last = !settings->continuous};
  search->measures = settings->continuous ? used : listed;
  search->leaves_open = settings->continuous;
  plan->is_plain =
      !listed && !select->count && !settings->continuous && settings->output == OUTPUT_INPUT;
  plan->state = setup->state;

  plan->common.footprint = (GrayFootprint){.whole_frame = true, .history = settings->continuous};
  plan->common.keeps_pixels = settings->output == OUTPUT_INPUT;
  plan->common.minds_kept = plan->common.ignores_state = true;
  plan->common.reads_kept = used & GRAY_INTENSITY && (setup->has_kept || settings->common.with);
  plan_columns(&plan->common, settings, setup->has_kept);
  return carry_on(plan, setup->previous, error);
}

static void process(const void *given, const GrayCall *call) {
  const Plan *plan = given;
  if (plan->is_plain) {
    gray_find_regions(call->runner, call->inputs, plan->search.labelling);
    return;
  }
  const GrayPlane *levels = &call->inputs[plan->common.reads_kept];
  GraySearch search = plan->search;
  search.selection.frame.top = plan->state->strips.top;
  plan->state->type = levels->type;
  gray_search_regions(call->runner, call->inputs, levels, call->output, &search);
}

/* Regions that have ended, under `continuous` */

static int largest_first(const void *a, const void *b) {
  const GrayWideSum first = ((const GrayBlob *)a)->totals.moments.weight;
  const GrayWideSum second = ((const GrayBlob *)b)->totals.moments.weight;
  return first == second ? gray_blob_order(a, b) : first > second ? -1 : 1;
}

/* The kernels have judged only those that lie within one frame. */
static void drop_unwanted(const GrayStage *stage, GArray *blobs) {
  const Settings *settings = (const Settings *)stage->settings;
  const GrayCondition *select = &((const Plan *)stage->plan)->search.selection.condition;
  guint kept = 0;
  for (guint i = 0; i < blobs->len; i++) {
    const GrayBlob *blob = &g_array_index(blobs, GrayBlob, i);
    const GrayWide area = (GrayWide)blob->totals.moments.weight;
    if (area >= settings->least_area && (!settings->most_area || area <= settings->most_area) &&
        gray_meets(&blob->totals, select))
      g_array_index(blobs, GrayBlob, kept++) = *blob;
  }
  g_array_set_size(blobs, kept);
}

/* Makes a frame's list from the regions that were open and those that lie `within` it, if any. */
static void list_ended(const GrayStage *stage, const GraySurveyReport *within) {
  const GraySearch *search = &((const Plan *)stage->plan)->search;
  State *state = stage->state;
  GArray *blobs = state->strips.ended;
  drop_unwanted(stage, blobs);
  state->count = blobs->len + (within ? within->list->count : 0);
  GrayPlacing frame = search->selection.frame;
  frame.top = state->top;
  for (uint32_t i = 0; within && i < within->list->listed; i++) {
    const GrayBlob blob = gray_blob_of(&within->sums[i], &frame);
    g_array_append_val(blobs, blob);
  }
  if (blobs->len > search->labelling.most_listed) {
    g_array_sort(blobs, largest_first);
    g_array_set_size(blobs, search->labelling.most_listed);
  }
  g_array_sort(blobs, gray_blob_order);
}

static void forget_ended(State *state) {
  if (state->strips.ended)
    g_array_set_size(state->strips.ended, 0);
  state->top = state->strips.top;
}

static bool learn(GrayStage *stage, GrayError *error) {
  const GraySearch *search = &((const Plan *)stage->plan)->search;
  State *state = stage->state;
  GraySearchReport report;
  if (!search->leaves_open || !gray_search_report(stage->setup.runner, search, &report))
    return true; /* the runner has its own error */
  forget_ended(state);
  if (state->strips.width != search->selection.frame.width || state->type != state->last_type)
    gray_strips_end(&state->strips);
  state->last_type = state->type;
  gray_strips_add(&state->strips, &report.open, search);
  list_ended(stage, &report.listed);
  return true;
}

static bool give_ended(const State *state, GrayResults *results, GrayError *error) {
  const GArray *blobs = state->strips.ended;
  if (!gray_results_resize(results, blobs->len, error))
    return false;
  for (size_t row = 0; row < results->rows; row++)
    gray_put_totals(results, row, &g_array_index(blobs, GrayBlob, row).totals);
  results->count = state->count;
  results->top = state->top;
  return true;
}

static bool add_last_rows(GrayStage *stage, GrayError *error) {
  State *state = stage->state;
  if (!((const Plan *)stage->plan)->search.leaves_open)
    return true;
  forget_ended(state);
  gray_strips_end(&state->strips);
  list_ended(stage, NULL);
  return give_ended(state, &stage->results, error);
}

/* Results */

static void collect_plain(GrayRunner *runner, GrayResults *results) {
  const GrayRegionList *list = gray_report_wait(runner);
  if (!list || !gray_results_resize(results, list->listed, &runner->error))
    return;
  gray_put_boxes(results, gray_regions_of(list));
  results->count = list->count;
}

static void collect_sums(const GraySearch *search, GrayRunner *runner, GrayResults *results) {
  GraySearchReport report;
  if (!gray_search_report(runner, search, &report) ||
      !gray_results_resize(results, report.listed.list->listed, &runner->error))
    return;
  gray_put_sums(results, report.listed.sums, &search->selection.frame);
  results->count = report.listed.list->count;
}

static void collect(const void *given, GrayRunner *runner, GrayResults *results) {
  const Plan *plan = given;
  results->top = 0;
  if (plan->is_plain)
    collect_plain(runner, results);
  else if (plan->search.leaves_open)
    give_ended(plan->state, results, &runner->error);
  else
    collect_sums(&plan->search, runner, results);
}

const GrayOperation gray_blobs_operation = {
    .name = "blobs",
    .title = "Gray regions",
    .summary = "Counts and measures the connected regions of non-zero pixels",
    .parameters = parameters,
    .settings_size = sizeof(Settings),
    .plan_size = sizeof(Plan),
    .state_size = sizeof(State),
    .measures = true,
    .columns = gray_blob_columns,
    .lists = true,
    .region_type = "blob",
    .kept_advice = "set measures=shape to measure without it",
    .check = check,
    .plan_columns = plan_columns,
    .prepare = prepare,
    .process = process,
    .collect = collect,
    .learn = learn,
    .add_last_rows = add_last_rows,
    .reset = reset,
};
