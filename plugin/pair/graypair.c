/* graypair: the main stream passes through untouched, and each of its buffers gets a frame of the
 * other stream as a kept frame. GstAggregator would add a thread and a queue to the main stream,
 * and hide downstream's pool from its source. */
#include "plugin/pair/graypair.h"

#include "ops/operations.h"
#include "plugin/base.h"
#include "plugin/kept.h"
#include "plugin/memory/allocation.h"
#include "plugin/memory/host_pool.h"
#include "plugin/memory/promise.h"
#include "plugin/pair/intake.h"
#include "plugin/pair/meeting.h"

typedef struct {
  GstGrayBase parent;
  GstPad *other;
  GrayMeeting meeting;
  bool latency_known[2]; /* each on its side's thread */

  /* On the other stream's thread. */
  GstSegment segment;
  GrayIntake intake;
} GstGrayPair;

typedef struct {
  GstGrayBaseClass parent;
} GstGrayPairClass;

G_DEFINE_TYPE(GstGrayPair, gst_gray_pair, GST_TYPE_GRAY_BASE)

#define PARENT GST_BASE_TRANSFORM_CLASS(gst_gray_pair_parent_class)

static const GrayPairSettings *settings_of(const GstGrayPair *self) {
  return (const GrayPairSettings *)self->parent.stage.settings;
}

static void post(GstGrayPair *self, bool failed, const GrayError *note) {
  gray_post_any(self, failed ? GST_MESSAGE_ERROR : GST_MESSAGE_WARNING, note);
}

/* A source can tell its latency only once it has its caps. */
static void learn_latency(GstGrayPair *self, GraySide side, GstPad *pad) {
  if (!self->latency_known[side])
    gray_meeting_ask_latency(&self->meeting, side, pad);
  self->latency_known[side] = true;
}

/* The other stream */

static GstFlowReturn other_chain(GstPad *pad, GstObject *parent, GstBuffer *given) {
  GstGrayPair *self = (GstGrayPair *)parent;
  g_autoptr(GstBuffer) buffer = given;
  if (gray_buffer_is_empty_gap(buffer)) {
    if (GST_BUFFER_PTS_IS_VALID(buffer))
      gst_pad_send_event(pad,
                         gst_event_new_gap(GST_BUFFER_PTS(buffer), GST_BUFFER_DURATION(buffer)));
    return GST_FLOW_OK;
  }
  if (!self->intake.caps)
    return GST_FLOW_NOT_NEGOTIATED;
  learn_latency(self, GRAY_OTHER, pad);
  GrayError cause = {};
  GrayError error = {};
  const GraySpan span =
      gray_span_of(&self->segment, GST_BUFFER_PTS(buffer), GST_BUFFER_DURATION(buffer));
  GstBuffer *frame = gray_intake_take(&self->intake, &self->parent.owner, buffer, &cause);
  gst_clear_buffer(&buffer); /* a camera gets it back before any wait */
  if (cause.kind)
    gray_fail_from(&error, &cause, "on the pad other, %s", cause.message);
  const GstFlowReturn flow =
      frame
          ? gray_meeting_offer(&self->meeting,
                               (GrayOtherFrame){frame, gst_caps_ref(self->intake.caps), span.start},
                               span.end, &error)
      : cause.kind ? GST_FLOW_ERROR
                   : GST_FLOW_FLUSHING;
  post(self, true, &error);
  return flow;
}

/* Nothing of this stream goes further. */
static gboolean other_event(GstPad *pad, GstObject *parent, GstEvent *given) {
  GstGrayPair *self = (GstGrayPair *)parent;
  g_autoptr(GstEvent) event = given;
  GrayError error = {};
  if (GST_EVENT_TYPE(event) == GST_EVENT_CAPS) {
    GstCaps *caps = NULL;
    gst_event_parse_caps(event, &caps);
    gray_intake_set_caps(&self->intake, caps, &error);
    self->latency_known[GRAY_OTHER] = false;
  } else if (GST_EVENT_TYPE(event) == GST_EVENT_SEGMENT) {
    gst_event_copy_segment(event, &self->segment);
  }
  gray_meeting_event(&self->meeting, GRAY_OTHER, event, &self->segment);
  post(self, true, &error);
  return !error.kind;
}

