/* What an element and its buffers have to tell each other. Buffers are mapped on any thread and
 * outlive the element, so this is shared and refers to the element weakly. */
#pragma once

#include "core/error.h"

#include <gst/gst.h>
#include <stdatomic.h>

typedef struct {
  GWeakRef element;
  const char *advice; /* for when the device fails; may be NULL */
  atomic_bool failed; /* an error has been posted */
  _Atomic guint64 frames, uploads, downloads;
  _Atomic guint64 joined; /* frames whose step ran in a later element's job */
} GrayStatus;

/* `element` may be NULL. */
GrayStatus *gray_status_new(GstElement *element);
GrayStatus *gray_status_ref(GrayStatus *status);
void gray_status_unref(GrayStatus *status);

/* Posts the first failure on the element's bus. */
void gray_status_fail(GrayStatus *status, const GrayError *error);

GError *gray_error_to_glib(const GrayError *error);
void gray_post(GstElement *element, GstMessageType type, const GrayError *error);

/* Posts `error` if it is set. Returns whether there was nothing to post. */
static inline bool gray_post_any(gpointer element, GstMessageType type, const GrayError *error) {
  if (error->kind)
    gray_post(element, type, error);
  return !error->kind;
}
