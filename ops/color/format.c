#include "ops/color/format.h"

#include <string.h>

GrayCanvasLayout gray_color_layout(const GrayColorFormat *format, int channels) {
  return channels == 3                       ? GRAY_PACKED_3
         : channels == 4                     ? GRAY_PACKED_4
         : strcmp(format->name, "NV12") == 0 ? GRAY_NV12
                                             : GRAY_I420;
}

static uint32_t to_byte(double value) {
  return (uint32_t)gray_clamp((int)(value + 0.5), 0, UINT8_MAX);
}

/* As in ITU-R BT.601 and BT.709. */
static GrayInk yuv_ink(const GrayColorFormat *format, double red, double green, double blue) {
  const double luma =
      green + format->red_share * (red - green) + format->blue_share * (blue - green);
  const double swing = format->full_range ? 0.5 : 112.0 / 255;
  return gray_yuv_ink(to_byte(format->full_range ? luma : 16 + luma * 219 / 255),
                      to_byte(128 + swing * (blue - luma) / (1 - format->blue_share)),
                      to_byte(128 + swing * (red - luma) / (1 - format->red_share)));
}

GrayInk gray_color_ink(const GrayColorFormat *format, int channels, uint32_t color) {
  const uint32_t red = color >> 16;
  const uint32_t green = color >> 8 & 0xff;
  const uint32_t blue = color & 0xff;
  if (channels == 1)
    return yuv_ink(format, red, green, blue);
  const char *order = *format->name ? format->name : "RGBA";
  GrayInk ink = 0;
  for (int i = 0; i < channels; i++)
    ink |= (order[i] == 'R'   ? red
            : order[i] == 'G' ? green
            : order[i] == 'B' ? blue
                              : 0xff)
           << 8 * i;
  return ink;
}

GrayCanvas gray_color_canvas(GrayCanvasLayout layout, const GrayPlane *output, int width,
                             int height) {
  GrayCanvas canvas = {layout, width, height, {*output}};
  const int planes = layout == GRAY_I420 ? 3 : layout == GRAY_NV12 ? 2 : 0;
  const bool is_one_row = output->height == 1;
  char *data = output->data;
  for (int i = 0; i < planes; i++) {
    const int used = gray_div_up(width, 2) * (i && layout == GRAY_I420 ? 1 : 2);
    const int columns = is_one_row ? (int)gray_round_up((size_t)used, 4) : used;
    const int rows = gray_div_up(height, 2) * (i ? 1 : 2);
    canvas.planes[i] =
        gray_plane(data, is_one_row ? columns : output->stride, columns, rows, GRAY_U8);
    data = gray_row(&canvas.planes[i], rows);
  }
  return canvas;
}
