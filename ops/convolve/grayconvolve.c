/* grayconvolve: a user's matrix, gradients, differences of Gaussians and edges. */
#include "ops/kernels.h"
#include "ops/operations.h"

enum { MATRIX, SOBEL, LAPLACIAN, DOG, UNSHARP, CANNY };
enum {
  SIGNED = GRAY_BIT(MATRIX) | GRAY_BIT(LAPLACIAN) | GRAY_BIT(DOG),
  SCALED = SIGNED | GRAY_BIT(SOBEL),
  LARGEST_SIGMA = GRAY_MAX_BELL_RADIUS / 4,
  STEEPEST = 8 * UINT16_MAX, /* no gradient is above it */
};

static const GrayOption methods[] = {
    [MATRIX] = {"matrix", "The taps of matrix, as OpenCV's filter2D"},
    [SOBEL] = {"sobel", "The length of the 3x3 Sobel gradient"},
    [LAPLACIAN] = {"laplacian", "The four neighbours, less four times the pixel"},
    [DOG] = {"dog", "The Gaussian of sigma less that of sigma2"},
    [UNSHARP] = {"unsharp", "The pixel, plus amount times its excess over the Gaussian of sigma"},
    [CANNY] = {"canny", "White on the edges that OpenCV's Canny finds"},
    {0},
};

typedef struct {
  GraySettings common;
  int method;
  char *matrix;
  double divisor, scale, offset;
  bool absolute;
  double sigma, sigma2, amount;
  int low, high;
} Settings;

static bool validate_matrix(const GrayValue *value, GrayError *error) {
  GrayMatrix matrix = {};
  const bool valid = !value->text || gray_matrix_parse(&matrix, value->text, 1, 0, error);
  gray_matrix_clear(&matrix);
  return valid;
}

static const GrayParameter parameters[] = {
    {"method", "The filter", GRAY_CHOICE(method, methods), .initial = SOBEL},
    {"matrix", "Rows of taps, such as 0,-1,0/-1,5,-1/0,-1,0. At most 63 each way",
     GRAY_TEXT(matrix), GRAY_IMPLIES("method", MATRIX), .validate = validate_matrix},
    {"divisor", "Divides the matrix. 0 is the sum of its taps, or 1 if that is 0",
     GRAY_REAL(divisor, 0, -65535, INT32_MAX), GRAY_IMPLIES("method", MATRIX)},
    {"scale", "Multiplies the result", GRAY_REAL(scale, 1, -65535, 65535),
     GRAY_USED_BY("method", SCALED)},
    {"absolute", "Drop the scaled result's sign", GRAY_FLAG(absolute, false),
     GRAY_USED_BY("method", SIGNED)},
    {"offset", "Is added last", GRAY_REAL(offset, 0, -65535, 65535),
     GRAY_USED_BY("method", SCALED)},
    {"sigma", "The first Gaussian's standard deviation. 0 is no blur",
     GRAY_REAL(sigma, 1, 0, LARGEST_SIGMA),
     GRAY_USED_BY("method", GRAY_BIT(DOG) | GRAY_BIT(UNSHARP)), .needs_selector = true},
    {"sigma2", "That of the Gaussian that is subtracted. 0 is 1.6 times sigma",
     GRAY_REAL(sigma2, 0, 0, LARGEST_SIGMA), GRAY_IMPLIES("method", DOG)},
    {"amount", "The strength of sharpening", GRAY_REAL(amount, 1, 0, 100),
     GRAY_IMPLIES("method", UNSHARP)},
    {"low", "An edge continues while |gx| + |gy| is above this. -1 is half of high",
     GRAY_INT(low, -1, -1, STEEPEST), GRAY_IMPLIES("method", CANNY)},
    {"high", "An edge starts above this. -1 is twice low, or 0.4 of white if both are -1",
     GRAY_INT(high, -1, -1, STEEPEST), GRAY_IMPLIES("method", CANNY)},
    GRAY_BIT_DEPTH_PARAMETER(),
    {0},
};

static double second_sigma(const Settings *settings) {
  return settings->sigma2 > 0 ? settings->sigma2 : 1.6 * settings->sigma;
}

