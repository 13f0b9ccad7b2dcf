/* False colour, and the marks that are painted over it. */
#include "cuda/device/packet.cuh"
#include "ops/color/kernels.h"

namespace {

constexpr int block_warps = GRAY_PALETTE_SIZE / warp_lanes;

/* A thread takes four pixels in each of some rows, and a warp lies along one row. */
template <GrayCanvasLayout Layout> struct Colorize {
  static constexpr int threads = GRAY_PALETTE_SIZE;
  static constexpr int rows = Layout <= GRAY_PACKED_4 ? 4 : 8;
  static constexpr int row_packets = 3 * warp_lanes / 4; /* of a warp, at three bytes a pixel */
  static constexpr size_t shared_bytes =
      GRAY_PALETTE_SIZE * sizeof(GrayInk) +
      (Layout == GRAY_PACKED_3 ? block_warps * rows * row_packets * sizeof(WidePacket) : 0);
  GrayView<const QuadPacket> src;
  GrayView<char> planes[3];
  ByteOrder order;
  int width;
  const GrayInk *palette;
  GrayStretch stretch;
  const GrayQueryResult *answer;

  using Inks = GrayInk[4];

  __device__ void look_up(const GrayStretch &window, const QuadPacket &quad, Inks &inks) const {
    unpack(quad, order, inks);
#pragma unroll
    for (int i = 0; i < 4; i++)
      inks[i] =
          shared_memory<GrayInk>()[DEPTH == 8 ? inks[i] : gray_palette_index(&window, inks[i])];
  }

  template <typename T> __device__ void store(int plane, int x, int y, const T &value) const {
    const auto view = planes[plane].template as<T>();
    if (view.contains(x, y))
      view(x, y) = value;
  }

  /* Twelve bytes a thread would be stored in pieces, so the warp regroups them as whole packets. */
  __device__ void pack_three(const GrayStretch &window, const QuadPacket *quads, int top) const {
    const int lane = (int)threadIdx.x;
    WidePacket *packets = (WidePacket *)(shared_memory<GrayInk>() + GRAY_PALETTE_SIZE) +
                          threadIdx.y * rows * row_packets;
#pragma unroll
    for (int row = 0; row < rows; row++) {
      Inks inks;
      look_up(window, quads[row], inks);
      uint32_t *words = (uint32_t *)(packets + row * row_packets) + 3 * lane;
      words[0] = __byte_perm(inks[0], inks[1], 0x4210);
      words[1] = __byte_perm(inks[1], inks[2], 0x5421);
      words[2] = __byte_perm(inks[2], inks[3], 0x6542);
    }
    __syncwarp();
#pragma unroll
    for (int turn = 0; turn < rows * row_packets / warp_lanes; turn++) {
      const int i = turn * warp_lanes + lane;
      store(0, block_x() * row_packets + i % row_packets, top + i / row_packets, packets[i]);
    }
  }

  __device__ void subsample(const GrayStretch &window, const QuadPacket *quads, int y) const {
    const int x = thread_x(), inside = width - 4 * x;
    const uint32_t in_row = inside >= 4 ? ~0U : inside <= 0 ? 0U : (1U << 8 * inside) - 1;
    uint32_t sums[2] = {};
#pragma unroll
    for (int row = 0; row < 2; row++) {
      Inks inks;
      look_up(window, quads[row], inks);
      sums[0] += inks[0] + (inside > 1 ? inks[1] : inks[0]);
      sums[1] += inks[2] + (inside > 3 ? inks[3] : inks[2]);
      const uint32_t luma = __byte_perm(__byte_perm(inks[0], inks[1], 0x0073),
                                        __byte_perm(inks[2], inks[3], 0x0073), 0x5410);
      store<uint32_t>(0, x, y + row, y + row < src.height ? luma & in_row : 0);
    }
    const uint32_t left = inside > 0 ? gray_mean_chroma(sums[0]) : 0;
    const uint32_t right = inside > 2 ? gray_mean_chroma(sums[1]) : 0;
    if (Layout == GRAY_NV12) {
      store<uint32_t>(1, x, y / 2, left | right << 16);
    } else {
      store(1, x, y / 2, (uint16_t)__byte_perm(left, right, 0x0040));
      store(2, x, y / 2, (uint16_t)__byte_perm(left, right, 0x0051));
    }
  }

  __device__ void operator()() const {
    const int x = thread_x(), top = thread_y() * rows;
    QuadPacket quads[rows];
#pragma unroll
    for (int row = 0; row < rows; row++)
      quads[row] = src(gray_min(x, src.width - 1), gray_min(top + row, src.height - 1));
    const GrayStretch window = {answer ? answer->ramp : stretch.ramp, stretch.curve};
    const int entry = (int)(threadIdx.y * warp_lanes + threadIdx.x);
    /* Bytes need no window once the palette has it. */
    shared_memory<GrayInk>()[entry] =
        palette[DEPTH == 8 ? gray_palette_index(&window, entry) : entry];
    __syncthreads();
    if constexpr (Layout == GRAY_PACKED_3) {
      pack_three(window, quads, top);
    } else if constexpr (Layout == GRAY_PACKED_4) {
#pragma unroll
      for (int row = 0; row < rows; row++) {
        WidePacket packet;
        look_up(window, quads[row], packet.word);
        store(0, x, top + row, packet);
      }
    } else {
#pragma unroll
      for (int row = 0; row < rows; row += 2)
        subsample(window, quads + row, top + row);
    }
  }
};

template <GrayCanvasLayout Layout>
void colorize_as(GrayRunner *runner, const GrayPlane &src, const GrayCanvas &canvas,
                 const GrayInk *palette, GrayStretch stretch, const GrayQueryResult *answer) {
  using Kernel = Colorize<Layout>;
  const GrayPlane *planes = canvas.planes;
  /* A block is 128 pixels wide, so the grid covers the padding of every plane too. */
  launch(runner,
         {gray_div_up(src.width, 4 * warp_lanes),
          gray_div_up(src.height, block_warps * Kernel::rows), dim3(warp_lanes, block_warps),
          Kernel::shared_bytes},
         Kernel{view_of<const QuadPacket>(src),
                {view_of<char>(planes[0]), view_of<char>(planes[1]), view_of<char>(planes[2])},
                order_of(src),
                src.width,
                palette,
                stretch,
                answer});
}

/* A thread goes down one column, so that a warp paints neighbouring bytes. Threads that share a
 * block's chroma write the same value. */
template <bool Edges> struct MarkPixels {
  static constexpr int threads = 256;
  static constexpr int rows = 8;
  GrayView<const pixel> src;
  GrayCanvas canvas;
  ByteOrder order;
  pixel level;
  GrayInk ink;

  __device__ bool is_on(int x, int y) const {
    return src.contains(x, y) && order.reorder_pixel(src(x, y)) >= level;
  }

  __device__ void operator()() const {
    const int x = thread_x(), top = thread_y() * rows;
    uint32_t on = 0; /* from the row above */
#pragma unroll
    for (int i = !Edges; i <= rows + Edges; i++)
      on |= (uint32_t)is_on(x, top + i - 1) << i;
    uint32_t marked = on >> 1 & ((1U << rows) - 1);
    if (Edges && marked) {
      uint32_t flanked = 0;
#pragma unroll
      for (int row = 0; row < rows; row++)
        flanked |= ((uint32_t)is_on(x - 1, top + row) & (uint32_t)is_on(x + 1, top + row)) << row;
      marked &= ~(flanked & on & on >> 2);
    }
    for (int y = top; marked; marked >>= 1, y++)
      if (marked & 1)
        gray_paint(&canvas, x, y, ink);
  }
};

template <bool Edges>
void mark_pixels(GrayRunner *runner, const GrayPlane &src, const GrayCanvas &canvas, int level,
                 GrayInk ink) {
  using Kernel = MarkPixels<Edges>;
  launch(runner, covering(src.width, gray_div_up(src.height, Kernel::rows), Kernel::threads),
         Kernel{view_of<const pixel>(src), canvas, order_of(src), (pixel)level, ink});
}

/* A block for each figure. Where figures cross, they write the same bytes. */
struct MarkFigures {
  static constexpr int threads = 64;
  GrayCanvas canvas;
  const GrayFigure *figures;
  GrayInk ink;

