/* A kept frame: a second picture, which a stage reads beside its input. It is either the input of
 * an earlier stage of the same job, or is given from outside. */
#pragma once

#include "core/runner.h"

#include <glib.h>

typedef struct {
  GrayPlane given; /* as a job's input is; it has neither data nor a frame if there is none */

  /* During a job. */
  bool is_wanted;
  GrayPlane rows; /* where kernels can read them */
  int top;        /* the row of the frame at which they start */

  /* Stands in on a device for host memory that is given. */
  GrayFrame *staging;
  GrayPlane staging_layout;

  GrayStorage mask; /* its `state` is the room for the mask that a stage lends */
} GrayKept;

/* Makes the given frame readable by the kernels of `job`, which is the runner's next. If it has to
 * be copied, that is to `room`. A failure is the runner's. */
void gray_kept_begin(GrayKept *kept, GrayRunner *runner, const GrayJob *job, GraySlot *room);
/* Once that job is queued, or has failed. */
void gray_kept_end(GrayKept *kept, GrayRunner *runner);

void gray_kept_clear(GrayKept *kept, GrayRunner *runner);

/* Gives `plane` rows in `room`, which has space for `height` of them. */
bool gray_kept_find_room(GrayRunner *runner, GraySlot *room, int height, GrayPlane *plane);

/* Fails, saying that a kept frame's levels are no longer under the regions that are measured. */
bool gray_kept_is_displaced(const char *label, GrayError *error);

/* These fail, and list `labels`. `with` and `advice` may be NULL. */
bool gray_kept_is_missing(const char *with, const GPtrArray *labels, GrayError *error);
bool gray_kept_is_misfit(const char *label, const GrayPlane *kept, const GrayPlane *frame,
                         const GPtrArray *labels, const char *advice, GrayError *error);
