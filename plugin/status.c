#include "plugin/status.h"

GrayStatus *gray_status_new(GstElement *element) {
  GrayStatus *status = g_atomic_rc_box_new0(GrayStatus);
  g_weak_ref_init(&status->element, element);
  return status;
}

GrayStatus *gray_status_ref(GrayStatus *status) {
  return g_atomic_rc_box_acquire(status);
}

static void clear(void *status) {
  g_weak_ref_clear(&((GrayStatus *)status)->element);
}

void gray_status_unref(GrayStatus *status) {
  g_atomic_rc_box_release_full(status, clear);
}

GError *gray_error_to_glib(const GrayError *error) {
  static const int codes[] = {
      [GRAY_ERROR_ABSENT] = GST_RESOURCE_ERROR_NOT_FOUND,
      [GRAY_ERROR_UNUSABLE] = GST_RESOURCE_ERROR_OPEN_READ_WRITE,
      [GRAY_ERROR_MEMORY] = GST_RESOURCE_ERROR_NO_SPACE_LEFT,
      [GRAY_ERROR_DEVICE] = GST_RESOURCE_ERROR_FAILED,
      [GRAY_ERROR_SETTINGS] = GST_RESOURCE_ERROR_SETTINGS,
      [GRAY_ERROR_CONFLICT] = GST_RESOURCE_ERROR_SETTINGS,
      [GRAY_ERROR_INPUT] = GST_STREAM_ERROR_FORMAT,
      [GRAY_ERROR_INTERRUPTED] = GST_RESOURCE_ERROR_FAILED,
      [GRAY_ERROR_WRITE] = GST_RESOURCE_ERROR_WRITE,
  };
  /* A message may quote the user's text, or have been cut inside a character. */
  g_autofree char *text = g_utf8_make_valid(error->message, -1);
  return g_error_new_literal(error->kind == GRAY_ERROR_INPUT ? GST_STREAM_ERROR
                                                             : GST_RESOURCE_ERROR,
                             codes[error->kind], text);
}

void gray_post(GstElement *element, GstMessageType type, const GrayError *error) {
  g_autoptr(GError) cause = gray_error_to_glib(error);
  gst_element_message_full(element, type, cause->domain, cause->code, g_strdup(cause->message),
                           NULL, error->place.file, error->place.function, error->place.line);
}

void gray_status_fail(GrayStatus *status, const GrayError *error) {
  if (atomic_exchange(&status->failed, true))
    return;
  g_autoptr(GstElement) element = g_weak_ref_get(&status->element);
  GrayError advised = {};
  if (status->advice && error->kind == GRAY_ERROR_DEVICE)
    gray_fail_from(&advised, error, "%s. %s", error->message, status->advice);
  if (element)
    gray_post(element, GST_MESSAGE_ERROR, advised.kind ? &advised : error);
  else
    GST_ERROR("%s", error->message);
}
