/* The kernel behind every pixel-for-pixel operation. It owns the grid, the wide loads and stores,
 * byte order, and the case where the source and a mirror of the output are host memory. */
#pragma once

#include "cuda/packet.cuh"

namespace {

template <typename Rule, int Words> struct Map {
  static constexpr int threads = 256;
  static constexpr int rows = 2; /* loads in flight for each thread */
  GrayView<const Packet<Words>> src;
  GrayView<Packet<Words>> dst, mirror;
  ByteOrder src_order, dst_order;
  int width, rows_per_sweep;
  Rule rule;

  __device__ Packet<Words> apply(Packet<Words> packet) const {
#pragma unroll
    for (uint32_t &word : packet.word) {
      const uint32_t native = src_order.reorder(word);
      word = 0;
#pragma unroll
      for (int shift = 0; shift < 32; shift += DEPTH)
        word |= (uint32_t)rule((pixel)(native >> shift)) << shift;
      word = dst_order.reorder(word);
    }
    return packet;
  }

  /* Files keep the host's row padding, so it must stay zero. */
  __device__ Packet<Words> without_padding(Packet<Words> packet, int x) const {
#pragma unroll
    for (int i = 0; i < Words; i++)
      packet.word[i] &= first_pixels(width - (x * Words + i) * word_pixels);
    return packet;
  }

  __device__ void operator()() const {
    const int x = thread_x();
    if (x >= dst.width)
      return;
    for (int top = thread_y() * rows; top < dst.height; top += rows_per_sweep) {
      Packet<Words> packets[rows];
#pragma unroll
      for (int i = 0; i < rows; i++)
        if (top + i < dst.height)
          packets[i] = src(x, top + i);
#pragma unroll
      for (int i = 0; i < rows; i++)
        if (top + i < dst.height) {
          const Packet<Words> result = apply(packets[i]);
          dst(x, top + i) = result;
          if (mirror.data)
            mirror(x, top + i) = without_padding(result, x);
        }
    }
  }
};

template <int Words, typename Rule>
void map_packets(GrayQueue *base, const GrayPlane &src, const GrayPlane &dst, const Rule &rule) {
  using Kernel = Map<Rule, Words>;
  /* This much keeps the link busy. More threads would only sit in the way of other streams. */
  constexpr int link_bytes_in_flight = 256 * 1024;
  const GrayCudaQueue *queue = gray_cuda_queue(base);
  const auto packets = view_of<Packet<Words>>(dst);
  Shape shape = covering(packets.width, gray_div_up(dst.height, Kernel::rows), Kernel::threads);
  if (queue->reads_host) {
    const int block_bytes = Kernel::threads * Kernel::rows * (int)sizeof(Packet<Words>);
    shape.blocks_y =
        gray_clamp(link_bytes_in_flight / block_bytes / shape.blocks_x, 1, shape.blocks_y);
  }
  launch(base, shape,
         Kernel{view_of<const Packet<Words>>(src), packets, view_of<Packet<Words>>(queue->mirror),
                order_of(src), order_of(dst), dst.width,
                shape.blocks_y * (int)shape.block.y * Kernel::rows, rule});
}

/* dst = rule(src). Host rows are only sure to be aligned to four bytes. */
template <typename Rule>
void map(GrayQueue *queue, const GrayPlane &src, const GrayPlane &dst, const Rule &rule) {
  const GrayPlane &mirror = gray_cuda_queue(queue)->mirror;
  if ((src.stride | (mirror.data ? mirror.stride : 0)) % sizeof(WidePacket) == 0)
    map_packets<4>(queue, src, dst, rule);
  else
    map_packets<1>(queue, src, dst, rule);
}

} // namespace