static bool check(const void *given, GrayError *error) {
  const Settings *settings = given;
  if (settings->method == MATRIX && !settings->matrix)
    return gray_fail(error, GRAY_ERROR_CONFLICT,
                     "method=matrix needs a matrix, such as matrix=1,2,1/2,4,2/1,2,1");
  if (settings->method == DOG && second_sigma(settings) > LARGEST_SIGMA)
    return gray_fail(error, GRAY_ERROR_CONFLICT,
                     "sigma is too large: sigma2 would be 1.6 times it, and the most is %d",
                     LARGEST_SIGMA);
  if (settings->method == CANNY && settings->high >= 0 && settings->low > settings->high)
    return gray_fail(error, GRAY_ERROR_CONFLICT, "low=%d is above high=%d", settings->low,
                     settings->high);
  return true;
}

typedef struct {
  GrayPlan common;
  int method;
  GrayResponse response;
  GrayMatrix matrix;
  GrayDifference difference;
  GrayCanny canny;
} Plan;

static bool prepare_matrix(Plan *plan, const Settings *settings, const GraySetup *setup,
                           GrayError *error) {
  if (!gray_matrix_parse(&plan->matrix, settings->matrix, settings->divisor,
                         gray_maximum(setup->inputs), error))
    return false;
  /* An even side reaches less far forwards, except where it is mirrored. */
  const int across = plan->matrix.width / 2;
  const int down = plan->matrix.height / 2;
  plan->common.footprint = (GrayFootprint){across, across, down, down};
  return true;
}

static void prepare_difference(Plan *plan, double sigma, double sigma2, float kept) {
  plan->difference = (GrayDifference){{gray_bell_of(sigma), gray_bell_of(sigma2)}, kept};
  plan->common.footprint = gray_square_footprint(2 * gray_difference_radius(&plan->difference) + 1);
}

static void prepare_canny(Plan *plan, const Settings *settings, int white) {
  const int high = settings->high >= 0  ? settings->high
                   : settings->low >= 0 ? 2 * settings->low
                                        : 2 * white / 5;
  const int low = settings->low >= 0 ? settings->low : high / 2;
  plan->canny = (GrayCanny){low, high, white};
  plan->common.footprint = gray_square_footprint(2 * GRAY_MAX_SIDE);
  plan->common.footprint.whole_frame = true;
}

static bool prepare(void *result, const void *given, const GraySetup *setup, GrayError *error) {
  const Settings *settings = given;
  const int white = gray_written_level(-1, setup);
  Plan *plan = result;
  plan->method = settings->method;
  plan->response = (GrayResponse){(float)settings->scale, (float)(settings->offset + 0.5),
                                  (float)white, settings->absolute};
  switch (plan->method) {
  case MATRIX:
    return prepare_matrix(plan, settings, setup, error);
  case DOG:
    prepare_difference(plan, settings->sigma, second_sigma(settings), 0);
    break;
  case UNSHARP:
    plan->response = (GrayResponse){(float)settings->amount, 0.5F, (float)white};
    prepare_difference(plan, 0, settings->sigma, 1);
    break;
  case CANNY:
    prepare_canny(plan, settings, white);
    break;
  default:
    plan->common.footprint = gray_square_footprint(3);
  }
  return true;
}

static void clear(void *plan) {
  gray_matrix_clear(&((Plan *)plan)->matrix);
}

static void find_edges(GrayCanny canny, const GrayCall *call) {
  if (gray_seeded_scratch(call->runner, call->inputs, true, &canny.ridges))
    gray_kernels(call->runner, call->inputs)
        ->canny(call->runner, call->inputs, call->output, &canny);
}

static void process(const void *data, const GrayCall *call) {
  const Plan *plan = data;
  const GrayKernels *run = gray_kernels(call->runner, call->inputs);
  if (plan->method == MATRIX)
    run->matrix(call->runner, call->inputs, call->output, &plan->matrix, plan->response);
  else if (plan->method == SOBEL)
    run->sobel(call->runner, call->inputs, call->output, plan->response);
  else if (plan->method == LAPLACIAN)
    run->laplacian(call->runner, call->inputs, call->output, plan->response);
  else if (plan->method == CANNY)
    find_edges(plan->canny, call);
  else
    run->difference(call->runner, call->inputs, call->output, &plan->difference, plan->response);
}

const GrayOperation gray_convolve_operation = {
    .name = "convolve",
    .title = "Gray convolution",
    .summary = "Filters gray video with a matrix, sharpens it, or finds its gradients and edges",
    .parameters = parameters,
    .settings_size = sizeof(Settings),
    .plan_size = sizeof(Plan),
    .check = check,
    .prepare = prepare,
    .clear = clear,
    .process = process,
};
