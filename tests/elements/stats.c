/* graystats against the definitions, pixel by pixel. stats_conformance.py compares it with NumPy
 * and OpenCV. */
#include "tests/support/rig.h"

#include <math.h>

typedef struct {
  int x, y, width, height;
} Region;

#define EACH_IN(region, i, j)                                                                      \
  for (int j = (region).y; j < (region).y + (region).height; j++)                                  \
    for (int i = (region).x; i < (region).x + (region).width; i++)

typedef struct {
  int background, bits, bins;
  double scale, offset;
  bool focus, histogram, profiles;
} Choice;

static const Choice usual = {.scale = 1, .focus = true};

/* One row of a message, and what it should describe. */
typedef struct {
  const GstStructure *report;
  const char *description;
  int row;
  const Image *image;
  Region region;
  Choice choice;
} Trial;

static const GValue *cell(const GstStructure *report, const char *name, int row) {
  return gst_value_array_get_value(gst_structure_get_value(report, name), row);
}

static double number_in(const GValue *value) {
  return G_VALUE_HOLDS_INT(value) ? g_value_get_int(value) : g_value_get_double(value);
}

static void compare(const Trial *trial, const char *name, double actual, double expected,
                    double tolerance) {
  if (isnan(expected) ? !isnan(actual) : !(fabs(actual - expected) <= tolerance))
    fail("%s of region %d is %.17g, not %.17g, on %dx%d %s under %.600s", name, trial->row, actual,
         expected, trial->image->width, trial->image->height,
         gst_video_format_to_string(trial->image->format), trial->description);
}

static void expect(const Trial *trial, const char *name, double expected) {
  compare(trial, name, number_in(cell(trial->report, name, trial->row)), expected, 0);
}

static void expect_near(const Trial *trial, const char *name, double expected) {
  compare(trial, name, number_in(cell(trial->report, name, trial->row)), expected,
          1e-11 * fabs(expected) + 1e-9);
}

static int white_of(const Trial *trial) {
  return trial->choice.bits ? (1 << trial->choice.bits) - 1 : image_maximum(trial->image);
}

static double value_at(const Trial *trial, int x, int y) {
  return AT(trial->image, x, y) * trial->choice.scale + trial->choice.offset;
}

static double laplacian_at(const Trial *trial, int x, int y) {
  const Image *image = trial->image;
  return trial->choice.scale *
         (image_beyond(image, x - 1, y, true) + image_beyond(image, x + 1, y, true) +
          image_beyond(image, x, y - 1, true) + image_beyond(image, x, y + 1, true) -
          4 * AT(image, x, y));
}

typedef double (*Measure)(const Trial *trial, int x, int y);

static double sum_over(const Trial *trial, Region region, Measure measure) {
  long double sum = 0;
  EACH_IN(region, x, y)
  sum += measure(trial, x, y);
  return (double)sum;
}

static double variance_of(const Trial *trial, Measure measure) {
  const int pixels = trial->region.width * trial->region.height;
  const double mean = sum_over(trial, trial->region, measure) / pixels;
  long double sum = 0;
  EACH_IN(trial->region, x, y)
  sum += pow(measure(trial, x, y) - mean, 2);
  return (double)(sum / pixels);
}

static void check_extreme(const Trial *trial, const char *const names[3], int sign) {
  int best_x = trial->region.x;
  int best_y = trial->region.y;
  EACH_IN(trial->region, x, y)
  if (sign * value_at(trial, x, y) > sign * value_at(trial, best_x, best_y)) {
    best_x = x;
    best_y = y;
  }
  expect(trial, names[0], value_at(trial, best_x, best_y));
  expect(trial, names[1], best_x);
  expect(trial, names[2], best_y);
}

/* Scales and offsets are short binary fractions, so sums are exact. */
static void check_levels(const Trial *trial) {
  const int pixels = trial->region.width * trial->region.height;
  const double sum = sum_over(trial, trial->region, value_at);
  int saturated = 0;
  EACH_IN(trial->region, x, y)
  saturated += AT(trial->image, x, y) >= white_of(trial);
  expect(trial, "pixels", pixels);
  expect(trial, "sum", sum);
  expect(trial, "saturated", saturated);
  expect_near(trial, "mean", sum / pixels);
  expect_near(trial, "sd", sqrt(variance_of(trial, value_at)));
  check_extreme(trial, (const char *[]){"min", "min-x", "min-y"}, -1);
  check_extreme(trial, (const char *[]){"max", "max-x", "max-y"}, 1);
  if (trial->choice.focus)
    expect_near(trial, "focus", variance_of(trial, laplacian_at));
}

