/* From the levels to the list. No kernel waits for another block. */
#include "cuda/spots/tallies.cuh"
#include "ops/spots/disks.h"

namespace {

/* A bin of a histogram, and the count of those before it. */
struct Place {
  uint32_t bin, before;

  __device__ Place operator+(Place other) const { return {bin + other.bin, before + other.before}; }
};

struct Rooms {
  uint32_t scan[warp_lanes], total[warp_lanes];
  Place places[warp_lanes];
};

/* The bin that holds the item of this rank, in a block with a thread for each bin. */
__device__ Place find_rank(uint32_t count, uint32_t rank, Rooms *rooms) {
  const bool is_before = sum_up_to_thread(count, rooms->scan) <= rank;
  return across_block(is_before ? Place{1, count} : Place{}, Place{}, rooms->places, Add{});
}

/* Marks the peaks at any level but 0, since the threshold needs the low bytes that it counts. */
struct MarkPeaks : SpotStep {
  static constexpr int threads = byte_bins;
  struct Shared {
    BlockBins low;
    Rooms rooms;
  };

  const Octet *dilated;

  __device__ uint32_t find_high_byte() const {
    Rooms *rooms = &shared_memory<Shared>()->rooms;
    const uint32_t count = tallies()->high_bins[threadIdx.x];
    const uint32_t rank = gray_percentile_rank(&job, across_block(count, 0U, rooms->total, Add{}));
    const Place place = find_rank(count, rank, rooms);
    if (thread_x() == 0) {
      tallies()->high_byte = place.bin;
      tallies()->low_rank = rank - place.before;
    }
    return place.bin;
  }

  __device__ void operator()() const {
    BlockBins *low = &shared_memory<Shared>()->low;
    low->clear();
    const uint32_t high_byte = find_high_byte();
    for (int at = thread_x(); at < 4 * gray_spot_words(&job); at += (int)gridDim.x * threads) {
      const Octet levels = ((const Octet *)job.levels)[at], highest = dilated[at];
      uint32_t bits = 0;
#pragma unroll
      for (int i = 0; i < 8; i++) {
        const int word = i / word_pixels, shift = i % word_pixels * DEPTH;
        const uint32_t level = (pixel)(levels.word[word] >> shift);
        bits |= (uint32_t)(level && level == (pixel)(highest.word[word] >> shift)) << i;
        if (low_bits && level && level >> low_bits == high_byte)
          low->count(level % byte_bins);
      }
      ((uint8_t *)job.peaks)[at] = (uint8_t)bits;
      ((uint8_t *)job.centres)[at] = 0;
    }
    low->hand_in(tallies()->low_bins);
  }
};

/* A block gathers the set bits of its group, so that whole warps work on them however they lie. */
struct BitStep : SpotStep {
  static constexpr int threads = group_words;
  struct Shared {
    uint16_t bits[32 * group_words];
    uint32_t room[warp_lanes], count;
    Rooms rooms;
  };

  __device__ bool has_word() const { return thread_x() < gray_spot_words(&job); }

  /* Returns how many there are. */
  __device__ int gather(const uint32_t *words) const {
    Shared *shared = shared_memory<Shared>();
    uint32_t word = has_word() ? words[thread_x()] : 0;
    uint32_t place = sum_up_to_thread((uint32_t)__popc(word), shared->room) - __popc(word);
    for (; word; word &= word - 1)
      shared->bits[place++] = (uint16_t)(32 * threadIdx.x + gray_first_bit(word));
    if (threadIdx.x == threads - 1)
      shared->count = place;
    __syncthreads();
    return (int)shared->count;
  }

  __device__ int bit(int index) const { return shared_memory<Shared>()->bits[index]; }
  __device__ int pixel_of(int index) const { return 32 * group_words * block_x() + bit(index); }
};

struct Settle : BitStep {
  static_assert(threads == byte_bins);

  __device__ void operator()() const {
    const uint32_t highest = tallies()->highest;
    uint32_t threshold = tallies()->high_byte << low_bits;
    if (low_bits)
      threshold += find_rank(tallies()->low_bins[threadIdx.x], tallies()->low_rank,
                             &shared_memory<Shared>()->rooms)
                       .bin;
    const int count = gather(job.peaks);
    for (int i = threadIdx.x; i < count; i += threads)
      gray_settle(&job, pixel_of(i), threshold, highest);
  }
};

struct Thin : BitStep {
  static constexpr int resident_blocks = 4; /* with more, it would spill registers */
  struct Shared : BitStep::Shared {
    uint32_t staying[group_words];
  };

