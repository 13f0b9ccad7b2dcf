/* Packed rows as 16-bit counts. */
#include "cuda/device/map.cuh"
#include "ops/sensor/kernels.h"

namespace {

#if DEPTH == 16

struct TopBits {
  int shift;

  __device__ TopBits begin() const { return *this; }
  __device__ uint32_t operator()(uint32_t word) const { return word >> shift; }
};

#else

/* A thread writes eight pixels, which come from 10 or 12 bytes: three words in either case. */
template <GrayPacking Packing> struct Unpack {
  static constexpr int threads = 256, rows = 4;
  using Output = Pack<uint16_t, 8>;
  GrayView<uint32_t> src;
  Output::View dst;
  ByteOrder order;

  __device__ void operator()() const {
    const int x = thread_x(), top = thread_y() * rows;
    if (!dst.contains(x, top))
      return;
    const int start = x * gray_stored_bits(Packing);
    uint32_t words[rows][3];
#pragma unroll
    for (int row = 0; row < rows; row++)
#pragma unroll
      for (int i = 0; i < 3; i++)
        words[row][i] =
            src(gray_min(start / 4 + i, src.width - 1), gray_min(top + row, dst.height - 1));
#pragma unroll
    for (int row = 0; row < rows; row++) {
      uint32_t aligned[3];
#pragma unroll
      for (int i = 0; i < 3; i++)
        aligned[i] = __funnelshift_r(words[row][i], words[row][gray_min(i + 1, 2)], start % 4 * 8);
      const auto byte = [&](int i) { return aligned[i / 4] >> i % 4 * 8 & 0xff; };
      Output result = {};
#pragma unroll
      for (int i = 0; i < 8; i++) {
        const GrayPlaceInRow place = gray_place_in_row(Packing, i);
        result.put(i, gray_unpacked(Packing, byte(place.low), byte(place.high), place.shift));
      }
      result.reorder(order);
      if (top + row < dst.height)
        result.store(dst, x, top + row);
    }
  }
};

template <GrayPacking Packing>
void unpack_as(GrayRunner *runner, const GrayPlane &src, const GrayPlane &dst) {
  using Kernel = Unpack<Packing>;
  const Kernel kernel = {view_of<uint32_t>(src), Kernel::Output::view(dst), order_of(dst)};
  launch(runner, covering(kernel.dst.width, gray_div_up(dst.height, Kernel::rows), Kernel::threads),
         kernel);
}

#endif

} // namespace

void GRAY_VARIANT(unpack)(GrayRunner *runner, const GrayPlane *src, const GrayPlane *dst,
                          GrayPacking packing, int bits) {
#if DEPTH == 16
  map(runner, *src, *dst, TopBits{DEPTH - bits});
#else
  const auto run = packing == GRAY_MONO10P        ? unpack_as<GRAY_MONO10P>
                   : packing == GRAY_MONO12P      ? unpack_as<GRAY_MONO12P>
                   : packing == GRAY_MONO10PACKED ? unpack_as<GRAY_MONO10PACKED>
                   : packing == GRAY_MONO12PACKED ? unpack_as<GRAY_MONO12PACKED>
                   : packing == GRAY_RAW10        ? unpack_as<GRAY_RAW10>
                                                  : unpack_as<GRAY_RAW12>;
  run(runner, *src, *dst);
#endif
}
