#include "core/stage.h"

#include "core/log.h"

#include <glib.h>
#include <math.h>
#include <string.h>

void gray_stage_init(GrayStage *stage, const GrayOperation *operation, GrayWarn warn, void *owner) {
  *stage = (GrayStage){.operation = operation,
                       .warn = warn,
                       .owner = owner,
                       .state = g_malloc0(operation->state_size),
                       .collected = true};
  gray_pending_init(&stage->pending, gray_operation_schema(operation));
  gray_results_init(&stage->results, operation->columns);
  stage->shares_results =
      operation->columns && gray_schema_find(gray_operation_schema(operation), "location") >= 0;
}

void gray_stage_clear(GrayStage *stage) {
  gray_stage_stop(stage);
  gray_stage_reset(stage, GRAY_RESET_ALL);
  gray_pending_clear(&stage->pending);
  gray_results_clear(&stage->results);
  gray_marks_clear(&stage->marks);
  g_free(stage->state);
}

void gray_stage_forget_results(GrayStage *stage) {
  stage->collected = true;
  stage->results.rows = stage->results.count = 0;
}

static void restart(GrayStage *stage, GrayReset reason) {
  if (stage->operation->reset)
    stage->operation->reset(stage->state, reason);
  stage->restarted = true;
  stage->skips = 0;
}

void gray_stage_reset(GrayStage *stage, GrayReset reason) {
  restart(stage, reason);
  gray_stage_forget_results(stage);
  if (reason != GRAY_RESET_ALL)
    return;
  stage->frames = 0;
  gray_results_file_clear(&stage->file);
  if (stage->state)
    memset(stage->state, 0, stage->operation->state_size);
}

/* Plans */

static void free_plan(const GrayStage *stage, GrayPlan *plan) {
  if (plan && stage->operation->clear)
    stage->operation->clear(plan);
  g_free(plan);
}

static int used_bits(const GraySettings *settings, const GraySetup *setup) {
  const int depth = setup->inputs[0].type == GRAY_U8 ? 8 : 16;
  const int said = settings->bit_depth ? settings->bit_depth : setup->declared_depth;
  return said ? MIN(said, depth) : depth;
}

static void log_plan(const GrayStage *stage) {
  g_assert(stage->setup.runner);
  const GrayPlane *from = &stage->setup.inputs[0];
  const GrayPlane *to = &stage->setup.output;
  const GrayFootprint *footprint = &stage->plan->footprint;
  GRAY_LOG(
      GRAY_LOG_PLAN, stage->setup.runner->name,
      "%s from %dx%d %s to %dx%d %s, white %d, on %s; reads %d left, %d right, %d up, %d down%s%s",
      stage->operation->name, from->width, from->height, gray_type_name(from->type), to->width,
      to->height, gray_type_name(to->type), stage->setup.white, stage->setup.runner->instructions,
      footprint->left, footprint->right, footprint->up, footprint->down,
      footprint->whole_frame ? ", the whole frame" : "",
      footprint->history ? ", earlier frames" : "");
}

static void take_columns(GrayStage *stage, const GrayPlan *plan) {
  stage->results.columns = plan->columns ? plan->columns : stage->operation->columns;
  stage->results.absent_columns = plan->absent_columns;
}

/* Replaces the plan, unless no new one can be made. */
static bool make_plan(GrayStage *stage, const GraySettings *settings, GrayError *error) {
  GraySetup setup = stage->setup;
  setup.white = (1 << used_bits(settings, &setup)) - 1;
  setup.has_kept = stage->has_kept;
  setup.previous = stage->plan;
  setup.state = stage->state;
  setup.orientation = stage->orientation;
  if (stage->operation->output_size) {
    const GraySize size = stage->operation->output_size(settings, &setup);
    setup.output.width = size.width;
    setup.output.height = size.height;
  }
  GrayPlan *plan = g_malloc0(stage->operation->plan_size);
  plan->keeps_pixels = stage->operation->measures;
  if (!stage->operation->prepare(plan, settings, &setup, error)) {
    free_plan(stage, plan);
    return false;
  }
  /* A history that was not kept under the old plan cannot be carried on. */
  stage->restarted |= plan->footprint.history && !(stage->plan && stage->plan->footprint.history);
  free_plan(stage, stage->plan);
  stage->plan = plan;
  if (stage->results.rows == 0)
    take_columns(stage, stage->plan);
  stage->setup.white = setup.white;
  stage->setup.output = setup.output;
  log_plan(stage);
  return true;
}

