#include "plugin/metas.h"

#include "plugin/layout.h"

#include <gst/video/video.h>

static bool has_tag(const GstMeta *meta, const char *tag) {
  return gst_meta_api_type_has_tag(meta->info->api, g_quark_from_static_string(tag));
}

static bool is_about_memory(const GstMeta *meta) {
  return has_tag(meta, GST_META_TAG_MEMORY_STR);
}

bool gray_meta_survives(const GstMeta *meta) {
  return !is_about_memory(meta) && !has_tag(meta, "memory-reference") &&
         !has_tag(meta, GST_META_TAG_VIDEO_COLORSPACE_STR);
}

bool gray_meta_follows_size(const GstMeta *meta) {
  return has_tag(meta, GST_META_TAG_VIDEO_SIZE_STR);
}

/* Detections have boxes, but in some versions no tag that says so. */
bool gray_meta_has_places(const GstMeta *meta) {
  return gray_meta_follows_size(meta) || has_tag(meta, GST_META_TAG_VIDEO_ORIENTATION_STR) ||
         g_str_equal(g_type_name(meta->info->api), "GstAnalyticsRelationMetaAPI");
}

static int within_limits(guint64 position) {
  return (int)MIN(position, GRAY_MAX_SIDE);
}

void gray_meta_move(const GstMeta *meta, const GrayStage *stage, GstBuffer *output) {
  if (!stage->operation->move_box || meta->info->api != GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE)
    return;
  const GstVideoRegionOfInterestMeta *from = (const GstVideoRegionOfInterestMeta *)meta;
  GrayBox box = {within_limits(from->x), within_limits(from->y),
                 within_limits((guint64)from->x + from->w),
                 within_limits((guint64)from->y + from->h)};
  if (!stage->operation->move_box(stage->plan, &box))
    return;
  GstVideoRegionOfInterestMeta *to = gst_buffer_add_video_region_of_interest_meta_id(
      output, from->roi_type, box.left, box.top, box.right - box.left, box.bottom - box.top);
  to->id = from->id;
  to->parent_id = from->parent_id;
  for (const GList *item = from->params; item; item = item->next)
    gst_video_region_of_interest_meta_add_param(to, gst_structure_copy(item->data));
}

void gray_meta_scale(GstMeta *meta, GstBuffer *input, const GrayPlane *from, GstBuffer *output,
                     const GrayPlane *to) {
  GstVideoInfo sizes[2];
  gst_video_info_set_format(&sizes[0], GST_VIDEO_FORMAT_GRAY8, from->width, from->height);
  gst_video_info_set_format(&sizes[1], GST_VIDEO_FORMAT_GRAY8, to->width, to->height);
  if (meta->info->transform_func)
    meta->info->transform_func(output, meta, input, gst_video_meta_transform_scale_get_quark(),
                               &(GstVideoMetaTransform){&sizes[0], &sizes[1]});
}

bool gray_buffer_has_fixed_meta(GstBuffer *buffer) {
  gpointer place = NULL;
  for (const GstMeta *meta; (meta = gst_buffer_iterate_meta(buffer, &place));)
    if (!is_about_memory(meta) && !meta->info->transform_func)
      return true;
  return false;
}

/* A pool locks its metas to their buffer, so the video meta is corrected where it is. */
static gboolean correct(GstBuffer *buffer, GstMeta **meta, gpointer data) {
  const GrayPlane *layout = data;
  if ((*meta)->info->api == GST_VIDEO_META_API_TYPE) {
    GstVideoMeta *video = (GstVideoMeta *)*meta;
    video->format = gray_video_format(layout);
    video->width = (guint)layout->width;
    video->height = (guint)layout->height;
    video->offset[0] = 0;
    video->stride[0] = (gint)layout->stride;
    gst_video_alignment_reset(&video->alignment);
  } else if (*meta == (GstMeta *)gray_buffer_crop(buffer, layout)) {
    ((GstVideoCropMeta *)*meta)->x = ((GstVideoCropMeta *)*meta)->y = 0;
  } else if (is_about_memory(*meta) && !GST_META_FLAG_IS_SET(*meta, GST_META_FLAG_LOCKED)) {
    *meta = NULL;
  }
  return TRUE;
}

