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

/* A thread's column of four pixels from `x`, a multiple of four, with a border beyond the frame. */
struct QuadColumn {
  const Pixels &src;
  bool reflect;
  int x;

  __device__ bool is_inside() const { return x >= 0 && x + 4 <= src.view.width; }
  __device__ int inside(int position, int length) const {
    return reflect ? gray_reflect(position, length) : gray_clamp(position, 0, length - 1);
  }

  /* `Inside` must be is_inside(). It is a constant so that a thread's loads can all be in flight.
   */
  template <bool Inside> __device__ void load(int y, uint32_t (&values)[4]) const {
    y = inside(y, src.view.height);
    if (Inside)
      unpack(src.view.as<QuadPacket>()(x >> 2, y), src.order, values);
#pragma unroll
    for (int i = 0; i < (Inside ? 0 : 4); i++)
      values[i] = src(inside(x + i, src.view.width), y);
  }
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
