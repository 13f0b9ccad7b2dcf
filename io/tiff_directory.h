/* The bytes of a TIFF header and directory, in this machine's byte order. libtiff cannot write a
 * recording's: it links a directory before writing it, so a kill can leave a link to nothing, and
 * it has neither ImageJ's layout nor a way to turn into BigTIFF. */
#pragma once

#include "core/plane.h"

#include <glib.h>

/* The first eight bytes of a file. A classic TIFF's link to its first directory is among them, and
 * a BigTIFF's follows them. */
enum { GRAY_TIFF_HEADER_BYTES = 8 };
void gray_tiff_header(bool big, uint8_t bytes[GRAY_TIFF_HEADER_BYTES]);

static inline guint gray_tiff_link_bytes(bool big) {
  return big ? 8 : 4;
}

/* The same number is the offset of the header's link. */
void gray_tiff_link(bool big, uint64_t offset, uint8_t *link);

typedef struct {
  const GrayPlane *format;
  int compression; /* TIFF's number */
  int strip_rows;
  const uint64_t *offsets, *sizes; /* of the strips */
  const char *name;
  const char *description; /* may be NULL */
} GrayTiffDirectory;

typedef struct {
  uint64_t directory, link; /* offsets in the file */
} GrayTiffPlace;

/* Appends to bytes that will be written at `base`. The link to the next directory is zero, and is
 * aligned, so that a kill cannot tear a later write of it. */
GrayTiffPlace gray_tiff_directory_append(GByteArray *bytes, uint64_t base, bool big,
                                         const GrayTiffDirectory *directory);
