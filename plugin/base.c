#include "plugin/base.h"

#include "plugin/allocation.h"

#include <string.h>

G_DEFINE_ABSTRACT_TYPE(GstGrayBase, gst_gray_base, GST_TYPE_BASE_TRANSFORM)

enum { PROP_STATS = 1 };

static GstGrayBaseClass *class_of(gpointer self) {
  return G_TYPE_INSTANCE_GET_CLASS(self, GST_TYPE_GRAY_BASE, GstGrayBaseClass);
}

static void replace_settings(GstGrayBase *self, GraySettings **slot, GraySettings *settings) {
  gray_settings_free(&class_of(self)->schema, *slot);
  *slot = settings;
}

/* Properties */

static void set_setting(GObject *object, guint id, const GValue *value, GParamSpec *spec) {
  GST_OBJECT_LOCK(object);
  gray_settings_set(&class_of(object)->schema, ((GstGrayBase *)object)->edited, id - 1, value);
  if (GST_STATE(object) >= GST_STATE_PAUSED)
    gray_settings_replace_group(&class_of(object)->schema, ((GstGrayBase *)object)->edited, id - 1);
  GST_OBJECT_UNLOCK(object);
}

static void get_setting(GObject *object, guint id, GValue *value, GParamSpec *spec) {
  GST_OBJECT_LOCK(object);
  gray_settings_get(&class_of(object)->schema, ((GstGrayBase *)object)->edited, id - 1, value);
  GST_OBJECT_UNLOCK(object);
}

static void publish_settings(GstGrayBase *self) {
  const GraySchema *schema = &class_of(self)->schema;
  GST_OBJECT_LOCK(self);
  if (!self->published || !gray_settings_equal(schema, self->published, self->edited)) {
    replace_settings(self, &self->published, gray_settings_copy(schema, self->edited));
    self->changed = true;
  }
  GST_OBJECT_UNLOCK(self);
}

/* GObject calls this once for all the properties of one g_object_set. */
static void dispatch_properties_changed(GObject *object, guint count, GParamSpec **specs) {
  publish_settings((GstGrayBase *)object);
  G_OBJECT_CLASS(gst_gray_base_parent_class)->dispatch_properties_changed(object, count, specs);
}

/* A copy of the published settings if they have changed, or if `always`. */
static GraySettings *take_settings(GstGrayBase *self, bool always) {
  GST_OBJECT_LOCK(self);
  GraySettings *settings =
      self->changed || always ? gray_settings_copy(&class_of(self)->schema, self->published) : NULL;
  self->changed = false;
  GST_OBJECT_UNLOCK(self);
  return settings;
}

static void get_stats(GObject *object, guint id, GValue *value, GParamSpec *spec) {
  GstGrayBase *self = (GstGrayBase *)object;
  GST_OBJECT_LOCK(self);
  const GrayLedger *ledger = self->home.ledger;
  g_value_take_boxed(
      value, gst_structure_new("stats", "backend", G_TYPE_STRING, self->backend_name, "device",
                               G_TYPE_INT, self->home.device, "instructions", G_TYPE_STRING,
                               self->instructions, "frames", G_TYPE_UINT64, ledger->frames + 0,
                               "uploads", G_TYPE_UINT64, ledger->uploads + 0, "downloads",
                               G_TYPE_UINT64, ledger->downloads + 0, NULL));
  GST_OBJECT_UNLOCK(self);
}

/* Plans */

static bool check_settings(GstGrayBase *self, const GraySettings *settings, GrayError *error) {
  const GstGrayBaseClass *klass = class_of(self);
  return gray_settings_check(&klass->schema, settings, error) &&
         (!klass->operation->check || klass->operation->check(settings, error));
}

static void free_plan(GstGrayBase *self, GrayPlan *plan) {
  if (plan && class_of(self)->operation->clear)
    class_of(self)->operation->clear(plan);
  g_free(plan);
}

/* Replaces the plan, unless no new one can be made. */
static bool make_plan(GstGrayBase *self, const GraySettings *settings, GrayError *error) {
  const GrayOperation *operation = class_of(self)->operation;
  GrayStream stream = self->stream;
  const int depth = stream.input.depth;
  stream.white = (1 << (settings->bit_depth ? MIN(settings->bit_depth, depth) : depth)) - 1;
  stream.queue = self->queue;
  stream.element = GST_ELEMENT(self);
  stream.previous = self->plan;
  GrayPlan *plan = g_malloc0(operation->plan_size);
  if (!operation->prepare(plan, settings, &stream, error)) {
    free_plan(self, plan);
    return false;
  }
  free_plan(self, self->plan);
  self->plan = plan;
  self->queue->threads = settings->threads;
  return true;
}

