/* CLAHE: a block for each tile makes its table, and one for each piece of a cell blends four. */
#include "cuda/device/pack.cuh"
#include "cuda/device/reduce.cuh"
#include "ops/equalize/kernels.h"

namespace {

constexpr int most_entries = DEPTH == 8 ? 256 : GRAY_CLAHE_MOST_ENTRIES;

/* Tells the compiler what it cannot know of bytes. */
__device__ inline GraySteps at_depth(GraySteps steps) {
  steps.shift = DEPTH == 8 ? 0 : steps.shift;
  return steps;
}

/* Where tiles are too few to fill the device, one launch counts slices of them, and a second joins
 * those. Otherwise one launch does it all. */
struct Tables {
  static constexpr int threads = 1024;
  static constexpr int batch = 4; /* loads in flight for each thread */
  static constexpr int own_bins = (most_entries + threads - 1) / threads;
  /* Each bin has as many counters as fit, up to one for each lane. Pixels of a packet that are
   * outside the tile go to one more bin, which spares a branch. */
  static constexpr int counters = 256 * warp_lanes, room_at = counters + warp_lanes;
  static constexpr size_t shared_bytes = (room_at + warp_lanes) * sizeof(uint32_t);
  GrayView<const WidePacket> packets;
  GrayView<const pixel> pixels;
  ByteOrder order;
  GrayClahe rule;
  uint32_t *slice_bins;
  int slices;
  bool joins;

  __device__ GrayBox slice_box() const {
    const int left = block_x() % rule.x.tiles * rule.x.side;
    const int top = block_x() / rule.x.tiles * rule.y.side;
    return {left, top + rule.y.side * block_y() / slices, left + rule.x.side,
            top + rule.y.side * (block_y() + 1) / slices};
  }

  __device__ void count(const GraySteps &bins, int copies) const {
    uint32_t *own = shared_memory<uint32_t>() + (threadIdx.x & (copies - 1));
    const GrayBox box = slice_box();
    const int rows = box.bottom - box.top, edge = gray_clamp(pixels.width, box.left, box.right);
    const int first = box.left / packet_pixels;
    const uint32_t across = gray_div_up(edge, packet_pixels) - first;
    const uint32_t all = edge > box.left ? across * rows : 0;
    for (uint32_t start = threadIdx.x; start < all; start += batch * threads) {
      Pack<pixel, packet_pixels> loaded[batch];
      int offsets[batch];
#pragma unroll
      for (int i = 0; i < batch; i++) {
        const uint32_t at = min(start + i * threads, all - 1);
        const int x = first + (int)(at % across), y = box.top + (int)(at / across);
        loaded[i].pieces[0] = packets(x, gray_reflect(y, pixels.height));
        offsets[i] = x * packet_pixels - box.left;
      }
#pragma unroll
      for (int i = 0; i < batch; i++) {
        if (start + i * threads >= all)
          break;
        loaded[i].reorder(order);
#pragma unroll
        for (int j = 0; j < packet_pixels; j++) {
          const bool inside = (uint32_t)(offsets[i] + j) < (uint32_t)(edge - box.left);
          const int bin = gray_clahe_bin(&bins, loaded[i].at(j), rule.window);
          atomicAdd(own + (inside ? bin : bins.count) * copies, 1U);
        }
      }
    }
    const int beyond = box.right - edge;
    for (int at = (int)threadIdx.x; at < beyond * rows; at += threads) {
      const pixel level = pixels(gray_reflect(edge + at % beyond, pixels.width),
                                 gray_reflect(box.top + at / beyond, pixels.height));
      atomicAdd(own + gray_clahe_bin(&bins, order.reorder_pixel(level), rule.window) * copies, 1U);
    }
  }

  /* A thread's own bins follow each other if there are more bins than threads. */
  __device__ static int own_bin(const GraySteps &bins, int i) {
    const int each = gray_div_up(bins.count, threads);
    return i < each ? (int)threadIdx.x * each + i : bins.count;
  }

  __device__ void count_slice(const GraySteps &bins, uint32_t (&counts)[own_bins]) const {
    int copies = warp_lanes;
    while (DEPTH == 16 && bins.count * copies > counters)
      copies /= 2;
    for (int i = (int)threadIdx.x; i < room_at / 4; i += threads)
      shared_memory<uint4>()[i] = {};
    __syncthreads();
    count(bins, copies);
    __syncthreads();
#pragma unroll
    for (int i = 0; i < own_bins; i++) {
      const int bin = own_bin(bins, i);
      for (int copy = 0; bin < bins.count && copy < copies; copy++) /* each lane to its own bank */
        counts[i] += shared_memory<uint32_t>()[bin * copies + ((copy + bin) & (copies - 1))];
    }
  }