/* The weighted sum of (x - x0)^p (y - y0)^q. */
static double moment(const Trial *trial, double x0, int p, double y0, int q) {
  long double sum = 0;
  EACH_IN(trial->region, x, y) {
    double term = MAX(AT(trial->image, x, y) - trial->choice.background, 0);
    for (int i = 0; i < p + q; i++)
      term *= i < p ? x - x0 : y - y0;
    sum += term;
  }
  return (double)sum;
}

static void check_moments(const Trial *trial) {
  const double weight = moment(trial, 0, 0, 0, 0);
  const double x = weight ? moment(trial, 0, 1, 0, 0) / weight : NAN;
  const double y = weight ? moment(trial, 0, 0, 0, 1) / weight : NAN;
  const double xx = moment(trial, x, 2, y, 0) / weight;
  const double xy = moment(trial, x, 1, y, 1) / weight;
  const double yy = moment(trial, x, 0, y, 2) / weight;
  expect_near(trial, "centroid-x", x);
  expect_near(trial, "centroid-y", y);
  expect_near(trial, "sigma-x", sqrt(xx));
  expect_near(trial, "sigma-y", sqrt(yy));
  const double angle = number_in(cell(trial->report, "angle", trial->row));
  fail_unless(weight ? angle > -90 && angle <= 90 : isnan(angle));
  if (hypot(xx - yy, 2 * xy) > 1e-6 * (xx + yy)) /* or else rounding here picks the axis */
    compare(trial, "angle", remainder(angle - atan2(2 * xy, xx - yy) * 90 / G_PI, 180), 0, 1e-6);
}

static void check_histogram(const Trial *trial) {
  const int white = white_of(trial);
  const int bins = trial->choice.bins ? trial->choice.bins : white + 1;
  g_autofree int *counts = g_new0(int, bins);
  EACH_IN(trial->region, x, y)
  counts[(gint64)MIN(AT(trial->image, x, y), white) * bins / (white + 1)]++;
  const GValue *array = cell(trial->report, "histogram", trial->row);
  fail_unless_equals_int(gst_value_array_get_size(array), bins);
  for (int bin = 0; bin < bins; bin++)
    compare(trial, "a bin", number_in(gst_value_array_get_value(array, bin)), counts[bin], 0);
}

static void check_profile(const Trial *trial, const char *name, bool of_rows) {
  const Region all = trial->region;
  const GValue *array = cell(trial->report, name, trial->row);
  const int lines = of_rows ? all.height : all.width;
  fail_unless_equals_int(gst_value_array_get_size(array), lines);
  for (int i = 0; i < lines; i++) {
    const Region line = of_rows ? (Region){all.x, all.y + i, all.width, 1}
                                : (Region){all.x + i, all.y, 1, all.height};
    compare(trial, name, number_in(gst_value_array_get_value(array, i)),
            sum_over(trial, line, value_at) / (line.width * line.height), 1e-9);
  }
}

static char *regions_text(const Region *regions, int count) {
  GString *text = g_string_new("");
  for (const Region *it = regions; it < regions + count; it++)
    g_string_append_printf(text, "%d,%d,%d,%d;", it->x, it->y, it->width, it->height);
  return g_string_free(text, FALSE);
}

static GstStructure *measure(Rig *rig, const Image *image) {
  g_autoptr(Image) passed = rig_run(rig, image, random_between(0, PACKINGS - 1));
  assert_images_equal(passed, image, "the frame itself");
  return next_report(rig->bus, "graystats");
}

static void check_report(Trial trial, const Region *regions, int count) {
  fail_unless_equals_int(field_of(trial.report, "count"), count);
  fail_unless(gst_structure_has_field(trial.report, "focus") == trial.choice.focus);
  fail_unless(gst_structure_has_field(trial.report, "histogram") == trial.choice.histogram);
  fail_unless(gst_structure_has_field(trial.report, "profile-y") == trial.choice.profiles);
  for (trial.row = 0; trial.row < count; trial.row++) {
    trial.region = regions[trial.row];
    check_levels(&trial);
    check_moments(&trial);
    if (trial.choice.histogram)
      check_histogram(&trial);
    if (trial.choice.profiles) {
      check_profile(&trial, "profile-x", false);
      check_profile(&trial, "profile-y", true);
    }
  }
}

/* A `count` of 0 is the frame. Another frame goes first, and must leave nothing behind. */
static void check(const Image *image, Choice choice, const Region *regions, int count) {
  g_autofree char *list = regions_text(regions, count);
  g_autofree char *description = g_strdup_printf(
      "background=%d bit-depth=%d bins=%d scale=%g offset=%g focus=%d histogram=%d profiles=%d "
      "%s%s",
      choice.background, choice.bits, choice.bins, choice.scale, choice.offset, choice.focus,
      choice.histogram, choice.profiles, count ? "regions=" : "", list);
  g_autoptr(Rig) rig = rig_new("graystats %s %s", any_device(), description);
  g_autoptr(Image) earlier = image_flat(image->format, image->width, image->height, 200);
  gst_structure_free(measure(rig, earlier));
  g_autoptr(GstStructure) report = measure(rig, image);
  const Region frame = {0, 0, image->width, image->height};
  check_report((Trial){report, description, .image = image, .choice = choice},
               count ? regions : &frame, MAX(count, 1));
}

