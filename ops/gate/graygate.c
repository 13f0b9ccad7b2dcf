/* graygate. Sequences and the plugin hold and pass frames by reference, so its kernel runs only
 * where a frame has to change its memory or its byte order. */
#include "core/gate.h"
#include "ops/operations.h"

typedef GrayGateSettings Settings;

enum { MOST_BEFORE = 100000 };

static bool validate_when(const GrayValue *value, GrayError *error) {
  GrayCondition condition;
  return gray_condition_parse(&condition, value->text, (GrayConditionWords){"when"}, error) &&
         (condition.count > 0 ||
          gray_fail(error, GRAY_ERROR_SETTINGS,
                    "when is invalid: it must have a comparison, such as count>0"));
}

static const GrayParameter parameters[] = {
    {"when", "Comparisons that one row of a frame's results must meet, such as area>50,mean>=300",
     GRAY_TEXT(when), .initial_text = "count>0", .validate = validate_when},
    {"from",
     "The name or kind of the element whose results are tested. Unset, it is the last one that has "
     "the columns",
     GRAY_TEXT(from)},
    {"before", "How many frames also pass before each that meets the condition. They are held back",
     GRAY_INT(before, 0, 0, MOST_BEFORE)},
    {"after", "How many frames also pass after it", GRAY_INT(after, 0, 0, INT32_MAX)},
    {0},
};

static bool prepare(void *result, const void *given, const GraySetup *setup, GrayError *error) {
  GrayGatePlan *plan = result;
  plan->common.footprint = (GrayFootprint){.whole_frame = true, .history = true};
  plan->common.is_idle = plan->common.keeps_pixels = true;
  return gray_gate_plan(plan, given, setup->state, error);
}

static void process(const void *plan, const GrayCall *call) {
  call->runner->backend->copy_plane(call->runner, call->inputs, call->output);
}

static void reset(void *state, GrayReset reason) {
  gray_gate_forget_offers(state);
}

const GrayOperation gray_gate_operation = {
    .name = "gate",
    .title = "Gray gate",
    .summary = "Passes the frames whose results meet a condition, and some around them",
    .parameters = parameters,
    .settings_size = sizeof(Settings),
    .plan_size = sizeof(GrayGatePlan),
    .state_size = sizeof(GrayGateState),
    .keeping = GRAY_GATES,
    .prepare = prepare,
    .process = process,
    .reset = reset,
};
