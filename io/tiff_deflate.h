/* libtiff stops inflating once it has enough bytes, before the checksum, so a damaged strip that
 * grew passes as a good one. This reads every stream to its end. */
#pragma once

#include "io/tiff_file.h"

/* Gives the first `count` bytes of the stream at `offset`, which has `size`. */
bool gray_tiff_inflate(GrayTiffFile *file, uint64_t offset, uint64_t size, void *bytes,
                       size_t count, GrayError *error);

/* Undoes the horizontal predictor on rows of single samples of 8 or 16 bits. */
void gray_tiff_accumulate(void *rows, size_t row_bytes, size_t count, int bits);