  __device__ void operator()() const {
    Shared *shared = shared_memory<Shared>();
    shared->staying[threadIdx.x] = 0;
    const int count = gather(job.centres);
    for (int i = threadIdx.x; i < count; i += threads)
      if (gray_centre_stays(&job, pixel_of(i)))
        atomicAdd(&shared->staying[bit(i) / 32], 1U << bit(i) % 32);
    __syncthreads();
    const uint32_t word = shared->staying[threadIdx.x];
    if (has_word())
      job.peaks[thread_x()] = word;
    const uint32_t total = across_block((uint32_t)__popc(word), 0U, shared->rooms.total, Add{});
    if (threadIdx.x == 0) {
      groups()[block_x()] = total;
      atomicAdd(&tallies()->batches[block_x() / group_words], total);
    }
  }
};

/* Sixteen lanes measure each spot. The list is across the link, so it is written in whole runs. */
struct List : BitStep {
  static constexpr int team = 16, teams = threads / team;
  struct Shared : BitStep::Shared {
    alignas(16) GraySpot spots[teams];
  };

  __device__ uint32_t count_earlier_spots() const {
    const int batch = block_x() / group_words, group = batch * group_words + (int)threadIdx.x;
    uint32_t count = group < block_x() ? groups()[group] : 0;
    for (int i = threadIdx.x; i < batch; i += threads)
      count += tallies()->batches[i];
    return across_block(count, 0U, shared_memory<Shared>()->rooms.total, Add{});
  }

  __device__ static GraySpot across_team(GraySpot spot) {
#pragma unroll
    for (int bit = team / 2; bit > 0; bit /= 2) {
      const GraySpot other =
          by_words(spot, [bit](uint32_t word) { return __shfl_xor_sync(whole_warp, word, bit); });
      spot = {spot.sum_x + other.sum_x, spot.sum_y + other.sum_y,
              spot.sum_squares + other.sum_squares, spot.mass + other.mass,
              max(spot.signal, other.signal)};
    }
    return spot;
  }

  __device__ void operator()() const {
    Shared *shared = shared_memory<Shared>();
    const int count = gather(job.peaks);
    const bool is_last = blockIdx.x == gridDim.x - 1;
    if (count == 0 && !is_last)
      return;
    const uint32_t earlier = count_earlier_spots();
    if (is_last && threadIdx.x == 0)
      *job.list = {earlier + count, tallies()->highest, {}};
    const int own = (int)threadIdx.x / team, lane = (int)threadIdx.x % team;
    for (int first = 0; first < count; first += teams) {
      const GraySpot spot = across_team(
          first + own < count ? gray_measure_spot(&job, pixel_of(first + own), lane, team)
                              : GraySpot{});
      __syncthreads();
      if (lane == 0)
        shared->spots[own] = spot;
      __syncthreads();
      if (threadIdx.x * sizeof(uint4) < min(count - first, (int)teams) * sizeof spot)
        ((uint4 *)(gray_spots_of(job.list) + earlier + first))[threadIdx.x] =
            ((const uint4 *)shared->spots)[threadIdx.x];
    }
  }
};

template <typename Step> void launch_on_groups(GrayRunner *runner, const GraySpotSearch &job) {
  launch(runner,
         {gray_div_up(gray_spot_words(&job), group_words), 1, dim3(Step::threads),
          sizeof(typename Step::Shared)},
         Step{{{job}}});
}

} // namespace

void GRAY_VARIANT(spot_list)(GrayRunner *runner, const GrayPlane *dilated,
                             const GraySpotSearch *job) {
  const int blocks = gray_min(gray_div_up(4 * gray_spot_words(job), MarkPeaks::threads),
                              6 * gray_cuda_runner(runner)->device->multiprocessors);
  launch(runner, {blocks, 1, dim3(MarkPeaks::threads), sizeof(MarkPeaks::Shared)},
         MarkPeaks{{*job}, (const Octet *)dilated->data});
  launch_on_groups<Settle>(runner, *job);
  launch_on_groups<Thin>(runner, *job);
  launch_on_groups<List>(runner, *job);
}
