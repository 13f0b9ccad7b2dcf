/* graywarp, against positions and weights in real numbers. */
#include "tests/support/rig.h"

#include <math.h>

typedef struct {
  double matrix[9]; /* from the output to the source, or to the lens */
  double camera[4], k[12];
  bool replicates;
} Model;

static double random_real(double least, double most) {
  return least + (most - least) * random_between(0, 1000000) / 1000000;
}

static void find_source(const Model *model, int column, int row, double at[static 2]) {
  const double *m = model->matrix;
  const double *k = model->k;
  const double w = m[6] * column + m[7] * row + m[8];
  const double x = at[0] = (m[0] * column + m[1] * row + m[2]) / w;
  const double y = at[1] = (m[3] * column + m[4] * row + m[5]) / w;
  if (model->camera[0] == 0)
    return;
  const double r = x * x + y * y;
  const double gain = (1 + k[0] * r + k[1] * r * r + k[4] * r * r * r) /
                      (1 + k[5] * r + k[6] * r * r + k[7] * r * r * r);
  at[0] = x * gain + 2 * k[2] * x * y + k[3] * (r + 2 * x * x) + k[8] * r + k[9] * r * r;
  at[1] = y * gain + k[2] * (r + 2 * y * y) + 2 * k[3] * x * y + k[10] * r + k[11] * r * r;
  for (int axis = 0; axis < 2; axis++)
    at[axis] = at[axis] * model->camera[axis] + model->camera[2 + axis];
}

/* Each pixel must be what a position within `distance` along each axis could give. */
static void assert_warped(const char *description, const Image *image, const Model *model,
                          double distance) {
  g_autoptr(Image) result = run_once(description, image);
  EACH_PIXEL (result, column, row) {
    double at[2];
    find_source(model, column, row, at);
    if (!isfinite(at[0] + at[1]))
      continue;
    const double x = CLAMP(at[0], -2, image->width + 1);
    const double y = CLAMP(at[1], -2, image->height + 1);
    double level = 0;
    for (int j = (int)floor(y); j <= (int)floor(y) + 1; j++)
      for (int i = (int)floor(x); i <= (int)floor(x) + 1; i++)
        if (model->replicates || (i >= 0 && j >= 0 && i < image->width && j < image->height))
          level += (1 - fabs(x - i)) * (1 - fabs(y - j)) * image_beyond(image, i, j, false);
    if (fabs(AT(result, column, row) - level) > 0.5 + distance * image_maximum(image) * 2)
      fail("%s, %dx%d: pixel %d,%d is %d, not %f", description, image->width, image->height, column,
           row, AT(result, column, row), level);
  }
  if (testing_cuda()) {
    g_autoptr(GString) on_cpu = g_string_new(description);
    g_string_replace(on_cpu, "@", "backend=cpu n-threads=3", 0);
    g_autoptr(Image) expected = run_once(on_cpu->str, image);
    assert_images_equal(result, expected, description);
  }
}

static void append_numbers(GString *text, const char *name, const double *numbers, int count) {
  g_string_append_printf(text, " %s=", name);
  for (int i = 0; i < count; i++)
    g_string_append_printf(text, "%s%.17g", i ? "," : "", numbers[i]);
}

static void check(const Image *image, Model model, const char *settings, double distance) {
  model.replicates = random_between(0, 1);
  g_autofree char *description =
      g_strdup_printf("graywarp @ %s border=%s ! capsfilter caps=video/x-raw,format=%s", settings,
                      model.replicates ? "replicate" : "zero",
                      gst_video_format_to_string(
                          image->format == GRAY8 ? GRAY8 : gray_formats[random_between(1, 2)]));
  assert_warped(description, image, &model, distance);
}

static Image *random_frame(void) {
  const bool is_small = random_between(0, 3) == 0;
  return image_noise(random_format(), is_small ? random_size(100) : random_between(60, 330),
                     is_small ? random_size(100) : random_between(60, 200));
}

static const double rounding = 0.6 / 65536; /* an affine position's only error */

