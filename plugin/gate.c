/* Frames, and the events between them, wait in one queue until the fate of all before them is
 * known. So nothing overtakes a frame that may still pass. A frame is held as it came, and goes
 * through the base class only if downstream needs it in other memory or another byte order. */
#include "plugin/gate.h"

#include "core/gate.h"
#include "ops/operations.h"
#include "plugin/buffers.h"
#include "plugin/kept.h"
#include "plugin/memory/host_pool.h"
#include "plugin/memory/pool.h"
#include "plugin/memory/promise.h"
#include "plugin/metas.h"
#include "plugin/pair/intake.h"
#include "plugin/results_meta.h"

typedef struct {
  GrayTicket ticket;
  GstMiniObject *object; /* a buffer or an event */
} Item;

typedef struct {
  GstGrayBase parent;
  GrayGate gate;
  GrayIntake intake;
  GArray *offers;
  GPtrArray *results; /* of each offer */
  bool has_dropped;   /* since the last frame that passed */
  _Atomic GstClockTime period, announced_latency;
} GstGrayGate;

typedef GstGrayBaseClass GstGrayGateClass;

G_DEFINE_TYPE(GstGrayGate, gst_gray_gate, GST_TYPE_GRAY_BASE)

#define PARENT GST_BASE_TRANSFORM_CLASS(gst_gray_gate_parent_class)
#define GRANDPARENT GST_BASE_TRANSFORM_CLASS(g_type_class_peek(GST_TYPE_BASE_TRANSFORM))

static Item *new_item(gpointer object) {
  Item *item = g_new(Item, 1);
  item->object = object;
  return item;
}

/* Latency */

static GstClockTime latency_of(const GstGrayGate *self, int before) {
  guint64 latency = 0;
  return g_uint64_checked_mul(&latency, self->period, (guint64)before) ? latency : G_MAXINT64;
}

static gboolean query(GstBaseTransform *transform, GstPadDirection direction, GstQuery *question) {
  GstGrayGate *self = (GstGrayGate *)transform;
  if (!PARENT->query(transform, direction, question))
    return FALSE;
  if (GST_QUERY_TYPE(question) != GST_QUERY_LATENCY || direction != GST_PAD_SRC)
    return TRUE;
  const int row = gray_schema_find(gray_operation_schema(&gray_gate_operation), "before");
  const GstClockTime ours =
      latency_of(self, (int)gray_pending_get(&self->parent.stage.pending, row).number);
  gboolean is_live = FALSE;
  GstClockTime least = 0;
  GstClockTime most = 0;
  gst_query_parse_latency(question, &is_live, &least, &most);
  gst_query_set_latency(question, is_live, least + ours,
                        GST_CLOCK_TIME_IS_VALID(most) ? most + ours : most);
  return TRUE;
}

static void take_period(GstGrayGate *self, const GstCaps *caps) {
  int frames = 0;
  int seconds = 0;
  gst_structure_get_fraction(gst_caps_get_structure(caps, 0), "framerate", &frames, &seconds);
  self->period = frames > 0 ? gst_util_uint64_scale_int_ceil(GST_SECOND, seconds, frames) : 0;
}

/* Where the rate varies, the longest frame so far stands for all. */
static void follow_latency(GstGrayGate *self, const GstBuffer *buffer) {
  if (GST_BUFFER_DURATION_IS_VALID(buffer) && GST_BUFFER_DURATION(buffer) > self->period)
    self->period = GST_BUFFER_DURATION(buffer);
  const GstClockTime latency = latency_of(self, gray_gate_settings(&self->parent.stage)->before);
  if (atomic_exchange(&self->announced_latency, latency) != latency)
    gst_element_post_message(GST_ELEMENT(self), gst_message_new_latency(GST_OBJECT(self)));
}

/* The way out */

/* NULL for a frame with no time. */
static GstEvent *new_gap(GstGrayGate *self, GstBuffer *frame, GstClockTime start,
                         GstClockTime duration) {
  GstEvent *gap = GST_CLOCK_TIME_IS_VALID(start) ? gst_event_new_gap(start, duration) : NULL;
  if (gap && !self->parent.skipping.has_prerolled && !self->parent.drops_kept)
    gray_kept_show_in_gap(gap, frame);
  return gap;
}

