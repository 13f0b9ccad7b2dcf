/* A libtiff handle with a position of its own in a shared file, and the few facts of a directory
 * that libtiff does not give. Calls belong between gray_tiff_listen and its end. */
#pragma once

#include "core/error.h"

#include <stdint.h>
#include <tiffio.h>

typedef struct {
  int file;
  uint64_t position, size;
  bool big, big_endian;
  uint64_t first, directory; /* the offsets of the first directory, and of the selected one */
  TIFF *tiff;                /* holds the selected one; NULL if that could not be read */

  /* What gray_tiff_inflate keeps between calls. */
  struct libdeflate_decompressor *inflater;
  void *stored;
  size_t stored_size;
} GrayTiffFile;

GrayTiffFile *gray_tiff_file_open(int file, GrayError *error);
void gray_tiff_file_close(GrayTiffFile *file);

/* Fails with libtiff's latest message. */
bool gray_tiff_file_fail(GrayError *error);

bool gray_tiff_file_read(const GrayTiffFile *file, uint64_t offset, void *bytes, size_t count,
                         GrayError *error);

/* Makes libtiff read the directory at this offset. */
bool gray_tiff_file_select(GrayTiffFile *file, uint64_t directory, GrayError *error);

/* The offset of the directory after this one, or 0. */
uint64_t gray_tiff_file_next(const GrayTiffFile *file, uint64_t directory);

/* A tag of the selected directory, as it is stored. `count` is 0 if it is absent. */
typedef struct {
  uint64_t count, offset;
  int size; /* of one value */
} GrayTiffArray;

GrayTiffArray gray_tiff_file_array(const GrayTiffFile *file, int tag);
uint64_t gray_tiff_file_item(const GrayTiffFile *file, GrayTiffArray array, uint64_t index);
