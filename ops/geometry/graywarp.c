/* graywarp: turns by any angle, applies an affine or perspective matrix, or undoes a lens. */
#include "core/limits.h"
#include "io/numbers.h"
#include "ops/geometry/fit.h"
#include "ops/kernels.h"
#include "ops/operations.h"

#include <glib.h>
#include <math.h>
#include <string.h>

enum { METHOD_ROTATE, METHOD_MATRIX, METHOD_UNDISTORT };
enum { BORDER_ZERO, BORDER_REPLICATE };

static const GrayOption methods[] = {
    [METHOD_ROTATE] = {"rotate", "By angle and scale, about the centre"},
    [METHOD_MATRIX] = {"matrix", "OpenCV's warpAffine or warpPerspective"},
    [METHOD_UNDISTORT] = {"undistort", "OpenCV's undistort"},
    {0},
};

static const GrayOption borders[] = {
    [BORDER_ZERO] = {"zero", "Black"},
    [BORDER_REPLICATE] = {"replicate", "The nearest pixel"},
    {0},
};

typedef struct {
  GraySettings common;
  int method, border;
  double angle, scale;
  char *matrix, *camera, *distortion, *new_camera, *size;
  bool inverse;
} Settings;

/* Texts. Each reader accepts NULL, and then leaves its result alone. */

/* The inverse but for its scale, which a projective matrix does not need. */
static void find_adjugate(double from[3][3], double to[3][3]) {
  for (int i = 0; i < 3; i++)
    for (int j = 0; j < 3; j++)
      to[j][i] = from[(i + 1) % 3][(j + 1) % 3] * from[(i + 2) % 3][(j + 2) % 3] -
                 from[(i + 1) % 3][(j + 2) % 3] * from[(i + 2) % 3][(j + 1) % 3];
}

/* Whether the determinant is lost in the rounding of its terms. */
static bool is_singular(double m[3][3]) {
  double determinant = 0;
  double size = 0;
  for (int i = 0; i < 3; i++) {
    const double even = m[0][i] * m[1][(i + 1) % 3] * m[2][(i + 2) % 3];
    const double odd = m[0][i] * m[1][(i + 2) % 3] * m[2][(i + 1) % 3];
    determinant += even - odd;
    size += fabs(even) + fabs(odd);
  }
  return !(fabs(determinant) > 1e-14 * size);
}

static bool read_matrix(const char *text, double matrix[3][3], GrayError *error) {
  GrayNumbers numbers;
  if (!text || !gray_numbers_parse("matrix", text, &numbers, error))
    return !text;
  if ((numbers.count != 6 && numbers.count != 9) || (numbers.columns && numbers.columns != 3))
    return gray_fail(error, GRAY_ERROR_SETTINGS,
                     "matrix is invalid: it has %d numbers, and needs 2 or 3 rows of 3, such as "
                     "1,0,20;0,1,-5",
                     numbers.count);
  if (numbers.count == 6)
    numbers.at[8] = 1;
  memcpy(matrix, numbers.at, sizeof(double[3][3]));
  return !is_singular(matrix) ||
         gray_fail(error, GRAY_ERROR_SETTINGS,
                   "matrix is invalid: it has no inverse, so it flattens the picture to a line");
}

static bool read_camera(const char *name, const char *text, GrayCamera *camera, GrayError *error) {
  GrayNumbers numbers;
  if (!text || !gray_numbers_parse(name, text, &numbers, error))
    return !text;
  const double *at = numbers.at;
  if (numbers.count == 4)
    *camera = (GrayCamera){at[0], at[1], at[2], at[3]};
  else if (numbers.count == 9 && at[1] == 0 && at[3] == 0 && at[6] == 0 && at[7] == 0 && at[8] == 1)
    *camera = (GrayCamera){at[0], at[4], at[2], at[5]};
  else
    return gray_fail(error, GRAY_ERROR_SETTINGS,
                     "%s is invalid: write fx,fy,cx,cy in pixels, or the matrix "
                     "fx,0,cx;0,fy,cy;0,0,1",
                     name);
  return (camera->fx > 0 && camera->fy > 0) ||
         gray_fail(error, GRAY_ERROR_SETTINGS,
                   "%s is invalid: the focal lengths fx and fy must be above 0", name);
}

