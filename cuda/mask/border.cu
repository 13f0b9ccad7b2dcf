/* The regions that touch a frame's border. */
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
    gray_border_word(&job, x, y, width, bits ^ flip);
  }
};

} // namespace

void GRAY_VARIANT(seed_border)(GrayRunner *runner, const GrayPlane *src, const GraySeeded *seeded,
                               bool background) {
  launch(runner, covering(seeded->labelling.row_words, src->height, SeedBorder::threads),
         SeedBorder{view_of<const WidePacket>(*src), *seeded, src->width, background ? ~0U : 0});
}

void GRAY_VARIANT(paint_seeded)(GrayRunner *runner, const GrayPlane *dst, const GraySeeded *seeded,
                                GrayPainting painting, int white) {
  paint_seeded(runner, *seeded, painting, *dst, white);
}
