#pragma once

#include <cuda_runtime_api.h>
#include <gst/gray/gray.h>

G_BEGIN_DECLS

/* Adds the number of non-zero pixels of a GRAY8 frame to `count`. */
cudaError_t count_bright_pixels(const GstGrayDeviceFrame *frame, unsigned *count,
                                cudaStream_t stream);

G_END_DECLS
