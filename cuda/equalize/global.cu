/* Equalisation by the histogram of a whole frame. */
#include "cuda/device/reduce.cuh"
#include "cuda/histogram/histogram.cuh"
#include "ops/equalize/kernels.h"
#include "ops/point/kernels.h"

namespace {

/* Each step needs the sums of the one before it, from every block. */
enum Step { count_pixels, find_ends, count_occupied, weigh, write_curve, steps };

constexpr int chunk_levels = DEPTH == 8 ? 256 : 1024, chunks = (PIXEL_MAX + 1) / chunk_levels;

struct Workspace {
  uint32_t bins[PIXEL_MAX + 1];
  uint32_t sums[steps][chunks];
  int low, high;
  uint16_t curve[PIXEL_MAX + 1];
};

/* A thread for each level. One block needs no pause between the steps. */
struct Curve {
  static constexpr int threads = chunk_levels;
  GrayGlobal rule;
  Workspace *work;
  int part_bits, first_step, end_step;

  __device__ uint32_t sum_of_chunks(int step, int end) const {
    uint32_t sum = 0;
    for (int chunk = (int)threadIdx.x % warp_lanes; chunk < end; chunk += warp_lanes)
      sum += work->sums[step][chunk];
    return across_warp(sum, Add());
  }

  __device__ uint32_t term(int step, int level, uint32_t count) const {
    if (step <= find_ends)
      return count;
    const bool inside = level > work->low && level <= work->high;
    if (step == count_occupied)
      return inside && count > 0;
    const uint32_t limit = gray_global_limit(&rule, sum_of_chunks(count_occupied, chunks) + 1);
    return inside ? min(count, limit) : 0;
  }

  __device__ void operator()() const {
    const int level = thread_x();
    const uint32_t count = work->bins[Histogram::place_of(level, part_bits)];
    for (int step = first_step; step < end_step; step++) {
      const uint32_t sum = sum_up_to_thread(term(step, level, count), shared_memory<uint32_t>());
      if (step == find_ends) {
        const uint32_t before = sum_of_chunks(count_pixels, block_x()) + sum - count;
        if (gray_global_is_lowest(&rule, before, count))
          work->low = level;
        if (gray_global_is_highest(&rule, before, count))
          work->high = level;
      } else if (step == write_curve) {
        const uint32_t weight = sum_of_chunks(weigh, block_x()) + sum;
        work->curve[level] = gray_global_output(&rule, level, weight, sum_of_chunks(weigh, chunks));
      } else if (threadIdx.x == threads - 1) {
        work->sums[step][block_x()] = sum;
      }
      __syncthreads();
    }
  }
};

} // namespace

void GRAY_VARIANT(equalize_frame)(GrayRunner *runner, const GrayPlane *src, const GrayPlane *dst,
                                  const GrayGlobal *rule) {
  Workspace *work = (Workspace *)gray_scratch(runner, sizeof *work);
  if (!work)
    return;
  gray_cuda_clear(runner, work->bins, sizeof work->bins);
  const int part_bits = count_levels(runner, *src, {0, 0, src->width, src->height}, work->bins);
  constexpr int at_once = chunks == 1 ? steps : 1;
  for (int step = 0; step < steps; step += at_once)
    launch(runner, {chunks, 1, dim3(Curve::threads), warp_lanes * sizeof(uint32_t)},
           Curve{*rule, work, part_bits, step, step + at_once});
  GRAY_VARIANT(stretch)(runner, src, dst, {gray_ramp_of(0, PIXEL_MAX, PIXEL_MAX), work->curve},
                        nullptr);
}
