/* Parabolic erosion by trying each distance in turn. Where a frame's levels are close together the
 * parabola soon rises above them all, and whole vectors at a time beat a hull. */
#pragma once

#include "cpu/extreme.h"
#include "ops/hull.h"
#include "ops/queue.h"

/* Returns false, with nothing done, if the parabola would reach too far. */
bool GRAY_VARIANT(parabola_by_taps)(GrayQueue *queue, const GrayPass *pass, bool along_rows,
                                    GrayParabola parabola);
