/* The sums of each tile, by a block. A thread takes one packet from each of a run of rows, and sums
 * in 32 bits about its own first pixel. */
#include "cuda/device/packet.cuh"
#include "cuda/device/reduce.cuh"
#include "ops/stats/kernels.h"

#include <type_traits>

namespace {

static_assert(sizeof(WidePacket) == GRAY_COLUMN_BYTES);

/* Here a pair is two neighbouring levels, in the halves of a word. */
constexpr int packet_pairs = packet_pixels / 2, packet_quads = packet_pixels / 4;
constexpr int planes = DEPTH / 8;
constexpr uint32_t both_halves = 0x10001;

/* A thread's pixels: `rows` rows from (x, y), of which `first` to `end` - 1 are in the tile. */
struct Column {
  int x, y, rows, first, end;
};

/* Makes pairs of a packet in one permutation each. That undoes the byte order as well, and takes
 * every byte that is not of a pixel in the tile from `filler`. */
struct Cutter {
  uint32_t selectors[packet_pairs];

  __device__ Cutter(const Column &column, ByteOrder order) {
    const auto nibbles = [&](int i) -> uint32_t {
      const uint32_t place = i % word_pixels;
      const uint32_t own = DEPTH == 8 ? 0x40 + place : (0x10 + 0x22 * place) ^ (order.flip & 0xff);
      return i >= column.first && i < column.end ? own : 0x44;
    };
#pragma unroll
    for (int i = 0; i < packet_pairs; i++) {
      selectors[i] = nibbles(2 * i) | nibbles(2 * i + 1) << 8;
      asm volatile("" : "+r"(selectors[i])); /* or nvcc works it out again for every row */
    }
  }

  __device__ uint32_t pair(const WidePacket &packet, int i, uint32_t filler) const {
    return __byte_perm(packet.word[2 * i / word_pixels], filler, selectors[i]);
  }
};

/* The low or high bytes of four pixels. A dot product of bytes then does four pixels at once. */
__device__ inline uint32_t bytes_of(const uint32_t *pairs, int plane) {
  return __byte_perm(pairs[0], pairs[1], 0x6420 + 0x1111 * plane);
}

/* A sum of pixels that is kept as one for each of their bytes. */
struct Dot {
  uint32_t of[planes] = {};

  __device__ void add(const uint32_t *pairs, uint32_t factors) {
#pragma unroll
    for (int plane = 0; plane < planes; plane++)
      of[plane] = __dp4a(bytes_of(pairs, plane), factors, of[plane]);
  }
  __device__ uint32_t total() const { return of[0] + (DEPTH == 16 ? of[planes - 1] << 8 : 0); }
};

/* The places of a quad's pixels in their packet to some power, a byte each. 15 squared fits. */
__host__ __device__ constexpr uint32_t places(int quad, int power) {
  uint32_t bytes = 0;
  for (uint32_t i = 0, x = 4 * quad; i < 4; i++, x++)
    bytes |= (power == 0 ? 1 : power == 1 ? x : x * x) << 8 * i;
  return bytes;
}

struct Tally {
  uint32_t lowest = ~0U, highest = 0; /* a level, and below it the row, or for `highest` ~row */
  Dot levels, wxx;
  uint32_t squares[2 * planes - 1] = {}; /* low x low, low x high and high x high bytes */
  uint32_t saturated = 0;                /* in two halves */
  uint32_t w = 0, wx = 0, wy = 0, wxy = 0, wyy = 0;

  __device__ void add_levels(const uint32_t *pairs) {
    levels.add(pairs, places(0, 0));
#pragma unroll
    for (int i = 0; i < 2 * planes - 1; i++)
      squares[i] = __dp4a(bytes_of(pairs, i / 2), bytes_of(pairs, (i + 1) / 2), squares[i]);
  }

  __device__ void add_weights(const uint32_t (&pairs)[packet_pairs], uint32_t backgrounds,
                              uint32_t row) {
    Dot own, own_x;
#pragma unroll
    for (int quad = 0; quad < packet_quads; quad++) {
      const uint32_t weights[] = {higher(pairs[2 * quad], backgrounds) - backgrounds,
                                  higher(pairs[2 * quad + 1], backgrounds) - backgrounds};
      own.add(weights, places(quad, 0));
      own_x.add(weights, places(quad, 1));
      wxx.add(weights, places(quad, 2));
    }
    w += own.total();
    wy += own.total() * row;
    wyy += own.total() * (row * row);
    wx += own_x.total();
    wxy += own_x.total() * row;
  }

