/* libtiff's whole-image call gives only 8-bit RGBA, so this reads the strips or tiles itself. */
#include "io/tiff_page.h"

#include "io/tiff_deflate.h"

#include <glib.h>

enum { BAND_BYTES = 1 << 17 }; /* plain rows come in bands that stay in the cache */

static int short_tag(TIFF *tiff, int tag) {
  uint16_t value = 0;
  TIFFGetFieldDefaulted(tiff, tag, &value);
  return value;
}

static uint32_t long_tag(TIFF *tiff, int tag) {
  uint32_t value = 0;
  TIFFGetFieldDefaulted(tiff, tag, &value);
  return value;
}

static bool describe_samples(TIFF *tiff, GrayTiffPage *page, GrayError *error) {
  static const struct {
    int format, least_bits, most_bits;
    GrayStoredType stored;
    GraySampleType type;
  } kinds[] = {
      {SAMPLEFORMAT_UINT, 2, 7, GRAY_STORED_U16, GRAY_U8},
      {SAMPLEFORMAT_UINT, 8, 8, GRAY_STORED_U8, GRAY_U8},
      {SAMPLEFORMAT_UINT, 9, 16, GRAY_STORED_U16, GRAY_U16},
      {SAMPLEFORMAT_UINT, 32, 32, GRAY_STORED_U32, GRAY_F32},
      {SAMPLEFORMAT_INT, 8, 8, GRAY_STORED_S8, GRAY_S16},
      {SAMPLEFORMAT_INT, 16, 16, GRAY_STORED_S16, GRAY_S16},
      {SAMPLEFORMAT_INT, 32, 32, GRAY_STORED_S32, GRAY_F32},
      {SAMPLEFORMAT_IEEEFP, 32, 32, GRAY_STORED_F32, GRAY_F32},
      {SAMPLEFORMAT_IEEEFP, 64, 64, GRAY_STORED_F64, GRAY_F32},
  };
  const int format = short_tag(tiff, TIFFTAG_SAMPLEFORMAT);
  page->bits = short_tag(tiff, TIFFTAG_BITSPERSAMPLE);
  for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
    if (kinds[i].format == (format == SAMPLEFORMAT_VOID ? SAMPLEFORMAT_UINT : format) &&
        kinds[i].least_bits <= page->bits && page->bits <= kinds[i].most_bits) {
      page->stored = kinds[i].stored;
      page->type = kinds[i].type;
      return true;
    }
  return gray_fail(error, GRAY_ERROR_SETTINGS,
                   "its samples of %d bits are not integers of 2 to 16 or 32 bits, or floats of 32 "
                   "or 64",
                   page->bits);
}

static int samples_before_alpha(TIFF *tiff, int samples) {
  uint16_t count = 0;
  uint16_t *kinds = NULL;
  TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &count, &kinds);
  for (int i = 0; i < count; i++)
    if (kinds[i] != EXTRASAMPLE_UNSPECIFIED)
      return gray_max(samples - count + i, 1);
  return samples;
}

/* A palette, or white as zero, only says how to show the samples. */
static bool describe_planes(TIFF *tiff, GrayTiffPage *page, GrayError *error) {
  int photometric = short_tag(tiff, TIFFTAG_PHOTOMETRIC);
  if (photometric == PHOTOMETRIC_YCBCR &&
      short_tag(tiff, TIFFTAG_COMPRESSION) == COMPRESSION_JPEG &&
      TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB))
    photometric = PHOTOMETRIC_RGB;
  const int samples = short_tag(tiff, TIFFTAG_SAMPLESPERPIXEL);
  const bool rgb = photometric == PHOTOMETRIC_RGB;
  if (photometric > PHOTOMETRIC_PALETTE || samples < (rgb ? 3 : 1))
    return gray_fail(error, GRAY_ERROR_SETTINGS, "it is neither gray nor RGB");
  const bool apart = short_tag(tiff, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
  const int levels = rgb ? 3 : samples_before_alpha(tiff, samples);
  page->step = apart ? 1 : samples;
  page->colours = apart && !rgb ? 1 : levels;
  const int64_t depth = long_tag(tiff, TIFFTAG_IMAGEDEPTH);
  const int64_t planes = depth * (levels / page->colours);
  if (planes < 1 || planes > GRAY_MAX_PIXELS)
    return gray_fail(error, GRAY_ERROR_SETTINGS, "the TIFF data is damaged: its depth is %ld",
                     (long)depth);
  page->depth = (int)depth;
  page->planes = (int)planes;
  return true;
}

