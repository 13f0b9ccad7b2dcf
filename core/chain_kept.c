/* Which step of a chain keeps the frame that another reads. */
#include "core/chain_private.h"

static bool keeps(const GrayStep *step) {
  return gray_operation_keeps(step->stage.operation);
}

static const char *label_of(const GrayStep *step) {
  return step->stage.settings->with;
}

int gray_chain_keeper(const GrayChain *chain, int reader) {
  if (gray_chain_step(chain, reader)->stage.operation->draw)
    return gray_chain_marks_source(chain, GRAY_MARK_OUTLINES);
  const char *with = label_of(gray_chain_step(chain, reader));
  int index = reader - 1;
  while (index >= 0 && !(keeps(gray_chain_step(chain, index)) &&
                         (!with || g_str_equal(with, label_of(gray_chain_step(chain, index))))))
    index--;
  return index;
}

static GPtrArray *labels_before(const GrayChain *chain, int reader) {
  GPtrArray *labels = g_ptr_array_new();
  for (int i = 0; i < reader; i++) {
    const GrayStep *step = gray_chain_step(chain, i);
    if (keeps(step) && !g_ptr_array_find_with_equal_func(labels, label_of(step), g_str_equal, NULL))
      g_ptr_array_add(labels, (void *)label_of(step));
  }
  return labels;
}

static int find_keeper(const GrayChain *chain, int reader, GrayError *error) {
  const int keeper = gray_chain_keeper(chain, reader);
  if (keeper < 0) {
    g_autoptr(GPtrArray) labels = labels_before(chain, reader);
    GrayError cause = {};
    gray_kept_is_missing(label_of(gray_chain_step(chain, reader)), labels, &cause);
    gray_step_blame(gray_chain_step(chain, reader), &cause, error);
  }
  return keeper;
}

static bool refuse(const GrayStep *step, GrayErrorKind kind, const char *text, GrayError *error) {
  GrayError cause = {};
  gray_fail(&cause, kind, "%s", text);
  return gray_step_blame(step, &cause, error);
}

/* `input` is the step's own. NULL on failure. */
static const GrayPlane *kept_format(const GrayStep *keeper, const GrayPlane *input,
                                    GrayError *error) {
  if (keeper->stage.operation->keeping == GRAY_KEEPS_INPUT)
    return input;
  if (keeper->stage.kept.given.data)
    return &keeper->stage.kept.given;
  refuse(keeper, GRAY_ERROR_INPUT, "it has not been given the other frame", error);
  return NULL;
}

bool gray_chain_check_labels(const GrayChain *chain, GrayError *error) {
  for (int i = 0; i < (int)chain->steps->len; i++) {
    const GrayStep *step = gray_chain_step(chain, i);
    const bool reads =
        step->stage.operation->keeping == GRAY_RECALLS || (!keeps(step) && label_of(step));
    if (reads && find_keeper(chain, i, error) < 0)
      return false;
  }
  return true;
}

bool gray_chain_recalled(const GrayChain *chain, int step, const GraySetup *setups,
                         GrayPlane *format, GrayError *error) {
  const int keeper = find_keeper(chain, step, error);
  const GrayPlane *kept =
      keeper < 0 ? NULL : kept_format(gray_chain_step(chain, keeper), setups[keeper].inputs, error);
  if (kept)
    *format = *kept;
  return kept != NULL;
}

bool gray_step_pair(GrayStep *step, const GrayPlane *other, bool on_device, GrayError *error) {
  if (step->stage.operation->keeping != GRAY_KEEPS_OTHER)
    return refuse(step, GRAY_ERROR_SETTINGS, "only graypair takes another frame", error);
  if (other->data && (other->type > GRAY_U16 || other->channels != 1))
    return refuse(step, GRAY_ERROR_INPUT, "the other frame must have one channel of u8 or u16",
                  error);
  if (other->data && !gray_same_format(other, &step->other_format)) {
    step->other_format = *other;
    step->chain->configured = false; /* it may be recalled */
  }
  step->stage.kept.given = *other;
  step->other_on_device = on_device;
  return true;
}

