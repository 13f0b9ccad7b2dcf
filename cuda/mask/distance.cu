/* Distances (ops/mask/distance.h): two kernels make the table of gaps, and then a block takes each
 * row. A segment is a warp's width. Columns go by fours, and an anchor's answer is its four. */
#include "cuda/device/packet.cuh"
#include "cuda/device/reduce.cuh"
#include "ops/mask/kernels.h"

namespace {

template <typename T> struct alignas(4 * sizeof(T)) Four {
  T at[4];
};

/* A thread for four columns of a stretch. */
struct FindZeros {
  static constexpr int threads = 128;
  GrayView<const QuadPacket> src;
  int width;
  GrayGaps gaps;

  __device__ void operator()() const {
    const int left = 4 * thread_x(), top = thread_y() * GRAY_STRETCH_ROWS;
    if (left >= gaps.pitch || top >= src.height)
      return;
    Four<uint32_t> zeros = {};
#pragma unroll
    for (int row = 0; row < GRAY_STRETCH_ROWS; row++) {
      const QuadPacket quad = src.clamped(thread_x(), top + row);
#pragma unroll
      for (int i = 0; i < 4; i++)
        if (!(quad.word[i / word_pixels] & (uint32_t)PIXEL_MAX << i % word_pixels * DEPTH))
          zeros.at[i] |= 1U << row;
    }
    const uint32_t rows = ~0U >> gray_max(top + GRAY_STRETCH_ROWS - src.height, 0);
#pragma unroll
    for (int i = 0; i < 4; i++)
      zeros.at[i] &= left + i < width ? rows : 0;
    *(Four<uint32_t> *)(gaps.zeros + thread_y() * gaps.pitch + left) = zeros;
  }
};

/* A thread for each column and direction. It loads a batch at once, as nothing else hides the wait.
 */
struct CarryGaps {
  static constexpr int threads = warp_lanes, batch = 24;
  GrayGaps gaps;