static uint64_t find_plain_rows(TIFF *tiff, const GrayTiffPage *page) {
  if (page->tiled || page->planes > 1 || page->colours > page->step ||
      short_tag(tiff, TIFFTAG_COMPRESSION) != COMPRESSION_NONE ||
      short_tag(tiff, TIFFTAG_FILLORDER) != FILLORDER_MSB2LSB)
    return 0;
  const uint64_t first = TIFFGetStrileOffset(tiff, 0);
  for (int strip = 0, top = 0; top < page->height; strip++, top += page->block_height)
    if (TIFFGetStrileOffset(tiff, strip) != first + top * page->row_bytes ||
        TIFFGetStrileByteCount(tiff, strip) <
            gray_min(page->block_height, page->height - top) * page->row_bytes)
      return 0;
  return first;
}

static bool describe_blocks(TIFF *tiff, GrayTiffPage *page, GrayError *error) {
  const int compression = short_tag(tiff, TIFFTAG_COMPRESSION);
  page->deflated =
      (compression == COMPRESSION_ADOBE_DEFLATE || compression == COMPRESSION_DEFLATE) &&
      short_tag(tiff, TIFFTAG_FILLORDER) == FILLORDER_MSB2LSB;
  page->tiled = TIFFIsTiled(tiff);
  const int64_t width = page->tiled ? long_tag(tiff, TIFFTAG_TILEWIDTH) : (int64_t)page->width;
  const int64_t height = page->tiled
                             ? long_tag(tiff, TIFFTAG_TILELENGTH)
                             : MIN(long_tag(tiff, TIFFTAG_ROWSPERSTRIP), (int64_t)page->height);
  const int64_t depth = page->tiled ? long_tag(tiff, TIFFTAG_TILEDEPTH) : 1;
  if (MIN(MIN(width, height), depth) < 1 || MAX(MAX(width, height), depth) > GRAY_MAX_SIDE ||
      width * height * depth > 4LL * GRAY_MAX_PIXELS / page->step) // NOLINT(*DivideZero)
    return gray_fail(error, GRAY_ERROR_SETTINGS,
                     "the TIFF data is damaged: a strip or tile is %ldx%ldx%ld", (long)width,
                     (long)height, (long)depth);
  page->block_width = (int)width;
  page->block_height = (int)height;
  page->block_depth = (int)depth;
  page->row_bytes = (width * page->step * page->bits + 7) / 8;
  page->plain = find_plain_rows(tiff, page);
  if (page->plain)
    page->block_height = gray_min((int)(BAND_BYTES / page->row_bytes) + 1, page->height);
  return true;
}

bool gray_tiff_page_describe(const GrayTiffFile *file, GrayTiffPage *page, GrayError *error) {
  TIFF *tiff = file->tiff;
  const uint32_t width = long_tag(tiff, TIFFTAG_IMAGEWIDTH);
  const uint32_t height = long_tag(tiff, TIFFTAG_IMAGELENGTH);
  *page = (GrayTiffPage){.width = (int)width, .height = (int)height};
  return gray_samples_check_size(width, height, error) && describe_planes(tiff, page, error) &&
         describe_samples(tiff, page, error) && describe_blocks(tiff, page, error);
}

typedef struct {
  GrayTiffFile *file;
  const GrayTiffPage *page;
  const GrayTarget *target;
  GrayError *error;
  int sample, slice;
  bool repeat;
  bool direct; /* each block is read into its place in the target */
  uint8_t *block;
  uint16_t *words;              /* one row, unpacked */
  GrayTiffArray offsets, sizes; /* of a volume's blocks */
} Reader;

