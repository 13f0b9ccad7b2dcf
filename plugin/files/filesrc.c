/* grayfilesrc: a playlist as a seekable stream. A frame's time is also its stream time. */
#include "plugin/files/filesrc.h"

#include "core/workers.h"
#include "plugin/caps.h"
#include "plugin/files/lookahead.h"
#include "plugin/files/start_settings.h"
#include "plugin/memory/allocation.h"

#include <float.h>

enum { MOST_AUTOMATIC_THREADS = 16, SMALL_FRAME_BYTES = 16 << 10, DRAIN_SECONDS = 10 };

typedef struct {
  char *location, *framerate;
  int channel, threads;
  double scale, offset;
} Settings;

static bool validate_rate(const GrayValue *value, GrayError *error) {
  return gray_rate_parse(value->text, (int[2]){}) ||
         gray_fail(error, GRAY_ERROR_SETTINGS,
                   "framerate=\"%.80s\" is invalid: it must be above 0, as 25, 29.97 or 1/60 are",
                   value->text);
}

static const GrayParameter parameters[] = {
    {"location", "A TIFF or PNG file, a folder of them, or a pattern with *", GRAY_TEXT(location),
     .start_only = true},
    {"framerate", "Such as 25, 29.97 or 1/60. Unset, the file's own times or rate, or else 30",
     GRAY_TEXT(framerate), .validate = validate_rate, .start_only = true},
    {"channel", "The channel of a hyperstack, from 0", GRAY_INT(channel, 0, 0, G_MAXINT),
     .start_only = true},
    {"scale", "Multiplies the stored samples", GRAY_REAL(scale, 1, -DBL_MAX, DBL_MAX),
     .start_only = true},
    {"offset", "Is added after scale", GRAY_REAL(offset, 0, -DBL_MAX, DBL_MAX), .start_only = true},
    {"n-threads", "Threads that decode. 0 picks by frame size and cores",
     GRAY_INT(threads, 0, 0, GRAY_MAX_THREADS), .start_only = true},
    {0},
};

struct _GstGrayFileSrc {
  GstPushSrc parent;
  GrayStartSettings settings;
  GrayPlaylist *list; /* it changes under the object's lock, since any thread may query */
  GrayLookahead *ahead;
  GrayStatus *status;
  atomic_bool snaps; /* the seek in hand asks to start where a frame does */
};

G_DEFINE_TYPE(GstGrayFileSrc, gst_gray_file_src, GST_TYPE_PUSH_SRC)

#define PARENT GST_BASE_SRC_CLASS(gst_gray_file_src_parent_class)

/* NULL unless the element has started. */
static GrayPlaylist *hold_list(GstBaseSrc *source) {
  GST_OBJECT_LOCK(source);
  GrayPlaylist *list = gray_playlist_ref(GST_GRAY_FILE_SRC(source)->list);
  GST_OBJECT_UNLOCK(source);
  return list;
}

static void replace_list(GstGrayFileSrc *self, GrayPlaylist *list) {
  GST_OBJECT_LOCK(self);
  GrayPlaylist *old = self->list;
  self->list = list;
  GST_OBJECT_UNLOCK(self);
  gray_playlist_unref(old);
}

/* Start and stop */

static int threads_of(const Settings *settings) {
  return settings->threads ? settings->threads
                           : MIN((int)g_get_num_processors(), MOST_AUTOMATIC_THREADS);
}

static void warn_of_axes(GstGrayFileSrc *self, const char *location,
                         const GrayPlaylistFormat *format) {
  GrayError warnings[2] = {};
  if (format->channels > 1 && !gray_start_settings_has(&self->settings, "channel"))
    gray_fail(&warnings[0], GRAY_ERROR_SETTINGS,
              "location=\"%s\" has %d channels, and only the first is played: set channel, from 0",
              location, format->channels);
  if (format->has_series)
    gray_fail(
        &warnings[1], GRAY_ERROR_SETTINGS,
        "location=\"%s\" has several series or stage positions, which are played in the order "
        "of their pages and may alternate: save each in a file of its own",
        location);
  gray_post_any(self, GST_MESSAGE_WARNING, &warnings[0]);
  gray_post_any(self, GST_MESSAGE_WARNING, &warnings[1]);
}

