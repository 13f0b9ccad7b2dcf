/* grayalign: measures how far each frame's content has moved, and moves it back. */
#include "core/stage.h"
#include "io/files.h"
#include "ops/align/drift.h"
#include "ops/kernels.h"
#include "ops/operations.h"

enum { FROM_FIRST, FROM_PREVIOUS, FROM_IMAGE };
enum { BORDER_ZERO, BORDER_REPLICATE };

static const GrayOption references[] = {
    [FROM_FIRST] = {"first", "The first frame since the start, a flush or new caps"},
    [FROM_PREVIOUS] = {"previous", "The frame before, for a scene that changes or travels"},
    [FROM_IMAGE] = {"image", "The picture in image"},
    {0},
};

static const GrayOption borders[] = {
    [BORDER_ZERO] = {"zero", "Black"},
    [BORDER_REPLICATE] = {"replicate", "The nearest pixel"},
    {0},
};

static const GrayOption statuses[] = {
    [GRAY_ALIGN_OK] = {"ok"},
    [GRAY_ALIGN_FEATURELESS] = {"featureless"},
    [GRAY_ALIGN_UNCERTAIN] = {"uncertain"},
    [GRAY_ALIGN_OUT_OF_RANGE] = {"out-of-range"},
    {0},
};

typedef struct {
  GraySettings common;
  int reference, range, border;
  GrayFile *image;
  double least_score;
  bool correct;
} Settings;

static const GrayParameter parameters[] = {
    {"reference", "What shifts are measured from", GRAY_CHOICE(reference, references)},
    {"image", "A PNG or TIFF of the frame's size to measure from. A stack is averaged",
     GRAY_FILE(image, gray_mean_picture_file), GRAY_IMPLIES("reference", FROM_IMAGE)},
    {"range", "The largest shift along each axis, in pixels", GRAY_INT(range, 32, 1, 256)},
    {"min-score", "A match with a lower score is uncertain", GRAY_REAL(least_score, 0.25, 0, 1)},
    {"correct", "Move the frame back, by total-x and total-y", GRAY_FLAG(correct, true)},
    {"border", "What a moved frame shows where it has no pixels", GRAY_CHOICE(border, borders)},
    GRAY_RESULTS_PARAMETERS,
    {0},
};

static const GrayResultColumn columns[] = {
    {"dx", "How far the content has moved to the right of the reference", GRAY_RESULT_REAL},
    {"dy", "How far it has moved down", GRAY_RESULT_REAL},
    {"total-x", "dx, but under reference=previous since the first frame", GRAY_RESULT_REAL},
    {"total-y", "The same for dy", GRAY_RESULT_REAL},
    {"score", "The correlation with the reference, up to 1", GRAY_RESULT_REAL},
    {"uncertainty", "The standard deviation that noise gives the shift, in pixels",
     GRAY_RESULT_REAL},
    {"status", "Unless it is ok, the frame is taken to be where the last one was",
     GRAY_RESULT_OPTION, statuses},
    {0},
};

static bool check(const void *given, GrayError *error) {
  const Settings *settings = given;
  return settings->reference != FROM_IMAGE || settings->image ||
         gray_fail(error, GRAY_ERROR_CONFLICT, "reference=image needs a file in image");
}

/* What the reference on the runner was made from. */
typedef struct {
  int reference;
  uint64_t picture;
} Source;

typedef struct {
  GrayPlan common;
  GrayDriftRule rule;
  Source source, *held;
  GrayTable levels; /* of the image */
  bool replicates;
} Plan;

static GrayPlane image_plane(const void *levels, int width, int height) {
  return gray_plane((void *)levels, (ptrdiff_t)gray_round_up((size_t)width * sizeof(uint16_t), 16),
                    width, height, GRAY_U16);
}

/* Gain and offset do not count, so the picture is stretched over 16 bits whatever its unit. */
static bool stretch_image(Plan *plan, const GrayPicture *picture, GrayError *error) {
  const size_t count = (size_t)picture->width * (size_t)picture->height;
  double least = picture->samples[0];
  double most = least;
  for (size_t i = 0; i < count; i++) {
    if (!isfinite(picture->samples[i]))
      return gray_fail(error, GRAY_ERROR_SETTINGS, "image has a sample that is not a number");
    least = MIN(least, picture->samples[i]);
    most = MAX(most, picture->samples[i]);
  }
  if (least == most)
    return gray_fail(error, GRAY_ERROR_SETTINGS, "image is blank, so nothing can be aligned to it");
  GrayPlane plane = image_plane(NULL, picture->width, picture->height);
  const size_t bytes = (size_t)plane.stride * (size_t)plane.height;
  plane.data = g_try_malloc0(bytes);
  if (!plane.data)
    return gray_fail(error, GRAY_ERROR_MEMORY, "out of host memory for image");
  const double gain = UINT16_MAX / (most - least);
  const float *sample = picture->samples;
  for (int y = 0; y < plane.height; y++)
    for (int x = 0; x < plane.width; x++)
      ((uint16_t *)gray_row(&plane, y))[x] = (uint16_t)((*sample++ - least) * gain + 0.5);
  plan->levels = gray_table_new(plane.data, bytes);
  return true;
}