static bool is_volume(const GrayTiffPage *page) {
  return page->depth > 1 || page->block_depth > 1;
}

static void order_bytes(const Reader *reader, size_t bytes) {
  const int swapped_bits = TIFFIsByteSwapped(reader->file->tiff) ? reader->page->bits : 0;
  if (swapped_bits == 16)
    gray_samples_swap(reader->block, bytes / 2);
  if (swapped_bits == 32)
    TIFFSwabArrayOfLong((uint32_t *)reader->block, (tmsize_t)bytes / 4);
  if (swapped_bits == 64)
    TIFFSwabArrayOfLong8((uint64_t *)reader->block, (tmsize_t)bytes / 8);
}

static bool fetch_plain(const Reader *reader, int top, size_t bytes) {
  const GrayTiffPage *page = reader->page;
  if (!gray_tiff_file_read(reader->file, page->plain + top * page->row_bytes, reader->block, bytes,
                           reader->error))
    return false;
  order_bytes(reader, bytes);
  return true;
}

static bool inflate_block(const Reader *reader, uint64_t index, size_t bytes) {
  GrayTiffFile *file = reader->file;
  const bool volume = is_volume(reader->page);
  const uint64_t offset = volume ? gray_tiff_file_item(file, reader->offsets, index)
                                 : TIFFGetStrileOffset(file->tiff, index);
  const uint64_t size = volume ? gray_tiff_file_item(file, reader->sizes, index)
                               : TIFFGetStrileByteCount(file->tiff, index);
  return gray_tiff_inflate(file, offset, size, reader->block, bytes, reader->error);
}

/* False for a rare predictor. libtiff then decodes the block again, now that it is known to be
 * whole. */
static bool finish_inflated(const Reader *reader, size_t bytes) {
  const GrayTiffPage *page = reader->page;
  const int predictor = short_tag(reader->file->tiff, TIFFTAG_PREDICTOR);
  const bool adds =
      predictor == PREDICTOR_HORIZONTAL && page->step == 1 && (page->bits == 8 || page->bits == 16);
  if (predictor != PREDICTOR_NONE && !adds)
    return false;
  order_bytes(reader, bytes);
  if (adds)
    gray_tiff_accumulate(reader->block, page->row_bytes, bytes, page->bits);
  return true;
}

/* libtiff drops the strips of every slice but the first, and reads only the first slice of a tile.
 * It does decode a whole block that it is handed. */
static bool fetch_of_volume(const Reader *reader, uint64_t index, int index_in_slice,
                            size_t bytes) {
  const GrayTiffFile *file = reader->file;
  const uint64_t offset = gray_tiff_file_item(file, reader->offsets, index);
  const uint64_t size = gray_tiff_file_item(file, reader->sizes, index);
  if (size == 0 || size > file->size)
    return gray_fail(reader->error, GRAY_ERROR_SETTINGS,
                     "the TIFF data is damaged: part of slice %d is missing", reader->slice + 1);
  g_autofree void *stored = gray_samples_allocate(size, reader->error);
  return stored && gray_tiff_file_read(file, offset, stored, size, reader->error) &&
         (TIFFReadFromUserBuffer(file->tiff, index_in_slice, stored, (tmsize_t)size, reader->block,
                                 (tmsize_t)bytes) ||
          gray_tiff_file_fail(reader->error));
}

