/* The integer sums behind every measure of a region, and a survey: one walk over the runs that adds
 * them up for some of the regions. */
#pragma once

#include "ops/regions/regions.h"

enum { GRAY_INTENSITY = 1, GRAY_SHAPE = 2 };

/* As in GrayRegion, every field is a sum or a maximum. A frame has 2^29 pixels at most, and a level
 * or a coordinate has 16 bits, so no sum passes 2^61. */
typedef struct {
  unsigned long long xx, xy, yy;
  uint32_t sides, corners; /* the pairs of its pixels that share one, and no more */
} GrayShapeSums;

typedef struct {
  unsigned long long sum, squares;
  unsigned long long x, y; /* of each level times its coordinate */
  unsigned long long peak; /* level << 32 | ~(y << 16 | x), so that the first of equals wins */
  uint32_t darkness;       /* UINT16_MAX less the lowest level */
  uint32_t root;           /* of the region. Here it costs no padding */
} GrayLevelSums;

typedef struct {
  GrayRegion region;
  GrayShapeSums shape;
  GrayLevelSums levels;
} GrayRegionSums;

typedef enum {
  GRAY_SURVEY_LISTED,
  GRAY_SURVEY_CANDIDATES, /* those of a wanted area, in any order, for `select` to judge */
  GRAY_SURVEY_OPEN,       /* those in the first or last row, which may go on in another frame */
} GraySurveyed;

/* How often two open regions meet at a corner. Under connectivity 4 that does not join them, but
 * another frame may, and these pairs of pixels are then not part of the perimeter. */
typedef struct {
  int places; /* 16 bits each. They differ, so 0 is an empty slot */
  uint32_t count;
} GrayContact;

typedef struct GraySurvey {
  GraySurveyed regions;
  int measures;
  const uint32_t *count;    /* of such regions, which have the places from 0 */
  uint32_t first, capacity; /* the places that are in the table */
  GrayRegionSums *table;
  GrayContact *contacts;  /* a hash table */
  uint32_t contact_slots; /* a power of two, or 0 if they are not wanted */
  uint32_t *used_slots;
  int pairs; /* of pixels, in a row */
} GraySurvey;

GRAY_INLINE uint32_t gray_survey_rows(const GraySurvey *survey) {
  const uint32_t count = *survey->count;
  const uint32_t rest = count > survey->first ? count - survey->first : 0;
  return rest < survey->capacity ? rest : survey->capacity;
}

/* A survey as the host reads it. Only one of open regions has edges and contacts. */
typedef struct GraySurveyReport {
  GrayRegionList *list;
  GrayRegionSums *sums;
  /* For each pair of pixels in the first row and then in the last: a bit for each that is on, and
   * above those two the place of their region. */
  uint32_t *edges;
  uint32_t *contact_count;
  GrayContact *contacts;
} GraySurveyReport;
