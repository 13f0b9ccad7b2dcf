/* Bad pixels: those that are listed, and those that stand out from their median. */
#include "core/divisor.h"
#include "cuda/device/generate.cuh"
#include "cuda/device/reduce.cuh"
#include "ops/sensor/kernels.h"

namespace {

/* Specks */

/* A thread for each speck. */
struct Specks {
  static constexpr int threads = 256;
  GrayPlane src, dst;
  GraySpecks specks;

  __device__ void mend(uint32_t index) const {
    const GrayBadPixel speck = specks.pixels[index];
    gray_set_level(&dst, speck.x, speck.y - specks.top, gray_speck_level(&src, speck, specks.top));
  }

  __device__ void operator()() const {
    const uint32_t index = specks.starts[0] + thread_x();
    if (index < specks.starts[src.height])
      mend(index);
  }
};

/* A block copies a few whole rows and then, if it `mends`, their specks: one launch does both. */
struct Rows : Specks {
  static constexpr int loads = 4;
  GrayView<WidePacket> from, to;
  ByteOrder order;
  int rows; /* for each block */
  GrayDivisor by_packets;
  bool mends;

  __device__ void copy(int top, int count) const {
    for (int first = (int)threadIdx.x; first < count; first += loads * threads) {
      WidePacket held[loads];
      int xs[loads], ys[loads];
#pragma unroll
      for (int i = 0; i < loads; i++) {
        const int index = gray_min(first + i * threads, count - 1);
        const int row = (int)gray_divide(index, by_packets);
        held[i] = from(xs[i] = index - row * from.width, ys[i] = top + row);
      }
#pragma unroll
      for (int i = 0; i < loads; i++) {
#pragma unroll
        for (uint32_t &word : held[i].word)
          word = order.reorder(word);
        if (first + i * threads < count)
          to(xs[i], ys[i]) = held[i];
      }
    }
  }

  __device__ void operator()() const {
    const int top = block_x() * rows, bottom = gray_min(top + rows, src.height);
    const uint32_t first = specks.starts[top], end = specks.starts[bottom];
    copy(top, (bottom - top) * from.width);
    if (first == end || !mends)
      return;
    __syncthreads();
    for (uint32_t i = first + threadIdx.x; i < end; i += threads)
      mend(i);
  }
};

/* Blots */

/* Builds the wavelet matrix. Each warp has a stretch of the rim, and a layer takes two steps: all
 * warps count their zeros, and then each knows where its levels go. One block can take every step
 * in one launch, where several need a launch for each. */
struct Layers {
  static constexpr int threads = 1024, block_warps = threads / warp_lanes, most_blocks = 32;
  static constexpr int batch = 4; /* words that a warp reads at once */
  static constexpr int steps = 2 * DEPTH;
  GrayPlane src;
  GrayBlots blots;
  GrayLayerWord *layers;
  pixel *levels; /* twice the rim, for layers to use in turn */
  int *counts;   /* for each warp */
  int warps = 0, stretch = 0, first_step = 0, end_step = 0;

  __device__ int warp() const { return thread_x() / warp_lanes; }
  __device__ int lane() const { return (int)threadIdx.x % warp_lanes; }
  __device__ pixel *levels_of(int layer) const { return levels + layer % 2 * blots.rim_count; }

  /* Beyond the rim, levels have no zeros. */
  __device__ void load(int layer, int word, uint32_t (&held)[batch]) const {
#pragma unroll
    for (int i = 0; i < batch; i++) {
      const int index = (word + i) * warp_lanes + lane();
      held[i] = index >= blots.rim_count ? (pixel)PIXEL_MAX
                : layer == 0             ? gray_rim_level(&src, &blots, index)
                                         : levels_of(layer)[index];
    }
  }

  __device__ void count(int layer) const {
    int zeros = 0;
    for (int word = warp() * stretch; word < (warp() + 1) * stretch; word += batch) {
      uint32_t held[batch];
      load(layer, word, held);
#pragma unroll
      for (const uint32_t level : held)
        zeros += ~level >> (DEPTH - 1 - layer) & 1;
    }
    zeros = across_warp(zeros, Add{});
    if (lane() == 0)
      counts[warp()] = zeros;
  }

