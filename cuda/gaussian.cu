/* OpenCV's fixed-point Gaussian, which keeps every bit until one rounding at the end. A block sums
 * eight rows down its columns into shared memory, then along them. Both ways, a thread slides a
 * window of registers past eight sums, `chunk` weights at a time. */
#include "cuda/small_window.cuh"

namespace {

struct Gaussian {
  static constexpr int threads = 128, columns = 4 * threads, run = 8, chunk = 8;
  static constexpr int pitch = (columns + 2 * run) / run * (run + 1);
  using Total = std::conditional_t<DEPTH == 8, uint32_t, unsigned long long>;
  Pixels src;
  GrayView<Packet<run / word_pixels>> dst;
  ByteOrder order;
  const uint32_t *weights;
  int size;
  int margin, outputs; /* of a block: multiples of 4 and of 8 */

  /* A word is left out after each run, so that threads start in different banks. */
  __device__ static int place(int column) { return column + (column >> 3); }

  /* sums[i] += weight t times sample i + t, where `load(n, to)` gives sample n. */
  template <int Wide, typename Sum, typename Load>
  __device__ void convolve(Sum (&sums)[run][Wide], Load load) const {
    uint32_t window[run + chunk - 1][Wide];
#pragma unroll
    for (int i = 0; i < run - 1; i++)
      load(0, i, window[chunk + i]);
#pragma unroll 1
    for (int first = 0; first < size; first += chunk) {
#pragma unroll
      for (int i = 0; i < run + chunk - 1; i++)
        if (i < run - 1)
          memcpy(window[i], window[chunk + i], sizeof window[i]);
        else
          load(first, i, window[i]);
#pragma unroll
      for (int tap = 0; tap < chunk; tap++) {
        const uint32_t weight = weights[first + tap];
#pragma unroll
        for (int i = 0; i < run; i++)
#pragma unroll
          for (int k = 0; k < Wide; k++)
            sums[i][k] += (Sum)weight * window[i + tap][k];
      }
    }
  }

  __device__ void sum_down(int left, int top) const {
    const int column = 4 * (int)threadIdx.x, radius = size / 2;
    const QuadColumn own = {src, true, left - margin + column};
    uint32_t sums[run][4] = {};
    if (own.x >= src.view.width + radius)
      return;
    if (own.is_inside() && top >= radius && top + run + radius + chunk <= src.view.height) {
      const GrayView<QuadPacket> quads = {&src.view.as<QuadPacket>()(own.x >> 2, top - radius),
                                          src.view.pitch, 1, 0};
      convolve(sums, [&](int first, int i, uint32_t(&to)[4]) {
        unpack(quads(0, first + i), src.order, to);
      });
    } else {
      convolve(sums, [&](int first, int i, uint32_t(&to)[4]) {
        own.template load<false>(top - radius + first + i, to);
      });
    }
#pragma unroll
    for (int k = 0; k < 4; k++) {
      const int index = column + k - (margin - radius); /* the first output's window starts at 0 */
#pragma unroll
      for (int i = 0; i < run; i++)
        if (index >= 0)
          shared_memory<uint32_t>()[i * pitch + place(index)] = sums[i][k];
    }
  }

  __device__ void sum_along(int x, int y, const uint32_t *from) const {
    Total sums[run][1];
#pragma unroll
    for (auto &sum : sums)
      sum[0] = Total(1) << (2 * DEPTH - 1);
    convolve(sums,
             [&](int first, int i, uint32_t(&to)[1]) { to[0] = from[place(first) + place(i)]; });
    Packet<run / word_pixels> packet = {};
#pragma unroll
    for (int i = 0; i < run; i++)
      packet.word[i / word_pixels] |= (uint32_t)(sums[i][0] >> 2 * DEPTH)
                                      << i % word_pixels * DEPTH;
#pragma unroll
    for (uint32_t &word : packet.word)
      word = order.reorder(word);
    dst(x, y) = packet;
  }

  __device__ void operator()() const {
    constexpr int runs = columns / run;
    const int left = block_x() * outputs, top = block_y() * run;
    sum_down(left, top);
    __syncthreads();
    const int index = (int)threadIdx.x % runs;
#pragma unroll 1
    for (int row = (int)threadIdx.x / runs; row < run; row += threads / runs)
      if (index * run < outputs && dst.contains(left / run + index, top + row))
        sum_along(left / run + index, top + row,
                  shared_memory<uint32_t>() + row * pitch + place(index * run));
  }
};

void blur(GrayQueue *queue, const GrayPlane &src, const GrayPlane &dst, const uint32_t *weights,
          int size) {
  const int margin = (int)gray_round_up(size / 2, 4);
  const int across =
      gray_div_up(src.width, (Gaussian::columns - 2 * margin) / Gaussian::run * Gaussian::run);
  const int outputs = (int)gray_round_up(gray_div_up(src.width, across), Gaussian::run);
  launch(queue,
         {across, gray_div_up(src.height, Gaussian::run), dim3(Gaussian::threads),
          Gaussian::run * Gaussian::pitch * sizeof(uint32_t)},
         Gaussian{Pixels(src), view_of<Packet<Gaussian::run / word_pixels>>(dst), order_of(dst),
                  weights, size, margin, outputs});
}

template <int Size> struct SmallGaussian {
  const uint32_t *weights;

  __device__ SmallWeights<Size> operator()() const {
    using Weights = SmallWeights<Size>;
    const int halve = DEPTH == 8 && weights[Size / 2] == 256; /* then it is the only weight */
    Weights result;
#pragma unroll
    for (int i = 0; i < Size; i++) {
      result.across[i] = weights[i] >> halve;
      result.down[i] = weights[i] << (Weights::point - 2 * DEPTH + halve);
    }
    result.bias = 1U << (Weights::point - 1);
    return result;
  }
};

} // namespace

void GRAY_VARIANT(gaussian)(GrayQueue *queue, const GrayPlane *src, const GrayPlane *dst,
                            const uint32_t *weights, int size) {
  if (size == 3)
    small_window<3>(queue, *src, *dst, SmallGaussian<3>{weights});
  else if (size == 5)
    small_window<5>(queue, *src, *dst, SmallGaussian<5>{weights});
  else
    blur(queue, *src, *dst, weights, size);
}
