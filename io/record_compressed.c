/* A compressed stack: each page is its strips and then its directory, and is linked once it is all
 * there. Every page has a BigTIFF directory too, in a second chain that nothing leads to. So when
 * the file passes 4 GiB, one write of the header turns it into a BigTIFF. */
#include "core/workers.h"
#include "io/record_formats.h"
#include "io/tiff_directory.h"
#include "io/tiff_messages.h"

#include <stdatomic.h>
#include <string.h>
#include <tiffio.h>

enum { STRIP_BYTES = 64 << 10, LEVEL = 1 }; /* higher levels gain little on a camera's noise */

/* libtiff is the codec: each thread has a file of its own, of which we keep the strips. */
typedef struct {
  TIFF *tiff;
  uint64_t size;
  char *strip; /* NULL while libtiff writes anything else */
  size_t room;
} Encoder;

typedef struct {
  const GrayPlane *frame;
  GrayTiffDirectory directory;
  char *strips;
  size_t room; /* for each strip */
  uint64_t *sizes;
  atomic_bool failed;
  Encoder encoders[GRAY_MAX_THREADS];
} Page;

static tmsize_t take_bytes(thandle_t handle, void *bytes, tmsize_t count) {
  Encoder *encoder = handle;
  if (encoder->strip) {
    if ((size_t)count > encoder->room)
      return -1;
    encoder->strip = mempcpy(encoder->strip, bytes, (size_t)count);
    encoder->room -= (size_t)count;
  }
  encoder->size += (uint64_t)count;
  return count;
}

static tmsize_t give_no_bytes(thandle_t handle, void *bytes, tmsize_t count) {
  return 0;
}

static toff_t size_of(thandle_t handle) {
  return ((Encoder *)handle)->size;
}

static toff_t seek(thandle_t handle, toff_t offset, int whence) {
  return whence == SEEK_SET ? offset : size_of(handle);
}

static int close_nothing(thandle_t handle) {
  return 0;
}

static bool open_encoder(Encoder *encoder, const GrayTiffDirectory *directory) {
  TIFF *tiff = encoder->tiff = TIFFClientOpen("strips", "w", encoder, give_no_bytes, take_bytes,
                                              seek, close_nothing, size_of, NULL, NULL);
  const bool is_zstd = directory->compression == COMPRESSION_ZSTD;
  return tiff && TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, directory->format->width) &&
         TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, directory->format->height) &&
         TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, gray_depth(directory->format)) &&
         TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, directory->strip_rows) &&
         TIFFSetField(tiff, TIFFTAG_COMPRESSION, directory->compression) &&
         TIFFSetField(tiff, is_zstd ? TIFFTAG_ZSTD_LEVEL : TIFFTAG_ZIPQUALITY, LEVEL);
}

static void encode_strip(void *context, int strip, int thread) {
  Page *page = context;
  Encoder *encoder = &page->encoders[thread];
  const int top = strip * page->directory.strip_rows;
  const GrayPlane rows =
      gray_rows(page->frame, top, MIN(top + page->directory.strip_rows, page->frame->height));
  gray_tiff_listen();
  if (encoder->tiff || open_encoder(encoder, &page->directory)) {
    encoder->strip = page->strips + (size_t)strip * page->room;
    encoder->room = page->room;
  }
  if (!encoder->strip || TIFFWriteEncodedStrip(encoder->tiff, (uint32_t)strip, rows.data,
                                               (tmsize_t)gray_plane_bytes(&rows)) < 0)
    page->failed = true;
  page->sizes[strip] = page->room - encoder->room;
  encoder->strip = NULL;
  gray_tiff_stop_listening();
}

