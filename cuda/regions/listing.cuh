/* Listing. A step for one team needs no launch: the last block to finish the step before it carries
 * on. */
#pragma once

#include "cuda/regions/steps.cuh"

#include <type_traits>

namespace {

/* True in the one block that gets here last, which then sees all that the others wrote. The counter
 * wraps to 0 for the next step. `answer` is in shared memory. */
__device__ inline bool finishes_last(const GrayLabelling &job, bool *answer) {
  __syncthreads();
  if (threadIdx.x == 0) {
    const uint32_t others = gridDim.x * gridDim.y * gridDim.z - 1;
    __threadfence();
    *answer = atomicInc(&job.census->blocks_done, others) == others;
    if (*answer)
      __threadfence();
  }
  __syncthreads();
  return *answer;
}

struct Tally : GrayTally {
  __device__ Tally operator+(GrayTally other) const {
    return {{larger + other.larger, tied + other.tied}};
  }
};

struct Ranking : GroupStep {
  struct Shared {
    uint32_t room[2 * warp_lanes]; /* for sums over the block, which expect it first */
    uint32_t total;
    bool last;
  };

  /* Tallies the group, and returns the counts of the words before this one. */
  __device__ uint32_t tally(uint32_t own) const {
    const uint32_t so_far = sum_up_to_thread(own, shared_memory<uint32_t>());
    if (threadIdx.x == threads - 1) {
      job.tallies[block_x()] = gray_tally_of(so_far);
      shared_memory<Shared>()->total = so_far;
    }
    return so_far - own;
  }

  /* Each thread has a stretch of the groups. Returns the regions up to the end of that. */
  __device__ uint32_t scan() const {
    const int stretch = gray_div_up((int)gridDim.x, threads);
    const int first = (int)threadIdx.x * stretch, end = gray_min(first + stretch, (int)gridDim.x);
    Tally own = {};
    for (int group = first; group < end; group++)
      own = own + job.tallies[group];
    const GrayTally so_far = sum_up_to_thread(own, shared_memory<Tally>());
    GrayTally before = so_far;
    for (int group = end - 1; group >= first; group--) {
      before = {before.larger - job.tallies[group].larger, before.tied - job.tallies[group].tied};
      job.tallies[group] = before;
    }
    return so_far.larger + so_far.tied;
  }
};

/* Takes the census and chooses the cut. Most frames need none, so it also ranks as if all regions
 * were listed. */
struct RankAll : Ranking {
  struct Shared : Ranking::Shared {
    uint32_t small[GRAY_LARGE_AREA];
  };

  bool clears_list;

  __device__ void conclude() const {
    Shared *shared = shared_memory<Shared>();
    const uint32_t so_far = scan();
    if (threadIdx.x == threads - 1)
      shared->total = so_far;
    __syncthreads();
    const uint32_t count = shared->total;
    uint4 *words = (uint4 *)job.list;
    const size_t bytes = gray_region_list_bytes(clears_list ? min(count, job.most_listed) : 0);
    for (size_t i = sizeof *job.list / sizeof *words + threadIdx.x; i < bytes / sizeof *words;
         i += threads)
      words[i] = {};
    gray_choose_cut(&job, count, threadIdx.x, threads);
  }

  __device__ void operator()() const {
    Shared *shared = shared_memory<Shared>();
#pragma unroll
    for (int first = 0; first < GRAY_LARGE_AREA; first += threads)
      shared->small[first + threadIdx.x] = 0;
    __syncthreads();
    const uint32_t before = tally(exists() ? gray_take_census(&job, thread_x(), shared->small) : 0);
    __syncthreads();
    if (exists() && shared->total <= job.most_listed)
      gray_rank(&job, thread_x(), GrayCut{}, before, true);
#pragma unroll
    for (int first = 0; first < GRAY_LARGE_AREA; first += threads)
      if (const uint32_t count = shared->small[first + threadIdx.x])
        atomicAdd(&job.census->small[first + threadIdx.x], count);
    if (finishes_last(job, &shared->last))
      conclude();
  }
};

struct RankAgainstCut : Ranking {
  __device__ void operator()() const {
    const GrayCut cut = job.census->cut;
    if (cut.area == 0)
      return;
    const uint32_t before = tally(exists() ? gray_rank(&job, thread_x(), cut, 0, false) : 0);
    if (exists())
      gray_rank(&job, thread_x(), cut, before, true);
    if (finishes_last(job, &shared_memory<Shared>()->last))
      scan();
  }
};

struct BoxSums {
  using Part = GrayRegion;

  __device__ static void join(Part *to, const Part &part) { gray_region_add(to, &part); }

