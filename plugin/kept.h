/* Kept frames, which travel with a buffer as metas: one for each label, the newest last. Our
 * elements carry them on, as does whatever passes or copies a whole buffer. */
#pragma once

#include "core/stage.h"
#include "plugin/layout.h"

typedef struct {
  GstMeta meta;
  char *label;
  GstBuffer *frame;
  GstCaps *caps; /* of the frame */
  GrayPlane layout;
  gsize packed_size;
  bool same_view; /* it showed what the buffer did, at whatever size */
  bool moved;     /* the buffer's pixels have changed places since, other than by scaling */
} GrayKeptMeta;

/* Keeps a reference to `frame` on `buffer`, which must be writable, in place of any with that
 * label. `caps` are the frame's, and fail if they are not those of a gray picture.
 *
 * The frame may have any memory and strides, and is only read. It is held for as long as anything
 * downstream holds the buffer, so it must not be from a pool that can run out. On CUDA, a frame of
 * ours is uploaded once, and any other for each element that reads it. Nothing else need be done
 * for negotiation: grayrecall takes its caps from here. */
bool gray_kept_add(GstBuffer *buffer, const char *label, GstBuffer *frame, GstCaps *caps,
                   GrayError *error);

/* The frame with that label, or with NULL the newest. If there is none, `error` lists the labels.
 */
GrayKeptMeta *gray_kept_find(GstBuffer *buffer, const char *label, GrayError *error);

/* Fails, saying that `kept` has not the size of the buffer's `frame`. */
bool gray_kept_refuse_size(GstBuffer *buffer, const GrayKeptMeta *kept, const GrayStage *reader,
                           GrayError *error);

/* A gap in place of `frame` can show its kept frames, so that grayrecall need not guess the caps of
 * a stream that starts with gaps. The second gives NULL if this one shows none with that label. */
void gray_kept_show_in_gap(GstEvent *gap, GstBuffer *frame);
const GrayKeptMeta *gray_kept_find_in_gap(GstEvent *gap, const char *label);

bool gray_kept_is_on(GstBuffer *buffer);
bool gray_meta_is_kept(const GstMeta *meta);

/* For a writable buffer whose picture has been cropped, turned or shifted. */
void gray_kept_note_move(GstBuffer *buffer);

void gray_kept_drop_all(GstBuffer *buffer); /* which must be writable */
