/* Regions that go on from one frame to the next, where frames are the strips of one picture. Only
 * the last row and the totals of the regions in it are remembered, however long they have lasted.
 */
#pragma once

#include "ops/regions/measures.h"

#include <glib.h>

typedef struct {
  GrayTotals totals;
  int64_t first_top; /* of its first frame, and its root there: the order of first pixels */
  uint32_t first_root;
} GrayBlob;

/* It starts as zeros. */
typedef struct {
  int64_t top;          /* of the next frame */
  int width;            /* of the last, or 0 where the picture has ended */
  GArray *open, *ended; /* of GrayBlob. The caller empties `ended` */
  GArray *edge;         /* the last row, as in GraySurveyReport, with places in `open` */
  GArray *contacts, *parents;
} GrayStrips;

void gray_strips_clear(GrayStrips *strips);

/* Adds the open regions of the next frame, which has the width of the last unless the picture has
 * been ended. Those that do not reach its last row have ended. */
void gray_strips_add(GrayStrips *strips, const GraySurveyReport *report, const GraySearch *search);

/* Ends the picture, and with it every region. Rows are still counted on. */
void gray_strips_end(GrayStrips *strips);

GrayBlob gray_blob_of(const GrayRegionSums *sums, const GrayPlacing *frame);
int gray_blob_order(const void *a, const void *b);

void gray_totals_add(GrayTotals *to, const GrayTotals *part);