  __device__ void add(const WidePacket &packet, const Cutter &cutter,
                      const GrayStatsRequest &request, uint32_t row) {
    uint32_t pairs[packet_pairs], low = cutter.pair(packet, 0, ~0U);
    uint32_t high = pairs[0] = cutter.pair(packet, 0, 0);
#pragma unroll
    for (int i = 1; i < packet_pairs; i++) {
      pairs[i] = cutter.pair(packet, i, 0);
      low = lower(low, cutter.pair(packet, i, ~0U));
      high = higher(high, pairs[i]);
    }
    lowest = min(lowest, min(__byte_perm(low, row, 0x1054), __byte_perm(low, row, 0x3254)));
    high = max(__byte_perm(high, ~row, 0x1054), __byte_perm(high, ~row, 0x3254));
    highest = max(highest, high);
    if (high >> 16 >= request.white) {
      const uint32_t whites = request.white * both_halves, below = whites - both_halves;
#pragma unroll
      for (const uint32_t pair : pairs)
        saturated += higher(lower(pair, whites), below) - below;
    }
#pragma unroll
    for (int quad = 0; quad < packet_quads; quad++)
      add_levels(pairs + 2 * quad);
    add_weights(pairs, request.background * both_halves, row);
  }

  /* The keys have the packet's first column in place of the pixel's. */
  __device__ void finish(const Column &column, GrayTileSums &sums) const {
    sums.of[GRAY_SUM_LOWEST] = gray_extreme_key(GRAY_SUM_LOWEST, (pixel)(lowest >> 16), column.x,
                                                column.y + (uint16_t)lowest);
    sums.of[GRAY_SUM_HIGHEST] =
        gray_extreme_key(GRAY_SUM_HIGHEST, highest >> 16, column.x, column.y + (uint16_t)~highest);
    sums.of[GRAY_SUM_LEVELS] = levels.total();
#pragma unroll
    for (int i = 0; i < 2 * planes - 1; i++)
      sums.of[GRAY_SUM_SQUARES] += (uint64_t)squares[i] << (8 * i + i % 2);
    sums.of[GRAY_SUM_SATURATED] = (uint16_t)saturated + (saturated >> 16);
    gray_add_near_moments(&sums, {w, wx, wy, wxx.total(), wxy, wyy}, column.x, column.y);
  }
};

struct SumTiles {
  static constexpr int threads = GRAY_TILE_COLUMNS;
  static constexpr int resident_blocks = 3; /* a 4K frame's 270 tiles then fit an H100 at once */
  static constexpr int ahead = 4;           /* rows that a thread has on their way */
  static constexpr int team = threads / GRAY_SUM_PLACES;
  GrayView<const WidePacket> packets;
  GrayView<const pixel> pixels;
  ByteOrder order;
  GrayStatsRequest request;
  GrayTileSums *report;

  struct Room {
    uint64_t sums[GRAY_SUM_KINDS][threads];
    GrayTileSums tile;
  };

  __device__ static Column column_in(GrayBox box) {
    const uint32_t first = box.left / packet_pixels;
    const uint32_t across = gray_div_up(box.right, packet_pixels) - first;
    const uint32_t rows = (box.bottom - box.top - 1U) / (threads / across) + 1;
    const int x = (int)(first + threadIdx.x % across) * packet_pixels;
    const int y = box.top + (int)(threadIdx.x / across * rows);
    return {x, y, gray_min((int)rows, box.bottom - y), box.left - x, box.right - x};
  }

  __device__ void sum_levels(const Column &column, GrayTileSums &sums) const {
    GrayView<const WidePacket> rest = packets;
    rest.data = &packets(column.x / packet_pixels, column.y);
    WidePacket ring[ahead];
    const auto load = [&](int row, WidePacket &to) {
      if (row < column.rows) {
        to = rest(0, 0);
        rest.data = rest.row(1);
      }
    };
#pragma unroll
    for (int i = 0; i < ahead; i++)
      load(i, ring[i]);
    const Cutter cutter(column, order);
    Tally tally;
#pragma unroll 1
    for (int top = 0; top < column.rows; top += ahead)
#pragma unroll
      for (int i = 0; i < ahead && top + i < column.rows; i++) {
        tally.add(ring[i], cutter, request, top + i);
        load(top + i + ahead, ring[i]);
      }
    tally.finish(column, sums);
  }

  __device__ uint32_t level_in(const WidePacket &packet, int i) const {
    return order.permute(packet.word[i / word_pixels], 0,
                         DEPTH == 8 ? 0x4440 + i % 4 : 0x4410 + 0x22 * (i % 2));
  }

