/* The pixels of one TIFF directory. It may hold several gray planes: one for each slice of a
 * volume, times one for each sample that is stored apart. */
#pragma once

#include "io/samples.h"
#include "io/tiff_file.h"

typedef struct {
  int width, height, depth;
  int bits;
  GrayStoredType stored; /* once unpacked */
  GraySampleType type;
  int planes;
  int colours; /* samples that show one level, and must agree */
  int step;    /* interleaved samples */
  bool tiled, deflated;
  int block_width, block_height, block_depth; /* of a strip or tile */
  size_t row_bytes;                           /* of a block */
  uint64_t plain; /* the offset of the rows, if they just follow one another; else 0 */
} GrayTiffPage;

/* Both are about the selected directory. */
bool gray_tiff_page_describe(const GrayTiffFile *file, GrayTiffPage *page, GrayError *error);
bool gray_tiff_page_read(GrayTiffFile *file, const GrayTiffPage *page, int plane,
                         const GrayTarget *target, GrayError *error);
