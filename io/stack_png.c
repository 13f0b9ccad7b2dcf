/* libpng's simplified API converts gamma, so this uses the classic one. */
#include "io/decoders.h"
#include "io/samples.h"

#include <png.h>
#include <string.h>
#include <unistd.h>

typedef struct {
  int file;
  off_t position;
  png_structp png;
  png_infop info;
  GrayStackFormat format;
  const GrayTarget *target; /* NULL to read only the header */
  png_bytep bytes;
  GrayError *error;
} Reader;

static void fail(png_structp png, png_const_charp message) {
  gray_fail(png_get_error_ptr(png), GRAY_ERROR_SETTINGS, "the PNG data is damaged: %s", message);
  png_longjmp(png, 1);
}

static void ignore(png_structp png, png_const_charp message) {}

static void read_bytes(png_structp png, png_bytep bytes, size_t count) {
  Reader *reader = png_get_io_ptr(png);
  if (pread(reader->file, bytes, count, reader->position) != (ssize_t)count)
    png_error(png, "it is cut short");
  reader->position += (off_t)count;
}

/* libpng would give the first frame of an animation as if it were the only one. */
static int refuse_animation(png_structp png, png_unknown_chunkp chunk) {
  if (memcmp(chunk->name, "acTL", 4) != 0 || chunk->size < 4 || png_get_uint_32(chunk->data) < 2)
    return chunk->name[0] >= 'a'; /* an unknown chunk with a capital may not be skipped */
  gray_fail(png_get_error_ptr(png), GRAY_ERROR_SETTINGS,
            "it is an animated PNG; save a stack as a TIFF");
  return -1;
}

/* ImageJ stores levels as indices and its display table as the palette. An optimiser stores levels
 * in the palette, and then lists just those that occur. Anything else must read alike both ways. */
static bool apply_palette(const Reader *reader, size_t pixels) {
  png_colorp palette = NULL;
  int size = 0;
  png_get_PLTE(reader->png, reader->info, &palette, &size);
  bool used[256] = {};
  for (size_t i = 0; i < pixels; i++)
    used[reader->bytes[i]] = true;
  bool optimised = size < 256;
  for (int i = 0; i < 256; i++) {
    if (used[i] && i >= size)
      png_error(reader->png, "a pixel is not in the palette");
    optimised = optimised && used[i] == (i < size);
  }
  for (int i = 0; i < size; i++) {
    const png_color shown = palette[i];
    if (used[i] &&
        (shown.red != shown.green || shown.red != shown.blue || (shown.red != i && !optimised)))
      return gray_fail(reader->error, GRAY_ERROR_SETTINGS,
                       "its palette shows the stored %d as the colour (%d, %d, %d), and either "
                       "could be meant; save it as a TIFF, or as a gray PNG with no palette",
                       i, shown.red, shown.green, shown.blue);
  }
  for (size_t i = 0; i < pixels; i++)
    reader->bytes[i] = palette[reader->bytes[i]].red;
  return true;
}

static bool put_row(const Reader *reader, png_const_bytep row, int y) {
  const int channels = png_get_channels(reader->png, reader->info);
  const GraySamples samples = {.data = row,
                               .type = (GrayStoredType)reader->format.type,
                               .pixels = reader->format.width,
                               .step = channels,
                               .colours = channels};
  return gray_samples_put(&samples, reader->target, 0, y, reader->error);
}

static bool read_rows(Reader *reader) {
  png_structp png = reader->png;
  const int height = reader->format.height;
  const bool indexed = png_get_color_type(png, reader->info) == PNG_COLOR_TYPE_PALETTE;
  png_set_packing(png);
  png_set_strip_alpha(png);
  if (G_BYTE_ORDER == G_LITTLE_ENDIAN)
    png_set_swap(png);
  const int passes = png_set_interlace_handling(png);
  png_read_update_info(png, reader->info);

  const bool whole = indexed || passes > 1; /* no row is known until all have been read */
  const size_t row_bytes = png_get_rowbytes(png, reader->info);
  reader->bytes = gray_samples_allocate(row_bytes * (whole ? height : 1), reader->error);
  if (!reader->bytes)
    return false;
  for (int pass = 0; pass < passes; pass++)
    for (int y = 0; y < height; y++) {
      png_read_row(png, reader->bytes + (whole ? y * row_bytes : 0), NULL);
      if (!whole && !put_row(reader, reader->bytes, y))
        return false;
    }
  png_read_end(png, NULL);
  if (indexed && !apply_palette(reader, row_bytes * height))
    return false;
  for (int y = 0; whole && y < height; y++)
    if (!put_row(reader, reader->bytes + y * row_bytes, y))
      return false;
  return true;
}

static void add_stamp(Reader *reader) {
  png_textp texts = NULL;
  const char *found = NULL;
  for (int i = png_get_text(reader->png, reader->info, &texts, NULL) - 1; i >= 0; i--)
    if (g_str_equal(texts[i].key, GRAY_STAMP_KEYWORD))
      found = texts[i].text;
  GrayStamp stamp;
  gray_stamp_parse(found, &stamp);
  gray_timing_add(&reader->format.timing, &stamp);
}

static bool decode(Reader *reader) {
  png_structp png = reader->png;
  png_set_read_fn(png, reader, read_bytes);
  png_set_read_user_chunk_fn(png, NULL, refuse_animation);
  /* Some builds of libpng know this chunk, and would keep it to themselves. */
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_IF_SAFE, (png_const_bytep) "acTL", 1);
  png_read_info(png, reader->info);
  const int bits = png_get_color_type(png, reader->info) == PNG_COLOR_TYPE_PALETTE
                       ? 8
                       : png_get_bit_depth(png, reader->info);
  const GrayStackFormat *format = &reader->format;
  reader->format = (GrayStackFormat){.width = (int)png_get_image_width(png, reader->info),
                                     .height = (int)png_get_image_height(png, reader->info),
                                     .type = bits == 16 ? GRAY_U16 : GRAY_U8,
                                     .bits = bits,
                                     .frames = 1,
                                     .channels = 1};
  add_stamp(reader);
  if (!reader->target)
    return gray_samples_check_size(format->width, format->height, reader->error);
  if (!gray_stack_fits(format, reader->target))
    return gray_fail(reader->error, GRAY_ERROR_SETTINGS, "it has changed since it was opened");
  return read_rows(reader);
}

static bool decode_or_fail(Reader *reader) {
  if (setjmp(png_jmpbuf(reader->png)))
    return false;
  return decode(reader);
}

static bool run(Reader *reader) {
  reader->png = png_create_read_struct(PNG_LIBPNG_VER_STRING, reader->error, fail, ignore);
  reader->info = png_create_info_struct(reader->png);
  const bool done =
      reader->info ? decode_or_fail(reader)
                   : gray_fail(reader->error, GRAY_ERROR_MEMORY, "there is no memory for libpng");
  g_free(reader->bytes);
  png_destroy_read_struct(&reader->png, &reader->info, NULL);
  return done;
}

bool gray_png_survey(int file, GrayStackFormat *format, GrayError *error) {
  Reader reader = {.file = file, .error = error};
  const bool done = run(&reader);
  *format = reader.format;
  return done;
}

bool gray_png_read(int file, const GrayTarget *target, GrayError *error) {
  return run(&(Reader){.file = file, .target = target, .error = error});
}