  __device__ void operator()() const {
    const bool is_above = block_y() == 0;
    const int last = gaps.stretches - 1;
    const auto entry = [&](int i) { return (is_above ? i : last - i) * gaps.pitch + thread_x(); };
    uint16_t *to = is_above ? gaps.above : gaps.below;
    int carried = GRAY_NO_ZERO;
    for (int first = 0; first <= last; first += batch) {
      uint32_t zeros[batch];
#pragma unroll
      for (int i = 0; i < batch; i++)
        zeros[i] = gaps.zeros[entry(gray_min(first + i, last))];
#pragma unroll
      for (int i = 0; i < batch; i++) {
        if (first + i <= last)
          to[entry(first + i)] = (uint16_t)carried;
        carried = gray_carry_gap(zeros[i], carried, is_above);
      }
    }
  }
};

template <typename Cost> __device__ Cost least_in_warp(Cost cost) {
#if __CUDA_ARCH__ >= 800
  if constexpr (sizeof cost == 4)
    return __reduce_min_sync(whole_warp, cost);
  else
#endif
    return across_warp(cost, Least());
}

/* Costs that are ints are kept in shared memory. A frame too long for that works each one out
 * whenever it is needed. */
template <typename Cost> struct MeasureRow {
  static constexpr int threads = 256;
  static constexpr bool keeps = sizeof(Cost) == sizeof(int);
  static constexpr int resident_blocks = keeps ? 6 : 3;
  static constexpr Cost worst = keeps ? INT32_MAX : (Cost)INT64_MAX;
  GrayGaps gaps;
  GrayRounding rounding;
  GrayView<char> dst;
  int width, depth; /* 32 is squares */
  ByteOrder order;

  __host__ __device__ int fours() const { return gaps.pitch / 4; }
  __host__ __device__ int segments() const { return gaps.pitch / warp_lanes; }
  size_t shared_bytes() const { return ((keeps ? gaps.pitch : 0) + segments() + 1) * sizeof(int); }
  __device__ int *answers() const { return shared_memory<int>() + (keeps ? gaps.pitch : 0); }
  __device__ static int lane() { return (int)threadIdx.x % warp_lanes; }
  __device__ static int warp() { return (int)threadIdx.x / warp_lanes; }
  __device__ static int warps() { return (int)blockDim.x / warp_lanes; }

  __device__ Four<Cost> make_costs(int four) const {
    const int entry = block_y() / GRAY_STRETCH_ROWS * fours() + four;
    const Four<uint32_t> zeros = ((const Four<uint32_t> *)gaps.zeros)[entry];
    const Four<uint16_t> above = ((const Four<uint16_t> *)gaps.above)[entry];
    const Four<uint16_t> below = ((const Four<uint16_t> *)gaps.below)[entry];
    Four<Cost> costs;
#pragma unroll
    for (int i = 0; i < 4; i++) {
      const Cost column = 4 * four + i;
      const Cost gap = gray_gap(zeros.at[i], above.at[i], below.at[i],
                                block_y() % GRAY_STRETCH_ROWS, gaps.beyond);
      costs.at[i] = gap * gap + column * column;
    }
    return costs;
  }

  /* The least cost(i) - 2xi among four columns. */
  __device__ Cost least_of(int four, int x) const {
    const Four<Cost> costs = keeps ? shared_memory<Four<Cost>>()[four] : make_costs(four);
    const Cost slope = -2 * x;
    return min(min(min(costs.at[0], costs.at[1] + slope), costs.at[2] + 2 * slope),
               costs.at[3] + 3 * slope) +
           4 * slope * four;
  }

  __device__ void search(int anchor, int first, int last) const {
    int answer = first;
    if (first == last) {
      if (lane() == 0)
        answers()[anchor] = answer;
      return;
    }
    Cost best = worst;
#pragma unroll 2
    for (int four = first + lane(); four <= last; four += warp_lanes) {
      const Cost cost = least_of(four, anchor * warp_lanes);
      answer = cost < best ? four : answer;
      best = min(cost, best);
    }
    if (lane() == __ffs(__ballot_sync(whole_warp, best == least_in_warp(best))) - 1)
      answers()[anchor] = answer;
  }

  __device__ void write(int x, Cost square) const {
    const bool is_lost = square >= (Cost)gaps.beyond * gaps.beyond;
    char *row = dst.row(block_y());
    if (depth == 32) {
      ((uint32_t *)row)[x] = is_lost || (int64_t)square > UINT32_MAX ? ~0U : (uint32_t)square;
      return;
    }
    /* Converting 64 bits at once is as slow as using doubles. */
    const float real =
        keeps ? (float)(int)square : (float)(int)(square >> 8) * 256 + (float)((int)square & 255);
    const int level =
        is_lost ? rounding.white
                : gray_distance_level(&rounding, square, gray_rough_level(&rounding, real));
    if (depth == 8)
      ((uint8_t *)row)[x] = (uint8_t)level;
    else
      ((uint16_t *)row)[x] = (uint16_t)__byte_perm(level, 0, 0x3210 ^ order.flip);
  }

  __device__ void measure(int segment) const {
    const int x = segment * warp_lanes + lane(), last = answers()[segment + 1];
    if (x >= width)
      return;
    Cost best = keeps ? shared_memory<Cost>()[x] - 2 * (Cost)x * x : worst;
    if (best > -(Cost)x * x) { /* a warp of zeros is done already */
#pragma unroll 4
      for (int four = answers()[segment]; four <= last; four++)
        best = min(best, least_of(four, x));
    }
    write(x, best + (Cost)x * x);
  }

  __device__ void operator()() const {
    if (block_y() >= dst.height)
      return;
    if constexpr (keeps) {
#pragma unroll 2
      for (int four = (int)threadIdx.x; four < fours(); four += (int)blockDim.x)
        shared_memory<Four<Cost>>()[four] = make_costs(four);
    }
    if (threadIdx.x == 0) {
      answers()[0] = 0;
      answers()[segments()] = fours() - 1;
    }
    __syncthreads();
    for (int step = gray_first_step(segments()); step > 0; step /= 2) {
      for (int anchor = (2 * warp() + 1) * step; anchor < segments(); anchor += 2 * warps() * step)
        search(anchor, answers()[anchor - step], answers()[gray_min(anchor + step, segments())]);
      __syncthreads();
    }
    for (int segment = warp(); segment < segments(); segment += warps())
      measure(segment);
  }
};

template <typename Cost>
MeasureRow<Cost> rows_of(const GrayGaps &gaps, const GrayPlane &dst, const GrayRounding *rounding) {
  return {gaps,
          rounding ? *rounding : GrayRounding{},
          view_of<char>(dst),
          dst.width,
          gray_depth(&dst),
          order_of(dst)};
}

} // namespace

void GRAY_VARIANT(distance)(GrayRunner *runner, const GrayPlane *src, const GrayPlane *dst,
                            GrayGaps gaps, const GrayRounding *rounding) {
  launch(runner, covering(gaps.pitch / 4, gaps.stretches, FindZeros::threads),
         FindZeros{view_of<const QuadPacket>(*src), src->width, gaps});
  launch(runner, {gaps.pitch / CarryGaps::threads, 2, dim3(CarryGaps::threads)}, CarryGaps{gaps});
  const auto on_rows = [&](auto kernel) {
    const int threads = gray_min(warp_lanes * gray_div_up(kernel.segments(), 2), kernel.threads);
    launch(runner, {1, dst->height, dim3(threads), kernel.shared_bytes()}, kernel);
  };
  const auto usual = rows_of<int>(gaps, *dst, rounding);
  if (gray_costs_are_small(&gaps) &&
      usual.shared_bytes() <= (size_t)gray_cuda_runner(runner)->device->shared_bytes)
    on_rows(usual);
  else
    on_rows(rows_of<int64_t>(gaps, *dst, rounding));
}
