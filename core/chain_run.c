/* A chain's frames: the runner that each goes to, the plans for it, and what follows a failure. */
#include "core/backends.h"
#include "core/chain_private.h"

#include <math.h>
#include <string.h>
#include <time.h>

/* Plans */

static bool is_configured_for(const GrayChain *chain, const GrayPlane *input,
                              const GrayWish *asked) {
  const GrayWish *old = &chain->asked;
  return chain->configured && gray_same_format(input, &chain->input) &&
         asked->types == old->types && asked->width == old->width && asked->height == old->height &&
         asked->channels == old->channels && asked->swapped == old->swapped;
}

/* Either way, the changes that wait for the step are tried. */
static bool configure_step(GrayStep *step, GrayRunner *runner, const GraySetup *setup,
                           GrayError *error) {
  GrayStage *stage = &step->stage;
  GrayError cause = {};
  if (stage->plan && !step->needs_plan && stage->setup.runner == runner &&
      gray_same_formats(&stage->setup, setup))
    gray_stage_update(stage);
  else
    gray_stage_configure(stage, runner, setup, &cause);
  step->needs_plan = false;
  const GrayError *failure = runner->error.kind ? &runner->error : &cause;
  return !failure->kind || gray_step_blame(step, failure, error);
}

static int recalled_depth(const GrayChain *chain, int step) {
  const GrayStage *keeper = &gray_chain_step(chain, gray_chain_keeper(chain, step))->stage;
  return keeper->operation->keeping == GRAY_KEEPS_INPUT ? keeper->setup.declared_depth : 0;
}

static bool configure(GrayChain *chain, GrayRunner *runner, const GrayPlane *input,
                      const GrayWish *asked, GrayError *error) {
  g_autofree GraySetup *setups = g_new0(GraySetup, chain->steps->len);
  if (!gray_chain_negotiate(chain, input, asked, setups, error))
    return false;
  if (!gray_same_format(input, &chain->input))
    gray_runner_trim(runner);
  chain->configured = false;
  GraySetup *setup = setups;
  int depth = 0;
  EACH_STEP (step, chain) {
    setup->declared_depth = setup->declared_depth ? setup->declared_depth : depth;
    if (!configure_step(step, runner, setup, error))
      return false;
    depth = gray_output_depth(step->stage.operation, step->stage.settings->bit_depth,
                              setup->declared_depth, setup->output.type == setup->inputs[0].type);
    if (step->stage.operation->output_depth)
      depth = step->stage.operation->output_depth(step->stage.settings, setup);
    if (step->stage.operation->keeping == GRAY_RECALLS)
      depth = recalled_depth(chain, (int)(setup - setups));
    setup++;
  }
  if (chain->runner && chain->runner != runner)
    gray_runner_trim(chain->runner);
  chain->runner = runner;
  chain->input = *input;
  chain->asked = *asked;
  return chain->configured = true;
}

/* Runners */

static void replace_runner(GrayChain *chain, GrayRunner **place, GrayRunner *runner) {
  pthread_mutex_lock(&chain->lock);
  GrayRunner *old = *place;
  *place = runner;
  if (runner)
    gray_runner_interrupt(runner, chain->interrupted);
  pthread_mutex_unlock(&chain->lock);
  GrayError failure = {};
  if (old)
    gray_runner_free(old, &failure);
  gray_chain_warn(chain, &failure);
}

void gray_chain_close_runners(GrayChain *chain) {
  replace_runner(chain, &chain->cpu, NULL);
  replace_runner(chain, &chain->cuda, NULL);
}

static void unconfigure(GrayChain *chain) {
  EACH_STEP (step, chain) {
    gray_stage_unconfigure(&step->stage);
    gray_step_forget_held(step);
  }
  chain->configured = false;
  chain->runner = NULL;
}

