#include "plugin/buffers.h"

#include "plugin/joining.h"
#include "plugin/kept.h"
#include "plugin/masks.h"
#include "plugin/memory/host_pool.h"
#include "plugin/memory/promise.h"
#include "plugin/metas.h"
#include "plugin/report.h"
#include "plugin/sizing.h"
#include "plugin/skipping.h"
#include "plugin/work.h"

#include <math.h>

#define PARENT GST_BASE_TRANSFORM_CLASS(g_type_class_peek(GST_TYPE_BASE_TRANSFORM))

static GstClockTime stream_time(const GstBaseTransform *transform, const GstBuffer *buffer) {
  return transform->segment.format == GST_FORMAT_TIME
             ? gst_segment_to_stream_time(&transform->segment, GST_FORMAT_TIME,
                                          GST_BUFFER_PTS(buffer))
             : GST_CLOCK_TIME_NONE;
}

void gray_take_settings(GstGrayBase *self, const GstBuffer *buffer) {
  GstBaseTransform *transform = &self->parent;
  const GstClockTime time = stream_time(transform, buffer);
  if (GST_CLOCK_TIME_IS_VALID(time) &&
      gst_object_has_active_control_bindings(GST_OBJECT(transform)))
    gst_object_sync_values(GST_OBJECT(transform), time);
  self->stage.time = GST_CLOCK_TIME_IS_VALID(time) ? (double)time / GST_SECOND : NAN;
  gray_stage_update(&self->stage);
  if (self->stage.setup.declared_depth && self->stage.settings->bit_depth != self->bit_depth)
    gst_base_transform_reconfigure_src(transform); /* the output's `depth` follows it */
  self->bit_depth = self->stage.settings->bit_depth;
  gray_skipping_follow_plan(self);
  gray_sizing_follow_stage(self);
}

static bool see_kept(GstGrayBase *self, GstBuffer *buffer) {
  GrayError error;
  error.kind = GRAY_OK;
  if (!gray_stage_see_kept(&self->stage, gray_kept_is_on(buffer), &error))
    gray_post(GST_ELEMENT(self), GST_MESSAGE_ERROR, &error);
  return !error.kind;
}

/* An empty buffer marked as a gap stands for no picture, so it goes on as a gap event. */
static GstFlowReturn submit_input_buffer(GstBaseTransform *transform, gboolean discont,
                                         GstBuffer *buffer) {
  GstGrayBase *self = (GstGrayBase *)transform;
  if (gray_buffer_is_empty_gap(buffer)) {
    if (GST_BUFFER_PTS_IS_VALID(buffer))
      gst_pad_push_event(transform->srcpad,
                         gst_event_new_gap(GST_BUFFER_PTS(buffer), GST_BUFFER_DURATION(buffer)));
    gst_buffer_unref(buffer);
    return GST_FLOW_OK;
  }
  gray_take_settings(self, buffer);
  if (!see_kept(self, buffer)) {
    gst_buffer_unref(buffer);
    return GST_FLOW_ERROR;
  }
  return PARENT->submit_input_buffer(transform, discont, buffer);
}

bool gray_can_hand_on(const GstGrayBase *self, GstBuffer *frame, const GrayPlane *layout,
                      gsize packed_size) {
  GrayPlacement placement;
  GrayError error;
  error.kind = GRAY_OK;
  return self->stage.plan && !self->has_demands && gray_same_format(layout, &self->output) &&
         gray_buffer_place(frame, layout, packed_size, &placement, &error) &&
         placement.first_row == 0 && placement.stride == self->output.stride &&
         gst_buffer_get_size(frame) == gray_layout_size(&self->output);
}

