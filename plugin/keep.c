/* The base class leaves the frame in memory of ours, as it does for an element that measures. That
 * buffer is kept, and another that stands in for it goes on. */
#include "plugin/keep.h"

#include "ops/operations.h"
#include "plugin/kept.h"
#include "plugin/memory/promise.h"
#include "plugin/metas.h"

typedef GstGrayBase GstGrayKeep;
typedef GstGrayBaseClass GstGrayKeepClass;

G_DEFINE_TYPE(GstGrayKeep, gst_gray_keep, GST_TYPE_GRAY_BASE)

#define PARENT GST_BASE_TRANSFORM_CLASS(gst_gray_keep_parent_class)

/* Newer GStreamers make such a copy hold a pooled original, which is about to hold the copy. */
static GstBuffer *same_memory(GstBuffer *frame) {
  GstBuffer *copy = gst_buffer_copy_region(frame, GST_BUFFER_COPY_MEMORY, 0, -1);
  GstMeta *parent = gst_buffer_get_meta(copy, GST_PARENT_BUFFER_META_API_TYPE);
  if (parent)
    gst_buffer_remove_meta(copy, parent);
  return copy;
}

/* The output itself goes on if downstream wants its very memory, or if a meta lasts only as long as
 * it does. */
GstBuffer *gray_keep_split(const GstGrayBase *self, GstBuffer **output) {
  GstBuffer *frame = *output;
  if (self->has_demands || gray_buffer_has_fixed_meta(frame))
    return same_memory(frame);
  *output = gst_buffer_copy_region(frame, GST_BUFFER_COPY_METADATA, 0, -1);
  if (gst_buffer_is_writable(frame)) /* or it would pin one that it replaces */
    gray_kept_drop_all(frame);
  g_autoptr(GstBuffer) stand_in = gst_gray_stand_in(frame);
  gst_buffer_copy_into(*output, stand_in, GST_BUFFER_COPY_MEMORY, 0, -1);
  return frame;
}

static GstFlowReturn generate_output(GstBaseTransform *transform, GstBuffer **output) {
  GstGrayBase *self = (GstGrayBase *)transform;
  const GstFlowReturn flow = PARENT->generate_output(transform, output);
  if (flow != GST_FLOW_OK || !*output || self->drops_kept)
    return flow;
  g_autoptr(GstBuffer) frame = gray_keep_split(self, output);
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(transform->srcpad);
  const char *label = self->stage.settings->with;
  GrayError error;
  error.kind = GRAY_OK;
  if (!caps || !gray_kept_add(*output, label, frame, caps, &error)) {
    gst_clear_buffer(output);
    return GST_FLOW_FLUSHING; /* a pad that is being stopped loses its caps */
  }
  gray_kept_find(*output, label, &error)->same_view = true;
  return GST_FLOW_OK;
}

void gray_keep_refuse_pools(GstQuery *query) {
  while (gst_query_get_n_allocation_pools(query) > 0)
    gst_query_remove_nth_allocation_pool(query, 0);
}

static gboolean decide_allocation(GstBaseTransform *transform, GstQuery *query) {
  gray_keep_refuse_pools(query);
  return PARENT->decide_allocation(transform, query);
}

static void gst_gray_keep_init(GstGrayKeep *self) {}

static void gst_gray_keep_class_init(GstGrayKeepClass *klass) {
  gst_gray_base_class_describe(klass, &gray_keep_operation,
                               gray_conversions_of(&gray_keep_operation));
  klass->parent.generate_output = generate_output;
  klass->parent.decide_allocation = decide_allocation;
}
