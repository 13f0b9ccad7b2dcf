#include "io/playlist.h"

#include "core/workers.h"
#include "io/listing.h"

#include <pthread.h>

#define PROPERTY "location"

enum { SECOND = 1000000000, DEFAULT_RATE = 30, SHELVES = 2 };

typedef struct {
  GrayStackFormat format; /* it has no frames if the file cannot be opened */
  int64_t first;          /* the number of its first frame in the list */
} Entry;

/* Opening a stack walks all its pages, so the latest stay open. Two neighbours never share a shelf,
 * since threads read the end of one while others start on the next. */
typedef struct {
  pthread_mutex_t lock;
  int file;
  GrayStack *stack;
} Shelf;

struct GrayPlaylist {
  GrayPlaylistFormat format;
  GPtrArray *paths;
  Entry *entries;
  int files;         /* that can be played */
  GrayError refusal; /* of the file after those, if there is one */
  int channel;
  GrayTarget target; /* all but the rows */
  GrayTiming timing;
  bool own_times;
  Shelf shelves[SHELVES];
};

static const char *path_of(const GrayPlaylist *list, int file) {
  return list->paths->pdata[file];
}

/* Files */

static bool check_like_first(const GrayPlaylist *list, int file, const GrayStackFormat *format,
                             GrayError *error) {
  const GrayStackFormat *first = &list->entries[0].format;
  if (format->width != first->width || format->height != first->height)
    return gray_fail(error, GRAY_ERROR_SETTINGS, "page 1 is %dx%d, and \"%s\" is %dx%d",
                     format->width, format->height, path_of(list, 0), first->width, first->height);
  if (format->type != first->type || format->bits != first->bits)
    return gray_fail(
        error, GRAY_ERROR_SETTINGS,
        "the %d-bit samples of page 1 are of another type than the %d-bit ones of \"%s\"",
        format->bits, first->bits, path_of(list, 0));
  if (format->channels != first->channels)
    return gray_fail(error, GRAY_ERROR_SETTINGS, "it has channels 0 to %d, and \"%s\" has 0 to %d",
                     format->channels - 1, path_of(list, 0), first->channels - 1);
  if (file > 0 && list->entries[file - 1].format.uneven)
    return gray_fail(error, GRAY_ERROR_SETTINGS,
                     "its first page's channel is unknown, since \"%s\" ends between channels",
                     path_of(list, file - 1));
  return true;
}

static GrayStack *open_file(const GrayPlaylist *list, int file, GrayError *error) {
  g_autoptr(GrayStack) stack = gray_stack_open(PROPERTY, path_of(list, file), error);
  GrayError cause = {};
  if (stack && !check_like_first(list, file, gray_stack_format(stack), &cause)) {
    gray_stack_fail(stack, &cause, error);
    return NULL;
  }
  return g_steal_pointer(&stack);
}

static GrayStack *take_stack(GrayPlaylist *list, int file, GrayError *error) {
  if (file > 0 && list->entries[file].format.frames == 1) /* no other thread will want it */
    return open_file(list, file, error);
  Shelf *shelf = &list->shelves[file % SHELVES];
  pthread_mutex_lock(&shelf->lock);
  if (!shelf->stack || shelf->file != file) {
    gray_stack_close(shelf->stack);
    shelf->stack = open_file(list, file, error);
    shelf->file = file;
  }
  GrayStack *stack = gray_stack_share(shelf->stack);
  pthread_mutex_unlock(&shelf->lock);
  return stack;
}

static int file_with(const GrayPlaylist *list, int64_t frame) {
  int low = 0;
  for (int high = list->files - 1; low < high;) {
    const int middle = high - (high - low) / 2;
    if (list->entries[middle].first <= frame)
      low = middle;
    else
      high = middle - 1;
  }
  return low;
}

static bool fetch(GrayPlaylist *list, int64_t frame, const GrayTarget *target, GrayStamp *stamp,
                  GrayError *error) {
  if (list->refusal.kind && frame == list->format.frames - 1)
    return gray_fail_from(error, &list->refusal, "%s", list->refusal.message);
  const int file = file_with(list, frame);
  g_autoptr(GrayStack) stack = take_stack(list, file, error);
  return stack && gray_stack_fetch(stack, (int)(frame - list->entries[file].first), list->channel,
                                   target, stamp, error);
}

