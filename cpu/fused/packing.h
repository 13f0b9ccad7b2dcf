/* Rows of pixels to rows of bits, and back. */
#pragma once

#include "cpu/runtime/words.h"

/* A bit for each of 32 flags, which are bytes with every bit alike. */
SPECIALISED uint32_t word_of_flags(const uint8_t *flags) {
#if defined(__AVX2__)
  return (uint32_t)_mm256_movemask_epi8(_mm256_loadu_si256((const void *)flags));
#elif defined(__SSE2__)
  return (uint32_t)_mm_movemask_epi8(_mm_loadu_si128((const void *)flags)) |
         (uint32_t)_mm_movemask_epi8(_mm_loadu_si128((const void *)(flags + 16))) << 16;
#else
  uint32_t word = 0;
  for (int i = 0; i < 32; i += 8) {
    uint64_t eight;
    memcpy(&eight, flags + i, sizeof eight);
    /* Byte k keeps its bit k, and the product adds all eight into the top byte. */
    word |= (uint32_t)((eight & 0x8040201008040201) * 0x0101010101010101 >> 56) << i;
  }
  return word;
#endif
}

static inline void pack_flags(uint32_t *words, const uint8_t *flags, int count, uint32_t flip) {
  for (ptrdiff_t i = 0; i < count; i++)
    words[i] = word_of_flags(flags + 32 * i) ^ flip;
}

/* Writes 32 samples of `bytes` each. `level` is in the output's byte order. */
SPECIALISED void unpack_word(char *to, uint32_t word, int bytes, uint16_t level) {
#if defined(__AVX512BW__)
  if (bytes == 1)
    _mm256_storeu_si256((void *)to, _mm256_maskz_set1_epi8(word, (char)level));
  for (ptrdiff_t half = 0; half < 2 && bytes == 2; half++)
    _mm256_storeu_si256((void *)(to + 32 * half),
                        _mm256_maskz_set1_epi16((__mmask16)(word >> 16 * half), (short)level));
#else
  typedef uint8_t Bytes __attribute__((vector_size(16)));
  typedef uint16_t Shorts __attribute__((vector_size(16)));
  typedef uint64_t Longs __attribute__((vector_size(16)));
  /* Each lane gets a copy of the bits near its own, and tests that one. */
  UNROLLED(2)
  for (ptrdiff_t half = 0; half < 2; half++, word >>= 16) {
    const Shorts low = {1, 2, 4, 8, 16, 32, 64, 128};
    const Shorts high = low << 8;
    const Shorts shorts[2] = {(Shorts)((low & (uint16_t)word) == low) & level,
                              (Shorts)((high & (uint16_t)word) == high) & level};
    const Bytes own = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    const Longs copies = {(uint8_t)word * UINT64_C(0x0101010101010101),
                          (uint8_t)(word >> 8) * UINT64_C(0x0101010101010101)};
    const Bytes narrow = (Bytes)(((Bytes)copies & own) == own) & (uint8_t)level;
    if (bytes == 1) {
      memcpy(to + 16 * half, &narrow, sizeof narrow);
    } else {
      memcpy(to + 32 * half, &shorts[0], sizeof shorts[0]);
      memcpy(to + 32 * half + 16, &shorts[1], sizeof shorts[1]);
    }
  }
#endif
}

SPECIALISED void unpack_words(char *to, const uint32_t *words, int width, int bytes,
                              uint16_t level) {
  for (; width >= 32; width -= 32, to += (ptrdiff_t)32 * bytes)
    unpack_word(to, *words++, bytes, level);
  if (width > 0) {
    char last[64];
    unpack_word(last, *words, bytes, level);
    memcpy(to, last, (size_t)width * (size_t)bytes);
  }
}

/* Set bits become `level`, and the others 0. */
static inline void unpack_row(const GrayPlane *dst, int y, const uint32_t *words, int level) {
  if (gray_depth(dst) == 8)
    unpack_words(gray_row(dst, y), words, dst->width, 1, (uint16_t)level);
  else
    unpack_words(gray_row(dst, y), words, dst->width, 2,
                 dst->swapped ? __builtin_bswap16((uint16_t)level) : (uint16_t)level);
}
