/* Finds the rows in a camera's packed buffer, whose caps say nothing of its layout. */
#pragma once

#include "ops/sensor/packing.h"
#include "plugin/layout.h"

typedef struct {
  GrayPacking packing;
  int width, height; /* of the picture */
  int stride;        /* 0 if the user gave none */
} GrayPackedFrame;

/* `is_stream` says that there are no rows to place: each starts at the bit after the last. */
bool gray_packed_place(GstBuffer *buffer, const GrayPackedFrame *frame, GrayPlacement *placement,
                       bool *is_stream, GrayError *error);

/* Copies such a stream to `rows`, so that each row starts with a whole pixel. They stay packed. */
void gray_packed_split(const GrayPackedFrame *frame, const guint8 *stream, const GrayPlane *rows);