/* Blocks are numbered by sample, then slice, then row, then column. */
static bool fetch(const Reader *reader, int left, int top) {
  const GrayTiffPage *page = reader->page;
  const int height =
      page->tiled ? page->block_height : gray_min(page->block_height, page->height - top);
  const size_t bytes = page->row_bytes * height * page->block_depth;
  if (page->plain)
    return fetch_plain(reader, top, bytes);
  const int across = gray_div_up(page->width, page->block_width);
  const int in_slice = top / page->block_height * across + left / page->block_width;
  const uint64_t layer = (uint64_t)reader->sample * gray_div_up(page->depth, page->block_depth) +
                         reader->slice / page->block_depth;
  const uint64_t index = layer * gray_div_up(page->height, page->block_height) * across + in_slice;
  if (page->deflated && !inflate_block(reader, index, bytes))
    return false;
  if (page->deflated && finish_inflated(reader, bytes))
    return true;
  if (is_volume(page))
    return fetch_of_volume(reader, index, in_slice, bytes);
  return (page->tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(
             reader->file->tiff, index, reader->block, (tmsize_t)bytes) == (tmsize_t)bytes ||
         gray_tiff_file_fail(reader->error);
}

static bool put(const Reader *reader, int left, int top) {
  const GrayTiffPage *page = reader->page;
  GraySamples samples = {.type = page->stored,
                         .pixels = gray_min(page->block_width, page->width - left),
                         .step = page->step,
                         .colours = gray_min(page->colours, page->step),
                         .repeat = reader->repeat};
  const uint8_t *row =
      reader->block + page->row_bytes * page->block_height * (reader->slice % page->block_depth);
  const int bottom = gray_min(top + page->block_height, page->height);
  for (int y = top; y < bottom; y++, row += page->row_bytes) {
    if (reader->words)
      gray_samples_unpack(row, page->bits, (size_t)samples.pixels * page->step, reader->words);
    samples.data = reader->words ? (const void *)reader->words : row;
    if (!gray_samples_put(&samples, reader->target, left, y, reader->error))
      return false;
  }
  return true;
}

static bool read_blocks(Reader *reader) {
  const GrayTiffPage *page = reader->page;
  for (int top = 0; top < page->height; top += page->block_height)
    for (int left = 0; left < page->width; left += page->block_width) {
      if (reader->direct)
        reader->block = gray_row(&reader->target->rows, top);
      if (!fetch(reader, left, top) || !(reader->direct || put(reader, left, top)))
        return false;
    }
  return true;
}

static bool is_laid_out_alike(const GrayTiffPage *page, const GrayTarget *target) {
  const GrayPlane *rows = &target->rows;
  return !page->tiled && page->step == 1 && page->colours == 1 && !target->maps &&
         page->stored == (GrayStoredType)rows->type && page->bits == gray_depth(rows) &&
         rows->stride == (ptrdiff_t)page->row_bytes &&
         (uintptr_t)rows->data % gray_pixel_bytes(rows) == 0;
}

bool gray_tiff_page_read(GrayTiffFile *file, const GrayTiffPage *page, int plane,
                         const GrayTarget *target, GrayError *error) {
  const bool direct = is_laid_out_alike(page, target);
  const bool packed = page->bits % 8 != 0;
  g_autofree uint8_t *block =
      direct
          ? NULL
          : gray_samples_allocate(page->row_bytes * page->block_height * page->block_depth, error);
  g_autofree uint16_t *words =
      packed ? gray_samples_allocate(sizeof *words * page->block_width * page->step, error) : NULL;
  if ((!direct && !block) || (packed && !words))
    return false;
  Reader reader = {.file = file,
                   .page = page,
                   .target = target,
                   .error = error,
                   .sample = plane / page->depth,
                   .slice = plane % page->depth,
                   .direct = direct,
                   .block = block,
                   .words = words};
  if (is_volume(page)) {
    reader.offsets =
        gray_tiff_file_array(file, page->tiled ? TIFFTAG_TILEOFFSETS : TIFFTAG_STRIPOFFSETS);
    reader.sizes =
        gray_tiff_file_array(file, page->tiled ? TIFFTAG_TILEBYTECOUNTS : TIFFTAG_STRIPBYTECOUNTS);
  }
  for (int pass = 0; pass < gray_div_up(page->colours, page->step); pass++, reader.sample++) {
    reader.repeat = pass > 0;
    if (!read_blocks(&reader))
      return false;
  }
  return true;
}
