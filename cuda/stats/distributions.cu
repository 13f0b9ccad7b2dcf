/* Histograms and profiles. A block adds each tile to its region's counters, so one launch serves
 * any number of regions. */
#include "cuda/device/packet.cuh"
#include "cuda/device/reduce.cuh"
#include "ops/stats/kernels.h"

namespace {

/* Shared memory holds a window of the bins at a time, so a thread keeps its pixels' bins in
 * registers. Windows that the tile does not use are passed over. */
struct CountTiles {
  static constexpr int threads = 1024;
  static constexpr int own_pixels = GRAY_TILE_COLUMNS * GRAY_COLUMN_PIXELS / threads;
  static constexpr int own_packets = own_pixels / packet_pixels;
  static constexpr uint32_t window = DEPTH == 8 ? 256 : 8192, no_bin = 31 * window;
  GrayView<const WidePacket> src;
  ByteOrder order;
  GrayDistributions wanted;
  uint32_t *counters;

  struct Room {
    uint32_t counts[window];
    uint32_t warps[warp_lanes];
  };

  __device__ void find_bins(GrayBox box, uint32_t (&bins)[own_pixels]) const {
    const int first = box.left / packet_pixels;
    const uint32_t across = gray_div_up(box.right, packet_pixels) - first;
#pragma unroll
    for (int i = 0; i < own_packets; i++) {
      const uint32_t index = i * threads + threadIdx.x;
      const int x = first + (int)(index % across), y = box.top + (int)(index / across);
      const WidePacket packet = src(x, gray_min(y, box.bottom - 1));
      const int right = y < box.bottom ? box.right : 0;
#pragma unroll
      for (int j = 0; j < packet_pixels; j++) {
        const pixel level = order.reorder(packet.word[j / word_pixels]) >> j % word_pixels * DEPTH;
        const int at = x * packet_pixels + j;
        bins[i * packet_pixels + j] = at >= box.left && at < right
                                          ? gray_histogram_bin(level, wanted.bins, wanted.bits)
                                          : no_bin;
      }
    }
  }

  __device__ void operator()() const {
    const GrayStatsArea tile = wanted.tiles[block_x()];
    Room &room = *shared_memory<Room>();
    uint32_t bins[own_pixels], own_windows = 0;
    find_bins(tile.box, bins);
#pragma unroll
    for (const uint32_t bin : bins)
      own_windows |= 1U << bin / window;
    const uint32_t windows =
        across_block(own_windows, 0U, room.warps, [](uint32_t a, uint32_t b) { return a | b; });
    for (uint32_t start = 0; start < wanted.bins; start += window) {
      if (!(windows >> start / window & 1))
        continue;
      const uint32_t length = min(wanted.bins - start, +window);
      for (uint32_t i = threadIdx.x; i < length; i += threads)
        room.counts[i] = 0; /* this thread was the last to read it */
      __syncthreads();
      if (own_windows >> start / window & 1)
#pragma unroll
        for (const uint32_t bin : bins)
          if (bin - start < window)
            atomicAdd(&room.counts[bin - start], 1U);
      __syncthreads();
      for (uint32_t i = threadIdx.x; i < length; i += threads)
        if (room.counts[i])
          atomicAdd(&counters[tile.first_bin + start + i], room.counts[i]);
    }
  }
};

/* A thread sums a run of each column, and a warp a run of each row. */
struct ProfileTiles {
  static constexpr int threads = 512;
  static constexpr int run = 16;
  GrayView<const pixel> src;
  ByteOrder order;
  const GrayStatsArea *tiles;
  uint32_t *counters;

  __device__ uint32_t sum_run(GrayBox box, int x, int y, int step_x, int step_y) const {
    uint32_t total = 0;
#pragma unroll
    for (int i = 0; i < run; i++, x += step_x, y += step_y)
      total += x < box.right && y < box.bottom ? order.reorder_pixel(src(x, y)) : 0;
    return total;
  }

  __device__ void operator()() const {
    const GrayStatsArea tile = tiles[block_x()];
    const GrayBox box = tile.box;
    const int width = box.right - box.left, height = box.bottom - box.top;
    const int thread = (int)threadIdx.x, lane = thread % warp_lanes;
    for (int i = thread; i < width * gray_div_up(height, run); i += threads)
      atomicAdd(&counters[tile.first_column + i % width],
                sum_run(box, box.left + i % width, box.top + i / width * run, 0, 1));
    if (width <= run) { /* most of a warp would be idle */
      for (int y = thread; y < height; y += threads)
        atomicAdd(&counters[tile.first_row + y], sum_run(box, box.left, box.top + y, 1, 0));
      return;
    }
    const int runs = gray_div_up(width, run * warp_lanes);
    for (int i = thread / warp_lanes; i < runs * height; i += threads / warp_lanes) {
      const int x = box.left + i % runs * run * warp_lanes + lane, y = i / runs;
      const uint32_t total = across_warp(sum_run(box, x, box.top + y, warp_lanes, 0), Add());
      if (lane == 0)
        atomicAdd(&counters[tile.first_row + y], total);
    }
  }
};

struct Publish {
  static constexpr int threads = 256;
  const uint32_t *counters;
  int count;
  uint32_t *report;

  __device__ void operator()() const {
    if (thread_x() < count)
      report[thread_x()] = counters[thread_x()];
  }
};

} // namespace

void GRAY_VARIANT(distributions)(GrayRunner *runner, const GrayPlane *src,
                                 const GrayDistributions *wanted, uint32_t *counters) {
  const size_t bytes = sizeof(uint32_t) * wanted->counters;
  uint32_t *growing = (uint32_t *)gray_scratch(runner, bytes);
  if (!growing)
    return;
  gray_cuda_clear(runner, growing, bytes);
  if (wanted->bins)
    launch(runner, {wanted->tile_count, 1, dim3(CountTiles::threads), sizeof(CountTiles::Room)},
           CountTiles{view_of<const WidePacket>(*src), order_of(*src), *wanted, growing});
  if (wanted->profiles)
    launch(runner, {wanted->tile_count, 1, dim3(ProfileTiles::threads)},
           ProfileTiles{view_of<const pixel>(*src), order_of(*src), wanted->tiles, growing});
  launch(runner, {gray_div_up(wanted->counters, Publish::threads), 1, dim3(Publish::threads)},
         Publish{growing, wanted->counters, counters});
}