static gboolean other_query(GstPad *pad, GstObject *parent, GstQuery *query) {
  const GstQueryType type = GST_QUERY_TYPE(query);
  if (type == GST_QUERY_ALLOCATION)
    return gray_allocation_propose(query, &((GstGrayBase *)parent)->owner);
  return type == GST_QUERY_DRAIN || ((type == GST_QUERY_CAPS || type == GST_QUERY_ACCEPT_CAPS) &&
                                     gst_pad_query_default(pad, parent, query));
}

/* The main stream */

static GstFlowReturn add_partner(GstGrayPair *self, GstBuffer *buffer, GrayError *note) {
  GstBaseTransform *transform = GST_BASE_TRANSFORM(self);
  const GraySpan span =
      gray_span_of(&transform->segment, GST_BUFFER_PTS(buffer), GST_BUFFER_DURATION(buffer));
  GrayOtherFrame frame = {};
  learn_latency(self, GRAY_MAIN, transform->sinkpad);
  GstFlowReturn flow =
      gray_meeting_choose(&self->meeting, settings_of(self), span.start, self->other, &frame, note);
  GrayError error = {};
  if (flow == GST_FLOW_OK &&
      !gray_kept_add(buffer, settings_of(self)->common.with, frame.buffer, frame.caps, &error)) {
    *note = error;
    flow = GST_FLOW_ERROR;
  }
  gray_other_frame_clear(&frame);
  return flow;
}

/* Behind a tee, a plain copy would share the memory, and our pool would then discard its buffer. */
static GstBuffer *writable(GstBuffer *buffer) {
  if (gst_buffer_is_writable(buffer) || !GST_IS_GRAY_HOST_POOL(buffer->pool))
    return gst_buffer_make_writable(buffer);
  GstBuffer *copy = gst_gray_stand_in(buffer);
  gst_buffer_copy_into(copy, buffer, GST_BUFFER_COPY_METADATA, 0, -1);
  gst_buffer_unref(buffer);
  return copy;
}

static GstFlowReturn generate_output(GstBaseTransform *transform, GstBuffer **output) {
  GstGrayPair *self = (GstGrayPair *)transform;
  *output = g_steal_pointer(&transform->queued_buf);
  if (!*output)
    return GST_FLOW_OK;
  GrayError note = {};
  *output = writable(*output);
  const GstFlowReturn flow = add_partner(self, *output, &note);
  post(self, flow != GST_FLOW_OK, &note);
  if (flow == GST_FLOW_OK)
    self->parent.owner.status->frames++;
  else
    gst_clear_buffer(output);
  return flow;
}

static gboolean sink_event(GstBaseTransform *transform, GstEvent *event) {
  GstGrayPair *self = (GstGrayPair *)transform;
  if (GST_EVENT_TYPE(event) == GST_EVENT_CAPS)
    self->latency_known[GRAY_MAIN] = false;
  gray_meeting_event(&self->meeting, GRAY_MAIN, event, &transform->segment);
  return PARENT->sink_event(transform, event);
}

static gboolean src_event(GstBaseTransform *transform, GstEvent *event) {
  GstGrayPair *self = (GstGrayPair *)transform;
  if (GST_EVENT_TYPE(event) == GST_EVENT_LATENCY)
    gst_pad_push_event(self->other, gst_event_ref(event));
  if (GST_EVENT_TYPE(event) != GST_EVENT_SEEK)
    return PARENT->src_event(transform, event);
  GrayError warning = {};
  const bool done = gray_meeting_seek(&self->meeting, (GstPad *[]){transform->sinkpad, self->other},
                                      event, &warning);
  gst_event_unref(event);
  post(self, false, &warning);
  return done;
}

static double allowed_lateness(GstGrayPair *self) {
  const int row = gray_schema_find(gray_operation_schema(&gray_pair_operation), "latency");
  return gray_pending_get(&self->parent.stage.pending, row).number;
}

/* A frame may have to wait for a live partner. The wait is on the main stream's thread, so it adds
 * no buffering to the most that upstream can do, and must not be allowed to exceed that. */