/* Anyone else's memory is copied: a camera may refill it at once, or run out of buffers. */
static bool can_pass(const GstGrayBase *self, GstBuffer *input) {
  GrayPlacement placement;
  if (!gray_leaves_frame(self->stage.operation) || !self->stage.plan->keeps_pixels ||
      !gray_same_format(&self->input, &self->output) || self->has_demands ||
      !gray_buffer_place(input, &self->input, 0, &placement, &(GrayError){}))
    return false;
  if (gray_joining_predecessor(self, input))
    return true;
  return self->owner.frames
             ? gst_gray_buffer_frame(input, &self->input, &placement, self->owner.device) != NULL
             : (GST_IS_GRAY_HOST_POOL(input->pool) || gst_gray_buffer_promise(input)) &&
                   placement.stride == self->input.stride && placement.first_row == 0 &&
                   gst_buffer_get_size(input) == gray_layout_size(&self->input);
}

/* A pool discards a buffer that returns while its memory is shared, as a kept frame's would be. */
static GstBuffer *own_copy(const GstGrayBase *self, GstBuffer *input) {
  if (self->stage.operation->measures)
    return gst_buffer_copy(input);
  GstBuffer *copy = gst_gray_stand_in(input);
  gst_buffer_copy_into(copy, input, GST_BUFFER_COPY_METADATA, 0, -1);
  return copy;
}

/* Where the pixels stay the same, so do all metas. Some cannot be copied, so the input buffer
 * itself goes on: as it is, or around the output's memory. */
static GstFlowReturn prepare_output_buffer(GstBaseTransform *transform, GstBuffer *input,
                                           GstBuffer **output) {
  GstGrayBase *self = (GstGrayBase *)transform;
  if (!self->stage.plan || !gray_same_size(&self->output, &self->stage.setup.output))
    return GST_FLOW_NOT_NEGOTIATED;
  self->skipping.is_skipped = gray_stage_skips(&self->stage);
  if (self->skipping.is_skipped || can_pass(self, input)) {
    *output =
        self->skipping.is_skipped || gst_buffer_is_writable(input) ? input : own_copy(self, input);
    self->passes = true;
    return GST_FLOW_OK;
  }
  self->passes = false;
  const bool grafts = self->stage.plan->keeps_pixels && gst_buffer_is_writable(input) &&
                      gray_buffer_has_fixed_meta(input);
  *output = grafts ? NULL : gray_joining_promise(self);
  if (*output) {
    PARENT->copy_metadata(transform, input, *output);
    return GST_FLOW_OK;
  }
  const GstFlowReturn flow = PARENT->prepare_output_buffer(transform, input, output);
  if (flow == GST_FLOW_OK && grafts) {
    self->donor = *output;
    *output = input;
  }
  return flow;
}

static gboolean transform_meta(GstBaseTransform *transform, GstBuffer *output, GstMeta *meta,
                               GstBuffer *input) {
  const GstGrayBase *self = (GstGrayBase *)transform;
  if (meta->info->api == GST_VIDEO_CROP_META_API_TYPE && /* the search passes every region */
      meta == (GstMeta *)gray_buffer_crop(input, &self->input))
    return FALSE;
  if (gray_meta_is_kept(meta))
    return !self->drops_kept;
  if (self->stage.plan->keeps_pixels)
    return TRUE;
  if (!gray_meta_survives(meta))
    return FALSE;
  if (gray_meta_is_results(meta)) {
    GrayResultsMeta *copy = gray_results_meta_copy(output, meta);
    copy->moved |= self->stage.plan->moves_pixels;
    copy->resized |= self->stage.operation->resizes && !gray_same_size(&self->input, &self->output);
    return FALSE;
  }
  if (self->stage.plan->moves_pixels && gray_meta_has_places(meta)) {
    gray_meta_move(meta, &self->stage, output);
    return FALSE;
  }
  if (!self->stage.operation->resizes || !gray_meta_follows_size(meta))
    return TRUE;
  if (!self->stage.setup.is_array)
    gray_meta_scale(meta, input, &self->input, output, &self->output);
  return FALSE;
}

