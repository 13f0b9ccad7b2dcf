#include "plugin/base.h"

#include "core/backends.h"
#include "plugin/buffers.h"
#include "plugin/joining.h"
#include "plugin/masks.h"
#include "plugin/memory/allocation.h"
#include "plugin/properties.h"
#include "plugin/report.h"
#include "plugin/sizing.h"
#include "plugin/skipping.h"

G_DEFINE_ABSTRACT_TYPE(GstGrayBase, gst_gray_base, GST_TYPE_BASE_TRANSFORM)

enum { PROP_STATS = 1 };

static GstGrayBaseClass *class_of(gpointer self) {
  return G_TYPE_INSTANCE_GET_CLASS(self, GST_TYPE_GRAY_BASE, GstGrayBaseClass);
}

static void warn(void *self, const GrayError *warning, bool refusal) {
  gray_post(self, GST_MESSAGE_WARNING, warning);
}

/* Properties */

static void set_setting(GObject *object, guint id, const GValue *given, GParamSpec *spec) {
  GstGrayBase *self = (GstGrayBase *)object;
  const GrayValue value = gray_value_from_gobject(given);
  GrayError cause = {};
  GrayError warning = {};
  GST_OBJECT_LOCK(self);
  const bool too_late = self->runner && spec->flags & GST_PARAM_MUTABLE_READY;
  GST_OBJECT_UNLOCK(self);
  if (!gray_pending_set(&self->stage.pending, (int)id - 1, &value, &cause))
    gray_fail_from(&warning, &cause, "keeping the last valid settings: %s", cause.message);
  else if (too_late)
    gray_fail(&warning, GRAY_ERROR_SETTINGS, "%s takes effect when the element next starts",
              spec->name);
  if (warning.kind)
    warn(self, &warning, true);
}

static void get_setting(GObject *object, guint id, GValue *result, GParamSpec *spec) {
  GrayValue value = gray_pending_get(&((GstGrayBase *)object)->stage.pending, (int)id - 1);
  gray_value_to_gobject(&value, result);
  gray_value_clear(&value);
}

/* GObject calls this once for all the properties of one g_object_set. */
static void dispatch_properties_changed(GObject *object, guint count, GParamSpec **specs) {
  if (count > 1 || specs[0]->owner_type != GST_TYPE_GRAY_BASE) /* `stats` ends no one's call */
    gray_pending_publish(&((GstGrayBase *)object)->stage.pending);
  G_OBJECT_CLASS(gst_gray_base_parent_class)->dispatch_properties_changed(object, count, specs);
}

static void get_stats(GObject *object, guint id, GValue *value, GParamSpec *spec) {
  GstGrayBase *self = (GstGrayBase *)object;
  GST_OBJECT_LOCK(self);
  const GrayStatus *status = self->owner.status;
  g_value_take_boxed(value, gst_structure_new("stats", "backend", G_TYPE_STRING, self->backend_name,
                                              "device", G_TYPE_INT, self->owner.device,
                                              "instructions", G_TYPE_STRING, self->instructions,
                                              "frames", G_TYPE_UINT64, status->frames + 0,
                                              "uploads", G_TYPE_UINT64, status->uploads + 0,
                                              "downloads", G_TYPE_UINT64, status->downloads + 0,
                                              "joined", G_TYPE_UINT64, status->joined + 0, NULL));
  GST_OBJECT_UNLOCK(self);
}

/* Start and stop */

static GrayRunner *open_runner(GstGrayBase *self, GrayError *error) {
  const GraySettings *settings = self->stage.settings;
  GrayError warning = {};
  g_free(self->name);
  self->name = gst_object_get_name(GST_OBJECT(self));
  GrayRunner *runner = gray_open_backend(&(GrayBackendRequest){.name = self->name,
                                                               .backend = settings->backend,
                                                               .device = settings->device},
                                         &warning, error);
  if (warning.kind)
    warn(self, &warning, false);
  return runner;
}

static gboolean start(GstBaseTransform *transform) {
  GstGrayBase *self = (GstGrayBase *)transform;
  GrayError error = {};
  const bool is_ready = gray_stage_start(&self->stage, &error) &&
                        gray_results_file_check(self->stage.settings, &error);
  GrayRunner *runner = is_ready ? open_runner(self, &error) : NULL;
  if (!runner) {
    gray_stage_stop(&self->stage);
    gray_post(GST_ELEMENT(self), GST_MESSAGE_ERROR, &error);
    return FALSE;
  }
  gray_sizing_follow_stage(self);
  self->tables = gray_table_pool_new(self->name);
  GrayStatus *old = self->owner.status;
  GrayStatus *status = gray_status_new(GST_ELEMENT(self));
  status->advice = self->stage.operation->fault_advice;
  GST_OBJECT_LOCK(self);
  self->runner = runner;
  self->backend_name = runner->backend->name;
  self->instructions = g_intern_string(runner->instructions);
  self->owner = (GrayOwner){runner->backend->frames, runner->device, status};
  GST_OBJECT_UNLOCK(self);
  gray_status_unref(old);
  g_object_notify(G_OBJECT(self), "stats");
  return TRUE;
}

