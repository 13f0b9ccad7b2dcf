/* Floods a relief from its prominent peaks, which gives both reconstruction and the watershed.
 * basins.h has the method. */
#pragma once

#include "core/plane.h"

/* Each round at least halves the open groups, of which there are fewer than 2^28. */
enum { GRAY_MOST_FLOOD_ROUNDS = 28 };

typedef struct {
  int basins;                               /* not counting the ground, which is basin 0 */
  int has_open[GRAY_MOST_FLOOD_ROUNDS + 1]; /* whether that round has any work */
} GrayFloodCounts;

/* Pixel (x, y) has the index y * pitch + x. A basin or group that is `closed` is written ~id. */
typedef struct {
  int width, height, pitch;
  int most_basins;
  int drop;         /* for domes: how far below its peak the flood starts */
  float prominence; /* for a split, whose levels are squared distances */

  /* For each pixel. */
  int *labels;     /* a pixel further uphill, and in the end ~basin */
  uint32_t *ranks; /* for a split, see plateaus.h. They give way to passes, groups and targets */

  /* For each basin. A group is known by one of its basins. */
  uint64_t *peaks;  /* a group's highest pixel */
  uint64_t *passes; /* a group's highest edge to another, or 0 */
  int *groups;      /* a basin's group, or ~group once that is closed */
  int *targets;     /* the same for a group, while a round joins it to another */
  uint16_t *sills;  /* for domes: the level at which the flood enters a group */
  uint16_t *floods; /* for domes: the lowest sill of a basin's groups so far */

  GrayFloodCounts *counts;
} GrayFlood;

/* Lays out all but the labels in `memory`, which may be NULL to learn how many bytes that takes.
 * No two peaks touch, so a square of four pixels has at most one. */
static inline size_t gray_flood_lay_out(GrayFlood *flood, bool is_split, char *memory) {
  flood->most_basins = gray_div_up(flood->width, 2) * gray_div_up(flood->height, 2);
  const size_t basins = (size_t)flood->most_basins + 1;
  const size_t ranks = is_split ? 4 * (size_t)flood->pitch * (size_t)(flood->height + 4) : 0;
  const size_t start = gray_round_up(sizeof(GrayFloodCounts), 128);
  const size_t shared = start + 8 * basins, end = shared + (is_split ? 16 : 20) * basins;
  if (memory) {
    flood->counts = (GrayFloodCounts *)memory;
    flood->peaks = (uint64_t *)(memory + start);
    flood->passes = flood->peaks + basins;
    flood->groups = (int *)(flood->passes + basins);
    flood->targets = flood->groups + basins;
    if (is_split) { /* with room around them, for loops that read before they choose */
      flood->ranks = (uint32_t *)(memory + shared) + 2 * (size_t)flood->pitch;
    } else {
      flood->sills = (uint16_t *)(flood->targets + basins);
      flood->floods = flood->sills + basins;
    }
  }
  return end > shared + ranks ? end : shared + ranks;
}
