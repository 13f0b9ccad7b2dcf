/* The regions that hold a seed: Canny's edges, or whatever touches a frame's border.
 *
 * They are labelled as all regions are (labelling.h), with one more node, GRAY_SEEDED, that is the
 * first parent of each run with a seed. It comes before all others, so it stays a root, and the
 * seeded regions are the runs of its tree. */
#pragma once

#include "ops/regions/regions.h"

enum { GRAY_SEEDED = -1 };

typedef struct {
  GrayLabelling labelling; /* only `bits` and `parents`, which starts at GRAY_SEEDED */
  uint32_t *seeds;         /* some of `labelling.bits`, and laid out alike */
} GraySeeded;

/* The pixels that become white. */
typedef enum {
  GRAY_PAINT_SEEDED,
  GRAY_PAINT_UNSEEDED,       /* the other regions */
  GRAY_PAINT_ALL_BUT_SEEDED, /* and all that lies between regions */
} GrayPainting;

/* Takes the memory for a frame of this size. False on failure. */
#ifdef __cplusplus
extern "C"
#endif
    bool gray_seeded_scratch(GrayRunner *runner, const GrayPlane *frame, bool diagonal,
                             GraySeeded *seeded);
