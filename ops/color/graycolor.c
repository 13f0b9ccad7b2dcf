/* graycolor: false colour, with what has been measured drawn on it. */
#include "core/stage.h"
#include "ops/color/format.h"
#include "ops/color/palette.h"
#include "ops/histogram/level_window.h"
#include "ops/kernels.h"
#include "ops/operations.h"

#include <glib.h>
#include <string.h>

enum { SATURATED = GRAY_MARK_KINDS, DRAWINGS };

static const GrayOption drawings[] = {
    [GRAY_MARK_BOXES] = {"boxes", "The box of each region that grayblobs lists"},
    [GRAY_MARK_SPOTS] = {"spots", "A circle around each spot that grayspots lists"},
    [GRAY_MARK_OUTLINES] = {"outlines", "The edges of the mask that grayblobs measured"},
    [SATURATED] = {"saturated", "The pixels that are at white"},
    {0},
};

typedef struct {
  GraySettings common;
  GrayWindowSettings window;
  GrayFile *palette;
  int draw;
  char *draw_color;
} Settings;

static bool validate_color(const GrayValue *value, GrayError *error) {
  return gray_color_parse(value->text, &(uint32_t){}, error);
}

static const GrayParameter parameters[] = {
    {"palette",
     "viridis, inferno, magma, turbo, iron, gray, green, red, blue, or an ImageJ .lut file",
     GRAY_FILE(palette, gray_palette_file), .initial_text = GRAY_DEFAULT_PALETTE},
    {"draw", "What is drawn on the picture", GRAY_SET(draw, drawings, 0)},
    {"draw-color",
     "Its colour, as #RRGGBB or a name. Unset, each kind has one that stands out from the palette",
     GRAY_TEXT(draw_color), .validate = validate_color},
    GRAY_WINDOW_PARAMETERS,
    {0},
};

static bool check(const void *settings, GrayError *error) {
  return gray_window_check(&((const Settings *)settings)->window, error);
}

typedef struct {
  GrayWindowPlan window;
  GrayCanvasLayout layout;
  int width, height;
  /* The palette's inks, and then the window's curve if it has one. A stage has room for two
   * tables, and the figures need the other. */
  GrayTable table;
  GrayInk inks[DRAWINGS];
  int saturation; /* the level from which pixels are marked, or 0 */
} Plan;

enum { PALETTE_BYTES = GRAY_PALETTE_SIZE * sizeof(GrayInk) };

static void mix_inks(Plan *plan, const Settings *settings, const GraySetup *setup) {
  static const int first_to_pick[] = {SATURATED, GRAY_MARK_OUTLINES, GRAY_MARK_BOXES,
                                      GRAY_MARK_SPOTS};
  GrayPalette palette = {};
  if (settings->palette->content)
    palette = *(const GrayPalette *)settings->palette->content;
  else
    gray_palette_named(GRAY_DEFAULT_PALETTE, &palette);
  const GrayTable *curve = &plan->window.curve;
  GrayInk *inks = g_malloc(PALETTE_BYTES + curve->bytes);
  for (int i = 0; i < GRAY_PALETTE_SIZE; i++)
    inks[i] = gray_color_ink(&setup->color, setup->output.channels, palette.colors[i]);
  if (curve->data)
    memcpy(inks + GRAY_PALETTE_SIZE, curve->data, curve->bytes);
  plan->table = gray_table_new(inks, PALETTE_BYTES + curve->bytes);

  uint32_t colors[DRAWINGS];
  gray_palette_contrasts(&palette, colors, DRAWINGS);
  for (int i = 0; i < DRAWINGS; i++) {
    if (settings->draw_color)
      gray_color_parse(settings->draw_color, &colors[i], &(GrayError){});
    plan->inks[first_to_pick[i]] = gray_color_ink(&setup->color, setup->output.channels, colors[i]);
  }
}

