/* The kernels of a survey. */
#pragma once

#include "cuda/device/packet.cuh"
#include "cuda/regions/listing.cuh"
#include "cuda/regions/survey_steps.cuh"

namespace {

struct ClaimOpen : TableStep {
  __device__ void operator()() const {
    for (uint32_t pair = member(); pair < 2 * (uint32_t)survey.pairs; pair += members())
      gray_claim_open(&job, &survey, (int)pair);
  }
};

/* Each group takes as many places as it has candidates. */
struct PlaceCandidates : GroupStep {
  struct Shared {
    uint32_t room[warp_lanes];
    uint32_t first;
  };

  __device__ void operator()() const {
    Shared *shared = shared_memory<Shared>();
    const uint32_t own = exists() ? gray_rank(&job, thread_x(), GrayCut{}, 0, false) : 0;
    const uint32_t so_far = sum_up_to_thread(own, shared->room);
    if (threadIdx.x == threads - 1)
      shared->first = so_far ? atomicAdd(&job.census->candidates, so_far) : 0;
    __syncthreads();
    if (exists())
      gray_rank(&job, thread_x(), GrayCut{}, shared->first + so_far - own, true);
  }
};

struct ClearSurvey : TableStep {
  __device__ void operator()() const { gray_clear_survey(&survey, member(), members()); }
};

struct SendSurvey : TableStep {
  GraySurveyReport report;
  __device__ void operator()() const {
    gray_send_survey(&job, &survey, &report, member(), members());
  }
};

struct AllSums {
  using Part = GrayRegionSums;

  __device__ static void join(Part *to, const Part &part) { gray_region_sums_add(to, &part); }

  /* Shared memory has no quick way to add 64 bits, so there the carry is passed on by hand. */
  template <bool in_tile> __device__ static void add_wide(unsigned long long *to, uint64_t value) {
    if constexpr (in_tile) {
      uint32_t *words = (uint32_t *)to;
      const uint32_t low = (uint32_t)value;
      const uint32_t high = (uint32_t)(value >> 32) + (low && atomicAdd(words, low) > ~low);
      if (high)
        atomicAdd(words + 1, high);
    } else if (value) {
      atomicAdd(to, (unsigned long long)value);
    }
  }

  template <bool in_tile> __device__ static void add(Part *to, const Part &part) {
    BoxSums::add<in_tile>(&to->region, part.region);
    add_wide<in_tile>(&to->shape.xx, part.shape.xx);
    add_wide<in_tile>(&to->shape.xy, part.shape.xy);
    add_wide<in_tile>(&to->shape.yy, part.shape.yy);
    /* Neither count reaches 2^32, so the two are added as one. */
    add_wide<in_tile>((unsigned long long *)&to->shape.sides,
                      (uint64_t)part.shape.corners << 32 | part.shape.sides);
    add_wide<in_tile>(&to->levels.sum, part.levels.sum);
    add_wide<in_tile>(&to->levels.squares, part.levels.squares);
    add_wide<in_tile>(&to->levels.x, part.levels.x);
    add_wide<in_tile>(&to->levels.y, part.levels.y);
    if (part.levels.peak > (in_tile ? *(volatile unsigned long long *)&to->levels.peak : 0))
      atomicMax(&to->levels.peak, part.levels.peak);
    if (part.levels.darkness)
      atomicMax(&to->levels.darkness, part.levels.darkness);
    atomicMax(&to->levels.root, part.levels.root);
  }
};

/* As Measure, with every sum. That takes too many registers for more than one hand. */
struct Survey : TileStep {
  static constexpr int threads = tile_cells, resident_blocks = 2;
  using Cache = Gathering<AllSums>;

  GraySurvey survey;
  GrayView<const WidePacket> levels;
  ByteOrder order;

  /* It reads only the packets that have some of the pixels. */
  __device__ void add_levels(GrayLevelSums *to, int row, uint32_t bits) const {
    if (!bits)
      return;
    const WidePacket *packets = &levels(x() * (32 / packet_pixels), row);
    GrayWordLevels word = {};
    for (int p = lowest_bit(bits) / packet_pixels; p <= highest_bit(bits) / packet_pixels; p++) {
      const WidePacket packet = packets[p];
      const uint32_t on = bits >> p * packet_pixels;
#pragma unroll
      for (int i = 0; i < packet_pixels; i++)
        gray_add_level(&word,
                       order.reorder(packet.word[i / word_pixels]) >> i % word_pixels * DEPTH &
                           PIXEL_MAX,
                       (uint32_t)(p * packet_pixels + i), 0 - (on >> i & 1));
    }
    gray_add_word_levels(to, x(), row, word);
  }

  __device__ void measure(Cache cache, GrayRowWords strip) const {
    const GrayCut cut = job.census->cut;
    const bool has_shape = survey.measures & GRAY_SHAPE && strip.upper | strip.lower;
    const GrayStripSides sides = has_shape ? gray_strip_sides(&job, x(), y()) : GrayStripSides{};
    GrayRegionSums part = {};
    uint32_t held = GRAY_UNLISTED;
    while (strip.upper | strip.lower) {
      int node;
      const GrayRowWords pixels = gray_take_run(&job, &strip, &node);
      const int root = root_of(&job, node);
      if (!cache.hold(gray_survey_place(&job, &survey, cut, root), &held, &part))
        continue;
      gray_add_run(&part, &job, &survey, x(), y(), pixels, &sides, root);
      if (survey.measures & GRAY_INTENSITY) {
        add_levels(&part.levels, y(), pixels.upper);
        add_levels(&part.levels, y() + 1, pixels.lower);
      }
    }
    cache.gather_warp(held, part);
  }

  __device__ void operator()() const {
    if (gray_survey_rows(&survey) == 0)
      return;
    const GrayRowWords strip = exists() ? gray_strip(&job, x(), y()) : GrayRowWords{};
    const Cache cache = {survey.table};
    cache.open();
    measure(cache, strip);
    cache.close();
  }
};

} // namespace
