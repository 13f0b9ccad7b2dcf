/* Measurements of a whole frame. */
#include "cuda/packet.cuh"
#include "cuda/reduce.cuh"

namespace {

struct Sum {
  static constexpr int threads = 256;
  static constexpr int rows = 8;
  GrayView<const WidePacket> src;
  ByteOrder order;
  int width;
  GraySums *sums;

  __device__ void operator()() const {
    const int x = thread_x(), top = thread_y() * rows;
    WidePacket packets[rows];
#pragma unroll
    for (int row = 0; row < rows; row++)
      packets[row] = src.contains(x, top + row) ? src(x, top + row) : WidePacket{};
    uint32_t sum = 0;
    unsigned long long squares = 0;
#pragma unroll
    for (const WidePacket &packet : packets)
#pragma unroll
      for (int i = 0; i < 4; i++) {
        const uint32_t word =
            order.reorder(packet.word[i]) & first_pixels(width - (4 * x + i) * word_pixels);
#pragma unroll
        for (int shift = 0; shift < 32; shift += DEPTH) {
          const uint32_t value = (pixel)(word >> shift);
          sum += value;
          squares += (unsigned long long)value * value;
        }
      }
    unsigned long long *room = shared_memory<unsigned long long>();
    const GraySums block = {across_block<unsigned long long>(sum, 0, room, Add()),
                            across_block(squares, 0ULL, room, Add())};
    if (threadIdx.x + threadIdx.y == 0) {
      atomicAdd(&sums->sum, block.sum);
      atomicAdd(&sums->squares, block.squares);
    }
  }
};

} // namespace

void GRAY_VARIANT(sum)(GrayQueue *queue, const GrayPlane *src, GraySums *sums) {
  const Sum kernel = {view_of<const WidePacket>(*src), order_of(*src), src->width, sums};
  Shape shape = covering(kernel.src.width, gray_div_up(src->height, Sum::rows), Sum::threads);
  shape.shared_bytes = warp_lanes * sizeof(unsigned long long);
  clear(queue, sums, sizeof *sums);
  launch(queue, shape, kernel);
}
