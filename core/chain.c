/* A chain's steps, their settings and their formats. */
#include "core/chain_private.h"

static bool shares_name(const GrayStep *step) {
  int count = 0;
  EACH_STEP (other, step->chain)
    count += g_str_equal(other->name, step->name);
  return count > 1;
}

bool gray_step_blame(const GrayStep *step, const GrayError *cause, GrayError *error) {
  guint index = 0;
  g_ptr_array_find(step->chain->steps, step, &index);
  return shares_name(step) ? gray_fail_from(error, cause, "%.100s (step %u): %s", step->name, index,
                                            cause->message)
                           : gray_fail_from(error, cause, "%.100s: %s", step->name, cause->message);
}

void gray_chain_warn(const GrayChain *chain, const GrayError *warning) {
  if (warning->kind && chain->warn)
    chain->warn(warning->message, chain->warn_data);
}

/* A caller gets no result from settings other than those that it gave, so a refusal fails a run. */
static void hear_step(void *owner, const GrayError *cause, bool refusal) {
  GrayStep *step = owner;
  GrayError warning = {};
  gray_step_blame(step, cause, refusal ? &step->chain->refusal : &warning);
  gray_chain_warn(step->chain, &warning);
}

/* Steps */

static void free_step(void *data) {
  GrayStep *step = data;
  gray_step_forget_held(step);
  gray_stage_clear(&step->stage);
  g_free(step->name);
  g_free(step);
}

GrayChain *gray_chain_new(void) {
  GrayChain *chain = g_new0(GrayChain, 1);
  chain->steps = g_ptr_array_new_with_free_func(free_step);
  pthread_mutex_init(&chain->lock, NULL);
  return chain;
}

void gray_chain_free(GrayChain *chain) {
  gray_sequence_clear(&chain->sequence);
  g_ptr_array_unref(chain->steps);
  gray_chain_close_runners(chain);
  gray_marks_clear(&chain->marks);
  pthread_mutex_destroy(&chain->lock);
  g_free(chain);
}

GrayStep *gray_chain_append(GrayChain *chain, const GrayOperation *operation) {
  GrayStep *step = g_new0(GrayStep, 1);
  gray_stage_init(&step->stage, operation, hear_step, step);
  step->chain = chain;
  step->name = g_strconcat("gray", operation->name, NULL);
  g_ptr_array_add(chain->steps, step);
  return step;
}

int gray_step_find(const GrayStep *step, const char *name, GrayError *error) {
  const GraySchema *schema = gray_operation_schema(step->stage.operation);
  g_autofree char *dashed = g_strdelimit(g_strdup(name ? name : ""), "_", '-');
  const int row = gray_schema_find(schema, dashed);
  if (row >= 0)
    return row;
  g_autoptr(GString) names = g_string_new(NULL);
  for (int i = 0; i < schema->count; i++)
    g_string_append_printf(names, "%s%s", i ? ", " : "", schema->rows[i]->name);
  GrayError cause = {};
  gray_fail(&cause, GRAY_ERROR_SETTINGS, "there is no property \"%.80s\"; it has %s",
            name ? name : "", names->str);
  gray_step_blame(step, &cause, error);
  return -1;
}

bool gray_step_set(GrayStep *step, int row, const GrayValue *value, GrayError *error) {
  const GrayParameter *parameter = gray_operation_schema(step->stage.operation)->rows[row];
  GrayError cause = {};
  if (parameter->start_only && step->chain->started)
    gray_fail(&cause, GRAY_ERROR_SETTINGS, "%s cannot change once a chain has started",
              parameter->name);
  return (!cause.kind && gray_pending_set(&step->stage.pending, row, value, &cause)) ||
         gray_step_blame(step, &cause, error);
}

bool gray_step_set_text(GrayStep *step, const char *name, const char *text, GrayError *error) {
  const int row = gray_step_find(step, name, error);
  GrayValue value = {};
  GrayError cause = {};
  if (row < 0)
    return false;
  const bool set = gray_value_parse(gray_operation_schema(step->stage.operation)->rows[row], text,
                                    &value, &cause)
                       ? gray_step_set(step, row, &value, error)
                       : gray_step_blame(step, &cause, error);
  gray_value_clear(&value);
  return set;
}

/* Starting */

/* One step's `backend` or `cuda-device-id` holds for all. */
static bool agree_on_backend(GrayChain *chain, GrayError *error) {
  chain->backend = GRAY_BACKEND_AUTO;
  chain->device = -1;
  EACH_STEP (step, chain) {
    const GraySettings *settings = step->stage.settings;
    if ((settings->backend && chain->backend &&
         (GrayBackendChoice)settings->backend != chain->backend) ||
        (settings->device >= 0 && chain->device >= 0 && settings->device != chain->device))
      return gray_fail(error, GRAY_ERROR_CONFLICT,
                       "%s: a chain runs in one place, and an earlier step has another backend or "
                       "cuda-device-id",
                       step->name);
    chain->backend = MAX(chain->backend, (GrayBackendChoice)settings->backend);
    chain->device = MAX(chain->device, settings->device);
    chain->compiles |= step->stage.operation->compiles;
  }
  return true;
}

static void stop(GrayChain *chain) {
  EACH_STEP (step, chain)
    gray_stage_stop(&step->stage);
  chain->started = chain->configured = false;
}

