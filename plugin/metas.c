#include "plugin/metas.h"

#include <gst/video/video.h>

bool gray_meta_survives(const GstMeta *meta) {
  static const char *const harmless[] = {GST_META_TAG_VIDEO_STR, GST_META_TAG_VIDEO_SIZE_STR,
                                         GST_META_TAG_VIDEO_ORIENTATION_STR, NULL};
  for (const char *const *tag = gst_meta_api_type_get_tags(meta->info->api); tag && *tag; tag++)
    if (!g_strv_contains(harmless, *tag))
      return false;
  return true;
}

bool gray_meta_follows_size(const GstMeta *meta) {
  return gst_meta_api_type_has_tag(meta->info->api,
                                   g_quark_from_static_string(GST_META_TAG_VIDEO_SIZE_STR));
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
