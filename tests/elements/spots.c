/* grayspots against its definition, pixel by pixel and pair by pair. tests/tracking.py compares it
 * with trackpy. */
#include "tests/support/rig.h"

#include <math.h>

typedef struct {
  int diameter, box;
  double separation, percentile, threshold, least_mass, most_size;
  bool invert;
} Choice;

static Choice usual(int diameter) {
  return (Choice){diameter, diameter, diameter + 1, 64, 1};
}

typedef struct {
  int centre_x, centre_y;
  gint64 levels, step_x, step_y;
  double x, y, mass, size, signal;
} Spot;

static int depth_of(const Image *image) {
  return image->format == GRAY8 ? 8 : 16;
}

static gint64 weight(int distance) {
  static gint64 weights[5];
  if (!weights[0]) {
    const double total = 1 + 2 * (exp(-0.5) + exp(-2) + exp(-4.5) + exp(-8));
    weights[0] = 1 << 24;
    for (int i = 1; i <= 4; i++)
      weights[0] -= 2 * (weights[i] = llround(exp(-0.5 * i * i) / total * (1 << 24)));
  }
  return weights[abs(distance)];
}

/* In 32 bits, of which the whole levels take as many as a pixel does. */
static gint64 *band_of(const Image *image, Choice choice) {
  const int depth = depth_of(image);
  const int flip = choice.invert ? image_maximum(image) : 0;
  g_autoptr(Image) blurred = image_like(image);
  g_autoptr(Image) means = image_like(image);
  EACH_PIXEL (image, x, y) {
    gint64 sum = 0;
    for (int j = MAX(y - 4, 0); j <= MIN(y + 4, image->height - 1); j++)
      sum += weight(j - y) * (AT(image, x, j) ^ flip);
    AT(blurred, x, y) = (int)(sum >> (depth - 7));
    sum = 0;
    for (int j = y - choice.box / 2; j <= y + choice.box / 2; j++)
      sum += image_beyond(image, x, j, false) ^ flip;
    AT(means, x, y) = (int)(sum / choice.box);
  }
  gint64 *band = g_new(gint64, (size_t)image->width * image->height);
  EACH_PIXEL (image, x, y) {
    gint64 gaussian = 0;
    gint64 sum = 0;
    for (int i = MAX(x - 4, 0); i <= MIN(x + 4, image->width - 1); i++)
      gaussian += weight(i - x) * AT(blurred, i, y);
    for (int i = x - choice.box / 2; i <= x + choice.box / 2; i++)
      sum += image_beyond(means, i, y, false);
    const gint64 value = (gaussian >> 23) - (sum / choice.box << (32 - depth));
    band[y * image->width + x] = ldexp((double)value, depth - 32) >= choice.threshold ? value : 0;
  }
  return band;
}

/* `unit` is one of the result's levels in the frame's. */
static Image *levels_of(const Image *image, Choice choice, double *unit) {
  g_autofree gint64 *band = band_of(image, choice);
  gint64 highest = 1;
  EACH_PIXEL (image, x, y)
    highest = MAX(highest, band[y * image->width + x]);
  Image *levels = image_like(image);
  EACH_PIXEL (image, x, y)
    AT(levels, x, y) = (int)(band[y * image->width + x] * image_maximum(image) / highest);
  *unit = ldexp((double)highest, depth_of(image) - 32) / image_maximum(image);
  return levels;
}

static int ascending(const void *a, const void *b) {
  return *(const int *)a - *(const int *)b;
}

static int threshold_of(const Image *levels, double percentile) {
  g_autoptr(GArray) lit = g_array_new(FALSE, FALSE, sizeof(int));
  EACH_PIXEL (levels, x, y)
    if (AT(levels, x, y))
      g_array_append_val(lit, AT(levels, x, y));
  g_array_sort(lit, ascending);
  return lit->len ? g_array_index(lit, int, (int)((lit->len - 1) * percentile / 100)) : 0;
}

static bool is_peak(const Image *levels, int x, int y, int window) {
  for (int j = y - (window - 1) / 2; j <= y + window / 2; j++)
    for (int i = x - (window - 1) / 2; i <= x + window / 2; i++)
      if (image_beyond(levels, i, j, false) > AT(levels, x, y))
        return false;
  return true;
}

static int follow(int centre, gint64 sum, gint64 mass, int radius, int length) {
  const gint64 tenths = 10 * (sum - centre * mass);
  return CLAMP(centre + (tenths > 6 * mass) - (tenths < -6 * mass), radius, length - 1 - radius);
}