static GstFlowReturn push_gap(GstGrayGate *self, GstEvent *gap) {
  GstPad *pad = self->parent.parent.srcpad;
  self->parent.skipping.has_prerolled |= gap != NULL;
  if (gap && gst_pad_push_event(pad, gap))
    return GST_FLOW_OK;
  return GST_PAD_IS_FLUSHING(pad)  ? GST_FLOW_FLUSHING
         : !gst_pad_is_linked(pad) ? GST_FLOW_NOT_LINKED
                                   : GST_FLOW_OK;
}

/* The parent answers queries with this, and moves it only for what it pushes itself. */
static void note_position(GstSegment *segment, const GstBuffer *buffer) {
  if (segment->format == GST_FORMAT_TIME && GST_BUFFER_PTS_IS_VALID(buffer))
    segment->position = GST_BUFFER_PTS(buffer) +
                        (GST_BUFFER_DURATION_IS_VALID(buffer) ? GST_BUFFER_DURATION(buffer) : 0);
}

static GstFlowReturn drop_frame(GstGrayGate *self, GstBuffer *buffer) {
  GstEvent *gap = new_gap(self, buffer, GST_BUFFER_PTS(buffer), GST_BUFFER_DURATION(buffer));
  gst_buffer_unref(buffer);
  self->has_dropped = true;
  self->parent.owner.status->frames++;
  return push_gap(self, gap);
}

static GstFlowReturn pass_frame(GstGrayGate *self, GstBuffer *buffer) {
  GstGrayBase *base = &self->parent;
  if (self->has_dropped) {
    buffer = gst_buffer_make_writable(buffer);
    GST_BUFFER_FLAG_SET(buffer, GST_BUFFER_FLAG_DISCONT);
    self->has_dropped = false;
  }
  if (gray_can_hand_on(base, buffer, &base->input, base->packed_size) &&
      !gray_buffer_crop(buffer, &base->input)) {
    if (base->drops_kept && gst_buffer_is_writable(buffer))
      gray_kept_drop_all(buffer);
    base->owner.status->frames++;
  } else {
    GstFlowReturn flow =
        GRANDPARENT->submit_input_buffer(&base->parent, FALSE, g_steal_pointer(&buffer));
    if (flow == GST_FLOW_OK)
      flow = PARENT->generate_output(&base->parent, &buffer);
    if (flow != GST_FLOW_OK || !buffer) {
      gst_clear_buffer(&buffer);
      return flow == GST_BASE_TRANSFORM_FLOW_DROPPED ? GST_FLOW_OK : flow;
    }
  }
  base->skipping.has_prerolled = true;
  return gst_pad_push(base->parent.srcpad, buffer);
}

/* Sends on all whose fate is known. Once downstream has refused a frame, it gets only events. */
static GstFlowReturn drain(GstGrayGate *self) {
  GstFlowReturn flow = GST_FLOW_OK;
  for (Item *item; (item = (Item *)gray_gate_take(&self->gate)); g_free(item)) {
    if (GST_IS_EVENT(item->object)) {
      PARENT->sink_event(&self->parent.parent, GST_EVENT(item->object));
    } else if (flow != GST_FLOW_OK && flow != GST_FLOW_NOT_LINKED) {
      gst_mini_object_unref(item->object);
    } else {
      GstBuffer *buffer = GST_BUFFER(item->object);
      note_position(&self->parent.parent.segment, buffer);
      flow = item->ticket.fate == GRAY_PASSES ? pass_frame(self, buffer) : drop_frame(self, buffer);
    }
  }
  return flow;
}

/* A gap of no length lets a sink preroll, and covers no frame. Otherwise another branch of a tee
 * could fill its queue and stop the stream before the first frame's fate was known. */
static GstFlowReturn preroll(GstGrayGate *self) {
  const Item *oldest = (Item *)self->gate.tickets.head;
  if (!oldest || self->parent.skipping.has_prerolled)
    return GST_FLOW_OK;
  const GstSegment *segment = &self->parent.parent.segment;
  GstBuffer *frame = GST_BUFFER(oldest->object);
  const GstClockTime earliest = segment->format == GST_FORMAT_TIME ? segment->start : 0;
  return push_gap(self, new_gap(self, frame, MAX(GST_BUFFER_PTS(frame), earliest), 0));
}

/* Events */

