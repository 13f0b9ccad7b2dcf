/* The columns of grayblobs, and how its rows are filled. */
#pragma once

#include "ops/regions/measures.h"

/* The second is for `continuous`, whose areas, rows and sums have no limit. */
extern const GrayResultColumn gray_blob_columns[], gray_endless_blob_columns[];

/* Each of these two fills all the rows. */
void gray_put_boxes(GrayResults *results, const GrayRegion *regions);
void gray_put_sums(GrayResults *results, const GrayRegionSums *sums, const GrayPlacing *frame);

void gray_put_totals(GrayResults *results, size_t row, const GrayTotals *totals);