static Spot settle(const Image *levels, int x, int y, int radius, double unit) {
  Spot spot;
  for (int round = 0; round < 10; round++) {
    gint64 mass = 0;
    gint64 sum_x = 0;
    gint64 sum_y = 0;
    gint64 squares = 0;
    gint64 signal = 0;
    for (int j = -radius; j <= radius; j++)
      for (int i = -radius; i <= radius; i++) {
        const double across = (double)i / radius;
        const double down = (double)j / radius;
        const gint64 level = across * across + down * down <= 1 ? AT(levels, x + i, y + j) : 0;
        mass += level;
        sum_x += level * (x + i);
        sum_y += level * (y + j);
        squares += level * (i * i + j * j);
        signal = MAX(signal, level);
      }
    const double total = (double)mass;
    spot = (Spot){x,
                  y,
                  mass,
                  llround(256 * (double)sum_x / total),
                  llround(256 * (double)sum_y / total),
                  (double)sum_x / total,
                  (double)sum_y / total,
                  total * unit,
                  sqrt((double)squares / total),
                  (double)signal * unit};
    x = follow(x, sum_x, mass, radius, levels->width);
    y = follow(y, sum_y, mass, radius, levels->height);
    if (x == spot.centre_x && y == spot.centre_y)
      break;
  }
  return spot;
}

static int in_raster_order(const void *first, const void *second) {
  const Spot *a = first;
  const Spot *b = second;
  return a->centre_y != b->centre_y ? a->centre_y - b->centre_y : a->centre_x - b->centre_x;
}

static bool is_displaced(const GArray *spots, int own, double separation) {
  const Spot *all = (const Spot *)spots->data;
  for (int other = (int)spots->len - 1; other >= 0; other--) {
    const gint64 dx = all[other].step_x - all[own].step_x;
    const gint64 dy = all[other].step_y - all[own].step_y;
    const gint64 heavier = all[other].levels - all[own].levels;
    const bool wins = heavier ? heavier > 0 : dx + dy ? dx + dy > 0 : other > own;
    if (wins && (double)(dx * dx + dy * dy) < 65536 * separation * separation)
      return true;
  }
  return false;
}

static GArray *expected_spots(const Image *image, Choice choice) {
  double unit;
  g_autoptr(Image) levels = levels_of(image, choice, &unit);
  const int threshold = threshold_of(levels, choice.percentile);
  const int margin = MAX(MAX(choice.diameter, choice.box) / 2, (int)choice.separation / 2 - 1);
  g_autoptr(GArray) spots = g_array_new(FALSE, FALSE, sizeof(Spot));
  for (int y = margin; y < image->height - margin; y++)
    for (int x = margin; x < image->width - margin; x++)
      if (AT(levels, x, y) > threshold &&
          is_peak(levels, x, y, (int)(choice.separation * G_SQRT2))) {
        const Spot spot = settle(levels, x, y, choice.diameter / 2, unit);
        g_array_append_val(spots, spot);
      }
  g_array_sort(spots, in_raster_order);
  GArray *kept = g_array_new(FALSE, FALSE, sizeof(Spot));
  for (int i = 0; i < (int)spots->len; i++) {
    const Spot spot = g_array_index(spots, Spot, i);
    if (spot.mass > choice.least_mass && (!choice.most_size || spot.size < choice.most_size) &&
        !is_displaced(spots, i, choice.separation))
      g_array_append_val(kept, spot);
  }
  return kept;
}

static double entry(const GstStructure *report, const char *name, int index) {
  return g_value_get_double(
      gst_value_array_get_value(gst_structure_get_value(report, name), index));
}

static GstStructure *measure(Rig *rig, const Image *image) {
  g_autoptr(Image) passed = rig_run(rig, image, random_between(0, PACKINGS - 1));
  assert_images_equal(passed, image, "the frame itself");
  return next_report(rig->bus, "grayspots");
}

static Rig *rig_for(Choice choice) {
  Rig *rig = rig_new("grayspots %s", any_device());
  g_object_set(rig->element, "diameter", choice.diameter, "smoothing-size",
               choice.box == choice.diameter ? 0 : choice.box, "separation",
               choice.separation == choice.diameter + 1 ? 0 : choice.separation, "percentile",
               choice.percentile, "threshold", choice.threshold, "min-mass", choice.least_mass,
               "max-size", choice.most_size, "invert", choice.invert, NULL);
  return rig;
}

