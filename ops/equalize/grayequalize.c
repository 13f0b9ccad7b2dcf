/* grayequalize: spreads the levels by their histogram, tile by tile or over the frame. */
#include "ops/histogram/query.h"
#include "ops/kernels.h"
#include "ops/operations.h"

enum { CLAHE, GLOBAL, PLATEAU };
enum {
  MOST_TILES = 64,
  LEAST_SPAN = 31, /* of a window, so that a uniform frame has room to be gray */
};
static const double usual_outliers = 0.5; /* as graylevels clips */

static const GrayOption methods[] = {
    [CLAHE] = {"clahe", "By a limited histogram for each tile, as OpenCV's CLAHE"},
    [GLOBAL] = {"global", "By the frame's histogram, as OpenCV's equalizeHist"},
    [PLATEAU] = {"plateau", "By the frame's histogram, with its peaks cut off"},
    {0},
};

typedef struct {
  GraySettings common;
  int method, tiles, tile_rows;
  double clip, outliers;
} Settings;

static bool validate_outliers(const GrayValue *value, GrayError *error) {
  return value->number >= 0 || value->number == -1 ||
         gray_fail(error, GRAY_ERROR_SETTINGS, "it must be a percentage, or -1");
}

static const GrayParameter parameters[] = {
    {"method", "The kind of equalisation", GRAY_CHOICE(method, methods)},
    {"clip", "The most that a bin counts, in mean bins. More gives more contrast. 0 is no limit",
     GRAY_REAL(clip, 2, 0, 65535), GRAY_USED_BY("method", GRAY_BIT(CLAHE) | GRAY_BIT(PLATEAU))},
    {"tiles", "Tiles across the frame", GRAY_INT(tiles, 8, 1, MOST_TILES),
     GRAY_IMPLIES("method", CLAHE)},
    {"tile-rows", "Tiles down the frame. 0 is as many as across",
     GRAY_INT(tile_rows, 0, 0, MOST_TILES), GRAY_IMPLIES("method", CLAHE)},
    {"outliers",
     "The percentage of pixels at each end that the bins need not span. -1 is 0.5 above 12 bits, "
     "and otherwise a bin for each level",
     GRAY_REAL(outliers, -1, -1, 49.9), .validate = validate_outliers},
    GRAY_BIT_DEPTH_PARAMETER(),
    {0},
};

typedef struct {
  GrayPlan common;
  bool tiled, windowed;
  GrayClahe clahe;
  GrayQuery window;
  GrayGlobal global;
} Plan;

/* Rounded up, so that even a small frame can have a dead pixel. */
static uint32_t pixels_at_each_end(double percentage, int pixels) {
  return (uint32_t)gray_min((int)ceil(pixels * percentage / 100), (pixels - 1) / 2);
}

static size_t table_bytes(const GrayClahe *rule) {
  return sizeof *rule->tables * (size_t)(rule->x.tiles * rule->y.tiles * rule->pitch);
}

/* If either side is uneven, OpenCV extends both, and an even one by a pixel for each tile. */
static GrayClaheAxis axis_of(int length, int tiles, bool uneven, int top) {
  const int side = length / tiles + uneven;
  const int whole = top == UINT8_MAX ? GRAY_BYTE_WEIGHT : GRAY_WORD_WEIGHT;
  return (GrayClaheAxis){tiles, side, (float)whole / (float)(2 * side)};
}

static GrayClahe clahe_of(const Settings *settings, const GraySetup *setup, bool windowed) {
  const GrayPlane *input = setup->inputs;
  const int rows = settings->tile_rows ? settings->tile_rows : settings->tiles;
  const bool uneven = input->width % settings->tiles || input->height % rows;
  const int top = gray_maximum(&setup->output);
  GrayClahe rule = {
      .x = axis_of(input->width, settings->tiles, uneven, top),
      .y = axis_of(input->height, rows, uneven, top),
      .white = setup->white,
      .top = top,
      .pitch =
          gray_min((windowed ? gray_maximum(input) : setup->white) + 1, GRAY_CLAHE_MOST_ENTRIES),
  };
  rule.total = (uint32_t)(rule.x.side * rule.y.side);
  for (; windowed && rule.total < 1U << 30; rule.total *= 2)
    rule.fraction_bits++;
  const double clip = settings->clip > 0 ? settings->clip : GRAY_CLAHE_MOST_ENTRIES;
  rule.limits = (uint64_t)(clip * rule.total);
  return rule;
}

static bool prepare(void *result, const void *given, const GraySetup *setup, GrayError *error) {
  const Settings *settings = given;
  const GrayPlane *input = setup->inputs;
  const int pixels = input->width * input->height;
  Plan *plan = result;
  plan->common.footprint.whole_frame = true;
  plan->tiled = settings->method == CLAHE;
  plan->windowed = settings->outliers >= 0 || setup->white >= GRAY_CLAHE_MOST_ENTRIES;
  const double share = settings->outliers >= 0 ? settings->outliers : usual_outliers;
  const uint32_t outliers = plan->windowed ? pixels_at_each_end(share, pixels) : 0;
  if (!plan->tiled) {
    const double plateau = settings->method == PLATEAU ? settings->clip : 0;
    plan->global =
        (GrayGlobal){(uint32_t)pixels, outliers, (uint64_t)ceil(ldexp(plateau, GRAY_PLATEAU_BITS)),
                     setup->white, gray_maximum(&setup->output)};
    return true;
  }

  plan->clahe = clahe_of(settings, setup, plan->windowed);
  plan->window = (GrayQuery){.kind = GRAY_QUERY_WINDOW,
                             .box = {0, 0, input->width, input->height},
                             .maximum = gray_maximum(input),
                             .clip = (outliers + 0.25) * 100 / pixels, /* it is rounded down */
                             .least_span = LEAST_SPAN,
                             .white = setup->white,
                             .top = plan->clahe.top};
  /* Tables this large are for tiles of a few hundred pixels, in which they mean nothing. */
  return table_bytes(&plan->clahe) <= (8 << 20) + 12 * (size_t)pixels ||
         gray_fail(
             error, GRAY_ERROR_SETTINGS,
             "%dx%d tiles are too many for a %dx%d frame of this depth: use tiles=32 or fewer",
             plan->clahe.x.tiles, plan->clahe.y.tiles, input->width, input->height);
}

static void equalize_tiles(const Plan *plan, const GrayCall *call) {
  GrayRunner *runner = call->runner;
  const GrayKernels *run = gray_kernels(runner, call->inputs);
  GrayClahe rule = plan->clahe;
  rule.tables = gray_scratch(runner, table_bytes(&rule));
  rule.window = plan->windowed ? gray_ask(runner, call->inputs, plan->window, false) : NULL;
  if (runner->error.kind)
    return;
  run->clahe_tables(runner, call->inputs, &rule);
  run->clahe_blend(runner, call->inputs, call->output, &rule);
}

static void process(const void *data, const GrayCall *call) {
  const Plan *plan = data;
  if (plan->tiled)
    equalize_tiles(plan, call);
  else
    gray_kernels(call->runner, call->inputs)
        ->equalize_frame(call->runner, call->inputs, call->output, &plan->global);
}

const GrayOperation gray_equalize_operation = {
    .name = "equalize",
    .title = "Gray equalize",
    .summary = "Brings out local or global contrast by equalising histograms",
    .parameters = parameters,
    .settings_size = sizeof(Settings),
    .plan_size = sizeof(Plan),
    .outputs = GRAY_8_OR_16,
    .rescales = true,
    .prepare = prepare,
    .process = process,
};
