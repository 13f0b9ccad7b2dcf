/* graymask against its definitions. conformance.py compares it with SciPy and scikit-image. */
#include "tests/support/direct.h"

#include <math.h>

typedef struct {
  int x, y;
} Point;

/* Any level but 0 is on, whichever byte holds it. */
static int random_on(const Image *image) {
  return 1 << random_between(0, image->format == GRAY8 ? 7 : 15);
}

static Image *speckles(GstVideoFormat format, int width, int height, int percent_on) {
  Image *image = image_flat(format, width, height, 0);
  EACH_PIXEL (image, x, y)
    AT(image, x, y) = random_between(0, 99) < percent_on ? random_on(image) : 0;
  return image;
}

static Image *few_zeros(GstVideoFormat format, int width, int height, int zeros) {
  Image *image = speckles(format, width, height, 100);
  while (zeros--)
    AT(image, random_between(0, width - 1), random_between(0, height - 1)) = 0;
  return image;
}

/* Discs that flip what is under them make holes, and islands in those. */
static Image *discs(GstVideoFormat format, int width, int height) {
  Image *image = speckles(format, width, height, 100 * random_between(0, 1));
  for (int count = random_size(20); count > 0; count--) {
    const Point centre = {random_between(0, width - 1), random_between(0, height - 1)};
    const int radius = random_size(MAX(width, height) / 2 + 1);
    EACH_PIXEL (image, x, y)
      if (hypot(x - centre.x, y - centre.y) < radius)
        AT(image, x, y) = AT(image, x, y) ? 0 : random_on(image);
  }
  return image;
}

/* A wall one pixel thick, and so is the path beside it. */
static Image *spiral(GstVideoFormat format, int width, int height, bool inverted) {
  Image *image = image_flat(format, width, height, 0);
  EACH_PIXEL (image, x, y) {
    const int ring = MIN(MIN(x, y), MIN(width - 1 - x, height - 1 - y));
    AT(image, x, y) = (ring % 2 == 0) ^ (x == ring && y == ring + 1) ^ inverted;
  }
  return image;
}

static Image *random_mask(int most_width, int most_height) {
  const GstVideoFormat format = random_format();
  const bool is_small = random_between(0, 2) == 0;
  const int width = is_small ? random_size(70) : random_between(1, most_width);
  const int height = is_small ? random_size(70) : random_between(1, most_height);
  switch (random_between(0, 5)) {
  case 0:
    return speckles(format, width, height, random_between(0, 100));
  case 1: /* around where one side stops spanning the frame */
    return speckles(format, width, height, random_between(35, 65));
  case 2:
    return few_zeros(format, width, height, random_size(300));
  case 3:
    return spiral(format, width, height, random_between(0, 1));
  default:
    return discs(format, width, height);
  }
}

/* Runs `settings` into a random format or none, against `values` that saturate at white. */
static void check(const char *settings, const Image *image, const Image *values) {
  g_autoptr(GString) text = g_string_new(NULL);
  g_string_printf(text, "graymask %s %s", any_device(), settings);
  const bool converts = random_between(0, 1);
  g_autoptr(Image) expected =
      image_flat(converts ? random_format() : image->format, image->width, image->height, 0);
  int white = expected->format == GRAY8 ? 255 : 65535;
  if (random_between(0, 5) == 0) {
    const int depth = random_between(1, image->format == GRAY8 ? 8 : 16);
    white = MIN(white, (1 << depth) - 1);
    g_string_append_printf(text, " bit-depth=%d", depth);
  }
  if (converts)
    g_string_append_printf(text, " ! capsfilter caps=video/x-raw,format=%s",
                           gst_video_format_to_string(expected->format));
  EACH_PIXEL (image, x, y)
    AT(expected, x, y) = MIN(AT(values, x, y), white);
  assert_pixels(text->str, image, expected);
}

/* The pixels of one side, on or off, that a path on that side joins to the frame's edge. */
static Image *reached_from_edge(const Image *image, bool on, bool diagonal) {
  Image *reached = image_flat(GRAY8, image->width, image->height, 0);
  g_autofree Point *queue = g_new(Point, (gsize)image->width * image->height);
  int count = 0;
  EACH_PIXEL (image, x, y)
    if ((x == 0 || y == 0 || x == image->width - 1 || y == image->height - 1) &&
        (AT(image, x, y) != 0) == on) {
      AT(reached, x, y) = 1;
      queue[count++] = (Point){x, y};
    }
  for (int next = 0; next < count; next++)
    for (int i = 0; i < 9; i++) {
      const int x = queue[next].x + i % 3 - 1;
      const int y = queue[next].y + i / 3 - 1;
      if ((diagonal || i % 2) && x >= 0 && y >= 0 && x < image->width && y < image->height &&
          (AT(image, x, y) != 0) == on && !AT(reached, x, y)) {
        AT(reached, x, y) = 1;
        queue[count++] = (Point){x, y};
      }
    }
  return reached;
}

static void check_borders(const Image *image, int connectivity) {
  g_autoptr(Image) filled = reached_from_edge(image, false, connectivity == 4);
  g_autoptr(Image) cleared = reached_from_edge(image, true, connectivity == 8);
  EACH_PIXEL (image, x, y) {
    AT(filled, x, y) = AT(filled, x, y) ? 0 : 65535;
    AT(cleared, x, y) = AT(cleared, x, y) || !AT(image, x, y) ? 0 : 65535;
  }
  g_autofree char *fill = g_strdup_printf("op=fill-holes connectivity=%d", connectivity);
  g_autofree char *clear = g_strdup_printf("op=clear-border connectivity=%d", connectivity);
  check(fill, image, filled);
  check(clear, image, cleared);
}

