/* The stacks of a location, one after another, as numbered frames of 8 or 16 bits with times.
 * Memory grows with the number of files, but not with that of their pages. */
#pragma once

#include "io/stack.h"

typedef struct {
  const char *location;
  int channel;
  int rate[2]; /* zeros for the files' own rate and times */
  bool scales; /* the samples are mapped and rounded; else they must fit as they are */
  double scale, offset;
  int threads; /* that look through the files */
} GrayPlaylistRequest;

typedef struct {
  GrayPlane layout; /* it has no data */
  int depth;        /* the bits that the samples use, or 0 if nothing says */
  int rate[2];
  int channels;
  bool has_series; /* in the first file */
  int64_t frames;  /* up to and with the first file that cannot be played, which counts as one */
  uint64_t end;    /* of the last frame; all times are in nanoseconds */
} GrayPlaylistFormat;

typedef struct {
  uint64_t start, duration;
} GrayFrameTime;

typedef struct GrayPlaylist GrayPlaylist;

/* It warns if the frames have times that cannot be used. */
GrayPlaylist *gray_playlist_open(const GrayPlaylistRequest *request, GrayError *warning,
                                 GrayError *error);
GrayPlaylist *gray_playlist_ref(GrayPlaylist *list); /* these two take NULL */
void gray_playlist_unref(GrayPlaylist *list);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GrayPlaylist, gray_playlist_unref)

/* The rest may be called on several threads at once. */

const GrayPlaylistFormat *gray_playlist_format(const GrayPlaylist *list);

/* `rows` have the layout's size and type, in either byte order. */
bool gray_playlist_read(GrayPlaylist *list, int64_t frame, const GrayPlane *rows,
                        GrayFrameTime *time, GrayError *error);

/* Any frame past the last starts at the end. */
GrayFrameTime gray_playlist_time(GrayPlaylist *list, int64_t frame);

/* How many frames start before this time. */
int64_t gray_playlist_count_before(GrayPlaylist *list, uint64_t time);

/* The first frame that has not ended by this time, or else the number of frames. */
int64_t gray_playlist_frame_at(GrayPlaylist *list, uint64_t time);