static gboolean query(GstBaseTransform *transform, GstPadDirection direction, GstQuery *query) {
  GstGrayPair *self = (GstGrayPair *)transform;
  const bool answered = PARENT->query(transform, direction, query);
  if (!answered || direction != GST_PAD_SRC || GST_QUERY_TYPE(query) != GST_QUERY_LATENCY)
    return answered;
  const GstClockTime own = gray_meeting_ask_latency(&self->meeting, GRAY_MAIN, transform->sinkpad);
  const GstClockTime other = gray_meeting_ask_latency(&self->meeting, GRAY_OTHER, self->other);
  if (!GST_CLOCK_TIME_IS_VALID(other))
    return TRUE;
  GstClockTime most = GST_CLOCK_TIME_NONE;
  gst_query_parse_latency(query, NULL, NULL, &most);
  const GstClockTime least = MAX(other, GST_CLOCK_TIME_IS_VALID(own) ? own : 0) +
                             (GstClockTime)(allowed_lateness(self) * GST_SECOND);
  gst_query_set_latency(query, TRUE, least,
                        GST_CLOCK_TIME_IS_VALID(own) ? MAX(most, least) : GST_CLOCK_TIME_NONE);
  return TRUE;
}

static GstCaps *transform_caps(GstBaseTransform *transform, GstPadDirection direction,
                               GstCaps *caps, GstCaps *filter) {
  return filter ? gst_caps_intersect_full(filter, caps, GST_CAPS_INTERSECT_FIRST)
                : gst_caps_ref(caps);
}

/* The type */

static gboolean start(GstBaseTransform *transform) {
  GstGrayPair *self = (GstGrayPair *)transform;
  if (!PARENT->start(transform))
    return FALSE;
  gray_meeting_open(&self->meeting, settings_of(self));
  return TRUE;
}

static GstStateChangeReturn change_state(GstElement *element, GstStateChange change) {
  GstGrayPair *self = (GstGrayPair *)element;
  if (change == GST_STATE_CHANGE_PAUSED_TO_READY)
    gray_meeting_close(&self->meeting);
  const GstStateChangeReturn result =
      GST_ELEMENT_CLASS(gst_gray_pair_parent_class)->change_state(element, change);
  if (change == GST_STATE_CHANGE_PAUSED_TO_READY) {
    gray_intake_clear(&self->intake);
    gst_segment_init(&self->segment, GST_FORMAT_UNDEFINED);
  }
  return result;
}

static void finalize(GObject *object) {
  GstGrayPair *self = (GstGrayPair *)object;
  gray_meeting_clear(&self->meeting);
  gray_intake_clear(&self->intake);
  G_OBJECT_CLASS(gst_gray_pair_parent_class)->finalize(object);
}

static void gst_gray_pair_init(GstGrayPair *self) {
  GstElementClass *klass = g_type_class_peek(gst_gray_pair_get_type());
  self->other =
      gst_pad_new_from_template(gst_element_class_get_pad_template(klass, "other"), "other");
  gst_pad_set_chain_function(self->other, other_chain);
  gst_pad_set_event_function(self->other, other_event);
  gst_pad_set_query_function(self->other, other_query);
  gst_element_add_pad(GST_ELEMENT(self), self->other);
  gst_base_transform_set_passthrough(GST_BASE_TRANSFORM(self), TRUE);
  gray_meeting_init(&self->meeting, GST_ELEMENT(self));
}

static void gst_gray_pair_class_init(GstGrayPairClass *klass) {
  GstElementClass *element_class = GST_ELEMENT_CLASS(klass);
  gst_gray_base_class_describe(&klass->parent, &gray_pair_operation,
                               gray_conversions_of(&gray_pair_operation));
  g_autoptr(GstCaps) caps =
      gst_pad_template_get_caps(gst_element_class_get_pad_template(element_class, "sink"));
  gst_element_class_add_pad_template(
      element_class, gst_pad_template_new("other", GST_PAD_SINK, GST_PAD_ALWAYS, caps));
  element_class->change_state = change_state;
  G_OBJECT_CLASS(klass)->finalize = finalize;

  GstBaseTransformClass *transform_class = GST_BASE_TRANSFORM_CLASS(klass);
  const GstBaseTransformClass *plain = g_type_class_peek(GST_TYPE_BASE_TRANSFORM);
  transform_class->passthrough_on_same_caps = TRUE;
  transform_class->propose_allocation = plain->propose_allocation;
  transform_class->fixate_caps = plain->fixate_caps;
  transform_class->transform_caps = transform_caps;
  transform_class->start = start;
  transform_class->sink_event = sink_event;
  transform_class->src_event = src_event;
  transform_class->query = query;
  transform_class->generate_output = generate_output;
}
