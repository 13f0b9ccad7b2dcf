#include "ops/histogram/level_window.h"

#include "io/region.h"
#include "ops/histogram/query.h"

#include <glib.h>

const GrayOption gray_window_modes[] = {
    [GRAY_WINDOW_AUTO] = {"auto", "From the histogram, less clip percent at each end"},
    [GRAY_WINDOW_MANUAL] = {"manual", "From black-level to white-level"},
    {0},
};

const GrayResultColumn gray_window_columns[] = {
    {"black-level", "The level that became 0", GRAY_RESULT_INT},
    {"white-level", "The level that became the output's maximum", GRAY_RESULT_INT},
    {0},
};

bool gray_validate_window_region(const GrayValue *value, GrayError *error) {
  return gray_region_parse(value->text, &(GrayBox){}, error);
}

static bool check_ends(const GrayWindowSettings *settings, int white, GrayError *error) {
  const bool valid = settings->mode == GRAY_WINDOW_AUTO || settings->black < white;
  if (!valid)
    gray_fail(error, GRAY_ERROR_CONFLICT, "black-level=%d must be under white-level=%d",
              settings->black, white);
  return valid;
}

bool gray_window_check(const GrayWindowSettings *settings, GrayError *error) {
  return settings->white < 0 || check_ends(settings, settings->white, error);
}

bool gray_window_has_mode(const GraySettings *settings) {
  bool has = gray_settings_has(settings, "mode");
  for (int row = 0; row < settings->schema->count; row++)
    has |= settings->given & GRAY_BIT(row) &&
           settings->schema->rows[row]->implies == GRAY_BIT(GRAY_WINDOW_AUTO);
  return has;
}

static GrayTable gamma_curve(double gamma, int top) {
  uint16_t *curve = g_new(uint16_t, 65536);
  for (int i = 0; i < 65536; i++)
    curve[i] = (uint16_t)(pow(i / 65535.0, 1 / gamma) * top + 0.5);
  return gray_table_new(curve, 65536 * sizeof *curve);
}

bool gray_window_prepare(GrayWindowPlan *plan, const GraySettings *common,
                         const GrayWindowSettings *settings, const GraySetup *setup,
                         GrayError *error) {
  const GrayPlane *input = setup->inputs;
  plan->reports = common->post_messages;
  plan->automatic = settings->mode == GRAY_WINDOW_AUTO;
  plan->common.footprint =
      (GrayFootprint){.whole_frame = plan->automatic, .history = plan->automatic};
  const int white = settings->white < 0 ? setup->white : settings->white;
  if (!check_ends(settings, white, error))
    return false;
  GrayBox box = {0, 0, input->width, input->height};
  if (plan->automatic && settings->region && gray_region_parse(settings->region, &box, error) &&
      (box.right > input->width || box.bottom > input->height))
    return gray_fail(error, GRAY_ERROR_SETTINGS, "region=\"%s\" goes beyond the %dx%d frame",
                     settings->region, input->width, input->height);

  int top = gray_maximum(&setup->output);
  if (settings->gamma != 1) {
    plan->curve = gamma_curve(settings->gamma, top);
    top = 65535;
  }
  plan->query = (GrayQuery){.kind = GRAY_QUERY_WINDOW,
                            .box = box,
                            .ignore_zero = settings->ignore_zero,
                            .maximum = gray_maximum(input),
                            .clip = settings->clip,
                            .memory = settings->smoothing,
                            .least_span = settings->least_span,
                            .white = setup->white,
                            .top = top};
  if (!plan->automatic) {
    plan->common.reads = GRAY_READS_PIXEL;
    plan->common.is_idle =
        settings->gamma == 1 && settings->black == 0 && white == top && top == gray_maximum(input);
    plan->ramp = gray_ramp_of(settings->black, white, top);
  }
  return true;
}

void gray_window_clear(void *plan) {
  gray_table_clear(&((GrayWindowPlan *)plan)->curve);
}

const GrayQueryResult *gray_window_measure(const GrayWindowPlan *plan, const GrayCall *call) {
  GrayQuery query = plan->query;
  if (call->restarted)
    query.memory = 0;
  return plan->automatic ? gray_ask(call->runner, call->inputs, query, plan->reports) : NULL;
}

void gray_window_collect(const void *data, GrayRunner *runner, GrayResults *results) {
  const GrayWindowPlan *plan = data;
  GrayQueryResult answer = {.ramp = plan->ramp};
  if (!plan->automatic || gray_fetch_answer(runner, &answer, plan->reports))
    gray_results_add(results,
                     (double[]){answer.ramp.black, answer.ramp.black + (int)answer.ramp.span},
                     &runner->error);
}
