/* graymorph: erosion, dilation and their compounds, by any flat shape or a parabola; and domes. */
#include "ops/fused/part.h"
#include "ops/morph/morph.h"
#include "ops/operations.h"

enum {
  SHAPE_RECT,
  SHAPE_CROSS,
  SHAPE_ELLIPSE,
  SHAPE_DISK,
  SHAPE_DIAMOND,
  SHAPE_PARABOLA,
  SHAPE_MASK
};

enum { DOMES = GRAY_BLACKHAT + 1 };

static const GrayOption ops[] = {
    [GRAY_ERODE] = {"erode", "The minimum under the shape"},
    [GRAY_DILATE] = {"dilate", "The maximum under the reflected shape"},
    [GRAY_OPEN] = {"open", "Erode, then dilate"},
    [GRAY_CLOSE] = {"close", "Dilate, then erode"},
    [GRAY_GRADIENT] = {"gradient", "The dilation less the erosion"},
    [GRAY_TOPHAT] = {"tophat", "The input less its opening"},
    [GRAY_BLACKHAT] = {"blackhat", "The closing less the input"},
    [DOMES] = {"domes", "The top of each peak, down to height below it"},
    {0},
};

static const GrayOption shapes[] = {
    [SHAPE_RECT] = {"rect", "A rectangle"},
    [SHAPE_CROSS] = {"cross", "The anchor's row and column"},
    [SHAPE_ELLIPSE] = {"ellipse", "OpenCV's ellipse"},
    [SHAPE_DISK] = {"disk", "scikit-image's disk, of odd size"},
    [SHAPE_DIAMOND] = {"diamond", "A diamond, of odd size"},
    [SHAPE_PARABOLA] = {"parabola", "A paraboloid with the given radius of curvature"},
    [SHAPE_MASK] = {"mask", "The shape that mask draws"},
    {0},
};

static const GrayOption borders[] = {
    [GRAY_BORDER_IGNORE] = {"ignore", "Pixels outside take no part"},
    [GRAY_BORDER_REPLICATE] = {"replicate", "Pixels outside repeat the nearest edge"},
    [GRAY_BORDER_ZERO] = {"zero", "Pixels outside are 0"},
    {0},
};

typedef struct {
  GraySettings common;
  int op, shape, border, iterations, size, size_x, size_y, radius, height;
  char *mask;
} Settings;

static bool validate_mask(const GrayValue *value, GrayError *error) {
  GrayShape shape = {};
  const bool valid = gray_shape_parse(value->text, &shape, error);
  gray_shape_clear(&shape);
  return valid;
}

#define BY_A_SHAPE GRAY_USED_BY("op", GRAY_BIT(DOMES) - 1)
#define NAMED_FLAT_SHAPES (GRAY_BIT(SHAPE_PARABOLA) - 1)
#define A_SIDE GRAY_USED_BY("shape", NAMED_FLAT_SHAPES), .refused_by = GRAY_BIT(SHAPE_PARABOLA)

static const GrayParameter parameters[] = {
    {"op", "The operation", GRAY_CHOICE(op, ops)},
    {"shape", "The structuring element", GRAY_CHOICE(shape, shapes), BY_A_SHAPE},
    {"size", "The shape's width and height", GRAY_INT(size, 3, 1, GRAY_MAX_SHAPE), A_SIDE,
     .group = "shape's extent"},
    {"size-x", "The shape's width. 0 follows size", GRAY_INT(size_x, 0, 0, GRAY_MAX_SHAPE), A_SIDE},
    {"size-y", "The shape's height. 0 follows size", GRAY_INT(size_y, 0, 0, GRAY_MAX_SHAPE),
     A_SIDE},
    {"mask", "Any flat shape, as rows of 0 and 1 such as 010/111/010", GRAY_TEXT(mask),
     GRAY_IMPLIES("shape", SHAPE_MASK), .validate = validate_mask},
    {"radius",
     "The parabola's radius of curvature. Set for a flat shape, it makes the size 2 x radius + 1",
     GRAY_INT(radius, 50, 1, INT32_MAX), GRAY_USED_BY("shape", ~GRAY_BIT(SHAPE_MASK)),
     .implies = GRAY_BIT(SHAPE_PARABOLA), .group = "shape's extent"},
    {"iterations", "How often each erosion and dilation is applied",
     GRAY_INT(iterations, 1, 1, 1000), BY_A_SHAPE},
    {"border", "What lies outside the frame", GRAY_CHOICE(border, borders), BY_A_SHAPE},
    {"height", "The levels by which the frame is lowered before it is reconstructed",
     GRAY_LEVEL(height, 20, 0), GRAY_IMPLIES("op", DOMES)},
    {0},
};

static bool has_radius(const Settings *settings) {
  return gray_settings_has(&settings->common, "radius");
}

static int side_of(const Settings *settings, int own) {
  return own ? own : has_radius(settings) ? 2 * settings->radius + 1 : settings->size;
}

