#pragma once

#include "ops/spots/spots.h"

typedef struct {
  uint32_t highest; /* of the band */
  uint32_t rows[];  /* the highest of each row, and later its spots, and then those above it */
} Tallies;