bool gray_stage_replan(GrayStage *stage, GrayError *error) {
  return make_plan(stage, stage->settings, error);
}

bool gray_stage_see_kept(GrayStage *stage, bool has_kept, GrayError *error) {
  const bool had_kept = stage->has_kept;
  stage->has_kept = has_kept;
  if (has_kept != had_kept && stage->plan && stage->plan->minds_kept &&
      !gray_stage_replan(stage, error))
    stage->has_kept = had_kept;
  return stage->has_kept == has_kept;
}

bool gray_stage_see_orientation(GrayStage *stage, int orientation, GrayError *error) {
  const bool is_same = orientation == stage->orientation;
  stage->orientation = orientation;
  return is_same || !stage->plan || gray_stage_replan(stage, error);
}

/* Settings */

static void warn_of_unused(GrayStage *stage) {
  GrayError warning;
  for (int row; (row = gray_settings_next_unused(stage->settings, &warning)) >= 0;) {
    if (!(stage->warned & GRAY_BIT(row)))
      stage->warn(stage->owner, &warning, false);
    stage->warned |= GRAY_BIT(row);
  }
}

static void warn_of_excess_bits(GrayStage *stage) {
  const GraySettings *settings = stage->settings;
  if (!stage->plan || settings->bit_depth <= used_bits(settings, &stage->setup))
    return;
  const uint32_t row = GRAY_BIT(gray_schema_find(settings->schema, "bit-depth"));
  GrayError warning = {};
  gray_fail(&warning, GRAY_ERROR_CONFLICT,
            "bit-depth=%d is more than these 8-bit frames hold, so white is 255: leave it out, or "
            "give 16-bit frames",
            settings->bit_depth);
  if (!(stage->warned & row))
    stage->warn(stage->owner, &warning, false);
  stage->warned |= row;
}

static bool check(const GrayStage *stage, const GraySettings *settings, GrayError *error) {
  return !stage->operation->check || stage->operation->check(settings, error);
}

static bool check_new_location(const GrayStage *stage, const GraySettings *settings,
                               GrayError *error) {
  return g_strcmp0(settings->location, stage->settings->location) == 0 ||
         gray_results_file_check(settings, error);
}

static bool check_new_size(const GrayStage *stage, const GraySettings *settings, GrayError *error) {
  if (!stage->can_resize || !stage->operation->output_size || !stage->plan)
    return true;
  GraySetup setup = stage->setup;
  setup.orientation = stage->orientation;
  const GraySize size = stage->operation->output_size(settings, &setup);
  return (size.width == setup.output.width && size.height == setup.output.height) ||
         stage->can_resize(stage->owner, size, error);
}

static bool try_changes(GrayStage *stage, uint32_t rows, GrayError *error) {
  GraySettings *settings = gray_settings_copy(stage->settings);
  gray_changes_apply(&stage->waiting, rows, settings);
  const bool valid = gray_settings_equal(settings, stage->settings) ||
                     (check(stage, settings, error) && check_new_location(stage, settings, error) &&
                      check_new_size(stage, settings, error) &&
                      (!stage->setup.runner || make_plan(stage, settings, error)));
  gray_settings_free(valid ? stage->settings : settings);
  if (valid) {
    stage->settings = settings;
    gray_changes_drop(&stage->waiting, rows);
  }
  return valid;
}

static void refuse(GrayStage *stage, uint32_t rows, bool is_news, const GrayError *cause) {
  if (cause->kind != GRAY_ERROR_CONFLICT)
    gray_changes_drop(&stage->waiting, rows);
  GrayError warning = {};
  gray_fail_from(&warning, cause, "keeping the last valid settings: %s", cause->message);
  if (is_news || cause->kind != GRAY_ERROR_CONFLICT)
    stage->warn(stage->owner, &warning, true);
}

