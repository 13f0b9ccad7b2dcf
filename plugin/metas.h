/* Which of a buffer's metas stay true of the filtered frame, and those that results add. */
#pragma once

#include "core/stage.h"

#include <gst/gst.h>

/* All do, but for those about the buffer's memory or the picture's colours. */
bool gray_meta_survives(const GstMeta *meta);

/* A region of interest, for one, has to be scaled with the picture. */
bool gray_meta_follows_size(const GstMeta *meta);
void gray_meta_scale(GstMeta *meta, GstBuffer *input, const GrayPlane *from, GstBuffer *output,
                     const GrayPlane *to);

/* Whether it is no longer true once pixels have moved. */
bool gray_meta_has_places(const GstMeta *meta);
/* Gives `output` such a meta at its new place, if it is a box and the stage knows where that is. */
void gray_meta_move(const GstMeta *meta, const GrayStage *stage, GstBuffer *output);

/* Whether the buffer has a meta that only lasts while the buffer itself does. */
bool gray_buffer_has_fixed_meta(GstBuffer *buffer);

/* Gives `buffer` the memory of `donor`, which holds `layout`, and keeps its metas true of that. */
void gray_buffer_take_memory(GstBuffer *buffer, GstBuffer *donor, const GrayPlane *layout);

typedef struct {
  int top, height;
} GrayRegionSpan;

/* The rows of the frame that a region spans, given those two columns. In an endless picture it may
 * have begun in an earlier frame, or lie wholly there. */
GrayRegionSpan gray_region_span(const GrayResults *results, int y, int height, size_t row);

/* Blank regions, for gray_buffer_add_regions to fill or remove before the buffer goes on. */
void gray_buffer_draft_regions(GstBuffer *buffer, size_t count);

/* A region of interest for each row. */
void gray_buffer_add_regions(GstBuffer *buffer, const char *type, const GrayResults *results);
