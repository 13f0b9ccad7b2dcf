/* graytoyuv: gray as YUV with neutral chroma, for encoders. */
#include "plugin/yuv/luma.h"
#include "plugin/yuv/yuv.h"

#include <string.h>

#define SIXTEEN_BITS GRAY_CAPS("{ GRAY16_LE, GRAY16_BE }")

static const GrayConversion conversions[] = {
    {GRAY_CAPS("GRAY8"), GRAY_YUV_CAPS("NV12"), GRAY_YUV_FIELDS},
    {GRAY_CAPS("GRAY8"), GRAY_CAPS("I420"), GRAY_YUV_FIELDS},
    {SIXTEEN_BITS, GRAY_YUV_CAPS("P010_10LE"), GRAY_YUV_FIELDS},
    {SIXTEEN_BITS, GRAY_CAPS("I420_10LE"), GRAY_YUV_FIELDS},
    {0},
};

typedef struct {
  GraySettings common;
} Settings;

static const GrayParameter parameters[] = {GRAY_BIT_DEPTH_PARAMETER(), {0}};

typedef struct {
  GrayPlan common;
  int white, bits;
  GrayTable curve; /* where the levels are more than shifted */
} Plan;

static bool is_semi_planar(const GstVideoInfo *info) {
  return GST_VIDEO_INFO_N_PLANES(info) == 2;
}

static bool prepare(void *result, const void *settings, const GraySetup *setup, GrayError *error) {
  const GrayLuma luma = gray_luma_of(setup->front);
  const int top = gray_maximum(setup->inputs);
  Plan *plan = result;
  *plan = (Plan){.white = setup->white,
                 .bits = top > UINT8_MAX ? 16 - (int)g_bit_storage((gulong)setup->white) : 0};
  /* Full-range P010 keeps every bit of the input, though encoders read only the top ten. */
  if (luma.black == 0 && (luma.white + 1) << luma.shift == top + 1)
    return true;
  uint16_t *curve = g_new(uint16_t, top + 1);
  for (int level = 0; level <= top; level++)
    curve[level] =
        (uint16_t)((luma.black + gray_rescale(level, setup->white, luma.white - luma.black))
                   << luma.shift);
  plan->curve = gray_table_new(curve, (size_t)(top + 1) * sizeof *curve);
  return true;
}

static void clear(void *plan) {
  gray_table_clear(&((Plan *)plan)->curve);
}

/* The output of NV12 and P010 is the whole buffer as one plane, with the chroma below the luma. */
static void process(const void *data, const GrayCall *call) {
  const Plan *plan = data;
  GrayRunner *runner = call->runner;
  const GrayPlane *src = call->inputs;
  const GrayPlane *dst = call->output;
  const GrayKernels *run = gray_kernels(runner, src);
  const GrayBox picture = {0, 0, src->width, src->height};
  const GrayPlane luma = gray_crop(dst, picture);
  if (plan->curve.data)
    gray_luma_look_up(runner, src, &luma, &plan->curve);
  else
    run->shift(runner, src, &luma, plan->white, plan->bits);
  if (dst->height == src->height)
    return;
  const GrayPlane padded = gray_rows(dst, 0, GST_ROUND_UP_2(src->height));
  const GrayPlane chroma = gray_rows(dst, padded.height, dst->height);
  if (!gray_same_format(&luma, &padded))
    run->clear_outside(runner, &padded, picture);
  run->fill(runner, &chroma, gray_maximum(dst) / 2 + 1);
}

typedef GstGrayYuv GstGrayToyuv;
typedef GstGrayYuvClass GstGrayToyuvClass;
G_DEFINE_TYPE(GstGrayToyuv, gst_gray_toyuv, GST_TYPE_GRAY_YUV)

#define PARENT GST_BASE_TRANSFORM_CLASS(gst_gray_toyuv_parent_class)

/* Unless downstream asks: full range keeps every level, but encoders that take only I420 are those
 * that may not record the range, so that players would clip it. */
