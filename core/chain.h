/* Operations in a row, on the caller's own memory. All steps share one runner and make one job, so
 * a frame crosses the link at most once each way. One thread at a time uses a chain. */
#pragma once

#include "core/formats.h"
#include "core/held.h"
#include "core/race.h"
#include "core/sequence.h"

#include <glib.h>

typedef struct GrayChain GrayChain;

/* What a step that is a gate has. */
typedef struct {
  GrayGate gate;
  GQueue spare;         /* of GrayHeld, as are the gate's tickets */
  GrayPlane format;     /* of the frames that it holds */
  int source;           /* the step whose results it tests */
  uint64_t places_told; /* that the next gate knows of */
} GrayGating;

typedef struct {
  GrayStage stage; /* first, so that the list of steps is a list of stages too */
  GrayChain *chain;
  char *name;
  GrayWish wish;          /* of its output */
  bool needs_plan;        /* its plan was made from a state that has been reset */
  GrayPlane other_format; /* of the last frame that graypair was given */
  bool other_on_device;
  GrayGating gating;
  GrayTrip trip;   /* of the last frame that it saw, or that it let through if it is a gate */
  bool is_reached; /* by that frame, in the last call */
} GrayStep;

struct GrayChain {
  GrayWish wish;        /* of its input */
  GPtrArray *steps;     /* of GrayStep; a chain that runs has at least one */
  double frame_seconds; /* from the caps' framerate, or 0 */
  void (*warn)(const char *message, void *data);
  void *warn_data;

  bool started, configured;
  GrayBackendChoice backend;
  int device;
  bool compiles;
  GrayError refusal; /* of a live change, for the next run to report */
  GrayPlane input;   /* with `asked`, what the steps are configured for */
  GrayWish asked;
  GrayRace race;
  GraySequence sequence;
  GrayMarks marks;    /* for the last step to draw, of the frame that is on its way */
  bool gave_output;   /* in the last run or finish */
  GrayRunner *runner; /* the one that the steps are on */

  pthread_mutex_t lock; /* keeps an interruption from meeting a runner that is being freed */
  GrayRunner *cpu, *cuda;
  bool interrupted;
};

static inline GrayStep *gray_chain_step(const GrayChain *chain, int index) {
  return chain->steps->pdata[index];
}

GrayChain *gray_chain_new(void);
void gray_chain_free(GrayChain *chain);
GrayStep *gray_chain_append(GrayChain *chain, const GrayOperation *operation);

/* Appends the steps that gst-launch's words describe. NULL ends `operations`. */
bool gray_chain_parse(GrayChain *chain, const char *description,
                      const GrayOperation *const *operations, GrayError *error);

/* Fails with the cause, after the step's name. */
bool gray_step_blame(const GrayStep *step, const GrayError *cause, GrayError *error);

/* The step's parameter of that name, in which an underscore may stand for a dash; or -1. */
int gray_step_find(const GrayStep *step, const char *name, GrayError *error);
bool gray_step_set(GrayStep *step, int row, const GrayValue *value, GrayError *error);
bool gray_step_set_text(GrayStep *step, const char *name, const char *text, GrayError *error);

/* Gives graypair its frame, which with no data is none. */
bool gray_step_pair(GrayStep *step, const GrayPlane *other, bool on_device, GrayError *error);

/* Checks the settings and reads their files. The calls below do that too, if it has not been done.
 */
bool gray_chain_start(GrayChain *chain, GrayError *error);

/* Forgets every frame so far. Files that have changed will be read again. */
void gray_chain_reset(GrayChain *chain);

/* The format that comes of `input`, given what is `asked` of the output. */
bool gray_chain_output(GrayChain *chain, const GrayPlane *input, const GrayWish *asked,
                       GrayPlane *output, GrayError *error);

/* `job` gives the planes and where they are. An output with no data is not wanted. */
bool gray_chain_run(GrayChain *chain, const GrayJob *job, GrayError *error);

/* How many frames have passed a gate and not gone on. A call takes at most one through each. */
size_t gray_chain_waiting(const GrayChain *chain);
/* Takes the next of them on. `job` has no input. */
bool gray_chain_next(GrayChain *chain, const GrayJob *job, GrayError *error);

/* Gives what a step has held back for the end of the stream. `job` has no input. */
bool gray_chain_finish(GrayChain *chain, const GrayJob *job, GrayError *error);

const GrayResults *gray_chain_results(GrayChain *chain, int step, GrayError *error);

/* Any thread may call this. Setting it ends the run in progress, or else the next. */
void gray_chain_set_interrupted(GrayChain *chain, bool interrupted);