static bool read_distortion(const char *text, double terms[GRAY_LENS_TERMS], GrayError *error) {
  GrayNumbers numbers;
  if (!text || !gray_numbers_parse("distortion", text, &numbers, error))
    return !text;
  const int count = numbers.count;
  if (count != 4 && count != 5 && count != 8 && count != 12 && count != 14)
    return gray_fail(error, GRAY_ERROR_SETTINGS,
                     "distortion is invalid: it has %d numbers, and needs the first 4, 5, 8 or 12 "
                     "of k1,k2,p1,p2,k3,k4,k5,k6,s1,s2,s3,s4",
                     count);
  memcpy(terms, numbers.at, sizeof(double[GRAY_LENS_TERMS]));
  return (numbers.at[12] == 0 && numbers.at[13] == 0) ||
         gray_fail(error, GRAY_ERROR_SETTINGS,
                   "distortion is invalid: its last two numbers are for a tilted sensor, and must "
                   "be 0. Calibrate without CALIB_TILTED_MODEL");
}

static bool is_side(double number) {
  return number >= 1 && number <= GRAY_MAX_SIDE && number == floor(number);
}

static bool read_size(const char *text, GraySize *size, GrayError *error) {
  if (!text)
    return true;
  g_autofree char *listed = g_strdelimit(g_strdup(text), "xX", ',');
  GrayNumbers numbers;
  if (!gray_numbers_parse("size", listed, &numbers, &(GrayError){}) || numbers.count != 2 ||
      !is_side(numbers.at[0]) || !is_side(numbers.at[1]))
    return gray_fail(error, GRAY_ERROR_SETTINGS,
                     "size is invalid: write width,height in whole pixels from 1 to %d, such as "
                     "640,480",
                     GRAY_MAX_SIDE);
  *size = (GraySize){(int)numbers.at[0], (int)numbers.at[1]};
  const GrayPlane frame = gray_plane(NULL, 0, size->width, size->height, GRAY_U8);
  GrayError cause = {};
  return gray_check_size(&frame, &cause) ||
         gray_fail(error, GRAY_ERROR_SETTINGS, "size is invalid: %s", cause.message);
}

static bool validate_matrix(const GrayValue *value, GrayError *error) {
  return read_matrix(value->text, (double[3][3]){}, error);
}

static bool validate_camera(const GrayValue *value, GrayError *error) {
  return read_camera("camera", value->text, &(GrayCamera){}, error);
}

static bool validate_new_camera(const GrayValue *value, GrayError *error) {
  return read_camera("new-camera", value->text, &(GrayCamera){}, error);
}

static bool validate_distortion(const GrayValue *value, GrayError *error) {
  return read_distortion(value->text, (double[GRAY_LENS_TERMS]){}, error);
}

static bool validate_size(const GrayValue *value, GrayError *error) {
  return read_size(value->text, &(GraySize){}, error);
}

static const GrayParameter parameters[] = {
    {"method", "What moves the pixels", GRAY_CHOICE(method, methods)},
    {"angle", "Degrees clockwise", GRAY_REAL(angle, 0, -3600, 3600),
     GRAY_IMPLIES("method", METHOD_ROTATE)},
    {"scale", "How much the picture is enlarged", GRAY_REAL(scale, 1, 0.001, 1000),
     GRAY_IMPLIES("method", METHOD_ROTATE)},
    {"matrix", "6 or 9 numbers, row by row, that take a point of the input to the output",
     GRAY_TEXT(matrix), .validate = validate_matrix, GRAY_IMPLIES("method", METHOD_MATRIX)},
    {"inverse", "The matrix takes a point of the output to the input", GRAY_FLAG(inverse, false),
     GRAY_USED_BY("method", GRAY_BIT(METHOD_MATRIX))},
    {"camera", "fx,fy,cx,cy in pixels, or OpenCV's 3x3 camera matrix", GRAY_TEXT(camera),
     .validate = validate_camera, GRAY_IMPLIES("method", METHOD_UNDISTORT)},
    {"distortion", "k1,k2,p1,p2, and optionally k3, k4 to k6 and s1 to s4, as in OpenCV",
     GRAY_TEXT(distortion), .validate = validate_distortion,
     GRAY_IMPLIES("method", METHOD_UNDISTORT)},
    {"new-camera", "The camera that the output seems to come from. Unset, it is the same one",
     GRAY_TEXT(new_camera), .validate = validate_new_camera,
     GRAY_IMPLIES("method", METHOD_UNDISTORT)},
    {"size", "width,height of the output. Unset, it is the input's", GRAY_TEXT(size),
     .validate = validate_size},
    {"border", "What lies outside the input", GRAY_CHOICE(border, borders)},
    {0},
};

