/* Sums over a square window. A block walks down a strip with running sums of its columns; each
 * row's windows are then differences of one prefix sum. Its cost does not depend on the size. */
#include "cuda/reduce.cuh"
#include "cuda/small_window.cuh"

#include <type_traits>

namespace {

struct Powers {
  unsigned long long squares, sum;
  __device__ Powers operator+(Powers other) const {
    return {squares + other.squares, sum + other.sum};
  }
  __device__ Powers operator-(Powers other) const {
    return {squares - other.squares, sum - other.sum};
  }
};

template <GrayWindowKind Kind> struct Window {
  static constexpr int threads = 256, columns = 4 * threads;
  static constexpr bool with_squares = Kind == GRAY_WINDOW_SAUVOLA;
  using Total = std::conditional_t<with_squares, Powers, uint32_t>;
  Pixels src;
  GrayView<uint32_t> dst;
  ByteOrder order;
  bool narrow; /* a 16-bit frame gives an 8-bit mask */
  GrayWindow window;
  GrayDivisor by_area;
  int margin, outputs, rows; /* of a block; the first two are multiples of four */

  __device__ static Total total_of(uint32_t value) {
    if constexpr (with_squares)
      return {(unsigned long long)value * value, value};
    else
      return value;
  }

  __device__ uint32_t output(uint32_t value, Total total) const {
    if constexpr (with_squares)
      return gray_window_output(&window, Kind, by_area, PIXEL_MAX, value, (uint32_t)total.sum,
                                (double)total.squares);
    else
      return gray_window_output(&window, Kind, by_area, PIXEL_MAX, value, total, 0);
  }

  __device__ void store(int x, int y, const uint32_t (&results)[4]) const {
    if (DEPTH == 8 || narrow)
      dst(x / 4, y) = results[0] | results[1] << 8 | results[2] << 16 | results[3] << 24;
    else
      dst.as<uint2>()(x / 4, y) = {order.reorder(results[0] | results[1] << 16),
                                   order.reorder(results[2] | results[3] << 16)};
  }

  /* Columns are stored by their place in a quad, so that neighbouring lanes use neighbouring banks.
   */
  __device__ static int place(int column) { return (column & 3) * (threads + 1) + (column >> 2); }

  __device__ void operator()() const {
    const int column = 4 * (int)threadIdx.x, top = block_y() * rows;
    const int above = window.size / 2, below = (window.size - 1) / 2;
    const QuadColumn own = {src, gray_window_reflects(&window),
                            block_x() * outputs - margin + column};
    const bool needed = own.x < src.view.width + below;
    const auto load = [&](int y, uint32_t(&values)[4]) {
      if (own.is_inside())
        own.template load<true>(y, values);
      else if (needed)
        own.template load<false>(y, values);
    };
    Total sums[4] = {};
    const auto fill = [&](auto inside) {
#pragma unroll 8
      for (int y = top - above; y <= top + below; y++) {
        uint32_t values[4];
        own.template load<inside.value>(y, values);
#pragma unroll
        for (int i = 0; i < 4; i++)
          sums[i] = sums[i] + total_of(values[i]);
      }
    };
    if (own.is_inside())
      fill(std::true_type());
    else if (needed)
      fill(std::false_type());

    Total *before = shared_memory<Total>(); /* the sum of the columns before each */
    for (int y = top; y < gray_min(top + rows, dst.height); y++) {
      uint32_t entering[4] = {}, leaving[4] = {}, values[4] = {};
      load(y + below + 1, entering);
      load(y - above, leaving);
      if (Kind != GRAY_WINDOW_MEAN)
        load(y, values);
      Total running =
          sum_up_to_thread(sums[0] + sums[1] + sums[2] + sums[3], before + place(3) + threads + 1);
#pragma unroll
      for (int i = 3; i >= 0; i--) {
        before[place(column + i + 1)] = running;
        running = running - sums[i];
      }
      if (threadIdx.x == 0)
        before[0] = {};
      __syncthreads();
      if (column >= margin && column < margin + outputs && own.x < src.view.width) {
#pragma unroll
        for (int i = 0; i < 4; i++)
          values[i] = output(values[i], before[place(column + i + below + 1)] -
                                            before[place(column + i - above)]);
        store(own.x, y, values);
      }
#pragma unroll
      for (int i = 0; i < 4; i++)
        sums[i] = sums[i] + total_of(entering[i]) - total_of(leaving[i]);
    }
  }
};

template <GrayWindowKind Kind>
void run_window(GrayQueue *queue, const GrayPlane &src, const GrayPlane &dst, GrayWindow window) {
  using Kernel = Window<Kind>;
  const int margin = (int)gray_round_up(window.size / 2, 4);
  const int across = gray_div_up(src.width, Kernel::columns - 2 * margin);
  const int outputs = (int)gray_round_up(gray_div_up(src.width, across), 4);
  const int wanted = 4 * gray_cuda_queue(queue)->device->multiprocessors;
  const int rows =
      gray_max(gray_div_up(src.height, gray_div_up(wanted, across)), window.size / 16 + 1);
  const int threads = (int)gray_round_up((outputs + 2 * margin) / 4, warp_lanes);
  launch(queue,
         {across, gray_div_up(src.height, rows), dim3(threads),
          (Kernel::columns + 4 + warp_lanes) * sizeof(typename Kernel::Total)},
         Kernel{Pixels(src), view_of<uint32_t>(dst), order_of(dst), dst.depth < DEPTH, window,
                gray_divisor(window.size * window.size), margin, outputs, rows});
}

/* The reciprocal is rounded up, by too little to carry any quotient over a whole number. */
template <int Size> struct SmallMean {
  __device__ SmallWeights<Size> operator()() const {
    using Weights = SmallWeights<Size>;
    constexpr uint32_t reciprocal = (1ULL << Weights::point) / (Size * Size) + 1;
    Weights result;
#pragma unroll
    for (int i = 0; i < Size; i++) {
      result.across[i] = 1;
      result.down[i] = reciprocal;
    }
    result.bias = Size * Size / 2 * reciprocal;
    return result;
  }
};

} // namespace

void GRAY_VARIANT(window)(GrayQueue *queue, const GrayPlane *src, const GrayPlane *dst,
                          GrayWindow window) {
  if (window.kind == GRAY_WINDOW_MEAN && window.size == 3)
    return small_window<3>(queue, *src, *dst, SmallMean<3>{});
  if (window.kind == GRAY_WINDOW_MEAN && window.size == 5)
    return small_window<5>(queue, *src, *dst, SmallMean<5>{});
  const auto run = window.kind == GRAY_WINDOW_MEAN       ? run_window<GRAY_WINDOW_MEAN>
                   : window.kind == GRAY_WINDOW_ADAPTIVE ? run_window<GRAY_WINDOW_ADAPTIVE>
                                                         : run_window<GRAY_WINDOW_SAUVOLA>;
  run(queue, *src, *dst, window);
}
