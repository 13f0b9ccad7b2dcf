/* Resizing. The input and the output have the same byte order. */
#include "cuda/generate.cuh"

namespace {

/* A thread has one word of each of its rows, so that neighbouring lanes read neighbouring pixels.
 */
template <bool Swapped> struct Linear {
  static constexpr int threads = 256;
  static constexpr int rows = 4;
  GrayView<const pixel> src;
  GrayView<uint32_t> dst;
  int width;
  const GrayResizeTap *taps;

  __device__ void operator()() const {
    const int word = thread_x(), top = thread_y() * rows;
    if (!dst.contains(word, top))
      return;
    GrayResizeTap across[word_pixels], down[rows];
    int second[word_pixels];
#pragma unroll
    for (int i = 0; i < word_pixels; i++) {
      across[i] = taps[gray_min(word * word_pixels + i, width - 1)];
      second[i] = gray_min(across[i].first + 1, src.width - 1);
    }
    uint32_t results[rows] = {};
#pragma unroll
    for (int row = 0; row < rows; row++)
      down[row] = taps[width + gray_min(top + row, dst.height - 1)];
#pragma unroll
    for (int row = 0; row < rows; row++) {
      const pixel *upper = src.row(down[row].first),
                  *below = src.row(gray_min(down[row].first + 1, src.height - 1));
#pragma unroll
      for (int i = 0; i < word_pixels; i++) {
        const auto along = [&](const pixel *from) {
          return gray_weigh(gray_reorder(from[across[i].first], Swapped),
                            gray_reorder(from[second[i]], Swapped), across[i].weight, DEPTH);
        };
        results[row] |= gray_weigh_again(along(upper), along(below), down[row].weight, DEPTH)
                        << i * DEPTH;
      }
    }
#pragma unroll
    for (int row = 0; row < rows; row++)
      if (top + row < dst.height)
        dst(word, top + row) = Swapped ? __byte_perm(results[row], 0, 0x2301) : results[row];
  }
};

/* A team of lanes shares each output pixel, as many as suit the width that it covers. */
struct Area {
  static constexpr int threads = 256;
  Pixels src, dst;
  GrayAreas areas;
  int team_bits;

  __device__ void operator()() const {
    const int team = 1 << team_bits, rank = thread_x() & (team - 1);
    const int x = thread_x() >> team_bits, y = thread_y();
    unsigned long long sum = 0;
    if (dst.view.contains(x, y)) {
      const GrayOverlap across = gray_overlap(areas.across, x), down = gray_overlap(areas.down, y);
      for (int column = across.first + rank; column <= across.last; column += team) {
        uint32_t along = 0;
#pragma unroll 4
        for (int row = down.first; row <= down.last; row++)
          along += gray_overlap_weight(&down, areas.down, row) * src(column, row);
        sum += (unsigned long long)along * gray_overlap_weight(&across, areas.across, column);
      }
    }
    for (int bit = 1; bit < team; bit *= 2)
      sum += __shfl_xor_sync(whole_warp, sum, bit);
    if (rank == 0 && dst.view.contains(x, y))
      dst.set(x, y, (pixel)gray_area_mean(sum, areas));
  }
};

template <bool Swapped>
void linear(GrayQueue *queue, const GrayPlane &src, const GrayPlane &dst,
            const GrayResizeTap *taps) {
  using Kernel = Linear<Swapped>;
  const Kernel kernel = {view_of<const pixel>(src), view_of<uint32_t>(dst), dst.width, taps};
  launch(queue, covering(kernel.dst.width, gray_div_up(dst.height, Kernel::rows), Kernel::threads),
         kernel);
}

} // namespace

void GRAY_VARIANT(resize_linear)(GrayQueue *queue, const GrayPlane *src, const GrayPlane *dst,
                                 const GrayResizeTap *taps, bool blends) {
  (src->swapped ? linear<DEPTH == 16> : linear<false>)(queue, *src, *dst, taps);
}

void GRAY_VARIANT(resize_area)(GrayQueue *queue, const GrayPlane *src, const GrayPlane *dst,
                               GrayAreas areas) {
  int bits = 0;
  while (bits < 5 && 4 << bits < src->width / dst->width)
    bits++;
  launch(queue, covering(dst->width << bits, dst->height, Area::threads),
         Area{Pixels(*src), Pixels(*dst), areas, bits});
}
