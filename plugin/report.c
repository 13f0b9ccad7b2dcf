#include "plugin/report.h"

#include "plugin/detections.h"
#include "plugin/metas.h"

static bool posts(const GrayStage *stage) {
  return stage->settings->post_messages || !stage->operation->collect;
}

static bool mark_buffer(GstGrayBase *self, GstBuffer *output, GrayError *error) {
  GrayStage *stage = &self->stage;
  if (stage->operation->region_type) {
    gray_buffer_add_regions(output, stage->operation->region_type, &stage->results);
    gray_buffer_add_detections(output, stage);
  }
  return !stage->shares_results || gray_results_meta_add(output, self->tables, stage, error);
}

/* Whoever reads the message finds its rows in the file. */
static void publish(GstGrayBase *self, GrayError *error) {
  if (gray_stage_write_results(&self->stage, error) && posts(&self->stage))
    gray_post_results(&self->parent, self->unread, &self->stage, self->last_timestamp);
}

static GstFlowReturn conclude(GstGrayBase *self, const GrayError *error) {
  const GrayError *cause = self->runner->error.kind ? &self->runner->error : error;
  if (cause->kind == GRAY_ERROR_INTERRUPTED)
    return GST_FLOW_FLUSHING;
  if (cause->kind)
    gray_status_fail(self->owner.status, cause);
  return cause->kind ? GST_FLOW_ERROR : GST_FLOW_OK;
}

GstFlowReturn gray_report_frame(GstGrayBase *self, GstBuffer *output) {
  GrayStage *stage = &self->stage;
  GrayError error;
  error.kind = GRAY_OK;
  self->last_timestamp = GST_BUFFER_PTS(output);
  gray_draft_results(self->unread, stage, output);
  if ((posts(stage) || stage->shares_results) && gray_stage_results(stage) &&
      mark_buffer(self, output, &error))
    publish(self, &error);
  return conclude(self, &error);
}

void gray_report_end(GstGrayBase *self) {
  GrayStage *stage = &self->stage;
  if (!stage->shares_results || self->owner.status->failed)
    return;
  GrayError error = {};
  if (gray_stage_has_last_rows(stage) && gray_stage_add_last_rows(stage, &error) &&
      stage->results.count > 0)
    publish(self, &error);
  if (!error.kind && !self->runner->error.kind)
    gray_stage_finish_file(stage, &error);
  conclude(self, &error);
}
