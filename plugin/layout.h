/* From caps and buffers to planes, with every size checked on the way. */
#pragma once

#include "ops/error.h"
#include "ops/plane.h"

#include <gst/video/video.h>

#define GRAY_FORMATS "{ GRAY8, GRAY16_LE, GRAY16_BE }"

/* The sizes are left open so that a frame past the limits gets a message that names them. */
#define GRAY_CAPS GST_VIDEO_CAPS_MAKE(GRAY_FORMATS)

/* The plane that a buffer with no video meta holds under `caps`. It has no data. */
bool gray_layout_from_caps(const GstCaps *caps, GrayPlane *layout, GrayError *error);

static inline gsize gray_layout_size(const GrayPlane *layout) {
  return (gsize)layout->stride * (gsize)layout->height;
}

/* Where a buffer keeps its rows. */
typedef struct {
  gssize stride;
  gsize first_row;    /* the offset of row 0 */
  gsize start, bytes; /* the range that holds all rows */
} GrayPlacement;

bool gray_buffer_place(GstBuffer *buffer, const GrayPlane *layout, GrayPlacement *placement,
                       GrayError *error);

typedef struct {
  GstBuffer *buffer; /* NULL if nothing is mapped */
  GstMapInfo info;
} GrayMapping;

/* Gives `plane`, which holds the layout, the buffer's data and stride. */
bool gray_buffer_map(GstBuffer *buffer, const GrayPlacement *placement, GstMapFlags flags,
                     GrayPlane *plane, GrayMapping *mapping, GrayError *error);
void gray_buffer_unmap(GrayMapping *mapping);
