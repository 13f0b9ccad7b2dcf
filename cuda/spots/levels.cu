/* The band, and then its levels and their running sums. */
#include "cuda/spots/tallies.cuh"

namespace {

/* Reads four columns, of which any may be outside the frame and then repeat its edge. */
struct Columns {
  GrayView<const QuadPacket> src;
  int quad;
  uint32_t selectors[quad_words], inside[quad_words], flip;

  __device__ Columns(GrayView<const QuadPacket> src, ByteOrder order, int x, int width, bool invert)
      : src(src), quad(gray_clamp(x, 0, width - 1) / 4), selectors{}, inside{},
        flip(invert ? ~0U : 0) {
#pragma unroll
    for (int i = 0; i < 4; i++) {
      const uint32_t from = gray_clamp(x + i, 0, width - 1) % 4;
      const uint32_t bytes = DEPTH == 8 ? from : (0x10 + 0x22 * from) ^ (order.flip & 0xff);
      selectors[i / word_pixels] |= bytes << i % word_pixels * DEPTH / 2;
      if (x + i >= 0 && x + i < width)
        inside[i / word_pixels] |= (uint32_t)PIXEL_MAX << i % word_pixels * DEPTH;
    }
  }

  /* Apart from its use, so that a thread need not wait for it. */
  __device__ QuadPacket load(int y) const { return src(quad, gray_clamp(y, 0, src.height - 1)); }

  __device__ QuadPacket repeated(QuadPacket loaded) const {
    QuadPacket result;
#pragma unroll
    for (int i = 0; i < quad_words; i++)
      result.word[i] =
          __byte_perm(loaded.word[0], loaded.word[quad_words - 1], selectors[i]) ^ flip;
    return result;
  }

  __device__ QuadPacket zero_outside(QuadPacket loaded, int y) const {
    QuadPacket result = repeated(loaded);
#pragma unroll
    for (int i = 0; i < quad_words; i++)
      result.word[i] &= y >= 0 && y < src.height ? inside[i] : 0;
    return result;
  }

  __device__ void add(QuadPacket loaded, uint32_t times, uint32_t (&sums)[4]) const {
    uint32_t pixels[4];
    unpack(repeated(loaded), {}, pixels);
#pragma unroll
    for (int i = 0; i < 4; i++)
      sums[i] += times * pixels[i];
  }
};

/* A thread takes four columns down a strip of rows, and the block filters each row along. The
 * threads of the halo on each side give no output. */
struct Filter : SpotStep {
  static constexpr int threads = 256, resident_blocks = 4;
  struct Shared {
    uint4 blurred[threads];
    uint32_t running[4][threads]; /* by a column's place in its quad, which spares the banks */
    uint32_t room[warp_lanes];
  };

  GrayView<const QuadPacket> src;
  ByteOrder order;
  int halo, strip; /* in threads, and in rows */

  __device__ void share(const QuadPacket (&window)[GRAY_BLUR_TAPS],
                        const uint32_t (&sums)[4]) const {
    Shared *shared = shared_memory<Shared>();
    uint32_t running[4], blurred[4];
#pragma unroll
    for (int i = 0; i < 4; i++)
      running[i] = gray_divide(sums[i], job.by_box) + (i ? running[i - 1] : 0);
    /* Its barrier also waits for the readers of the last row. */
    const uint32_t before = sum_up_to_thread(running[3], shared->room) - running[3];
#pragma unroll
    for (int i = 0; i < 4; i++) {
      uint32_t column[GRAY_BLUR_TAPS];
#pragma unroll
      for (int tap = 0; tap < GRAY_BLUR_TAPS; tap++) {
        uint32_t pixels[4];
        unpack(window[tap], {}, pixels);
        column[tap] = pixels[i];
      }
      blurred[i] = gray_blur_down(column);
      shared->running[i][threadIdx.x] = before + running[i];
    }
    shared->blurred[threadIdx.x] = {blurred[0], blurred[1], blurred[2], blurred[3]};
    __syncthreads();
  }

  __device__ uint32_t running_sum(int dx) const {
    return shared_memory<Shared>()->running[dx & 3][(int)threadIdx.x + (dx >> 2)];
  }

  /* Returns the highest. */
  __device__ uint32_t filter_along(int x, int y) const {
    const uint4 *own = shared_memory<Shared>()->blurred + threadIdx.x;
    const uint4 a = own[-1], b = own[0], c = own[1];
    const uint32_t blurred[] = {a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w, c.x, c.y, c.z, c.w};
    const int reach = job.box / 2;
    uint32_t band[4];
#pragma unroll
    for (int i = 0; i < 4; i++) {
      const uint32_t box_sum = running_sum(i + reach) - running_sum(i - reach - 1);
      const uint32_t value = gray_band(blurred + i, box_sum, job.by_box, job.least_band);
      band[i] = x + i < job.width ? value : 0;
    }
    *(uint4 *)&job.sums[y * job.pitch + x] = {band[0], band[1], band[2], band[3]};
    return max(max(band[0], band[1]), max(band[2], band[3]));
  }

