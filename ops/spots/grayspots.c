/* grayspots: finds spots to a fraction of a pixel. spots.h has the method. */
#include "ops/operations.h"
#include "ops/spots/spots.h"

#include <math.h>

typedef struct {
  GraySettings common;
  int diameter, smoothing_size;
  double separation, least_mass, most_size, percentile, threshold;
  bool invert;
} Settings;

enum { MOST_DIAMETER = 2 * GRAY_MOST_SPOT_RADIUS + 1 };

static bool validate_diameter(const GrayValue *value, GrayError *error) {
  return (int)value->number % 2 ||
         gray_fail(error, GRAY_ERROR_SETTINGS,
                   "diameter=%d is invalid: it must be odd, so round it up", (int)value->number);
}

static bool validate_smoothing_size(const GrayValue *value, GrayError *error) {
  const int size = (int)value->number;
  return size == 0 || (size % 2 && size > 1) ||
         gray_fail(error, GRAY_ERROR_SETTINGS,
                   "smoothing-size=%d is invalid: it must be odd and at least 3, or 0", size);
}

static bool validate_separation(const GrayValue *value, GrayError *error) {
  return value->number == 0 || value->number >= 2 ||
         gray_fail(error, GRAY_ERROR_SETTINGS,
                   "separation=%g is invalid: it must be at least 2, or 0", value->number);
}

static const GrayParameter parameters[] = {
    {"diameter", "The odd width of a spot in pixels, out to where it fades. If in doubt, round up",
     GRAY_INT(diameter, 11, 3, MOST_DIAMETER), .validate = validate_diameter},
    {"separation", "Of two spots that are closer, the lighter is left out. 0 is diameter + 1",
     GRAY_REAL(separation, 0, 0, 500), .validate = validate_separation},
    {"min-mass", "A spot's mass must be above this", GRAY_REAL(least_mass, 0, 0, INT32_MAX)},
    {"max-size", "A spot's size must be below this. 0 is no limit",
     GRAY_REAL(most_size, 0, 0, GRAY_MAX_SIDE)},
    {"percentile", "A spot's peak must be above this percentile of the filtered levels but 0",
     GRAY_REAL(percentile, 64, 0, 100)},
    {"invert", "The spots are darker than their background", GRAY_FLAG(invert, false)},
    {"smoothing-size", "The odd side of the square whose mean is the background. 0 is the diameter",
     GRAY_INT(smoothing_size, 0, 0, MOST_DIAMETER), .validate = validate_smoothing_size},
    {"threshold", "Filtered levels below this count as 0", GRAY_REAL(threshold, 1, 0, UINT16_MAX)},
    GRAY_RESULTS_PARAMETERS,
    {0},
};

enum { X, Y, MASS, SIZE, SIGNAL };

static const GrayResultColumn columns[] = {
    [X] = {"x", "The column of the spot's centroid", GRAY_RESULT_REAL},
    [Y] = {"y", "Its row", GRAY_RESULT_REAL},
    [MASS] = {"mass", "The sum of the filtered levels in its disk", GRAY_RESULT_REAL},
    [SIZE] = {"size", "Their radius of gyration, in pixels", GRAY_RESULT_REAL},
    [SIGNAL] = {"signal", "The highest of them", GRAY_RESULT_REAL},
    {0},
};

typedef struct {
  GrayPlan common;
  GraySpotSearch search;
  bool has_room; /* inside the margin */
  double unit;   /* a level times the highest of the band, over this, is in the frame's levels */
  double least_mass, most_size;
} Plan;

/* These are trackpy's doubles, which drop a few pixels that lie exactly on the circle. */
static void draw_disk(GraySpotSearch *search) {
  const int radius = search->radius;
  for (int row = 0; row <= 2 * radius; row++) {
    const double y = (double)(row - radius) / radius;
    int half = radius;
    while (y * y + ((double)half / radius) * ((double)half / radius) > 1)
      half--;
    search->half_widths[row] = (uint8_t)half;
  }
}

static bool prepare(void *result, const void *given, const GraySetup *setup, GrayError *error) {
  const Settings *settings = given;
  const GrayPlane *frame = setup->inputs;
  const double separation = settings->separation ? settings->separation : settings->diameter + 1;
  const int box = settings->smoothing_size ? settings->smoothing_size : settings->diameter;
  const int fraction = gray_band_fraction(gray_depth(frame));
  Plan *plan = result;
  plan->common.footprint.whole_frame = true;
  plan->unit = ldexp(gray_maximum(frame), fraction);
  plan->least_mass = settings->least_mass;
  plan->most_size = settings->most_size ? settings->most_size : INFINITY;
  plan->search = (GraySpotSearch){
      .invert = settings->invert,
      .box = box,
      .by_box = gray_divisor((uint32_t)box),
      .least_band = (uint32_t)fmin(ceil(ldexp(settings->threshold, fraction)), UINT32_MAX),
      .peak_window = (int)(2 * separation / sqrt(2)),
      .percentile = (uint32_t)lround(settings->percentile * GRAY_PERCENTILE_STEPS),
      .margin = gray_max(gray_max(settings->diameter, box) / 2, (int)separation / 2 - 1),
      .radius = settings->diameter / 2,
      /* A little less, so that `collect` decides by the very number that it gives. */
      .least_mass = (uint64_t)(settings->least_mass * plan->unit * (1 - 1e-12)),
      .separation = (int)lround(separation * GRAY_SPOT_STEPS),
  };
  draw_disk(&plan->search);
  plan->has_room = gray_min(frame->width, frame->height) > 2 * plan->search.margin;
  return true;
}

static void process(const void *given, const GrayCall *call) {
  const Plan *plan = given;
  if (plan->has_room)
    gray_find_spots(call->runner, call->inputs, plan->search);
}

static void collect(const void *given, GrayRunner *runner, GrayResults *results) {
  const Plan *plan = given;
  const GraySpotList *list = plan->has_room ? gray_report_wait(runner) : NULL;
  if (!list || !gray_results_resize(results, list->count, &runner->error))
    return;
  double *const *values = (double *const *)results->values;
  const double scale = list->highest / plan->unit;
  size_t row = 0;
  for (const GraySpot *spot = gray_spots_of(list); spot < gray_spots_of(list) + list->count;
       spot++) {
    values[X][row] = (double)spot->sum_x / spot->mass;
    values[Y][row] = (double)spot->sum_y / spot->mass;
    values[MASS][row] = spot->mass * scale;
    values[SIZE][row] = sqrt((double)spot->sum_squares / spot->mass);
    values[SIGNAL][row] = spot->signal * scale;
    row += values[MASS][row] > plan->least_mass && values[SIZE][row] < plan->most_size;
  }
  results->count = results->rows = row;
}

const GrayOperation gray_spots_operation = {
    .name = "spots",
    .title = "Gray spots",
    .summary = "Finds spots to a fraction of a pixel, as trackpy's locate does",
    .parameters = parameters,
    .settings_size = sizeof(Settings),
    .plan_size = sizeof(Plan),
    .measures = true,
    .columns = columns,
    .lists = true,
    .prepare = prepare,
    .process = process,
    .collect = collect,
};