  __device__ void sum_laplacians(const Column &column, GrayTileSums &sums) const {
    const int x = column.x / packet_pixels, last = pixels.width - 1 - column.x;
    const int before = gray_reflect(column.x - 1, pixels.width);
    const int after = gray_min(column.x + packet_pixels, pixels.width - 1);
    const int mirrored = gray_max(pixels.height - 2, 0);
    WidePacket above = packets(x, gray_reflect(column.y - 1, pixels.height));
    WidePacket middle = packets(x, column.y);
    int total = 0;
    std::conditional_t<DEPTH == 8, int32_t, int64_t> squares = 0;
#pragma unroll 2
    for (int y = column.y; y < column.y + column.rows; y++) {
      const WidePacket below = packets(x, y + 1 < pixels.height ? y + 1 : mirrored);
      const uint32_t beyond = order.reorder_pixel(pixels(after, y));
      uint32_t left = order.reorder_pixel(pixels(before, y));
#pragma unroll
      for (int i = 0; i < packet_pixels; i++) {
        const uint32_t next = i + 1 < packet_pixels ? level_in(middle, i + 1) : beyond;
        const int laplacian = (int)(level_in(above, i) + level_in(below, i) + left +
                                    (i == last ? left : next) - 4 * level_in(middle, i));
        if (i >= column.first && i < column.end) {
          total += laplacian;
          squares += (decltype(squares))laplacian * laplacian;
        }
        left = level_in(middle, i);
      }
      above = middle;
      middle = below;
    }
    sums.of[GRAY_SUM_LAPLACIANS] = (uint64_t)(int64_t)total;
    sums.of[GRAY_SUM_LAPLACIAN_SQUARES] = (uint64_t)squares;
  }

  /* A team of threads for each kind of sum. That takes far fewer shuffles than if each warp
   * combined every kind. */
  template <typename Combine>
  __device__ static uint64_t across_team(const Room &room, int kind, Combine combine) {
    uint64_t value = 0;
    if (kind < GRAY_SUM_KINDS)
#pragma unroll
      for (int i = 0; i < threads; i += team)
        value = combine(value, room.sums[kind][i + threadIdx.x % team]);
#pragma unroll
    for (int bit = team / 2; bit > 0; bit /= 2)
      value = combine(value, __shfl_xor_sync(whole_warp, value, bit));
    return value;
  }

  /* Finds the pixel in the packet that a key names, with a thread of the team for each. */
  __device__ uint64_t place(int kind, uint64_t key, GrayBox box) const {
    static_assert(packet_pixels <= team);
    const GrayExtreme extreme = gray_extreme_of(kind, key);
    const int x = extreme.x + (int)threadIdx.x % team;
    const bool matches = x >= box.left && x < box.right &&
                         order.reorder_pixel(pixels(x, extreme.y)) == extreme.level;
    const int first = __ffs(__ballot_sync(whole_warp, matches) >> kind * team) - 1;
    return gray_extreme_key(kind, extreme.level, extreme.x + first, extreme.y);
  }

  __device__ void operator()() const {
    const GrayBox box = request.tiles[block_x()].box;
    const Column column = column_in(box);
    Room &room = *shared_memory<Room>();
    GrayTileSums sums = {};
    if (column.rows > 0)
      sum_levels(column, sums);
#pragma unroll
    for (int kind = 0; kind < GRAY_SUM_LAPLACIANS; kind++)
      room.sums[kind][threadIdx.x] = sums.of[kind];
    if (column.rows > 0 && request.focus)
      sum_laplacians(column, sums);
#pragma unroll
    for (int kind = GRAY_SUM_LAPLACIANS; kind < GRAY_SUM_KINDS; kind++)
      room.sums[kind][threadIdx.x] = sums.of[kind];
    __syncthreads();

    static_assert((GRAY_SUM_HIGHEST + 1) * team == warp_lanes, "the first warp has the keys");
    const int kind = (int)threadIdx.x / team;
    const auto larger = [](uint64_t a, uint64_t b) { return a > b ? a : b; };
    const uint64_t total = threadIdx.x < warp_lanes
                               ? place(kind, across_team(room, kind, larger), box)
                               : across_team(room, kind, Add());
    if (threadIdx.x % team == 0)
      room.tile.of[kind] = total;
    __syncthreads();
    if (threadIdx.x < GRAY_SUM_PLACES)
      report[block_x()].of[threadIdx.x] = room.tile.of[threadIdx.x];
  }
};

} // namespace

void GRAY_VARIANT(tile_sums)(GrayRunner *runner, const GrayPlane *src,
                             const GrayStatsRequest *request, GrayTileSums *sums) {
  launch(runner, {request->tile_count, 1, dim3(SumTiles::threads), sizeof(SumTiles::Room)},
         SumTiles{view_of<const WidePacket>(*src), view_of<const pixel>(*src), order_of(*src),
                  *request, sums});
}
