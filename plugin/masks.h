/* The mask that grayblobs has measured travels on in its results meta, for graycolor to outline.
 * That holds a frame, so it happens only where a graycolor is downstream. */
#pragma once

#include "plugin/base.h"

/* Asks downstream, if the element lists regions. `decided` is its allocation query. */
void gray_masks_decide(GstGrayBase *self, GstQuery *decided);

/* Says yes, if the query is that question. */
bool gray_masks_answer(GstQuery *query);

/* For an output that has the element's results. Another buffer may take its place. */
void gray_masks_attach(const GstGrayBase *self, GstBuffer **output);