static GstCaps *choose_range(GstCaps *fixed, GstCaps *choices) {
  const bool planar = g_str_has_prefix(
      gst_structure_get_string(gst_caps_get_structure(fixed, 0), "format"), "I420");
  g_autoptr(GstCaps) best =
      gst_caps_from_string(planar ? "video/x-raw(ANY), colorimetry = (string) { bt709, bt601 }"
                                  : "video/x-raw(ANY), colorimetry = (string) { 1:3:5:1, 1:4:0:0, "
                                    "1:4:7:1, 1:4:16:4, 1:6:13:7 }");
  g_autoptr(GstCaps) open = gst_caps_copy(fixed);
  gst_structure_remove_field(gst_caps_get_structure(open, 0), "colorimetry");
  g_autoptr(GstCaps) allowed = gst_caps_intersect_full(open, choices, GST_CAPS_INTERSECT_FIRST);
  if (gst_caps_can_intersect(best, allowed))
    gst_caps_take(
        &fixed, gst_caps_fixate(gst_caps_intersect_full(best, allowed, GST_CAPS_INTERSECT_FIRST)));
  return fixed;
}

static GstCaps *fixate_caps(GstBaseTransform *transform, GstPadDirection direction, GstCaps *caps,
                            GstCaps *other) {
  g_autoptr(GstCaps) choices = gst_gray_yuv_choose_memory(transform, caps, other);
  GstCaps *fixed = PARENT->fixate_caps(transform, direction, caps, gst_caps_ref(choices));
  return direction == GST_PAD_SINK && !gst_caps_is_empty(fixed) ? choose_range(fixed, choices)
                                                                : fixed;
}

/* I420 is for software encoders, so it is in host memory, and only its luma crosses the link. */
static bool fill_planar_chroma(GstGrayYuv *self, GstBuffer *output) {
  GstMapInfo map;
  if (!gst_buffer_map(output, &map, GST_MAP_WRITE)) {
    GrayError error = {};
    gray_fail(&error, GRAY_ERROR_INPUT, "the output's memory cannot be mapped");
    gray_post(GST_ELEMENT(self), GST_MESSAGE_ERROR, &error);
    return false;
  }
  const gsize luma_end = gray_layout_size(&self->parent.output);
  const gsize start = self->info.offset[1];
  memset(map.data + luma_end, 0, start - luma_end);
  if (self->parent.output.type == GRAY_U8)
    memset(map.data + start, 128, map.size - start);
  else
    for (gsize at = start; at < map.size; at += 2)
      GST_WRITE_UINT16_LE(map.data + at, 512);
  gst_buffer_unmap(output, &map);
  return true;
}

static GstFlowReturn transform(GstBaseTransform *transform, GstBuffer *input, GstBuffer *output) {
  GstGrayYuv *self = (GstGrayYuv *)transform;
  if (!is_semi_planar(&self->info))
    return fill_planar_chroma(self, output) ? PARENT->transform(transform, input, output)
                                            : GST_FLOW_ERROR;
  return gst_gray_yuv_transform(transform, input, output);
}

static void gst_gray_toyuv_init(GstGrayToyuv *self) {}

static void gst_gray_toyuv_class_init(GstGrayToyuvClass *klass) {
  static const GrayOperation operation = {
      .name = "toyuv",
      .title = "Gray to YUV",
      .summary = "Makes NV12, P010 or I420 from gray, with neutral chroma",
      .parameters = parameters,
      .settings_size = sizeof(Settings),
      .plan_size = sizeof(Plan),
      .prepare = prepare,
      .clear = clear,
      .process = process,
  };
  gst_gray_base_class_describe(klass, &operation, gray_conversions_new(conversions));
  GST_BASE_TRANSFORM_CLASS(klass)->transform_caps = gst_gray_yuv_transform_caps;
  GST_BASE_TRANSFORM_CLASS(klass)->fixate_caps = fixate_caps;
  GST_BASE_TRANSFORM_CLASS(klass)->decide_allocation = gst_gray_yuv_decide_allocation;
  GST_BASE_TRANSFORM_CLASS(klass)->transform = transform;
}
