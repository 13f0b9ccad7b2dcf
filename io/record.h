/* Writes frames without loss: to one TIFF stack, or to a TIFF or PNG file for each frame. Whatever
 * ends the process or fills the disk, every frame that was added can be read. */
#pragma once

#include "core/error.h"
#include "core/plane.h"
#include "io/stamp.h"

typedef enum {
  GRAY_COMPRESSION_NONE,
  GRAY_COMPRESSION_DEFLATE,
  GRAY_COMPRESSION_ZSTD,
} GrayCompression;

typedef struct {
  char *location;
  int compression; /* a GrayCompression */
  bool overwrite;
  int index;   /* the number of the first file */
  int threads; /* that compress; 0 is one for each core */
} GrayRecordSettings;

typedef struct GrayRecord GrayRecord;

/* Finds what faults it can before there is a frame. No file is made or replaced until then. */
GrayRecord *gray_record_start(const GrayRecordSettings *settings, GrayError *error);

/* Takes host rows of GRAY_U8 or GRAY_U16. */
bool gray_record_add(GrayRecord *record, const GrayPlane *frame, const GrayStamp *stamp,
                     GrayError *error);

/* Completes the file, and frees the record. `warning` gets what the user should know of it. */
bool gray_record_finish(GrayRecord *record, GrayError *warning, GrayError *error);
