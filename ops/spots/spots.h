/* Finding spots as trackpy 0.7's `locate` does, in integers. The method is from J. C. Crocker and
 * D. G. Grier, "Methods of digital video microscopy for colloidal studies", 1996.
 *
 *   band    The frame's Gaussian less its local mean, with what is faint made 0 (levels.h).
 *   levels  The band, scaled so that its highest is white.
 *   peaks   Pixels that no level around them exceeds, and that are above a percentile of all.
 *   settle  A disk moves from each peak to its own centroid, and ends on a centre (disks.h).
 *   thin    A centre goes if a heavier one is within the separation.
 *   list    Those that stay are measured, in raster order.
 *
 * No step depends on the order in which pixels take it. Peaks and centres are bits of a plane, so
 * there is room for any number of them, and disks that end on one pixel become one. */
#pragma once

#include "core/backend.h"
#include "core/divisor.h"

enum {
  GRAY_MOST_SPOT_RADIUS = 127,    /* a disk's mass then fits in 32 bits */
  GRAY_SPOT_STEPS = 256,          /* to a pixel, for distances between spots */
  GRAY_PERCENTILE_STEPS = 1000000 /* to one percent */
};

/* Over a spot's disk: sums of the levels, times x, y and the squared distance from the centre. */
typedef struct {
  uint64_t sum_x, sum_y, sum_squares;
  uint32_t mass, signal;
} GraySpot;

/* The spots follow it. */
typedef struct {
  uint32_t count;
  uint32_t highest; /* of the band */
  uint32_t padding[6];
} GraySpotList;

GRAY_INLINE GraySpot *gray_spots_of(const GraySpotList *list) {
  return (GraySpot *)(list + 1);
}

/* A centroid, in steps from the top left corner of its disk's square. */
typedef struct {
  uint16_t x, y;
} GraySpotOffset;

typedef struct {
  bool invert;
  int box; /* the side of the local mean */
  GrayDivisor by_box;
  uint32_t least_band;
  int peak_window;
  uint32_t percentile;
  int margin; /* of the frame, in which no peak counts */
  int radius;
  uint8_t half_widths[2 * GRAY_MOST_SPOT_RADIUS + 1]; /* of the disk's rows */
  uint64_t least_mass;                                /* times the highest of the band */
  int separation;                                     /* in steps */

  /* gray_find_spots fills in the rest. All planes have one pitch, so a pixel has one index, which
   * is also its bit's. The levels beyond the width are 0. */
  int width, height, pitch;
  uint32_t *sums; /* first the band, then the running sums of disks.h */
  void *levels;
  uint32_t *peaks, *centres; /* the first is later used for the centres that stay */
  uint32_t *masses;          /* only those of centres are set, and likewise their offsets */
  GraySpotOffset *offsets;
  void *tallies; /* gray_spot_tally_bytes, for the backend to lay out */
  GraySpotList *list;
} GraySpotSearch;

GRAY_INLINE int gray_spot_words(const GraySpotSearch *job) {
  return job->pitch / 32 * job->height;
}

GRAY_INLINE size_t gray_spot_tally_bytes(const GraySpotSearch *job) {
  return ((size_t)job->height + (size_t)gray_spot_words(job) / 256 + 2048) * sizeof(uint32_t);
}

/* The bits of the band that are fractions of a level. */
GRAY_INLINE int gray_band_fraction(int depth) {
  return 32 - depth;
}

/* Queues the kernels, which leave a GraySpotList as the report. */
void gray_find_spots(GrayRunner *runner, const GrayPlane *src, GraySpotSearch job);