/* All changes are tried together, since one may mend another. Failing that, each call is tried
 * alone, so that a bad one blocks no other. */
void gray_stage_update(GrayStage *stage) {
  const uint32_t news = gray_pending_take(&stage->pending, &stage->waiting);
  if (!news)
    return;
  const uint32_t all = stage->waiting.rows;
  GrayError together = {};
  for (uint32_t rest = try_changes(stage, all, &together) ? 0 : all, rows; rest; rest ^= rows) {
    rows = gray_changes_first_call(&stage->waiting, rest);
    GrayError alone = {};
    if (rows == all || !try_changes(stage, rows, &alone))
      refuse(stage, rows, rows & news, rows == all ? &together : &alone);
  }
  warn_of_unused(stage);
  warn_of_excess_bits(stage);
  gray_pending_confirm(&stage->pending, stage->settings);
}

/* Start and stop */

bool gray_stage_start(GrayStage *stage, GrayError *error) {
  GraySettings *settings = gray_pending_switch(&stage->pending, true);
  if (!gray_settings_check(settings, error) || !check(stage, settings, error)) {
    gray_pending_switch(&stage->pending, false);
    gray_settings_free(settings);
    return false;
  }
  gray_settings_free(stage->settings);
  stage->settings = settings;
  stage->frames = stage->warned = 0;
  GrayPlan columns = {};
  if (stage->operation->plan_columns)
    stage->operation->plan_columns(&columns, settings, stage->has_kept);
  take_columns(stage, &columns);
  warn_of_unused(stage);
  gray_pending_confirm(&stage->pending, settings);
  return true;
}

void gray_stage_unconfigure(GrayStage *stage) {
  free_plan(stage, g_steal_pointer(&stage->plan));
  if (stage->setup.runner) {
    gray_storage_clear(stage->setup.runner, &stage->storage);
    gray_kept_clear(&stage->kept, stage->setup.runner);
  }
  stage->setup = (GraySetup){};
  gray_stage_reset(stage, GRAY_RESET_FORMAT);
}

void gray_stage_stop(GrayStage *stage) {
  gray_stage_unconfigure(stage);
  gray_results_file_clear(&stage->file);
  gray_pending_switch(&stage->pending, false);
  gray_changes_drop(&stage->waiting, UINT32_MAX);
  gray_settings_free(g_steal_pointer(&stage->settings));
}

static void warn_of_lost_result(const GrayStage *stage) {
  GrayError warning = {};
  gray_fail(&warning, GRAY_ERROR_INPUT,
            "the format has changed, so the result of the %d frames before is lost: end the stream "
            "first",
            stage->skips);
  stage->warn(stage->owner, &warning, false);
}

bool gray_stage_configure(GrayStage *stage, GrayRunner *runner, const GraySetup *setup,
                          GrayError *error) {
  GrayRunner *old_runner = stage->setup.runner;
  const bool same = gray_same_formats(&stage->setup, setup);
  if (gray_stage_holds_back(stage) && (!same || old_runner == runner))
    warn_of_lost_result(stage);
  if (old_runner)
    gray_kept_clear(&stage->kept, old_runner);
  if (old_runner && !same)
    gray_storage_clear(old_runner, &stage->storage);
  else if (old_runner && old_runner != runner)
    gray_storage_move(old_runner, runner, &stage->storage);
  if (!same || old_runner == runner)
    gray_stage_reset(stage, GRAY_RESET_FORMAT);
  stage->setup = *setup;
  stage->setup.runner = stage->storage.owner = runner;

  /* The old plan stays for now, to share from. A change may be what the new format needs. */
  GrayError cause = {};
  if (!make_plan(stage, stage->settings, &cause))
    free_plan(stage, g_steal_pointer(&stage->plan));
  gray_stage_update(stage);
  if (!stage->plan) {
    gray_stage_unconfigure(stage);
    return gray_fail_from(error, &cause, "%s", cause.message);
  }
  warn_of_excess_bits(stage);
  return true;
}

/* Frames */

