/* Hands an element's results to its buffer, its file and the bus. */
#pragma once

#include "plugin/base.h"

/* `output` is writable, and its frame has just ended. */
GstFlowReturn gray_report_frame(GstGrayBase *self, GstBuffer *output);

/* At the end of the stream. The last rows have no buffer to travel with. */
void gray_report_end(GstGrayBase *self);