static bool one_in(int chances) {
  return random_between(1, chances) == 1;
}

static Choice random_choice(const Image *image) {
  Choice choice = {.scale = 1, .focus = !one_in(4), .histogram = one_in(2), .profiles = one_in(2)};
  const int depth = image->format == GRAY8 ? 8 : 16;
  choice.bits = one_in(2) ? random_between(1, depth) : 0;
  if (choice.histogram && !one_in(4))
    choice.bins = random_size(1 << (choice.bits ? choice.bits : depth));
  if (one_in(2))
    choice.background = one_in(9) ? random_size(65535) : random_between(0, image_maximum(image));
  if (one_in(2)) {
    choice.scale = (2 * random_between(-9, 8) + 1) / 8.0;
    choice.offset = random_between(-999, 999) / 4.0;
  }
  return choice;
}

static Region random_region(const Image *image) {
  const int width = one_in(3) ? random_between(1, image->width) : random_size(image->width);
  const int height = one_in(3) ? random_between(1, image->height) : random_size(image->height);
  return (Region){random_between(0, image->width - width),
                  random_between(0, image->height - height), width, height};
}

static void check_at_random(int width, int height) {
  g_autoptr(Image) image = image_random(random_format(), width, height);
  Region regions[4];
  const int count = random_between(0, G_N_ELEMENTS(regions));
  for (int i = 0; i < count; i++)
    regions[i] = random_region(image);
  check(image, random_choice(image), regions, count);
}

TEST(random_frames_and_regions) {
  for (int i = 0; i < test_cases(120); i++)
    check_at_random(random_size(300), random_size(200));
}

TEST(regions_of_many_tiles) {
  for (int i = 0; i < test_cases(18); i++) {
    const int width = i % 3 ? random_size(9000) : random_between(4000, 9000);
    check_at_random(width, random_between(100000, 200000) / MAX(width, 16));
  }
}

/* Every sum is then as large as it can be, and those of second moments pass 64 bits. */
TEST(the_longest_sides_at_white) {
  for (int i = 0; i < 4; i++) {
    const int side = i % 2 ? 2 : 16;
    g_autoptr(Image) image =
        image_flat(i % 2 ? GRAY8 : GRAY16_BE, i / 2 ? side : 65536, i / 2 ? 65536 : side, 0);
    EACH_PIXEL (image, x, y)
      AT(image, x, y) = image_maximum(image) - (x == image->width - 1 && y == image->height - 1);
    check(image, (Choice){.scale = 1, .profiles = true}, NULL, 0);
  }
}

TEST(a_checkerboard_has_the_largest_laplacian) {
  for (size_t i = 0; i < G_N_ELEMENTS(gray_formats); i++) {
    g_autoptr(Image) image = image_flat(gray_formats[i], 4096, 17, 0);
    EACH_PIXEL (image, x, y)
      AT(image, x, y) = (x + y) % 2 * image_maximum(image);
    check(image, usual, NULL, 0);
  }
}

TEST(ties_go_to_the_first_pixel_of_the_region) {
  for (int i = 0; i < test_cases(24); i++) {
    g_autoptr(Image) image = image_flat(random_format(), 4200, 20, 0);
    const int ground = (int[]){0, 7, image_maximum(image)}[i % 3];
    const Region region = {random_between(0, 20), random_between(0, 2), 4170, 17};
    EACH_PIXEL (image, x, y)
      AT(image, x, y) = i % 2 && one_in(5000) ? 6 + 2 * one_in(2) : ground;
    check(image, (Choice){.scale = one_in(2) ? 1 : -1}, &region, 1);
  }
}

TEST(many_tiny_regions) {
  g_autoptr(Image) image = image_noise(random_format(), 70, 40);
  const int count = testing_simulator() ? 100 : 3000;
  g_autofree Region *regions = g_new(Region, count);
  for (int i = 0; i < count; i++)
    regions[i] = (Region){random_between(0, 67), random_between(0, 37), 1 + i % 3, 1 + i / 3 % 3};
  check(image, (Choice){.bins = 5, .scale = 1, .focus = true, .histogram = true, .profiles = true},
        regions, count);
}

