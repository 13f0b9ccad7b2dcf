/* grayunpack's caps and buffers. A camera's caps describe the picture and not its bytes, so the
 * base class is told of GRAY8 rows instead, and where each buffer has them. */
#include "plugin/camera/grayunpack.h"

#include "io/samples.h"
#include "ops/operations.h"
#include "ops/sensor/unpack.h"
#include "plugin/base.h"
#include "plugin/camera/rows.h"
#include "plugin/sizing.h"

/* The names with a packing are tcamsrc's own. */
static const GrayCamera formats[] = {
    {"GRAY12p", GRAY_MONO12PACKED},
    {"GRAY12sp", GRAY_MONO12P},
    {"GRAY12m", GRAY_RAW12},
    {"GRAY10sp", GRAY_MONO10P},
    {"GRAY10m", GRAY_RAW10},
    {"GRAY12", GRAY_LSB, 12},
    {"GRAY10", GRAY_LSB, 10},
    {"GRAY16_LE"},
    {"GRAY16_BE"},
    {"GRAY8"},
};

#define OUTPUT_CAPS GRAY_CAPS("{ GRAY16_LE, GRAY16_BE }")

static const GrayConversion conversions[] = {
    {GRAY_CAPS("{ GRAY16_LE, GRAY16_BE, GRAY8, GRAY12p, GRAY12sp, GRAY12m, GRAY10sp, GRAY10m, "
               "GRAY12, GRAY10 }"),
     OUTPUT_CAPS, ""},
    {0},
};

typedef struct {
  GstGrayBase parent;
  GrayCamera camera;
  GrayPackedFrame packed; /* its packing is GRAY_PACKING_AUTO unless the buffers need placing */
  GstBuffer *rows;        /* of a stream that had to be split */
} GstGrayUnpack;

typedef GstGrayBaseClass GstGrayUnpackClass;
G_DEFINE_TYPE(GstGrayUnpack, gst_gray_unpack, GST_TYPE_GRAY_BASE)

#define PARENT GST_BASE_TRANSFORM_CLASS(gst_gray_unpack_parent_class)

static bool is_bytes(const GrayCamera *format) {
  return g_str_equal(format->format, "GRAY8");
}

/* Caps */

static void set_or_open(GstStructure *fields, const char *name, int value) {
  if (value > 0)
    gst_structure_set(fields, name, G_TYPE_INT, value, NULL);
  else
    gst_structure_remove_field(fields, name);
}

static GstStructure *output_for(const GstStructure *input, const GrayCamera *format,
                                const GraySettings *settings) {
  GstStructure *fields = gst_structure_copy(input);
  GraySetup setup = {.inputs = {{.type = is_bytes(format) ? GRAY_U8 : GRAY_U16}},
                     .front = is_bytes(format) ? NULL : format};
  gst_structure_get_int(input, "width", &setup.inputs->width);
  gst_structure_get_int(input, "depth", &setup.declared_depth);
  if (is_bytes(format))
    set_or_open(fields, "width", gray_unpack_operation.output_size(settings, &setup).width);
  set_or_open(fields, "depth", gray_unpack_operation.output_depth(settings, &setup));
  gst_structure_remove_fields(fields, "format", "bpp", NULL);
  return fields;
}

static GstStructure *input_for(const GstStructure *output, const GrayCamera *format) {
  GstStructure *fields = gst_structure_copy(output);
  gst_structure_set(fields, "format", G_TYPE_STRING, format->format, NULL);
  gst_structure_remove_fields(fields, "depth", "bpp", is_bytes(format) ? "width" : NULL, NULL);
  return fields;
}

static bool allows(const GstStructure *fields, const GrayCamera *format) {
  g_autoptr(GstStructure) one =
      gst_structure_new("video/x-raw", "format", G_TYPE_STRING, format->format, NULL);
  return gst_structure_can_intersect(fields, one);
}

/* Names that the setting contradicts come last. They are taken only so that the error says why. */
static GstCaps *convert(const GstCaps *caps, bool forward, const GraySettings *settings) {
  const GrayPacking packing = ((const GrayUnpackSettings *)settings)->packing;
  GstCaps *result = gst_caps_new_empty();
  for (int last = 0; last < 2; last++)
    for (guint i = 0; i < gst_caps_get_size(caps); i++)
      for (const GrayCamera *it = formats; it < formats + G_N_ELEMENTS(formats); it++) {
        const GstStructure *fields = gst_caps_get_structure(caps, i);
        if (last == (packing && it->packing && it->packing != packing) &&
            (!forward || allows(fields, it)))
          result = gst_caps_merge_structure(result, forward ? output_for(fields, it, settings)
                                                            : input_for(fields, it));
      }
  return result;
}

static GstCaps *transform_caps(GstBaseTransform *transform, GstPadDirection direction,
                               GstCaps *caps, GstCaps *filter) {
  const bool forward = direction == GST_PAD_SINK;
  g_autoptr(GstCaps) inputs = gst_pad_get_pad_template_caps(transform->sinkpad);
  g_autoptr(GstCaps) outputs = gst_pad_get_pad_template_caps(transform->srcpad);
  g_autoptr(GstCaps) given =
      gst_caps_intersect_full(caps, forward ? inputs : outputs, GST_CAPS_INTERSECT_FIRST);
  GraySettings *settings = gray_sizing_settings((GstGrayBase *)transform);
  g_autoptr(GstCaps) other = convert(given, forward, settings);
  gray_settings_free(settings);
  GstCaps *result = gray_caps_gather(
      gst_caps_intersect_full(other, forward ? outputs : inputs, GST_CAPS_INTERSECT_FIRST));
  if (filter)
    gst_caps_take(&result, gst_caps_intersect_full(filter, result, GST_CAPS_INTERSECT_FIRST));
  return result;
}

