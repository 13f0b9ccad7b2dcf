#include "io/record_formats.h"

#include <errno.h>
#include <png.h>

typedef struct {
  GrayRecordFile *file;
  GrayError *error;
} Output;

static void write_bytes(png_structp png, png_bytep bytes, size_t count) {
  const Output *output = png_get_io_ptr(png);
  if (!gray_new_file_write(&output->file->file, output->file->end, bytes, count, output->error))
    png_longjmp(png, 1);
  output->file->end += count;
}

static void flush_nothing(png_structp png) {}

static void fail(png_structp png, png_const_charp message) {
  const Output *output = png_get_error_ptr(png);
  gray_fail(output->error, GRAY_ERROR_MEMORY, "\"%s\" cannot be saved: %s", output->file->file.path,
            message);
  png_longjmp(png, 1);
}

static bool encode(png_structp png, png_infop info, Output *output, const GrayPlane *frame,
                   const char *stamp) {
  if (setjmp(png_jmpbuf(png)))
    return false;
  const bool deflates = output->file->compression == GRAY_COMPRESSION_DEFLATE;
  png_set_write_fn(png, output, write_bytes, flush_nothing);
  png_set_compression_buffer_size(png, 256 << 10);
  png_set_compression_level(png, deflates);
  png_set_filter(png, PNG_FILTER_TYPE_BASE, deflates ? PNG_FILTER_SUB : PNG_FILTER_NONE);
  png_set_IHDR(png, info, (png_uint_32)frame->width, (png_uint_32)frame->height, gray_depth(frame),
               PNG_COLOR_TYPE_GRAY, PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_BASE,
               PNG_FILTER_TYPE_BASE);
  const png_text text = {PNG_TEXT_COMPRESSION_NONE, GRAY_STAMP_KEYWORD, (char *)stamp};
  png_set_text(png, info, &text, 1);
  png_write_info(png, info);
  if (G_BYTE_ORDER == G_LITTLE_ENDIAN)
    png_set_swap(png);
  for (int y = 0; y < frame->height; y++)
    png_write_row(png, gray_row(frame, y));
  png_write_end(png, NULL);
  return true;
}

static bool add(GrayRecordFile *file, const GrayPlane *frame, const char *stamp, GrayError *error) {
  if (file->frames)
    return gray_fail(error, GRAY_ERROR_SETTINGS,
                     "\"%s\" has the first frame, and a PNG file holds no more: put %%05d in its "
                     "name, or end it in .tif",
                     file->file.path);
  Output output = {file, error};
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, &output, fail, NULL);
  png_infop info = png_create_info_struct(png);
  const bool written = info ? encode(png, info, &output, frame, stamp)
                            : gray_new_file_fail(file->file.path, ENOMEM, error);
  png_destroy_write_struct(&png, &info);
  return written;
}

static bool finish(GrayRecordFile *file, GrayError *error) {
  return true;
}

const GrayRecordFormat gray_png = {add, finish};