static bool open_list(GstGrayFileSrc *self, const Settings *settings, GrayError *error) {
  if (!settings->location)
    return gray_fail(error, GRAY_ERROR_SETTINGS, "set location to a file, a folder or a pattern");
  GrayPlaylistRequest request = {.location = settings->location,
                                 .channel = settings->channel,
                                 .scales = gray_start_settings_has(&self->settings, "scale") ||
                                           gray_start_settings_has(&self->settings, "offset"),
                                 .scale = settings->scale,
                                 .offset = settings->offset,
                                 .threads = threads_of(settings)};
  if (settings->framerate)
    gray_rate_parse(settings->framerate, request.rate);
  GrayError warning = {};
  GrayPlaylist *list = gray_playlist_open(&request, &warning, error);
  if (!list)
    return false;
  const GrayPlaylistFormat *format = gray_playlist_format(list);
  /* Handing a small frame to another thread takes longer than reading it. */
  const bool alone = !settings->threads && gray_plane_bytes(&format->layout) < SMALL_FRAME_BYTES;
  self->ahead = gray_lookahead_new(list, alone ? 1 : request.threads);
  self->status = gray_status_new(GST_ELEMENT(self));
  replace_list(self, list);
  gray_post_any(self, GST_MESSAGE_WARNING, &warning);
  warn_of_axes(self, settings->location, format);
  return true;
}

static gboolean start(GstBaseSrc *source) {
  GstGrayFileSrc *self = GST_GRAY_FILE_SRC(source);
  Settings settings = {};
  GrayError error = {};
  const bool opened = gray_start_settings_start(&self->settings, &settings, &error) &&
                      open_list(self, &settings, &error);
  g_free(settings.location);
  g_free(settings.framerate);
  if (!opened)
    gray_start_settings_stop(&self->settings);
  gray_post_any(self, GST_MESSAGE_ERROR, &error);
  return opened;
}

static gboolean stop(GstBaseSrc *source) {
  GstGrayFileSrc *self = GST_GRAY_FILE_SRC(source);
  g_clear_pointer(&self->ahead, gray_lookahead_free);
  g_clear_pointer(&self->status, gray_status_unref);
  replace_list(self, NULL);
  gray_start_settings_stop(&self->settings);
  return TRUE;
}

/* Negotiation */

/* This machine's byte order comes first. */
static GstCaps *caps_of(const GrayPlaylistFormat *format) {
  GstCaps *caps = gst_caps_new_empty();
  GrayPlane layout = format->layout;
  for (int order = 0; order < gray_pixel_bytes(&layout); order++) {
    layout.swapped = order;
    gst_caps_append_structure(
        caps,
        gst_structure_new("video/x-raw", "format", G_TYPE_STRING,
                          gst_video_format_to_string(gray_video_format(&layout)), "width",
                          G_TYPE_INT, layout.width, "height", G_TYPE_INT, layout.height,
                          "framerate", GST_TYPE_FRACTION, format->rate[0], format->rate[1], NULL));
  }
  if (format->depth)
    gst_caps_set_simple(caps, "depth", G_TYPE_INT, format->depth, NULL);
  return caps;
}

static GstCaps *get_caps(GstBaseSrc *source, GstCaps *filter) {
  g_autoptr(GrayPlaylist) list = hold_list(source);
  GstCaps *caps =
      list ? caps_of(gray_playlist_format(list)) : gst_pad_get_pad_template_caps(source->srcpad);
  if (filter)
    gst_caps_take(&caps, gst_caps_intersect_full(filter, caps, GST_CAPS_INTERSECT_FIRST));
  return caps;
}

/* Fields that downstream leaves open, such as the pixels' shape, are not to be filled with the
 * first of their range. */
static gboolean drop_open_field(GQuark name, GValue *value, void *data) {
  return gst_value_is_fixed(value);
}

static gboolean negotiate(GstBaseSrc *source) {
  g_autoptr(GstCaps) ours = get_caps(source, NULL);
  g_autoptr(GstCaps) downstream = gst_pad_peer_query_caps(source->srcpad, NULL);
  g_autoptr(GstCaps) common = gst_caps_new_empty();
  for (guint i = 0; i < gst_caps_get_size(ours); i++) {
    g_autoptr(GstCaps) one = gst_caps_copy_nth(ours, i);
    gst_caps_append(common, gst_caps_intersect_full(one, downstream, GST_CAPS_INTERSECT_FIRST));
  }
  if (gst_caps_is_empty(common)) {
    g_autofree char *text = gst_structure_to_string(gst_caps_get_structure(ours, 0));
    GrayError error = {};
    gray_fail(
        &error, GRAY_ERROR_INPUT,
        "downstream does not take %s The file gives the size and depth; for another rate, set "
        "framerate on this element",
        text);
    if (!GST_PAD_IS_FLUSHING(source->srcpad))
      gray_post_any(source, GST_MESSAGE_ERROR, &error);
    return FALSE;
  }
  common = gst_caps_make_writable(gst_caps_truncate(gray_caps_choose_format(common, downstream)));
  gst_structure_filter_and_map_in_place(gst_caps_get_structure(common, 0), drop_open_field, NULL);
  return gst_base_src_set_caps(source, common);
}

