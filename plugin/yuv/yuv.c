#include "plugin/yuv/yuv.h"

G_DEFINE_ABSTRACT_TYPE(GstGrayYuv, gst_gray_yuv, GST_TYPE_GRAY_BASE)

#define PARENT GST_BASE_TRANSFORM_CLASS(gst_gray_yuv_parent_class)

GstBuffer *gst_gray_yuv_crossing(GstGrayYuv *self, const GrayPlane *layout) {
  if (!self->crossings)
    self->crossings = gst_gray_allocator_new(&self->parent.owner, layout, NULL);
  GstBuffer *buffer = gst_buffer_new();
  gst_buffer_append_memory(buffer, gst_gray_allocator_alloc(self->crossings));
  return buffer;
}

bool gst_gray_yuv_cross(GstGrayYuv *self, GstBuffer *crossing, GstBuffer *theirs, GstCaps *caps,
                        int planes, bool inward) {
  GrayOwner owner;
  GrayPlane luma;
  GrayError error = {};
  GstVideoFrame mapped;
  GrayFrame *frame = gst_gray_buffer_own_frame(crossing, &owner, &luma);
  if (gray_layout_from_caps(caps, &luma, &error) &&
      gray_nvcodec_map(&mapped, caps, theirs, inward ? GST_MAP_READ : GST_MAP_WRITE, &error)) {
    const int chroma_width = gray_div_up(luma.width, 2) * (planes == 3 ? 1 : 2);
    const int chroma_rows = gray_div_up(luma.height, 2);
    for (int i = 0; i < planes && !error.kind; i++) {
      const GrayPlane plane =
          gray_plane(mapped.data[i], mapped.info.stride[i], i ? chroma_width : luma.width,
                     i ? chroma_rows : luma.height, luma.type);
      owner.frames->exchange(frame, i ? (i + 1) * chroma_rows : 0, &plane, inward, &error);
    }
    gst_video_frame_unmap(&mapped);
  }
  if (error.kind)
    gray_status_fail(owner.status, &error);
  return !error.kind;
}

bool gray_caps_are_for_device(const GstCaps *caps, guint index) {
  const GstCapsFeatures *features = gst_caps_get_features(caps, index);
  return !gst_caps_features_is_any(features) &&
         gst_caps_features_contains(features, "memory:CUDAMemory");
}

/* The CPU backend offers only system memory, which cudaupload can take from there. */
GstCaps *gst_gray_yuv_transform_caps(GstBaseTransform *transform, GstPadDirection direction,
                                     GstCaps *caps, GstCaps *filter) {
  GstCaps *result =
      gst_caps_make_writable(PARENT->transform_caps(transform, direction, caps, filter));
  GST_OBJECT_LOCK(transform);
  const bool on_cpu = g_str_equal(((GstGrayBase *)transform)->backend_name, "cpu");
  GST_OBJECT_UNLOCK(transform);
  for (guint i = gst_caps_get_size(result); on_cpu && i-- > 0;)
    if (gray_caps_are_for_device(result, i))
      gst_caps_remove_structure(result, i);
  return result;
}

/* CUDAMemory is best for a consumer that asks for it by name. One that takes anything, such as
 * filesink, would write out the device's pitch. deinterlace repeats what follows it, but would pass
 * CUDAMemory on untouched. */
GstCaps *gst_gray_yuv_choose_memory(GstBaseTransform *transform, GstCaps *caps, GstCaps *other) {
  g_autoptr(GstCaps) wanted = gst_pad_peer_query_caps(transform->srcpad, NULL);
  const char *mode = gst_structure_get_string(gst_caps_get_structure(caps, 0), "interlace-mode");
  const bool interlaced = mode && !g_str_equal(mode, "progressive");
  bool named = false;
  for (guint i = 0; !interlaced && i < gst_caps_get_size(wanted); i++)
    named |= gray_caps_are_for_device(wanted, i);
  for (guint i = 0; named && i < gst_caps_get_size(other); i++)
    if (gray_caps_are_for_device(other, i))
      gst_caps_take(&other, gst_caps_copy_nth(other, i));
  return other;
}

