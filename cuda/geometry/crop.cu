/* Crops, flips and turns. Memory is only touched in whole, aligned packets. */
#include "cuda/device/packet.cuh"
#include "ops/geometry/kernels.h"

namespace {

struct Copy {
  static constexpr int threads = 256, rows = 2;
  GrayView<const WidePacket> src;
  GrayView<WidePacket> dst;
  int start; /* the byte of a source row at which the first output packet's pixels begin */
  bool reverses;
  uint32_t selector; /* for the bytes within a word */

  /* The bytes of two packets from `shift` on. */
  __device__ static WidePacket join(const WidePacket &low, const WidePacket &high, int shift) {
    uint32_t words[8];
#pragma unroll
    for (int i = 0; i < 8; i++)
      words[i] = (i < 4 ? low : high).word[i % 4];
#pragma unroll
    for (int i = 0; i < 6; i++)
      words[i] = shift & 8 ? words[i + 2] : words[i];
#pragma unroll
    for (int i = 0; i < 5; i++)
      words[i] = shift & 4 ? words[i + 1] : words[i];
    WidePacket joined;
#pragma unroll
    for (int i = 0; i < 4; i++)
      joined.word[i] = __funnelshift_r(words[i], words[i + 1], 8 * shift);
    return joined;
  }

  __device__ void operator()() const {
    const int x = thread_x(), top = thread_y() * rows;
    if (!dst.contains(x, top))
      return;
    const int first = (start >> 4) + (reverses ? -x : x), shift = start & 15;
    WidePacket low[rows], high[rows] = {};
#pragma unroll
    for (int row = 0; row < rows; row++) { /* what is clamped lands in the padding */
      low[row] = src.clamped(first, top + row);
      if (shift)
        high[row] = src.clamped(first + 1, top + row);
    }
#pragma unroll
    for (int row = 0; row < rows; row++) {
      const WidePacket from = shift ? join(low[row], high[row], shift) : low[row];
      WidePacket to;
#pragma unroll
      for (int i = 0; i < 4; i++)
        to.word[i] = __byte_perm(reverses ? from.word[3 - i] : from.word[i], 0, selector);
      if (top + row < dst.height)
        dst(x, top + row) = to;
    }
  }
};

/* A block has a square whose side is eight packets. A thread loads as many rows as a word has
 * pixels, so that shared memory is written in words. There each row's packets are permuted by the
 * source packet that they came from, which keeps both the writes and the reads off shared banks. */
struct Transpose {
  static constexpr int packets = 8, side = packets * packet_pixels, threads = 256;
  GrayView<const WidePacket> src;
  GrayView<WidePacket> dst;
  int left; /* the source's column for the first output row */
  ByteOrder order;

  /* columns[i] has pixel i of each row. */
  __device__ void turn(const uint32_t (&rows)[word_pixels],
                       uint32_t (&columns)[word_pixels]) const {
#if DEPTH == 8
#pragma unroll
    for (int half = 0; half < 2; half++) {
      const uint32_t selector = half ? 0x7362 : 0x5140;
      const uint32_t upper = __byte_perm(rows[0], rows[1], selector);
      const uint32_t below = __byte_perm(rows[2], rows[3], selector);
      columns[2 * half] = __byte_perm(upper, below, 0x5410);
      columns[2 * half + 1] = __byte_perm(upper, below, 0x7632);
    }
#else
    interleave(rows[0], rows[1], order, columns);
#endif
  }

  __device__ void operator()() const {
    WidePacket *square = shared_memory<WidePacket>();
    const int packet = (int)threadIdx.x % packets, line = (int)threadIdx.x / packets;
    const int first = left / packet_pixels + block_y() * packets;
    WidePacket loaded[word_pixels];
#pragma unroll
    for (int i = 0; i < word_pixels; i++)
      loaded[i] = src.clamped(first + packet, block_x() * side + line * word_pixels + i);
#pragma unroll
    for (int word = 0; word < 4; word++) {
      uint32_t rows[word_pixels], columns[word_pixels];
#pragma unroll
      for (int i = 0; i < word_pixels; i++)
        rows[i] = loaded[i].word[word];
      turn(rows, columns);
#pragma unroll
      for (int i = 0; i < word_pixels; i++) {
        const int row = packet * packet_pixels + word * word_pixels + i;
        square[row * packets + (line / 4 ^ packet)].word[line % 4] = columns[i];
      }
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < word_pixels; i++) {
      const int row = line + i * (threads / packets);
      const int x = block_x() * packets + packet, y = first * packet_pixels + row - left;
      if (dst.contains(x, y))
        dst(x, y) = square[row * packets + (packet ^ row / packet_pixels)];
    }
  }
};

} // namespace

void GRAY_VARIANT(crop)(GrayRunner *runner, const GrayPlane *src, const GrayPlane *dst,
                        GrayCrop crop) {
  const auto from = view_of<const WidePacket>(gray_rows_to_read(src, &crop));
  const auto to = view_of<WidePacket>(gray_rows_to_write(dst, &crop));
  const ByteOrder order = order_between(*src, *dst);
  const int left = crop.region.left;
  if (crop.transposes) {
    constexpr int side = Transpose::side;
    const Shape shape = {gray_div_up(dst->width, side),
                         gray_div_up(left % packet_pixels + dst->height, side),
                         dim3(Transpose::threads), side * side * sizeof(pixel)};
    return launch(runner, shape, Transpose{from, to, left, order});
  }
  const int start = crop.reverses_x ? crop.region.right - packet_pixels : left;
  const uint32_t selector = !crop.reverses_x ? 0x3210 : DEPTH == 8 ? 0x0123 : 0x1032;
  launch(runner, covering(to.width, gray_div_up(to.height, Copy::rows), Copy::threads),
         Copy{from, to, start * (int)sizeof(pixel), crop.reverses_x, selector ^ order.flip});
}