  __device__ void split(int layer) const {
    int before = 0, all = 0;
    for (int other = lane(); other < warps; other += warp_lanes) {
      all += counts[other];
      before += other < warp() ? counts[other] : 0;
    }
    all = across_warp(all, Add{});
    before = across_warp(before, Add{});
    const int words = gray_layer_words(&blots);
    for (int word = warp() * stretch; word < (warp() + 1) * stretch; word += batch) {
      uint32_t held[batch];
      load(layer, word, held);
#pragma unroll
      for (int i = 0; i < batch; i++) {
        const int index = (word + i) * warp_lanes + lane();
        const bool is_zero = !(held[i] >> (DEPTH - 1 - layer) & 1);
        const uint32_t zeros = __ballot_sync(whole_warp, is_zero);
        const int earlier = before + __popc(zeros & ((1U << lane()) - 1));
        if (lane() == 0 && word + i < words)
          layers[layer * words + word + i] = {zeros, (uint32_t)before};
        if (index < blots.rim_count)
          levels_of(layer + 1)[is_zero ? earlier : all + index - earlier] = (pixel)held[i];
        before += __popc(zeros);
      }
    }
  }

  __device__ void operator()() const {
    for (int step = first_step; step < end_step; step++) {
      step % 2 ? split(step / 2) : count(step / 2);
      __syncthreads();
    }
  }
};

void build_layers(GrayRunner *runner, Layers kernel) {
  constexpr int block_words = 1024; /* that take about as long as the launches that they save */
  const int words = gray_layer_words(&kernel.blots);
  const int blocks =
      words <= block_words
          ? 1
          : gray_min(gray_div_up(words, Layers::block_warps * Layers::batch), Layers::most_blocks);
  const int block_warps = gray_min(gray_div_up(words, Layers::batch), Layers::block_warps);
  kernel.warps = blocks * block_warps;
  kernel.stretch = (int)gray_round_up(gray_div_up(words, kernel.warps), Layers::batch);
  while (kernel.end_step < Layers::steps) {
    kernel.first_step = kernel.end_step;
    kernel.end_step += blocks == 1 ? Layers::steps : 1;
    launch(runner, {blocks, 1, dim3(block_warps * warp_lanes)}, kernel);
  }
}

struct Blots {
  static constexpr int threads = 128;
  GrayPlane src, dst;
  GrayBlots blots;
  const GrayLayerWord *layers;

  __device__ void operator()() const {
    if (thread_x() >= blots.count)
      return;
    const GrayBadPixel bad = blots.pixels[thread_x()];
    gray_set_level(&dst, bad.x, bad.y,
                   gray_median_of_runs(&src, &blots, layers, gray_ring_runs(&src, &blots, bad)));
  }
};

/* Outliers */

constexpr int pairs = 4;
using Octet = Pack<pixel, 2 * pairs>;

/* Eight pixels, two to a word. */
struct Lanes {
  uint32_t pair[pairs];
};

__device__ inline Lanes lower(Lanes a, const Lanes &b) {
#pragma unroll
  for (int i = 0; i < pairs; i++)
    a.pair[i] = lower(a.pair[i], b.pair[i]);
  return a;
}

__device__ inline Lanes higher(Lanes a, const Lanes &b) {
#pragma unroll
  for (int i = 0; i < pairs; i++)
    a.pair[i] = higher(a.pair[i], b.pair[i]);
  return a;
}

struct MedianColumn {
  Pixels src;
  Octet::View from, dst;
  ByteOrder dst_order;
  uint32_t hot, dead; /* the limits, as pairs */
  int x;              /* in octets */

