/* The output's caps are the kept frame's, which only a buffer can tell: asking upstream would give
 * those of a later frame, if a queue lay between. So they are negotiated as buffers come, and the
 * events that must follow the first caps wait until then. */
#include "ops/operations.h"
#include "plugin/buffers.h"
#include "plugin/joining.h"
#include "plugin/keep.h"
#include "plugin/kept.h"
#include "plugin/memory/allocation.h"
#include "plugin/memory/promise.h"
#include "plugin/metas.h"

typedef struct {
  GstGrayBase parent;
  GstCaps *recalled;        /* under the object lock; NULL before the first frame */
  GQueue waiting;           /* of events */
  const GrayKeptMeta *kept; /* on the buffer in hand */
} GstGrayRecall;

typedef GstGrayBaseClass GstGrayRecallClass;

G_DEFINE_TYPE(GstGrayRecall, gst_gray_recall, GST_TYPE_GRAY_BASE)

#define PARENT GST_BASE_TRANSFORM_CLASS(gst_gray_recall_parent_class)

/* Caps */

/* The kept format first, and then its other byte order. */
static GstCaps *recalled_choices(GstGrayRecall *self) {
  GST_OBJECT_LOCK(self);
  GstCaps *choices = self->recalled ? gst_caps_copy(self->recalled) : NULL;
  GST_OBJECT_UNLOCK(self);
  GrayPlane layout;
  if (!choices || !gray_layout_from_caps(choices, &layout, &(GrayError){}))
    return choices;
  gst_structure_remove_field(gst_caps_get_structure(choices, 0), "framerate");
  GstCaps *swapped = gst_caps_copy(choices);
  layout.swapped = !layout.swapped;
  gst_caps_set_simple(swapped, "format", G_TYPE_STRING,
                      gst_video_format_to_string(gray_video_format(&layout)), NULL);
  return gst_caps_merge(choices, swapped);
}

/* Only the frame rate passes from one side to the other. */
static GstCaps *transform_caps(GstBaseTransform *transform, GstPadDirection direction,
                               GstCaps *caps, GstCaps *filter) {
  g_autoptr(GstCaps) choices =
      direction == GST_PAD_SINK ? recalled_choices((GstGrayRecall *)transform) : NULL;
  if (!choices)
    choices = gst_pad_get_pad_template_caps(transform->sinkpad);
  GstCaps *result = gst_caps_new_empty();
  for (guint i = 0; i < gst_caps_get_size(caps); i++) {
    const GValue *rate = gst_structure_get_value(gst_caps_get_structure(caps, i), "framerate");
    GstCaps *one = gst_caps_copy(choices);
    if (rate)
      gst_caps_set_value(one, "framerate", rate);
    result = gst_caps_merge(result, one);
  }
  if (filter)
    gst_caps_take(&result, gst_caps_intersect_full(filter, result, GST_CAPS_INTERSECT_FIRST));
  return result;
}

/* A stream that starts with a gap needs caps before any frame, and the input's are the best guess.
 */
static GstCaps *fixate_caps(GstBaseTransform *transform, GstPadDirection direction, GstCaps *caps,
                            GstCaps *other) {
  g_autoptr(GstCaps) choices = recalled_choices((GstGrayRecall *)transform);
  if (choices) {
    g_autoptr(GstCaps) downstream = gst_pad_peer_query_caps(transform->srcpad, NULL);
    gst_caps_take(&other, gst_caps_intersect_full(choices, other, GST_CAPS_INTERSECT_FIRST));
    other = gray_caps_choose_format(other, downstream);
  } else if (gst_caps_can_intersect(caps, other)) {
    gst_caps_take(&other, gst_caps_intersect(caps, other));
  } else {
    return gray_caps_fixate_size(caps, other);
  }
  return gst_caps_is_empty(other) ? other : gst_caps_fixate(other);
}