TEST(angles_and_scales) {
  for (int i = 0; i < test_cases(40); i++) {
    g_autoptr(Image) image = random_frame();
    const double angle = random_real(-400, 400);
    const double scale = i % 2 ? 1 : exp(random_real(-2, 2));
    const int width = i % 3 ? image->width : random_size(200);
    const int height = i % 3 ? image->height : random_size(200);
    const double c = cos(angle * G_PI / 180) / scale;
    const double s = sin(angle * G_PI / 180) / scale;
    const Model model = {{c, s, (image->width - 1 - c * (width - 1) - s * (height - 1)) / 2, -s, c,
                          (image->height - 1 + s * (width - 1) - c * (height - 1)) / 2, 0, 0, 1}};
    g_autofree char *settings =
        g_strdup_printf("angle=%.17g scale=%.17g size=%dx%d", angle, scale, width, height);
    check(image, model, settings, rounding);
  }
}

/* Some have their horizon in the frame. */
TEST(matrices) {
  for (int i = 0; i < test_cases(40); i++) {
    g_autoptr(Image) image = random_frame();
    const double tilt = i % 4 ? pow(10, random_real(-4, -1.5)) : 0;
    const Model model = {{random_real(0.5, 2), random_real(-0.4, 0.4), random_real(-40, 40),
                          random_real(-0.4, 0.4), random_real(0.5, 2), random_real(-40, 40),
                          random_real(-tilt, tilt), random_real(-tilt, tilt), 1}};
    g_autoptr(GString) settings = g_string_new("inverse=true");
    append_numbers(settings, "matrix", model.matrix, i % 8 ? 9 : 6);
    check(image, model, settings->str, i % 4 ? 0.002 : rounding);
  }
}

/* Some fold the picture over, and some have poles. */
TEST(lenses) {
  for (int i = 0; i < test_cases(40); i++) {
    g_autoptr(Image) image = random_frame();
    const double focus = random_real(40, 500);
    const int terms = (int[]){4, 5, 8, 12}[i % 4];
    Model model = {.camera = {focus, focus * random_real(0.9, 1.1), random_real(0, image->width),
                              random_real(0, image->height)}};
    for (int term = 0; term < terms; term++)
      model.k[term] = random_real(-0.4, 0.4) / (term == 2 || term == 3 || term > 7 ? 40 : 1);
    double to[4];
    for (int n = 0; n < 4; n++)
      to[n] = model.camera[n] * (i % 3 ? 1 : random_real(0.7, 1.3));
    memcpy(model.matrix,
           (double[]){1 / to[0], 0, -to[2] / to[0], 0, 1 / to[1], -to[3] / to[1], 0, 0, 1},
           sizeof model.matrix);
    g_autoptr(GString) settings = g_string_new(NULL);
    append_numbers(settings, "camera", model.camera, 4);
    append_numbers(settings, "distortion", model.k, terms);
    if (i % 3 == 0)
      append_numbers(settings, "new-camera", to, 4);
    check(image, model, settings->str, 0.002);
  }
}

TEST(longest_sides) {
  g_autoptr(Image) wide = image_noise(GRAY16_LE, 65536, 2);
  g_autoptr(Image) tall = image_noise(GRAY16_LE, 2, 65536);
  check(wide, (Model){{0.99999, 0, 0.7, 0, 1, 0.2, 0, 0, 1}},
        "inverse=true matrix=0.99999,0,0.7,0,1,0.2", 3 * rounding);
  check(wide, (Model){{7, 0, 65000.3, 0, 1, 0, 1e-9, 0, 1}},
        "inverse=true matrix=7,0,65000.3,0,1,0,1e-9,0,1 size=99,3", 0.002);
  check(tall, (Model){{1, 0, 0, 0, 7, 65000.3, 0, 0, 1}},
        "inverse=true matrix=1,0,0,0,7,65000.3 size=3,99", rounding);
}

TEST(extreme_matrices_give_the_border) {
  assert_text_result("graywarp @ matrix=1,0,1e30,0,1,0", GRAY8, "1 2 / 3 4", "0 0 / 0 0");
  assert_text_result("graywarp @ matrix=1,0,-1e12,0,1,0 border=replicate", GRAY8, "1 2 / 3 4",
                     "2 2 / 4 4");
  assert_text_result("graywarp @ matrix=1e-20,0,0,0,1e-20,0", GRAY8, "1 2 / 3 4", "1 0 / 0 0");
}