static bool prepare(void *result, const void *given, const GraySetup *setup, GrayError *error) {
  const Settings *settings = given;
  const GrayPlane *frame = setup->inputs;
  Plan *plan = result;
  plan->common.footprint = gray_square_footprint(settings->correct ? 2 * GRAY_MAX_SIDE : 1);
  plan->common.footprint.whole_frame = plan->common.footprint.history = true;
  plan->common.keeps_pixels = !settings->correct;
  plan->common.moves_pixels = settings->correct;
  plan->rule = (GrayDriftRule){settings->range, (float)settings->least_score,
                               settings->reference == FROM_PREVIOUS};
  plan->replicates = settings->border == BORDER_REPLICATE;
  plan->source.reference = settings->reference;
  plan->held = setup->state;
  if (settings->reference != FROM_IMAGE)
    return true;
  const GrayPicture *picture = gray_picture_of(settings->image);
  if (picture->width != frame->width || picture->height != frame->height)
    return gray_fail(error, GRAY_ERROR_SETTINGS, "image=\"%s\" is %dx%d, and the frames are %dx%d",
                     settings->image->path ? settings->image->path : "(an array)", picture->width,
                     picture->height, frame->width, frame->height);
  plan->source.picture = picture->table.id;
  return stretch_image(plan, picture, error);
}

static void clear(void *plan) {
  gray_table_clear(&((Plan *)plan)->levels);
}

static void process(const void *data, const GrayCall *call) {
  const Plan *plan = data;
  GrayRunner *runner = call->runner;
  const GrayPlane *frame = call->inputs;
  const bool afresh = call->restarted || plan->held->reference != plan->source.reference ||
                      plan->held->picture != plan->source.picture;
  *plan->held = plan->source;
  const GrayPlane reference =
      afresh && plan->levels.data
          ? image_plane(gray_table_for_kernels(runner, &plan->levels), frame->width, frame->height)
          : *frame;
  const GrayDrift *drift =
      gray_measure_drift(runner, &plan->rule, frame, afresh ? &reference : NULL);
  if (!drift || !call->output || !call->output->data)
    return;
  if (plan->common.keeps_pixels)
    gray_copy_plane(runner, frame, call->output);
  else
    gray_kernels(runner, frame)
        ->align_move(runner, frame, call->output, &drift->total, plan->replicates);
}

static double in_pixels(long long shift) {
  return (double)shift / GRAY_ONE_PIXEL;
}

static void collect(const void *plan, GrayRunner *runner, GrayResults *results) {
  const GrayDrift *drift = gray_report_wait(runner);
  if (drift)
    gray_results_add(results,
                     (double[]){in_pixels(drift->shift.x), in_pixels(drift->shift.y),
                                in_pixels(drift->total.x), in_pixels(drift->total.y), drift->score,
                                drift->error, drift->status},
                     &runner->error);
}

/* Whoever only wants steady frames may never read a status. */
static void end(GrayStage *stage) {
  GrayRunner *runner = stage->setup.runner;
  if (!stage->plan || stage->plan->keeps_pixels || stage->restarted)
    return;
  runner->storage = &stage->storage;
  GrayTrack track;
  if (!gray_fetch_track(runner, &track) || track.missed == 0)
    return;
  GrayError warning = {};
  gray_fail(&warning, GRAY_ERROR_INPUT,
            "%llu of %llu frames could not be aligned: their status says why", track.missed,
            track.frames);
  stage->warn(stage->owner, &warning, false);
}

const GrayOperation gray_align_operation = {
    .name = "align",
    .title = "Gray drift correction",
    .summary = "Measures each frame's shift from a reference, and moves the frame back",
    .parameters = parameters,
    .settings_size = sizeof(Settings),
    .plan_size = sizeof(Plan),
    .state_size = sizeof(Source),
    .columns = columns,
    .lists = true,
    .check = check,
    .prepare = prepare,
    .clear = clear,
    .process = process,
    .collect = collect,
    .end = end,
};
