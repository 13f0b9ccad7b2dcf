/* Warping. A block has a tile, and a thread part of one of its columns. */
#include "cuda/device/packet.cuh"
#include "ops/geometry/kernels.h"

namespace {

template <bool Bends> struct Warp {
  static constexpr int tile_side = GRAY_WARP_TILE, rows = 16;
  static constexpr int threads = tile_side * tile_side / rows, resident_blocks = 6;
  GrayPlane src;
  GrayView<const WidePacket> packets; /* of the source */
  GrayView<pixel> dst;
  ByteOrder src_order, dst_order;
  GrayWarp warp;

  /* One that is not all inside the frame. */
  __device__ WidePacket edge_packet(int left, int y) const {
    const WidePacket stored = packets.clamped(left / packet_pixels, y);
    const bool is_shown = warp.replicates || (unsigned)y < (unsigned)src.height;
    const uint32_t border = gray_bordered(&warp, &src, left < 0 ? -1 : src.width, y) *
                            (DEPTH == 8 ? 0x01010101 : 0x00010001);
    WidePacket packet;
#pragma unroll
    for (int i = 0; i < 4; i++) {
      const uint32_t inside =
          left >= 0 && is_shown ? first_pixels(src.width - left - i * word_pixels) : 0;
      packet.word[i] = (src_order.reorder(stored.word[i]) & inside) | (border & ~inside);
    }
    return packet;
  }

  /* To shared memory, from column `left`, which starts a packet. An odd `pitch` in words spreads
   * a column of the box over the banks. */
  __device__ void copy_box(int left, int top, int across, int height, int pitch) const {
    constexpr int together = 3; /* loads in flight */
    uint32_t *box = shared_memory<uint32_t>();
    const int count = across * height;
    const uint32_t reciprocal = (1U << 20) / across + 1; /* exact up to 2^20 / across */
    const bool is_inside = left >= 0 && top >= 0 && left + across * packet_pixels <= src.width &&
                           top + height <= src.height;
    const auto store = [&](int index, const WidePacket &packet, ByteOrder order) {
      uint32_t *to = box + (index * reciprocal >> 20) * (pitch - 4 * across) + 4 * index;
#pragma unroll
      for (int i = 0; i < 4; i++)
        to[i] = order.reorder(packet.word[i]);
    };
    int index = (int)(threadIdx.y * tile_side + threadIdx.x);
    for (; is_inside && index < count; index += together * threads) {
      WidePacket loaded[together];
#pragma unroll
      for (int i = 0; i < together; i++) {
        const int at = gray_min(index + i * threads, count - 1), y = (int)(at * reciprocal >> 20);
        loaded[i] = packets(left / packet_pixels + at - y * across, top + y);
      }
#pragma unroll
      for (int i = 0; i < together; i++)
        if (index + i * threads < count)
          store(index + i * threads, loaded[i], src_order);
    }
    for (; index < count; index += threads) {
      const int y = (int)(index * reciprocal >> 20);
      store(index, edge_packet(left + (index - y * across) * packet_pixels, top + y), {});
    }
  }

  /* As gray_between_rows, which avoids the wide products that are cheap here. */
  __device__ static uint32_t between_rows(uint32_t above, uint32_t below, uint32_t fraction) {
    return (uint32_t)(((uint64_t)above * (GRAY_ONE_PIXEL - fraction) + (1U << 31) +
                       (uint64_t)below * fraction) >>
                      32);
  }

  __device__ void warp_smooth(const GrayWarpTile &tile, int x, int top, int count) const {
    GrayRun run = gray_warp_run(&warp, &tile, x, top & -GRAY_WARP_RUN);
    const int skipped = tile.left & (packet_pixels - 1);
    const int across = gray_div_up(skipped + tile.width, packet_pixels);
    const int pitch = 4 * across + 1;
    copy_box(tile.left - skipped, tile.top, across, tile.height, pitch);
    __syncthreads();
    if (!Bends)
      run.x.second = run.x.third = run.y.second = run.y.third = 0;
    gray_cubic_advance(&run.x, top & (GRAY_WARP_RUN - 1));
    gray_cubic_advance(&run.y, top & (GRAY_WARP_RUN - 1));
    const pixel *box = shared_memory<pixel>() + skipped;
    const uint32_t row_pixels = pitch * word_pixels;
    const auto next = [&] {
      const pixel *above =
          box + ((run.y.at >> GRAY_RUN_BITS) * row_pixels + (run.x.at >> GRAY_RUN_BITS));
      const pixel *below = above + row_pixels;
      const uint32_t right = gray_run_fraction(run.x.at);
      const uint32_t level =
          between_rows(gray_between(above[0], above[1], right),
                       gray_between(below[0], below[1], right), gray_run_fraction(run.y.at));
      gray_cubic_advance(&run.x, 1);
      gray_cubic_advance(&run.y, 1);
      return (pixel)dst_order.reorder(level);
    };
    GrayView<pixel> column = dst;
    column.data = dst.row(top) + x;
    if (count == rows) {
#pragma unroll
      for (int i = 0; i < rows; i++, column.data = column.row(1))
        *column.data = next();
    } else {
#pragma unroll 1
      for (int i = 0; i < count; i++)
        column(0, i) = next();
    }
  }

  __device__ void operator()() const {
    const int x = thread_x(), top = thread_y() * rows;
    const int count = x < dst.width ? gray_min(dst.height - top, rows) : 0;
    if (Bends != (warp.tiles != nullptr)) /* it never is, and this tells the compiler so */
      return;
    const GrayWarpTile tile = gray_warp_tile(&warp, block_x() * tile_side, block_y() * tile_side);
    if (tile.kind == GRAY_TILE_SMOOTH)
      return warp_smooth(tile, x, top, count);
#pragma unroll 2
    for (int y = top; y < top + count; y++)
      dst(x, y) = tile.kind == GRAY_TILE_BLANK
                      ? 0
                      : dst_order.reorder_pixel(gray_scattered_level(&warp, &tile, &src, x, y));
  }
};

} // namespace

void GRAY_VARIANT(warp)(GrayRunner *runner, const GrayPlane *src, const GrayPlane *dst,
                        const GrayWarp *warp) {
  const auto run = [&](auto kernel) {
    kernel = {
        *src, view_of<const WidePacket>(*src), view_of<pixel>(*dst), order_of(*src), order_of(*dst),
        *warp};
    launch(runner,
           {warp->tiles_across, warp->tiles_down,
            dim3(kernel.tile_side, kernel.tile_side / kernel.rows),
            warp->largest_box * sizeof(pixel)},
           kernel);
  };
  warp->tiles ? run(Warp<true>()) : run(Warp<false>());
}