TEST(whole_moves_are_exact_and_halves_round_up) {
  assert_text_result("graywarp @ angle=90", GRAY16_BE, "1 65535 / 3 4", "3 1 / 4 65535");
  assert_text_result("graywarp @ angle=-90 size=1,3", GRAY16_LE, "1 65535 3", "3 / 65535 / 1");
  assert_text_result("graywarp @ angle=360", GRAY8, "1 2 3", "1 2 3");
  assert_text_result("graywarp @ matrix=1,0,1,0,1,0", GRAY8, "1 2 3", "0 1 2");
  assert_text_result("graywarp @ matrix=-2,0,-1,0,-2,0,0,0,-2", GRAY8, "1 2 255", "1 2 129");
}

TEST(a_white_frame_stays_white) {
  g_autoptr(Image) white = image_flat(GRAY16_LE, 150, 90, 65535);
  assert_result("graywarp @ angle=17 border=replicate", white, white);
  assert_result("graywarp @ camera=99,99,70,40 distortion=0.3,0.1,0,0 border=replicate", white,
                white);
}

TEST(numbers_may_be_typed_as_numpy_prints_them) {
  g_autoptr(Image) image = image_noise(GRAY8, 40, 30);
  g_autoptr(Image) expected =
      run_once("graywarp @ camera=50,51,20,15 distortion=-0.2,0.1,0,0", image);
  g_autoptr(Rig) rig = rig_new("graywarp @");
  g_object_set(rig->element, "camera", "[[50.  0. 20.]\n [ 0. 51. 15.]\n [ 0.  0.  1.]]",
               "distortion", " array([[-2.e-01], [ 0.1], [0], [0], [0]]) ", NULL);
  g_autoptr(Image) actual = rig_run(rig, image, PACK_DEFAULT);
  assert_images_equal(actual, expected, "NumPy's text");
}

TEST(boxes_are_dropped_once_pixels_move) {
  g_autoptr(Image) image = image_noise(GRAY8, 40, 30);
  g_autoptr(Rig) rig = rig_new("graywarp @");
  rig_set_caps(rig, image);
  for (int angle = 0; angle < 2; angle++) {
    g_object_set(rig->element, "angle", (double)angle, NULL);
    GstBuffer *input = image_pack(image, PACK_DEFAULT);
    gst_buffer_add_video_region_of_interest_meta(input, "part", 2, 9, 10, 4);
    g_autoptr(GstBuffer) output = gst_harness_push_and_pull(rig->harness, input);
    fail_unless(gst_buffer_get_n_meta(output, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE) ==
                !angle);
  }
}

TEST(bad_settings_are_named) {
  static const char *const cases[][2] = {
      {"matrix=1,0,0,1", "has 4 numbers"},
      {"matrix=1,0/0,1/5,5", "rows of 3"},
      {"matrix=1,2,0,2,4,0", "no inverse"},
      {"matrix=1,0,0,0,one,0", "\"one\" is not a number"},
      {"matrix=1,0,0,0,nan,0", "not a number"},
      {"method=matrix", "needs 6 or 9"},
      {"angle=3 matrix=1,0,0,0,1,0", "different choices"},
      {"camera=9,9,4,4", "needs both"},
      {"distortion=0.1,0,0,0", "needs both"},
      {"camera=0,9,4,4 distortion=0.1,0,0,0", "above 0"},
      {"camera=9,0,0,0,9,0,4,4,1 distortion=0.1,0,0,0", "fx,0,cx"},
      {"camera=9,9,4,4 distortion=0.1,0,0", "has 3 numbers"},
      {"camera=9,9,4,4 distortion=0,0,0,0,0,0,0,0,0,0,0,0,0.1,0", "tilted"},
      {"size=640", "width,height"},
      {"size=65536x65536", "past the limits"},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autofree char *element = g_strconcat("graywarp @ ", cases[i][0], NULL);
    assert_refused(element, cases[i][1]);
  }
}
