/* ImageJ's .lut files, in each of the forms that it opens. */
#pragma once

#include "core/error.h"

#include <stddef.h>
#include <stdint.h>

enum { GRAY_LUT_COLORS = 256 };

typedef struct {
  uint8_t colors[GRAY_LUT_COLORS][3]; /* red, green and blue */
} GrayLut;

/* An error gives only the cause. */
bool gray_lut_parse(const uint8_t *bytes, size_t size, GrayLut *lut, GrayError *error);
bool gray_lut_load(const char *path, GrayLut *lut, GrayError *error);
