/* The count of each level in a frame. */
#pragma once

#include "cuda/device/packet.cuh"

namespace {

/* Counts in shared memory, so that no input makes threads wait for each other for long.
 * At 8 bits each lane has its own counters. At 16, the levels are dealt among `parts` blocks that
 * read the same pixels; the deal and the banks go by a hash, since cameras often leave low bits
 * zero. */
struct Histogram {
  static constexpr int threads = 1024;
  static constexpr int batch = 4;
  GrayView<const WidePacket> src;
  ByteOrder order;
  GrayBox box;
  int part_bits;
  uint32_t *bins;

  __device__ static uint32_t key_of(uint32_t level) {
    return DEPTH == 8 ? level : level ^ ((level >> 6 ^ level >> 12) & 63);
  }

  /* Where a level's count is kept: part by part, so that each block adds a solid stretch. */
  __device__ static uint32_t place_of(uint32_t level, int part_bits) {
    return (key_of(level) & ((1 << part_bits) - 1)) << (DEPTH - part_bits) |
           key_of(level) >> part_bits;
  }

  template <bool Whole> __device__ void count(const WidePacket &packet, int left) const {
    uint32_t *counters = shared_memory<uint32_t>() + (DEPTH == 8 ? threadIdx.x % warp_lanes : 0);
#pragma unroll
    for (int i = 0; i < packet_pixels; i++) {
      uint32_t word = order.reorder(packet.word[i / word_pixels]);
      if (DEPTH == 16) /* key_of, on both halves */
        word ^= (word >> 6 ^ (word >> 12 & 0x000f000f)) & 0x003f003f;
      const uint32_t key = (pixel)(word >> i % word_pixels * DEPTH);
      if ((Whole || (left + i >= box.left && left + i < box.right)) &&
          (DEPTH == 8 || (key & ((1 << part_bits) - 1)) == blockIdx.y))
        atomicAdd(counters + (DEPTH == 8 ? key * warp_lanes : key >> part_bits), 1U);
    }
  }

  __device__ void operator()() const {
    const int thread = (int)threadIdx.x, own_bins = (PIXEL_MAX + 1) >> part_bits;
    for (int i = thread; i < (DEPTH == 8 ? own_bins * warp_lanes : own_bins) / 4; i += threads)
      shared_memory<uint4>()[i] = {};
    __syncthreads();
    const int first = box.left / packet_pixels,
              across = gray_div_up(box.right, packet_pixels) - first;
    const int step = (int)gridDim.x * threads, step_x = step % across, step_y = step / across;
    for (int x = thread_x() % across, y = box.top + thread_x() / across; y < box.bottom;) {
      WidePacket packets[batch];
      int lefts[batch];
#pragma unroll
      for (int i = 0; i < batch; i++) {
        lefts[i] = y < box.bottom ? (first + x) * packet_pixels : -1;
        if (y < box.bottom)
          packets[i] = src(first + x, y);
        y += step_y + (x + step_x >= across);
        x += step_x - (x + step_x >= across ? across : 0);
      }
#pragma unroll
      for (int i = 0; i < batch; i++)
        if (lefts[i] >= box.left && lefts[i] + packet_pixels <= box.right)
          count<true>(packets[i], lefts[i]);
        else if (lefts[i] >= 0)
          count<false>(packets[i], lefts[i]);
    }
    __syncthreads();
    for (int bin = thread; bin < own_bins; bin += threads) {
      uint32_t total = DEPTH == 8 ? 0 : shared_memory<uint32_t>()[bin];
#pragma unroll
      for (int lane = 0; lane < (DEPTH == 8 ? warp_lanes : 0); lane++)
        total += shared_memory<uint32_t>()[bin * warp_lanes + (lane + bin) % warp_lanes];
      if (total)
        atomicAdd(&bins[blockIdx.y * own_bins + bin], total);
    }
  }
};

/* Adds each pixel of the box to the bin of its level. Returns the `part_bits` of their places. */
inline int count_levels(GrayRunner *runner, const GrayPlane &src, GrayBox box, uint32_t *bins) {
  const GrayCudaDevice *device = gray_cuda_runner(runner)->device;
  const int counters = DEPTH == 8 ? 256 * warp_lanes : 65536;
  int part_bits = 0;
  while ((counters >> part_bits) * (int)sizeof(uint32_t) > device->shared_bytes)
    part_bits++;
  const int wanted =
      gray_div_up(gray_div_up(box.right - box.left, packet_pixels) * (box.bottom - box.top),
                  Histogram::threads * 2);
  launch(runner,
         {gray_clamp(device->multiprocessors >> part_bits, 1, wanted), 1 << part_bits,
          dim3(Histogram::threads), (counters >> part_bits) * sizeof(uint32_t)},
         Histogram{view_of<const WidePacket>(src), order_of(src), box, part_bits, bins});
  return part_bits;
}

} // namespace
