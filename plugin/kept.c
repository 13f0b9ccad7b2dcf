#include "plugin/kept.h"

#include "core/kept.h"

/* An unknown tag makes other elements drop the meta. They may move the pixels, and an encoder would
 * pin a frame for each packet. */
static GType api_type(void) {
  static gsize type;
  if (g_once_init_enter(&type)) {
    static const char *tags[] = {"gray-kept", NULL};
    g_once_init_leave(&type, gst_meta_api_type_register("GstGrayKeptMetaAPI", tags));
  }
  return type;
}

bool gray_kept_is_on(GstBuffer *buffer) {
  return gst_buffer_get_meta(buffer, api_type()) != NULL;
}

bool gray_meta_is_kept(const GstMeta *meta) {
  return meta->info->api == api_type();
}

static gboolean init_meta(GstMeta *meta, gpointer model, GstBuffer *buffer) {
  GrayKeptMeta *self = (GrayKeptMeta *)meta;
  const GstMeta header = *meta;
  *self = *(const GrayKeptMeta *)model;
  self->meta = header;
  self->label = g_strdup(self->label);
  gst_buffer_ref(self->frame);
  gst_caps_ref(self->caps);
  return TRUE;
}

static void free_meta(GstMeta *meta, GstBuffer *buffer) {
  GrayKeptMeta *self = (GrayKeptMeta *)meta;
  g_free(self->label);
  gst_buffer_unref(self->frame);
  gst_caps_unref(self->caps);
}

static gboolean copy_meta(GstBuffer *to, GstMeta *meta, GstBuffer *from, GQuark type,
                          gpointer data) {
  return GST_META_TRANSFORM_IS_COPY(type) && gst_buffer_add_meta(to, meta->info, meta);
}

static const GstMetaInfo *meta_info(void) {
  static const GstMetaInfo *info;
  if (g_once_init_enter(&info))
    g_once_init_leave(&info, gst_meta_register(api_type(), "GstGrayKeptMeta", sizeof(GrayKeptMeta),
                                               init_meta, free_meta, copy_meta));
  return info;
}

#define EACH_KEPT(kept, buffer)                                                                    \
  for (GrayKeptMeta *place = NULL, *kept;                                                          \
       (kept = (GrayKeptMeta *)gst_buffer_iterate_meta_filtered(buffer, (gpointer *)&place,        \
                                                                api_type()));)

/* With a NULL label, every one. */
static gboolean drop_labelled(GstBuffer *buffer, GstMeta **meta, gpointer label) {
  if (gray_meta_is_kept(*meta) && (!label || g_str_equal(((GrayKeptMeta *)*meta)->label, label)))
    *meta = NULL;
  return TRUE;
}

void gray_kept_drop_all(GstBuffer *buffer) {
  gst_buffer_foreach_meta(buffer, drop_labelled, NULL);
}

bool gray_kept_add(GstBuffer *buffer, const char *label, GstBuffer *frame, GstCaps *caps,
                   GrayError *error) {
  GrayKeptMeta model = {.label = (char *)label, .frame = frame, .caps = caps};
  const char *format = gst_structure_get_string(gst_caps_get_structure(caps, 0), "format");
  if (!format || !g_str_has_prefix(format, "GRAY"))
    return gray_fail(error, GRAY_ERROR_INPUT, "only gray video can be kept");
  if (!gray_layout_from_caps(caps, &model.layout, error))
    return false;
  model.packed_size = gray_plane_bytes(&model.layout);
  gst_buffer_foreach_meta(buffer, drop_labelled, model.label);
  gst_buffer_add_meta(buffer, meta_info(), &model);
  return true;
}

static GPtrArray *labels_of(GstBuffer *buffer) {
  GPtrArray *labels = g_ptr_array_new();
  EACH_KEPT (kept, buffer)
    g_ptr_array_add(labels, kept->label);
  return labels;
}

GrayKeptMeta *gray_kept_find(GstBuffer *buffer, const char *label, GrayError *error) {
  GrayKeptMeta *found = NULL;
  EACH_KEPT (kept, buffer)
    found = !label || g_str_equal(kept->label, label) ? kept : found;
  if (!found) {
    g_autoptr(GPtrArray) labels = labels_of(buffer);
    gray_kept_is_missing(label, labels, error);
  }
  return found;
}

void gray_kept_show_in_gap(GstEvent *gap, GstBuffer *frame) {
  if (!gray_kept_is_on(frame))
    return;
  g_autoptr(GstBuffer) bearer = gst_buffer_new();
  EACH_KEPT (kept, frame)
    gst_buffer_add_meta(bearer, meta_info(), kept);
  gst_structure_set(gst_event_writable_structure(gap), "gray-kept", GST_TYPE_BUFFER, bearer, NULL);
}

const GrayKeptMeta *gray_kept_find_in_gap(GstEvent *gap, const char *label) {
  const GValue *bearer = gst_structure_get_value(gst_event_get_structure(gap), "gray-kept");
  return bearer ? gray_kept_find(gst_value_get_buffer(bearer), label, &(GrayError){}) : NULL;
}

bool gray_kept_refuse_size(GstBuffer *buffer, const GrayKeptMeta *kept, const GrayStage *reader,
                           GrayError *error) {
  g_autoptr(GPtrArray) labels = labels_of(buffer);
  return gray_kept_is_misfit(kept->label, &kept->layout, reader->setup.inputs, labels,
                             reader->operation->kept_advice, error);
}

void gray_kept_note_move(GstBuffer *buffer) {
  EACH_KEPT (kept, buffer)
    kept->moved = true;
}