  __device__ void operator()() const {
    gray_paint_figure(&canvas, figures[block_x()], ink, (int)threadIdx.x, threads);
  }
};

} // namespace

void GRAY_VARIANT(colorize)(GrayRunner *runner, const GrayPlane *src, const GrayCanvas *canvas,
                            const GrayInk *palette, GrayStretch stretch,
                            const GrayQueryResult *answer) {
  const auto run = canvas->layout == GRAY_PACKED_3   ? colorize_as<GRAY_PACKED_3>
                   : canvas->layout == GRAY_PACKED_4 ? colorize_as<GRAY_PACKED_4>
                   : canvas->layout == GRAY_NV12     ? colorize_as<GRAY_NV12>
                                                     : colorize_as<GRAY_I420>;
  run(runner, *src, *canvas, palette, stretch, answer);
}

void GRAY_VARIANT(mark_levels)(GrayRunner *runner, const GrayPlane *src, const GrayCanvas *canvas,
                               int level, GrayInk ink) {
  mark_pixels<false>(runner, *src, *canvas, level, ink);
}

void GRAY_VARIANT(mark_edges)(GrayRunner *runner, const GrayPlane *mask, const GrayCanvas *canvas,
                              GrayInk ink) {
  mark_pixels<true>(runner, *mask, *canvas, 1, ink);
}

void GRAY_VARIANT(mark_figures)(GrayRunner *runner, const GrayCanvas *canvas,
                                const GrayFigure *figures, int count, GrayInk ink) {
  launch(runner, {count, 1, dim3(MarkFigures::threads)}, MarkFigures{*canvas, figures, ink});
}
