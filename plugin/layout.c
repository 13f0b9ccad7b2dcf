#include "plugin/layout.h"

#include "core/limits.h"

#include <stdlib.h>
#include <string.h>

static const GstVideoFormatInfo *format_of(const GstCaps *caps) {
  const char *name = gst_structure_get_string(gst_caps_get_structure(caps, 0), "format");
  return gst_video_format_get_info(name ? gst_video_format_from_string(name)
                                        : GST_VIDEO_FORMAT_UNKNOWN);
}

static bool read_array_type(const GstStructure *fields, GrayPlane *layout) {
  for (layout->type = GRAY_U8; layout->type <= GRAY_F32; layout->type++)
    if (g_strcmp0(gst_structure_get_string(fields, "format"), gray_type_name(layout->type)) == 0)
      return gst_structure_get_int(fields, "channels", &layout->channels);
  return false;
}

static bool read_video_type(const GstVideoFormatInfo *info, GrayPlane *layout) {
  if (GST_VIDEO_FORMAT_INFO_IS_RGB(info)) {
    layout->channels = info->pixel_stride[0];
    return info->bits == 8 && info->n_planes == 1 && layout->channels > 1;
  }
  layout->type = info->pixel_stride[0] == 1 ? GRAY_U8 : GRAY_U16;
  layout->swapped =
      info->bits > 8 && GST_VIDEO_FORMAT_INFO_IS_LE(info) != (G_BYTE_ORDER == G_LITTLE_ENDIAN);
  return info->flags & (GST_VIDEO_FORMAT_FLAG_GRAY | GST_VIDEO_FORMAT_FLAG_YUV) &&
         info->pixel_stride[0] == gray_pixel_bytes(layout);
}

bool gray_layout_from_caps(const GstCaps *caps, GrayPlane *layout, GrayError *error) {
  const GstStructure *fields = gst_caps_get_structure(caps, 0);
  const bool is_array = gray_caps_are_array(caps);
  *layout = gray_plane(NULL, 0, 0, 0, GRAY_U8);
  if (!(is_array ? read_array_type(fields, layout) : read_video_type(format_of(caps), layout)))
    return gray_fail(error, GRAY_ERROR_INPUT, "the format has no plane of gray samples");
  if (!gst_structure_get_int(fields, "width", &layout->width) ||
      !gst_structure_get_int(fields, "height", &layout->height))
    return gray_fail(error, GRAY_ERROR_INPUT, "the caps give no width or no height");
  layout->stride = (ptrdiff_t)gray_round_up(gray_row_bytes(layout), is_array ? 1 : 4);
  return gray_check_size(layout, error);
}

bool gray_storage_from_caps(const GstCaps *caps, GrayPlane *layout, gsize *size, GrayError *error) {
  if (!gray_layout_from_caps(caps, layout, error))
    return false;
  *size = gray_layout_size(layout);
  GstVideoInfo info;
  if (gray_caps_are_array(caps) || format_of(caps)->n_planes == 1)
    return true;
  if (!gst_video_info_from_caps(&info, caps))
    return gray_fail(error, GRAY_ERROR_INPUT,
                     "the caps do not describe a frame that GStreamer can hold");
  *size = info.size;
  if (info.finfo->n_planes == 2 && info.stride[1] == info.stride[0]) {
    layout->width = GST_ROUND_UP_2(layout->width);
    // NOLINTNEXTLINE(*DivideZero): GStreamer has made this stride
    layout->height = (int)(info.size / (gsize)layout->stride);
  }
  return true;
}

gsize gray_packed_size(const GstCaps *caps) {
  const GstVideoFormatInfo *info = format_of(caps);
  int width = 0;
  int height = 0;
  gst_structure_get(gst_caps_get_structure(caps, 0), "width", G_TYPE_INT, &width, "height",
                    G_TYPE_INT, &height, NULL);
  gsize samples = 0;
  for (guint i = 0; i < info->n_components; i++)
    samples += (gsize)GST_VIDEO_FORMAT_INFO_SCALE_WIDTH(info, i, width) *
               (gsize)GST_VIDEO_FORMAT_INFO_SCALE_HEIGHT(info, i, height);
  /* A row of YUY2 is whole pairs of pixels, which is the default layout already. */
  return info->n_planes == 1 && info->n_components > 1 ? 0 : samples * (info->bits > 8 ? 2 : 1);
}

GstVideoFormat gray_video_format(const GrayPlane *layout) {
  if (layout->channels > 1 || layout->type > GRAY_U16)
    return GST_VIDEO_FORMAT_UNKNOWN;
  return layout->type == GRAY_U8                                ? GST_VIDEO_FORMAT_GRAY8
         : layout->swapped == (G_BYTE_ORDER == G_LITTLE_ENDIAN) ? GST_VIDEO_FORMAT_GRAY16_BE
                                                                : GST_VIDEO_FORMAT_GRAY16_LE;
}

GstVideoCropMeta *gray_buffer_crop(GstBuffer *buffer, const GrayPlane *layout) {
  GstVideoCropMeta *crop = gst_buffer_get_video_crop_meta(buffer);
  return crop && crop->width == (guint)layout->width && crop->height == (guint)layout->height
             ? crop
             : NULL;
}