  /* A tile's sums fit in their low words, and shared memory has no quick way to add wider ones. */
  template <bool in_tile> __device__ static void add(Part *to, const Part &part) {
    static_assert(64ULL * tile_cells * GRAY_MAX_SIDE <= UINT32_MAX, "a tile's sums need 64 bits");
    using Sum = std::conditional_t<in_tile, uint32_t, unsigned long long>;
    atomicAdd((Sum *)&to->sum_x, (Sum)part.sum_x);
    atomicAdd((Sum *)&to->sum_y, (Sum)part.sum_y);
    atomicAdd(&to->area, part.area);
    atomicMax(&to->right, part.right);
    atomicMax(&to->bottom, part.bottom);
    atomicMax(&to->from_left, part.from_left);
    atomicMax(&to->from_top, part.from_top);
  }
};

/* Parts of a region are gathered in a thread, then in the block. Otherwise one large region would
 * have the whole device queueing at one address. */
template <typename Sums> struct Gathering {
  using Part = typename Sums::Part;
  static constexpr int cached = tile_cells;
  struct Shared {
    Part parts[cached];
    uint32_t places[cached];
  };

  Part *table;

  __device__ void open() const {
    Shared *cache = shared_memory<Shared>();
    if (threadIdx.x < cached) {
      cache->parts[threadIdx.x] = {};
      cache->places[threadIdx.x] = GRAY_UNLISTED;
    }
    __syncthreads();
  }

  __device__ void gather(uint32_t place, const Part &part) const {
    if (place == GRAY_UNLISTED)
      return;
    Shared *cache = shared_memory<Shared>();
    const uint32_t slot = place % cached;
    const uint32_t owner = atomicCAS(&cache->places[slot], GRAY_UNLISTED, place);
    if (owner == GRAY_UNLISTED || owner == place)
      Sums::template add<true>(&cache->parts[slot], part);
    else
      Sums::template add<false>(&table[place], part);
  }

  /* Makes a thread's part that of the region at `place`, unless there is no such place. */
  __device__ bool hold(uint32_t place, uint32_t *held, Part *part) const {
    if (place != GRAY_UNLISTED && place != *held) {
      gather(*held, *part);
      *part = {};
      *held = place;
    }
    return place != GRAY_UNLISTED;
  }

  /* If many lanes have the same region as the first that has any, they go in together. */
  __device__ void gather_warp(uint32_t place, Part part) const {
    const uint32_t holders = __ballot_sync(whole_warp, place != GRAY_UNLISTED);
    if (!holders)
      return;
    const int leader = lowest_bit(holders);
    const bool joins = place == __shfl_sync(whole_warp, place, leader);
    if (count_bits(__ballot_sync(whole_warp, joins)) > warp_lanes / 4) {
      const Part joined = across_warp(joins ? part : Part{}, [](Part a, const Part &b) {
        Sums::join(&a, b);
        return a;
      });
      if ((int)threadIdx.x % warp_lanes == leader)
        part = joined;
      else if (joins)
        place = GRAY_UNLISTED;
    }
    gather(place, part);
  }

  __device__ void close() const {
    const Shared *cache = shared_memory<Shared>();
    __syncthreads();
    if (threadIdx.x < cached && cache->places[threadIdx.x] != GRAY_UNLISTED)
      Sums::template add<false>(&table[cache->places[threadIdx.x]], cache->parts[threadIdx.x]);
  }
};

/* Measures the listed regions, and sends the list to the host. */
struct Measure : TileStep {
  using Cache = Gathering<BoxSums>;
  struct Shared : Cache::Shared {
    bool last;
  };

  GrayRegionList *report;

  __device__ void measure(Cache cache, GrayRowWords strip, GrayCut cut) const {
    GrayRegion part = {};
    uint32_t held = GRAY_UNLISTED;
    while (strip.upper | strip.lower) {
      int node;
      const GrayRowWords pixels = gray_take_run(&job, &strip, &node);
      if (!cache.hold(gray_place(&job, cut, job.parents[job.parents[node]]), &held, &part))
        continue;
      const GrayRegion run = gray_run_region(x(), y(), pixels);
      gray_region_add(&part, &run);
    }
    cache.gather_warp(held, part);
  }

  __device__ void send() const {
    constexpr int batch = 4; /* loads in flight */
    const int step = (int)blockDim.x;
    const uint4 *from = (const uint4 *)job.list;
    const int words = (int)(gray_region_list_bytes(job.list->listed) / sizeof *from);
    for (int first = (int)threadIdx.x; first < words; first += batch * step) {
      uint4 held[batch];
#pragma unroll
      for (int i = 0; i < batch; i++)
        held[i] = from[min(first + i * step, words - 1)];
#pragma unroll
      for (int i = 0; i < batch; i++)
        if (first + i * step < words)
          ((uint4 *)report)[first + i * step] = held[i];
    }
  }

  __device__ void operator()() const {
    const GrayRowWords strip = exists() ? gray_strip(&job, x(), y()) : GrayRowWords{};
    const GrayCut cut = job.census->cut;
    const Cache cache = {gray_regions_of(job.list)};
    cache.open();
    measure(cache, own_runs(strip), cut);
    cache.close();
    if (finishes_last(job, &shared_memory<Shared>()->last))
      send();
  }
};

} // namespace
