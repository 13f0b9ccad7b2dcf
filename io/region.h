#pragma once

#include "core/error.h"
#include "core/plane.h"

#include <glib.h>

/* Reads "x,y,width,height", with any of the separators of io/rows.h. */
bool gray_region_parse(const char *text, GrayBox *box, GrayError *error);

enum { GRAY_MOST_BOXES = 65536 };

/* Reads a row like that for each region. Returns at least one GrayBox, or NULL. */
GArray *gray_regions_parse(const char *text, GrayError *error);

/* Reads a row of "x,y" for each pixel. Returns a GrayBox for each, which may be none, or NULL. */
GArray *gray_pixels_parse(const char *text, GrayError *error);
