/* What grayfromyuv, graytoyuv and graycolor share: the context of NVIDIA's elements, and a way
 * across to their memory. A frame crosses by one copy on the device, through a buffer of our own.
 */
#pragma once

#include "plugin/base.h"
#include "plugin/yuv/nvcodec.h"

/* The caps fields that only mean something on the YUV side. */
#define GRAY_YUV_FIELDS "colorimetry chroma-site depth"

typedef struct {
  GstGrayBase parent;
  GstVideoInfo info; /* of the YUV side, which is the operation's `front` */
  GstObject *context;
  GstAllocator *crossings;
} GstGrayYuv;

typedef GstGrayBaseClass GstGrayYuvClass;

#define GST_TYPE_GRAY_YUV (gst_gray_yuv_get_type())
GType gst_gray_yuv_get_type(void);
GType gst_gray_fromyuv_get_type(void);
GType gst_gray_toyuv_get_type(void);
GType gst_gray_color_get_type(void);

GstBuffer *gst_gray_yuv_crossing(GstGrayYuv *self, const GrayPlane *layout);

/* Copies the first `planes` planes between a crossing and a buffer of CUDAMemory under `caps`. */
bool gst_gray_yuv_cross(GstGrayYuv *self, GstBuffer *crossing, GstBuffer *theirs, GstCaps *caps,
                        int planes, bool inward);

bool gray_caps_are_for_device(const GstCaps *caps, guint index);

/* For an element whose output may be CUDAMemory. The first narrows `other`, which it takes, to the
 * better memory for input `caps`. The rest serve as the class's methods. */
GstCaps *gst_gray_yuv_choose_memory(GstBaseTransform *transform, GstCaps *caps, GstCaps *other);
GstCaps *gst_gray_yuv_transform_caps(GstBaseTransform *transform, GstPadDirection direction,
                                     GstCaps *caps, GstCaps *filter);
gboolean gst_gray_yuv_decide_allocation(GstBaseTransform *transform, GstQuery *query);
GstFlowReturn gst_gray_yuv_transform(GstBaseTransform *transform, GstBuffer *input,
                                     GstBuffer *output);
