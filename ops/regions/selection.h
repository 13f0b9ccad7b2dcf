/* Finding regions with more than their boxes: further measures, `select`, the mask of those that
 * pass, and the regions that a frame leaves open. */
#pragma once

#include "core/condition.h"
#include "ops/regions/sums.h"

enum {
  GRAY_BLOB_AREA,
  GRAY_BLOB_X,
  GRAY_BLOB_Y,
  GRAY_BLOB_WIDTH,
  GRAY_BLOB_HEIGHT,
  GRAY_BLOB_CENTROID_X,
  GRAY_BLOB_CENTROID_Y,
  GRAY_BLOB_SUM, /* the first of GRAY_INTENSITY */
  GRAY_BLOB_MEAN,
  GRAY_BLOB_SD,
  GRAY_BLOB_MIN,
  GRAY_BLOB_MAX,
  GRAY_BLOB_MAX_X,
  GRAY_BLOB_MAX_Y,
  GRAY_BLOB_WEIGHTED_X,
  GRAY_BLOB_WEIGHTED_Y,
  GRAY_BLOB_MAJOR, /* the first of GRAY_SHAPE */
  GRAY_BLOB_MINOR,
  GRAY_BLOB_ECCENTRICITY,
  GRAY_BLOB_ANGLE,
  GRAY_BLOB_PERIMETER,
  GRAY_BLOB_CIRCULARITY,
  GRAY_BLOB_TOUCHES_BORDER,
  GRAY_BLOB_COLUMNS
};

enum {
  GRAY_BOX_COLUMNS = (1 << GRAY_BLOB_SUM) - 1,
  GRAY_INTENSITY_COLUMNS = (1 << GRAY_BLOB_MAJOR) - (1 << GRAY_BLOB_SUM),
  GRAY_SHAPE_COLUMNS = (1 << GRAY_BLOB_COLUMNS) - (1 << GRAY_BLOB_MAJOR),
};

static inline int gray_measures_behind(uint64_t columns) {
  return (columns & GRAY_INTENSITY_COLUMNS ? GRAY_INTENSITY : 0) |
         (columns & GRAY_SHAPE_COLUMNS ? GRAY_SHAPE : 0);
}

/* Where a frame is in the picture, which is the frame itself unless it is one strip of many. */
typedef struct {
  int width, height;
  int64_t top;
  bool is_first, is_last;
} GrayPlacing;

typedef struct GraySelection {
  GrayCondition condition;
  GrayPlacing frame;
} GraySelection;

typedef struct {
  GrayLabelling labelling;
  GraySelection selection;
  int measures;     /* of the listed regions */
  bool leaves_open; /* regions in the first and last rows are neither judged nor listed */
} GraySearch;

typedef struct {
  GraySurveyReport listed, open;
} GraySearchReport;

/* `levels` has the size of `src`. `dst`, which may be NULL, gets the regions that pass. */
void gray_search_regions(GrayRunner *runner, const GrayPlane *src, const GrayPlane *levels,
                         const GrayPlane *dst, const GraySearch *search);

/* Waits for what that has found. It is false if the runner has failed. */
bool gray_search_report(GrayRunner *runner, const GraySearch *search, GraySearchReport *report);
