/* graydefects: mends bad pixels, and changes no others. */
#include "io/files.h"
#include "io/region.h"
#include "ops/kernels.h"
#include "ops/operations.h"
#include "ops/sensor/defects.h"

enum { KIND_BOTH, KIND_HOT, KIND_DEAD };

static const GrayOption kinds[] = {
    [KIND_BOTH] = {"both", "Pixels on either side of their median"},
    [KIND_HOT] = {"hot", "Pixels above their median"},
    [KIND_DEAD] = {"dead", "Pixels below their median"},
    {0},
};

typedef struct {
  GraySettings common;
  GrayFile *map;
  char *pixels;
  int threshold, kind;
} Settings;

static bool validate_pixels(const GrayValue *value, GrayError *error) {
  g_autoptr(GArray) boxes = gray_pixels_parse(value->text ? value->text : "", error);
  return boxes;
}

static const GrayParameter parameters[] = {
    {"map", "A PNG or TIFF that is not 0 at bad pixels, of the frame's size or one row",
     GRAY_FILE(map, gray_picture_file)},
    {"pixels", "More bad pixels, as x,y;x,y;...", GRAY_TEXT(pixels), .validate = validate_pixels},
    {"threshold", "A pixel at least this far from its 3x3 median becomes that. 0 is none",
     GRAY_INT(threshold, 0, 0, UINT16_MAX)},
    {"kind", "Which pixels the threshold finds", GRAY_CHOICE(kind, kinds)},
    {0},
};

static bool check(const void *given, GrayError *error) {
  const Settings *settings = given;
  return settings->kind == KIND_BOTH || gray_settings_has(&settings->common, "threshold") ||
         gray_fail(error, GRAY_ERROR_CONFLICT,
                   "kind=%s needs a threshold: listed pixels are mended whatever their level",
                   kinds[settings->kind].name);
}

typedef struct {
  GrayPlan common;
  GrayDefects *listed; /* NULL if there is neither a map nor a list */
  bool has_threshold;
  GrayOutliers limits;
} Plan;

static bool take_listed(Plan *plan, const Settings *settings, const GraySetup *setup,
                        GrayError *error) {
  GrayPicture *map = gray_picture_of(settings->map);
  const GrayPlane *frame = setup->inputs;
  if (map && (map->width != frame->width || (map->height != 1 && map->height != frame->height)))
    return gray_fail(error, GRAY_ERROR_SETTINGS,
                     "map=\"%s\" is %dx%d, and %dx%d frames need that size or one row",
                     settings->map->path ? settings->map->path : "(an array)", map->width,
                     map->height, frame->width, frame->height);
  GrayDefects *old = setup->previous ? ((const Plan *)setup->previous)->listed : NULL;
  plan->listed = old && old->map == map && g_strcmp0(old->list, settings->pixels) == 0 &&
                         old->width == frame->width && old->height == frame->height
                     ? g_rc_box_acquire(old)
                     : gray_defects_new(map, settings->pixels, frame, error);
  return plan->listed;
}

static int reach_of(const Plan *plan) {
  return plan->listed ? plan->listed->reach : 0;
}

static bool prepare(void *result, const void *given, const GraySetup *setup, GrayError *error) {
  const Settings *settings = given;
  Plan *plan = result;
  if ((settings->map || settings->pixels) && !take_listed(plan, settings, setup, error))
    return false;
  plan->has_threshold = settings->threshold > 0 && !(plan->listed && plan->listed->is_all_bad);
  plan->limits = (GrayOutliers){settings->kind == KIND_DEAD ? UINT16_MAX : settings->threshold - 1,
                                settings->kind == KIND_HOT ? UINT16_MAX : settings->threshold - 1};
  const int reach = reach_of(plan) + plan->has_threshold;
  plan->common.footprint = gray_square_footprint(2 * reach + 1);
  plan->common.footprint.whole_frame = reach_of(plan) > GRAY_SPECK_RADIUS;
  plan->common.is_idle = plan->common.keeps_pixels = reach == 0;
  return true;
}

static void clear(void *plan) {
  gray_defects_unref(((Plan *)plan)->listed);
}

static void mend_listed(const GrayDefects *listed, const GrayCall *call, const GrayPlane *dst,
                        bool copies) {
  GrayRunner *runner = call->runner;
  const GrayKernels *run = gray_kernels(runner, dst);
  const void *table = gray_table_for_kernels(runner, &listed->table);
  if (!table)
    return;
  run->mend_specks(runner, call->inputs, dst, gray_defects_specks(listed, table, call->top),
                   copies);
  const GrayBlots blots = gray_defects_blots(listed, table);
  if (blots.count > 0)
    run->mend_blots(runner, call->inputs, dst, &blots);
}

/* The threshold sees the listed pixels mended, so that they sway no median. They are then mended
 * again, since it may have changed them. */
static void process(const void *data, const GrayCall *call) {
  const Plan *plan = data;
  GrayRunner *runner = call->runner;
  const GrayPlane *dst = call->output;
  const GrayKernels *run = gray_kernels(runner, dst);
  GrayPlane mended;
  if (plan->common.is_idle) {
    gray_copy_plane(runner, call->inputs, dst);
  } else if (!plan->has_threshold) {
    mend_listed(plan->listed, call, dst, true);
  } else if (reach_of(plan) == 0) {
    run->mend_outliers(runner, call->inputs, dst, plan->limits);
  } else if (gray_scratch_like(runner, dst, &mended)) {
    mend_listed(plan->listed, call, &mended, true);
    run->mend_outliers(runner, &mended, dst, plan->limits);
    mend_listed(plan->listed, call, dst, false);
  }
}

const GrayOperation gray_defects_operation = {
    .name = "defects",
    .title = "Gray bad pixels",
    .summary = "Replaces hot and dead pixels with the median of their neighbours",
    .parameters = parameters,
    .settings_size = sizeof(Settings),
    .plan_size = sizeof(Plan),
    .check = check,
    .prepare = prepare,
    .clear = clear,
    .process = process,
};