static gboolean decide_allocation(GstBaseSrc *source, GstQuery *query) {
  GstGrayFileSrc *self = GST_GRAY_FILE_SRC(source);
  GstCaps *caps = NULL;
  GrayPlane layout;
  gst_query_parse_allocation(query, &caps, NULL);
  if (!caps || !gray_layout_from_caps(caps, &layout, &(GrayError){}))
    return FALSE;
  gray_lookahead_set_pool(self->ahead, NULL, &layout);
  if (!gray_allocation_decide(query, &(GrayOwner){.status = self->status}, &(bool){}))
    return FALSE;
  g_autoptr(GstBufferPool) pool = gray_allocation_offered(query, NULL, NULL, NULL);
  gray_lookahead_set_pool(self->ahead, pool, &layout);
  return TRUE;
}

/* Frames */

typedef struct {
  GrayStatus *status;
  GrayError error;
} Failure;

static gboolean post_failure(GstClock *clock, GstClockTime time, GstClockID alarm, void *data) {
  const Failure *failure = data;
  gray_status_fail(failure->status, &failure->error);
  return TRUE;
}

static void free_failure(void *failure) {
  gray_status_unref(((Failure *)failure)->status);
  g_free(failure);
}

/* An application stops at an error, and the good frames in queues would be lost, so they go through
 * first. Some pipelines cannot drain without more frames, so an alarm posts the error regardless.
 */
static GstFlowReturn fail_after_draining(GstBaseSrc *source, const GrayError *error) {
  const Failure failure = {gray_status_new(GST_ELEMENT(source)), *error};
  Failure *copy = g_memdup2(&failure, sizeof failure);
  g_autoptr(GstClock) clock = gst_system_clock_obtain();
  GstClockID alarm =
      gst_clock_new_single_shot_id(clock, gst_clock_get_time(clock) + DRAIN_SECONDS * GST_SECOND);
  gst_clock_id_wait_async(alarm, post_failure, copy, free_failure);
  g_autoptr(GstQuery) drain = gst_query_new_drain();
  gst_pad_peer_query(source->srcpad, drain);
  gst_clock_id_unschedule(alarm);
  const bool flushing = GST_PAD_IS_FLUSHING(source->srcpad);
  if (!flushing)
    gray_status_fail(failure.status, error);
  gst_clock_id_unref(alarm);
  return flushing ? GST_FLOW_FLUSHING : GST_FLOW_ERROR;
}

static GstFlowReturn create(GstPushSrc *source, GstBuffer **buffer) {
  GrayError error = {};
  const GstFlowReturn flow = gray_lookahead_take(GST_GRAY_FILE_SRC(source)->ahead, buffer, &error);
  return error.kind ? fail_after_draining(GST_BASE_SRC(source), &error) : flow;
}

/* Seeks and queries */

static gboolean is_seekable(GstBaseSrc *source) {
  return TRUE;
}

static gboolean event(GstBaseSrc *source, GstEvent *given) {
  if (GST_EVENT_TYPE(given) == GST_EVENT_SEEK) {
    GstSeekFlags flags = GST_SEEK_FLAG_NONE;
    gst_event_parse_seek(given, NULL, NULL, &flags, NULL, NULL, NULL, NULL);
    GST_GRAY_FILE_SRC(source)->snaps = flags & GST_SEEK_FLAG_KEY_UNIT;
  }
  return PARENT->event(source, given);
}

