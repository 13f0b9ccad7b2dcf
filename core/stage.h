/* An operation at work: its settings, plan, state and results. An element has one, and a chain has
 * one for each step. Any thread may use `pending`; the rest is for one thread at a time. */
#pragma once

#include "core/kept.h"
#include "core/operation.h"
#include "core/pending.h"
#include "core/results_file.h"

/* `refusal` says that a live change did not take effect. Otherwise something was merely unused. */
typedef void (*GrayWarn)(void *owner, const GrayError *warning, bool refusal);

typedef struct GrayHeld GrayHeld;

struct GrayStage {
  const GrayOperation *operation;
  GrayWarn warn;
  /* Optional. Whether the front can follow a live change to this output size. */
  bool (*can_resize)(void *owner, GraySize size, GrayError *error);
  void *owner;
  GrayPending pending;
  void *state;
  GrayResults results;
  bool shares_results; /* they go to a meta and can go to a file, so they are always wanted */

  /* Between start and stop. */
  GraySettings *settings; /* in force */
  GrayChanges waiting;
  GraySetup setup;
  GrayPlan *plan;      /* NULL while there is no format that the settings suit */
  GrayStorage storage; /* on the runner */
  uint64_t frames;
  double time; /* of the next frame, which the front sets; NaN if it has none */
  GrayResultsFile file;
  bool restarted, collected;
  uint32_t warned; /* the parameters that have been called unused */

  int orientation;
  bool has_kept; /* the front sets it before the start, or calls gray_stage_see_kept */
  GrayKept kept;
  GrayStage *keeper; /* whose `kept` the plan reads, which the front sets. It may be this stage */
  bool lends_mask;   /* in a chain, its `kept` is its own output, which a later stage outlines */
  GrayMarks marks;   /* of the next frame, which the front sets */
  int skips;         /* frames since the last output or reset, which stop counting at INT_MAX */
  bool is_ending;    /* the front sets this for the job that gives what was held back */
  GrayHeld *held;    /* a chain's gate puts the frame there, or while ending takes it from there */
};

/* Whether the frame goes on as it came, after being measured. */
static inline bool gray_stage_only_measures(const GrayStage *stage) {
  return stage->operation->measures && stage->plan->keeps_pixels;
}

/* Whether the next frame gives no output. */
static inline bool gray_stage_skips(const GrayStage *stage) {
  return !stage->is_ending && (stage->plan->skipped < 0 || stage->skips < stage->plan->skipped);
}

/* Whether it has an output to give at the end of the stream. */
static inline bool gray_stage_holds_back(const GrayStage *stage) {
  return stage->plan && stage->plan->skipped < 0 && stage->skips > 0;
}

static inline bool gray_stage_suits_kept(const GrayStage *stage, const GrayPlane *kept) {
  return stage->operation->keeping == GRAY_RECALLS || gray_same_size(kept, stage->setup.inputs);
}

/* The kept rows that go with `frame`, which is the stage's input or the runner's band of that. */
GrayPlane gray_stage_kept_rows(const GrayStage *stage, const GrayRunner *runner,
                               const GrayPlane *frame);

void gray_stage_init(GrayStage *stage, const GrayOperation *operation, GrayWarn warn, void *owner);
void gray_stage_clear(GrayStage *stage);

/* Checks the settings and reads their files. From here on, changes are live. */
bool gray_stage_start(GrayStage *stage, GrayError *error);
/* Gives up the plan and all that is held on the runner. The state stays. */
void gray_stage_stop(GrayStage *stage);

/* Plans for the formats of `setup`, on `runner`. If only the runner is new, history is kept. */
bool gray_stage_configure(GrayStage *stage, GrayRunner *runner, const GraySetup *setup,
                          GrayError *error);
/* For a front that has found a format unusable. */
void gray_stage_unconfigure(GrayStage *stage);

/* Tries the changes that have been published. Call it before each frame. With an `output_size`, it
 * may change the output in `setup`, which the front must then follow. */
void gray_stage_update(GrayStage *stage);

/* Says whether the next frame comes with a kept one, and makes a new plan if that matters. */
bool gray_stage_see_kept(GrayStage *stage, bool has_kept, GrayError *error);

/* Says which `video-direction` would put the next frames upright, and makes a new plan. */
bool gray_stage_see_orientation(GrayStage *stage, int orientation, GrayError *error);

/* Replaces the plan, unless no new one can be made. It is for `learn`, when the state has changed.
 */
bool gray_stage_replan(GrayStage *stage, GrayError *error);

void gray_stage_reset(GrayStage *stage, GrayReset reason);

/* Queues the stage's kernels. One that only measures copies the frame if `dst` is not NULL. For
 * one that has no keeper, the kept frame follows `src`. */
void gray_stage_process(GrayStage *stage, GrayRunner *runner, const GrayPlane *src,
                        const GrayPlane *dst);

/* Call this once a frame's job has been run. */
bool gray_stage_end_frame(GrayStage *stage, GrayError *error);

static inline uint64_t gray_stage_last_frame(const GrayStage *stage) {
  return stage->frames - 1;
}

/* The last frame's results, which it may have to wait for. NULL if the runner has failed. */
const GrayResults *gray_stage_results(GrayStage *stage);

/* Whether the end of the stream may complete some rows. If so, the next call makes them the
 * results. It fails with `error` or with the runner's. */
static inline bool gray_stage_has_last_rows(const GrayStage *stage) {
  return stage->operation->add_last_rows && stage->plan &&
         (!stage->restarted || stage->plan->footprint.history);
}
bool gray_stage_add_last_rows(GrayStage *stage, GrayError *error);

/* These do nothing unless `location` is or has been set. Writing opens the file if need be, and is
 * for after the results have been collected. Finishing is for the end of a stream. */
bool gray_stage_open_file(GrayStage *stage, GrayError *error);
bool gray_stage_write_results(GrayStage *stage, GrayError *error);
bool gray_stage_finish_file(GrayStage *stage, GrayError *error);

/* There are then none until the next frame ends. */
void gray_stage_forget_results(GrayStage *stage);
