/* A buffer pool of our own memory. It ignores the allocator that its user configures. */
#pragma once

#include "plugin/memory/memory.h"

G_DECLARE_FINAL_TYPE(GstGrayPool, gst_gray_pool, GST, GRAY_POOL, GstBufferPool)

GstBufferPool *gst_gray_pool_new(const GrayOwner *owner);
