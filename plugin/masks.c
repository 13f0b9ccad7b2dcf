#include "plugin/masks.h"

#include "plugin/keep.h"

#define QUESTION "gray-draws-masks"

void gray_masks_decide(GstGrayBase *self, GstQuery *decided) {
  if (!self->stage.operation->region_type)
    return;
  g_autoptr(GstQuery) query =
      gst_query_new_custom(GST_QUERY_CUSTOM, gst_structure_new_empty(QUESTION));
  self->lends_masks = gst_pad_peer_query(self->parent.srcpad, query) &&
                      gst_structure_has_field(gst_query_get_structure(query), "draws");
  if (self->lends_masks)
    gray_keep_refuse_pools(decided);
}

bool gray_masks_answer(GstQuery *query) {
  const GstStructure *fields =
      GST_QUERY_TYPE(query) == GST_QUERY_CUSTOM ? gst_query_get_structure(query) : NULL;
  if (!fields || !gst_structure_has_name(fields, QUESTION))
    return false;
  gst_structure_set(gst_query_writable_structure(query), "draws", G_TYPE_BOOLEAN, TRUE, NULL);
  return true;
}

void gray_masks_attach(const GstGrayBase *self, GstBuffer **output) {
  g_autoptr(GstBuffer) frame = gray_keep_split(self, output);
  GrayResultsMeta *meta = gray_results_meta_of_kind(*output, self->stage.operation->name);
  if (meta && !meta->mask.frame)
    meta->mask =
        (GrayKeptMeta){.label = "mask", .frame = g_steal_pointer(&frame), .layout = self->output};
}
