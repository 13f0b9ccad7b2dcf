#pragma once

#include "cpu/rows.h"
#include "ops/queue.h"

enum { BINS = PIXEL_MAX + 1 };

/* Adds each pixel to the bin of its level. */
void GRAY_VARIANT(histogram)(GrayQueue *queue, const GrayPlane *src, uint32_t *bins);
