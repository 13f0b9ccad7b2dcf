#include "plugin/sizing.h"

/* Caps */

static void exchange_sides(GstStructure *fields) {
  g_autoptr(GstStructure) old = gst_structure_copy(fields);
  static const char *const names[] = {"width", "height"};
  for (int i = 0; i < 2; i++)
    gst_structure_set_value(fields, names[i], gst_structure_get_value(old, names[!i]));
}

static void invert_aspect(GstStructure *fields) {
  int across = 0;
  int down = 0;
  if (gst_structure_get_fraction(fields, "pixel-aspect-ratio", &across, &down) && across > 0)
    gst_structure_set(fields, "pixel-aspect-ratio", GST_TYPE_FRACTION, down, across, NULL);
  else
    gst_structure_remove_field(fields, "pixel-aspect-ratio");
}

static void set_side(GstStructure *fields, const char *name, int side) {
  if (side > 0)
    gst_structure_set(fields, name, G_TYPE_INT, side, NULL);
  else
    gst_structure_set(fields, name, GST_TYPE_INT_RANGE, 1, G_MAXINT, NULL);
}

static void resize(GstStructure *fields, bool forward, const GrayOperation *operation,
                   const GraySettings *settings, GraySetup setup) {
  if (forward) {
    gst_structure_get_int(fields, "width", &setup.inputs->width);
    gst_structure_get_int(fields, "height", &setup.inputs->height);
  }
  const GraySize size = operation->output_size(settings, &setup);
  if (size.is_turned) {
    exchange_sides(fields);
    invert_aspect(fields);
  }
  if (!size.is_whole) {
    set_side(fields, "width", forward ? size.width : 0);
    set_side(fields, "height", forward ? size.height : 0);
  }
}

/* Under the object lock. */
static GraySettings *copy_settings(GstGrayBase *self) {
  return self->sizing.settings ? gray_settings_copy(self->sizing.settings)
                               : gray_pending_copy(&self->stage.pending);
}

GraySettings *gray_sizing_settings(GstGrayBase *self) {
  GST_OBJECT_LOCK(self);
  GraySettings *settings = copy_settings(self);
  GST_OBJECT_UNLOCK(self);
  return settings;
}

GstCaps *gray_sizing_convert(GstGrayBase *self, GstPadDirection direction, GstCaps *caps) {
  const GrayOperation *operation = self->stage.operation;
  if (!operation->output_size)
    return caps;
  GST_OBJECT_LOCK(self);
  GraySettings *settings = copy_settings(self);
  const GraySetup setup = {.orientation = self->sizing.orientation};
  GST_OBJECT_UNLOCK(self);
  caps = gst_caps_make_writable(caps);
  for (guint i = 0; i < gst_caps_get_size(caps); i++)
    resize(gst_caps_get_structure(caps, i), direction == GST_PAD_SINK, operation, settings, setup);
  gray_settings_free(settings);
  return caps;
}

/* Changes */

bool gray_sizing_is_taken(void *self, GraySize size, GrayError *error) {
  g_autoptr(GstCaps) wanted = gst_caps_new_simple("video/x-raw", "width", G_TYPE_INT, size.width,
                                                  "height", G_TYPE_INT, size.height, NULL);
  g_autoptr(GstCaps) taken = gst_pad_peer_query_caps(GST_BASE_TRANSFORM_SRC_PAD(self), wanted);
  return !gst_caps_is_empty(taken) ||
         gray_fail(error, GRAY_ERROR_CONFLICT,
                   "downstream does not take %dx%d frames: put grayresize after this element",
                   size.width, size.height);
}

static GraySize size_in_caps(const GstGrayBase *self) {
  const GraySetup setup = {.inputs = {self->input}, .orientation = self->sizing.orientation};
  return self->stage.operation->output_size(self->sizing.settings, &setup);
}

static void replace_settings(GstGrayBase *self, GraySettings *settings) {
  GST_OBJECT_LOCK(self);
  GraySettings *old = self->sizing.settings;
  self->sizing.settings = settings;
  self->sizing.orientation = self->stage.orientation;
  GST_OBJECT_UNLOCK(self);
  gray_settings_free(old);
}

void gray_sizing_follow_stage(GstGrayBase *self) {
  const GrayStage *stage = &self->stage;
  const GraySettings *old = self->sizing.settings;
  if (!stage->operation->output_size || (old && gray_settings_equal(old, stage->settings) &&
                                         self->sizing.orientation == stage->orientation))
    return;
  const GraySize before = old ? size_in_caps(self) : (GraySize){};
  replace_settings(self, gray_settings_copy(stage->settings));
  const GraySize size = size_in_caps(self);
  if (stage->plan && (size.width != before.width || size.height != before.height ||
                      size.is_turned != before.is_turned))
    gst_base_transform_reconfigure_src(&self->parent);
}

void gray_sizing_clear(GstGrayBase *self) {
  self->stage.orientation = self->sizing.global_orientation = 0;
  self->sizing.has_stream_tag = false;
  replace_settings(self, NULL);
}

/* The tag */

static void see_orientation(GstGrayBase *self, int orientation) {
  GrayError error = {};
  if (!gray_stage_see_orientation(&self->stage, orientation, &error))
    gray_post(GST_ELEMENT(self), GST_MESSAGE_ERROR, &error);
  gray_sizing_follow_stage(self);
}

/* Frames that have been put upright must not be turned again downstream. */
static GstEvent *mark_upright(GstEvent *event, const GstTagList *tags) {
  GstTagList *changed = gst_tag_list_copy(tags);
  gst_tag_list_add(changed, GST_TAG_MERGE_REPLACE, GST_TAG_IMAGE_ORIENTATION, "rotate-0", NULL);
  GstEvent *upright = gst_event_new_tag(changed);
  gst_event_set_seqnum(upright, gst_event_get_seqnum(event));
  gst_event_unref(event);
  return upright;
}

GstEvent *gray_sizing_see_event(GstGrayBase *self, GstEvent *event) {
  const GstEventType type = GST_EVENT_TYPE(event);
  if (type != GST_EVENT_STREAM_START && type != GST_EVENT_TAG)
    return event;
  const int row = gray_schema_find(gray_operation_schema(self->stage.operation), "video-direction");
  if (row < 0)
    return event;
  if (type == GST_EVENT_STREAM_START) {
    self->sizing.has_stream_tag = false;
    see_orientation(self, self->sizing.global_orientation);
    return event;
  }
  GstTagList *tags = NULL;
  GstVideoOrientationMethod orientation = GST_VIDEO_ORIENTATION_IDENTITY;
  gst_event_parse_tag(event, &tags);
  if (!gst_video_orientation_from_tag(tags, &orientation))
    return event;
  const bool is_global = gst_tag_list_get_scope(tags) == GST_TAG_SCOPE_GLOBAL;
  if (is_global)
    self->sizing.global_orientation = orientation;
  if (!is_global || !self->sizing.has_stream_tag)
    see_orientation(self, orientation);
  self->sizing.has_stream_tag |= !is_global;
  return gray_pending_get(&self->stage.pending, row).number == GST_VIDEO_ORIENTATION_AUTO
             ? mark_upright(event, tags)
             : event;
}
