/* Reads a playlist's frames into a pool's buffers, on threads of its own, before they are wanted.
 * The shared thread pool will not do: its caller waits, and this one is busy downstream.
 * One thread at a time may call these. */
#pragma once

#include "io/playlist.h"

#include <gst/gst.h>

typedef struct GrayLookahead GrayLookahead;

/* The list must outlast it. With one thread, the caller reads each frame when it takes it. */
GrayLookahead *gray_lookahead_new(GrayPlaylist *list, int threads);
void gray_lookahead_free(GrayLookahead *ahead);

/* Frames first, first + step and so on are to come, up to but not with `end`. */
void gray_lookahead_seek(GrayLookahead *ahead, int64_t first, int64_t end, int step);

/* Frames from the next on go into this pool's buffers, which have this layout. */
void gray_lookahead_set_pool(GrayLookahead *ahead, GstBufferPool *pool, const GrayPlane *layout);

/* The next frame, with its times and number. `error` is set only if it could not be read. */
GstFlowReturn gray_lookahead_take(GrayLookahead *ahead, GstBuffer **buffer, GrayError *error);
