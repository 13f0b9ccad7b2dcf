/* From caps and buffers to planes, with every size checked on the way. */
#pragma once

#include "core/error.h"
#include "core/plane.h"

#include <gst/video/video.h>

/* The gray or luma plane that a buffer with no video meta holds under `caps`, or graycustom's
 * packed array, or the channels of RGB. It has no data. In YUY2 and its kin, a sample is a pixel's
 * luma with its chroma. */
bool gray_layout_from_caps(const GstCaps *caps, GrayPlane *layout, GrayError *error);

/* The same, with the chroma of NV12 and P010 as further rows. `size` gets that of the buffer, which
 * is more than the plane's where the chroma cannot be such rows. */
bool gray_storage_from_caps(const GstCaps *caps, GrayPlane *layout, gsize *size, GrayError *error);

/* The size of a buffer whose rows have no padding. */
gsize gray_packed_size(const GstCaps *caps);

static inline bool gray_caps_are_array(const GstCaps *caps) {
  return gst_structure_has_name(gst_caps_get_structure(caps, 0), "video/x-gray-array");
}

/* Unknown unless the plane is one channel of an unsigned type. */
GstVideoFormat gray_video_format(const GrayPlane *layout);

static inline gsize gray_layout_size(const GrayPlane *layout) {
  return (gsize)layout->stride * (gsize)layout->height;
}

/* Such a buffer stands for no picture. */
static inline bool gray_buffer_is_empty_gap(GstBuffer *buffer) {
  return GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_GAP) && gst_buffer_get_size(buffer) == 0;
}

/* Where a buffer keeps its rows. */
typedef struct {
  gssize stride;
  gsize first_row;    /* the offset of row 0 */
  gsize start, bytes; /* the range that holds all rows */
} GrayPlacement;

/* A buffer of exactly `packed_size`, with no video meta, has no padding. */
bool gray_buffer_place(GstBuffer *buffer, const GrayPlane *layout, gsize packed_size,
                       GrayPlacement *placement, GrayError *error);

/* The crop meta, if the caps' picture is its region. One of another size is a mere note on that
 * picture, and stays true of the output. */
GstVideoCropMeta *gray_buffer_crop(GstBuffer *buffer, const GrayPlane *layout);

typedef struct {
  GstBuffer *buffer; /* NULL if nothing is mapped */
  GstMapInfo info;
} GrayMapping;

/* Gives `plane`, which holds the layout, the buffer's data and stride. */
bool gray_buffer_map(GstBuffer *buffer, const GrayPlacement *placement, GstMapFlags flags,
                     GrayPlane *plane, GrayMapping *mapping, GrayError *error);
void gray_buffer_unmap(GrayMapping *mapping);

/* A file gets the padding of the default layout too, so it must not be left as it was found. */
void gray_buffer_zero_padding(const GrayMapping *mapping, const GrayPlane *plane,
                              const GrayPlane *layout);