static void adopt_new_settings(GstGrayBase *self) {
  GraySettings *settings = take_settings(self, false);
  GrayError cause = {0};
  if (!settings)
    return;
  if (check_settings(self, settings, &cause) && make_plan(self, settings, &cause)) {
    replace_settings(self, &self->active, settings);
    return;
  }
  GrayError warning = {0};
  gray_fail(&warning, cause.kind, "keeping the last valid settings: %s", cause.message);
  gray_post(GST_ELEMENT(self), GST_MESSAGE_WARNING, &warning);
  replace_settings(self, &settings, NULL);
}

void gst_gray_base_replan(GstGrayBase *self) {
  GST_OBJECT_LOCK(self);
  self->changed = true;
  GST_OBJECT_UNLOCK(self);
}

/* Start and stop */

static GrayQueue *open_backend(GstGrayBase *self, GrayError *error) {
  const GraySettings *settings = self->active;
  const bool needs_cuda = class_of(self)->operation->needs_cuda;
  if (settings->backend == GRAY_BACKEND_CPU && needs_cuda) {
    gray_fail(error, GRAY_ERROR_SETTINGS, "backend=cpu cannot be used: this element needs CUDA");
    return NULL;
  }
  if (settings->backend != GRAY_BACKEND_CPU) {
    GrayError cause = {0};
    GrayQueue *queue = gray_cuda_open(settings->device, &cause);
    if (queue)
      return queue;
    if (settings->backend == GRAY_BACKEND_CUDA || needs_cuda) {
      gray_fail(error, cause.kind, "%s: %s",
                needs_cuda ? "this element needs CUDA" : "backend=cuda cannot be used",
                cause.message);
      return NULL;
    }
    GrayError warning = {0};
    gray_fail(&warning, cause.kind, "using the CPU: %s", cause.message);
    if (cause.kind != GRAY_ERROR_ABSENT)
      gray_post(GST_ELEMENT(self), GST_MESSAGE_WARNING, &warning);
  }
  return gray_cpu_open();
}

static gboolean start(GstBaseTransform *transform) {
  GstGrayBase *self = (GstGrayBase *)transform;
  GrayError error = {0};
  publish_settings(self);
  replace_settings(self, &self->active, take_settings(self, true));
  if (check_settings(self, self->active, &error))
    self->queue = open_backend(self, &error);
  if (!self->queue) {
    gray_post(GST_ELEMENT(self), GST_MESSAGE_ERROR, &error);
    return FALSE;
  }
  GrayLedger *old = self->home.ledger;
  GrayLedger *ledger = gray_ledger_new(GST_ELEMENT(self));
  ledger->advice = class_of(self)->operation->fault_advice;
  GST_OBJECT_LOCK(self);
  self->backend_name = self->queue->backend->name;
  self->instructions = g_intern_string(self->queue->instructions);
  self->home = (GrayHome){self->queue->backend->frames, self->queue->device, ledger};
  GST_OBJECT_UNLOCK(self);
  gray_ledger_unref(old);
  g_object_notify(G_OBJECT(self), "stats");
  return TRUE;
}

static void forget_stream(GstGrayBase *self) {
  free_plan(self, g_steal_pointer(&self->plan));
  gst_clear_caps(&self->stream.output_caps);
  self->stream = (GrayStream){0};
}

static gboolean stop(GstBaseTransform *transform) {
  GstGrayBase *self = (GstGrayBase *)transform;
  GrayError error = {0};
  forget_stream(self);
  if (self->queue)
    gray_queue_free(g_steal_pointer(&self->queue), &error);
  if (error.kind)
    gray_ledger_fail(self->home.ledger, &error);
  return TRUE;
}

/* Negotiation */

static GstCaps *transform_caps(GstBaseTransform *transform, GstPadDirection direction,
                               GstCaps *caps, GstCaps *filter) {
  return gray_caps_convert(class_of(transform)->conversions, direction, caps, filter);
}