  __device__ Lanes own(int y) const {
    Octet octet;
    octet.load(from, x, y);
    Lanes lanes;
#pragma unroll
    for (int i = 0; i < pairs; i++)
      lanes.pair[i] = DEPTH == 8 ? __byte_perm(octet.word(i / 2), 0, i % 2 ? 0x4342 : 0x4140)
                                 : src.order.reorder(octet.word(i % Octet::words));
    return lanes;
  }
};

__device__ inline void median_load(const MedianColumn *column, int y, int, Lanes *row) {
  y = gray_clamp(y, 0, column->from.height - 1);
  const int left = column->x * 2 * pairs, last = column->src.view.width - 1;
  const Lanes own = row[1] = column->own(y);
  const uint32_t before = (uint32_t)column->src(gray_max(left - 1, 0), y) << 16;
  const uint32_t after = column->src(gray_min(left + 2 * pairs, last), y);
#pragma unroll
  for (int i = 0; i < pairs; i++) {
    const int to_last = last - left - 2 * i; /* the row's last pixel is its own right neighbour */
    row[0].pair[i] = __byte_perm(i ? own.pair[gray_max(i - 1, 0)] : before, own.pair[i], 0x5432);
    row[2].pair[i] = __byte_perm(own.pair[i], i + 1 < pairs ? own.pair[(i + 1) % pairs] : after,
                                 to_last == 0   ? 0x3210
                                 : to_last == 1 ? 0x3232
                                                : 0x5432);
  }
}

__device__ inline void median_store(const MedianColumn *column, int y, Lanes median) {
  if (y >= column->dst.height)
    return;
  Lanes levels = column->own(y);
#pragma unroll
  for (int i = 0; i < pairs; i++) {
    const uint32_t least = lower(levels.pair[i], median.pair[i]);
    const uint32_t excess = (higher(levels.pair[i] - least, column->hot) ^ column->hot) |
                            (higher(median.pair[i] - least, column->dead) ^ column->dead);
    const uint32_t is_bad = lower(excess, 0x10001U) * 0xffff;
    levels.pair[i] = (median.pair[i] & is_bad) | (levels.pair[i] & ~is_bad);
  }
  Octet octet;
#pragma unroll
  for (int i = 0; i < Octet::words; i++)
    octet.word(i) = DEPTH == 8 ? __byte_perm(levels.pair[2 * i % pairs],
                                             levels.pair[(2 * i + 1) % pairs], 0x6420)
                               : column->dst_order.reorder(levels.pair[i]);
  octet.store(column->dst, column->x, y);
}

#include "ops/smooth/median.h"

struct Outliers {
  static constexpr int threads = 128, rows = 4;
  MedianColumn all;

  __device__ void operator()() const {
    MedianColumn column = all;
    column.x = thread_x();
    const int top = thread_y() * rows;
    if (column.dst.contains(column.x, top))
      median_column(&column, 3, top, top + rows);
  }
};

} // namespace

void GRAY_VARIANT(mend_specks)(GrayRunner *runner, const GrayPlane *src, const GrayPlane *dst,
                               GraySpecks specks, bool copies) {
  const GrayView<WidePacket> from = view_of<WidePacket>(*src);
  const int rows = gray_max(Rows::threads * Rows::loads / from.width, 1);
  const Specks all = {*src, *dst, specks};
  /* The block with a dead row would take longer than a second launch. */
  const bool at_once = copies && gray_min(rows * specks.most_in_row, specks.count) <= Rows::threads;
  if (copies)
    launch(runner, {gray_div_up(src->height, rows), 1, dim3(Rows::threads)},
           Rows{all, from, view_of<WidePacket>(*dst), order_between(*src, *dst), rows,
                gray_divisor(from.width), at_once});
  if (!at_once)
    launch(runner, {gray_div_up(specks.count, Specks::threads), 1, dim3(Specks::threads)}, all);
}

void GRAY_VARIANT(mend_blots)(GrayRunner *runner, const GrayPlane *src, const GrayPlane *dst,
                              const GrayBlots *blots) {
  const int mark = runner->scratch_used;
  auto *layers = (GrayLayerWord *)gray_scratch(runner, sizeof(GrayLayerWord) * DEPTH *
                                                           gray_layer_words(blots));
  auto *levels = (pixel *)gray_scratch(runner, 2 * sizeof(pixel) * blots->rim_count);
  auto *counts =
      (int *)gray_scratch(runner, sizeof(int) * Layers::most_blocks * Layers::block_warps);
  if (layers && levels && counts) {
    build_layers(runner, {*src, *blots, layers, levels, counts});
    launch(runner, {gray_div_up(blots->count, Blots::threads), 1, dim3(Blots::threads)},
           Blots{*src, *dst, *blots, layers});
  }
  runner->scratch_used = mark;
}

void GRAY_VARIANT(mend_outliers)(GrayRunner *runner, const GrayPlane *src, const GrayPlane *dst,
                                 GrayOutliers limits) {
  const Outliers kernel = {{Pixels(*src), Octet::view(*src), Octet::view(*dst), order_of(*dst),
                            limits.hot * 0x10001U, limits.dead * 0x10001U, 0}};
  launch(runner,
         covering(kernel.all.dst.width, gray_div_up(dst->height, Outliers::rows), kernel.threads),
         kernel);
}