  __device__ uint32_t &slice_bin(int slice, int bin) const {
    return slice_bins[(block_x() * slices + slice) * most_entries + bin];
  }

  __device__ void make_table(const uint32_t (&counts)[own_bins]) const {
    const GrayClaheBinning binning = gray_clahe_binning(&rule);
    uint32_t *sums = shared_memory<uint32_t>();
    uint32_t kept[own_bins], own = 0;
#pragma unroll
    for (int i = 0; i < own_bins; i++) {
      const int bin = own_bin(binning.bins, i);
      own += kept[i] =
          bin < binning.bins.count ? gray_clahe_cut(&rule, &binning, bin, counts[i]) : 0;
    }
    /* Its barrier also ends the reading of the counters, which the sums replace. */
    uint32_t sum = sum_up_to_thread(own, sums + room_at) - own;
    if (threadIdx.x == 0)
      sums[0] = 0;
#pragma unroll
    for (int i = 0; i < own_bins; i++)
      if (const int bin = own_bin(binning.bins, i); bin < binning.bins.count)
        sums[bin + 1] = sum += kept[i];
    __syncthreads();
    const GrayClaheSpread spread = gray_clahe_spread(&rule, &binning, sums[binning.bins.count]);
    for (int entry = (int)threadIdx.x; entry < binning.entries.count; entry += threads)
      rule.tables[block_x() * rule.pitch + entry] =
          gray_clahe_entry(&rule, &binning, &spread, sums, entry);
  }