TEST(a_histogram_of_every_level) {
  g_autoptr(Image) image = image_noise(GRAY16_LE, 300, 260);
  check(image, (Choice){.scale = 1, .histogram = true}, (Region[]){{1, 1, 299, 259}, {5, 5, 9, 9}},
        2);
}

static double one_number(const char *settings, const char *picture, const char *name) {
  g_autoptr(Image) image = image_parse(GRAY16_LE, picture);
  g_autoptr(Rig) rig = rig_new("graystats @ %s", settings);
  g_autoptr(GstStructure) report = measure(rig, image);
  return number_in(cell(report, name, 0));
}

/* https://github.com/lumicks/pylake/pull/452 */
TEST(the_background_does_not_pull_a_centroid_to_the_middle) {
  const char *spot = "1100 1400 1300 / 1200 1800 1600 / 1100 1400 1300";
  fail_unless(one_number("background=1000", spot, "centroid-x") == 1.25);
  fail_unless(one_number("background=1000", spot, "centroid-y") == 1);
}

/* https://github.com/scikit-image/scikit-image/issues/6815 */
TEST(angles_are_clockwise_on_screen) {
  fail_unless(one_number("", "9 0 0 / 0 9 0 / 0 0 9", "angle") == 45);
  fail_unless(one_number("", "0 0 9 / 0 9 0 / 9 0 0", "angle") == -45);
  fail_unless(one_number("", "0 9 0 / 0 9 0 / 0 9 0", "angle") == 90);
  fail_unless(one_number("", "0 9 0 / 9 9 9 / 0 9 0", "angle") == 0);
}

TEST(regions_as_people_write_them) {
  static const char *const texts[] = {"1,0,2,1", " 1, 0, 2, 1 ;; ", "1 0 2 1;0 0 1 1",
                                      "[(1, 0, 2, 1), (0, 0, 1, 1)]", "1.0,0.0,2.0,1.0,"};
  for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
    g_autofree char *settings = g_strdup_printf("regions=\"%s\"", texts[i]);
    fail_unless(one_number(settings, "1 20 300 / 4000 0 0", "sum") == 320, "%s", texts[i]);
  }
}

TEST(regions_change_while_it_runs_and_a_bad_change_is_dropped) {
  g_autoptr(Image) image = image_noise(random_format(), 90, 50);
  g_autoptr(Rig) rig = rig_new("graystats @");
  for (int count = 1; count <= 40; count *= 3) {
    Region regions[40];
    for (int i = 0; i < count; i++)
      regions[i] = random_region(image);
    g_autofree char *text = regions_text(regions, count);
    g_object_set(rig->element, "regions", text, NULL);
    g_autoptr(GstStructure) report = measure(rig, image);
    check_report((Trial){report, text, .image = image, .choice = usual}, regions, count);

    g_object_set(rig->element, "regions", "80,0,11,1", NULL);
    g_free(rig_run(rig, image, PACK_DEFAULT));
    assert_message(rig->bus, GST_MESSAGE_WARNING, "80,0,11,1");
    g_autoptr(GstStructure) next = next_report(rig->bus, "graystats");
    check_report((Trial){next, text, .image = image, .choice = usual}, regions, count);
  }
}

TEST(impossible_settings_are_named) {
  assert_refused("graystats @ regions=0,0,2,2;1,1,wide,2", "region 1 has the width \"wide\"");
  assert_refused("graystats @ regions=0,0,2,0", "the height \"0\"");
  assert_refused("graystats @ regions=-1,0,2,2", "the x \"-1\"");
  assert_refused("graystats @ regions=0,0.5,2,2", "the y \"0.5\"");
  assert_refused("graystats @ regions=0,,2,2", "x,y,width,height");
  assert_refused("graystats @ regions=0,0,7", "ends too soon, at \"7\"");
  assert_refused("graystats @ regions=0,0,2,2,9,9,1,1", "after its height, with \"9\"");
  assert_refused("graystats @ regions=\";\"", "lists none");
  assert_refused("graystats @ regions=0,0,1,1;1,0,60000,1", "1,0,60000,1");
  assert_refused("graystats @ scale=0", "scale=0");
  assert_refused("graystats @ bins=9", "histogram=true");
  assert_refused("graystats @ histogram=true bit-depth=3 bins=9", "the 8 levels");
}

TEST(histograms_that_cannot_fit_are_refused) {
  g_autoptr(GString) regions = g_string_new("");
  for (int i = 0; i < 257; i++)
    g_string_append(regions, "0,0,1,1;");
  g_autoptr(GstElement) pipeline =
      pipeline_new("videotestsrc num-buffers=1 ! video/x-raw,format=GRAY16_LE ! "
                   "graystats @ histogram=true regions=%s ! fakesink",
                   regions->str);
  assert_pipeline_fails(pipeline, "fewer regions or bins");
}