bool gray_chain_start(GrayChain *chain, GrayError *error) {
  if (chain->started)
    return true;
  chain->started = true;
  bool has_kept = false;
  EACH_STEP (step, chain) {
    GrayError cause = {};
    step->stage.has_kept = has_kept;
    has_kept |= gray_operation_keeps(step->stage.operation);
    if (chain->started && !gray_stage_start(&step->stage, &cause))
      chain->started = gray_step_blame(step, &cause, error);
  }
  if (!chain->started || !agree_on_backend(chain, error) || !gray_chain_check_labels(chain, error))
    stop(chain);
  return chain->started;
}

/* It is called before each of Python's plain functions, so it keeps the plans if it can. */
void gray_chain_reset(GrayChain *chain) {
  bool stale = false;
  EACH_STEP (step, chain) {
    stale |= chain->started && !gray_settings_files_are_current(step->stage.settings);
    step->needs_plan |= step->stage.operation->state_size > 0 &&
                        !(step->stage.plan && step->stage.plan->ignores_state);
    chain->configured &= !step->needs_plan;
    gray_stage_reset(&step->stage, GRAY_RESET_ALL);
    gray_step_forget_held(step);
    step->is_reached = false;
  }
  if (stale)
    stop(chain);
}

/* Formats */

/* Wishes travel back to the step that can grant them. `wishes` has one for the input of each step,
 * and then the one for the output, which is given. */
static bool pass_wishes_back(const GrayChain *chain, GrayWish *wishes, GrayError *error) {
  const int count = (int)chain->steps->len;
  for (int i = count; i > 0; i--) {
    const GrayStep *step = gray_chain_step(chain, i - 1);
    GrayError cause;
    cause.kind = GRAY_OK;
    if (!gray_wish_join(&wishes[i], &step->wish, &cause))
      return gray_step_blame(step, &cause, error);
    if (i < count) /* no one sees the byte order on the way */
      wishes[i].has_order = wishes[i].swapped = false;
    wishes[i - 1] = step->stage.operation->keeping == GRAY_RECALLS
                        ? (GrayWish){}
                        : gray_wish_before(step->stage.operation, &wishes[i]);
  }
  return gray_wish_join(wishes, &chain->wish, error);
}

bool gray_chain_negotiate(const GrayChain *chain, const GrayPlane *input, const GrayWish *asked,
                          GraySetup *setups, GrayError *error) {
  const int count = (int)chain->steps->len;
  g_autofree GrayWish *wishes = g_new(GrayWish, count + 1);
  wishes[count] = *asked;
  if (input->type > GRAY_U16 || input->channels != 1)
    return gray_fail(error, GRAY_ERROR_INPUT,
                     "the input has %d channel%s of %s, and must have one of u8 or u16",
                     input->channels, input->channels == 1 ? "" : "s", gray_type_name(input->type));
  if (!pass_wishes_back(chain, wishes, error) || !gray_wish_check(wishes, input, error))
    return false;
  GrayPlane frame = gray_plane(NULL, 0, input->width, input->height, input->type);
  frame.swapped = input->swapped;
  for (int i = 0; i < count; i++) {
    const GrayStep *step = gray_chain_step(chain, i);
    const GrayWish *wish = &wishes[i + 1];
    GrayPlane source = frame;
    if (step->stage.operation->keeping == GRAY_RECALLS &&
        !gray_chain_recalled(chain, i, setups, &source, error))
      return false;
    GrayPlane output = gray_wish_output(step->stage.operation, &source, wish);
    if (step->stage.operation->output_size) {
      const GraySize size = step->stage.operation->output_size(step->stage.settings,
                                                               &(GraySetup){.inputs = {source}});
      output.width = size.width;
      output.height = size.height;
    }
    GrayError cause;
    cause.kind = GRAY_OK;
    if (gray_wish_check(wish, &output, &cause) && i + 1 < count && output.channels > 1)
      gray_fail(&cause, GRAY_ERROR_INPUT, "only the last step can give several channels");
    if (cause.kind)
      return gray_step_blame(step, &cause, error);
    setups[i] = (GraySetup){.inputs = {frame},
                            .output = output,
                            .is_array = wish->is_array,
                            .color = wish->color,
                            .declared_depth = wishes[i].depth};
    frame = output;
  }
  return true;
}

void gray_chain_update_formats(GrayChain *chain, const GrayPlane *input) {
  bool has_new_input = !gray_same_size(input, &chain->input);
  EACH_STEP (step, chain) {
    GrayStage *stage = &step->stage;
    const GrayOperation *operation = stage->operation;
    const GraySettings *before = stage->settings;
    if (!operation->output_size && !gray_operation_keeps(operation) &&
        operation->keeping != GRAY_RECALLS)
      continue;
    if (operation->output_size && has_new_input) { /* a change need not suit the old frames */
      gray_stage_unconfigure(stage);
      chain->configured = false;
    }
    const GrayPlane output = stage->setup.output;
    gray_pending_publish(&stage->pending);
    gray_stage_update(stage);
    chain->configured &= stage->settings == before;
    has_new_input |= !gray_same_size(&output, &stage->setup.output);
  }
}

bool gray_chain_output(GrayChain *chain, const GrayPlane *input, const GrayWish *asked,
                       GrayPlane *output, GrayError *error) {
  if (!gray_chain_start(chain, error))
    return false;
  gray_chain_update_formats(chain, input);
  g_autofree GraySetup *setups = g_new0(GraySetup, chain->steps->len);
  if (!gray_chain_negotiate(chain, input, asked, setups, error))
    return false;
  *output = setups[chain->steps->len - 1].output;
  output->stride = (ptrdiff_t)gray_row_bytes(output);
  return true;
}