/* Our own order of preference decides, so that a format changes only where downstream needs it to.
 */
static GstCaps *fixate_caps(GstBaseTransform *transform, GstPadDirection direction, GstCaps *caps,
                            GstCaps *other) {
  g_autoptr(GstCaps) ours =
      GST_BASE_TRANSFORM_GET_CLASS(transform)->transform_caps(transform, direction, caps, NULL);
  GstCaps *common = gst_caps_intersect_full(ours, other, GST_CAPS_INTERSECT_FIRST);
  gst_caps_unref(other);
  return class_of(transform)->operation->resizes ? gray_caps_fixate_size(caps, common)
                                                 : gst_caps_fixate(common);
}

static gboolean set_caps(GstBaseTransform *transform, GstCaps *input, GstCaps *output) {
  GstGrayBase *self = (GstGrayBase *)transform;
  GrayStream stream = {0};
  GrayError error = {0};
  if (gray_layout_from_caps(input, &stream.input, &error) &&
      gray_storage_from_caps(output, &stream.output, &error)) {
    if (!gray_same_format(&stream.input, &self->stream.input) ||
        !gray_same_format(&stream.output, &self->stream.output))
      gray_queue_trim(self->queue);
    gst_clear_caps(&self->stream.output_caps);
    stream.output_caps = gst_caps_ref(output);
    self->stream = stream;
    self->queue->restarted = true;
    if (make_plan(self, self->active, &error))
      return TRUE;
  }
  forget_stream(self);
  gray_post(GST_ELEMENT(self), GST_MESSAGE_ERROR, &error);
  return FALSE;
}

static gboolean propose_allocation(GstBaseTransform *transform, GstQuery *decided,
                                   GstQuery *query) {
  return gray_allocation_propose(query, &((GstGrayBase *)transform)->home);
}

static gboolean decide_allocation(GstBaseTransform *transform, GstQuery *query) {
  GstGrayBase *self = (GstGrayBase *)transform;
  self->download =
      !class_of(self)->operation->measures &&
      !gst_query_find_allocation_meta(query, gst_gray_device_hint_api_get_type(), NULL);
  return gray_allocation_decide(query, &self->home);
}

/* A region of interest follows a change of size. */
static void scale_meta(GstBaseTransform *transform, GstBuffer *output, GstMeta *meta,
                       GstBuffer *input) {
  const GstGrayBase *self = (GstGrayBase *)transform;
  GstVideoInfo from;
  GstVideoInfo to;
  if (!gst_structure_has_name(gst_caps_get_structure(self->stream.output_caps, 0), "video/x-raw") ||
      !meta->info->transform_func)
    return;
  gst_video_info_set_format(&from, GST_VIDEO_FORMAT_GRAY8, self->stream.input.width,
                            self->stream.input.height);
  gst_video_info_set_format(&to, GST_VIDEO_FORMAT_GRAY8, self->stream.output.width,
                            self->stream.output.height);
  meta->info->transform_func(output, meta, input, gst_video_meta_transform_scale_get_quark(),
                             &(GstVideoMetaTransform){&from, &to});
}

/* Where pixels keep their places, metas about the picture's geometry stay true. */
static gboolean transform_meta(GstBaseTransform *transform, GstBuffer *output, GstMeta *meta,
                               GstBuffer *input) {
  static const char *const harmless[] = {GST_META_TAG_VIDEO_STR, GST_META_TAG_VIDEO_SIZE_STR,
                                         GST_META_TAG_VIDEO_ORIENTATION_STR, NULL};
  const char *const *tags = gst_meta_api_type_get_tags(meta->info->api);
  for (const char *const *tag = tags; tag && *tag; tag++)
    if (!g_strv_contains(harmless, *tag))
      return FALSE;
  if (!class_of(transform)->operation->resizes || !tags ||
      !g_strv_contains(tags, GST_META_TAG_VIDEO_SIZE_STR))
    return TRUE;
  scale_meta(transform, output, meta, input);
  return FALSE;
}

/* Frames */

static void before_transform(GstBaseTransform *transform, GstBuffer *buffer) {
  if (transform->segment.format != GST_FORMAT_TIME)
    return;
  GstClockTime time =
      gst_segment_to_stream_time(&transform->segment, GST_FORMAT_TIME, GST_BUFFER_PTS(buffer));
  if (GST_CLOCK_TIME_IS_VALID(time) &&
      gst_object_has_active_control_bindings(GST_OBJECT(transform)))
    gst_object_sync_values(GST_OBJECT(transform), time);
}