static bool negotiate(GstGrayRecall *self, const GrayKeptMeta *kept, GrayError *error) {
  GstBaseTransform *transform = &self->parent.parent;
  if (!self->recalled || !gst_caps_is_equal(self->recalled, kept->caps))
    gst_base_transform_reconfigure_src(transform);
  GST_OBJECT_LOCK(self);
  gst_caps_replace(&self->recalled, kept->caps);
  GST_OBJECT_UNLOCK(self);
  if (gst_base_transform_reconfigure(transform))
    return true;
  return gray_fail(error, GRAY_ERROR_INPUT,
                   "the kept frame \"%.80s\" is %s at %dx%d, which downstream does not take: ask "
                   "for another format or size before the frame is kept",
                   kept->label, gst_video_format_to_string(gray_video_format(&kept->layout)),
                   kept->layout.width, kept->layout.height);
}

static void negotiate_with_no_frame(GstGrayRecall *self, GstEvent *event) {
  const GrayKeptMeta *kept = GST_EVENT_TYPE(event) == GST_EVENT_GAP
                                 ? gray_kept_find_in_gap(event, self->parent.stage.settings->with)
                                 : NULL;
  if (kept && negotiate(self, kept, &(GrayError){}))
    return;
  if (kept) { /* it may have been replaced since */
    GST_OBJECT_LOCK(self);
    gst_clear_caps(&self->recalled);
    GST_OBJECT_UNLOCK(self);
  }
  gst_base_transform_reconfigure(&self->parent.parent);
}

static void release_events(GstGrayRecall *self) {
  for (GstEvent *event; (event = g_queue_pop_head(&self->waiting));)
    PARENT->sink_event(&self->parent.parent, event);
}

static gboolean sink_event(GstBaseTransform *transform, GstEvent *event) {
  GstGrayRecall *self = (GstGrayRecall *)transform;
  const GstEventType type = GST_EVENT_TYPE(event);
  if (type == GST_EVENT_CAPS) {
    gray_joining_catch_up(&self->parent);
    gst_base_transform_reconfigure_src(transform);
    gst_event_unref(event);
    return TRUE;
  }
  if (!GST_EVENT_IS_SERIALIZED(event) || gst_pad_has_current_caps(transform->srcpad))
    return PARENT->sink_event(transform, event);
  if (type == GST_EVENT_GAP || type == GST_EVENT_EOS || type == GST_EVENT_SEGMENT_DONE) {
    negotiate_with_no_frame(self, event);
    release_events(self);
  } else if (GST_EVENT_IS_STICKY(event) && type != GST_EVENT_STREAM_START) {
    g_queue_push_tail(&self->waiting, event);
    return TRUE;
  }
  return PARENT->sink_event(transform, event);
}

/* The parent would not answer before the output has caps. */
static gboolean query(GstBaseTransform *transform, GstPadDirection direction, GstQuery *question) {
  return direction == GST_PAD_SINK && GST_QUERY_TYPE(question) == GST_QUERY_ALLOCATION
             ? gray_allocation_propose(question, &((GstGrayBase *)transform)->owner)
             : PARENT->query(transform, direction, question);
}

/* Buffers */

static GstFlowReturn submit_input_buffer(GstBaseTransform *transform, gboolean discont,
                                         GstBuffer *buffer) {
  GstGrayRecall *self = (GstGrayRecall *)transform;
  GrayError error;
  error.kind = GRAY_OK;
  gray_stage_update(&self->parent.stage);
  const bool is_gap = gray_buffer_is_empty_gap(buffer);
  const GrayKeptMeta *kept = self->kept =
      is_gap ? NULL : gray_kept_find(buffer, self->parent.stage.settings->with, &error);
  if (is_gap ? gst_base_transform_reconfigure(transform) : kept && negotiate(self, kept, &error)) {
    release_events(self);
    return PARENT->submit_input_buffer(transform, discont, buffer);
  }
  const bool is_missing = !is_gap && !kept;
  gst_buffer_unref(buffer);
  if (GST_PAD_IS_FLUSHING(transform->srcpad) && !is_missing)
    return GST_FLOW_FLUSHING;
  if (error.kind)
    gray_post(GST_ELEMENT(self), GST_MESSAGE_ERROR, &error);
  return is_missing ? GST_FLOW_ERROR : GST_FLOW_NOT_NEGOTIATED;
}

