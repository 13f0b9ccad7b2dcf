/* Shares a level stretch, such as a long neck's ridge, among its ends.
 *
 * A pixel is flat if no neighbour is higher. From each pixel that is not, a walk sets off across
 * its flat neighbours of the same level. It goes straight on, or follows a thin line round a bend.
 * A flat pixel's closeness falls with the steps of the shortest walk to it, and it later climbs to
 * its closest neighbour. Walks that go the same way never meet, so at most eight cross a pixel. A
 * breadth-first search would take a round for each pixel of a spiral.
 *
 * A rank is a closeness above a byte, which has a bit for each neighbour of the same level. The
 * including file defines read_rank() and raise_rank(), an atomic maximum. */
#pragma once

#include "ops/flood/flood.h"
#include "ops/flood/neighbours.h"

/* The closeness of a pixel that is not flat, which ends a walk at one step fewer. */
enum { GRAY_SLOPING = 1025 };

GRAY_KERNEL_INLINE uint32_t gray_closeness(uint32_t rank) {
  return rank >> 8;
}

GRAY_KERNEL_INLINE uint32_t gray_first_rank(uint32_t level, const uint32_t around[GRAY_WAYS]) {
  uint32_t rank = 0;
  UNROLLED(8)
  for (int way = 0; way < GRAY_WAYS; way++)
    rank |= (around[way] > level ? GRAY_SLOPING << 8 : 0U) | (around[way] == level ? 1U << way : 0);
  return level ? rank : 0;
}

GRAY_KERNEL_INLINE void gray_walk(const GrayFlood *flood, int at, int way) {
  for (uint32_t closeness = GRAY_SLOPING - 1; closeness; closeness--) {
    at += gray_way_offset(way, flood->pitch);
    const uint32_t rank = read_rank(flood->ranks + at), peers = rank & 255;
    if (gray_closeness(rank) == GRAY_SLOPING)
      return;
    raise_rank(flood->ranks + at, closeness << 8 | peers);
    const uint32_t onward = peers ^ 1U << gray_way_back(way);
    if (onward >> way & 1)
      continue;
    if (!onward || onward & (onward - 1))
      return;
    for (way = 0; onward >> way != 1;)
      way++;
  }
}

GRAY_KERNEL_INLINE void gray_walk_from(const GrayFlood *flood, int at) {
  const uint32_t rank = read_rank(flood->ranks + at);
  if (gray_closeness(rank) == GRAY_SLOPING)
    for (int way = 0; (rank & 255) >> way; way++)
      if (rank >> way & 1)
        gray_walk(flood, at, way);
}