static bool check(const void *given, GrayError *error) {
  const Settings *settings = given;
  if (settings->op == DOMES)
    return true;
  if (settings->shape >= SHAPE_PARABOLA)
    return settings->shape != SHAPE_MASK || settings->mask ||
           gray_fail(error, GRAY_ERROR_CONFLICT,
                     "shape=mask needs a mask, such as mask=010/111/010");
  const char *name = shapes[settings->shape].name;
  if (has_radius(settings) && settings->radius > GRAY_MAX_SHAPE / 2)
    return gray_fail(error, GRAY_ERROR_CONFLICT,
                     "radius=%d is too large for shape=%s: it is at most %d", settings->radius,
                     name, GRAY_MAX_SHAPE / 2);
  const int width = side_of(settings, settings->size_x);
  const int height = side_of(settings, settings->size_y);
  return settings->shape < SHAPE_DISK || (width == height && width % 2 == 1) ||
         gray_fail(error, GRAY_ERROR_CONFLICT,
                   "shape=%s cannot have size %dx%d: it needs one odd size for both axes", name,
                   width, height);
}

typedef struct {
  GrayPlan common;
  GrayMorph morph;
  GrayBitMorph bits;
  GrayPart part;
  bool finds_domes;
  int height;
} Plan;

static GrayFootprint footprint_of(const GrayMorph *morph) {
  if (morph->method == GRAY_BY_PARABOLA)
    return gray_square_footprint(2 * GRAY_MAX_SIDE);
  const int passes = morph->iterations * gray_morph_depth(morph->op);
  const int across =
      gray_min(passes * gray_max(morph->reach.left, morph->reach.right), GRAY_MAX_SIDE);
  const int along = gray_min(passes * gray_max(morph->reach.up, morph->reach.down), GRAY_MAX_SIDE);
  return (GrayFootprint){.left = across, .right = across, .up = along, .down = along};
}

static bool use_flat_shape(Plan *plan, const Settings *settings, const GraySetup *setup,
                           GrayError *error) {
  GrayMorph *morph = &plan->morph;
  const bool named = settings->shape != SHAPE_MASK;
  const int width = named ? side_of(settings, settings->size_x) : 0;
  const int height = named ? side_of(settings, settings->size_y) : 0;
  const int radius = width / 2;
  GrayShape shape = {};
  if (settings->shape == SHAPE_RECT)
    gray_morph_use_rect(morph, width, height);
  else if (settings->shape == SHAPE_CROSS)
    shape = gray_shape_cross(width, height);
  else if (settings->shape == SHAPE_ELLIPSE)
    shape = gray_shape_ellipse(width, height);
  else if (settings->shape == SHAPE_DISK)
    shape = gray_shape_disk(radius);
  else if (settings->shape == SHAPE_DIAMOND)
    shape = gray_shape_diamond(radius);
  else if (!gray_shape_parse(settings->mask, &shape, error))
    return false;
  plan->part.morph = &plan->bits;
  if (gray_bit_morph_init(&plan->bits, morph, shape.count ? &shape : NULL))
    gray_offer_part(&plan->common, &plan->part);
  if (shape.count)
    gray_morph_use_shape(morph, shape, setup->inputs, setup->runner);
  return true;
}

static bool prepare(void *result, const void *given, const GraySetup *setup, GrayError *error) {
  const Settings *settings = given;
  Plan *plan = result;
  if (settings->op == DOMES) {
    plan->finds_domes = true;
    plan->height = settings->height;
    plan->common.footprint = gray_square_footprint(2 * GRAY_MAX_SIDE);
    plan->common.footprint.whole_frame = true;
    return true;
  }
  plan->morph = (GrayMorph){
      .op = settings->op, .border = settings->border, .iterations = settings->iterations};
  if (settings->shape == SHAPE_PARABOLA)
    gray_morph_use_parabola(&plan->morph, settings->radius);
  else if (!use_flat_shape(plan, settings, setup, error))
    return false;
  plan->common.footprint = footprint_of(&plan->morph);
  plan->common.is_idle = plan->common.footprint.left == 0 && plan->common.footprint.up == 0 &&
                         gray_morph_store(settings->op) == GRAY_STORE_RESULT;
  return true;
}

static void clear(void *plan) {
  gray_morph_clear(&((Plan *)plan)->morph);
}

static void process(const void *data, const GrayCall *call) {
  const Plan *plan = data;
  if (plan->finds_domes)
    gray_kernels(call->runner, call->inputs)
        ->domes(call->runner, call->inputs, call->output, plan->height);
  else
    gray_morph_run(&plan->morph, call->runner, call->inputs, call->output);
}

const GrayOperation gray_morph_operation = {
    .name = "morph",
    .title = "Gray morphology",
    .summary = "Erodes, dilates, opens and closes gray video by any flat shape or a parabola",
    .parameters = parameters,
    .settings_size = sizeof(Settings),
    .plan_size = sizeof(Plan),
    .check = check,
    .prepare = prepare,
    .clear = clear,
    .process = process,
};
