/* Operations in which a pixel depends on at most the one beneath it. */
#include "cuda/map.cuh"
#include "ops/point.h"

namespace {

struct TextureCopy {
  static constexpr int threads = 256;
  cudaTextureObject_t texture;
  GrayView<uint4> dst;
  ByteOrder change;

  __device__ void operator()() const {
    const int x = thread_x(), y = thread_y();
    if (!dst.contains(x, y))
      return;
    const uint4 texel = tex2D<uint4>(texture, (float)x + 0.5F, (float)y + 0.5F);
    dst(x, y) = {change.reorder(texel.x), change.reorder(texel.y), change.reorder(texel.z),
                 change.reorder(texel.w)};
  }
};

struct Fill {
  static constexpr int threads = 256;
  static constexpr int rows = 4;
  GrayView<uint4> dst;
  uint32_t word;

  __device__ void operator()() const {
#pragma unroll
    for (int i = 0; i < rows; i++)
      if (dst.contains(thread_x(), thread_y() * rows + i))
        dst(thread_x(), thread_y() * rows + i) = {word, word, word, word};
  }
};

struct ClearOutside {
  static constexpr int threads = 256;
  GrayView<WidePacket> dst;
  GrayBox keep;

  __device__ void operator()() const {
    const int x = thread_x(), y = thread_y(), left = x * packet_pixels;
    const bool row_kept = y >= keep.top && y < keep.bottom;
    if (!dst.contains(x, y) ||
        (row_kept && left >= keep.left && left + packet_pixels <= keep.right))
      return;
    WidePacket packet = row_kept ? dst(x, y) : WidePacket{};
#pragma unroll
    for (int i = 0; i < 4; i++)
      packet.word[i] &= first_pixels(keep.right - left - i * word_pixels) &
                        ~first_pixels(keep.left - left - i * word_pixels);
    dst(x, y) = packet;
  }
};

struct Threshold {
  pixel level, on;
  __device__ pixel operator()(pixel value) const { return gray_threshold(value, level, on); }
};

struct Shift {
  pixel white;
  int bits;
  __device__ pixel operator()(pixel value) const { return gray_shift(value, white, bits); }
};

} // namespace

void GRAY_VARIANT(copy)(GrayQueue *queue, const GrayPlane *src, const GrayPlane *dst) {
  for (int top = 0; top < dst->height; top += GRAY_TEXTURE_ROWS) {
    const GrayPlane band = gray_rows(dst, top, gray_min(top + GRAY_TEXTURE_ROWS, dst->height));
    TextureCopy kernel = {0, view_of<uint4>(band), {order_of(*src).flip ^ order_of(*dst).flip}};
    if (gray_frame_texture(src->frame, top / GRAY_TEXTURE_ROWS, &kernel.texture, &queue->error))
      launch(queue, covering(kernel.dst.width, band.height, TextureCopy::threads), kernel);
  }
}

void GRAY_VARIANT(fill)(GrayQueue *queue, const GrayPlane *dst, int value) {
  const Fill kernel = {view_of<uint4>(*dst),
                       gray_reorder((pixel)value, dst->swapped) * (~0U / PIXEL_MAX)};
  launch(queue, covering(kernel.dst.width, gray_div_up(dst->height, Fill::rows), Fill::threads),
         kernel);
}

void GRAY_VARIANT(threshold)(GrayQueue *queue, const GrayPlane *src, const GrayPlane *dst,
                             int level, int on) {
  map(queue, *src, *dst, Threshold{(pixel)level, (pixel)on});
}

void GRAY_VARIANT(shift)(GrayQueue *queue, const GrayPlane *src, const GrayPlane *dst, int white,
                         int bits) {
  map(queue, *src, *dst, Shift{(pixel)white, bits});
}

void GRAY_VARIANT(clear_outside)(GrayQueue *queue, const GrayPlane *dst, GrayBox keep) {
  const ClearOutside kernel = {view_of<WidePacket>(*dst), keep};
  launch(queue, covering(kernel.dst.width, dst->height, ClearOutside::threads), kernel);
}
