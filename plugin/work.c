#include "plugin/work.h"

#include "core/sequence.h"
#include "plugin/kept.h"
#include "plugin/memory/promise.h"
#include "plugin/memory/registered.h"

/* Points `plane` at the buffer's frame if the runner can use that, and else at its mapped bytes. */
static bool open_placed(const GstGrayBase *self, GstBuffer *buffer, const GrayPlacement *placement,
                        GstMapFlags flags, GrayPlane *plane, GrayMapping *mapping,
                        GrayError *error) {
  mapping->buffer = NULL;
  plane->frame = gst_gray_buffer_frame(buffer, plane, placement, self->owner.device);
  if (!plane->frame && !gray_buffer_map(buffer, placement, flags, plane, mapping, error))
    return false;
  if (!plane->frame && self->owner.frames)
    gray_memory_note_use(&mapping->info, self);
  return true;
}

static bool open_plane(const GstGrayBase *self, GstBuffer *buffer, gsize packed_size,
                       GstMapFlags flags, GrayPlane *plane, GrayMapping *mapping,
                       GrayError *error) {
  GrayPlacement placement;
  mapping->buffer = NULL;
  return gray_buffer_place(buffer, plane, packed_size, &placement, error) &&
         open_placed(self, buffer, &placement, flags, plane, mapping, error);
}

static bool open_kept(GstGrayBase *self, GstBuffer *input, GrayError *error) {
  GrayStage *stage = &self->stage;
  const GrayKeptMeta *kept =
      stage->plan->draws ? self->mask : gray_kept_find(input, stage->settings->with, error);
  if (!kept)
    return false;
  if (!gray_stage_suits_kept(stage, &kept->layout))
    return gray_kept_refuse_size(input, kept, stage, error);
  if (stage->operation->measures && kept->same_view && kept->moved)
    return gray_kept_is_displaced(kept->label, error);
  stage->keeper = stage;
  stage->kept.given = kept->layout;
  GrayError cause;
  cause.kind = GRAY_OK;
  if (!open_plane(self, kept->frame, kept->packed_size, GST_MAP_READ, &stage->kept.given,
                  &self->kept_mapping, &cause))
    return gray_fail_from(error, &cause, "the kept frame \"%.80s\": %s", kept->label,
                          cause.message);
  self->kept = gst_buffer_ref(kept->frame);
  return true;
}

bool gray_work_open_kept(GstGrayBase *self, GstBuffer *input) {
  GrayError error;
  error.kind = GRAY_OK;
  if (self->stage.plan->reads_kept && !open_kept(self, input, &error))
    gray_post(GST_ELEMENT(self), GST_MESSAGE_ERROR, &error);
  return !error.kind;
}

void gray_work_close_kept(GstGrayBase *self) {
  gray_buffer_unmap(&self->kept_mapping);
  gst_clear_buffer(&self->kept);
}

GstFlowReturn gray_work_begin(GstGrayBase *self, GstBuffer *input) {
  GrayWork *work = &self->work;
  GstMemory *promise = gst_gray_buffer_promise(input);
  if (promise && !gst_gray_promise_settle(promise))
    return GST_FLOW_FLUSHING; /* its maker knows why, and tells upstream */
  GrayError error;
  error.kind = GRAY_OK;
  work->plane = self->input;
  if (!(self->placement ? open_placed(self, input, self->placement, GST_MAP_READ, &work->plane,
                                      &work->mapping, &error)
                        : open_plane(self, input, self->packed_size, GST_MAP_READ, &work->plane,
                                     &work->mapping, &error))) {
    gray_post(GST_ELEMENT(self), GST_MESSAGE_ERROR, &error);
    return GST_FLOW_ERROR;
  }
  work->buffer = gst_buffer_ref(input);
  work->elements[0] = self;
  work->count = 1;
  return GST_FLOW_OK;
}

void gray_work_take_over(GstGrayBase *self, GstGrayBase *predecessor) {
  self->work = predecessor->work;
  self->work.elements[self->work.count++] = self;
  predecessor->work.buffer = NULL;
  gst_gray_promise_close(predecessor->promise, NULL);
}