/* Tries the zeros from `first` on, until their rows are too far away. */
static double least_square(const GArray *zeros, int first, int step, Point from, double least) {
  for (int i = first; i >= 0 && i < (int)zeros->len; i += step) {
    const double dx = g_array_index(zeros, Point, i).x - from.x;
    const double dy = g_array_index(zeros, Point, i).y - from.y;
    if (dy * dy >= least)
      break;
    least = MIN(least, dx * dx + dy * dy);
  }
  return least;
}

static Image *distances_of(const Image *image, double scale) {
  g_autoptr(GArray) zeros = g_array_new(FALSE, FALSE, sizeof(Point));
  EACH_PIXEL (image, x, y)
    if (!AT(image, x, y))
      g_array_append_vals(zeros, &(Point){x, y}, 1);
  Image *values = image_like(image);
  int passed = 0;
  EACH_PIXEL (image, x, y) {
    const double later = least_square(zeros, passed, 1, (Point){x, y}, INFINITY);
    const double least = least_square(zeros, passed - 1, -1, (Point){x, y}, later);
    AT(values, x, y) = (int)MIN(floor(scale * sqrt(least) + 0.5), 65535);
    passed += !AT(image, x, y);
  }
  return values;
}

static void check_distance(const Image *image, const char *scale) {
  g_autoptr(Image) values = distances_of(image, g_ascii_strtod(scale, NULL));
  g_autofree char *settings = g_strconcat("op=distance scale=", scale, NULL);
  check(settings, image, values);
}

static const char *random_scale(void) {
  static const char *const scales[] = {"1", "1", "0.5", "0.1", "0.7", "2.5", "10", "256", "333.3"};
  return scales[random_between(0, G_N_ELEMENTS(scales) - 1)];
}

TEST(holes_and_borders) {
  for (int i = 0; i < test_cases(testing_simulator() ? 25 : 100); i++) {
    g_autoptr(Image) image = i % 2 ? random_mask(600, 150) : random_mask(200, 400);
    check_borders(image, random_between(0, 1) ? 4 : 8);
  }
}

TEST(distances) {
  for (int i = 0; i < test_cases(testing_simulator() ? 30 : 120); i++) {
    g_autoptr(Image) image = i % 2 ? random_mask(700, 40) : random_mask(150, 150);
    check_distance(image, random_scale());
  }
}

/* A float's root of n² + n rounds up to a half from about n = 2048. */
TEST(far_distances_round_exactly) {
  g_autoptr(Image) image = image_flat(GRAY16_LE, testing_simulator() ? 2700 : 9000, 96, 1);
  AT(image, 0, 0) = 0;
  g_autoptr(Image) expected = distances_of(image, 1);
  assert_pixels("graymask @ op=distance", image, expected);
}

TEST(frames_that_are_all_border) {
  for (int width = 1; width < 70; width += 1 + width / 8) {
    g_autoptr(Image) image = speckles(random_format(), width, 1 + width % 4, 70);
    check_borders(image, 4 << width % 2);
    check_distance(image, "16");
  }
}

TEST(flat_frames) {
  for (int i = 0; i < 6; i++) {
    g_autoptr(Image) image = image_flat(gray_formats[i / 2], 70, 35, i % 2);
    check_borders(image, 8);
    check_distance(image, i < 3 ? "1" : "0.001");
  }
}

/* Each is at or beyond a limit: of shared memory, of ints, or of the gaps that are carried. */
TEST(longest_sides) {
  static const Point sizes[] = {{12500, 2}, {32736, 2}, {32737, 1}, {65536, 3},
                                {1, 65536}, {3, 46300}, {3, 46400}};
  for (int i = 0; i < (testing_simulator() ? 5 : 7); i++) {
    const int height = testing_simulator() ? MIN(sizes[i].y, 2000) : sizes[i].y;
    g_autoptr(Image) sparse = few_zeros(random_format(), sizes[i].x, height, random_size(50));
    check_distance(sparse, random_scale());
    check_borders(sparse, 4 << i % 2);
    g_autoptr(Image) cornered = image_flat(GRAY16_LE, sizes[i].x, height, 1);
    const bool last = random_between(0, 1);
    AT(cornered, last * (sizes[i].x - 1), last * (height - 1)) = 0;
    g_autoptr(Image) expected = distances_of(cornered, 0.9);
    assert_pixels("graymask @ scale=0.9", cornered, expected);
  }
}

/* https://github.com/seung-lab/fill_voids/issues/9 */
TEST(corners_seal_a_hole) {
  const char *ring = "0 0 0 0 0 / 0 0 1 0 0 / 0 1 0 1 0 / 0 0 1 0 0 / 0 0 0 0 0";
  assert_text_pixels("graymask @", GRAY8, ring,
                     "0 0 0 0 0 / 0 0 255 0 0 / 0 255 255 255 0 / 0 0 255 0 0 / 0 0 0 0 0");
  assert_text_pixels("graymask @ connectivity=4 bit-depth=1", GRAY8, ring, ring);
}

TEST(defaults) {
  assert_text_pixels("graymask @ op=clear-border", GRAY8, "9 0 0 0 0 / 0 9 0 9 0 / 0 0 0 0 0",
                     "0 0 0 0 0 / 0 0 0 255 0 / 0 0 0 0 0");
  assert_text_pixels("graymask @ op=distance", GRAY8, "0 7 7 7 / 7 7 7 7", "0 1 2 3 / 1 1 2 3");
  assert_text_pixels("graymask @ scale=100", GRAY16_BE, "0 7 / 7 7", "0 100 / 100 141");
  assert_text_pixels("graymask @ op=distance", GRAY16_LE, "7 7", "65535 65535");
}

TEST(impossible_settings_are_named) {
  assert_refused("graymask @ connectivity=6", "must be 4 or 8");
}