  __device__ void operator()() const {
    const int inner = (int)blockDim.x - 2 * halo, place = (int)threadIdx.x - halo;
    const int x = 4 * (block_x() * inner + place);
    const int top = block_y() * strip, bottom = min(top + strip, job.height);
    const int reach = job.box / 2;
    const Columns columns(src, order, x, job.width, job.invert);
    QuadPacket window[GRAY_BLUR_TAPS];
#pragma unroll
    for (int tap = 1; tap < GRAY_BLUR_TAPS; tap++) {
      const int y = top + tap - GRAY_BLUR_REACH - 1;
      window[tap] = columns.zero_outside(columns.load(y), y);
    }
    uint32_t sums[4] = {};
#pragma unroll 4
    for (int y = top - reach; y < top + reach; y++)
      columns.add(columns.load(y), 1, sums);

    uint32_t highest = 0;
    QuadPacket next = columns.load(top + GRAY_BLUR_REACH), entering = columns.load(top + reach);
    for (int y = top; y < bottom; y++) {
#pragma unroll
      for (int tap = 1; tap < GRAY_BLUR_TAPS; tap++)
        window[tap - 1] = window[tap];
      window[GRAY_BLUR_TAPS - 1] = columns.zero_outside(next, y + GRAY_BLUR_REACH);
      columns.add(entering, 1, sums);
      const QuadPacket leaving = columns.load(y - reach);
      next = columns.load(y + 1 + GRAY_BLUR_REACH);
      entering = columns.load(y + 1 + reach);
      share(window, sums);
      if (place >= 0 && place < inner && x < job.pitch)
        highest = max(highest, filter_along(x, y));
      columns.add(leaving, ~0U, sums);
    }
    highest = across_warp(highest, [](uint32_t a, uint32_t b) { return max(a, b); });
    if (threadIdx.x % warp_lanes == 0 && highest)
      atomicMax(&tallies()->highest, highest);
  }
};

/* A warp goes along each row, with eight pixels to a lane. */
struct Scale : SpotStep {
  static constexpr int threads = 128, rows = threads / warp_lanes;
  struct alignas(16) Sums {
    uint32_t at[8];
  };

  __device__ Sums load(int x, int y) const {
    return x < job.pitch ? *(const Sums *)&job.sums[y * job.pitch + x] : Sums{};
  }

  /* The sum over the row's earlier lanes and steps. */
  __device__ static uint32_t sum_before(uint32_t own, uint32_t &carried) {
    const uint32_t so_far = carried + sum_up_to_lane(own);
    carried = __shfl_sync(whole_warp, so_far, warp_lanes - 1);
    return so_far - own;
  }

  __device__ void scale_row(int y) const {
    constexpr int step = 8 * warp_lanes;
    const int start = (int)threadIdx.x % warp_lanes * 8;
    Sums next = load(start, y);
    const GrayBandScale scale = gray_band_scale(tallies()->highest);
    uint32_t carried_once = 0, carried_twice = 0;
    for (int x = start; x - start < job.pitch; x += step) {
      Sums sums = next;
      next = load(x + step, y);
      Octet levels = {};
      uint32_t once = 0, twice = 0;
#pragma unroll
      for (int i = 0; i < 8; i++) {
        const uint32_t level = gray_band_level(sums.at[i], scale);
        if (level)
          shared_memory<BlockBins>()->count(level >> low_bits);
        levels.word[i / word_pixels] |= level << i % word_pixels * DEPTH;
        sums.at[i] = twice += once += level;
      }
      once = sum_before(once, carried_once);
      twice = sum_before(twice + 8 * once, carried_twice);
#pragma unroll
      for (int i = 0; i < 8; i++)
        sums.at[i] += twice += once;
      if (x < job.pitch) {
        *(Sums *)&job.sums[y * job.pitch + x] = sums;
        ((Octet *)job.levels)[(y * job.pitch + x) / 8] = levels;
      }
    }
  }

  __device__ void operator()() const {
    shared_memory<BlockBins>()->clear();
    const int y = block_x() * rows + (int)threadIdx.x / warp_lanes;
    if (y < job.height)
      scale_row(y);
    shared_memory<BlockBins>()->hand_in(tallies()->high_bins);
  }
};

} // namespace

void GRAY_VARIANT(spot_levels)(GrayRunner *runner, const GrayPlane *src,
                               const GraySpotSearch *job) {
  const int quads = job->pitch / 4, halo = gray_div_up(job->box / 2 + 1, 4);
  const int threads = gray_min((int)gray_round_up(quads + 2 * halo, warp_lanes), Filter::threads);
  const int across = gray_div_up(quads, threads - 2 * halo);
  /* As many strips as the device holds at once, unless each would be mostly its start. */
  const int resident = Filter::resident_blocks * gray_cuda_runner(runner)->device->multiprocessors;
  const int strip =
      gray_max(gray_div_up(job->height, gray_max(resident / across, 1)), 2 + job->box / 8);
  gray_cuda_clear(runner, job->tallies, sizeof(Tallies));
  launch(runner, {across, gray_div_up(job->height, strip), dim3(threads), sizeof(Filter::Shared)},
         Filter{{*job}, view_of<const QuadPacket>(*src), order_of(*src), halo, strip});
  launch(runner,
         {gray_div_up(job->height, Scale::rows), 1, dim3(Scale::threads), sizeof(BlockBins)},
         Scale{{*job}});
}
