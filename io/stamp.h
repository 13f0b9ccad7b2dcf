/* What a recording keeps of each frame beside its pixels, as a line of text such as
 * "cudagray 1 time=40000000 duration=40000000 rate=25/1 depth=12". docs/elements/grayfilesink.md
 * defines it. It is in a PNG file's tEXt chunk, or a TIFF page's PageName tag.
 *
 * An uncompressed stack is in ImageJ's layout, since ImageJ reads no BigTIFF. Past 4 GiB or after a
 * kill it has one directory, so its stamps are also in a table that the description points to. */
#pragma once

#include <stdint.h>

#define GRAY_STAMP_KEYWORD "cudagray"
#define GRAY_STAMP_TABLE_KEY "cudagray-stamps"
#define GRAY_STAMP_UNKNOWN UINT64_MAX

enum { GRAY_STAMP_BYTES = 128 }; /* of a text with zeros after it, as the table holds it */

typedef struct {
  uint64_t time, duration; /* in nanoseconds, or GRAY_STAMP_UNKNOWN */
  int rate[2];             /* frames a second, as a fraction; zeros if unknown */
  int depth;               /* the bits that the samples use, or 0 */
} GrayStamp;

void gray_stamp_format(const GrayStamp *stamp, char text[GRAY_STAMP_BYTES]);

/* False, with everything unknown, if the text is NULL or no stamp of a version that we know. */
bool gray_stamp_parse(const char *text, GrayStamp *stamp);

/* The offset of the table that a first directory's description names, or 0. Frame i's stamp is
 * GRAY_STAMP_BYTES * i after it. A program that copied the file may have left the table behind, so
 * a page's own stamp comes first. */
uint64_t gray_stamp_table(const char *description);
