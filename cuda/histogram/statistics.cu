/* Measurements of a whole frame. */
#include "cuda/device/reduce.cuh"
#include "cuda/histogram/histogram.cuh"
#include "ops/histogram/kernels.h"

namespace {

/* A kernel, since a memset would end the run of kernels that it is in. */
struct ClearSums {
  static constexpr int threads = 1;
  GraySums *sums;

  __device__ void operator()() const { *sums = {}; }
};

struct Sum {
  static constexpr int threads = 256;
  static constexpr int rows = 8;
  GrayView<const WidePacket> src;
  ByteOrder order;
  int width;
  GraySums *sums;

  __device__ void operator()() const {
    const int x = thread_x(), top = thread_y() * rows;
    WidePacket packets[rows];
#pragma unroll
    for (int row = 0; row < rows; row++)
      packets[row] = src.contains(x, top + row) ? src(x, top + row) : WidePacket{};
    uint32_t sum = 0;
    unsigned long long squares = 0;
#pragma unroll
    for (const WidePacket &packet : packets)
#pragma unroll
      for (int i = 0; i < 4; i++) {
        const uint32_t word =
            order.reorder(packet.word[i]) & first_pixels(width - (4 * x + i) * word_pixels);
#pragma unroll
        for (int shift = 0; shift < 32; shift += DEPTH) {
          const uint32_t value = (pixel)(word >> shift);
          sum += value;
          squares += (unsigned long long)value * value;
        }
      }
    unsigned long long *room = shared_memory<unsigned long long>();
    const GraySums block = {across_block<unsigned long long>(sum, 0, room, Add()),
                            across_block(squares, 0ULL, room, Add())};
    if (threadIdx.x + threadIdx.y == 0) {
      atomicAdd(&sums->sum, block.sum);
      atomicAdd(&sums->squares, block.squares);
    }
  }
};

struct Running {
  unsigned long long sum, count;
  __device__ Running operator+(Running other) const {
    return {sum + other.sum, count + other.count};
  }
};

/* A block for each chunk of bins. First each sums up its chunk; then each votes, and the last to
 * finish concludes. One chunk needs no pause between the two. */
template <bool Summarise, bool Vote> struct Analyse {
  static constexpr int threads = 256;
  static constexpr int own_bins = DEPTH == 8 ? 1 : GRAY_CHUNK_BINS / threads,
                       chunks = DEPTH == 8 ? 1 : GRAY_CHUNKS;
  GrayQuery query;
  GrayAnalysis *analysis;
  int part_bits;

  __device__ void vote(const uint32_t (&counts)[own_bins], const GraySummary &all,
                       Running before) const {
    const GrayElection election = gray_election(&query, all);
    const auto prefer = [&](GrayChoice a, GrayChoice b) { return gray_prefer(&election, a, b); };
    const int first = thread_x() * own_bins;
    Running own = {};
#pragma unroll
    for (int i = 0; i < own_bins; i++)
      own = own + Running{(unsigned long long)counts[i] * (first + i), counts[i]};
    __syncthreads();
    Running running = sum_up_to_thread(own, shared_memory<Running>()) + before;
    GrayChoice best = gray_no_choice();
#pragma unroll
    for (int i = own_bins - 1; i >= 0; i--) {
      best = prefer(
          best, gray_vote(&election, first + i, counts[i], (uint32_t)running.count, running.sum));
      running = {running.sum - (unsigned long long)counts[i] * (first + i),
                 running.count - counts[i]};
      analysis->bins[Histogram::place_of(first + i, part_bits)] = 0;
    }
    best = across_block(best, gray_no_choice(), shared_memory<GrayChoice>(), prefer);
    if (threadIdx.x >= warp_lanes)
      return;
    if (chunks > 1) {
      uint32_t done = 0;
      if (threadIdx.x == 0) {
        analysis->choices[block_x()] = best;
        __threadfence();
        done = atomicInc(&analysis->chunks_done, chunks - 1);
        __threadfence();
      }
      if (__shfl_sync(whole_warp, done, 0) != (uint32_t)chunks - 1)
        return;
      best = across_warp(
          prefer(analysis->choices[threadIdx.x], analysis->choices[threadIdx.x + warp_lanes]),
          prefer);
    }
    if (threadIdx.x == 0)
      gray_conclude(&query, &election, best, analysis);
  }

  __device__ void operator()() const {
    const auto join = [&](GraySummary a, GraySummary b) {
      return gray_summary_join(query.kind, a, b);
    };
    uint32_t counts[own_bins];
    GraySummary all = gray_summary_of(0, 0);
    Running before = {};
#pragma unroll
    for (int i = 0; i < own_bins; i++) {
      counts[i] = analysis->bins[Histogram::place_of(thread_x() * own_bins + i, part_bits)];
      if (query.ignore_zero && thread_x() * own_bins + i == 0)
        counts[i] = 0;
      all = join(all, gray_summary_of(thread_x() * own_bins + i, counts[i]));
    }
    if (Summarise) {
      all = across_block(all, gray_summary_of(0, 0), shared_memory<GraySummary>(), join);
      if (threadIdx.x == 0)
        analysis->summaries[block_x()] = all;
    } else {
      const int lane = (int)threadIdx.x % warp_lanes;
      const GraySummary low = analysis->summaries[lane],
                        high = analysis->summaries[lane + warp_lanes];
      all = across_warp(join(low, high), join);
      before = across_warp(
          (lane < block_x() ? Running{low.sums.sum, low.count} : Running{}) +
              (lane + warp_lanes < block_x() ? Running{high.sums.sum, high.count} : Running{}),
          Add());
    }
    if (Vote)
      vote(counts, all, before);
  }
};

template <bool Summarise, bool Vote>
void analyse(GrayRunner *runner, const GrayQuery &query, GrayAnalysis *analysis, int part_bits) {
  using Kernel = Analyse<Summarise, Vote>;
  launch(runner, {Kernel::chunks, 1, dim3(Kernel::threads), warp_lanes * sizeof(GraySummary)},
         Kernel{query, analysis, part_bits});
}

} // namespace

void GRAY_VARIANT(analyse)(GrayRunner *runner, const GrayPlane *src, GrayQuery query,
                           GrayAnalysis *analysis) {
  const int part_bits = count_levels(runner, *src, query.box, analysis->bins);
  analyse<true, DEPTH == 8>(runner, query, analysis, part_bits);
  if constexpr (DEPTH == 16)
    analyse<false, true>(runner, query, analysis, part_bits);
}

void GRAY_VARIANT(sum)(GrayRunner *runner, const GrayPlane *src, GraySums *sums) {
  const Sum kernel = {view_of<const WidePacket>(*src), order_of(*src), src->width, sums};
  Shape shape = covering(kernel.src.width, gray_div_up(src->height, Sum::rows), Sum::threads);
  shape.shared_bytes = warp_lanes * sizeof(unsigned long long);
  launch(runner, {1, 1, dim3(ClearSums::threads)}, ClearSums{sums});
  launch(runner, shape, kernel);
}
