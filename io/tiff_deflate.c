#include "io/tiff_deflate.h"

#include "io/samples.h"

#include <glib.h>
#include <libdeflate.h>
#include <string.h>

enum { MOST_PADDING = 1 << 26 };

static bool prepare(GrayTiffFile *file, size_t size, GrayError *error) {
  if (size > file->stored_size) {
    g_free(file->stored);
    file->stored_size = size + size / 8;
    file->stored = gray_samples_allocate(file->stored_size, error);
  }
  if (!file->inflater)
    file->inflater = libdeflate_alloc_decompressor();
  if (!file->stored)
    file->stored_size = 0;
  return (file->stored && file->inflater) ||
         gray_fail(error, GRAY_ERROR_MEMORY, "there is no memory for libdeflate");
}

bool gray_tiff_inflate(GrayTiffFile *file, uint64_t offset, uint64_t size, void *bytes,
                       size_t count, GrayError *error) {
  if (size == 0 || offset >= file->size)
    return gray_fail(error, GRAY_ERROR_SETTINGS,
                     "the TIFF data is damaged: a strip or tile is missing");
  const size_t present = MIN(size, file->size - offset);
  if (!prepare(file, present, error) ||
      !gray_tiff_file_read(file, offset, file->stored, present, error))
    return false;
  size_t got = 0;
  enum libdeflate_result result =
      libdeflate_zlib_decompress(file->inflater, file->stored, present, bytes, count, &got);
  /* Some programs pad the last strip to the others' height. */
  for (size_t room = 2 * count;
       result == LIBDEFLATE_INSUFFICIENT_SPACE && room < 2 * count + MOST_PADDING; room *= 2) {
    g_autofree void *padded = gray_samples_allocate(room, error);
    if (!padded)
      return false;
    result = libdeflate_zlib_decompress(file->inflater, file->stored, present, padded, room, &got);
    memcpy(bytes, padded, count);
  }
  return (result == LIBDEFLATE_SUCCESS && got >= count) ||
         gray_fail(error, GRAY_ERROR_SETTINGS, "the TIFF data is damaged: %s",
                   present < size ? "it is cut short"
                                  : "a strip or tile fails its checksum, or cannot be inflated");
}

void gray_tiff_accumulate(void *rows, size_t row_bytes, size_t count, int bits) {
  for (uint8_t *row = rows; row < (uint8_t *)rows + count; row += row_bytes) {
    unsigned sum = 0;
#pragma GCC unroll 4
    for (size_t x = 0; x < (bits == 8 ? row_bytes : 0); x++)
      row[x] = (uint8_t)(sum += row[x]);
#pragma GCC unroll 4
    for (size_t x = 0; x < (bits == 16 ? row_bytes / 2 : 0); x++)
      ((uint16_t *)row)[x] = (uint16_t)(sum += ((uint16_t *)row)[x]);
  }
}
