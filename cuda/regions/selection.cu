/* Judging the candidates of a survey, and painting the regions that are left. */
#include "cuda/device/packet.cuh"
#include "cuda/regions/real.cuh"
#include "cuda/regions/survey_steps.cuh"
#include "ops/regions/kernels.h"
#include "ops/regions/measures.h"

namespace {

struct Judge : TableStep {
  GraySelection selection;

  __device__ void operator()() const {
    for (uint32_t row = member(), end = gray_survey_rows(&survey); row < end; row += members())
      gray_judge(&job, &selection, &survey.table[row]);
  }
};

struct Paint {
  static constexpr int threads = 256;
  GrayLabelling job;
  GrayView<const WidePacket> src;
  GrayView<WidePacket> dst;
  ByteOrder order;

  __device__ void operator()() const {
    const int x = thread_x(), y = thread_y();
    if (!dst.contains(x, y))
      return;
    const int first = x * packet_pixels % 32;
    const uint32_t kept =
        gray_selected(&job, x * packet_pixels / 32, y, ((1U << packet_pixels) - 1) << first) >>
        first;
    WidePacket packet = kept ? src(x, y) : WidePacket{};
#pragma unroll
    for (int i = 0; i < packet_pixels; i++)
      if (!(kept >> i & 1))
        packet.word[i / word_pixels] &= ~((uint32_t)PIXEL_MAX << i % word_pixels * DEPTH);
#pragma unroll
    for (uint32_t &word : packet.word)
      word = order.reorder(word);
    dst(x, y) = packet;
  }
};

} // namespace

void GRAY_VARIANT(judge_regions)(GrayRunner *runner, const GrayLabelling *labelling,
                                 const GraySurvey *survey, const GraySelection *selection) {
  launch(runner, table_of(runner, survey->capacity), Judge{{*labelling, *survey}, *selection});
}

void GRAY_VARIANT(paint_regions)(GrayRunner *runner, const GrayPlane *src, const GrayPlane *dst,
                                 const GrayLabelling *labelling) {
  const GrayView<WidePacket> to = view_of<WidePacket>(*dst);
  launch(runner, covering(to.width, to.height, Paint::threads),
         Paint{*labelling, view_of<const WidePacket>(*src), to, order_between(*src, *dst)});
}