static bool breaks_stream(const GstBaseTransform *transform, GstEvent *event) {
  if (GST_EVENT_TYPE(event) == GST_EVENT_CAPS) {
    GstCaps *caps = NULL;
    gst_event_parse_caps(event, &caps);
    g_autoptr(GstCaps) old = gst_pad_get_current_caps(transform->sinkpad);
    return !old || !gst_caps_is_equal(old, caps);
  }
  if (GST_EVENT_TYPE(event) == GST_EVENT_SEGMENT) {
    GstSegment segment;
    gst_event_copy_segment(event, &segment);
    segment.position = transform->segment.position;
    return !gst_segment_is_equal(&segment, &transform->segment);
  }
  const GstEventType type = GST_EVENT_TYPE(event);
  return type == GST_EVENT_STREAM_START || type == GST_EVENT_SEGMENT_DONE ||
         type == GST_EVENT_STREAM_GROUP_DONE || type == GST_EVENT_EOS;
}

/* A flush spares what sticks to a pad, such as tags, but for the segment. */
static void empty(GstGrayGate *self, bool is_flush) {
  gray_gate_close(&self->gate);
  for (Item *item; (item = (Item *)gray_gate_take(&self->gate)); g_free(item))
    if (is_flush && GST_IS_EVENT(item->object) && GST_EVENT_IS_STICKY(item->object) &&
        GST_EVENT_TYPE(item->object) != GST_EVENT_SEGMENT)
      PARENT->sink_event(&self->parent.parent, GST_EVENT(item->object));
    else
      gst_mini_object_unref(item->object);
  self->has_dropped = false;
}

static gboolean sink_event(GstBaseTransform *transform, GstEvent *event) {
  GstGrayGate *self = (GstGrayGate *)transform;
  const GstEventType type = GST_EVENT_TYPE(event);
  if (type == GST_EVENT_FLUSH_STOP) {
    const gboolean handled = PARENT->sink_event(transform, event);
    empty(self, true);
    return handled;
  }
  if (!GST_EVENT_IS_SERIALIZED(event))
    return PARENT->sink_event(transform, event);
  const bool breaks = breaks_stream(transform, event);
  if (breaks)
    gray_gate_close(&self->gate);
  if (type == GST_EVENT_GAP)
    gray_gate_count_gaps(&self->gate, gray_gate_settings(&self->parent.stage), 1);
  drain(self);
  if (breaks && type == GST_EVENT_CAPS) {
    GstCaps *caps = NULL;
    gst_event_parse_caps(event, &caps);
    take_period(self, caps);
    gray_intake_clear(&self->intake);
  }
  if (g_queue_is_empty(&self->gate.tickets))
    return PARENT->sink_event(transform, event);
  gray_gate_append(&self->gate, &new_item(event)->ticket);
  return TRUE;
}

/* The way in */

static void offer_results(GstGrayGate *self, GstBuffer *buffer) {
  g_array_set_size(self->offers, 0);
  g_ptr_array_set_size(self->results, 0);
  gpointer place = NULL;
  for (const GstMeta *meta; (meta = gst_buffer_iterate_meta(buffer, &place));) {
    if (!gray_meta_is_results(meta))
      continue;
    GraySharedResults *shared = ((const GrayResultsMeta *)meta)->shared;
    const GrayOffer offer = {shared->element, shared->operation->name, shared->results.columns,
                             shared->results.absent_columns};
    g_array_append_val(self->offers, offer);
    g_ptr_array_add(self->results, &shared->results);
  }
  gray_gate_offer(&self->parent.stage, (GrayOffer *)self->offers->data, (int)self->offers->len);
}

/* A buffer with those pixels and the frame's metas, which belongs to no pool. It takes `frame`. */
static GstBuffer *rewrap(const GstGrayGate *self, GstBuffer *frame, GstBuffer *pixels) {
  g_autoptr(GstBuffer) donor = pixels == frame
                                   ? gst_buffer_copy_region(frame, GST_BUFFER_COPY_MEMORY, 0, -1)
                                   : gst_gray_stand_in(pixels);
  GstBuffer *shell = frame;
  if (frame->pool || !gst_buffer_is_writable(frame)) {
    shell = gst_buffer_copy_region(frame, GST_BUFFER_COPY_METADATA, 0, -1);
    gst_buffer_unref(frame);
  }
  for (GstMeta *parent; (parent = gst_buffer_get_meta(shell, GST_PARENT_BUFFER_META_API_TYPE));)
    gst_buffer_remove_meta(shell, parent);
  gray_buffer_take_memory(shell, donor, &self->parent.input);
  return shell;
}

