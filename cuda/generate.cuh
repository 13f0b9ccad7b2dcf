/* The kernel for an output whose pixels are each some function of their position. */
#pragma once

#include "cuda/packet.cuh"

namespace {

/* Single pixels of a plane, in native order. */
struct Pixels {
  GrayView<pixel> view;
  ByteOrder order;

  Pixels() = default;
  explicit Pixels(const GrayPlane &plane) : view(view_of<pixel>(plane)), order(order_of(plane)) {}
  __device__ pixel operator()(int x, int y) const { return order.reorder_pixel(view(x, y)); }
  __device__ pixel clamped(int x, int y) const { return order.reorder_pixel(view.clamped(x, y)); }
  __device__ void set(int x, int y, pixel value) const { view(x, y) = order.reorder_pixel(value); }
};

/* `rule.begin()` gives what all of a thread's pixels share, and `rule(shared, x, y)` one pixel. */
template <typename Rule> struct Generate {
  static constexpr int threads = 256;
  static constexpr int rows = 4;
  GrayView<QuadPacket> dst;
  ByteOrder order;
  int width;
  Rule rule;

  __device__ void operator()() const {
    const int quad = thread_x(), top = thread_y() * rows;
    if (!dst.contains(quad, top))
      return;
    const auto shared = rule.begin();
    QuadPacket packets[rows] = {};
#pragma unroll
    for (int row = 0; row < rows; row++)
#pragma unroll
      for (int i = 0; i < 4; i++) {
        const pixel value =
            rule(shared, gray_min(4 * quad + i, width - 1), gray_min(top + row, dst.height - 1));
        packets[row].word[i / word_pixels] |= (uint32_t)value << i % word_pixels * DEPTH;
      }
#pragma unroll
    for (int row = 0; row < rows; row++) {
      for (uint32_t &word : packets[row].word)
        word = order.reorder(word);
      if (top + row < dst.height)
        dst(quad, top + row) = packets[row];
    }
  }
};

template <typename Rule> void generate(GrayQueue *queue, const GrayPlane &dst, const Rule &rule) {
  using Kernel = Generate<Rule>;
  const Kernel kernel = {view_of<QuadPacket>(dst), order_of(dst), dst.width, rule};
  launch(queue, covering(kernel.dst.width, gray_div_up(dst.height, Kernel::rows), Kernel::threads),
         kernel);
}

} // namespace
