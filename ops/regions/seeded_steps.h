/* The steps that seeded.h adds to labelling, each on one word of a strip. */
#pragma once

#include "ops/regions/labelling.h"
#include "ops/regions/seeded.h"

/* Takes the place of gray_plant. `seeds` has the columns with a seed in either row. */
GRAY_KERNEL_INLINE void gray_plant_seeded(const GrayLabelling *job, GrayRowWords strip,
                                          uint32_t seeds) {
  gray_plant(job, strip);
  while (seeds) {
    const uint32_t run = gray_run_at(strip, lowest_bit(seeds));
    job->parents[gray_node_of(job, strip, run)] = GRAY_SEEDED;
    seeds &= ~run;
  }
}

/* Once all is linked, roots stay roots. So a GPU can ask its own cache about them, where every run
 * of a huge region would otherwise queue for the one word in memory. */
GRAY_KERNEL_INLINE int gray_linked_parent(const int *parents, int node) {
#ifdef __CUDA_ARCH__
  return parents[node];
#else
  return read_parent(parents + node);
#endif
}

/* It moves the run's parent up the tree as it goes, for the other runs that share it. */
GRAY_KERNEL_INLINE bool gray_is_seeded(int *parents, int run) {
  const int first = gray_linked_parent(parents, run);
  int node = first;
  for (int steps = 0; node != GRAY_SEEDED && gray_linked_parent(parents, node) != node; steps++) {
    node = read_parent(parents + node);
    if (steps > 0)
      write_parent(parents + first, node);
  }
  return node == GRAY_SEEDED;
}

/* The strip's white pixels, once all is linked. Bits beyond the frame may be set. */
GRAY_KERNEL_INLINE GrayRowWords gray_painted(const GrayLabelling *job, int x, int y,
                                             GrayPainting painting) {
  GrayRowWords rest = gray_strip(job, x, y);
  const uint32_t start = painting == GRAY_PAINT_SEEDED ? 0 : ~0U;
  GrayRowWords white = {rest.word, start, start};
  if (painting == GRAY_PAINT_UNSEEDED)
    white = rest;
  while (rest.upper | rest.lower) {
    int node = 0;
    const GrayRowWords run = gray_take_run(job, &rest, &node);
    const uint32_t seeded = gray_is_seeded(job->parents, node) ? ~0U : 0;
    white.upper ^= run.upper & seeded;
    white.lower ^= run.lower & seeded;
  }
  return white;
}