/* A camera may refill its memory at once, or run out of buffers, even of those that an earlier
 * element has given our memory. With no error, a failure is upstream's. */
static bool hold(GstGrayGate *self, Item *item, GrayError *error) {
  GstBuffer *frame = GST_BUFFER(item->object);
  g_autoptr(GstCaps) caps =
      self->intake.caps ? NULL : gst_pad_get_current_caps(self->parent.parent.sinkpad);
  if (!self->intake.caps && !(caps && gray_intake_set_caps(&self->intake, caps, error)))
    return false;
  g_autoptr(GstBuffer) pixels = gray_intake_take(&self->intake, &self->parent.owner, frame, error);
  const bool is_lent =
      frame->pool && !GST_IS_GRAY_POOL(frame->pool) && !GST_IS_GRAY_HOST_POOL(frame->pool);
  if (pixels && (pixels != frame || is_lent))
    item->object = GST_MINI_OBJECT(rewrap(self, frame, pixels));
  return pixels != NULL;
}

static GstFlowReturn admit(GstGrayGate *self, GstBuffer *buffer, GrayError *error) {
  GrayStage *stage = &self->parent.stage;
  offer_results(self, buffer);
  gray_take_settings(&self->parent, buffer);
  const int source = gray_gate_source(stage, error);
  if (source < 0) {
    gst_buffer_unref(buffer);
    return GST_FLOW_ERROR;
  }
  follow_latency(self, buffer);
  Item *item = new_item(buffer);
  gray_gate_admit(&self->gate, gray_gate_settings(stage), &item->ticket,
                  gray_gate_is_met(stage, self->results->pdata[source]));
  if (item->ticket.fate != GRAY_WAITS || hold(self, item, error))
    return GST_FLOW_OK;
  item->ticket.fate = GRAY_IS_DROPPED;
  return error->kind ? GST_FLOW_ERROR : GST_FLOW_FLUSHING;
}

/* It pushes for itself, since one frame may release many, and so may an event. */
static GstFlowReturn submit_input_buffer(GstBaseTransform *transform, gboolean discont,
                                         GstBuffer *buffer) {
  GstGrayGate *self = (GstGrayGate *)transform;
  if (gray_buffer_is_empty_gap(buffer)) {
    if (GST_BUFFER_PTS_IS_VALID(buffer))
      sink_event(transform, gst_event_new_gap(GST_BUFFER_PTS(buffer), GST_BUFFER_DURATION(buffer)));
    gst_buffer_unref(buffer);
    return GST_FLOW_OK;
  }
  if (!gst_base_transform_reconfigure(transform) || !self->parent.stage.plan) {
    gst_buffer_unref(buffer);
    return GST_PAD_IS_FLUSHING(transform->srcpad) ? GST_FLOW_FLUSHING : GST_FLOW_NOT_NEGOTIATED;
  }
  GrayError error;
  error.kind = GRAY_OK;
  GstFlowReturn flow = admit(self, buffer, &error);
  if (error.kind)
    gray_post(GST_ELEMENT(self), GST_MESSAGE_ERROR, &error);
  if (flow == GST_FLOW_OK)
    flow = drain(self);
  return flow == GST_FLOW_OK ? preroll(self) : flow;
}

/* The type */

static gboolean stop(GstBaseTransform *transform) {
  GstGrayGate *self = (GstGrayGate *)transform;
  empty(self, false);
  gray_intake_clear(&self->intake);
  self->period = self->announced_latency = 0;
  return PARENT->stop(transform);
}

static void finalize(GObject *object) {
  g_array_unref(((GstGrayGate *)object)->offers);
  g_ptr_array_unref(((GstGrayGate *)object)->results);
  G_OBJECT_CLASS(gst_gray_gate_parent_class)->finalize(object);
}

static void gst_gray_gate_init(GstGrayGate *self) {
  self->offers = g_array_new(FALSE, FALSE, sizeof(GrayOffer));
  self->results = g_ptr_array_new();
}

static void gst_gray_gate_class_init(GstGrayGateClass *klass) {
  gst_gray_base_class_describe(klass, &gray_gate_operation,
                               gray_conversions_of(&gray_gate_operation));
  G_OBJECT_CLASS(klass)->finalize = finalize;
  GstBaseTransformClass *transform_class = &klass->parent;
  transform_class->stop = stop;
  transform_class->sink_event = sink_event;
  transform_class->query = query;
  transform_class->submit_input_buffer = submit_input_buffer;
}