/* Points `plane` at the buffer's frame if the queue can use that, and else at its mapped bytes. */
static bool open_plane(GstGrayBase *self, GstBuffer *buffer, GstMapFlags flags, GrayPlane *plane,
                       GrayMapping *mapping, GrayError *error) {
  GrayPlacement placement;
  if (!gray_buffer_place(buffer, plane, &placement, error))
    return false;
  plane->frame = gst_gray_buffer_frame(buffer, plane, &placement, self->home.device);
  return plane->frame || gray_buffer_map(buffer, &placement, flags, plane, mapping, error);
}

/* A file gets the padding of the default layout too, so it must not be left as it was found. */
static void zero_padding(const GrayPlane *plane, const GrayPlane *layout,
                         const GrayMapping *mapping) {
  const size_t row_bytes = gray_row_bytes(plane);
  if (plane->stride != layout->stride || (size_t)plane->stride == row_bytes ||
      (guint8 *)gray_row(plane, plane->height) > mapping->info.data + mapping->info.size)
    return;
  for (int y = 0; y < plane->height; y++)
    memset((char *)gray_row(plane, y) + row_bytes, 0, (size_t)plane->stride - row_bytes);
}

static GstFlowReturn transform(GstBaseTransform *transform, GstBuffer *input, GstBuffer *output) {
  GstGrayBase *self = (GstGrayBase *)transform;
  const GrayOperation *operation = class_of(self)->operation;
  GrayLedger *ledger = self->home.ledger;
  if (!self->plan)
    return GST_FLOW_NOT_NEGOTIATED;
  adopt_new_settings(self);

  self->plan->frame = ledger->frames;
  self->plan->time =
      transform->segment.format == GST_FORMAT_TIME
          ? gst_segment_to_stream_time(&transform->segment, GST_FORMAT_TIME, GST_BUFFER_PTS(input))
          : GST_CLOCK_TIME_NONE;
  GrayJob job = {self->stream.input, self->stream.output, operation->process,
                 self->plan,         self->plan->reads,   self->download};
  GrayMapping source = {0};
  GrayMapping target = {0};
  GrayError error = {0};
  if (!open_plane(self, input, GST_MAP_READ, &job.input, &source, &error) ||
      !open_plane(self, output, GST_MAP_WRITE, &job.output, &target, &error))
    gray_post(GST_ELEMENT(self), GST_MESSAGE_ERROR, &error);
  else if (!ledger->failed && gray_queue_run(self->queue, &job) && operation->report)
    operation->report(self->plan, self->queue, GST_ELEMENT(self), output);
  if (self->queue->error.kind)
    gray_ledger_fail(ledger, &self->queue->error);
  if (target.buffer)
    zero_padding(&job.output, &self->stream.output, &target);
  gray_buffer_unmap(&target);
  gray_buffer_unmap(&source);
  if (error.kind || ledger->failed)
    return GST_FLOW_ERROR;

  ledger->frames++;
  ledger->uploads += self->queue->uploads;
  ledger->downloads += self->queue->downloads;
  self->queue->uploads = self->queue->downloads = 0;
  return GST_FLOW_OK;
}

void gst_gray_base_report(GstElement *element, GstBuffer *buffer, GstStructure *fields) {
  const GstSegment *segment = &GST_BASE_TRANSFORM(element)->segment;
  const GstClockTime time = GST_BUFFER_PTS(buffer);
  gst_structure_set(fields, "timestamp", G_TYPE_UINT64, time, "running-time", G_TYPE_UINT64,
                    segment->format == GST_FORMAT_TIME
                        ? gst_segment_to_running_time(segment, GST_FORMAT_TIME, time)
                        : GST_CLOCK_TIME_NONE,
                    NULL);
  gst_element_post_message(element, gst_message_new_element(GST_OBJECT(element), fields));
}

