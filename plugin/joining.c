#include "plugin/joining.h"

#include "core/log.h"
#include "plugin/memory/host_pool.h"
#include "plugin/memory/promise.h"
#include "plugin/work.h"

static thread_local GstGrayBase *innermost; /* of the elements that are pushing a promise */

/* A user's kernel belongs to its element's runner, and its faults must not be taken for another's.
 */
static bool can_join(const GstGrayBase *self) {
  return !self->stage.operation->fault_advice;
}

/* The pad that gets what `pad` does, if that is a bin's border or a capsfilter. */
static GstPad *pad_behind(GstPad *pad, GstElement *element) {
  if (GST_IS_PROXY_PAD(pad))
    return (GstPad *)gst_proxy_pad_get_internal(GST_PROXY_PAD(pad));
  const bool is_filter = element && g_str_equal(G_OBJECT_TYPE_NAME(element), "GstCapsFilter");
  return is_filter ? gst_element_get_static_pad(element, "src") : NULL;
}

static GstElement *consumer_of(GstPad *first) {
  for (GstPad *src = gst_object_ref(first);;) {
    g_autoptr(GstPad) sink = gst_pad_get_peer(src);
    g_autoptr(GstElement) element = sink ? gst_pad_get_parent_element(sink) : NULL;
    gst_object_unref(src);
    src = sink ? pad_behind(sink, element) : NULL;
    if (!src)
      return g_steal_pointer(&element);
  }
}

bool gray_joining_feeds_an_end(const GstGrayBase *self) {
  g_autoptr(GstElement) consumer = consumer_of(self->parent.srcpad);
  while (consumer && g_str_equal(G_OBJECT_TYPE_NAME(consumer), "GstQueue")) {
    g_autoptr(GstPad) behind = gst_element_get_static_pad(consumer, "src");
    gst_object_unref(consumer);
    consumer = consumer_of(behind);
  }
  return consumer && (GST_OBJECT_FLAG_IS_SET(consumer, GST_ELEMENT_FLAG_SINK) ||
                      GST_IS_VIDEO_ENCODER(consumer));
}

/* A promise can stand only for gray frames in memory of our own. */
static bool can_promise(const GstGrayBase *self, GstQuery *decided) {
  GstCaps *caps = NULL;
  g_autoptr(GstBufferPool) pool = NULL;
  gst_query_parse_allocation(decided, &caps, NULL);
  gst_query_parse_nth_allocation_pool(decided, 0, &pool, NULL, NULL, NULL);
  const char *format = gst_structure_get_string(gst_caps_get_structure(caps, 0), "format");
  return g_str_has_prefix(format, "GRAY") && !self->has_demands &&
         (self->owner.frames || GST_IS_GRAY_HOST_POOL(pool));
}

void gray_joining_find_partner(GstGrayBase *self, GstQuery *decided) {
  g_autoptr(GstElement) consumer = consumer_of(self->parent.srcpad);
  self->has_partner = false;
  if (!G_TYPE_CHECK_INSTANCE_TYPE(consumer, GST_TYPE_GRAY_BASE) || !can_promise(self, decided))
    return;
  const GstGrayBase *next = (GstGrayBase *)consumer;
  GST_OBJECT_LOCK(consumer);
  const bool same_place = next->owner.device == self->owner.device;
  GST_OBJECT_UNLOCK(consumer);
  self->has_partner = same_place && can_join(self) && can_join(next);
  GRAY_LOG(GRAY_LOG_PLAN, self->name, "%s",
           self->has_partner ? "joins the next element"
           : same_place ? "does not join the next element: a user's kernel runs alone"
                        : "does not join the next element, which has another backend or device");
}

static GstBuffer *fulfil(void *maker) {
  GstGrayBase *self = maker;
  GstBuffer *output = gray_work_own_output(self);
  self->late_flow = gray_work_run(&self->work, output);
  if (self->late_flow != GST_FLOW_OK)
    gst_clear_buffer(&output);
  return output;
}

/* Results must be known before the frame goes on, since their readers may change what comes next.
 * A stage learns only from whole frames. */
static bool has_results(const GrayStage *stage) {
  const GrayOperation *operation = stage->operation;
  return gray_leaves_frame(operation) || stage->shares_results ||
         (operation->collect && stage->settings->post_messages) ||
         (operation->learn && stage->plan->footprint.whole_frame);
}

GstBuffer *gray_joining_promise(GstGrayBase *self) {
  /* While a pad is blocked, a camera might refill the input. */
  if (!self->has_partner || !self->in_chain || self->promise || has_results(&self->stage) ||
      gst_pad_is_blocked(self->parent.srcpad))
    return NULL;
  self->promise = gst_gray_promise_new(gray_layout_size(&self->output));
  self->late_flow = GST_FLOW_OK;
  self->outer = innermost;
  innermost = self;
  GstBuffer *buffer = gst_buffer_new();
  gst_buffer_append_memory(buffer, gst_memory_ref(self->promise));
  return buffer;
}

GstGrayBase *gray_joining_predecessor(const GstGrayBase *self, GstBuffer *input) {
  GstGrayBase *maker = gst_gray_promise_maker(input);
  GrayPlacement placement;
  GrayError error;
  error.kind = GRAY_OK;
  /* A probe may have given the buffer another meaning. */
  return maker && can_join(self) && maker->owner.device == self->owner.device &&
                 maker->work.count < GRAY_MOST_JOINED &&
                 gray_same_format(&maker->output, &self->input) &&
                 gray_buffer_place(input, &self->input, 0, &placement, &error) &&
                 placement.stride == maker->output.stride && placement.first_row == 0 &&
                 maker->promise->offset == 0 && maker->promise->size == maker->promise->maxsize
             ? maker
             : NULL;
}

bool gray_joining_put_off(GstGrayBase *self, GstBuffer *output) {
  const bool promised = self->promise && gst_gray_buffer_promise(output) == self->promise;
  if (promised)
    gst_gray_promise_open(self->promise, fulfil, self);
  return promised;
}

/* A later element's promise may have taken the step over. */
void gray_joining_catch_up(const GstGrayBase *self) {
  for (const GstGrayBase *maker = self->promise ? innermost : NULL; maker; maker = maker->outer)
    gst_gray_promise_settle(maker->promise);
}

static GstFlowReturn chain(GstPad *pad, GstObject *parent, GstBuffer *buffer) {
  GstGrayBase *self = (GstGrayBase *)parent;
  const bool is_callback = self->promise != NULL;
  gray_joining_catch_up(self);
  self->in_chain = true;
  const GstFlowReturn flow = self->base_chain(pad, parent, buffer);
  self->in_chain = false;
  if (is_callback || !self->promise)
    return flow;
  gst_gray_promise_settle(self->promise);
  gst_memory_unref(g_steal_pointer(&self->promise));
  innermost = self->outer;
  return self->late_flow != GST_FLOW_OK ? self->late_flow : flow;
}

void gray_joining_init(GstGrayBase *self) {
  self->base_chain = GST_PAD_CHAINFUNC(self->parent.sinkpad);
  gst_pad_set_chain_function(self->parent.sinkpad, chain);
}