static gboolean stop(GstBaseTransform *transform) {
  GstGrayBase *self = (GstGrayBase *)transform;
  GrayError error = {};
  gray_joining_catch_up(self);
  gray_stage_stop(&self->stage);
  gray_sizing_clear(self);
  gray_skipping_clear(self);
  g_clear_pointer(&self->last_refusal, g_free);
  g_clear_pointer(&self->tables, gray_table_pool_unref);
  GST_OBJECT_LOCK(self);
  GrayRunner *runner = g_steal_pointer(&self->runner);
  GST_OBJECT_UNLOCK(self);
  if (runner)
    gray_runner_free(runner, &error);
  if (error.kind)
    gray_status_fail(self->owner.status, &error);
  return TRUE;
}

static void interrupt(GstGrayBase *self, bool interrupted) {
  GST_OBJECT_LOCK(self);
  if (self->runner)
    gray_runner_interrupt(self->runner, interrupted);
  GST_OBJECT_UNLOCK(self);
}

/* Stopping waits for the frame in progress, which may have long to go. */
static GstStateChangeReturn change_state(GstElement *element, GstStateChange change) {
  if (change == GST_STATE_CHANGE_PAUSED_TO_READY)
    interrupt((GstGrayBase *)element, true);
  return GST_ELEMENT_CLASS(gst_gray_base_parent_class)->change_state(element, change);
}

/* When the old caps return after a refusal, the parent takes them to be still in force. */
static bool set_caps_again(GstBaseTransform *transform) {
  g_autoptr(GstCaps) input = gst_pad_get_current_caps(transform->sinkpad);
  g_autoptr(GstCaps) output = gst_pad_get_current_caps(transform->srcpad);
  return !input || !output ||
         GST_BASE_TRANSFORM_GET_CLASS(transform)->set_caps(transform, input, output);
}

static gboolean sink_event(GstBaseTransform *transform, GstEvent *event) {
  GstGrayBase *self = (GstGrayBase *)transform;
  const GstEventType type = GST_EVENT_TYPE(event);
  if (GST_EVENT_IS_SERIALIZED(event))
    gray_joining_catch_up(self);
  gray_skipping_see_event(self, event);
  event = gray_sizing_see_event(self, event);
  if (type == GST_EVENT_FLUSH_START || type == GST_EVENT_FLUSH_STOP)
    interrupt(self, type == GST_EVENT_FLUSH_START);
  if (type == GST_EVENT_FLUSH_STOP)
    gray_stage_reset(&self->stage, GRAY_RESET_FLUSH);
  /* The last frames may still be on the device, and their failure must not end as a success. */
  if (type == GST_EVENT_EOS) {
    if (!gray_runner_finish(self->runner))
      gray_status_fail(self->owner.status, &self->runner->error);
    gray_report_end(self);
    if (self->stage.operation->end)
      self->stage.operation->end(&self->stage);
    g_object_notify(G_OBJECT(self), "stats");
  }
  return GST_BASE_TRANSFORM_CLASS(gst_gray_base_parent_class)->sink_event(transform, event) &&
         (type != GST_EVENT_CAPS || self->stage.plan || set_caps_again(transform));
}

/* Negotiation */

static GstCaps *convert(GstBaseTransform *transform, GstPadDirection direction, GstCaps *caps) {
  GrayPending *pending = &((GstGrayBase *)transform)->stage.pending;
  const int row =
      gray_schema_find(gray_operation_schema(class_of(transform)->operation), "bit-depth");
  GstCaps *other = gray_caps_convert(class_of(transform)->conversions, direction, caps,
                                     row < 0 ? 0 : (int)gray_pending_get(pending, row).number);
  other = gray_sizing_convert((GstGrayBase *)transform, direction, other);
  return gray_caps_step_rate(other, direction, gray_skipping_step((GstGrayBase *)transform));
}

static GstCaps *transform_caps(GstBaseTransform *transform, GstPadDirection direction,
                               GstCaps *caps, GstCaps *filter) {
  GstCaps *result = gray_caps_gather(convert(transform, direction, caps));
  if (filter)
    gst_caps_take(&result, gst_caps_intersect_full(filter, result, GST_CAPS_INTERSECT_FIRST));
  return result;
}

