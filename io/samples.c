#include "io/samples.h"

#include <glib.h>
#include <math.h>
#include <string.h>

enum { PIECE = 1024 };

typedef union {
  uint8_t u8[PIECE];
  uint16_t u16[PIECE];
  int16_t s16[PIECE];
  float f32[PIECE];
} Piece;

/* Fills one of the two arrays. Floats hold all the integers of a plane exactly, and doubles all
 * that a file can store. */
static inline __attribute__((always_inline)) void widen(const GraySamples *samples, size_t first,
                                                        size_t step, int count,
                                                        float *restrict floats,
                                                        double *restrict doubles) {
#define WIDEN(stored, Type)                                                                        \
  case stored:                                                                                     \
    for (int i = 0; i < count; i++)                                                                \
      if (floats)                                                                                  \
        floats[i] = (float)((const Type *)samples->data)[first + i * step];                        \
      else                                                                                         \
        doubles[i] = (double)((const Type *)samples->data)[first + i * step];                      \
    break
  switch (samples->type) {
    WIDEN(GRAY_STORED_U8, uint8_t);
    WIDEN(GRAY_STORED_S8, int8_t);
    WIDEN(GRAY_STORED_U16, uint16_t);
    WIDEN(GRAY_STORED_S16, int16_t);
    WIDEN(GRAY_STORED_U32, uint32_t);
    WIDEN(GRAY_STORED_S32, int32_t);
    WIDEN(GRAY_STORED_F32, float);
    WIDEN(GRAY_STORED_F64, double);
  }
#undef WIDEN
}

static void convert(const GraySamples *samples, size_t first, int count, GraySampleType type,
                    Piece *piece) {
  float levels[PIECE];
  float *wide = type == GRAY_F32 ? piece->f32 : levels;
  if (samples->step == 1) /* a constant step is vectorised */
    widen(samples, first, 1, count, wide, NULL);
  else
    widen(samples, first, samples->step, count, wide, NULL);
  for (int i = 0; type == GRAY_U8 && i < count; i++)
    piece->u8[i] = (uint8_t)wide[i];
  for (int i = 0; type == GRAY_U16 && i < count; i++)
    piece->u16[i] = (uint16_t)wide[i];
  for (int i = 0; type == GRAY_S16 && i < count; i++)
    piece->s16[i] = (int16_t)wide[i];
}

/* -1 if it does not fit. */
static inline int level_of(double sample, double scale, double offset, double slack) {
  const double mapped = sample * scale + offset;
  const double level = (int)(mapped >= -0.5 && mapped < UINT16_MAX + 0.5 ? mapped + 0.5 : -1);
  return (int)(fabs(level - mapped) <= slack ? level : -1);
}

static bool refuse(double sample, const GrayTarget *target, int x, int y, GrayError *error) {
  if (!isfinite(sample))
    return gray_fail(error, GRAY_ERROR_SETTINGS,
                     "pixel (%d, %d) is not a finite number, so no scale and offset can map it", x,
                     y);
  char texts[2][G_ASCII_DTOSTR_BUF_SIZE];
  g_ascii_formatd(texts[0], sizeof texts[0], "%.10g", sample);
  g_ascii_formatd(texts[1], sizeof texts[1], "%.10g", sample * target->scale + target->offset);
  if (target->rounds)
    return gray_fail(error, GRAY_ERROR_SETTINGS,
                     "pixel (%d, %d) is %s, which scale and offset map to %s, outside 0 to 65535",
                     x, y, texts[0], texts[1]);
  return gray_fail(
      error, GRAY_ERROR_SETTINGS,
      "pixel (%d, %d) is %s, and GRAY16 holds whole numbers from 0 to 65535: set scale "
      "and offset to map the samples there, or scale=1 just to round them",
      x, y, texts[0]);
}

static bool map(const GraySamples *samples, size_t first, int count, const GrayTarget *target,
                int x, int y, Piece *piece, GrayError *error) {
  double wide[PIECE];
  if (samples->step == 1)
    widen(samples, first, 1, count, NULL, wide);
  else
    widen(samples, first, samples->step, count, NULL, wide);
  const double scale = target->scale;
  const double offset = target->offset;
  const double slack = target->rounds;
  int all = 0;
  for (int i = 0; i < count; i++) {
    const int level = level_of(wide[i], scale, offset, slack);
    piece->u16[i] = (uint16_t)level;
    all |= level;
  }
  for (int i = 0; all < 0 && i < count; i++)
    if (level_of(wide[i], scale, offset, slack) < 0)
      return refuse(wide[i], target, x + i, y, error);
  return true;
}

static int first_difference(const uint8_t *a, const uint8_t *b) {
  int i = 0;
  while (a[i] == b[i])
    i++;
  return i;
}

bool gray_samples_put(const GraySamples *samples, const GrayTarget *target, int x, int y,
                      GrayError *error) {
  const GrayPlane *rows = &target->rows;
  const size_t size = gray_pixel_bytes(rows);
  uint8_t *out = (uint8_t *)gray_row(rows, y) + x * size;
  if (samples->type == (GrayStoredType)rows->type && samples->step == 1 && !samples->repeat &&
      !target->maps) {
    memcpy(out, samples->data, samples->pixels * size);
    return true;
  }
  Piece piece = {};
  for (int done = 0; done < samples->pixels; done += PIECE, out += PIECE * size)
    for (int colour = 0; colour < samples->colours; colour++) {
      const int count = gray_min(PIECE, samples->pixels - done);
      const size_t first = (size_t)done * samples->step + colour;
      if (!target->maps)
        convert(samples, first, count, rows->type, &piece);
      else if (!map(samples, first, count, target, x + done, y, &piece, error))
        return false;
      if (colour == 0 && !samples->repeat)
        memcpy(out, &piece, count * size);
      else if (memcmp(out, &piece, count * size) != 0)
        return gray_fail(error, GRAY_ERROR_SETTINGS,
                         "it is in colour: the channels of pixel (%d, %d) differ%s",
                         x + done + first_difference(out, piece.u8) / (int)size, y,
                         samples->repeat ? "; if its RGB planes are frames, save them as gray "
                                           "(in tifffile, photometric=\"minisblack\")"
                                         : "");
    }
  return true;
}

void gray_samples_swap(void *words, size_t count) {
  typedef uint16_t Word __attribute__((aligned(1), may_alias));
  for (size_t i = 0; i < count; i++) /* libtiff's is not vectorised */
    ((Word *)words)[i] = __builtin_bswap16(((Word *)words)[i]);
}

void gray_samples_unpack(const uint8_t *packed, int bits, size_t count, uint16_t *words) {
  uint32_t held = 0;
  int held_bits = 0;
  for (size_t i = 0; i < count; i++) {
    for (; held_bits < bits; held_bits += 8)
      held = held << 8 | *packed++;
    held_bits -= bits;
    words[i] = held >> held_bits & ((1U << bits) - 1);
  }
}

bool gray_samples_check_size(int64_t width, int64_t height, GrayError *error) {
  if (MIN(width, height) < 1 || MAX(width, height) > GRAY_MAX_SIDE ||
      width * height > GRAY_MAX_PIXELS)
    return gray_fail(error, GRAY_ERROR_SETTINGS,
                     "its size of %ldx%ld is past the limits of a frame", (long)width,
                     (long)height);
  return true;
}

void *gray_samples_allocate(size_t bytes, GrayError *error) {
  void *memory = g_try_malloc0(bytes);
  if (!memory)
    gray_fail(error, GRAY_ERROR_MEMORY, "there is no memory for its %zu bytes", bytes);
  return memory;
}