static GstCaps *fixate_caps(GstBaseTransform *transform, GstPadDirection direction, GstCaps *caps,
                            GstCaps *other) {
  if (gst_caps_is_empty(other))
    return other;
  other = gst_caps_make_writable(gst_caps_truncate(other));
  gst_structure_fixate_field_string(gst_caps_get_structure(other, 0), "format", "GRAY16_LE");
  return gst_caps_fixate(other);
}

static gboolean set_caps(GstBaseTransform *transform, GstCaps *input, GstCaps *output) {
  GstGrayUnpack *self = (GstGrayUnpack *)transform;
  const GrayUnpackSettings *settings = (const GrayUnpackSettings *)self->parent.stage.settings;
  g_autoptr(GstCaps) plain = gst_caps_copy(input);
  GstStructure *fields = gst_caps_get_structure(plain, 0);
  const GrayCamera *format = formats;
  while (!is_bytes(format) && !allows(fields, format))
    format++;
  self->camera = *format;
  self->parent.front = is_bytes(format) ? NULL : &self->camera;
  self->packed = (GrayPackedFrame){.stride = settings->stride};
  gst_structure_get_int(fields, "width", &self->packed.width);
  gst_structure_get_int(fields, "height", &self->packed.height);
  self->camera.width = self->packed.width;
  gst_clear_buffer(&self->rows);

  const GrayPacking packing = gray_unpack_packing(settings, format);
  if (!is_bytes(format) && gray_is_packed(packing)) {
    self->packed.packing = packing;
    gst_structure_set(fields, "format", G_TYPE_STRING, "GRAY8", "width", G_TYPE_INT,
                      (int)MIN(gray_packed_bytes(packing, self->packed.width), G_MAXINT), NULL);
  } else if (format->packing) {
    gst_structure_set(fields, "format", G_TYPE_STRING, "GRAY16_LE", NULL);
  }
  /* These must not pass for the last caps, whose plan the parent would then keep. */
  gst_structure_set(fields, "camera-format", G_TYPE_STRING, format->format, NULL);
  return PARENT->set_caps(transform, plain, output);
}

/* Buffers */

/* A pool of ours would have the layout of the caps. */
static gboolean propose_allocation(GstBaseTransform *transform, GstQuery *decided,
                                   GstQuery *query) {
  const GstGrayUnpack *self = (GstGrayUnpack *)transform;
  if (!self->packed.packing && !self->camera.packing)
    return PARENT->propose_allocation(transform, decided, query);
  gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL);
  return TRUE;
}

static bool split(GstGrayUnpack *self, GstBuffer *stream, GrayPlacement *placement,
                  GrayError *error) {
  GrayPlane from = {};
  GrayPlane to = self->parent.input;
  const gsize size = gray_layout_size(&to);
  void *memory = self->rows ? NULL : gray_samples_allocate(size, error);
  if (memory)
    self->rows = gst_buffer_new_wrapped(memory, size);
  const GrayPlacement rows = {.stride = to.stride, .bytes = size};
  GrayMapping read = {};
  GrayMapping written = {};
  if (self->rows && gray_buffer_map(stream, placement, GST_MAP_READ, &from, &read, error) &&
      gray_buffer_map(self->rows, &rows, GST_MAP_WRITE, &to, &written, error))
    gray_packed_split(&self->packed, from.data, &to);
  gray_buffer_unmap(&read);
  gray_buffer_unmap(&written);
  *placement = rows;
  return !error->kind;
}

static GstFlowReturn transform(GstBaseTransform *transform, GstBuffer *input, GstBuffer *output) {
  GstGrayUnpack *self = (GstGrayUnpack *)transform;
  if (!self->packed.packing)
    return PARENT->transform(transform, input, output);
  GrayError error;
  error.kind = GRAY_OK;
  GrayPlacement placement;
  bool is_stream = false;
  if (!gray_packed_place(input, &self->packed, &placement, &is_stream, &error) ||
      (is_stream && !split(self, input, &placement, &error))) {
    gray_post(GST_ELEMENT(self), GST_MESSAGE_ERROR, &error);
    return GST_FLOW_ERROR;
  }
  self->parent.placement = &placement;
  const GstFlowReturn flow = PARENT->transform(transform, is_stream ? self->rows : input, output);
  self->parent.placement = NULL;
  return flow;
}

static gboolean stop(GstBaseTransform *transform) {
  const gboolean stopped = PARENT->stop(transform);
  gst_clear_buffer(&((GstGrayUnpack *)transform)->rows);
  return stopped;
}

static void gst_gray_unpack_init(GstGrayUnpack *self) {}

static void gst_gray_unpack_class_init(GstGrayUnpackClass *klass) {
  gst_gray_base_class_describe(klass, &gray_unpack_operation, gray_conversions_new(conversions));
  GstBaseTransformClass *transform_class = GST_BASE_TRANSFORM_CLASS(klass);
  transform_class->transform_caps = transform_caps;
  transform_class->fixate_caps = fixate_caps;
  transform_class->set_caps = set_caps;
  transform_class->propose_allocation = propose_allocation;
  transform_class->transform = transform;
  transform_class->stop = stop;
}
