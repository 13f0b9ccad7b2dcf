#include "plugin/camera/rows.h"

#include "ops/sensor/unpack.h"

#include <string.h>

enum { WIDEST_ALIGNMENT = 256 }; /* that drivers pad rows to */

static gsize row_bytes(const GrayPackedFrame *frame) {
  return gray_packed_bytes(frame->packing, frame->width);
}

/* MIPI's rows are always whole groups. */
static gsize stream_bytes(const GrayPackedFrame *frame) {
  return frame->packing == GRAY_RAW10 || frame->packing == GRAY_RAW12
             ? row_bytes(frame) * frame->height
             : gray_packed_bytes(frame->packing, (gsize)frame->width * frame->height);
}

/* Whether a frame has this size with no padding, or with GStreamer's. */
static bool is_usual_size(GrayPackedFrame frame, GrayPacking packing, gsize size) {
  frame.packing = packing;
  return size == stream_bytes(&frame) || size == row_bytes(&frame) * frame.height ||
         size == GST_ROUND_UP_4(row_bytes(&frame)) * frame.height;
}

/* What else has that size, or NULL. */
static const char *other_reading(const GrayPackedFrame *frame, gsize size) {
  return is_usual_size(*frame, GRAY_MSB, size) ? "unpacked 16-bit pixels"
         : is_usual_size(*frame, GRAY_MONO12P, size)
             ? "packing=mono12p, mono12packed, mono10packed or raw12"
         : is_usual_size(*frame, GRAY_MONO10P, size) ? "packing=mono10p or raw10"
                                                     : NULL;
}

/* The stride that the size gives beyond doubt, or 0. */
static gsize stride_by_size(const GrayPackedFrame *frame, gsize size) {
  for (gsize alignment = 1; alignment <= WIDEST_ALIGNMENT; alignment *= 2) {
    const gsize stride = gray_round_up(row_bytes(frame), alignment);
    if (size == stride * frame->height && (alignment <= 4 || !other_reading(frame, size)))
      return stride;
  }
  return 0;
}

static bool refuse_size(const GrayPackedFrame *frame, gsize size, GrayError *error) {
  const char *other = other_reading(frame, size);
  g_autofree char *hint = other ? g_strconcat(". That is the size of ", other, NULL) : g_strdup("");
  return gray_fail(error, GRAY_ERROR_INPUT,
                   "the buffer has %zu bytes, and %dx%d takes %zu with packing=%s%s. If it is "
                   "only padded, set stride, which is %zu for rows with no padding",
                   size, frame->width, frame->height, stream_bytes(frame),
                   gray_packing_name(frame->packing), hint, row_bytes(frame));
}

/* A video meta that is made from the caps alone describes 16-bit pixels, and so says nothing. */
static const GstVideoMeta *meta_of_packed_rows(GstBuffer *buffer, const GrayPackedFrame *frame) {
  const GstVideoMeta *meta = gst_buffer_get_video_meta(buffer);
  const int unpacked = 2 * frame->width;
  return meta && meta->stride[0] > 0 && meta->stride[0] != unpacked &&
                 meta->stride[0] != GST_ROUND_UP_4(unpacked)
             ? meta
             : NULL;
}

bool gray_packed_place(GstBuffer *buffer, const GrayPackedFrame *frame, GrayPlacement *placement,
                       bool *is_stream, GrayError *error) {
  const gsize size = gst_buffer_get_size(buffer);
  const GstVideoMeta *meta = meta_of_packed_rows(buffer, frame);
  const GstVideoCropMeta *crop =
      gray_buffer_crop(buffer, &(GrayPlane){.width = frame->width, .height = frame->height});
  if (crop && (crop->x || crop->y))
    return gray_fail(error, GRAY_ERROR_INPUT,
                     "a crop meta cannot be applied to packed pixels: crop after unpacking");

  /* Under four rows, a stream can be as long as rows that end on bytes. It is GenICam's default. */
  *is_stream = !frame->stride && !meta && size == stream_bytes(frame) &&
               frame->width * gray_stored_bits(frame->packing) % 8 != 0 &&
               frame->packing != GRAY_RAW10 && frame->packing != GRAY_RAW12;
  *placement = (GrayPlacement){.bytes = size};
  if (*is_stream)
    return true;
  const gsize stride = frame->stride ? (gsize)frame->stride
                       : meta        ? (gsize)meta->stride[0]
                                     : stride_by_size(frame, size);
  if (!stride)
    return refuse_size(frame, size, error);
  if (stride < row_bytes(frame))
    return gray_fail(error, GRAY_ERROR_INPUT, "the stride of %zu bytes is under a row of %zu bytes",
                     stride, row_bytes(frame));
  const gsize start = meta ? meta->offset[0] : 0;
  *placement = (GrayPlacement){(gssize)stride, start, start,
                               stride * (frame->height - 1) + row_bytes(frame)};
  return (start <= size && placement->bytes <= size - start) ||
         gray_fail(error, GRAY_ERROR_INPUT,
                   "the buffer is too short: it has %zu bytes, and %dx%d with stride %zu needs %zu "
                   "from offset %zu",
                   size, frame->width, frame->height, stride, placement->bytes, start);
}

/* The row's bits reach into `spanned` bytes. */
static void shift_row(guint8 *restrict to, const guint8 *restrict from, int bytes, int spanned,
                      int shift) {
  for (int i = 0; i + 1 < bytes; i++)
    to[i] = (guint8)((from[i] | from[i + 1] << 8) >> shift);
  to[bytes - 1] = (guint8)((from[bytes - 1] | (spanned > bytes ? from[bytes] << 8 : 0)) >> shift);
}

/* A row of an odd width that starts with the second pixel of a pair, at the byte that they share.
 */
static void pair_anew(guint8 *restrict to, const guint8 *restrict from, int width) {
  for (int x = 0; x + 1 < width; x += 2, from += 3, to += 3) {
    to[0] = from[1];
    to[1] = (guint8)(from[0] >> 4 | from[3] << 4);
    to[2] = from[2];
  }
  to[0] = from[1];
  to[1] = from[0] >> 4;
}

void gray_packed_split(const GrayPackedFrame *frame, const guint8 *stream, const GrayPlane *rows) {
  const int row_bits = frame->width * gray_stored_bits(frame->packing);
  for (int y = 0; y < frame->height; y++) {
    const gsize bit = (gsize)y * row_bits;
    const int shift = (int)(bit % 8);
    if (shift == 0)
      memcpy(gray_row(rows, y), stream + bit / 8, rows->width);
    else if (gray_is_bit_stream(frame->packing))
      shift_row(gray_row(rows, y), stream + bit / 8, rows->width, gray_div_up(shift + row_bits, 8),
                shift);
    else
      pair_anew(gray_row(rows, y), stream + bit / 8, frame->width);
  }
}
