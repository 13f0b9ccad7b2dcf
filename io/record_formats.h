/* The kinds of file that io/record.c writes. Frames come with packed rows in this machine's byte
 * order, and all of a file's have one size and type. */
#pragma once

#include "io/new_file.h"
#include "io/record.h"

#include <glib.h>

typedef struct {
  GrayNewFile file;
  GrayCompression compression;
  int threads;
  GrayPlane format;
  GrayStamp first_stamp;
  uint64_t frames;
  uint64_t end;      /* of the last whole frame, or its page */
  uint64_t table;    /* of a plain TIFF: where the stamps are */
  uint64_t links[2]; /* of a compressed one: where the next directory's offset goes; see `big` */
  bool big;          /* it has become a BigTIFF, and only links[1] is used */
  char *strips;      /* for the compressed bytes of a frame; the owner frees it */
  size_t strips_size;
} GrayRecordFile;

/* The caller counts a frame once `add` has succeeded. `finish` follows a failure too, if there are
 * frames. */
typedef struct {
  bool (*add)(GrayRecordFile *file, const GrayPlane *frame, const char *stamp, GrayError *error);
  bool (*finish)(GrayRecordFile *file, GrayError *error);
} GrayRecordFormat;

extern const GrayRecordFormat gray_plain_tiff, gray_compressed_tiff, gray_png;
