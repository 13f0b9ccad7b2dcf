/* grayunpack: a camera's packed pixels as 16-bit counts. */
#include "ops/kernels.h"
#include "ops/operations.h"
#include "ops/sensor/unpack.h"

#include <glib.h>

static const GrayOption packings[] = {
    [GRAY_PACKING_AUTO] = {"auto", "As the name of tcamsrc's format says. Others are an error"},
    [GRAY_MONO10P] = {"mono10p", "GenICam's Mono10p: 4 pixels in 5 bytes, lowest bit first"},
    [GRAY_MONO12P] = {"mono12p", "GenICam's Mono12p: 2 pixels in 3 bytes, lowest bit first"},
    [GRAY_MONO10PACKED] = {"mono10packed", "GigE Vision's Mono10Packed: 2 pixels in 3 bytes"},
    [GRAY_MONO12PACKED] = {"mono12packed", "GigE Vision's Mono12Packed: 2 pixels in 3 bytes"},
    [GRAY_RAW10] = {"raw10", "MIPI's RAW10 and V4L2's Y10P: 4 pixels in 5 bytes"},
    [GRAY_RAW12] = {"raw12", "MIPI's RAW12: 2 pixels in 3 bytes"},
    [GRAY_MSB] = {"msb", "16-bit words that hold bit-depth bits at the top"},
    {0},
};

const char *gray_packing_name(GrayPacking packing) {
  return packings[packing].name;
}

typedef GrayUnpackSettings Settings;

/* They describe the camera's format, which cannot change without new caps. */
static const GrayParameter parameters[] = {
    {"packing", "Where the bytes hold each pixel's bits", GRAY_CHOICE(packing, packings),
     .start_only = true},
    {"bit-depth", "Bits at the top of each word. 0 is the input's depth", GRAY_INT(bits, 0, 0, 16),
     GRAY_USED_BY("packing", GRAY_BIT(GRAY_MSB)), .start_only = true},
    {"width", "Pixels in a row of 8-bit input, which may end in padding. 0 is as many as fill it",
     GRAY_INT(width, 0, 0, GRAY_MAX_SIDE), .start_only = true},
    {"stride", "Bytes from one of a camera's packed rows to the next. 0 goes by the buffer",
     GRAY_INT(stride, 0, 0, 1 << 20), .start_only = true, .pipelines_only = true},
    {0},
};

static int pixels_in(GrayPacking packing, int bytes) {
  int pixels = (int)MIN(bytes * INT64_C(8) / gray_stored_bits(packing), G_MAXINT);
  while (gray_packed_bytes(packing, pixels) > (size_t)bytes)
    pixels--;
  return pixels;
}

static GraySize output_size(const void *given, const GraySetup *setup) {
  const Settings *settings = given;
  const GrayCamera *camera = setup->front;
  const GrayPlane *input = setup->inputs;
  const int width = camera                   ? camera->width
                    : input->type != GRAY_U8 ? input->width
                    : settings->width        ? settings->width
                    : input->width           ? MAX(pixels_in(settings->packing, input->width), 1)
                                             : 0;
  return (GraySize){width, input->height};
}

/* The caps of 8-bit frames may say depth=8 of the bytes. */
static int output_depth(const void *given, const GraySetup *setup) {
  const Settings *settings = given;
  const GrayCamera *camera = setup->front;
  const GrayPacking packing = gray_unpack_packing(settings, camera);
  if (packing != GRAY_MSB)
    return gray_is_packed(packing) ? gray_level_bits(packing) : camera ? camera->bits : 0;
  const bool is_of_bytes = setup->inputs->type == GRAY_U8 && setup->declared_depth <= 8;
  return settings->bits ? settings->bits : is_of_bytes ? 0 : setup->declared_depth;
}

typedef struct {
  GrayPlan common;
  GrayPacking packing;
  int bits; /* that a word has at its top, or a packed pixel has */
} Plan;