/* Leaves the strips one after another in the file's buffer. */
static bool encode(GrayRecordFile *file, Page *page, int strips, GrayError *error) {
  const size_t plain = (size_t)page->directory.strip_rows * gray_row_bytes(page->frame);
  page->room = plain + plain / 8 + 1024; /* more than either codec makes of noise */
  if (file->strips_size < page->room * (size_t)strips) {
    g_free(file->strips);
    file->strips = g_try_malloc(page->room * (size_t)strips);
    file->strips_size = file->strips ? page->room * (size_t)strips : 0;
  }
  page->strips = file->strips;
  if (page->strips)
    gray_workers_run(file->threads, strips, encode_strip, page);
  gray_tiff_listen();
  for (int thread = 0; thread < file->threads; thread++)
    if (page->encoders[thread].tiff)
      TIFFCleanup(page->encoders[thread].tiff);
  gray_tiff_stop_listening();
  if (!page->strips || page->failed)
    return gray_fail(error, GRAY_ERROR_MEMORY, "\"%s\" cannot be saved: out of memory to compress",
                     file->file.path);
  size_t end = 0;
  for (int strip = 0; strip < strips; end += page->sizes[strip++])
    memmove(page->strips + end, page->strips + (size_t)strip * page->room, page->sizes[strip]);
  return true;
}

static bool write_header(const GrayRecordFile *file, bool big, GrayError *error) {
  uint8_t header[GRAY_TIFF_HEADER_BYTES];
  gray_tiff_header(big, header);
  return gray_new_file_write(&file->file, 0, header, sizeof header, error);
}

static bool link_page(GrayRecordFile *file, bool big, GrayTiffPlace place, GrayError *error) {
  uint8_t link[sizeof(uint64_t)];
  gray_tiff_link(big, place.directory, link);
  const uint64_t at = file->frames ? file->links[big] : gray_tiff_link_bytes(big);
  file->links[big] = place.link;
  return gray_new_file_write(&file->file, at, link, gray_tiff_link_bytes(big), error);
}

static bool add(GrayRecordFile *file, const GrayPlane *frame, const char *stamp, GrayError *error) {
  const int strip_rows = gray_clamp((int)(STRIP_BYTES / gray_row_bytes(frame)), 1, frame->height);
  const int strips = gray_div_up(frame->height, strip_rows);
  g_autofree uint64_t *offsets = g_new(uint64_t, strips);
  g_autofree uint64_t *sizes = g_new0(uint64_t, strips);
  const bool is_zstd = file->compression == GRAY_COMPRESSION_ZSTD;
  Page page = {.frame = frame,
               .sizes = sizes,
               .directory = {.format = frame,
                             .compression = is_zstd ? COMPRESSION_ZSTD : COMPRESSION_ADOBE_DEFLATE,
                             .strip_rows = strip_rows,
                             .offsets = offsets,
                             .sizes = sizes,
                             .name = stamp}};
  if (!encode(file, &page, strips, error))
    return false;
  const uint64_t start = file->frames ? file->end : GRAY_TIFF_HEADER_BYTES + sizeof(uint64_t);
  uint64_t end = start;
  for (int strip = 0; strip < strips; end += sizes[strip++])
    offsets[strip] = end;

  g_autoptr(GByteArray) bytes = g_byte_array_new();
  const GrayTiffPlace wide = gray_tiff_directory_append(bytes, end, true, &page.directory);
  const GrayTiffPlace classic =
      file->big ? wide : gray_tiff_directory_append(bytes, end, false, &page.directory);
  const bool big = end + bytes->len > UINT32_MAX;
  if (!gray_new_file_write(&file->file, start, file->strips, end - start, error) ||
      !gray_new_file_write(&file->file, end, bytes->data, bytes->len, error) ||
      ((!file->frames || big != file->big) && !write_header(file, big, error)) ||
      !link_page(file, true, wide, error) || (!big && !link_page(file, false, classic, error)))
    return false;
  file->big = big;
  file->end = end + bytes->len;
  return true;
}

static bool finish(GrayRecordFile *file, GrayError *error) {
  return gray_new_file_cut(&file->file, file->end, error);
}

const GrayRecordFormat gray_compressed_tiff = {add, finish};
