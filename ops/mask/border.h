/* Filling holes and clearing the border. Both find what a path joins to the frame's edge: within
 * the background for the one, and within the objects for the other. */
#pragma once

#include "core/plane.h"

typedef struct {
  bool fills;    /* the path is in the background */
  bool diagonal; /* it may cross corners */
  int white;
} GrayEdgeFlood;
