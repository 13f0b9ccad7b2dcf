/* A frame that a chain's graygate holds, with the kept frames that later steps read. One job takes
 * the frame as far as the gate, and another takes it on from there. The pictures stay where the
 * kernels are, and the steps before the gate write them straight into their rooms. */
#pragma once

#include "core/gate.h"

typedef struct {
  GrayStage *keeper; /* NULL for the frame itself, which comes first */
  GrayStorage room;  /* only its `state` is used */
  GrayPlane rows;
  int home; /* the picture whose room has the rows, or -1 if they are borrowed */
} GrayHeldPicture;

/* What goes with a frame through a chain. */
typedef struct {
  uint64_t origin; /* the run that it came with, from 0 */
  double time;
  uint64_t met; /* a bit for each gate whose condition it has met */
} GrayTrip;

struct GrayHeld {
  GrayTicket ticket;
  GrayTrip trip;
  GrayMarks marks;
  bool borrows; /* it goes on at once or never, so the pictures may stay in the caller's memory */
  int count, capacity;
  GrayHeldPicture *pictures;
};

GrayHeld *gray_held_new(void);
void gray_held_free(GrayHeld *held);

/* Before the first job: it is to hold the frame, and then the frames of some keepers. */
void gray_held_begin(GrayHeld *held, GrayRunner *runner);
void gray_held_want(GrayHeld *held, GrayRunner *runner, GrayStage *keeper);

/* NULL if it does not hold that one. */
GrayHeldPicture *gray_held_picture(const GrayHeld *held, const GrayStage *keeper);

/* In the first job: queues copies of the pictures that are not yet where they can stay. */
void gray_held_take(GrayHeld *held, GrayRunner *runner, const GrayPlane *frame);

/* Before the second job: brings the pictures to its runner, and gives the keepers theirs. */
void gray_held_restore(GrayHeld *held, GrayRunner *runner);