/* tcamsrc calls Mono10Packed GRAY10sp too. */
static bool check_packing(const Settings *settings, const GrayCamera *camera, GrayError *error) {
  const GrayPacking named = camera ? camera->packing : GRAY_PACKING_AUTO;
  const GrayPacking packing = gray_unpack_packing(settings, camera);
  if (!packing) {
    g_autofree char *choices = gray_options_text(packings, ~GRAY_BIT(GRAY_PACKING_AUTO));
    return gray_fail(error, GRAY_ERROR_SETTINGS,
                     "the frames do not say how they are packed, and several layouts have one "
                     "size: set packing to %s, as the camera's pixel format is named",
                     choices);
  }
  return !named || named == packing || (named == GRAY_MONO10P && packing == GRAY_MONO10PACKED) ||
         gray_fail(error, GRAY_ERROR_CONFLICT,
                   "packing=%s contradicts the format %s, which is %s: leave packing out",
                   packings[packing].name, camera->format,
                   named == GRAY_LSB ? "not packed" : packings[named].name);
}

static bool check_rows(const Settings *settings, const GraySetup *setup, GrayPacking packing,
                       GrayError *error) {
  const GrayPlane *input = setup->inputs;
  const int width = setup->output.width;
  const size_t needed = gray_packed_bytes(packing, width);
  if (settings->width && settings->width != width)
    return gray_fail(error, GRAY_ERROR_CONFLICT,
                     "width=%d is for 8-bit rows of bytes, and these frames are %d pixels wide: "
                     "leave it out",
                     settings->width, width);
  if (settings->stride && !(setup->front && gray_is_packed(packing)))
    return gray_fail(error, GRAY_ERROR_CONFLICT,
                     "stride is for a camera's packed rows, and these frames have a layout of "
                     "their own: leave it out");
  if (input->type != GRAY_U8)
    return !gray_is_packed(packing) ||
           gray_fail(error, GRAY_ERROR_INPUT,
                     "packing=%s needs rows of bytes, and these frames have 16-bit samples: give "
                     "them as uint8",
                     packings[packing].name);
  if (settings->width && needed > (size_t)input->width)
    return gray_fail(error, GRAY_ERROR_INPUT,
                     "width=%d takes %zu bytes with packing=%s, and the rows have %d", width,
                     needed, packings[packing].name, input->width);
  return settings->width || needed == (size_t)input->width ||
         gray_fail(error, GRAY_ERROR_INPUT,
                   "no number of pixels fills a row of %d bytes with packing=%s: if the rows are "
                   "padded, set width",
                   input->width, packings[packing].name);
}

static bool prepare(void *result, const void *given, const GraySetup *setup, GrayError *error) {
  const Settings *settings = given;
  Plan *plan = result;
  plan->packing = gray_unpack_packing(settings, setup->front);
  plan->bits = plan->packing == GRAY_LSB ? 16 : output_depth(settings, setup);
  const bool has_words = setup->inputs->type == GRAY_U16;
  plan->common.footprint = gray_resizing_footprint(setup);
  plan->common.reads = has_words ? GRAY_READS_PIXEL : GRAY_READS_FRAME;
  plan->common.moves_pixels = !has_words && !setup->front;
  return check_packing(settings, setup->front, error) &&
         check_rows(settings, setup, plan->packing, error) &&
         (plan->bits || gray_fail(error, GRAY_ERROR_SETTINGS,
                                  "packing=msb needs bit-depth, since the frames give no depth"));
}

static void process(const void *data, const GrayCall *call) {
  const Plan *plan = data;
  GrayPlane src = *call->inputs;
  if (src.type == GRAY_U8 && !gray_is_packed(plan->packing)) {
    src.type = GRAY_U16;
    src.width = call->output->width;
    src.swapped = G_BYTE_ORDER != G_LITTLE_ENDIAN;
  }
  gray_kernels(call->runner, &src)
      ->unpack(call->runner, &src, call->output, plan->packing, plan->bits);
}

const GrayOperation gray_unpack_operation = {
    .name = "unpack",
    .title = "Gray unpack",
    .summary = "Unpacks a camera's 10- and 12-bit formats to 16-bit counts",
    .parameters = parameters,
    .settings_size = sizeof(Settings),
    .plan_size = sizeof(Plan),
    .outputs = GRAY_ONLY_16,
    .output_size = output_size,
    .output_depth = output_depth,
    .prepare = prepare,
    .process = process,
};