/* An empty buffer marked as a gap stands for no picture, so it goes on as a gap event. */
static GstFlowReturn submit_input_buffer(GstBaseTransform *transform, gboolean discont,
                                         GstBuffer *buffer) {
  if (!GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_GAP) || gst_buffer_get_size(buffer) > 0)
    return GST_BASE_TRANSFORM_CLASS(gst_gray_base_parent_class)
        ->submit_input_buffer(transform, discont, buffer);
  if (GST_BUFFER_PTS_IS_VALID(buffer))
    gst_pad_push_event(transform->srcpad,
                       gst_event_new_gap(GST_BUFFER_PTS(buffer), GST_BUFFER_DURATION(buffer)));
  gst_buffer_unref(buffer);
  return GST_FLOW_OK;
}

/* The last frames may still be on the device, and their failure must not end as a success. */
static gboolean sink_event(GstBaseTransform *transform, GstEvent *event) {
  GstGrayBase *self = (GstGrayBase *)transform;
  if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP && self->queue)
    self->queue->restarted = true;
  if (GST_EVENT_TYPE(event) == GST_EVENT_EOS) {
    if (!gray_queue_finish(self->queue))
      gray_ledger_fail(self->home.ledger, &self->queue->error);
    g_object_notify(G_OBJECT(self), "stats");
  }
  return GST_BASE_TRANSFORM_CLASS(gst_gray_base_parent_class)->sink_event(transform, event);
}

/* The type */

static void constructed(GObject *object) {
  GstGrayBase *self = (GstGrayBase *)object;
  self->edited = gray_settings_new(&class_of(self)->schema);
  G_OBJECT_CLASS(gst_gray_base_parent_class)->constructed(object);
}

static void finalize(GObject *object) {
  GstGrayBase *self = (GstGrayBase *)object;
  replace_settings(self, &self->edited, NULL);
  replace_settings(self, &self->published, NULL);
  replace_settings(self, &self->active, NULL);
  gray_ledger_unref(self->home.ledger);
  G_OBJECT_CLASS(gst_gray_base_parent_class)->finalize(object);
}

static void gst_gray_base_init(GstGrayBase *self) {
  self->backend_name = self->instructions = "none";
  self->home = (GrayHome){.device = -1, .ledger = gray_ledger_new(NULL)};
}

static void gst_gray_base_class_init(GstGrayBaseClass *klass) {
  GObjectClass *object_class = G_OBJECT_CLASS(klass);
  object_class->constructed = constructed;
  object_class->finalize = finalize;
  object_class->get_property = get_stats;
  object_class->dispatch_properties_changed = dispatch_properties_changed;
  g_object_class_install_property(
      object_class, PROP_STATS,
      g_param_spec_boxed("stats", "stats",
                         "The backend and device in use, and the frames, uploads and downloads "
                         "since the start",
                         GST_TYPE_STRUCTURE, G_PARAM_READABLE | G_PARAM_STATIC_STRINGS));

  GstBaseTransformClass *transform_class = GST_BASE_TRANSFORM_CLASS(klass);
  transform_class->start = start;
  transform_class->stop = stop;
  transform_class->transform_caps = transform_caps;
  transform_class->fixate_caps = fixate_caps;
  transform_class->set_caps = set_caps;
  transform_class->propose_allocation = propose_allocation;
  transform_class->decide_allocation = decide_allocation;
  transform_class->transform_meta = transform_meta;
  transform_class->submit_input_buffer = submit_input_buffer;
  transform_class->before_transform = before_transform;
  transform_class->transform = transform;
  transform_class->sink_event = sink_event;
}

static void add_pad(GstGrayBaseClass *klass, const char *name, GstPadDirection direction) {
  g_autoptr(GstCaps) caps = gray_caps_template(klass->conversions, direction);
  gst_element_class_add_pad_template(GST_ELEMENT_CLASS(klass),
                                     gst_pad_template_new(name, direction, GST_PAD_ALWAYS, caps));
}

void gst_gray_base_class_describe(GstGrayBaseClass *klass, const GrayOperation *operation) {
  GObjectClass *object_class = G_OBJECT_CLASS(klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS(klass);
  klass->operation = operation;
  klass->conversions = gray_conversions_new(operation->conversions);
  object_class->set_property = set_setting;
  object_class->get_property = get_setting;
  gray_schema_install(&klass->schema, object_class, operation->properties,
                      operation->settings_size);
  gst_element_class_set_static_metadata(element_class, operation->title, "Filter/Effect/Video",
                                        operation->description, "The gst-cudagray authors");
  add_pad(klass, "sink", GST_PAD_SINK);
  add_pad(klass, "src", GST_PAD_SRC);
}