/* Times */

static uint64_t time_by_rate(const GrayPlaylist *list, int64_t frame) {
  const int *rate = list->format.rate;
  // NOLINTNEXTLINE(*DivideZero): plan_times has found a rate
  const unsigned __int128 time = (unsigned __int128)frame * SECOND * rate[1] / rate[0];
  return (uint64_t)MIN(time, INT64_MAX);
}

static GrayFrameTime time_of(const GrayPlaylist *list, int64_t frame, const GrayStamp *stamp) {
  if (!list->own_times) {
    const uint64_t start = time_by_rate(list, frame);
    return (GrayFrameTime){start, time_by_rate(list, frame + 1) - start};
  }
  if (stamp->time == GRAY_STAMP_UNKNOWN) /* the frame is damaged */
    return (GrayFrameTime){list->format.end, 0};
  const uint64_t duration =
      stamp->duration == GRAY_STAMP_UNKNOWN ? time_by_rate(list, 1) : stamp->duration;
  return (GrayFrameTime){stamp->time, MIN(duration, INT64_MAX - stamp->time)};
}

GrayFrameTime gray_playlist_time(GrayPlaylist *list, int64_t frame) {
  if (frame >= list->format.frames)
    return (GrayFrameTime){list->format.end, 0};
  GrayStamp stamp = {.time = GRAY_STAMP_UNKNOWN};
  if (list->own_times)
    fetch(list, frame, NULL, &stamp, &(GrayError){});
  return time_of(list, frame, &stamp);
}