static gboolean query(GstBaseTransform *transform, GstPadDirection direction, GstQuery *question) {
  if (!GST_BASE_TRANSFORM_CLASS(gst_gray_base_parent_class)->query(transform, direction, question))
    return FALSE;
  if (GST_QUERY_TYPE(question) == GST_QUERY_CAPS && direction == GST_PAD_SINK) {
    GstCaps *caps = NULL;
    gst_query_parse_caps_result(question, &caps);
    g_autoptr(GstCaps) ordered = gray_caps_with_format_first(caps);
    gst_query_set_caps_result(question, ordered);
  }
  return TRUE;
}

/* Our own order of preference decides, so that a depth changes only where downstream needs it to.
 */
static GstCaps *fixate_caps(GstBaseTransform *transform, GstPadDirection direction, GstCaps *caps,
                            GstCaps *other) {
  g_autoptr(GstCaps) ours = convert(transform, direction, caps);
  g_autoptr(GstCaps) downstream = gst_pad_peer_query_caps(transform->srcpad, NULL);
  GstCaps *common = gst_caps_new_empty();
  for (guint i = 0; i < gst_caps_get_size(ours); i++) { /* an intersection would interleave them */
    g_autoptr(GstCaps) one = gst_caps_copy_nth(ours, i);
    gst_caps_append(common, gst_caps_intersect_full(one, other, GST_CAPS_INTERSECT_FIRST));
  }
  gst_caps_unref(other);
  if (direction == GST_PAD_SINK)
    common = gray_caps_choose_format(common, downstream);
  return class_of(transform)->operation->resizes ? gray_caps_fixate_size(caps, common)
                                                 : gst_caps_fixate(common);
}

/* videoconvert copies the field as it widens GRAY8, whose levels then fill all 16 bits. */
static int declared_depth(GstGrayBase *self, const GstStructure *fields, GrayError *error) {
  int depth = 0;
  const bool is_used = gray_schema_find(self->stage.settings->schema, "bit-depth") >= 0;
  if (!is_used || !gst_structure_has_field(fields, "depth"))
    return 0;
  if (!gst_structure_get_int(fields, "depth", &depth) || depth < 1 || depth > 16)
    return self->stage.settings->bit_depth
               ? 0
               : gray_fail(
                     error, GRAY_ERROR_INPUT,
                     "the caps' depth must be a whole number from 1 to 16, or else set bit-depth");
  if (depth != 8 || self->input.type == GRAY_U8)
    return depth;
  GrayError warning = {};
  gray_fail(&warning, GRAY_ERROR_INPUT,
            "the caps' depth=8 is taken to be left over from GRAY8: set bit-depth=8 if it is true");
  if (!self->stage.settings->bit_depth)
    warn(self, &warning, false);
  return 16;
}

static bool configure(GstGrayBase *self, GstCaps *input, GstCaps *output, GrayError *error) {
  const GstStructure *fields = gst_caps_get_structure(input, 0);
  const char *interlacing = gst_structure_get_string(fields, "interlace-mode");
  gsize size = 0;
  if (!gray_layout_from_caps(input, &self->input, error) ||
      !gray_storage_from_caps(output, &self->output, &size, error))
    return false;
  self->packed_size = gray_packed_size(input);
  self->interlacing = interlacing ? gst_video_interlace_mode_from_string(interlacing)
                                  : GST_VIDEO_INTERLACE_MODE_PROGRESSIVE;
  GraySetup setup = {.inputs = {self->input},
                     .output = self->output,
                     .is_array = gray_caps_are_array(output),
                     .declared_depth = declared_depth(self, fields, error),
                     .front = self->front};
  if (class_of(self)->describe_output &&
      !class_of(self)->describe_output(self, output, &setup, error))
    return false;
  g_autoptr(GstCaps) old = gst_pad_get_current_caps(self->parent.sinkpad);
  self->skipping.step = gray_skipping_step(self);
  if (!gray_same_formats(&setup, &self->stage.setup))
    gray_runner_trim(self->runner);
  else if (self->stage.plan && old && gst_caps_is_equal(old, input))
    return !error->kind; /* the stream goes on, and so does its history */
  return !error->kind && gray_stage_configure(&self->stage, self->runner, &setup, error);
}

static gboolean set_caps(GstBaseTransform *transform, GstCaps *input, GstCaps *output) {
  GstGrayBase *self = (GstGrayBase *)transform;
  GrayError error = {};
  if (!configure(self, input, output, &error)) {
    gray_stage_unconfigure(&self->stage);
    if (g_strcmp0(self->last_refusal, error.message) != 0)
      gray_post(GST_ELEMENT(self), GST_MESSAGE_ERROR, &error);
  }
  g_free(self->last_refusal);
  self->last_refusal = error.kind ? g_strdup(error.message) : NULL;
  return !error.kind;
}

