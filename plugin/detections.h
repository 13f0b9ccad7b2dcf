/* Regions as the detection entries of GStreamer's analytics metadata, which its trackers and
 * overlays read. A build without that library has a stub. */
#pragma once

#include "core/stage.h"

#include <gst/gst.h>

/* Adds an entry for each of the `max-detections` largest rows of the stage's results, in their
 * order. Its operation has a `region_type`. */
void gray_buffer_add_detections(GstBuffer *buffer, GrayStage *stage);

static inline size_t gray_most_detections(const GraySettings *settings) {
  const int row = gray_schema_find(settings->schema, "max-detections");
  return row < 0 ? 0 : (size_t)gray_settings_get(settings, row).number;
}