static bool check_fields(GstGrayBase *self, const GstBuffer *input) {
  const GrayFootprint *footprint = &self->stage.plan->footprint;
  const bool interlaced = self->interlacing == GST_VIDEO_INTERLACE_MODE_MIXED
                              ? GST_BUFFER_FLAG_IS_SET(input, GST_VIDEO_BUFFER_FLAG_INTERLACED)
                              : self->interlacing != GST_VIDEO_INTERLACE_MODE_PROGRESSIVE;
  if (!interlaced || footprint->up + footprint->down == 0)
    return true;
  GrayError error = {};
  gray_fail(
      &error, GRAY_ERROR_INPUT,
      "the video is interlaced, and this would mix its fields: put deinterlace before "
      "the element. That skips gray, so use graytoyuv ! deinterlace ! grayfromyuv for 8 bits. If "
      "both fields show one instant, use capssetter caps=video/x-raw,interlace-mode=progressive");
  gray_post(GST_ELEMENT(self), GST_MESSAGE_ERROR, &error);
  return false;
}

/* The input goes on as it is, so what it promises has to be made on the way. */
static GstFlowReturn run_and_keep_promise(GstGrayBase *self, GstGrayBase *predecessor) {
  GstBuffer *frame = gray_work_own_output(predecessor);
  const GstFlowReturn flow = gray_work_run(&self->work, frame);
  if (flow != GST_FLOW_OK)
    gst_clear_buffer(&frame);
  gst_gray_promise_close(predecessor->promise, frame);
  return flow;
}

static GstFlowReturn transform(GstBaseTransform *transform, GstBuffer *input, GstBuffer *output) {
  GstGrayBase *self = (GstGrayBase *)transform;
  g_autoptr(GstBuffer) donor = g_steal_pointer(&self->donor);
  if (!check_fields(self, input) || !gray_work_open_kept(self, input))
    return GST_FLOW_ERROR;
  GstGrayBase *predecessor = gray_joining_predecessor(self, input);
  GstFlowReturn flow = GST_FLOW_OK;
  if (predecessor)
    gray_work_take_over(self, predecessor);
  else
    flow = gray_work_begin(self, input);
  if (flow == GST_FLOW_OK && self->skipping.is_skipped)
    return gray_work_run(&self->work, NULL);
  if (flow == GST_FLOW_OK)
    gray_skipping_stretch(self, output);
  else
    gray_work_close_kept(self);
  if (flow != GST_FLOW_OK || gray_joining_put_off(self, output))
    return flow;

  flow = self->passes && predecessor ? run_and_keep_promise(self, predecessor)
                                     : gray_work_run(&self->work, self->passes ? NULL
                                                                  : donor      ? donor
                                                                               : output);
  if (flow == GST_FLOW_OK && donor)
    gray_buffer_take_memory(output, donor, &self->output);
  return flow == GST_FLOW_OK ? gray_report_frame(self, output) : flow;
}

static GstFlowReturn generate_output(GstBaseTransform *transform, GstBuffer **output) {
  GstGrayBase *self = (GstGrayBase *)transform;
  const GstFlowReturn flow = PARENT->generate_output(transform, output);
  if (flow != GST_FLOW_OK || !*output)
    return flow;
  if (self->skipping.is_skipped)
    gray_skipping_drop(self, g_steal_pointer(output));
  else if (self->drops_kept && gst_buffer_is_writable(*output))
    gray_kept_drop_all(*output);
  else if (self->stage.plan->moves_pixels)
    gray_kept_note_move(*output);
  if (self->lends_masks && *output)
    gray_masks_attach(self, output);
  self->skipping.has_prerolled = true;
  return flow;
}

void gst_gray_base_class_handle_buffers(GstBaseTransformClass *klass) {
  klass->submit_input_buffer = submit_input_buffer;
  klass->prepare_output_buffer = prepare_output_buffer;
  klass->transform_meta = transform_meta;
  klass->transform = transform;
  klass->generate_output = generate_output;
}
