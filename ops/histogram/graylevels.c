/* graylevels: stretches a window of levels over the whole output range, for viewing. */
#include "ops/histogram/level_window.h"
#include "ops/kernels.h"
#include "ops/operations.h"

typedef struct {
  GraySettings common;
  GrayWindowSettings window;
} Settings;

static const GrayParameter parameters[] = {GRAY_WINDOW_PARAMETERS, {0}};

static bool check(const void *settings, GrayError *error) {
  return gray_window_check(&((const Settings *)settings)->window, error);
}

static bool prepare(void *plan, const void *given, const GraySetup *setup, GrayError *error) {
  const Settings *settings = given;
  return gray_window_prepare(plan, &settings->common, &settings->window, setup, error);
}

static void process(const void *data, const GrayCall *call) {
  const GrayWindowPlan *plan = data;
  GrayRunner *runner = call->runner;
  const GrayStretch stretch = {
      plan->ramp, plan->curve.data ? gray_table_for_kernels(runner, &plan->curve) : NULL};
  gray_kernels(runner, call->inputs)
      ->stretch(runner, call->inputs, call->output, stretch, gray_window_measure(plan, call));
}

const GrayOperation gray_levels_operation = {
    .name = "levels",
    .title = "Gray levels",
    .summary = "Stretches a fixed or automatic window of levels over the output's range",
    .parameters = parameters,
    .settings_size = sizeof(Settings),
    .plan_size = sizeof(GrayWindowPlan),
    .outputs = GRAY_8_OR_16,
    .rescales = true,
    .columns = gray_window_columns,
    .check = check,
    .prepare = prepare,
    .clear = gray_window_clear,
    .process = process,
    .collect = gray_window_collect,
};