GrayPlane gray_stage_kept_rows(const GrayStage *stage, const GrayRunner *runner,
                               const GrayPlane *frame) {
  const GrayKept *kept = &stage->keeper->kept;
  if (frame->height == stage->setup.inputs->height)
    return kept->rows;
  const int top = runner->top - kept->top;
  GrayPlane band = gray_rows(&kept->rows, top, top + frame->height);
  band.frame = NULL;
  return band;
}

void gray_stage_process(GrayStage *stage, GrayRunner *runner, const GrayPlane *src,
                        const GrayPlane *dst) {
  GrayPlane inputs[GRAY_MOST_INPUTS] = {*src};
  if (stage->plan->reads_kept && !stage->is_ending)
    inputs[1] = stage->keeper ? gray_stage_kept_rows(stage, runner, src) : src[1];
  const GrayOperation *operation = stage->operation;
  const int mark = runner->scratch_used;
  runner->storage = &stage->storage;
  runner->threads = stage->settings->threads;
  if (runner->backend->begin_range)
    runner->backend->begin_range(operation->title);
  if (gray_stage_only_measures(stage) && dst)
    runner->backend->copy_plane(runner, inputs, dst);
  operation->process(stage->plan,
                     &(GrayCall){.runner = runner,
                                 .inputs = stage->is_ending ? NULL : inputs,
                                 .output = gray_stage_only_measures(stage) ? NULL : dst,
                                 .top = runner->top,
                                 .frame = stage->frames,
                                 .time = isnan(stage->time) ? 0 : stage->time,
                                 .restarted = stage->restarted,
                                 .marks = &stage->marks});
  if (runner->backend->end_range)
    runner->backend->end_range();
  runner->storage = &runner->own_storage;
  runner->scratch_used = mark;
}

bool gray_stage_end_frame(GrayStage *stage, GrayError *error) {
  stage->skips = gray_stage_skips(stage) ? MIN(stage->skips, INT_MAX - 1) + 1 : 0;
  if (stage->is_ending)
    return true;
  stage->frames++;
  stage->restarted = stage->collected = false;
  stage->results.rows = stage->results.count = 0;
  take_columns(stage, stage->plan);
  stage->setup.runner->storage = &stage->storage;
  return !stage->operation->learn || stage->operation->learn(stage, error);
}

bool gray_stage_add_last_rows(GrayStage *stage, GrayError *error) {
  gray_stage_forget_results(stage);
  GrayRunner *runner = stage->setup.runner;
  runner->storage = &stage->storage;
  const bool added = stage->operation->add_last_rows(stage, error) && !runner->error.kind;
  stage->frames += stage->results.count > 0;
  restart(stage, GRAY_RESET_FLUSH);
  return added;
}

const GrayResults *gray_stage_results(GrayStage *stage) {
  GrayRunner *runner = stage->setup.runner;
  if (stage->collected || !stage->operation->collect)
    return &stage->results;
  runner->storage = &stage->storage;
  stage->results.rows = stage->results.count = 0;
  stage->operation->collect(stage->plan, runner, &stage->results);
  stage->collected = !runner->error.kind;
  return stage->collected ? &stage->results : NULL;
}

/* The file */

bool gray_stage_open_file(GrayStage *stage, GrayError *error) {
  return gray_results_file_follow(&stage->file, stage->settings, stage->setup.runner, error);
}

bool gray_stage_write_results(GrayStage *stage, GrayError *error) {
  const GrayRecord record = {&stage->results, gray_stage_last_frame(stage), stage->time};
  GrayError warning;
  warning.kind = GRAY_OK;
  const bool written =
      gray_stage_open_file(stage, error) &&
      gray_results_file_write(&stage->file, &record, stage->setup.runner, &warning, error);
  if (warning.kind)
    stage->warn(stage->owner, &warning, false);
  return written;
}

/* A stream with no frames leaves a file too. One that is already finished is left alone. */
bool gray_stage_finish_file(GrayStage *stage, GrayError *error) {
  return (stage->file.journal.path || gray_stage_open_file(stage, error)) &&
         gray_results_file_finish(&stage->file, &stage->results, stage->setup.runner, error);
}
