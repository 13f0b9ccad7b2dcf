/* From samples as files store them to the rows of a plane. */
#pragma once

#include "core/error.h"
#include "core/plane.h"

typedef enum {
  GRAY_STORED_U8 = GRAY_U8,
  GRAY_STORED_U16 = GRAY_U16,
  GRAY_STORED_S16 = GRAY_S16,
  GRAY_STORED_F32 = GRAY_F32,
  GRAY_STORED_S8, /* no plane has this type, or those below */
  GRAY_STORED_U32,
  GRAY_STORED_S32,
  GRAY_STORED_F64,
} GrayStoredType;

/* Part of a row. */
typedef struct {
  const void *data; /* aligned, and in this machine's byte order */
  GrayStoredType type;
  int pixels;
  int step;    /* samples from one pixel to the next */
  int colours; /* how many of those, from the first, give the level and so must agree */
  bool repeat; /* the plane already has these pixels, from another colour */
} GraySamples;

/* Where samples go. */
typedef struct {
  GrayPlane rows;
  bool maps;   /* the rows are GRAY_U16, and get sample * scale + offset, which must fit them */
  bool rounds; /* else that must be a whole number */
  double scale, offset;
} GrayTarget;

/* Puts them at (x, y). Fails if colours differ, or if a mapped sample does not fit. */
bool gray_samples_put(const GraySamples *samples, const GrayTarget *target, int x, int y,
                      GrayError *error);

/* Swaps the bytes of 16-bit words, which need not be aligned. */
void gray_samples_swap(void *words, size_t count);

/* Widens samples of under 16 bits, packed with the highest bit first. */
void gray_samples_unpack(const uint8_t *packed, int bits, size_t count, uint16_t *words);

/* Fails if the size is past the limits of a frame. */
bool gray_samples_check_size(int64_t width, int64_t height, GrayError *error);

/* Zeros for g_free, or NULL and an error. */
void *gray_samples_allocate(size_t bytes, GrayError *error);
