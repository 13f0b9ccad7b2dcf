#include "plugin/detections.h"

void gray_buffer_add_detections(GstBuffer *buffer, GrayStage *stage) {
  const GraySettings *settings = stage->settings;
  if (!gray_most_detections(settings) || !gray_settings_has(settings, "max-detections"))
    return;
  const uint32_t row = GRAY_BIT(gray_schema_find(settings->schema, "max-detections"));
  if (stage->warned & row)
    return;
  stage->warned |= row;
  GrayError warning = {};
  gray_fail(&warning, GRAY_ERROR_SETTINGS,
            "max-detections has no effect: the plugin was built without gstreamer-analytics-1.0, "
            "which came with GStreamer 1.24");
  stage->warn(stage->owner, &warning, false);
}