void gray_buffer_take_memory(GstBuffer *buffer, GstBuffer *donor, const GrayPlane *layout) {
  GstMemory *memory = gst_buffer_get_all_memory(donor);
  gst_buffer_remove_all_memory(donor);
  gst_buffer_replace_all_memory(buffer, memory);
  gst_buffer_foreach_meta(buffer, correct, (gpointer)layout);
}

static const guint *integers_of(const GrayResults *results, const char *name) {
  return results->values[gray_results_find(results, name)];
}

static GQuark draft_quark(void) {
  return g_quark_from_static_string("gray-draft");
}

static GstVideoRegionOfInterestMeta *add_region(GstBuffer *buffer, const GstMetaInfo *info) {
  return (GstVideoRegionOfInterestMeta *)gst_buffer_add_meta(buffer, info, NULL);
}

void gray_buffer_draft_regions(GstBuffer *buffer, size_t count) {
  const GstMetaInfo *info = GST_VIDEO_REGION_OF_INTEREST_META_INFO;
  const GQuark draft = draft_quark();
  for (size_t i = 0; i < count; i++)
    add_region(buffer, info)->roi_type = draft;
}

typedef struct {
  const GstMetaInfo *info;
  GQuark draft, type;
  const GrayResults *results;
  const guint *x, *width;
  int y, height; /* columns, since in an endless picture these outgrow 32 bits */
  size_t row, rows;
} Regions;

GrayRegionSpan gray_region_span(const GrayResults *results, int y, int height, size_t row) {
  const double top = gray_results_get(results, y, row) - (double)results->top;
  const double bottom = top + gray_results_get(results, height, row);
  return (GrayRegionSpan){(int)MAX(top, 0), (int)(MAX(bottom, 0) - MAX(top, 0))};
}

static GrayRegionSpan span_of(const Regions *regions, size_t row) {
  return gray_region_span(regions->results, regions->y, regions->height, row);
}

/* Skips the regions that ended before this frame. */
static bool has_region(Regions *regions) {
  while (regions->results->top && regions->row < regions->rows &&
         span_of(regions, regions->row).height == 0)
    regions->row++;
  return regions->row < regions->rows;
}

static void fill_region(GstVideoRegionOfInterestMeta *region, Regions *regions) {
  const size_t row = regions->row++;
  const GrayRegionSpan span = span_of(regions, row);
  region->roi_type = regions->type;
  region->id = (int)row;
  region->x = regions->x[row];
  region->y = (guint)span.top;
  region->w = regions->width[row];
  region->h = (guint)span.height;
}

static gboolean fill_or_remove_draft(GstBuffer *buffer, GstMeta **meta, gpointer data) {
  Regions *regions = data;
  GstVideoRegionOfInterestMeta *region = (GstVideoRegionOfInterestMeta *)*meta;
  if ((*meta)->info != regions->info || region->roi_type != regions->draft)
    return TRUE;
  if (has_region(regions))
    fill_region(region, regions);
  else
    *meta = NULL;
  return TRUE;
}

void gray_buffer_add_regions(GstBuffer *buffer, const char *type, const GrayResults *results) {
  Regions regions = {.info = GST_VIDEO_REGION_OF_INTEREST_META_INFO,
                     .draft = draft_quark(),
                     .type = g_quark_from_static_string(type),
                     .x = integers_of(results, "x"),
                     .results = results,
                     .y = gray_results_find(results, "y"),
                     .width = integers_of(results, "width"),
                     .height = gray_results_find(results, "height"),
                     .rows = results->rows};
  gst_buffer_foreach_meta(buffer, fill_or_remove_draft, &regions);
  while (has_region(&regions))
    fill_region(add_region(buffer, regions.info), &regions);
}
