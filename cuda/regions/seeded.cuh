/* The regions that hold a seed (ops/regions/seeded.h): label within tiles, link the seams, and
 * paint. */
#pragma once

#include "cuda/regions/labelling.cuh"
#include "ops/regions/seeded_steps.h"

namespace {

/* One hand takes each cell. */
struct CellStep : TileStep {
  static constexpr int threads = tile_cells;

  __host__ __device__ int words() const { return tile_cells * gray_strip_rows(&job); }
  __device__ int word_in_tile() const { return y_in_tile() * tile_words + x_in_tile(); }
  __device__ void keep(uint32_t *bits, GrayRowWords strip) const {
    bits[word_in_tile()] = strip.upper;
    if (job.diagonal)
      bits[word_in_tile() + tile_words] = strip.lower;
  }
};

/* Gives each run its piece, or GRAY_SEEDED if the piece has a seed. */
struct LabelSeeded : CellStep {
  static constexpr int shared_per_word = 17; /* its bits and its nodes */
  const uint32_t *seeds;

  __device__ void operator()() const {
    const GrayLabelling tile =
        tile_as_frame(shared_memory<uint32_t>(), shared_memory<int>() + words() - GRAY_SEEDED);
    GrayRowWords strip = {};
    uint32_t columns = 0;
    if (exists()) {
      const bool has_lower = job.diagonal && y() + 1 < job.height;
      strip = gray_strip(&job, x(), y());
      columns = seeds[strip.word] | (has_lower ? seeds[strip.word + job.row_words] : 0);
    }
    if (threadIdx.x == 0)
      tile.parents[GRAY_SEEDED] = GRAY_SEEDED;
    if (threadIdx.x + block_x() + block_y() == 0)
      job.parents[GRAY_SEEDED] = GRAY_SEEDED;
    strip.word = word_in_tile();
    keep(tile.bits, strip);
    gray_plant_seeded(&tile, strip, columns);
    __syncthreads();
    gray_link(&tile, x_in_tile(), y_in_tile());
    __syncthreads();
    while (strip.upper | strip.lower) {
      int node;
      gray_take_run(&tile, &strip, &node);
      const int piece = gray_root(tile.parents, node);
      job.parents[in_frame(node)] = piece == GRAY_SEEDED ? piece : in_frame(piece);
    }
  }
};

/* The pixels pass through shared memory as bits, so that neighbouring threads write neighbouring
 * packets. */
template <int Depth> struct PaintSeeded : CellStep {
  static constexpr int word_pixels = 32 / Depth, packet_pixels = 4 * word_pixels;
  static constexpr int word_packets = 32 / packet_pixels;
  GrayPainting painting;
  GrayView<WidePacket> dst;
  uint32_t white; /* in the plane's byte order */

  /* A product puts each low bit at the start of its pixel. No two of its terms meet. */
  __device__ uint32_t spread(uint32_t bits) const {
    return white *
           (Depth == 8 ? (bits & 15) * 0x204081 & 0x1010101 : (bits & 3) * 0x8001 & 0x10001);
  }

  __device__ void operator()() const {
    uint32_t *bits = shared_memory<uint32_t>();
    keep(bits, exists() ? gray_painted(&job, x(), y(), painting) : GrayRowWords{});
    __syncthreads();
    constexpr int row_packets = tile_words * word_packets;
    for (int i = (int)threadIdx.x; i < words() * word_packets; i += threads) {
      const uint32_t own = bits[i / word_packets] >> i % word_packets * packet_pixels;
      const int column = block_x() * row_packets + i % row_packets, row = top() + i / row_packets;
      if (dst.contains(column, row))
        dst(column, row) = {{spread(own), spread(own >> word_pixels),
                             spread(own >> 2 * word_pixels), spread(own >> 3 * word_pixels)}};
    }
  }
};

/* The bits and the seeds are there. `dst` has either depth. */
inline void paint_seeded(GrayRunner *runner, const GraySeeded &seeded, GrayPainting painting,
                         const GrayPlane &dst, int white) {
  const CellStep cells = {{seeded.labelling}};
  const auto on_tiles = [&](auto kernel, int shared_words) {
    Shape shape = tiles_of(runner, cells.job, shared_words * sizeof(uint32_t));
    shape.block = dim3(kernel.threads);
    launch(runner, shape, kernel);
  };
  on_tiles(LabelSeeded{cells, seeded.seeds}, LabelSeeded::shared_per_word * cells.words() + 1);
  on_tiles(LinkSeams{{cells.job}}, 0);
  const GrayView<WidePacket> packets = view_of<WidePacket>(dst);
  const uint32_t level = dst.swapped ? __builtin_bswap16((uint16_t)white) : white;
  if (dst.type == GRAY_U8)
    on_tiles(PaintSeeded<8>{cells, painting, packets, (uint32_t)white}, cells.words());
  else
    on_tiles(PaintSeeded<16>{cells, painting, packets, level}, cells.words());
}

} // namespace
