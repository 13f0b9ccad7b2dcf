/* Weighted sums over 3x3 and 5x5, with a reflected border. These are too small to repay shared
 * memory: a thread walks down four columns with the last rows' sums in registers. */
#pragma once

#include "cuda/generate.cuh"

#include <type_traits>

namespace {

/* The output is the sum's top pixel: its bits from `point` up. */
template <int Size> struct SmallWeights {
  using Total = std::conditional_t<DEPTH == 8, uint32_t, unsigned long long>;
  static constexpr int point = DEPTH == 8 ? 24 : 32;
  uint32_t across[Size]; /* each under 256 for 8-bit pixels */
  uint32_t down[Size];
  Total bias;
};

/* `rule()` gives the SmallWeights. */
template <int Size, typename Rule> struct SmallWindow {
  static constexpr int threads = 128, rows = DEPTH == 8 ? 6 : 8, radius = Size / 2;
  using Weights = SmallWeights<Size>;
  Pixels src;
  GrayView<QuadPacket> dst;
  ByteOrder order;
  Rule rule;

  /* The sum around pixel `i` of the middle quad. */
  __device__ uint32_t along(const QuadPacket (&quads)[3], const Weights &weights, int i) const {
    const int first = 4 + i - radius;
    uint32_t sum = 0;
#pragma unroll
    for (int word = first / word_pixels; word <= (first + Size - 1) / word_pixels; word++) {
      const uint32_t pixels = quads[word * word_pixels / 4].word[word % (4 / word_pixels)];
      uint32_t bytes = 0;
#pragma unroll
      for (int k = 0; k < word_pixels; k++) {
        const int tap = word * word_pixels + k - first;
        if (tap >= 0 && tap < Size && DEPTH == 8)
          bytes |= weights.across[tap] << 8 * k;
        else if (tap >= 0 && tap < Size)
          sum += weights.across[tap] * (pixel)(pixels >> DEPTH * k);
      }
      if (DEPTH == 8)
        sum = __dp4a(pixels, bytes, sum);
    }
    return sum;
  }

  /* `load(y, quads)` gives the thread's quad and its neighbours, in native order. */
  template <typename Load> __device__ void walk(int quad, int top, Load load) const {
    const Weights weights = rule();
    uint32_t sums[rows + Size - 1][4];
#pragma unroll
    for (int row = 0; row < rows + Size - 1; row++) {
      QuadPacket quads[3] = {};
      load(top - radius + row, quads);
#pragma unroll
      for (int i = 0; i < 4; i++)
        sums[row][i] = along(quads, weights, i);
    }
#pragma unroll
    for (int row = 0; row < rows; row++) {
      QuadPacket packet = {};
#pragma unroll
      for (int i = 0; i < 4; i++) {
        typename Weights::Total total = weights.bias;
#pragma unroll
        for (int tap = 0; tap < Size; tap++)
          total += (typename Weights::Total)weights.down[tap] * sums[row + tap][i];
        packet.word[i / word_pixels] |= (uint32_t)(total >> Weights::point)
                                        << i % word_pixels * DEPTH;
      }
      for (uint32_t &word : packet.word)
        word = order.reorder(word);
      if (top + row < dst.height)
        dst(quad, top + row) = packet;
    }
  }

  __device__ void operator()() const {
    const int quad = thread_x(), top = thread_y() * rows;
    if (!dst.contains(quad, top))
      return;
    const int height = src.view.height;
    const auto reflected = [&](int y) { /* the second reflection is only for tiny frames */
                                        y = gray_min(gray_max(y, -y),
                                                     2 * height - 2 - gray_max(y, -y));
                                        return gray_min(gray_max(y, -y), height - 1);
    };
    if (quad > 0 && 4 * quad + 4 + radius <= src.view.width) {
      walk(quad, top, [&](int y, QuadPacket(&quads)[3]) {
        const QuadPacket *from = &src.view.as<QuadPacket>()(quad - 1, reflected(y));
#pragma unroll
        for (int i = 0; i < 3; i++) {
          quads[i] = from[i];
          for (uint32_t &word : quads[i].word)
            word = src.order.reorder(word);
        }
      });
      return;
    }
    int columns[4 + 2 * radius];
#pragma unroll
    for (int i = 0; i < 4 + 2 * radius; i++)
      columns[i] = gray_reflect(4 * quad - radius + i, src.view.width);
    walk(quad, top, [&](int y, QuadPacket(&quads)[3]) {
#pragma unroll
      for (int i = 4 - radius; i < 8 + radius; i++)
        quads[i / 4].word[i % 4 / word_pixels] |=
            (uint32_t)src(columns[i - 4 + radius], reflected(y)) << i % word_pixels * DEPTH;
    });
  }
};

template <int Size, typename Rule>
void small_window(GrayQueue *queue, const GrayPlane &src, const GrayPlane &dst, const Rule &rule) {
  using Kernel = SmallWindow<Size, Rule>;
  const Kernel kernel = {Pixels(src), view_of<QuadPacket>(dst), order_of(dst), rule};
  launch(queue, covering(kernel.dst.width, gray_div_up(dst.height, Kernel::rows), Kernel::threads),
         kernel);
}

} // namespace
