/* How colours and planes are laid out in each output format. */
#pragma once

#include "core/color.h"
#include "ops/color/canvas.h"

/* `channels` are the output plane's. */
GrayCanvasLayout gray_color_layout(const GrayColorFormat *format, int channels);
GrayInk gray_color_ink(const GrayColorFormat *format, int channels, uint32_t color);

/* The planes of a picture of that size within `output`. The planes of YUV lie below each other,
 * with the luma's sides rounded up to even. Those of I420 may instead be one long row, which holds
 * GStreamer's default layout. */
GrayCanvas gray_color_canvas(GrayCanvasLayout layout, const GrayPlane *output, int width,
                             int height);