static bool check_place(const GrayStep *pair, const GrayJob *job, GrayError *error) {
  const GrayRunner *runner = pair->chain->runner;
  int device = -1;
  GrayError cause;
  cause.kind = GRAY_OK;
  if (pair->other_on_device != job->on_device)
    return refuse(pair, GRAY_ERROR_INPUT,
                  "the input and the other frame must both be on the host, or both on a device",
                  error);
  if (job->on_device && !gray_cuda_device_of(pair->stage.kept.given.data, &device, &cause))
    return gray_step_blame(pair, &cause, error);
  return !job->on_device || device == runner->device ||
         refuse(pair, GRAY_ERROR_INPUT, "the input and the other frame are on different devices",
                error);
}

/* A result at the end of a stream comes when the caller's frames are gone. */
static bool check_lifetime(const GrayChain *chain, int keeper, int reader, GrayError *error) {
  for (int i = keeper; i < reader; i++)
    if (gray_chain_step(chain, i)->stage.plan->skipped < 0)
      return refuse(gray_chain_step(chain, reader), GRAY_ERROR_CONFLICT,
                    "its frame is kept before a step that gives its result only at the end: keep "
                    "it after that step, or use graypair",
                    error);
  return true;
}

static bool link_mask(const GrayChain *chain, int reader, GrayError *error) {
  const int index = gray_chain_keeper(chain, reader);
  GrayStage *keeper = &gray_chain_step(chain, index)->stage;
  keeper->lends_mask = true;
  gray_chain_step(chain, reader)->stage.keeper = keeper;
  return check_lifetime(chain, index, reader, error);
}

int gray_chain_last_mover(const GrayChain *chain, int step) {
  while (--step >= 0) {
    const GrayStage *stage = &gray_chain_step(chain, step)->stage;
    if (stage->plan->moves_pixels)
      break;
    if (stage->operation->keeping == GRAY_RECALLS)
      step = MAX(gray_chain_keeper(chain, step), 0);
  }
  return step;
}

static bool link_step(const GrayChain *chain, int reader, const GrayJob *job, GrayError *error) {
  GrayStep *step = gray_chain_step(chain, reader);
  if (step->stage.operation->draw)
    return link_mask(chain, reader, error);
  const int index = find_keeper(chain, reader, error);
  GrayStep *keeper = index < 0 ? NULL : gray_chain_step(chain, index);
  const GrayPlane *kept = keeper ? kept_format(keeper, keeper->stage.setup.inputs, error) : NULL;
  if (!kept || !(keeper->stage.operation->keeping == GRAY_KEEPS_OTHER
                     ? !job || check_place(keeper, job, error)
                     : check_lifetime(chain, index, reader, error)))
    return false;
  step->stage.keeper = &keeper->stage;
  const bool suits = gray_stage_suits_kept(&step->stage, kept);
  if (suits &&
      !(step->stage.operation->measures && keeper->stage.operation->keeping == GRAY_KEEPS_INPUT &&
        gray_chain_last_mover(chain, reader) != gray_chain_last_mover(chain, index)))
    return true;
  g_autoptr(GPtrArray) labels = labels_before(chain, reader);
  GrayError cause = {};
  if (suits)
    gray_kept_is_displaced(label_of(keeper), &cause);
  else
    gray_kept_is_misfit(label_of(keeper), kept, step->stage.setup.inputs, labels,
                        step->stage.operation->kept_advice, &cause);
  return gray_step_blame(step, &cause, error);
}

bool gray_chain_link(const GrayChain *chain, int first, const GrayJob *job, GrayError *error) {
  if (!gray_chain_check_marks(chain, error))
    return false;
  for (int i = first; i < (int)chain->steps->len; i++)
    if (gray_chain_step(chain, i)->stage.plan->reads_kept && !link_step(chain, i, job, error))
      return false;
  return true;
}