/* With GRAY_BACKEND_AUTO it gives the CPU's runner if CUDA cannot be used. */
static GrayRunner *runner_on(GrayChain *chain, GrayBackendChoice backend, int device,
                             GrayError *error) {
  GrayRunner *held = backend == GRAY_BACKEND_CPU ? chain->cpu : chain->cuda;
  if (held && (device < 0 || held->device == device))
    return held;
  const GrayBackendRequest request = {
      .name = gray_chain_step(chain, 0)->name, .backend = backend, .device = device};
  GrayError warning = {};
  GrayRunner *runner = gray_open_backend(&request, &warning, error);
  gray_chain_warn(chain, &warning);
  if (!runner)
    return NULL;
  GrayRunner **place = runner->device < 0 ? &chain->cpu : &chain->cuda;
  if (runner->device < 0 && *place) {
    gray_runner_free(runner, &warning);
    return *place;
  }
  if (*place) /* it is for another device */
    unconfigure(chain);
  replace_runner(chain, place, runner);
  return runner;
}

static bool find_device(const GrayPlane *plane, const char *role, int *device, GrayError *error) {
  GrayError cause;
  cause.kind = GRAY_OK;
  return gray_cuda_device_of(plane->data, device, &cause) ||
         gray_fail_from(error, &cause, "the %s: %s", role, cause.message);
}

static GrayRunner *runner_for_device_memory(GrayChain *chain, const GrayJob *job,
                                            GrayError *error) {
  int device = -1;
  int outputs_device = -1;
  if (chain->backend == GRAY_BACKEND_CPU)
    gray_fail(error, GRAY_ERROR_CONFLICT, "backend=cpu cannot work on device memory");
  else if (!find_device(&job->input, "input", &device, error) ||
           (job->output.data && !find_device(&job->output, "output", &outputs_device, error)))
    return NULL;
  else if (job->output.data && outputs_device != device)
    gray_fail(error, GRAY_ERROR_INPUT, "the input is on device %d and the output on device %d",
              device, outputs_device);
  else if (chain->device >= 0 && chain->device != device)
    gray_fail(error, GRAY_ERROR_CONFLICT, "cuda-device-id=%d, but the input is on device %d",
              chain->device, device);
  else
    return runner_on(chain, GRAY_BACKEND_CUDA, device, error);
  return NULL;
}

static bool races(const GrayChain *chain, const GrayJob *job) {
  return !job->on_device && chain->backend == GRAY_BACKEND_AUTO && !chain->compiles;
}

static GrayRunner *choose_runner(GrayChain *chain, const GrayJob *job, GrayError *error) {
  if (job->on_device)
    return runner_for_device_memory(chain, job, error);
  /* Without a race, the CPU's runner is there only if it was asked for or CUDA could not be had. */
  const bool on_cpu =
      races(chain, job) ? !chain->race.on_cuda : chain->cpu && chain->backend == GRAY_BACKEND_AUTO;
  const GrayBackendChoice backend = on_cpu ? GRAY_BACKEND_CPU : chain->backend;
  GrayRunner *runner =
      runner_on(chain, backend, backend == GRAY_BACKEND_CPU ? -1 : chain->device, error);
  if (chain->race.on_cuda && runner == chain->cpu)
    chain->race = (GrayRace){.decided = true};
  return runner;
}

/* Frames */

/* After a failure nothing on the runner can be trusted, so the next run starts from nothing. */
static bool recover(GrayChain *chain, GrayRunner *runner, int failed, GrayError *error) {
  const char *advice = NULL;
  EACH_STEP (step, chain)
    advice = advice ? advice : step->stage.operation->fault_advice;
  advice = runner->error.kind == GRAY_ERROR_DEVICE ? advice : NULL;
  GrayError cause = {};
  gray_fail_from(&cause, &runner->error, "%s%s%s", runner->error.message, advice ? ". " : "",
                 advice ? advice : "");
  gray_step_blame(gray_chain_step(chain, failed), &cause, error);
  unconfigure(chain);
  gray_runner_trim(runner);
  runner->error = (GrayError){};
  return false;
}

