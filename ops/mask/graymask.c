/* graymask: operations on the shapes in a mask, whose non-zero pixels are on. */
#include "ops/kernels.h"
#include "ops/operations.h"
#include "ops/regions/connectivity.h"

enum { FILL_HOLES, CLEAR_BORDER, DISTANCE, SPLIT };

static const GrayOption ops[] = {
    [FILL_HOLES] = {"fill-holes", "Turns on the background that does not reach the frame's edge"},
    [CLEAR_BORDER] = {"clear-border", "Turns off the objects that touch the frame's edge"},
    [DISTANCE] = {"distance", "The Euclidean distance to the nearest zero pixel, up to white"},
    [SPLIT] = {"split", "Parts touching objects, by a watershed on the distance"},
    {0},
};

typedef struct {
  GraySettings common;
  int op, connectivity;
  double scale, prominence;
} Settings;

static const GrayParameter parameters[] = {
    {"op", "The operation", GRAY_CHOICE(op, ops)},
    {"connectivity", "8 joins pixels of objects that touch at a corner, and 4 does not",
     GRAY_INT(connectivity, 8, 4, 8), .validate = gray_validate_connectivity,
     GRAY_USED_BY("op", GRAY_BIT(FILL_HOLES) | GRAY_BIT(CLEAR_BORDER))},
    {"scale", "Multiplies the distance before it is rounded", GRAY_REAL(scale, 1, 0.001, 65535),
     GRAY_IMPLIES("op", DISTANCE)},
    {"prominence",
     "The pixels by which an object's radius must exceed its neck's for it to be split off",
     GRAY_REAL(prominence, 0.75, 0, 65535), GRAY_IMPLIES("op", SPLIT)},
    GRAY_BIT_DEPTH_PARAMETER(),
    {0},
};

typedef struct {
  GrayPlan common;
  int op, white;
  bool diagonal;
  float prominence;
  GrayRounding rounding;
  GrayTable rises;
} Plan;

/* Whoever asks for 16 bits of an 8-bit mask wants their range. */
static int white_of(const Settings *settings, const GraySetup *setup) {
  const int most = gray_maximum(&setup->output);
  return most > gray_maximum(setup->inputs) && !settings->common.bit_depth
             ? most
             : gray_written_level(-1, setup);
}

static bool prepare(void *result, const void *given, const GraySetup *setup, GrayError *error) {
  const Settings *settings = given;
  Plan *plan = result;
  plan->common.footprint = gray_square_footprint(2 * GRAY_MAX_SIDE);
  plan->common.footprint.whole_frame = true;
  plan->op = settings->op;
  plan->white = white_of(settings, setup);
  plan->diagonal = settings->connectivity == 8;
  plan->prominence = (float)settings->prominence;
  if (plan->op == DISTANCE)
    plan->rises = gray_rounding_init(&plan->rounding, setup->inputs, settings->scale, plan->white);
  return true;
}

static void clear(void *plan) {
  gray_table_clear(&((Plan *)plan)->rises);
}

/* The background passes a corner exactly where the objects do not. */
static void follow_border(const Plan *plan, const GrayCall *call) {
  const bool fills = plan->op == FILL_HOLES;
  const GrayEdgeFlood border = {fills, plan->diagonal != fills, plan->white};
  gray_kernels(call->runner, call->inputs)
      ->border(call->runner, call->inputs, call->output, border);
}

static void measure_distance(const Plan *plan, const GrayCall *call) {
  GrayRunner *runner = call->runner;
  GrayRounding rounding = plan->rounding;
  rounding.rises = gray_table_for_kernels(runner, &plan->rises);
  if (rounding.rises)
    gray_distance(runner, call->inputs, call->output, &rounding);
}

static void process(const void *data, const GrayCall *call) {
  const Plan *plan = data;
  if (plan->op == DISTANCE)
    measure_distance(plan, call);
  else if (plan->op == SPLIT)
    gray_kernels(call->runner, call->output)
        ->split(call->runner, call->inputs, call->output, plan->prominence, plan->white);
  else
    follow_border(plan, call);
}

const GrayOperation gray_mask_operation = {
    .name = "mask",
    .title = "Gray mask",
    .summary = "Fills a mask's holes, clears its border, splits its objects, or measures distances "
               "within it",
    .parameters = parameters,
    .settings_size = sizeof(Settings),
    .plan_size = sizeof(Plan),
    .outputs = GRAY_EITHER_DEPTH,
    .prepare = prepare,
    .clear = clear,
    .process = process,
};