GstBuffer *gray_work_own_output(GstGrayBase *self) {
  g_autoptr(GstBufferPool) pool = gst_base_transform_get_buffer_pool(&self->parent);
  GstBuffer *buffer = NULL;
  if (!pool || !gst_buffer_pool_set_active(pool, TRUE) ||
      gst_buffer_pool_acquire_buffer(pool, &buffer, NULL) != GST_FLOW_OK) {
    GrayError error = {};
    gray_fail(&error, GRAY_ERROR_MEMORY, "the pool gave no buffer for the output");
    gray_status_fail(self->owner.status, &error);
  }
  return buffer;
}

static bool has_failed(const GrayWork *work) {
  bool failed = false;
  for (int i = 0; i < work->count; i++)
    failed |= work->elements[i]->owner.status->failed;
  return failed;
}

/* Returns the element to blame if the runner fails. */
static GstGrayBase *run_job(const GrayWork *work, GstBuffer *output, GrayError *error) {
  GstGrayBase *last = work->elements[work->count - 1];
  GrayStage *stages[GRAY_MOST_JOINED];
  GrayRunner *runners[GRAY_MOST_JOINED];
  for (int i = 0; i < work->count; i++) {
    stages[i] = &work->elements[i]->stage;
    runners[i] = work->elements[i]->runner;
  }
  GraySequence sequence = {.stages = stages, .count = work->count};
  GrayJob job = {.input = work->plane,
                 .output = last->output,
                 .guests = runners,
                 .guest_count = work->count - 1,
                 .download = last->download};
  GrayMapping target = {};
  if (!output || open_plane(last, output, 0, GST_MAP_WRITE, &job.output, &target, error))
    gray_sequence_run(&sequence, last->runner, &job);
  if (target.buffer)
    gray_buffer_zero_padding(&target, &job.output, &last->output);
  gray_buffer_unmap(&target);
  return work->elements[sequence.failed];
}

static GstFlowReturn end_frame(GstGrayBase *self) {
  GrayError error;
  error.kind = GRAY_OK;
  gray_stage_end_frame(&self->stage, &error);
  if (self->runner->error.kind)
    gray_status_fail(self->owner.status, &self->runner->error);
  else if (error.kind)
    gray_post(GST_ELEMENT(self), GST_MESSAGE_ERROR, &error);
  else if (!self->stage.is_ending)
    self->owner.status->frames++;
  return error.kind || self->runner->error.kind ? GST_FLOW_ERROR : GST_FLOW_OK;
}

static GstFlowReturn finish(const GrayWork *work, GstGrayBase *suspect, const GrayError *error) {
  GstGrayBase *last = work->elements[work->count - 1];
  GrayRunner *runner = last->runner;
  if (runner->error.kind) {
    gray_status_fail(suspect->owner.status, &runner->error);
    last->owner.status->failed = true; /* so that its runner's error is not posted again */
  } else if (error->kind) {
    gray_post(GST_ELEMENT(last), GST_MESSAGE_ERROR, error);
  }
  if (error->kind || has_failed(work))
    return GST_FLOW_ERROR;
  if (gray_runner_is_interrupted(runner)) {
    for (int i = 0; i < work->count; i++) /* the others may not hear of the flush */
      gray_stage_reset(&work->elements[i]->stage, GRAY_RESET_FLUSH);
    return GST_FLOW_FLUSHING;
  }
  if (runner->uploads)
    work->elements[0]->owner.status->uploads += runner->uploads;
  if (runner->downloads)
    last->owner.status->downloads += runner->downloads;
  runner->uploads = runner->downloads = 0;
  GstFlowReturn flow = GST_FLOW_OK;
  for (int i = 0; i < work->count && flow == GST_FLOW_OK; i++) {
    flow = end_frame(work->elements[i]);
    if (work->elements[i] != last)
      work->elements[i]->owner.status->joined++;
  }
  return flow;
}

GstFlowReturn gray_work_run(GrayWork *work, GstBuffer *output) {
  GrayError error;
  error.kind = GRAY_OK;
  GstGrayBase *suspect = has_failed(work) ? work->elements[0] : run_job(work, output, &error);
  gray_buffer_unmap(&work->mapping);
  gst_clear_buffer(&work->buffer);
  for (int i = 0; i < work->count; i++)
    gray_work_close_kept(work->elements[i]);
  return finish(work, suspect, &error);
}

GstFlowReturn gray_work_give_last(GstGrayBase *self, GstBuffer *output) {
  self->work = (GrayWork){.plane = self->input, .count = 1, .elements = {self}};
  self->stage.is_ending = true;
  const GstFlowReturn flow = gray_work_run(&self->work, output);
  self->stage.is_ending = false;
  return flow;
}
