/* Combining a value from every thread of a block. */
#pragma once

#include "cuda/launch.cuh"

namespace {

template <typename T, typename Combine> __device__ T across_warp(T value, Combine combine) {
#pragma unroll
  for (int bit = warp_lanes / 2; bit > 0; bit /= 2)
    value = combine(value, __shfl_xor_sync(whole_warp, value, bit));
  return value;
}

/* Every thread gets the result. The block is whole warps, and `room` holds a value for each. */
template <typename T, typename Combine>
__device__ T across_block(T value, T identity, T *room, Combine combine) {
  const int thread = (int)(threadIdx.y * blockDim.x + threadIdx.x);
  const int lane = thread % warp_lanes, warps = (int)(blockDim.x * blockDim.y) / warp_lanes;
  value = across_warp(value, combine);
  __syncthreads(); /* an earlier call may still be reading */
  if (lane == 0)
    room[thread / warp_lanes] = value;
  __syncthreads();
  return across_warp(lane < warps ? room[lane] : identity, combine);
}

struct Add {
  template <typename T> __device__ T operator()(T a, T b) const { return a + b; }
};

struct Least {
  template <typename T> __device__ T operator()(T a, T b) const { return a < b ? a : b; }
};

inline void clear(GrayQueue *queue, void *memory, size_t bytes) {
  queue->launches = 0;
  if (!queue->error.kind)
    gray_cuda_check(cudaMemsetAsync(memory, 0, bytes, gray_cuda_queue(queue)->compute),
                    "clear a total", &queue->error);
}

} // namespace
