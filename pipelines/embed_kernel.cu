#include "embed_kernel.h"

#include <gst/gray/view.cuh>

/* A block for each row. */
static __global__ void count_row(GrayView<const unsigned char> image, unsigned *count) {
  unsigned bright = 0;
  for (int start = 0; start < image.width; start += blockDim.x) {
    const int x = start + threadIdx.x;
    bright += __syncthreads_count(x < image.width && image(x, blockIdx.x) != 0);
  }
  if (threadIdx.x == 0)
    atomicAdd(count, bright);
}

cudaError_t count_bright_pixels(const GstGrayDeviceFrame *frame, unsigned *count,
                                cudaStream_t stream) {
  const GrayView<const unsigned char> image = {(const unsigned char *)frame->data, frame->pitch,
                                               frame->width, frame->height};
  count_row<<<frame->height, 256, 0, stream>>>(image, count);
  return cudaGetLastError();
}
