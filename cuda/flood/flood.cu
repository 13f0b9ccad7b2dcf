/* Domes and splits, by the steps of ops/flood/basins.h. */
#include "cuda/flood/climb.cuh"
#include "cuda/flood/rounds.cuh"
#include "ops/flood/kernels.h"

extern "C" {
#include "ops/mask/distance.h"
}

namespace {

struct Dome {
  GrayFlood flood;
  Pixels levels;

  __device__ int begin() const { return 0; }
  __device__ pixel operator()(int, int x, int y) const {
    return gray_dome(&flood, y * flood.pitch + x, levels(x, y));
  }
};

/* Leaves the gaps out of the mask. */
struct Cut : TileStep {
  using Shared = int[window_pixels];
  Pixels dst;
  pixel white;

  __device__ void operator()() const {
    int *window = shared_memory<int>();
    fill(window, (int)GRAY_GROUND,
         [this](int x, int y) { return flood.labels[y * flood.pitch + x]; });
    __syncthreads();
    for (int i = 0; i < rows && exists(i); i++) {
      const int *label = window + in_window(i);
      bool is_on = *label != GRAY_GROUND;
#pragma unroll
      for (int way = 0; way < GRAY_WAYS; way++)
        is_on = is_on && !gray_gives_way(&flood, *label, label[gray_way_offset(way, window_side)]);
      dst.set(left() + column(), top() + row(i), is_on ? white : 0);
    }
  }
};

/* Returns a word for each tile, or NULL on failure. */
int *reserve(GrayRunner *runner, GrayFlood &flood, const GrayPlane &src, bool is_split) {
  flood.width = src.width;
  flood.height = src.height;
  flood.pitch = (int)gray_round_up(src.width, tile_side);
  const size_t pixels = (size_t)flood.pitch * flood.height;
  const size_t tiles = (size_t)flood.pitch / tile_side * gray_div_up(flood.height, tile_side);
  flood.labels = (int *)gray_scratch(runner, (pixels + tiles) * sizeof(int));
  char *rest = (char *)gray_scratch(runner, gray_flood_lay_out(&flood, is_split, nullptr));
  if (!flood.labels || !rest)
    return nullptr;
  gray_flood_lay_out(&flood, is_split, rest);
  return flood.labels + pixels;
}

template <bool IsRanked, typename Levels>
void flood_levels(GrayRunner *runner, const GrayFlood &flood, Levels levels, int *last_rounds) {
  using Up = Climb<Levels, IsRanked>;
  const Shape basins = basins_of(runner, flood);
  gray_cuda_clear(runner, flood.counts, sizeof *flood.counts);
  launch(runner, tiles_of(flood, Up::threads, sizeof(typename Up::Shared)),
         Up{{flood}, levels, last_rounds});
  for (int i = 0; i < ShortenRims::launches; i++)
    launch(runner, tiles_of(flood, ShortenRims::threads), ShortenRims{{flood}});
  launch(runner, tiles_of(flood, Settle::threads), Settle{{flood}});
  launch(runner, basins, Plant{{flood}});
  for (int round = 0; flood.most_basins >> round; round++) {
    launch(runner, tiles_of(flood, TileStep::threads, sizeof(typename Survey<Levels>::Shared)),
           Survey<Levels>{{flood}, levels, last_rounds, round});
    launch(runner, basins, Aim{{flood}, round});
    launch(runner, basins, Join{{flood}, round});
  }
}

} // namespace

void GRAY_VARIANT(domes)(GrayRunner *runner, const GrayPlane *src, const GrayPlane *dst,
                         int height) {
  GrayFlood flood = {};
  flood.drop = height;
  int *last_rounds = reserve(runner, flood, *src, false);
  if (!last_rounds)
    return;
  flood_levels<false>(runner, flood, Pixels(*src), last_rounds);
  generate(runner, *dst, Dome{flood, Pixels(*src)});
}

void GRAY_VARIANT(split)(GrayRunner *runner, const GrayPlane *src, const GrayPlane *dst,
                         float prominence, int white) {
  GrayFlood flood = {};
  flood.prominence = prominence;
  GrayPlane squares;
  if (!gray_scratch_plane(runner, src->width, src->height, GRAY_F32, &squares))
    return;
  gray_squared_distance(runner, src, &squares);
  int *last_rounds = reserve(runner, flood, *src, true);
  if (!last_rounds)
    return;
  const Squares levels = {view_of<const uint32_t>(squares)};
  launch(runner, tiles_of(flood, Rank::threads, sizeof(Rank::Shared)), Rank{{flood}, levels});
  launch(runner, covering(flood.width, gray_div_up(flood.height, Walk::rows), Walk::threads),
         Walk{flood});
  flood_levels<true>(runner, flood, levels, last_rounds);
  launch(runner, tiles_of(flood, Cut::threads, sizeof(Cut::Shared)),
         Cut{{flood}, Pixels(*dst), (pixel)white});
}
