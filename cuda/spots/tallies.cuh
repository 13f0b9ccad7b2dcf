/* What the kernels of grayspots tell each other. A percentile is found by the levels' high bytes,
 * and then by the low bytes of those that have the right high one. */
#pragma once

#include "cuda/device/packet.cuh"
#include "cuda/device/reduce.cuh"
#include "ops/spots/kernels.h"
#include "ops/spots/levels.h"

namespace {

constexpr int byte_bins = 256;
constexpr int low_bits = DEPTH - 8;

/* A block lists the spots of a group of words, and a batch is as many groups. */
constexpr int group_words = 256;
constexpr int most_batches = 2 * (GRAY_MAX_PIXELS / 32 / group_words / group_words);

/* It starts each frame as zeros. The count of each group follows it. */
struct Tallies {
  uint32_t highest; /* of the band */
  uint32_t high_byte, low_rank;
  uint32_t high_bins[byte_bins], low_bins[byte_bins];
  uint32_t batches[most_batches];
};

struct SpotStep {
  GraySpotSearch job;

  __device__ Tallies *tallies() const { return (Tallies *)job.tallies; }
  __device__ uint32_t *groups() const { return (uint32_t *)(tallies() + 1); }
};

using Octet = Packet<2 * quad_words>; /* eight pixels */

/* Counts in shared memory, which are added to `totals` at the end. */
struct BlockBins {
  uint32_t bins[byte_bins];

  __device__ void clear() {
    for (int bin = threadIdx.x; bin < byte_bins; bin += blockDim.x)
      bins[bin] = 0;
    __syncthreads();
  }
  __device__ void count(uint32_t bin) { atomicAdd(&bins[bin], 1U); }
  __device__ void hand_in(uint32_t *totals) const {
    __syncthreads();
    for (int bin = threadIdx.x; bin < byte_bins; bin += blockDim.x)
      if (bins[bin])
        atomicAdd(&totals[bin], bins[bin]);
  }
};

} // namespace