static bool take_interruption(GrayChain *chain, GrayRunner *runner, GrayError *error) {
  if (!gray_runner_is_interrupted(runner))
    return false;
  gray_chain_set_interrupted(chain, false);
  EACH_STEP (step, chain) {
    gray_stage_reset(&step->stage, GRAY_RESET_FLUSH);
    gray_step_forget_held(step);
  }
  return !gray_fail(error, GRAY_ERROR_INTERRUPTED, "the run was interrupted");
}

static bool take_refusal(GrayChain *chain, GrayError *error) {
  if (!chain->refusal.kind)
    return false;
  gray_fail_from(error, &chain->refusal, "%s", chain->refusal.message);
  chain->refusal.kind = GRAY_OK;
  return true;
}

static bool prepare_run(GrayChain *chain, GrayRunner *runner, const GrayJob *job,
                        GrayError *error) {
  const GrayPlane *output = &job->output;
  const GrayWish asked =
      !output->data ? (GrayWish){}
                    : (GrayWish){.types = GRAY_BIT(output->type),
                                 .width = output->width,
                                 .height = output->height,
                                 .channels = output->channels,
                                 .is_array = output->type > GRAY_U16 || output->channels > 1,
                                 .has_order = true,
                                 .swapped = output->swapped};
  gray_chain_update_formats(chain, &job->input);
  EACH_STEP (step, chain) {
    const int bit_depth = step->stage.settings->bit_depth;
    gray_pending_publish(&step->stage.pending);
    if (step->stage.operation->keeping == GRAY_GATES && chain->configured)
      gray_chain_offer(chain, (int)(at - (GrayStep **)chain->steps->pdata));
    if (is_configured_for(chain, &job->input, &asked))
      gray_stage_update(&step->stage);
    chain->configured &= bit_depth == step->stage.settings->bit_depth; /* later steps inherit it */
  }
  GrayError cause;
  cause.kind = GRAY_OK;
  if (!is_configured_for(chain, &job->input, &asked) || chain->runner != runner)
    configure(chain, runner, &job->input, &asked, &cause);
  /* A refusal comes first: the cause may be about the setting that it was to replace. */
  return !take_refusal(chain, error) &&
         (!cause.kind || gray_fail_from(error, &cause, "%s", cause.message));
}

/* Calls one of the stage's functions for its results. */
static bool call_stage(GrayStep *step, bool (*call)(GrayStage *, GrayError *), GrayError *error) {
  GrayChain *chain = step->chain;
  GrayError cause;
  cause.kind = GRAY_OK;
  if (call(&step->stage, &cause))
    return true;
  if (chain->runner && chain->runner->error.kind) {
    guint index = 0;
    g_ptr_array_find(chain->steps, step, &index);
    return recover(chain, chain->runner, (int)index, error);
  }
  if (cause.kind == GRAY_ERROR_INTERRUPTED && chain->runner)
    take_interruption(chain, chain->runner, error);
  return gray_step_blame(step, &cause, error);
}

/* Before the frame, so that one which has nowhere to go is not counted. */
static bool open_files(GrayChain *chain, GrayError *error) {
  EACH_STEP (step, chain)
    if (step->stage.shares_results && !call_stage(step, gray_stage_open_file, error))
      return false;
  return true;
}

static bool collect_and_write(GrayStage *stage, GrayError *error) {
  return !stage->settings->location || stage->is_ending ||
         (gray_stage_results(stage) && gray_stage_write_results(stage, error));
}

static bool end_frame(GrayChain *chain, GrayRunner *runner, int first, GrayError *error) {
  for (int i = first; i < first + chain->sequence.reached; i++) {
    GrayStep *step = gray_chain_step(chain, i);
    GrayError cause;
    cause.kind = GRAY_OK;
    if (!gray_stage_end_frame(&step->stage, &cause))
      gray_step_blame(step, &cause, error);
    if (runner->error.kind)
      return recover(chain, runner, i, error);
  }
  for (int i = first; i < first + chain->sequence.reached && !error->kind; i++)
    call_stage(gray_chain_step(chain, i), collect_and_write, error);
  return !take_refusal(chain, error) && !error->kind;
}

