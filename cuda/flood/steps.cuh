/* What the steps of ops/flood need from a GPU, and how a frame is dealt to its blocks. */
#pragma once

#include "cuda/device/generate.cuh"

static inline __device__ int read_link(const int *at) {
  return *(const volatile int *)at;
}
static inline __device__ void write_link(int *at, int value) {
  *(volatile int *)at = value;
}
/* Walks read only what they do not change, so a stale copy will do. */
static inline __device__ uint32_t read_rank(const uint32_t *at) {
  return *at;
}
static inline __device__ void raise_rank(uint32_t *at, uint32_t rank) {
  atomicMax(at, rank);
}
/* The read keeps a large group's threads from queueing at one address. */
static inline __device__ void raise_key(uint64_t *at, uint64_t key) {
  if (*(const volatile uint64_t *)at < key)
    atomicMax((unsigned long long *)at, (unsigned long long)key);
}

#include "ops/flood/basins.h"
#include "ops/flood/plateaus.h"

namespace {

/* A split's levels. Those of domes are Pixels. */
struct Squares {
  GrayView<const uint32_t> view;

  __device__ uint32_t operator()(int x, int y) const { return view(x, y); }
};

constexpr int tile_side = 32, tile_pixels = tile_side * tile_side;
constexpr int window_side = tile_side + 2, window_pixels = window_side * window_side;

/* A block takes a tile, and reads a window that is a pixel wider all round. Each thread has a few
 * rows of one column. */
struct TileStep {
  static constexpr int rows = 4, threads = tile_pixels / rows;
  GrayFlood flood;

  __device__ static int left() { return block_x() * tile_side; }
  __device__ static int top() { return block_y() * tile_side; }
  __device__ static int tile() { return block_y() * (int)gridDim.x + block_x(); }
  __device__ static int column() { return (int)threadIdx.x % tile_side; }
  __device__ static int row(int i) { return (int)threadIdx.x / tile_side * rows + i; }
  __device__ static int in_window(int i) { return (row(i) + 1) * window_side + column() + 1; }
  __device__ int in_frame(int i) const {
    return (top() + row(i)) * flood.pitch + left() + column();
  }
  __device__ bool exists(int i) const {
    return left() + column() < flood.width && top() + row(i) < flood.height;
  }

  /* All loads come before the first store, so that they are in flight together. */
  template <typename T, typename Read> __device__ void fill(T *window, T outside, Read read) const {
    constexpr int turns = (window_pixels + threads - 1) / threads;
    T values[turns];
    bool is_inside[turns];
#pragma unroll
    for (int turn = 0; turn < turns; turn++) {
      const int i = gray_min(turn * threads + (int)threadIdx.x, window_pixels - 1);
      const int x = left() - 1 + i % window_side, y = top() - 1 + i / window_side;
      const int near_x = gray_clamp(x, 0, flood.width - 1);
      const int near_y = gray_clamp(y, 0, flood.height - 1);
      values[turn] = read(near_x, near_y);
      is_inside[turn] = x == near_x && y == near_y;
    }
#pragma unroll
    for (int turn = 0; turn < turns; turn++)
      if (turn * threads + (int)threadIdx.x < window_pixels)
        window[turn * threads + threadIdx.x] = is_inside[turn] ? values[turn] : outside;
  }

  template <typename T> __device__ static void look_around(const T *at, T (&around)[GRAY_WAYS]) {
#pragma unroll
    for (int way = 0; way < GRAY_WAYS; way++)
      around[way] = at[gray_way_offset(way, window_side)];
  }
};

inline Shape tiles_of(const GrayFlood &flood, int threads, size_t shared_bytes = 0) {
  return {gray_div_up(flood.width, tile_side), gray_div_up(flood.height, tile_side), dim3(threads),
          shared_bytes};
}

/* Only the device knows how many basins there are. Each warp takes one stretch of them, so those
 * at work are spread over the frame, and all parts of a long path are halved at once. */
struct BasinStep {
  static constexpr int threads = 256, resident_blocks = 4;
  GrayFlood flood;

  template <typename Step> __device__ void for_each_basin(Step step) const {
    const int count = flood.counts->basins + 1;
    const int stretch = gray_div_up(count, (int)gridDim.x * threads) * warp_lanes;
    const int first = thread_x() / warp_lanes * stretch, end = gray_min(first + stretch, count);
    for (int basin = first + thread_x() % warp_lanes; basin < end; basin += warp_lanes)
      step(basin);
  }
};

inline Shape basins_of(GrayRunner *runner, const GrayFlood &flood) {
  const int resident =
      BasinStep::resident_blocks * gray_cuda_runner(runner)->device->multiprocessors;
  return {gray_min(flood.most_basins / BasinStep::threads + 1, resident), 1,
          dim3(BasinStep::threads)};
}

} // namespace
