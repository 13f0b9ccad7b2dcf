/* What the frame's edge reaches: the regions with a seed, where the seeds are the edge. */
#include "cuda/regions/seeded.cuh"
#include "ops/mask/kernels.h"

namespace {

/* A thread for each word. */
struct SeedBorder {
  static constexpr int threads = 256, packets = 32 / packet_pixels;
  GrayView<const WidePacket> src;
  GraySeeded job;
  int width;
  uint32_t flip;

  __device__ void operator()() const {
    const int x = thread_x(), y = thread_y();
    if (x >= job.labelling.row_words || y >= src.height)
      return;
    uint32_t bits = 0;
#pragma unroll
    for (int p = 0; p < packets; p++) {
      const WidePacket packet = src.clamped(x * packets + p, y);
#pragma unroll
      for (int i = 0; i < packet_pixels; i++)
        if (packet.word[i / word_pixels] & (uint32_t)PIXEL_MAX << i % word_pixels * DEPTH)
          bits |= 1U << (p * packet_pixels + i);
    }
    const int last = width - 1 - 32 * x, word = y * job.labelling.row_words + x;
    const uint32_t sides = (uint32_t)(x == 0) | (last < 32 ? 1U << last : 0);
    bits = (bits ^ flip) & ~0U >> gray_max(31 - last, 0);
    job.labelling.bits[word] = bits;
    job.seeds[word] = y == 0 || y == src.height - 1 ? bits : bits & sides;
  }
};

} // namespace

void GRAY_VARIANT(border)(GrayRunner *runner, const GrayPlane *src, const GrayPlane *dst,
                          GrayEdgeFlood border) {
  GraySeeded seeded;
  if (!gray_seeded_scratch(runner, src, border.diagonal, &seeded))
    return;
  launch(runner, covering(seeded.labelling.row_words, src->height, SeedBorder::threads),
         SeedBorder{view_of<const WidePacket>(*src), seeded, src->width, border.fills ? ~0U : 0});
  paint_seeded(runner, seeded, border.fills ? GRAY_PAINT_ALL_BUT_SEEDED : GRAY_PAINT_UNSEEDED, *dst,
               border.white);
}