/* Takes a frame through steps first..end-1 in one job. */
static bool run_job(GrayChain *chain, int first, int end, GrayJob job, bool waits,
                    GrayError *error) {
  GrayRunner *runner = chain->runner;
  chain->sequence.stages = (GrayStage *const *)chain->steps->pdata + first;
  chain->sequence.count = end - first;
  if (!gray_sequence_run(&chain->sequence, runner, &job) || (waits && !gray_runner_finish(runner)))
    return recover(chain, runner, first + chain->sequence.failed, error);
  return !take_interruption(chain, runner, error) && end_frame(chain, runner, first, error);
}

/* Takes a frame from step `first` to the end, or to the next gate, whose index it gives. */
static bool run_to_gate(GrayChain *chain, int first, GrayJob job, GrayTrip trip, bool waits,
                        int *gate, GrayError *error) {
  const int count = (int)chain->steps->len;
  *gate = gray_chain_next_gate(chain, first + 1);
  if (*gate < count) {
    gray_chain_make_room(chain, *gate, &job);
    job.output = (GrayPlane){};
  }
  for (int i = first; i < *gate; i++)
    gray_chain_step(chain, i)->stage.time = trip.time;
  if (!run_job(chain, first, MIN(*gate + 1, count), job, waits, error))
    return false;
  const int end = MIN(first + chain->sequence.reached, *gate);
  if (!gray_chain_test(chain, first, end, &trip, error) ||
      !gray_chain_gather_marks(chain, first, end, error))
    return false;
  for (int i = first; i < end; i++) {
    gray_chain_step(chain, i)->trip = trip;
    gray_chain_step(chain, i)->is_reached = true;
  }
  if (*gate < count && chain->sequence.gives)
    gray_chain_admit(chain, *gate, &trip);
  if (*gate == count && chain->sequence.gives && !gray_chain_draw(chain, &job))
    return recover(chain, chain->runner, count - 1, error);
  chain->gave_output = *gate == count && chain->sequence.gives;
  return true;
}

/* Each gate from step `from` on lets at most one frame go on. The steps must be linked. */
static bool open_gates(GrayChain *chain, int from, GrayJob job, bool waits, GrayError *error) {
  for (int gate; (gate = gray_chain_release(chain, from)) >= 0;) {
    GrayStage *stage = &gray_chain_step(chain, gate)->stage;
    job.input = stage->setup.inputs[0];
    stage->is_ending = true;
    gray_marks_copy(&chain->marks, &stage->held->marks);
    const bool done = gray_chain_check_held(chain, gate, error) &&
                      run_to_gate(chain, gate, job, stage->held->trip, waits, &from, error);
    stage->is_ending = false;
    if (!done)
      return false;
  }
  return true;
}

/* Takes a frame through the steps from `first` on. */
static bool run_steps(GrayChain *chain, int first, GrayJob job, GrayTrip trip, bool waits,
                      GrayError *error) {
  int gate = 0;
  return gray_chain_prepare_gates(chain, error) && gray_chain_link(chain, first, &job, error) &&
         open_files(chain, error) && run_to_gate(chain, first, job, trip, waits, &gate, error) &&
         open_gates(chain, gate, job, waits, error);
}

static void forget_results(const GrayChain *chain) {
  EACH_STEP (step, chain) {
    gray_stage_forget_results(&step->stage);
    step->is_reached = false;
  }
}

