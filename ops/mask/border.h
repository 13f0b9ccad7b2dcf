/* Filling holes and clearing the border. Both seed the pixels along the frame's edge: of the
 * background for the one, and of the objects for the other. */
#pragma once

#include "ops/regions/seeded.h"

/* Stores word x of row y, given a bit for each pixel that is labelled. */
GRAY_INLINE void gray_border_word(const GraySeeded *job, int x, int y, int width, uint32_t bits) {
  const int last = width - 1 - 32 * x;
  const int word = y * job->labelling.row_words + x;
  const uint32_t sides = (uint32_t)(x == 0) | (last < 32 ? 1U << last : 0);
  bits &= ~0U >> gray_max(31 - last, 0);
  job->labelling.bits[word] = bits;
  job->seeds[word] = y == 0 || y == job->labelling.height - 1 ? bits : bits & sides;
}
