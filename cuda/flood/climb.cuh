/* From levels to basins. Paths are followed in shared memory as far as their tile's edge, and then
 * from tile to tile. */
#pragma once

#include "cuda/flood/steps.cuh"

namespace {

struct Rank : TileStep {
  using Shared = uint32_t[window_pixels];
  Squares levels;

  __device__ void operator()() const {
    uint32_t *window = shared_memory<uint32_t>();
    fill(window, 0U, levels);
    __syncthreads();
#pragma unroll
    for (int i = 0; i < rows; i++) {
      uint32_t around[GRAY_WAYS];
      look_around(window + in_window(i), around);
      if (exists(i))
        flood.ranks[in_frame(i)] = gray_first_rank(window[in_window(i)], around);
    }
  }
};

/* One long walk holds its whole block, so the blocks are small. */
struct Walk {
  static constexpr int threads = 64, rows = 4;
  GrayFlood flood;

  __device__ void operator()() const {
    const int top = rows * thread_y(), bottom = gray_min(top + rows, flood.height);
    for (int y = top; y < bottom && thread_x() < flood.width; y++)
      gray_walk_from(&flood, y * flood.pitch + thread_x());
  }
};

template <typename Levels, bool IsRanked> struct Climb : TileStep {
  struct Shared {
    uint32_t levels[window_pixels], closeness[IsRanked ? window_pixels : 1];
    int links[tile_pixels]; /* a pixel of the tile that is further uphill, or else itself */
    int ends[tile_pixels];  /* the label of one that links to itself */
    int peaks, first_basin;
  };
  Levels levels;
  int *last_rounds;

  __device__ static int in_tile(int i) { return row(i) * tile_side + column(); }

  __device__ int way_up(const Shared &shared, int i) const {
    uint32_t around[GRAY_WAYS], closeness[GRAY_WAYS] = {};
    look_around(shared.levels + in_window(i), around);
    if constexpr (IsRanked)
      look_around(shared.closeness + in_window(i), closeness);
    return gray_climb(shared.levels[in_window(i)], around,
                      IsRanked ? shared.closeness[in_window(i)] : 0, closeness);
  }

  /* Each turn makes every link four times as long. */
  __device__ static void shorten(Shared &shared, int (&links)[rows]) {
    for (int length = 1; length < tile_pixels; length *= 4) {
#pragma unroll
      for (int i = 0; i < rows; i++)
        shared.links[in_tile(i)] = links[i];
      __syncthreads();
#pragma unroll
      for (int i = 0; i < rows; i++)
        links[i] = shared.links[shared.links[shared.links[links[i]]]];
      __syncthreads();
    }
  }

  __device__ void operator()() const {
    if (top() >= flood.height)
      return;
    Shared &shared = *shared_memory<Shared>();
    fill(shared.levels, 0U, levels);
    if constexpr (IsRanked)
      fill(shared.closeness, 0U,
           [this](int x, int y) { return gray_closeness(flood.ranks[y * flood.pitch + x]); });
    if (threadIdx.x == 0)
      shared.peaks = 0;
    __syncthreads();

    int links[rows], numbers[rows];
#pragma unroll
    for (int i = 0; i < rows; i++) {
      const bool is_on = shared.levels[in_window(i)];
      const int way = is_on ? way_up(shared, i) : GRAY_WAYS;
      const unsigned x = column() + gray_way_dx(way), y = row(i) + gray_way_dy(way);
      links[i] = x < tile_side && y < tile_side ? (int)(y * tile_side + x) : in_tile(i);
      shared.ends[in_tile(i)] =
          is_on ? in_frame(i) + gray_way_offset(way, flood.pitch) : GRAY_GROUND;
      numbers[i] = is_on && way == GRAY_WAYS ? atomicAdd(&shared.peaks, 1) : -1;
    }
    __syncthreads();
    if (threadIdx.x == 0) {
      shared.first_basin = shared.peaks ? 1 + atomicAdd(&flood.counts->basins, shared.peaks) : 0;
      last_rounds[tile()] = 0;
    }
    shorten(shared, links);

#pragma unroll
    for (int i = 0; i < rows; i++)
      if (numbers[i] >= 0) {
        const int basin = shared.first_basin + numbers[i];
        shared.ends[in_tile(i)] = ~basin;
        flood.peaks[basin] = gray_peak_key(shared.levels[in_window(i)], in_frame(i));
      }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < rows; i++)
      if (exists(i))
        flood.labels[in_frame(i)] = shared.ends[links[i]];
  }
};

/* Paths now lead only through the rims of tiles. A launch makes each at least `hops` times shorter.
 * Without that limit, the first blocks could walk a whole spiral before any other had started. */
struct ShortenRims : TileStep {
  static constexpr int threads = 4 * tile_side, hops = 32, launches = 3;

  __device__ void operator()() const {
    const int side = (int)threadIdx.x / tile_side, across = side % 2 * (tile_side - 1);
    const int x = left() + (side < 2 ? column() : across);
    const int y = top() + (side < 2 ? across : column());
    if (x >= flood.width || y >= flood.height)
      return;
    int *own = flood.labels + y * flood.pitch + x;
    for (int hop = 0, label = read_link(own); hop < hops && label >= 0; hop++)
      write_link(own, label = read_link(flood.labels + label));
  }
};

/* Any value that a label has had leads to the same basin. */
struct Settle : TileStep {
  __device__ void operator()() const {
    int labels[rows];
#pragma unroll
    for (int i = 0; i < rows; i++)
      labels[i] = exists(i) ? flood.labels[in_frame(i)] : GRAY_GROUND;
#pragma unroll
    for (int i = 0; i < rows; i++)
      if (int label = labels[i]; label >= 0) {
        while (label >= 0)
          label = flood.labels[label];
        flood.labels[in_frame(i)] = label;
      }
  }
};

} // namespace
