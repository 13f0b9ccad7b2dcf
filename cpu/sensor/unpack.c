/* Packed rows as 16-bit counts. */
#include "cpu/runtime/bands.h"
#include "cpu/runtime/words.h"
#include "ops/sensor/kernels.h"

#ifdef __aarch64__
#include <arm_neon.h>
#endif

typedef struct {
  const GrayPlane *src, *dst;
  GrayPacking packing;
  int bits;
} Job;

#if DEPTH == 16

static void unpack_band(const void *context, int first, int end, void *scratch) {
  const Job *job = context;
  const int width = job->dst->width;
  const int shift = DEPTH - job->bits;
  const bool from_swapped = job->src->swapped;
  const bool to_swapped = job->dst->swapped;
  for (int y = first; y < end; y++) {
    const loose_pixel *from = row_of(job->src, y);
    loose_pixel *to = row_of(job->dst, y);
    int x = 0;
    for (; x + LANES <= width; x += LANES) {
      const vector levels = load_vector(from + x, from_swapped) >> shift;
      store_vector(to + x, to_swapped ? levels << 8 | levels >> 8 : levels);
    }
    for (; x < width; x++)
      to[x] = gray_reorder((pixel)(gray_reorder(from[x], from_swapped) >> shift), to_swapped);
  }
}

#else

/* Eight pixels fill whole bytes in every packing, and a shuffle works within 16 bytes. */
enum { OCTET = 8, SHUFFLE_BYTES = 16, OCTETS = VECTOR_BYTES > SHUFFLE_BYTES ? 2 : 1 };
typedef uint16_t Levels __attribute__((vector_size(OCTETS * SHUFFLE_BYTES)));

/* Each lane gets the low and the high byte that it names in `places`, within its own octet. */
SPECIALISED Levels gather(const uint8_t *from, int octet_bytes, Levels places) {
#if defined(__AVX2__)
  return (Levels)_mm256_shuffle_epi8(
      _mm256_loadu2_m128i((const __m128i_u *)(from + octet_bytes), (const __m128i_u *)from),
      (__m256i)places);
#elif defined(__aarch64__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
  return (Levels)vqtbl1q_u8(vld1q_u8(from), (uint8x16_t)places);
#else
  Levels words = {};
  UNROLLED(8)
  for (int i = 0; i < OCTET; i++)
    words[i] = (uint16_t)(from[places[i] & 0xff] | from[places[i] >> 8] << 8);
  return words;
#endif
}

/* In vectors, a product lifts each pixel's low bits to the top of its lane, since few processors
 * can shift 16-bit lanes by different amounts. */
static void unpack_band(const void *context, int first, int end, void *scratch) {
  const Job *job = context;
  const GrayPacking packing = job->packing;
  const int width = job->dst->width;
  const int row_bytes = job->src->width;
  const int octet_bytes = gray_stored_bits(packing);
  const int bits = job->bits;
  const int low_bits = gray_is_bit_stream(packing) ? bits : bits - 8;
  const uint16_t own_byte = gray_is_bit_stream(packing) ? 0 : 0xff00;
  const bool swapped = job->dst->swapped;
  Levels places = {};
  Levels lifts = {};
  for (int i = 0; i < OCTETS * OCTET; i++) {
    const GrayPlaceInRow place = gray_place_in_row(packing, i % OCTET);
    places[i] = (uint16_t)(place.low | place.high << 8);
    lifts[i] = (uint16_t)(1 << (16 - low_bits - place.shift));
  }
  for (int y = first; y < end; y++) {
    const uint8_t *from = gray_row(job->src, y);
    loose_word *to = gray_row(job->dst, y);
    int x = 0;
    for (int at = 0; x + OCTETS * OCTET <= width &&
                     at + (OCTETS - 1) * octet_bytes + SHUFFLE_BYTES <= row_bytes;
         x += OCTETS * OCTET, at += OCTETS * octet_bytes) {
      const Levels words = gather(from + at, octet_bytes, places);
      Levels levels = (words & own_byte) >> (16 - bits) | (words * lifts) >> (16 - low_bits);
      levels = swapped ? levels << 8 | levels >> 8 : levels;
      memcpy((void *)(to + x), &levels, sizeof levels);
    }
    for (; x < width; x++) {
      const GrayPlaceInRow place = gray_place_in_row(packing, x);
      const uint16_t level =
          (uint16_t)gray_unpacked(packing, from[place.low], from[place.high], place.shift);
      to[x] = swapped ? __builtin_bswap16(level) : level;
    }
  }
}

#endif

void GRAY_VARIANT(unpack)(GrayRunner *runner, const GrayPlane *src, const GrayPlane *dst,
                          GrayPacking packing, int bits) {
  gray_run_bands(runner, &(GrayBands){.run = unpack_band,
                                      .context = &(Job){src, dst, packing, bits},
                                      .items = dst->height,
                                      .cost = gray_plane_bytes(dst)});
}