static bool check(const void *given, GrayError *error) {
  const Settings *settings = given;
  if (settings->method == METHOD_MATRIX && !settings->matrix)
    return gray_fail(error, GRAY_ERROR_CONFLICT, "method=matrix needs 6 or 9 numbers in matrix");
  return settings->method != METHOD_UNDISTORT ||
         (settings->camera && (settings->distortion || settings->new_camera)) ||
         gray_fail(error, GRAY_ERROR_CONFLICT,
                   "undoing a lens needs both camera=fx,fy,cx,cy and distortion=k1,k2,p1,p2");
}

static GraySize output_size(const void *settings, const GraySetup *setup) {
  GraySize size = {setup->inputs->width, setup->inputs->height, .is_whole = true};
  read_size(((const Settings *)settings)->size, &size, &(GrayError){});
  return size;
}

/* Plans. The texts are valid by now. */

static GrayRealWarp rotation_of(const Settings *settings, const GraySetup *setup) {
  const double radians = remainder(settings->angle, 360) * (G_PI / 180);
  const double c = cos(radians) / settings->scale;
  const double s = sin(radians) / settings->scale;
  const double x = (setup->output.width - 1) / 2.0;
  const double y = (setup->output.height - 1) / 2.0;
  return (GrayRealWarp){{{c, s, (setup->inputs->width - 1) / 2.0 - c * x - s * y},
                         {-s, c, (setup->inputs->height - 1) / 2.0 + s * x - c * y},
                         {0, 0, 1}}};
}

static GrayRealWarp projection_of(const Settings *settings) {
  GrayRealWarp real = {};
  double given[3][3] = {};
  read_matrix(settings->matrix, settings->inverse ? real.matrix : given, &(GrayError){});
  if (!settings->inverse)
    find_adjugate(given, real.matrix);
  return real;
}

static GrayRealWarp lens_of(const Settings *settings) {
  GrayCamera camera = {1, 1};
  read_camera("camera", settings->camera, &camera, &(GrayError){});
  GrayCamera to = camera;
  read_camera("new-camera", settings->new_camera, &to, &(GrayError){});
  GrayRealWarp real = {{{1 / to.fx, 0, -to.cx / to.fx}, {0, 1 / to.fy, -to.cy / to.fy}, {0, 0, 1}},
                       .has_lens = true,
                       .camera = camera};
  read_distortion(settings->distortion, real.distortion, &(GrayError){});
  return real;
}

typedef struct {
  GrayPlan common;
  GrayWarp warp;
  GrayTable tiles;
} Plan;

static bool prepare(void *result, const void *given, const GraySetup *setup, GrayError *error) {
  Plan *plan = result;
  const Settings *settings = given;
  const GrayRealWarp real = settings->method == METHOD_ROTATE   ? rotation_of(settings, setup)
                            : settings->method == METHOD_MATRIX ? projection_of(settings)
                                                                : lens_of(settings);
  if (!gray_warp_fit(&real, setup->inputs, &setup->output, settings->border == BORDER_REPLICATE,
                     &plan->warp, &plan->tiles, error))
    return false;
  if (gray_warp_is_identity(&plan->warp) && gray_same_size(setup->inputs, &setup->output)) {
    plan->common.keeps_pixels = plan->common.is_idle = true;
    return true;
  }
  plan->common.moves_pixels = true;
  plan->common.footprint = gray_square_footprint(2 * GRAY_MAX_SIDE);
  plan->common.footprint.whole_frame = true;
  return true;
}

static void clear(void *plan) {
  gray_table_clear(&((Plan *)plan)->tiles);
}

static void process(const void *data, const GrayCall *call) {
  const Plan *plan = data;
  GrayRunner *runner = call->runner;
  GrayWarp warp = plan->warp;
  if (plan->common.keeps_pixels) {
    gray_copy_plane(runner, call->inputs, call->output);
    return;
  }
  if (plan->tiles.data)
    warp.tiles = gray_table_for_kernels(runner, &plan->tiles);
  if (warp.tiles || !plan->tiles.data)
    gray_kernels(runner, call->inputs)->warp(runner, call->inputs, call->output, &warp);
}

const GrayOperation gray_warp_operation = {
    .name = "warp",
    .title = "Gray warp",
    .summary = "Turns gray video by any angle, applies a matrix to it, or undoes a lens",
    .parameters = parameters,
    .settings_size = sizeof(Settings),
    .plan_size = sizeof(Plan),
    .check = check,
    .output_size = output_size,
    .prepare = prepare,
    .clear = clear,
    .process = process,
};