/* Returns the count. */
static int check_frame(Rig *rig, const Image *image, Choice choice) {
  static const char *const names[] = {"x", "y", "mass", "size", "signal"};
  g_autoptr(GstStructure) report = measure(rig, image);
  g_autoptr(GArray) spots = expected_spots(image, choice);
  fail_unless(field_of(report, "count") == (int)spots->len,
              "%dx%d, diameter %d, separation %g: %d spots, not %u", image->width, image->height,
              choice.diameter, choice.separation, field_of(report, "count"), spots->len);
  for (int row = 0; row < (int)spots->len; row++) {
    const Spot spot = g_array_index(spots, Spot, row);
    const double values[] = {spot.x, spot.y, spot.mass, spot.size, spot.signal};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
      if (!(fabs(entry(report, names[i], row) - values[i]) <= 1e-15 * values[i]))
        fail("spot %d: %s is %.17g, not %.17g", row, names[i], entry(report, names[i], row),
             values[i]);
  }
  return (int)spots->len;
}

static int check(const Image *image, Choice choice) {
  g_autoptr(Rig) rig = rig_for(choice);
  return check_frame(rig, image, choice);
}

/* A peak above white leaves a flat top. */
static void add_spot(Image *image, double x, double y, double sigma, double peak) {
  for (int j = MAX((int)(y - 5 * sigma), 0); j < MIN(y + 5 * sigma, image->height); j++)
    for (int i = MAX((int)(x - 5 * sigma), 0); i < MIN(x + 5 * sigma, image->width); i++) {
      const double level = peak * exp(-(pow(i - x, 2) + pow(j - y, 2)) / (2 * sigma * sigma));
      AT(image, i, j) = MIN(AT(image, i, j) + (int)lround(level), image_maximum(image));
    }
}

static Image *random_spots(int width, int height) {
  Image *image = image_flat(random_format(), width, height, random_between(0, 40));
  for (int count = random_size(width * height / 80 + 1); count > 0; count--)
    add_spot(image, random_between(0, 4 * width) / 4.0, random_between(0, 4 * height) / 4.0,
             random_between(8, 40) / 10.0, random_size(4 * image_maximum(image)));
  return image;
}

static bool sometimes(void) {
  return random_between(0, 2) == 0;
}

static Choice random_choice(void) {
  Choice choice = usual(2 * random_size(14) + 1);
  choice.box = sometimes() ? 2 * random_size(16) + 1 : choice.box;
  choice.separation = sometimes() ? 1.75 + random_size(100) / 4.0 : choice.separation;
  choice.percentile = sometimes() ? random_between(0, 8) * 12.5 : choice.percentile;
  choice.threshold = sometimes() ? (random_size(100) - 1) / 4.0 : choice.threshold;
  choice.least_mass = sometimes() ? random_size(5000) + 0.1 : 0;
  choice.most_size = sometimes() ? choice.diameter * 0.23 : 0;
  choice.invert = sometimes();
  return choice;
}

TEST(random_frames_and_settings) {
  int found = 0;
  const int cases = test_cases(testing_simulator() ? 60 : 200);
  for (int i = 0; i < cases; i++) {
    const Choice choice = random_choice();
    g_autoptr(Rig) rig = rig_for(choice);
    const int width = i % 8 ? random_between(20, 140) : random_size(30);
    const int height = i % 9 ? random_between(20, 90) : random_size(30);
    g_autoptr(Image) first = random_spots(width, height);
    g_autoptr(Image) second = image_random(first->format, width, height);
    found += check_frame(rig, first, choice) + check_frame(rig, second, choice);
  }
  fail_unless(cases < 20 || found > cases);
}

TEST(frames_wider_than_a_block_of_a_gpu) {
  for (int i = 0; i < test_cases(4); i++) {
    g_autoptr(Image) image = image_noise(gray_formats[i % 3], random_between(1000, 2100), 40);
    fail_unless(check(image, usual(3 + 4 * (i % 4))) > 10);
  }
}

/* The brightest disk that there can be, and a window that reaches across the frame. */
TEST(the_largest_settings) {
  for (int i = 0; i < 2; i++) {
    g_autoptr(Image) image = image_flat(i ? GRAY16_BE : GRAY8, 800, 264, 0);
    add_spot(image, 650.3, 131.6, 20, image_maximum(image));
    EACH_PIXEL (image, x, y)
      if (x < 400 && hypot(x - 200, y - 132) < 127)
        AT(image, x, y) = image_maximum(image);
    add_spot(image, 400, 130, 2, image_maximum(image) / 2.0);
    fail_unless(check(image, (Choice){255, 255, i ? 20 : 256, 0, 1}) > 0);
  }
}

