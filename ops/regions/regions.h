/* Connected regions of non-zero pixels: the table that comes back, and the memory that finding them
 * needs. */
#pragma once

#include "core/backend.h"

enum { GRAY_MOST_REGIONS = 100000 };

/* Every field is a sum or a maximum, so all zeros is an empty region. */
typedef struct {
  unsigned long long sum_x, sum_y;
  uint32_t area;
  uint32_t right, bottom;       /* the last column and row */
  uint32_t from_left, from_top; /* GRAY_MAX_SIDE less the first column and row */
} GrayRegion;

/* The listed regions follow it in memory, in the order of their first pixels. If there are more
 * than `most_listed`, those are the largest, and of equal ones the first. */
typedef struct __attribute__((aligned(16))) {
  uint32_t count, listed;
} GrayRegionList;

GRAY_INLINE GrayRegion *gray_regions_of(const GrayRegionList *list) {
  return (GrayRegion *)(list + 1);
}

/* A multiple of the list's alignment, so that it can be copied in wide words. */
GRAY_INLINE size_t gray_region_list_bytes(uint32_t regions) {
  const size_t unit = sizeof(GrayRegionList);
  return unit + (regions * sizeof(GrayRegion) + unit - 1) / unit * unit;
}

/* Regions of a greater area are listed, and the first `ties` of this one. Zeros list them all. */
typedef struct {
  uint32_t area, ties;
} GrayCut;

/* The areas of a frame's regions. Small ones are counted by area. Large ones are too varied for
 * that, but a frame has room for only a few, so each is noted. */
enum { GRAY_LARGE_AREA = 1024 };
typedef struct {
  uint32_t small[GRAY_LARGE_AREA];
  uint32_t large;
  uint32_t blocks_done; /* on a GPU, of the step that is running */
  GrayCut cut;
  uint32_t candidates, open, contacts; /* of surveys: see sums.h */
} GrayCensus;

/* The regions that start in a group of words, against the cut. */
enum { GRAY_GROUP_WORDS = 256 };
typedef struct {
  uint32_t larger, tied;
} GrayTally;

typedef struct {
  bool diagonal; /* pixels that touch at a corner are connected */
  uint32_t least_area, most_area, most_listed;

  /* Set by gray_reserve_labelling, but for the list. */
  int row_words, height;
  uint32_t *bits;  /* a word for each 32 pixels of a row */
  uint16_t *nodes; /* for each word, the runs that start in it and may be roots */
  int *parents;    /* for each possible run: 16 to a word */
  uint32_t *areas; /* likewise, for roots */
  uint32_t *ranks; /* likewise; it may be `areas`, which ranking then uses up */
  GrayCensus *census;
  uint32_t *large_areas; /* in any order */
  GrayTally *tallies;    /* for each group */
  GrayRegionList *list;
} GrayLabelling;

GRAY_INLINE int gray_words(const GrayLabelling *labelling) {
  return labelling->row_words * labelling->height;
}

GRAY_INLINE int gray_groups(const GrayLabelling *labelling) {
  return gray_div_up(gray_words(labelling), GRAY_GROUP_WORDS);
}

GRAY_INLINE int gray_strip_rows(const GrayLabelling *labelling) {
  return labelling->diagonal ? 2 : 1;
}

GRAY_INLINE int gray_strips(const GrayLabelling *labelling) {
  return gray_div_up(labelling->height, gray_strip_rows(labelling));
}

/* Sets the sizes, and all the memory but the list. */
void gray_reserve_labelling(GrayRunner *runner, const GrayPlane *src, GrayLabelling *labelling);

/* Leaves a GrayRegionList as the runner's report. */
void gray_find_regions(GrayRunner *runner, const GrayPlane *src, GrayLabelling labelling);
