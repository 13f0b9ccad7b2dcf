#include "plugin/edits.h"

void gray_edits_init(GrayEdits *edits, GstElement *element, const GraySchema *schema) {
  *edits = (GrayEdits){element, schema, gray_settings_new(schema)};
}

void gray_edits_clear(GrayEdits *edits) {
  gray_settings_free(edits->schema, edits->edited);
  gray_settings_free(edits->schema, edits->published);
}

void gray_edits_set(GrayEdits *edits, guint index, const GValue *value) {
  GST_OBJECT_LOCK(edits->element);
  gray_settings_set(edits->schema, edits->edited, index, value);
  if (GST_STATE(edits->element) >= GST_STATE_PAUSED)
    gray_settings_replace_group(edits->schema, edits->edited, index);
  GST_OBJECT_UNLOCK(edits->element);
}

void gray_edits_get(const GrayEdits *edits, guint index, GValue *value) {
  GST_OBJECT_LOCK(edits->element);
  gray_settings_get(edits->schema, edits->edited, index, value);
  GST_OBJECT_UNLOCK(edits->element);
}

void gray_edits_publish(GrayEdits *edits) {
  GST_OBJECT_LOCK(edits->element);
  if (!edits->published || !gray_settings_equal(edits->schema, edits->published, edits->edited)) {
    gray_settings_free(edits->schema, edits->published);
    edits->published = gray_settings_copy(edits->schema, edits->edited);
    edits->changed = true;
  }
  GST_OBJECT_UNLOCK(edits->element);
}

void gray_edits_touch(GrayEdits *edits) {
  GST_OBJECT_LOCK(edits->element);
  edits->changed = true;
  GST_OBJECT_UNLOCK(edits->element);
}

GraySettings *gray_edits_take(GrayEdits *edits, bool always) {
  GST_OBJECT_LOCK(edits->element);
  GraySettings *settings =
      edits->changed || always ? gray_settings_copy(edits->schema, edits->published) : NULL;
  edits->changed = false;
  GST_OBJECT_UNLOCK(edits->element);
  return settings;
}
