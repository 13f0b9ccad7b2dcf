/* Lets Python push frames through elements, and call one's kernels with no transfer around them. */
#include "plugin/base.h"

#include <gst/check/gstharness.h>

typedef struct {
  GstHarness *harness;
  GstBus *bus;
  GstGrayBase *element; /* the last one of ours */
  GArray *planes;
} Session;

/* Text results last until the next one. */
static const char *lend(char *text) {
  static char *last;
  g_free(last);
  return last = text;
}

/* Returns NULL if the description does not parse or start. `failure` then says why. */
Session *session_open(const char *description, const char **failure) {
  gst_init(NULL, NULL);
  g_autoptr(GError) error = NULL;
  g_autoptr(GstElement) bin = gst_parse_bin_from_description_full(
      description, TRUE, NULL, GST_PARSE_FLAG_FATAL_ERRORS, &error);
  g_autoptr(GstBus) bus = gst_bus_new();
  if (bin)
    gst_element_set_bus(gst_object_ref_sink(bin), bus);
  if (bin && gst_element_set_state(bin, GST_STATE_PAUSED) == GST_STATE_CHANGE_FAILURE) {
    g_autoptr(GstMessage) message = gst_bus_pop_filtered(bus, GST_MESSAGE_ERROR);
    gst_message_parse_error(message, &error, NULL);
    gst_element_set_state(bin, GST_STATE_NULL);
    gst_bus_set_flushing(bus, TRUE);
  }
  if (error) {
    *failure = lend(g_strdup(error->message));
    return NULL;
  }
  g_assert(bin);
  Session *session = g_new0(Session, 1);
  for (GList *child = GST_BIN_CHILDREN(bin); child && !session->element; child = child->next)
    if (g_str_has_prefix(G_OBJECT_TYPE_NAME(child->data), "GstGray"))
      session->element = child->data;
  session->bus = gst_object_ref(bus);
  session->harness = gst_harness_new_with_element(bin, "sink", "src");
  session->planes = g_array_new(FALSE, FALSE, sizeof(GrayPlane));
  return session;
}

void session_close(Session *session) {
  GrayError error = {};
  for (guint i = 0; i < session->planes->len; i++) {
    GrayPlane *plane = &g_array_index(session->planes, GrayPlane, i);
    if (plane->frame)
      session->element->owner.frames->destroy(plane->frame, &error);
    else
      free(plane->data);
  }
  g_array_unref(session->planes);
  gst_harness_teardown(session->harness);
  gst_bus_set_flushing(session->bus, TRUE);
  gst_object_unref(session->bus);
  g_free(session);
}

void session_set(Session *session, const char *name, const char *value) {
  gst_util_set_object_arg(G_OBJECT(session->element), name, value);
}

bool session_push(Session *session, const char *caps, void *pixels, gsize bytes, int stride) {
  g_autoptr(GstCaps) wanted = gst_caps_from_string(caps);
  g_autoptr(GstCaps) current = gst_pad_get_current_caps(session->harness->srcpad);
  if (!current || !gst_caps_is_equal(wanted, current))
    gst_harness_set_src_caps(session->harness, gst_caps_ref(wanted));
  gst_clear_buffer(&(GstBuffer *){gst_harness_try_pull(session->harness)}); /* an unread result */
  GstVideoInfo info;
  if (!gst_video_info_from_caps(&info, wanted))
    return false;
  info.stride[0] = stride;
  GstBuffer *buffer =
      gst_buffer_new_wrapped_full(GST_MEMORY_FLAG_READONLY, pixels, bytes, 0, bytes, NULL, NULL);
  gst_buffer_add_video_meta_full(buffer, 0, GST_VIDEO_INFO_FORMAT(&info), info.width, info.height,
                                 1, info.offset, info.stride);
  return gst_harness_push(session->harness, buffer) == GST_FLOW_OK;
}

const char *session_output_caps(Session *session) {
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(session->harness->sinkpad);
  return lend(gst_caps_to_string(caps));
}

gsize session_pull(Session *session, void *pixels, gsize bytes) {
  g_autoptr(GstBuffer) buffer = gst_harness_pull(session->harness);
  return gst_buffer_extract(buffer, 0, pixels, bytes);
}

/* The next error, warning or element message as text, or NULL. */
const char *session_message(Session *session) {
  g_autoptr(GstMessage) message = gst_bus_pop_filtered(
      session->bus, GST_MESSAGE_ERROR | GST_MESSAGE_WARNING | GST_MESSAGE_ELEMENT);
  if (!message)
    return NULL;
  const GstStructure *fields = gst_message_get_structure(message);
  const GValue *error = gst_structure_get_value(fields, "gerror");
  return lend(error ? g_strdup(((GError *)g_value_get_boxed(error))->message)
                    : gst_structure_to_string(fields));
}

/* Adds a plane of the negotiated input or output format, in the memory that kernels use. Work on
 * `stream` may use it at once. Returns its data, or NULL. */
void *session_add_plane(Session *session, bool output, void *stream, ptrdiff_t *stride) {
  const GstGrayBase *element = session->element;
  const GrayFrames *frames = element->owner.frames;
  GrayPlane plane = output ? element->output : element->input;
  GrayError error = {};
  if (frames)
    frames->begin_use(frames->create(element->owner.device, &plane), stream, true, &plane, &error);
  else
    plane.data = aligned_alloc(64, gray_round_up(gray_layout_size(&plane), 64));
  g_array_append_val(session->planes, plane);
  *stride = plane.stride;
  return plane.data;
}

void *session_stream(Session *session) {
  return session->element->runner->stream;
}

/* Runs the element's kernels `count` times, taking the planes in turn as input and output pairs.
 * Returns the failure, or NULL. */
const char *session_run_kernels(Session *session, int count) {
  GstGrayBase *element = session->element;
  const GrayPlane *planes = (const GrayPlane *)session->planes->data;
  for (int i = 0; i < count; i++) {
    const GrayPlane *pair = planes + 2 * (size_t)i % session->planes->len;
    element->runner->scratch_used = element->runner->launches = 0;
    gray_stage_process(&element->stage, element->runner, pair,
                       element->stage.operation->measures ? NULL : pair + 1);
  }
  return element->runner->error.kind ? element->runner->error.message : NULL;
}