static gboolean transform_meta(GstBaseTransform *transform, GstBuffer *output, GstMeta *meta,
                               GstBuffer *input) {
  const GstGrayBase *self = (GstGrayBase *)transform;
  const GrayKeptMeta *kept = ((GstGrayRecall *)transform)->kept;
  const bool same_size = gray_same_size(&self->input, &self->output);
  if (gray_meta_is_results(meta)) {
    GrayResultsMeta *copy = gray_results_meta_copy(output, meta);
    copy->moved |= kept->moved || !(same_size || kept->same_view);
    if (!same_size)
      copy->resized =
          copy->shared->width != self->output.width || copy->shared->height != self->output.height;
    return FALSE;
  }
  if (!PARENT->transform_meta(transform, output, meta, input))
    return FALSE;
  if (!gray_meta_follows_size(meta))
    return !(kept->moved && gray_meta_has_places(meta));
  if (!kept->moved && !same_size && kept->same_view)
    gray_meta_scale(meta, input, &self->input, output, &self->output);
  return !kept->moved && same_size;
}

/* The output is that frame's picture again, and the others may not be where it is. */
static void note_return(GstBuffer *output, const char *label) {
  GrayError error;
  error.kind = GRAY_OK;
  GrayKeptMeta *kept = gray_kept_find(output, label, &error);
  if (kept && kept->moved) {
    gray_kept_note_move(output);
    kept->moved = false;
  }
}

static GstFlowReturn generate_output(GstBaseTransform *transform, GstBuffer **output) {
  GstGrayBase *self = (GstGrayBase *)transform;
  const GrayKeptMeta *kept = transform->queued_buf ? ((GstGrayRecall *)transform)->kept : NULL;
  GstFlowReturn flow = GST_FLOW_OK;
  if (kept && gray_can_hand_on(self, kept->frame, &kept->layout, kept->packed_size)) {
    g_autoptr(GstBuffer) input = g_steal_pointer(&transform->queued_buf);
    *output = gst_gray_stand_in(kept->frame);
    PARENT->copy_metadata(transform, input, *output);
    self->owner.status->frames++;
  } else {
    flow = PARENT->generate_output(transform, output);
  }
  if (flow == GST_FLOW_OK && *output && !self->drops_kept)
    note_return(*output, self->stage.settings->with);
  return flow;
}

/* The type */

static gboolean stop(GstBaseTransform *transform) {
  GstGrayRecall *self = (GstGrayRecall *)transform;
  g_queue_clear_full(&self->waiting, (GDestroyNotify)gst_mini_object_unref);
  GST_OBJECT_LOCK(self);
  gst_clear_caps(&self->recalled);
  GST_OBJECT_UNLOCK(self);
  return PARENT->stop(transform);
}

static void gst_gray_recall_init(GstGrayRecall *self) {}

static void gst_gray_recall_class_init(GstGrayRecallClass *klass) {
  gst_gray_base_class_describe(klass, &gray_recall_operation,
                               gray_conversions_of(&gray_recall_operation));
  GstBaseTransformClass *transform_class = &klass->parent;
  transform_class->stop = stop;
  transform_class->transform_caps = transform_caps;
  transform_class->fixate_caps = fixate_caps;
  transform_class->sink_event = sink_event;
  transform_class->query = query;
  transform_class->submit_input_buffer = submit_input_buffer;
  transform_class->transform_meta = transform_meta;
  transform_class->generate_output = generate_output;
}
