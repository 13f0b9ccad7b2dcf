/* Warping. A block has a tile, and a thread part of one of its columns. */
#include "cuda/device/generate.cuh"
#include "ops/geometry/kernels.h"

namespace {

template <bool Bends> struct Warp {
  static constexpr int tile_side = GRAY_WARP_TILE, rows = 16;
  static constexpr int threads = tile_side * tile_side / rows, resident_blocks = 5;
  Pixels src;
  GrayView<const WidePacket> packets; /* of the source */
  GrayView<pixel> dst;
  ByteOrder dst_order;
  GrayWarp warp;

  __device__ pixel bordered(int x, int y) const {
    const pixel nearest = src.clamped(x, y);
    return warp.replicates || src.view.contains(x, y) ? nearest : 0;
  }

  /* Puts the border where a packet in native order is not inside the frame. */
  __device__ void add_border(WidePacket &packet, int left, int y) const {
    const bool has_pixels = left >= 0 && (warp.replicates || (unsigned)y < (unsigned)warp.height);
    if (has_pixels && left + packet_pixels <= warp.width)
      return;
    const uint32_t border =
        bordered(left < 0 ? -1 : warp.width, y) * (DEPTH == 8 ? 0x01010101U : 0x00010001U);
#pragma unroll
    for (int i = 0; i < 4; i++) {
      const uint32_t inside = has_pixels ? first_pixels(warp.width - left - i * word_pixels) : 0;
      packet.word[i] = (packet.word[i] & inside) | (border & ~inside);
    }
  }

  /* To shared memory, from the packet `first` on. A row there has one word to spare, since an odd
   * pitch spreads a column of the box over the banks. */
  __device__ void copy_box(int first, int top, int across, int height) const {
    constexpr int together = DEPTH == 16 && !Bends ? 5 : 3; /* all of a usual box's loads */
    const int count = across * height;
    const uint32_t reciprocal = (1U << 20) / across + 1; /* exact up to 2^20 / across */
    const bool is_inside = first >= 0 && top >= 0 &&
                           (first + across) * packet_pixels <= warp.width &&
                           top + height <= warp.height;
#pragma unroll 1
    for (int start = (int)(threadIdx.y * tile_side + threadIdx.x); start < count;
         start += together * threads) {
      WidePacket loaded[together];
#pragma unroll
      for (int i = 0; i < together; i++) {
        const int index = gray_min(start + i * threads, count - 1),
                  y = (int)(index * reciprocal >> 20);
        loaded[i] = packets(gray_clamp(first + index - y * across, 0, packets.width - 1),
                            gray_clamp(top + y, 0, packets.height - 1));
      }
#pragma unroll
      for (int i = 0; i < together; i++) {
        const int index = start + i * threads, y = (int)(index * reciprocal >> 20);
        if (index >= count)
          break;
#pragma unroll
        for (uint32_t &word : loaded[i].word)
          word = src.order.reorder(word);
        if (!is_inside)
          add_border(loaded[i], (first + index - y * across) * packet_pixels, top + y);
#pragma unroll
        for (int word = 0; word < 4; word++)
          shared_memory<uint32_t>()[4 * index + y + word] = loaded[i].word[word];
      }
    }
  }

  /* The result of bilinear.h, which avoids the wide products that are cheap here. The halves that
   * are added to the rows become the half that rounds the sum. */
  __device__ static uint32_t blend(const pixel *above, const pixel *below, uint32_t right,
                                   uint32_t down) {
    constexpr uint32_t one = GRAY_ONE_PIXEL;
    const uint32_t upper = above[0] * (one - right) + one / 2 + above[1] * right;
    const uint32_t under = below[0] * (one - right) + one / 2 + below[1] * right;
    return (uint32_t)(((uint64_t)upper * (one - down) + (uint64_t)under * down) >> 32);
  }

  /* gray_run_fraction, in one instruction. */
  __device__ static uint32_t fraction_of(const GrayCubic &cubic) {
    return __byte_perm(cubic.at, 0, 0x4421);
  }

  __device__ void warp_smooth(const GrayWarpTile &tile, int x, int top, int count) const {
    GrayRun run = gray_warp_run(&warp, &tile, x, top & -GRAY_WARP_RUN);
    const int skipped = tile.left & (packet_pixels - 1);
    const int across = gray_div_up(skipped + tile.width, packet_pixels);
    copy_box((tile.left - skipped) / packet_pixels, tile.top, across, tile.height);
    __syncthreads();
    if (!Bends)
      run.x.second = run.x.third = run.y.second = run.y.third = 0;
    gray_cubic_advance(&run.x, top & (GRAY_WARP_RUN - 1));
    gray_cubic_advance(&run.y, top & (GRAY_WARP_RUN - 1));
    const char *box = (const char *)(shared_memory<pixel>() + skipped);
    const uint32_t pitch = 16 * across + 4;
    const auto next = [&] {
      const char *above =
          box + (run.y.at >> GRAY_RUN_BITS) * pitch + (run.x.at >> GRAY_RUN_BITS) * sizeof(pixel);
      const uint32_t level = blend((const pixel *)above, (const pixel *)(above + pitch),
                                   fraction_of(run.x), fraction_of(run.y));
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

  __device__ pixel scattered_level(const GrayWarpTile &tile, int x, int y) const {
    const GrayPosition position = gray_warp_position(&warp, &tile, x, y);
    const int right = gray_right_of(&warp, position), row = gray_below(&warp, position);
    const pixel above[] = {bordered(right - 1, row - 1), bordered(right, row - 1)};
    const pixel below[] = {bordered(right - 1, row), bordered(right, row)};
    return (pixel)blend(above, below, position.right, position.down);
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
      dst(x, y) =
          tile.kind == GRAY_TILE_BLANK ? 0 : dst_order.reorder_pixel(scattered_level(tile, x, y));
  }
};

} // namespace

void GRAY_VARIANT(warp)(GrayRunner *runner, const GrayPlane *src, const GrayPlane *dst,
                        const GrayWarp *warp) {
  const auto run = [&](auto kernel) {
    kernel = {Pixels(*src), view_of<const WidePacket>(*src), view_of<pixel>(*dst), order_of(*dst),
              *warp};
    launch(runner,
           {warp->tiles_across, warp->tiles_down,
            dim3(kernel.tile_side, kernel.tile_side / kernel.rows),
            warp->largest_box * sizeof(pixel)},
           kernel);
  };
  warp->tiles ? run(Warp<true>()) : run(Warp<false>());
}