  __device__ void operator()() const {
    const GraySteps bins = at_depth(gray_clahe_bins(&rule));
    uint32_t counts[own_bins] = {};
    if (!joins)
      count_slice(bins, counts);
#pragma unroll
    for (int i = 0; i < own_bins; i++) {
      const int bin = own_bin(bins, i);
      if (slices == 1 || bin >= bins.count)
        continue;
      if (!joins)
        slice_bin(block_y(), bin) = counts[i];
      for (int slice = 0; joins && slice < slices; slice++)
        counts[i] += slice_bin(slice, bin);
    }
    if (joins || slices == 1)
      make_table(counts);
  }
};

/* The cell's four tables are interleaved in shared memory, so that a pixel needs one look-up. */
template <typename Out> struct Blend {
  static constexpr int threads = 512, resident_blocks = 3;
  static constexpr int piece_quads = 128, piece_rows = 64;
  static constexpr int block_rows = threads / piece_quads;
  static constexpr int batch = 4; /* loads in flight for each thread */
  static constexpr bool bytes = sizeof(Out) == 1;
  using Corners = Packet<sizeof(Out)>;
  using Input = Pack<pixel, 4>;
  using Output = Pack<Out, 4>;
  typename Input::View src;
  typename Output::View dst;
  GrayView<Out> dst_pixels;
  ByteOrder src_order, dst_order;
  GrayClahe rule;
  int pieces_x, pieces_y; /* of each cell */

  __device__ void interleave_tables(int cell_x, int cell_y, int entries) const {
    const uint16_t *tables[4];
#pragma unroll
    for (int corner = 0; corner < 4; corner++)
      tables[corner] = gray_corner_table(&rule, cell_x, cell_y, corner);
#pragma unroll 4
    for (int i = (int)(threadIdx.y * piece_quads + threadIdx.x); i < entries; i += threads) {
      Output corners = {};
#pragma unroll
      for (int corner = 0; corner < 4; corner++)
        corners.put(corner, tables[corner][i]);
      shared_memory<Corners>()[i] = corners.pieces[0];
    }
  }

  __device__ static uint32_t blend(int entry, uint32_t across, uint32_t down) {
    const Corners corners = shared_memory<Corners>()[entry];
    if constexpr (bytes)
      return gray_blend_bytes(corners.word[0], across, down);
    else
      return gray_blend_words(corners.word[0], corners.word[1], across, down);
  }

  /* A quad that two cells share is written pixel by pixel, by both. */
  __device__ void store(Output result, int quad, int y, int left, int right) const {
    if (4 * quad >= left && 4 * quad + 4 <= right) {
      result.store(dst, quad, y);
      return;
    }
#pragma unroll
    for (int i = 0; i < 4; i++)
      if (4 * quad + i >= left && 4 * quad + i < right)
        dst_pixels(4 * quad + i, y) = result.at(i);
  }

  __device__ void operator()() const {
    const int cell_x = block_x() / pieces_x, cell_y = block_y() / pieces_y;
    const int left = gray_cell_start(&rule.x, cell_x, dst_pixels.width);
    const int right = gray_cell_start(&rule.x, cell_x + 1, dst_pixels.width);
    const int top =
        gray_cell_start(&rule.y, cell_y, dst.height) + block_y() % pieces_y * piece_rows;
    const int bottom = gray_min(gray_cell_start(&rule.y, cell_y + 1, dst.height), top + piece_rows);
    const int first = left / 4 + block_x() % pieces_x * piece_quads;
    if (top >= bottom || 4 * first >= right)
      return;
    const GraySteps entries = at_depth(gray_clahe_entries(&rule));
    interleave_tables(cell_x, cell_y, entries.count);
    __syncthreads();

    const int quad = first + (int)threadIdx.x;
    if (4 * quad >= right)
      return;
    uint32_t across[4];
#pragma unroll
    for (int i = 0; i < 4; i++)
      across[i] = gray_cell_weight(&rule.x, cell_x, gray_max(4 * quad + i, left));
#pragma unroll 1
    for (int own_top = top + (int)threadIdx.y * batch; own_top < bottom;
         own_top += block_rows * batch) {
      Input inputs[batch];
#pragma unroll
      for (int row = 0; row < batch; row++)
        inputs[row].load(src, quad, gray_min(own_top + row, bottom - 1));
#pragma unroll
      for (int row = 0; row < batch; row++) {
        const uint32_t down = gray_cell_weight(&rule.y, cell_y, own_top + row);
        Output result = {};
        inputs[row].reorder(src_order);
#pragma unroll
        for (int i = 0; i < 4; i++)
          result.put(i, blend(gray_step_of(&entries, inputs[row].at(i)), across[i], down));
        result.reorder(dst_order);
        if (own_top + row < bottom)
          store(result, quad, own_top + row, left, right);
      }
    }
  }
};

template <typename Out>
void blend(GrayRunner *runner, const GrayPlane &src, const GrayPlane &dst, const GrayClahe &rule) {
  using Kernel = Blend<Out>;
  const int pieces_x = gray_div_up(gray_div_up(rule.x.side + 3, 4), Kernel::piece_quads);
  const int pieces_y = gray_div_up(rule.y.side, Kernel::piece_rows);
  launch(runner,
         {(rule.x.tiles + 1) * pieces_x, (rule.y.tiles + 1) * pieces_y,
          dim3(Kernel::piece_quads, Kernel::block_rows),
          rule.pitch * sizeof(typename Kernel::Corners)},
         Kernel{Kernel::Input::view(src), Kernel::Output::view(dst), view_of<Out>(dst),
                order_of(src), order_of(dst), rule, pieces_x, pieces_y});
}

} // namespace

void GRAY_VARIANT(clahe_tables)(GrayRunner *runner, const GrayPlane *src, const GrayClahe *rule) {
  constexpr int least_slice_pixels = 32 * 1024, most_slices = 64;
  const int tiles = rule->x.tiles * rule->y.tiles;
  const int idle = gray_cuda_runner(runner)->device->multiprocessors / tiles;
  const int slices =
      gray_clamp(gray_min(idle, rule->x.side * rule->y.side / least_slice_pixels), 1, most_slices);
  Tables kernel = {view_of<const WidePacket>(*src),
                   view_of<const pixel>(*src),
                   order_of(*src),
                   *rule,
                   nullptr,
                   slices,
                   false};
  if (slices > 1)
    kernel.slice_bins =
        (uint32_t *)gray_scratch(runner, sizeof(uint32_t) * most_entries * tiles * slices);
  launch(runner, {tiles, slices, dim3(Tables::threads), Tables::shared_bytes}, kernel);
  kernel.joins = true;
  if (slices > 1)
    launch(runner, {tiles, 1, dim3(Tables::threads), Tables::shared_bytes}, kernel);
}

void GRAY_VARIANT(clahe_blend)(GrayRunner *runner, const GrayPlane *src, const GrayPlane *dst,
                               const GrayClahe *rule) {
  (dst->type == GRAY_U8 ? blend<uint8_t> : blend<uint16_t>)(runner, *src, *dst, *rule);
}
