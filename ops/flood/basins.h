/* The steps of a flood. All pixels or basins may take a step at the same time, but all finish one
 * before the next starts.
 *
 * An edge joins two neighbours, at the lower of their levels. Level 0 is the ground, and has none.
 * Each peak also has an edge to a source, some way below its top. In the maximum spanning tree of
 * that graph, the lowest edge between a pixel and the source is the pixel's reconstruction, and the
 * branches from the source are the regions of a watershed. Borůvka's algorithm finds the tree in
 * rounds whose number does not depend on the length of any path:
 *
 *   climb   Each pixel points uphill. Those that reach the same peak are a basin, and a group.
 *   then, until no group is open:
 *   survey  Each open group finds its pass: the highest edge that leaves it.
 *   aim     It closes if its peak stands clear of that, and else aims at the group beyond.
 *   join    Each basin follows the aims, to a closed group or to two that aimed at each other.
 *
 * No two edges have the same key, so there is one such tree, whatever the order of the work or of
 * the basins' numbers. For the watershed see J. Cousty, G. Bertrand, L. Najman and M. Couprie,
 * "Watershed cuts: minimum spanning forests and the drop of water principle", 2009. That a path's
 * lowest edge is the lowest pass of the groups on the way is from V. King, "A simpler minimum
 * spanning tree verification algorithm", 1997.
 *
 * The including file defines these on memory that is shared: read_link(), write_link(), and
 * raise_key(), an atomic maximum. */
#pragma once

#include "ops/flood/flood.h"
#include "ops/flood/neighbours.h"

#include <math.h>

enum { GRAY_GROUND = ~0 }; /* as a label, and as a closed group */

/* The way of the steepest ascent, where 7/5 stands for the root of 2. A flat pixel goes to the
 * closest neighbour of its level, or else to an earlier one. A peak gets GRAY_WAYS. No neighbour is
 * higher by more than 2^24. */
GRAY_KERNEL_INLINE int gray_climb(uint32_t level, const uint32_t around[GRAY_WAYS],
                                  uint32_t closeness, const uint32_t closeness_around[GRAY_WAYS]) {
  int best = 0;
  UNROLLED(8)
  for (int way = 0; way < GRAY_WAYS; way++) {
    const int other = (int)closeness_around[way];
    const bool is_closer = other + gray_way_is_early(way) > (int)closeness;
    const uint32_t slope = (around[way] - level) * (way < GRAY_DIAGONALS ? 7 : 5);
    const int on_the_flat = ((around[way] == level) & is_closer) ? other + 1 : 0;
    const int score = around[way] > level ? (int)slope + UINT16_MAX : on_the_flat;
    best = gray_max(best, score << 3 | (7 - way));
  }
  return best >> 3 ? 7 - (best & 7) : GRAY_WAYS;
}

/* Keys have a level in their upper half. Of two peaks at one level, the earlier is the higher. */
GRAY_KERNEL_INLINE uint32_t gray_key_level(uint64_t key) {
  return (uint32_t)(key >> 32);
}

GRAY_KERNEL_INLINE uint64_t gray_peak_key(uint32_t level, int at) {
  return (uint64_t)level << 32 | ~(uint32_t)at;
}

/* An edge is named from its earlier pixel, by one of the ways 2, 3, 6 and 7. At one level, straight
 * edges are above diagonal ones and earlier above later, which for one pixel is the ways' order. */
GRAY_KERNEL_INLINE uint64_t gray_edge_key(uint32_t level, int at, int way) {
  return (uint64_t)level << 32 | ~((uint32_t)way >> 2 << 31 | (uint32_t)at << 1 | (way & 1));
}

GRAY_KERNEL_INLINE int gray_edge_start(uint64_t key) {
  return (int)(~(uint32_t)key << 1 >> 2);
}

GRAY_KERNEL_INLINE int gray_edge_way(uint64_t key) {
  return (int)(~(uint32_t)key >> 31 << 2 | 2 | (~(uint32_t)key & 1));
}

GRAY_KERNEL_INLINE int gray_group_at(const GrayFlood *flood, int at) {
  return flood->groups[~flood->labels[at]];
}

/* Makes a basin a group of its own, once the ranks are no longer needed. */
GRAY_KERNEL_INLINE void gray_plant_basin(const GrayFlood *flood, int basin) {
  flood->groups[basin] = basin ? basin : GRAY_GROUND;
  flood->passes[basin] = 0;
  if (flood->floods)
    flood->floods[basin] = UINT16_MAX;
  if (!basin)
    flood->counts->has_open[0] = 1;
}

GRAY_KERNEL_INLINE bool gray_stands_clear(const GrayFlood *flood, int group, uint32_t pass) {
  const uint32_t peak = gray_key_level(flood->peaks[group]);
  if (flood->floods)
    return peak - pass >= (uint32_t)flood->drop;
  return peak > pass && sqrtf((float)peak) - sqrtf((float)pass) >= flood->prominence;
}

/* Returns whether the group will be open in the next round. */
GRAY_KERNEL_INLINE bool gray_aim(const GrayFlood *flood, int group) {
  if (flood->groups[group] != group)
    return false;
  const uint64_t pass = flood->passes[group];
  const uint32_t level = gray_key_level(pass);
  if (flood->floods)
    flood->sills[group] =
        (uint16_t)gray_max((int)gray_key_level(flood->peaks[group]) - flood->drop, (int)level);
  int target = ~group;
  if (pass && !gray_stands_clear(flood, group, level)) {
    const int start = gray_edge_start(pass);
    const int end = start + gray_way_offset(gray_edge_way(pass), flood->pitch);
    target = gray_group_at(flood, start) ^ gray_group_at(flood, end) ^ group;
    if (target > group && flood->passes[target] == pass && !gray_stands_clear(flood, target, level))
      target = group;
  }
  flood->targets[group] = target;
  return target == group;
}

/* It halves the path on the way. Every write keeps the same end, so a stale read is never wrong. */
GRAY_KERNEL_INLINE int gray_last_target(int *targets, int group) {
  for (;;) {
    const int target = read_link(targets + group);
    if (target < 0 || target == group)
      return target;
    const int further = read_link(targets + target);
    if (further == target)
      return target;
    write_link(targets + group, further);
    if (further < 0)
      return further;
    group = further;
  }
}

/* A closed group's peak is higher than that of any which joins it. */
GRAY_KERNEL_INLINE void gray_join(const GrayFlood *flood, int basin) {
  const int old = flood->groups[basin];
  if (old < 0)
    return;
  const int group = gray_last_target(flood->targets, old);
  flood->groups[basin] = group;
  if (flood->floods)
    flood->floods[basin] = (uint16_t)gray_min(flood->floods[basin], flood->sills[old]);
  if (old != basin)
    return;
  flood->passes[basin] = 0;
  if (group >= 0 && group != basin)
    raise_key(flood->peaks + group, flood->peaks[basin]);
}

/* The rest are for when every group is closed. */
GRAY_KERNEL_INLINE pixel gray_dome(const GrayFlood *flood, int at, uint32_t level) {
  return (pixel)gray_max((int)level - flood->floods[~flood->labels[at]], 0);
}

/* Where two regions touch, the one with the higher peak gives up its pixels. */
GRAY_KERNEL_INLINE bool gray_gives_way(const GrayFlood *flood, int label, int other) {
  if (other == label || other == GRAY_GROUND)
    return false;
  const int own = ~flood->groups[~label], rival = ~flood->groups[~other];
  return own != rival && flood->peaks[own] > flood->peaks[rival];
}