static bool prepare(void *result, const void *given, const GraySetup *setup, GrayError *error) {
  const Settings *settings = given;
  Plan *plan = result;
  GrayWindowSettings window = settings->window;
  if (setup->inputs->type == GRAY_U8 && !gray_window_has_mode(&settings->common))
    window.mode = GRAY_WINDOW_MANUAL; /* bytes are indices already */
  if (!gray_window_prepare(&plan->window, &settings->common, &window, setup, error))
    return false;
  plan->layout = gray_color_layout(&setup->color, setup->output.channels);
  plan->width = setup->inputs->width;
  plan->height = setup->inputs->height;
  plan->saturation = settings->draw & GRAY_BIT(SATURATED) ? setup->white : 0;
  mix_inks(plan, settings, setup);

  GrayPlan *common = &plan->window.common;
  common->is_idle = false;
  common->reads = GRAY_READS_FRAME;
  common->draws = (uint32_t)settings->draw & ~GRAY_BIT(SATURATED);
  common->reads_kept = common->draws & GRAY_BIT(GRAY_MARK_OUTLINES);
  const bool shares_chroma = plan->layout > GRAY_PACKED_4;
  common->footprint.whole_frame |= common->draws || shares_chroma;
  common->footprint.up = common->footprint.down = shares_chroma;
  return true;
}

static void clear(void *plan) {
  gray_window_clear(plan);
  gray_table_clear(&((Plan *)plan)->table);
}

/* The palette is asked for again so that the figures do not take its place. */
static const GrayFigure *figures_for_kernels(const Plan *plan, GrayRunner *runner,
                                             const GrayMarks *marks) {
  const GrayTable table =
      gray_table_new(marks->figures, gray_marks_total(marks) * sizeof *marks->figures);
  gray_table_for_kernels(runner, &plan->table);
  return gray_table_for_kernels(runner, &table);
}

static void draw(const void *data, GrayRunner *runner, const GrayMarks *marks,
                 const GrayPlane *output) {
  const Plan *plan = data;
  const GrayCanvas canvas = gray_color_canvas(plan->layout, output, plan->width, plan->height);
  const GrayFigure *figures = runner ? NULL : marks->figures;
  for (GrayMarkKind kind = 0; kind < (int)GRAY_FIGURE_KINDS; kind++) {
    const size_t count = marks->counts[kind];
    if (!(plan->window.common.draws & GRAY_BIT(kind)) || count == 0)
      continue;
    if (runner && !figures)
      figures = figures_for_kernels(plan, runner, marks);
    if (!figures)
      return;
    const GrayFigure *list = figures + gray_marks_start(marks, kind);
    if (runner)
      gray_kernels(runner, output)
          ->mark_figures(runner, &canvas, list, (int)count, plan->inks[kind]);
    else
      gray_paint_figures(&canvas, list, count, plan->inks[kind]);
  }
}

static void process(const void *data, const GrayCall *call) {
  const Plan *plan = data;
  GrayRunner *runner = call->runner;
  const GrayPlane *src = call->inputs;
  const GrayKernels *run = gray_kernels(runner, src);
  const GrayCanvas canvas = gray_color_canvas(plan->layout, call->output, src->width, src->height);
  const GrayInk *palette = gray_table_for_kernels(runner, &plan->table);
  if (!palette)
    return;
  const GrayStretch stretch = {
      plan->window.ramp,
      plan->window.curve.data ? (const uint16_t *)(palette + GRAY_PALETTE_SIZE) : NULL};
  run->colorize(runner, src, &canvas, palette, stretch, gray_window_measure(&plan->window, call));
  if (plan->saturation)
    run->mark_levels(runner, src, &canvas, plan->saturation, plan->inks[SATURATED]);
  if (plan->window.common.reads_kept)
    gray_kernels(runner, &src[1])
        ->mark_edges(runner, &src[1], &canvas, plan->inks[GRAY_MARK_OUTLINES]);
  draw(plan, runner, call->marks, call->output);
}

static bool warn_of_unused_color(GrayStage *stage, GrayError *error) {
  const Settings *settings = (const Settings *)stage->settings;
  if (!settings->draw_color || settings->draw)
    return true;
  const uint32_t row = GRAY_BIT(gray_schema_find(settings->common.schema, "draw-color"));
  GrayError warning = {};
  gray_fail(&warning, GRAY_ERROR_CONFLICT, "draw-color has no effect until draw is set");
  if (!(stage->warned & row))
    stage->warn(stage->owner, &warning, false);
  stage->warned |= row;
  return true;
}

const GrayOperation gray_color_operation = {
    .name = "color",
    .title = "Gray to colour",
    .summary = "Colours the levels with a palette, and draws what has been measured",
    .parameters = parameters,
    .settings_size = sizeof(Settings),
    .plan_size = sizeof(Plan),
    .outputs = GRAY_COLORS,
    .rescales = true,
    .columns = gray_window_columns,
    .check = check,
    .prepare = prepare,
    .clear = clear,
    .process = process,
    .collect = gray_window_collect,
    .learn = warn_of_unused_color,
    .draw = draw,
};