static gboolean propose_allocation(GstBaseTransform *transform, GstQuery *decided,
                                   GstQuery *query) {
  return gray_allocation_propose(query, &((GstGrayBase *)transform)->owner);
}

/* A frame that has been measured is often not wanted any more, so it is not downloaded early. */
static gboolean decide_allocation(GstBaseTransform *transform, GstQuery *query) {
  GstGrayBase *self = (GstGrayBase *)transform;
  const bool changes_pixels = self->stage.plan && !self->stage.plan->keeps_pixels;
  self->download =
      (!gray_leaves_frame(self->stage.operation) || changes_pixels) &&
      !gst_query_find_allocation_meta(query, gst_gray_device_hint_api_get_type(), NULL);
  gray_masks_decide(self, query);
  if (!gray_allocation_decide(query, &self->owner, &self->has_demands))
    return FALSE;
  gray_joining_find_partner(self, query);
  self->drops_kept = gray_joining_feeds_an_end(self);
  return TRUE;
}

/* The type */

static void finalize(GObject *object) {
  GstGrayBase *self = (GstGrayBase *)object;
  gray_stage_clear(&self->stage);
  gray_status_unref(self->owner.status);
  gray_unread_unref(self->unread);
  g_free(self->name);
  G_OBJECT_CLASS(gst_gray_base_parent_class)->finalize(object);
}

static void constructed(GObject *object) {
  gray_stage_init(&((GstGrayBase *)object)->stage, class_of(object)->operation, warn, object);
  ((GstGrayBase *)object)->stage.can_resize = gray_sizing_is_taken;
  G_OBJECT_CLASS(gst_gray_base_parent_class)->constructed(object);
}

static void gst_gray_base_init(GstGrayBase *self) {
  self->backend_name = self->instructions = "none";
  self->owner = (GrayOwner){.device = -1, .status = gray_status_new(NULL)};
  self->unread = gray_unread_new();
  gray_skipping_clear(self);
  gray_joining_init(self);
  /* It would put downstream's byte order first, and the element before this one would then swap. */
  gst_base_transform_set_prefer_passthrough(&self->parent, FALSE);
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
                         "The backend and device in use, and since the start the frames, uploads, "
                         "downloads and frames that joined the next element's job",
                         GST_TYPE_STRUCTURE, G_PARAM_READABLE | G_PARAM_STATIC_STRINGS));
  GST_ELEMENT_CLASS(klass)->change_state = change_state;

  GstBaseTransformClass *transform_class = GST_BASE_TRANSFORM_CLASS(klass);
  transform_class->start = start;
  transform_class->stop = stop;
  transform_class->sink_event = sink_event;
  transform_class->transform_caps = transform_caps;
  transform_class->query = query;
  transform_class->fixate_caps = fixate_caps;
  transform_class->set_caps = set_caps;
  transform_class->propose_allocation = propose_allocation;
  transform_class->decide_allocation = decide_allocation;
  gst_gray_base_class_handle_buffers(transform_class);
}

static void add_pad(GstGrayBaseClass *klass, const char *name, GstPadDirection direction) {
  g_autoptr(GstCaps) caps = gray_caps_template(klass->conversions, direction);
  gst_element_class_add_pad_template(GST_ELEMENT_CLASS(klass),
                                     gst_pad_template_new(name, direction, GST_PAD_ALWAYS, caps));
}

void gst_gray_base_class_describe(GstGrayBaseClass *klass, const GrayOperation *operation,
                                  GrayConversions *conversions) {
  GObjectClass *object_class = G_OBJECT_CLASS(klass);
  klass->operation = operation;
  klass->conversions = conversions;
  object_class->set_property = set_setting;
  object_class->get_property = get_setting;
  gray_properties_install(object_class, operation);
  gst_element_class_set_static_metadata(GST_ELEMENT_CLASS(klass), operation->title,
                                        operation->measures ? "Filter/Analyzer/Video"
                                                            : "Filter/Effect/Video",
                                        operation->summary, "The gst-cudagray authors");
  add_pad(klass, "sink", GST_PAD_SINK);
  add_pad(klass, "src", GST_PAD_SRC);
}

static void describe_subtype(gpointer klass, gpointer operation) {
  gst_gray_base_class_describe(klass, operation, gray_conversions_of(operation));
}

GType gst_gray_base_subtype(const GrayOperation *operation) {
  g_autofree char *name =
      g_strdup_printf("GstGray%c%s", g_ascii_toupper(operation->name[0]), operation->name + 1);
  const GTypeInfo info = {.class_size = sizeof(GstGrayBaseClass),
                          .class_init = describe_subtype,
                          .class_data = operation,
                          .instance_size = sizeof(GstGrayBase)};
  return g_type_register_static(GST_TYPE_GRAY_BASE, name, &info, 0);
}
