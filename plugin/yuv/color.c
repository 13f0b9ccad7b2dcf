/* graycolor's element: its formats, and the results on a buffer that it draws. */
#include "ops/operations.h"
#include "plugin/masks.h"
#include "plugin/yuv/yuv.h"

#include <string.h>

#define ANY_GRAY GRAY_CAPS("{ GRAY8, GRAY16_LE, GRAY16_BE }")
#define ROW(caps) {ANY_GRAY, caps, GRAY_YUV_FIELDS}

/* A row each, since the base class picks among rows. */
static const GrayConversion conversions[] = {
    ROW(GRAY_CAPS("RGB")),
    ROW(GRAY_CAPS("BGR")),
    ROW(GRAY_CAPS("RGBx")),
    ROW(GRAY_CAPS("BGRx")),
    ROW(GRAY_CAPS("xRGB")),
    ROW(GRAY_CAPS("xBGR")),
    ROW(GRAY_CAPS("RGBA")),
    ROW(GRAY_CAPS("BGRA")),
    ROW(GRAY_CAPS("ARGB")),
    ROW(GRAY_CAPS("ABGR")),
    ROW(GRAY_YUV_CAPS("NV12")),
    ROW(GRAY_YUV_CAPS("I420")),
    {0},
};

typedef GstGrayYuv GstGrayColor;
typedef GstGrayYuvClass GstGrayColorClass;
G_DEFINE_TYPE(GstGrayColor, gst_gray_color, GST_TYPE_GRAY_YUV)

#define PARENT GST_BASE_TRANSFORM_CLASS(gst_gray_color_parent_class)

/* Caps */

static void prefer(GstCaps **choices, const char *field, const char *value) {
  g_autoptr(GstCaps) narrow = gst_caps_copy(*choices);
  gst_caps_set_simple(narrow, field, G_TYPE_STRING, value, NULL);
  if (gst_caps_can_intersect(narrow, *choices))
    gst_caps_take(choices, gst_caps_intersect(narrow, *choices));
}

/* Unless downstream asks, YUV has the matrix that players assume for its size, so that the colours
 * are right even through an encoder that records none. */
static GstCaps *fixate_caps(GstBaseTransform *transform, GstPadDirection direction, GstCaps *caps,
                            GstCaps *other) {
  g_autoptr(GstCaps) choices = gst_gray_yuv_choose_memory(transform, caps, other);
  GstCaps *fixed = PARENT->fixate_caps(transform, direction, caps, gst_caps_ref(choices));
  GstVideoInfo info;
  if (gst_caps_is_empty(fixed) || !gst_video_info_from_caps(&info, fixed) ||
      !GST_VIDEO_INFO_IS_YUV(&info))
    return fixed;
  fixed = gst_caps_make_writable(fixed);
  gst_structure_remove_fields(gst_caps_get_structure(fixed, 0), "colorimetry", "chroma-site", NULL);
  gst_caps_take(&fixed, gst_caps_intersect_full(fixed, choices, GST_CAPS_INTERSECT_FIRST));
  prefer(&fixed, "colorimetry", info.height > 576 ? "bt709" : "bt601");
  prefer(&fixed, "chroma-site", "jpeg");
  return gst_caps_fixate(fixed);
}

