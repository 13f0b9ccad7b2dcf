/* Palettes, by name or from a file, and the colours of what is drawn on them. A colour is
 * 0xRRGGBB. */
#pragma once

#include "core/file.h"
#include "io/lut.h"

typedef struct {
  uint32_t colors[GRAY_LUT_COLORS];
} GrayPalette;

/* Its content is a GrayPalette. The path may be a palette's name. */
extern const GrayFileType gray_palette_file;

#define GRAY_DEFAULT_PALETTE "viridis"
bool gray_palette_named(const char *name, GrayPalette *palette);

/* Reads a colour's name, or RRGGBB after an optional # or 0x. */
bool gray_color_parse(const char *text, uint32_t *color, GrayError *error);

/* Picks colours that stand out from the palette and from each other. */
void gray_palette_contrasts(const GrayPalette *palette, uint32_t *colors, int count);
