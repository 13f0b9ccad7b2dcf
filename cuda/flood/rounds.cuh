/* The rounds that join basins. As many are launched as any frame of the size could need, and those
 * that find no group open end at once. */
#pragma once

#include "cuda/flood/steps.cuh"

namespace {

struct Plant : BasinStep {
  __device__ void operator()() const {
    for_each_basin([this](int basin) { gray_plant_basin(&flood, basin); });
  }
};

/* A tile in which no edge leaves an open group is never read again. */
template <typename Levels> struct Survey : TileStep {
  struct Shared {
    uint32_t levels[window_pixels];
    int groups[window_pixels];
  };
  Levels levels;
  int *last_rounds; /* for each tile, the last that is known to need it */
  int round;

  /* The highest edge from a pixel to another group, or 0. */
  __device__ uint64_t pass_of(const Shared &shared, int i) const {
    const int own = shared.groups[in_window(i)];
    if (own < 0)
      return 0;
    const uint32_t level = shared.levels[in_window(i)];
    uint32_t around[GRAY_WAYS], highest = 0;
    int groups[GRAY_WAYS], start = 0, best = 0;
    look_around(shared.levels + in_window(i), around);
    look_around(shared.groups + in_window(i), groups);
#pragma unroll
    for (int way = 0; way < GRAY_WAYS; way++)
      if (groups[way] != own && min(level, around[way]) > highest) {
        highest = min(level, around[way]);
        start = gray_way_is_early(way) ? gray_way_offset(way, flood.pitch) : 0;
        best = gray_way_is_early(way) ? gray_way_back(way) : way;
      }
    return highest ? gray_edge_key(highest, in_frame(i) + start, best) : 0;
  }

  __device__ void operator()() const {
    if (top() >= flood.height || !flood.counts->has_open[round] || last_rounds[tile()] < round)
      return;
    Shared &shared = *shared_memory<Shared>();
    fill(shared.groups, (int)GRAY_GROUND,
         [this](int x, int y) { return gray_group_at(&flood, y * flood.pitch + x); });
    fill(shared.levels, 0U, levels);
    __syncthreads();

    int groups[rows];
    uint64_t passes[rows], any = 0;
#pragma unroll
    for (int i = 0; i < rows; i++) {
      groups[i] = shared.groups[in_window(i)];
      passes[i] = pass_of(shared, i);
      any |= passes[i];
      if (i > 0 && groups[i] == groups[i - 1]) {
        passes[i] = max(passes[i], passes[i - 1]);
        passes[i - 1] = 0;
      }
    }
#pragma unroll
    for (int i = 0; i < rows; i++)
      if (passes[i])
        raise_key(flood.passes + groups[i], passes[i]);
    if (any)
      last_rounds[tile()] = round + 1;
  }
};

struct Aim : BasinStep {
  int round;

  __device__ void operator()() const {
    bool has_open = false;
    if (flood.counts->has_open[round])
      for_each_basin([&](int basin) { has_open |= gray_aim(&flood, basin); });
    if (has_open)
      flood.counts->has_open[round + 1] = 1;
  }
};

struct Join : BasinStep {
  int round;

  __device__ void operator()() const {
    if (flood.counts->has_open[round])
      for_each_basin([this](int basin) { gray_join(&flood, basin); });
  }
};

} // namespace