static bool run_once(GrayChain *chain, const GrayJob *given, GrayError *error) {
  const uint64_t frame = gray_chain_step(chain, 0)->stage.frames;
  const GrayTrip trip = {.origin = frame,
                         .time =
                             chain->frame_seconds > 0 ? (double)frame * chain->frame_seconds : NAN};
  forget_results(chain);
  GrayRunner *runner = choose_runner(chain, given, error);
  if (!runner || !prepare_run(chain, runner, given, error))
    return runner && runner->error.kind ? recover(chain, runner, 0, error) : false;
  /* With no output to wait for, a trial would time only the queueing. */
  return run_steps(chain, 0, *given, trip, races(chain, given) && !chain->race.decided, error);
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static bool overlaps(const GrayJob *job) {
  return job->output.data && gray_planes_overlap(&job->input, &job->output);
}

/* The next frame is for the CPU. So is this one, unless it has been counted, or its input may have
 * been written over. */
static bool fall_back(GrayChain *chain, const GrayJob *job, bool counted, const GrayError *cause,
                      GrayError *error) {
  chain->race = (GrayRace){.decided = true};
  if (counted || overlaps(job))
    return gray_fail_from(error, cause, "%s", cause->message);
  GrayError warning = {};
  gray_fail_from(&warning, cause, "using the CPU, and forgetting earlier frames: %s",
                 cause->message);
  gray_chain_warn(chain, &warning);
  return run_once(chain, job, error);
}

static bool run_in_race(GrayChain *chain, const GrayJob *job, GrayError *error) {
  const GrayStep *first = gray_chain_step(chain, 0);
  const uint64_t frames = first->stage.frames;
  const double start = now();
  GrayError cause;
  cause.kind = GRAY_OK;
  if (run_once(chain, job, &cause)) {
    gray_race_note(&chain->race, now() - start,
                   gray_plane_bytes(&job->input) + gray_plane_bytes(&job->output), first->name);
    return true;
  }
  return chain->race.on_cuda && cause.kind <= GRAY_ERROR_DEVICE
             ? fall_back(chain, job, first->stage.frames != frames, &cause, error)
             : gray_fail_from(error, &cause, "%s", cause.message);
}

/* CUDA's first frame is the one that may find its memory full. Its time does not count, so a copy
 * of the input costs nothing, and lets the CPU take over even if the output has overwritten it. */
static bool run_on_copy(GrayChain *chain, GrayJob job, GrayError *error) {
  const GrayPlane input = job.input;
  g_autofree void *copy = g_try_malloc(gray_plane_bytes(&input));
  if (copy) {
    job.input.data = copy;
    job.input.stride = (ptrdiff_t)gray_row_bytes(&input);
    for (int y = 0; y < input.height; y++)
      memcpy(gray_row(&job.input, y), gray_row(&input, y), gray_row_bytes(&input));
  }
  return run_in_race(chain, &job, error);
}

bool gray_chain_run(GrayChain *chain, const GrayJob *job, GrayError *error) {
  chain->gave_output = false;
  if (!gray_chain_start(chain, error))
    return false;
  if (!races(chain, job))
    return run_once(chain, job, error);
  if (!gray_same_format(&job->input, &chain->input))
    chain->race = (GrayRace){};
  return chain->race.on_cuda && !chain->race.frames && overlaps(job)
             ? run_on_copy(chain, *job, error)
             : run_in_race(chain, job, error);
}

/* The end of a stream */

static bool check_last_output(const GrayChain *chain, const GrayJob *job, GrayError *error) {
  const GrayPlane *planned =
      &gray_chain_step(chain, (int)chain->steps->len - 1)->stage.setup.output;
  int device = -1;
  if (job->output.data && !gray_same_format(&job->output, planned))
    return gray_fail(
        error, GRAY_ERROR_INPUT,
        "the output must have the size, type and byte order of the last run's: %dx%d %s",
        planned->width, planned->height, gray_type_name(planned->type));
  return !job->on_device ||
         (find_device(&job->output, "output", &device, error) &&
          (device == chain->runner->device ||
           gray_fail(error, GRAY_ERROR_INPUT,
                     "the output is on device %d, and the last run was not", device)));
}

/* A run that was refused may have left some steps planned for its format, and others not. */
static bool check_plans(GrayChain *chain, GrayError *error) {
  GrayRunner *runner = chain->runner;
  const GrayPlane input = chain->input;
  const GrayWish asked = chain->asked;
  if (!runner)
    return gray_fail(error, GRAY_ERROR_INPUT, "the last run failed, so there is no result to give");
  return chain->configured || configure(chain, runner, &input, &asked, error);
}

static bool give_last(GrayChain *chain, int first, GrayJob job, GrayError *error) {
  GrayStep *step = gray_chain_step(chain, first);
  GrayStage *stage = &step->stage;
  job.input = stage->setup.inputs[0];
  stage->is_ending = true;
  const bool done = check_last_output(chain, &job, error) &&
                    run_steps(chain, first, job, step->trip, false, error);
  stage->is_ending = false;
  return done;
}

bool gray_chain_next(GrayChain *chain, const GrayJob *job, GrayError *error) {
  chain->gave_output = false;
  forget_results(chain);
  return gray_chain_waiting(chain) == 0 ||
         (check_plans(chain, error) && check_last_output(chain, job, error) &&
          gray_chain_prepare_gates(chain, error) &&
          gray_chain_link(chain, gray_chain_next_gate(chain, 0), NULL, error) &&
          open_gates(chain, 0, *job, false, error));
}

/* They follow the rows of a frame that an earlier step has just let go. */
static bool add_last_rows(GrayStage *stage, GrayError *error) {
  if (!gray_stage_has_last_rows(stage))
    return true;
  GrayResults all;
  gray_results_init(&all, stage->operation->columns);
  const bool added = gray_stage_results(stage) &&
                     gray_results_append(&all, &stage->results, error) &&
                     gray_stage_add_last_rows(stage, error) &&
                     (stage->results.count == 0 || gray_stage_write_results(stage, error)) &&
                     gray_results_append(&all, &stage->results, error);
  gray_stage_forget_results(stage);
  const bool kept = added && gray_results_append(&stage->results, &all, error);
  gray_results_clear(&all);
  return kept;
}

bool gray_chain_finish(GrayChain *chain, const GrayJob *job, GrayError *error) {
  chain->gave_output = false;
  while (gray_chain_waiting(chain) > 0) {
    if (!gray_chain_next(chain, job, error))
      return false;
    if (chain->gave_output)
      return true;
  }
  EACH_STEP (step, chain)
    if (step->stage.operation->add_last_rows) /* or the last frame's would be taken for them */
      gray_stage_forget_results(&step->stage);
  for (int i = 0; chain->started && i < (int)chain->steps->len; i++) {
    GrayStage *stage = &gray_chain_step(chain, i)->stage;
    if (gray_stage_holds_back(stage) && !check_plans(chain, error))
      return false;
    if (gray_stage_holds_back(stage) && !give_last(chain, i, *job, error))
      return false;
    gray_gate_close(&gray_chain_step(chain, i)->gating.gate);
    if (!call_stage(gray_chain_step(chain, i), add_last_rows, error) ||
        !call_stage(gray_chain_step(chain, i), gray_stage_finish_file, error))
      return false;
    if (stage->operation->end)
      stage->operation->end(stage);
  }
  EACH_STEP (step, chain)
    gray_journal_close(&step->stage.file.journal);
  return true;
}

const GrayResults *gray_chain_results(GrayChain *chain, int step, GrayError *error) {
  const GrayResults *results = gray_stage_results(&gray_chain_step(chain, step)->stage);
  if (!results)
    recover(chain, chain->runner, step, error);
  return results;
}

void gray_chain_set_interrupted(GrayChain *chain, bool interrupted) {
  pthread_mutex_lock(&chain->lock);
  chain->interrupted = interrupted;
  if (chain->cpu)
    gray_runner_interrupt(chain->cpu, interrupted);
  if (chain->cuda)
    gray_runner_interrupt(chain->cuda, interrupted);
  pthread_mutex_unlock(&chain->lock);
}
