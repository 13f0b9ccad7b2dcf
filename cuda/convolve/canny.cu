/* Canny's edges: find the ridges, and paint those that connect to a strong pixel. */
#include "cuda/device/generate.cuh"
#include "cuda/regions/seeded.cuh"
#include "ops/convolve/kernels.h"

namespace {

/* A thread walks down eight columns, and gives a byte of each row's ridges and strong pixels. */
struct FindRidges {
  static constexpr int threads = 128, count = 8, rows = 8;
  static constexpr int read = count + 4, sloped = count + 2;
  Pixels src;
  GrayView<uint8_t> ridges, strong;
  int low, high;

  /* The thread's quads, and one on each side. */
  struct Quads {
    QuadPacket at[4];
  };

  __device__ Quads fetch(int left, int y) const {
    const GrayView<QuadPacket> view = src.view.as<QuadPacket>();
    Quads quads;
#pragma unroll
    for (int i = 0; i < 4; i++)
      quads.at[i] = view.clamped(left / 4 - 1 + i, y);
    return quads;
  }

  /* The line starts two columns before the thread's. */
  __device__ void spread(const Quads &quads, int left, int (&line)[read]) const {
    uint32_t values[4][4];
#pragma unroll
    for (int i = 0; i < 4; i++)
      unpack(quads.at[i], src.order, values[i]);
#pragma unroll
    for (int i = 0; i < read; i++)
      line[i] = (int)values[(i + 2) / 4][(i + 2) % 4];
    if (left == 0)
      line[1] = line[2];
    if (left + count + 2 > src.view.width) {
#pragma unroll
      for (int i = 3; i < read; i++)
        line[i] = left + i - 2 < src.view.width ? line[i] : line[i - 1];
    }
  }

  struct Slopes {
    int magnitudes[sloped], directions[sloped];
  };

  __device__ Slopes slopes_of(const int *above, const int *own, const int *below, int left,
                              int y) const {
    const auto column = [&](int i) { return above[i] + 2 * own[i] + below[i]; };
    const auto rise = [&](int i) { return below[i] - above[i]; };
    Slopes slopes;
#pragma unroll
    for (int i = 0; i < sloped; i++) {
      const int gx = column(i + 2) - column(i), gy = rise(i) + 2 * rise(i + 1) + rise(i + 2);
      slopes.magnitudes[i] = src.view.contains(left + i - 1, y) ? abs(gx) + abs(gy) : 0;
      slopes.directions[i] = gray_direction(gx, gy);
    }
    return slopes;
  }

  __device__ void mark(const Slopes &above, const Slopes &own, const Slopes &below, int y) const {
    uint32_t ridge_bits = 0, strong_bits = 0;
#pragma unroll
    for (int i = 1; i <= count; i++)
      if (gray_is_peak(own.directions[i], above.magnitudes + i, own.magnitudes + i,
                       below.magnitudes + i)) {
        ridge_bits |= (uint32_t)(own.magnitudes[i] > low) << (i - 1);
        strong_bits |= (uint32_t)(own.magnitudes[i] > high) << (i - 1);
      }
    ridges(thread_x(), y) = (uint8_t)ridge_bits;
    strong(thread_x(), y) = (uint8_t)strong_bits;
  }

  __device__ void operator()() const {
    const int left = thread_x() * count, top = thread_y() * rows;
    if (!ridges.contains(thread_x(), top))
      return;
    int lines[3][read];
    Slopes slopes[3] = {};
    Quads next = fetch(left, top); /* each row is asked for a step before it is needed */
    spread(fetch(left, top - 2), left, lines[0]);
    spread(fetch(left, top - 1), left, lines[1]);
    const int end = gray_min(top + rows, ridges.height);
#pragma unroll 1
    for (int y = top - 1; y <= end; y++) {
      spread(next, left, lines[2]);
      next = fetch(left, y + 2);
      slopes[2] = slopes_of(lines[0], lines[1], lines[2], left, y);
      if (y > top)
        mark(slopes[0], slopes[1], slopes[2], y - 1);
#pragma unroll
      for (int i = 0; i < 2; i++) {
        memcpy(lines[i], lines[i + 1], sizeof lines[i]);
        slopes[i] = slopes[i + 1];
      }
    }
  }
};

} // namespace

void GRAY_VARIANT(canny)(GrayRunner *runner, const GrayPlane *src, const GrayPlane *dst,
                         const GrayCanny *canny) {
  const GrayLabelling &job = canny->ridges.labelling;
  const int bytes = 4 * job.row_words;
  const auto as_bytes = [&](uint32_t *bits) {
    return GrayView<uint8_t>{(uint8_t *)bits, (unsigned long long)bytes, bytes, job.height};
  };
  launch(runner, covering(bytes, gray_div_up(job.height, FindRidges::rows), FindRidges::threads),
         FindRidges{Pixels(*src), as_bytes(job.bits), as_bytes(canny->ridges.seeds), canny->low,
                    canny->high});
  paint_seeded(runner, canny->ridges, GRAY_PAINT_SEEDED, *dst, canny->white);
}