/* A recording may start an hour in, and a sink must not wait that long. */
static gboolean do_seek(GstBaseSrc *source, GstSegment *segment) {
  GstGrayFileSrc *self = GST_GRAY_FILE_SRC(source);
  g_autoptr(GrayPlaylist) list = hold_list(source);
  if (!list || segment->format != GST_FORMAT_TIME)
    return FALSE;
  const GrayPlaylistFormat *format = gray_playlist_format(list);
  const bool stops = GST_CLOCK_TIME_IS_VALID(segment->stop);
  const int64_t first = gray_playlist_frame_at(list, segment->start);
  const int64_t end = stops && segment->stop < format->end
                          ? gray_playlist_count_before(list, segment->stop)
                          : format->frames;
  const uint64_t first_time = gray_playlist_time(list, first).start;
  const bool snaps = atomic_exchange(&self->snaps, false);
  if (first < end && (snaps || (first == 0 && first_time > segment->start)))
    segment->start = first_time;
  segment->time = segment->start;
  segment->duration = format->end;
  if (segment->rate > 0) {
    segment->position = segment->start;
    gray_lookahead_seek(self->ahead, first, end, 1);
  } else {
    segment->position = segment->stop = MAX(MIN(segment->stop, format->end), segment->start);
    gray_lookahead_seek(self->ahead, end - 1, first - 1, -1);
  }
  return TRUE;
}

/* The base class answers for positions and seeks in frames through these conversions. */
static bool convert(GrayPlaylist *list, GstQuery *question) {
  GstFormat from = GST_FORMAT_UNDEFINED;
  GstFormat to = GST_FORMAT_UNDEFINED;
  gint64 value = 0;
  gst_query_parse_convert(question, &from, &value, &to, NULL);
  if (value >= 0 && from == GST_FORMAT_DEFAULT && to == GST_FORMAT_TIME)
    gst_query_set_convert(question, from, value, to, (gint64)gray_playlist_time(list, value).start);
  else if (value >= 0 && from == GST_FORMAT_TIME && to == GST_FORMAT_DEFAULT)
    gst_query_set_convert(question, from, value, to, gray_playlist_frame_at(list, value));
  else
    return false;
  return true;
}

static bool tell_frames(const GrayPlaylist *list, GstQuery *question) {
  GstFormat unit = GST_FORMAT_UNDEFINED;
  gst_query_parse_duration(question, &unit, NULL);
  if (unit == GST_FORMAT_DEFAULT)
    gst_query_set_duration(question, unit, gray_playlist_format(list)->frames);
  return unit == GST_FORMAT_DEFAULT;
}

static gboolean query(GstBaseSrc *source, GstQuery *question) {
  g_autoptr(GrayPlaylist) list = hold_list(source);
  const GstQueryType type = GST_QUERY_TYPE(question);
  return (list && type == GST_QUERY_CONVERT && convert(list, question)) ||
         (list && type == GST_QUERY_DURATION && tell_frames(list, question)) ||
         PARENT->query(source, question);
}

/* The type */

static void finalize(GObject *object) {
  gray_start_settings_clear(&GST_GRAY_FILE_SRC(object)->settings);
  G_OBJECT_CLASS(gst_gray_file_src_parent_class)->finalize(object);
}

static void gst_gray_file_src_init(GstGrayFileSrc *self) {
  gray_start_settings_init(&self->settings, GST_ELEMENT(self), parameters);
  gst_base_src_set_format(GST_BASE_SRC(self), GST_FORMAT_TIME);
}

static void gst_gray_file_src_class_init(GstGrayFileSrcClass *klass) {
  GObjectClass *object_class = G_OBJECT_CLASS(klass);
  object_class->finalize = finalize;
  gray_start_settings_install(object_class, "filesrc", parameters,
                              offsetof(GstGrayFileSrc, settings));

  static GstStaticPadTemplate pad =
      GST_STATIC_PAD_TEMPLATE("src", GST_PAD_SRC, GST_PAD_ALWAYS,
                              GST_STATIC_CAPS(GRAY_CAPS("{ GRAY8, GRAY16_LE, GRAY16_BE }")));
  GstElementClass *element_class = GST_ELEMENT_CLASS(klass);
  gst_element_class_add_static_pad_template(element_class, &pad);
  gst_element_class_set_static_metadata(
      element_class, "Gray file source", "Source/File/Video",
      "Plays TIFF and PNG files, stacks and folders with their stored counts",
      "The gst-cudagray authors");

  GstBaseSrcClass *source_class = GST_BASE_SRC_CLASS(klass);
  source_class->start = start;
  source_class->stop = stop;
  source_class->get_caps = get_caps;
  source_class->negotiate = negotiate;
  source_class->decide_allocation = decide_allocation;
  source_class->is_seekable = is_seekable;
  source_class->event = event;
  source_class->do_seek = do_seek;
  source_class->query = query;
  GST_PUSH_SRC_CLASS(klass)->create = create;
}