int64_t gray_playlist_count_before(GrayPlaylist *list, uint64_t time) {
  int64_t low = 0;
  for (int64_t high = list->format.frames; low < high;) {
    const int64_t middle = low + (high - low) / 2;
    if (gray_playlist_time(list, middle).start < time)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

int64_t gray_playlist_frame_at(GrayPlaylist *list, uint64_t time) {
  if (time <= time_of(list, 0, &list->timing.first).start)
    return 0;
  const int64_t next = gray_playlist_count_before(list, time);
  if (next == 0 || (next < list->format.frames && gray_playlist_time(list, next).start == time))
    return next;
  const GrayFrameTime before = gray_playlist_time(list, next - 1);
  return before.start + before.duration > time ? next - 1 : next;
}

static void find_rate(const GrayPlaylist *list, int rate[2]) {
  const GrayTiming *timing = &list->timing;
  const int *stated = timing->first.rate[0] ? timing->first.rate : list->entries[0].format.rate;
  const uint64_t duration = timing->first.duration;
  rate[0] = stated[0] ? stated[0] : DEFAULT_RATE;
  rate[1] = stated[0] ? stated[1] : 1;
  if (stated[0] ||
      (duration != GRAY_STAMP_UNKNOWN && gray_rate_from_period((double)duration / SECOND, rate)))
    return;
  if (gray_timing_is_whole(timing) && timing->frames > 1)
    gray_rate_from_period((double)(timing->last.time - timing->first.time) /
                              (double)(timing->frames - 1) / SECOND,
                          rate);
}

static void plan_times(GrayPlaylist *list, const GrayPlaylistRequest *request, GrayError *warning) {
  GrayPlaylistFormat *format = &list->format;
  format->rate[0] = request->rate[0];
  format->rate[1] = request->rate[1];
  if (!request->rate[0])
    find_rate(list, format->rate);
  list->own_times = !request->rate[0] && gray_timing_is_whole(&list->timing);
  const GrayFrameTime last = time_of(list, format->frames - 1, &list->timing.last);
  format->end = last.start + last.duration;
  if (!request->rate[0] && !list->own_times && list->timing.timed)
    gray_fail(warning, GRAY_ERROR_SETTINGS,
              PROPERTY "=\"%s\" is played at an even %d/%d frames a second, since %s",
              request->location, format->rate[0], format->rate[1],
              list->timing.timed < list->timing.frames ? "only some of its frames have times"
                                                       : "its frames' times go backwards");
}

/* Opening */

static void survey(void *context, int index, int thread) {
  GrayPlaylist *list = context;
  const int file = index + 1;
  g_autoptr(GrayStack) stack = gray_stack_open(PROPERTY, path_of(list, file), &(GrayError){});
  if (stack)
    list->entries[file].format = *gray_stack_format(stack);
}

static bool admit(GrayPlaylist *list, int file) {
  GrayStackFormat *format = &list->entries[file].format;
  if (format->frames && check_like_first(list, file, format, &(GrayError){}))
    return true;
  g_autoptr(GrayStack) stack = open_file(list, file, &list->refusal); /* for the words */
  if (stack)
    *format = *gray_stack_format(stack);
  return stack;
}

static void number_frames(GrayPlaylist *list) {
  for (; list->files < (int)list->paths->len && admit(list, list->files); list->files++) {
    Entry *entry = &list->entries[list->files];
    entry->first = list->format.frames;
    list->format.frames += entry->format.frames;
    gray_timing_append(&list->timing, &entry->format.timing);
  }
  list->format.frames += list->refusal.kind != GRAY_OK;
}

static void plan_levels(GrayPlaylist *list, const GrayPlaylistRequest *request) {
  const GrayStackFormat *first = &list->entries[0].format;
  const bool changed = request->scales && (request->scale != 1 || request->offset != 0);
  list->target = (GrayTarget){.maps = changed || first->type > GRAY_U16,
                              .rounds = request->scales,
                              .scale = changed ? request->scale : 1,
                              .offset = changed ? request->offset : 0};
  list->format.layout =
      gray_plane(NULL, 0, first->width, first->height, list->target.maps ? GRAY_U16 : first->type);
  const int stamped = list->timing.depth;
  list->format.depth = list->target.maps                   ? 0
                       : stamped && stamped <= first->bits ? stamped
                       : first->bits % 8                   ? first->bits
                                                           : 0;
}

GrayPlaylist *gray_playlist_open(const GrayPlaylistRequest *request, GrayError *warning,
                                 GrayError *error) {
  g_autoptr(GrayPlaylist) list = g_atomic_rc_box_new0(GrayPlaylist);
  for (int i = 0; i < SHELVES; i++)
    pthread_mutex_init(&list->shelves[i].lock, NULL);
  list->paths = gray_list_files(PROPERTY, request->location, error);
  GrayStack *first = list->shelves[0].stack =
      list->paths ? gray_stack_open(PROPERTY, path_of(list, 0), error) : NULL;
  if (!first)
    return NULL;
  list->channel = request->channel;
  list->format.channels = gray_stack_format(first)->channels;
  list->format.has_series = gray_stack_format(first)->has_series;
  if (list->channel >= list->format.channels) {
    gray_fail(error, GRAY_ERROR_SETTINGS,
              "channel=%d is invalid: they count from 0, and \"%s\" has %d", list->channel,
              path_of(list, 0), list->format.channels);
    return NULL;
  }
  list->entries = g_new0(Entry, list->paths->len);
  list->entries[0].format = *gray_stack_format(first);
  if (list->paths->len > 1)
    gray_workers_run(request->threads, (int)list->paths->len - 1, survey, list);
  number_frames(list);
  plan_levels(list, request);
  plan_times(list, request, warning);
  return g_steal_pointer(&list);
}

GrayPlaylist *gray_playlist_ref(GrayPlaylist *list) {
  return list ? g_atomic_rc_box_acquire(list) : NULL;
}

static void clear(void *data) {
  GrayPlaylist *list = data;
  for (int i = 0; i < SHELVES; i++) {
    gray_stack_close(list->shelves[i].stack);
    pthread_mutex_destroy(&list->shelves[i].lock);
  }
  g_clear_pointer(&list->paths, g_ptr_array_unref);
  g_free(list->entries);
}

void gray_playlist_unref(GrayPlaylist *list) {
  if (list)
    g_atomic_rc_box_release_full(list, clear);
}

const GrayPlaylistFormat *gray_playlist_format(const GrayPlaylist *list) {
  return &list->format;
}

bool gray_playlist_read(GrayPlaylist *list, int64_t frame, const GrayPlane *rows,
                        GrayFrameTime *time, GrayError *error) {
  GrayTarget target = list->target;
  target.rows = *rows;
  GrayStamp stamp = {};
  if (!fetch(list, frame, &target, &stamp, error))
    return false;
  for (int y = 0; rows->swapped && y < rows->height; y++)
    gray_samples_swap(gray_row(rows, y), rows->width);
  *time = time_of(list, frame, &stamp);
  return true;
}