static bool describe_output(GstGrayBase *base, GstCaps *caps, GraySetup *setup, GrayError *error) {
  GstVideoInfo info;
  if (!gst_video_info_from_caps(&info, caps))
    return gray_fail(error, GRAY_ERROR_INPUT,
                     "the caps do not describe a frame that GStreamer can hold");
  GrayColorFormat *format = &setup->color;
  g_strlcpy(format->name, GST_VIDEO_INFO_NAME(&info), sizeof format->name);
  format->full_range = info.colorimetry.range == GST_VIDEO_COLOR_RANGE_0_255;
  if (!GST_VIDEO_INFO_IS_YUV(&info))
    return info.colorimetry.range != GST_VIDEO_COLOR_RANGE_16_235 ||
           gray_fail(error, GRAY_ERROR_INPUT,
                     "downstream asks for RGB of limited range: put videoconvert before it");
  if (!gst_video_color_matrix_get_Kr_Kb(info.colorimetry.matrix, &format->red_share,
                                        &format->blue_share))
    return gray_fail(error, GRAY_ERROR_INPUT,
                     "downstream's colorimetry has no YUV matrix: ask for one such as bt709");
  if (GST_VIDEO_INFO_FORMAT(&info) != GST_VIDEO_FORMAT_I420)
    return true;
  /* The two layouts of ops/color/format.h. */
  if (info.size > G_MAXINT)
    return gray_fail(error, GRAY_ERROR_INPUT, "the frame is past the limits of I420");
  base->output = setup->output =
      gray_caps_are_for_device(caps, 0)
          ? gray_plane(NULL, info.stride[0], GST_ROUND_UP_2(info.width),
                       2 * GST_ROUND_UP_2(info.height), GRAY_U8)
          : gray_plane(NULL, (ptrdiff_t)info.size, (int)info.size, 1, GRAY_U8);
  return true;
}

static gboolean decide_allocation(GstBaseTransform *transform, GstQuery *query) {
  return GST_VIDEO_INFO_IS_YUV(&((GstGrayYuv *)transform)->info)
             ? gst_gray_yuv_decide_allocation(transform, query)
             : PARENT->decide_allocation(transform, query);
}

static gboolean query(GstBaseTransform *transform, GstPadDirection direction, GstQuery *question) {
  return gray_masks_answer(question) || PARENT->query(transform, direction, question);
}

/* Buffers */

static bool gather(GstGrayBase *self, GstBuffer *input, GrayMarkKind kind, GrayError *error) {
  const GrayResultsMeta *meta = gray_results_meta_of_kind(input, gray_marks_source(kind));
  if (!meta)
    return gray_marks_are_missing(kind, error);
  if (meta->moved || meta->resized || meta->shared->width != self->input.width ||
      meta->shared->height != self->input.height)
    return gray_marks_are_displaced(kind, error);
  if (kind != GRAY_MARK_OUTLINES) {
    gray_marks_take(&self->stage.marks, kind, &meta->shared->results);
    return true;
  }
  self->mask = &meta->mask;
  return meta->mask.frame || gray_marks_are_missing(kind, error);
}

static GstFlowReturn transform(GstBaseTransform *transform, GstBuffer *input, GstBuffer *output) {
  GstGrayBase *self = (GstGrayBase *)transform;
  GrayError error;
  error.kind = GRAY_OK;
  for (uint32_t kinds = self->stage.plan->draws; kinds; kinds &= kinds - 1)
    if (!gather(self, input, __builtin_ctz(kinds), &error)) {
      gray_post(GST_ELEMENT(self), GST_MESSAGE_ERROR, &error);
      return GST_FLOW_ERROR;
    }
  return gst_gray_yuv_transform(transform, input, output);
}

/* Nothing that takes colour can use a kept frame or a mask, and an encoder would pin them. */
static gboolean transform_meta(GstBaseTransform *transform, GstBuffer *output, GstMeta *meta,
                               GstBuffer *input) {
  if (!gray_meta_is_results(meta))
    return !gray_meta_is_kept(meta) && PARENT->transform_meta(transform, output, meta, input);
  gst_clear_buffer(&gray_results_meta_copy(output, meta)->mask.frame);
  return FALSE;
}

static void gst_gray_color_init(GstGrayColor *self) {}

static void gst_gray_color_class_init(GstGrayColorClass *klass) {
  gst_gray_base_class_describe(klass, &gray_color_operation, gray_conversions_new(conversions));
  klass->describe_output = describe_output;
  GstBaseTransformClass *transform_class = &klass->parent;
  transform_class->transform_caps = gst_gray_yuv_transform_caps;
  transform_class->fixate_caps = fixate_caps;
  transform_class->decide_allocation = decide_allocation;
  transform_class->query = query;
  transform_class->transform = transform;
  transform_class->transform_meta = transform_meta;
}
