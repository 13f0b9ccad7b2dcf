/* graycrop: cuts out a region, and flips or turns it. */
#include "io/region.h"
#include "ops/kernels.h"
#include "ops/operations.h"

/* The names and numbers are those of GstVideoOrientationMethod. */
enum { IDENTITY, RIGHT, HALF, LEFT, HORIZONTAL, VERTICAL, TRANSPOSE, TRANSVERSE, AUTO };

static const GrayOption directions[] = {
    [IDENTITY] = {"identity", "As it is"},
    [RIGHT] = {"90r", "A quarter turn clockwise"},
    [HALF] = {"180", "A half turn"},
    [LEFT] = {"90l", "A quarter turn anticlockwise"},
    [HORIZONTAL] = {"horiz", "Left and right change places"},
    [VERTICAL] = {"vert", "Top and bottom change places"},
    [TRANSPOSE] = {"ul-lr", "Mirrored in the diagonal from the upper left"},
    [TRANSVERSE] = {"ur-ll", "Mirrored in the diagonal from the upper right"},
    [AUTO] = {"auto", "As the stream's image-orientation tag says, and with none as it is"},
    {0},
};

static const GrayCrop orientations[AUTO] = {
    [RIGHT] = {.reverses_y = true, .transposes = true},
    [HALF] = {.reverses_x = true, .reverses_y = true},
    [LEFT] = {.reverses_x = true, .transposes = true},
    [HORIZONTAL] = {.reverses_x = true},
    [VERTICAL] = {.reverses_y = true},
    [TRANSPOSE] = {.transposes = true},
    [TRANSVERSE] = {.reverses_x = true, .reverses_y = true, .transposes = true},
};

typedef struct {
  GraySettings common;
  char *region;
  int direction;
} Settings;

static bool validate_region(const GrayValue *value, GrayError *error) {
  return !value->text || gray_region_parse(value->text, &(GrayBox){}, error);
}

static const GrayParameter parameters[] = {
    {"region", "x,y,width,height of the input to cut out. Unset, it is the whole frame",
     GRAY_TEXT(region), .validate = validate_region},
    {"video-direction", "How the region is then flipped or turned",
     GRAY_CHOICE(direction, directions)},
    {0},
};

typedef struct {
  GrayPlan common;
  GrayCrop crop;
} Plan;

static GrayCrop crop_of(const Settings *settings, const GraySetup *setup) {
  GrayCrop crop =
      orientations[settings->direction == AUTO ? setup->orientation : settings->direction];
  crop.region = (GrayBox){0, 0, setup->inputs->width, setup->inputs->height};
  if (settings->region)
    gray_region_parse(settings->region, &crop.region, &(GrayError){});
  return crop;
}

static GraySize output_size(const void *given, const GraySetup *setup) {
  const Settings *settings = given;
  const GrayCrop crop = crop_of(settings, setup);
  const int sides[] = {crop.region.right - crop.region.left, crop.region.bottom - crop.region.top};
  return (GraySize){sides[crop.transposes], sides[!crop.transposes], .is_turned = crop.transposes,
                    .is_whole = !settings->region};
}

static bool prepare(void *result, const void *settings, const GraySetup *setup, GrayError *error) {
  Plan *plan = result;
  const GrayPlane *frame = setup->inputs;
  const GrayCrop crop = plan->crop = crop_of(settings, setup);
  const GrayBox box = crop.region;
  if (box.right > frame->width || box.bottom > frame->height)
    return gray_fail(error, GRAY_ERROR_CONFLICT,
                     "region=%d,%d,%d,%d reaches outside the %dx%d frame: it is x,y,width,height "
                     "in the input, before any turn",
                     box.left, box.top, box.right - box.left, box.bottom - box.top, frame->width,
                     frame->height);
  const bool keeps_size = !crop.transposes && gray_same_size(frame, &setup->output);
  const bool moves_columns = crop.reverses_x || !keeps_size;
  const bool moves_rows =
      crop.reverses_y || crop.transposes || setup->output.height != frame->height;
  const int across = moves_columns ? GRAY_MAX_SIDE : 0;
  const int along = moves_rows ? GRAY_MAX_SIDE : 0;
  plan->common.footprint =
      (GrayFootprint){across, across, along, along, .whole_frame = moves_rows || !keeps_size};
  plan->common.moves_pixels = moves_columns || moves_rows;
  plan->common.keeps_pixels = plan->common.is_idle = !plan->common.moves_pixels;
  return true;
}

static bool move_box(const void *plan, GrayBox *box) {
  const GrayCrop *crop = &((const Plan *)plan)->crop;
  const GrayBox region = crop->region;
  const int width = region.right - region.left;
  const int height = region.bottom - region.top;
  GrayBox to = {MAX(box->left - region.left, 0), MAX(box->top - region.top, 0),
                MIN(box->right - region.left, width), MIN(box->bottom - region.top, height)};
  if (crop->reverses_x)
    to = (GrayBox){width - to.right, to.top, width - to.left, to.bottom};
  if (crop->reverses_y)
    to = (GrayBox){to.left, height - to.bottom, to.right, height - to.top};
  *box = crop->transposes ? (GrayBox){to.top, to.left, to.bottom, to.right} : to;
  return to.left < to.right && to.top < to.bottom;
}

static void process(const void *data, const GrayCall *call) {
  const Plan *plan = data;
  GrayCrop crop = plan->crop;
  if (!plan->common.footprint.whole_frame) /* it may be a band */
    crop.region.bottom = call->inputs->height;
  if (plan->common.keeps_pixels)
    gray_copy_plane(call->runner, call->inputs, call->output);
  else
    gray_kernels(call->runner, call->inputs)->crop(call->runner, call->inputs, call->output, crop);
}

const GrayOperation gray_crop_operation = {
    .name = "crop",
    .title = "Gray crop",
    .summary = "Cuts a region out of gray video, and flips or turns it",
    .parameters = parameters,
    .settings_size = sizeof(Settings),
    .plan_size = sizeof(Plan),
    .output_size = output_size,
    .prepare = prepare,
    .move_box = move_box,
    .process = process,
};
