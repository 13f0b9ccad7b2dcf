/* The part of the base class that takes a buffer through its stage. */
#pragma once

#include "plugin/base.h"

void gst_gray_base_class_handle_buffers(GstBaseTransformClass *klass);

/* Brings the stage's settings and time up to this buffer's. */
void gray_take_settings(GstGrayBase *self, const GstBuffer *buffer);

/* Whether the memory of a buffer with that layout can be the element's output as it is. */
bool gray_can_hand_on(const GstGrayBase *self, GstBuffer *frame, const GrayPlane *layout,
                      gsize packed_size);
