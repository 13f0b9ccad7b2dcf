/* The memory of NVIDIA's decoders and encoders, which lives in a CUDA context of their own.
 * Only the elements of this folder deal with it. */
#pragma once

#include "core/error.h"
#include "core/plane.h"

#include <gst/video/video.h>

/* Caps for system memory and, in a build that has it, CUDAMemory. */
#ifdef HAVE_NVCODEC
#define GRAY_YUV_CAPS(formats)                                                                     \
  GST_VIDEO_CAPS_MAKE(formats) "; " GST_VIDEO_CAPS_MAKE_WITH_FEATURES("memory:CUDAMemory", formats)
#else
#define GRAY_YUV_CAPS(formats) GST_VIDEO_CAPS_MAKE(formats)
#endif

/* An element's part in their convention for sharing one context along a pipeline. */
void gray_nvcodec_set_context(GstElement *element, GstContext *offer, GstObject **context);
bool gray_nvcodec_answer(GstElement *element, GstQuery *query, GstObject *context);

/* Leaves a configured pool of their memory first in the query. */
bool gray_nvcodec_decide_allocation(GstElement *element, GstQuery *query, int device,
                                    GstObject **context, GrayError *error);

bool gray_nvcodec_holds(GstBuffer *buffer);

/* Maps such a buffer on the device, once its own stream has finished with it. */
bool gray_nvcodec_map(GstVideoFrame *frame, GstCaps *caps, GstBuffer *buffer, GstMapFlags flags,
                      GrayError *error);