gboolean gst_gray_yuv_decide_allocation(GstBaseTransform *transform, GstQuery *query) {
  GstGrayYuv *self = (GstGrayYuv *)transform;
  GstCaps *caps = NULL;
  gst_query_parse_allocation(query, &caps, NULL);
  if (!gray_caps_are_for_device(caps, 0)) {
    if (gst_query_get_n_allocation_pools(query) > 0) { /* its planes might not follow each other */
      guint least = 0;
      gst_query_parse_nth_allocation_pool(query, 0, NULL, NULL, &least, NULL);
      gst_query_set_nth_allocation_pool(query, 0, NULL, 0, least, 0);
    }
    return PARENT->decide_allocation(transform, query);
  }
  GrayError error = {};
  self->parent.download = false;
  if (!gray_nvcodec_decide_allocation(GST_ELEMENT(self), query, self->parent.owner.device,
                                      &self->context, &error))
    gray_post(GST_ELEMENT(self), GST_MESSAGE_ERROR, &error);
  return !error.kind;
}

GstFlowReturn gst_gray_yuv_transform(GstBaseTransform *transform, GstBuffer *input,
                                     GstBuffer *output) {
  GstGrayYuv *self = (GstGrayYuv *)transform;
  if (!gray_nvcodec_holds(output))
    return PARENT->transform(transform, input, output);
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(transform->srcpad);
  g_autoptr(GstBuffer) whole = gst_gray_yuv_crossing(self, &self->parent.output);
  const GstFlowReturn flow = PARENT->transform(transform, input, whole);
  return flow != GST_FLOW_OK || gst_gray_yuv_cross(self, whole, output, caps,
                                                   (int)GST_VIDEO_INFO_N_PLANES(&self->info), false)
             ? flow
             : GST_FLOW_ERROR;
}

static gboolean set_caps(GstBaseTransform *transform, GstCaps *input, GstCaps *output) {
  GstGrayYuv *self = (GstGrayYuv *)transform;
  gst_clear_object(&self->crossings);
  /* Caps that fail here are past the limits, which the parent names. */
  if (gst_video_info_from_caps(&self->info, input) && !GST_VIDEO_INFO_IS_YUV(&self->info))
    gst_video_info_from_caps(&self->info, output);
  self->parent.front = &self->info;
  return PARENT->set_caps(transform, input, output);
}

static gboolean stop(GstBaseTransform *transform) {
  gst_clear_object(&((GstGrayYuv *)transform)->crossings);
  return PARENT->stop(transform);
}

static gboolean query(GstBaseTransform *transform, GstPadDirection direction, GstQuery *question) {
  return (GST_QUERY_TYPE(question) == GST_QUERY_CONTEXT &&
          gray_nvcodec_answer(GST_ELEMENT(transform), question,
                              ((GstGrayYuv *)transform)->context)) ||
         PARENT->query(transform, direction, question);
}

static void set_context(GstElement *element, GstContext *offer) {
  gray_nvcodec_set_context(element, offer, &((GstGrayYuv *)element)->context);
  GST_ELEMENT_CLASS(gst_gray_yuv_parent_class)->set_context(element, offer);
}

static void finalize(GObject *object) {
  gst_clear_object(&((GstGrayYuv *)object)->context);
  G_OBJECT_CLASS(gst_gray_yuv_parent_class)->finalize(object);
}

static void gst_gray_yuv_init(GstGrayYuv *self) {}

static void gst_gray_yuv_class_init(GstGrayYuvClass *klass) {
  G_OBJECT_CLASS(klass)->finalize = finalize;
  GST_ELEMENT_CLASS(klass)->set_context = set_context;
  GST_BASE_TRANSFORM_CLASS(klass)->set_caps = set_caps;
  GST_BASE_TRANSFORM_CLASS(klass)->stop = stop;
  GST_BASE_TRANSFORM_CLASS(klass)->query = query;
}