/* Cameras label their packed modes GRAY16. These are the bits that such a pixel takes, or 0. */
static int packed_camera_bits(gsize size, const GrayPlane *layout) {
  const gsize height = (gsize)layout->height;
  for (gsize bits = 10; bits <= 14 && layout->type == GRAY_U16; bits += 2) {
    const gsize row = gray_round_up(bits * (gsize)layout->width, 8) / 8;
    if (size == gray_round_up(bits * (gsize)layout->width * height, 8) / 8 ||
        size == row * height || size == GST_ROUND_UP_4(row) * height)
      return (int)bits;
  }
  return 0;
}

bool gray_buffer_place(GstBuffer *buffer, const GrayPlane *layout, gsize packed_size,
                       GrayPlacement *placement, GrayError *error) {
  const GstVideoMeta *meta = gst_buffer_get_video_meta(buffer);
  const GstVideoCropMeta *crop = gray_buffer_crop(buffer, layout);
  const gsize size = gst_buffer_get_size(buffer);
  if (meta && (meta->width < (guint)layout->width || meta->height < (guint)layout->height))
    return gray_fail(error, GRAY_ERROR_INPUT,
                     "the video meta says %ux%u, less than the caps' %dx%d", meta->width,
                     meta->height, layout->width, layout->height);
  if (crop && (crop->x > (meta ? meta->width - crop->width : 0) ||
               crop->y > (meta ? meta->height - crop->height : 0)))
    return gray_fail(error, GRAY_ERROR_INPUT,
                     "the crop meta's region at %u,%u goes beyond the frame%s", crop->x, crop->y,
                     meta ? "" : "; a video meta must give the whole frame's size");
  const gssize stride = meta                  ? meta->stride[0]
                        : size == packed_size ? (gssize)gray_row_bytes(layout)
                                              : layout->stride;
  const gsize first_row =
      (meta ? meta->offset[0] : 0) +
      (crop ? (gsize)stride * crop->y + (gsize)crop->x * (gsize)gray_pixel_bytes(layout) : 0);
  const gsize row_bytes = gray_row_bytes(layout);
  if ((gsize)labs(stride) < row_bytes)
    return gray_fail(error, GRAY_ERROR_INPUT, "the stride of %zd bytes is under a row of %zu bytes",
                     stride, row_bytes);

  const gsize span = (gsize)labs(stride) * (gsize)(layout->height - 1);
  if (stride < 0 && first_row < span)
    return gray_fail(error, GRAY_ERROR_INPUT,
                     "with stride %zd, rows start before the buffer: the offset %zu is under %zu",
                     stride, first_row, span);
  *placement =
      (GrayPlacement){stride, first_row, first_row - (stride < 0 ? span : 0), span + row_bytes};
  if (placement->start <= size && placement->bytes <= size - placement->start)
    return true;
  const int bits = meta ? 0 : packed_camera_bits(size, layout);
  g_autofree char *hint =
      bits ? g_strdup_printf("; that is the size of a packed format of %d bits a pixel, such as "
                             "Mono%dp, so put grayunpack first",
                             bits, bits)
           : NULL;
  return gray_fail(error, GRAY_ERROR_INPUT,
                   "the buffer is too short: it has %zu bytes, and %dx%d with stride %zd needs %zu "
                   "from offset %zu%s",
                   size, layout->width, layout->height, stride, placement->bytes, placement->start,
                   hint ? hint : "");
}

bool gray_buffer_map(GstBuffer *buffer, const GrayPlacement *placement, GstMapFlags flags,
                     GrayPlane *plane, GrayMapping *mapping, GrayError *error) {
  guint first = 0;
  guint count = 0;
  gsize skip = 0;
  if (!gst_buffer_find_memory(buffer, placement->start, placement->bytes, &first, &count, &skip) ||
      !gst_buffer_map_range(buffer, first, (gint)count, &mapping->info, flags))
    return gray_fail(error, GRAY_ERROR_INPUT, "the buffer's memory cannot be mapped");
  mapping->buffer = buffer;
  plane->data = mapping->info.data + skip + (placement->first_row - placement->start);
  plane->stride = placement->stride;
  return true;
}

void gray_buffer_unmap(GrayMapping *mapping) {
  if (mapping->buffer)
    gst_buffer_unmap(mapping->buffer, &mapping->info);
  mapping->buffer = NULL;
}

void gray_buffer_zero_padding(const GrayMapping *mapping, const GrayPlane *plane,
                              const GrayPlane *layout) {
  const size_t row_bytes = gray_row_bytes(plane);
  if (plane->stride != layout->stride || (size_t)plane->stride == row_bytes ||
      (guint8 *)gray_row(plane, plane->height) > mapping->info.data + mapping->info.size)
    return;
  for (int y = 0; y < plane->height; y++)
    memset((char *)gray_row(plane, y) + row_bytes, 0, (size_t)plane->stride - row_bytes);
}
