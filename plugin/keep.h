/* graykeep and grayrecall, which hand frames on by reference. */
#pragma once

#include "plugin/base.h"

GType gst_gray_keep_get_type(void);
GType gst_gray_recall_get_type(void);

/* Returns a buffer to keep with the output's frame. Another may take the output's place. */
GstBuffer *gray_keep_split(const GstGrayBase *self, GstBuffer **output);

/* For an allocation query: downstream's pool might run out while frames are kept. */
void gray_keep_refuse_pools(GstQuery *query);