/* Every pixel of a ridge or of one colour is a peak, and their masses tie. The fainter part puts
 * the others above the percentile. */
TEST(stripes_checkerboards_and_plateaus) {
  for (int i = 0; i < 18; i++) {
    g_autoptr(Image) image = image_flat(gray_formats[i / 6], 100, 70, 0);
    EACH_PIXEL (image, x, y) {
      const bool on[] = {x % 8 == 0,      y % 4 < 2,           (x + y) % 6 == 0,
                         (x + y) % 2 > 0, (x / 4 + y / 4) % 2, x % 40 > 8 && y % 30 > 8};
      AT(image, x, y) = on[i % 6] * image_maximum(image) / (x < 80 ? 1 : 2);
    }
    Choice choice = usual(i % 4 ? 11 : 5);
    choice.percentile = choice.threshold = 0;
    fail_unless(check(image, choice) > 0, "pattern %d has no spot", i);
  }
}

/* They are as close as they may be, and fill more than one batch of a GPU's blocks. */
TEST(no_spot_of_very_many_is_lost) {
  const int height = 1100;
  g_autoptr(Image) image = image_flat(GRAY8, 2000, height, 0);
  const int top = height - 100;
  int count = 0;
  for (int y = 6; y < height - 6; y += y < 20 || y >= top ? 4 : 40)
    for (int x = 6; x < image->width - 6; x += 4, count++)
      AT(image, x, y) = 255;
  g_autoptr(Rig) rig = rig_new("grayspots @ diameter=3 smoothing-size=5 separation=2 percentile=0");
  g_autoptr(GstStructure) report = measure(rig, image);
  fail_unless_equals_int(field_of(report, "count"), count);
  int row = 0;
  EACH_PIXEL (image, x, y)
    if (AT(image, x, y)) {
      if (hypot(entry(report, "x", row) - x, entry(report, "y", row) - y) > 0.3)
        fail("spot %d is not at %d,%d", row, x, y);
      row++;
    }
}

TEST(longest_sides) {
  for (int tall = 0; tall < 2; tall++) {
    const int length = testing_simulator() && tall ? 5000 : 65536;
    g_autoptr(Image) image = image_flat(GRAY16_LE, tall ? 9 : length, tall ? length : 9, 0);
    for (int along = length - 5; along > 0; along -= 1000)
      add_spot(image, tall ? 4 : along - 0.3, tall ? along - 0.3 : 4, 1, 60000);
    fail_unless_equals_int(check(image, usual(7)), length / 1000 + (length % 1000 > 0));
  }
}

/* A background must not pull the centroid towards the middle of the disk. */
TEST(a_spot_on_a_background_is_where_it_was_drawn) {
  for (int background = 0; background <= 60000; background += 20000) {
    g_autoptr(Image) image = image_flat(GRAY16_LE, 50, 40, background);
    add_spot(image, 20.25, 17.6, 1.5, 2000);
    g_autoptr(Rig) rig = rig_new("grayspots @");
    g_autoptr(GstStructure) report = measure(rig, image);
    fail_unless_equals_int(field_of(report, "count"), 1);
    fail_unless(hypot(entry(report, "x", 0) - 20.25, entry(report, "y", 0) - 17.6) < 0.02);
  }
}

TEST(a_mass_must_be_above_the_least) {
  g_autoptr(Image) image = image_flat(GRAY16_LE, 50, 40, 9);
  add_spot(image, 20.25, 17.6, 1.5, 2000);
  g_autoptr(Rig) rig = rig_new("grayspots @");
  g_autoptr(GstStructure) first = measure(rig, image);
  for (int count = 0; count < 2; count++) {
    const double mass = entry(first, "mass", 0);
    g_object_set(rig->element, "min-mass", count ? nextafter(mass, 0) : mass, NULL);
    g_autoptr(GstStructure) report = measure(rig, image);
    fail_unless_equals_int(field_of(report, "count"), count);
  }
}

TEST(impossible_settings_are_named) {
  assert_refused("grayspots @ diameter=10", "diameter=10");
  assert_refused("grayspots @ smoothing-size=1", "smoothing-size=1");
  assert_refused("grayspots @ smoothing-size=8", "smoothing-size=8");
  assert_refused("grayspots @ separation=1", "separation=1");
}
