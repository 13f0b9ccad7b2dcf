/* grayequalize against its definition, in real arithmetic. */
#include "tests/support/direct.h"

#include <math.h>

typedef struct {
  int columns, rows;
  double clip;
  int low, high;
  bool windowed;
} Clahe;

static int ascending(const void *a, const void *b) {
  return *(const int *)a - *(const int *)b;
}

static void find_ends(const Image *image, double percentage, int *low, int *high) {
  const int count = image->width * image->height;
  const int left_out = MIN((int)ceil(count * percentage / 100), (count - 1) / 2);
  g_autofree int *sorted = g_memdup2(image->pixels, count * sizeof(int));
  qsort(sorted, count, sizeof(int), ascending);
  *low = sorted[left_out];
  *high = sorted[count - 1 - left_out];
}

static Clahe with_window(Clahe rule, const Image *image, double percentage, int white) {
  find_ends(image, percentage, &rule.low, &rule.high);
  const int missing = MAX(31 - (rule.high - rule.low), 0);
  const int span = rule.high - rule.low + missing;
  rule.low = CLAMP(rule.low - missing / 2, 0, MAX(white, rule.high) - span);
  rule.high = rule.low + span;
  rule.windowed = true;
  return rule;
}

static int step_for(const Clahe *rule, int most) {
  int step = 1;
  while (rule->high / step - rule->low / step >= most)
    step *= 2;
  return step;
}

static int entry_of(const Clahe *rule, int level) {
  const int step = step_for(rule, 4096);
  return CLAMP(level, rule->low, rule->high) / step - rule->low / step;
}

/* These turn the count of each entry into the count below it. */
static void rank_as_opencv(const Clahe *rule, int area, double *counts) {
  const int bins = rule->high + 1;
  const int limit = rule->clip > 0 ? MAX((int)(rule->clip * area / bins), 1) : area;
  int excess = 0;
  for (int bin = 0; bin < bins; bin++) {
    excess += MAX((int)counts[bin] - limit, 0);
    counts[bin] = MIN(counts[bin], limit);
  }
  const int each = excess / bins;
  for (int i = 0, rest = excess % bins; i < rest; i++)
    counts[(ptrdiff_t)i * (bins / rest)]++;
  for (int bin = 0; bin < bins; bin++)
    counts[bin] += each + (bin ? counts[bin - 1] : 0);
}

static void rank_in_window(const Clahe *rule, int area, double *counts) {
  const int entries = entry_of(rule, rule->high) + 1;
  const int first = rule->low / step_for(rule, 4096);
  const int wide = step_for(rule, 256) / step_for(rule, 4096);
  double excess = area;
  for (int start = 0, end = 0; start < entries; start = end) {
    double sum = 0;
    for (; end < entries && (first + end) / wide == (first + start) / wide; end++)
      sum += counts[end];
    for (int i = start; i < end; i++) {
      counts[i] = fmin(sum / (end - start), rule->clip > 0 ? rule->clip * area / entries : area);
      excess -= counts[i];
    }
  }
  double below = 0;
  for (int i = 0; i < entries; i++) {
    const double own = counts[i] + excess / entries;
    counts[i] = i == 0 ? 0 : i == entries - 1 ? area : below + own / 2;
    below += own;
  }
}

static Image *clahe(const Image *image, GstVideoFormat format, Clahe rule) {
  const bool even = image->width % rule.columns == 0 && image->height % rule.rows == 0;
  const int width =
      (image->width + !even * (rule.columns - image->width % rule.columns)) / rule.columns;
  const int height = (image->height + !even * (rule.rows - image->height % rule.rows)) / rule.rows;
  g_autofree double (*tables)[4096] = g_malloc0_n((gsize)rule.columns * rule.rows, sizeof *tables);
  for (int y = 0; y < height * rule.rows; y++)
    for (int x = 0; x < width * rule.columns; x++) {
      const int level = image_beyond(image, x, y, true);
      if (!rule.windowed || (level >= rule.low && level <= rule.high))
        tables[y / height * rule.columns + x / width][entry_of(&rule, level)]++;
    }
  for (int tile = 0; tile < rule.columns * rule.rows; tile++)
    (rule.windowed ? rank_in_window : rank_as_opencv)(&rule, width * height, tables[tile]);

  Image *result = image_flat(format, image->width, image->height, 0);
  EACH_PIXEL (image, x, y) {
    const double u = (double)x / width - 0.5;
    const double v = (double)y / height - 0.5;
    double rank = 0;
    for (int row = (int)floor(v); row <= (int)floor(v) + 1; row++)
      for (int column = (int)floor(u); column <= (int)floor(u) + 1; column++)
        rank += (1 - fabs(u - column)) * (1 - fabs(v - row)) *
                tables[CLAMP(row, 0, rule.rows - 1) * rule.columns +
                       CLAMP(column, 0, rule.columns - 1)][entry_of(&rule, AT(image, x, y))];
    AT(result, x, y) = (int)rint(rank * image_maximum(result) / (width * height));
  }
  return result;
}

static Image *equalized(const Image *image, GstVideoFormat format, double plateau,
                        double outliers) {
  int low;
  int high;
  find_ends(image, outliers, &low, &high);
  g_autofree double *counts = g_new0(double, 65536);
  int occupied = 0;
  EACH_PIXEL (image, x, y)
    if (AT(image, x, y) >= low && AT(image, x, y) <= high)
      occupied += counts[AT(image, x, y)]++ == 0;
  const double limit =
      plateau > 0 ? fmax(floor(plateau * image->width * image->height / occupied), 1) : INFINITY;
  counts[low] = 0;
  for (int level = low + 1; level < 65536; level++)
    counts[level] = counts[level - 1] + fmin(counts[level], limit);
  Image *result = image_flat(format, image->width, image->height, 0);
  EACH_PIXEL (image, x, y)
    AT(result, x, y) = (int)rint(image_maximum(result) *
                                 (low < high ? counts[AT(image, x, y)] / counts[high]
                                             : (double)AT(image, x, y) / image_maximum(image)));
  return result;
}

/* The CPU must be near the definition, and the backend under test must give the CPU's bytes. */
static void assert_near(const char *settings, const Image *image, const Image *expected) {
  const char *form = "grayequalize %s %s ! capsfilter caps=video/x-raw,format=%s";
  const char *format = gst_video_format_to_string(expected->format);
  g_autofree char *on_cpu = g_strdup_printf(form, "backend=cpu n-threads=1", settings, format);
  g_autofree char *tested = g_strdup_printf(form, any_device(), settings, format);
  g_autoptr(Image) result = run_core(on_cpu, image);
  assert_images_within(result, expected, expected->format == GRAY8 ? 1 : 3, on_cpu);
  assert_pixels(tested, image, result);
}

static void assert_clahe(const char *more, const Image *image, GstVideoFormat format, Clahe rule) {
  g_autofree char *settings = g_strdup_printf("tiles=%d tile-rows=%d clip=%de-2 %s", rule.columns,
                                              rule.rows, (int)(rule.clip * 100), more);
  g_autoptr(Image) expected = clahe(image, format, rule);
  assert_near(settings, image, expected);
}

static Clahe random_clahe(void) {
  const int most = testing_simulator() ? 3 : 9;
  return (Clahe){random_size(most), random_size(most), (random_size(200) - 1) / 4.0};
}

/* Its levels are squeezed into a random part of the format. */
static Image *random_scene(GstVideoFormat format) {
  Image *image = image_random(format, random_size(300), random_size(150));
  const int span = random_size(image_maximum(image));
  const int low = random_between(0, image_maximum(image) - span);
  EACH_PIXEL (image, x, y)
    AT(image, x, y) = low + (int)((gint64)AT(image, x, y) * span / image_maximum(image));
  return image;
}

TEST(clahe_with_a_bin_for_each_level) {
  for (int i = 0; i < test_cases(testing_simulator() ? 12 : 72); i++) {
    Clahe rule = random_clahe();
    const int depth = i % 3 ? (i % 4 ? 12 : random_between(1, 11)) : i % 4 ? 8 : 6;
    rule.high = (1 << depth) - 1;
    g_autoptr(Image) image =
        image_random(gray_formats[i % 3], random_size(90) * (i % 2 ? rule.columns : 3),
                     random_size(40) * (i % 2 ? rule.rows : 1));
    EACH_PIXEL (image, x, y) /* some stay above white */
      AT(image, x, y) >>= (x + y) % 50 ? (i % 3 ? 16 : 8) - depth : 0;
    g_autofree char *more = g_strdup_printf("bit-depth=%d", depth);
    assert_clahe(more, image, gray_formats[i / 3 % 3], rule);
  }
}

TEST(clahe_over_the_levels_in_use) {
  for (int i = 0; i < test_cases(testing_simulator() ? 9 : 54); i++) {
    g_autoptr(Image) image = random_scene(gray_formats[i % 3]);
    const int outliers = i % 3 && i % 2 ? -1 : random_between(0, 5);
    const Clahe rule =
        with_window(random_clahe(), image, outliers < 0 ? 0.5 : outliers, image_maximum(image));
    g_autofree char *more = g_strdup_printf("outliers=%d", outliers);
    assert_clahe(more, image, gray_formats[i / 3 % 3], rule);
  }
}

TEST(tiles_that_are_large_or_thin) {
  static const int cases[][4] = {{1103, 131, 1, 1}, {1, 700, 1, 3}, {2500, 1, 2, 2}, {3, 2, 8, 8}};
  for (int i = 0; i < 8; i++) {
    const int *sizes = cases[i / 2];
    g_autoptr(Image) image = image_noise(gray_formats[i % 2], sizes[0], sizes[1]);
    EACH_PIXEL (image, x, y)
      AT(image, x, y) = AT(image, x, y) % 100 * (i % 2 ? 20 : 1) + (x + y) / 20;
    const Clahe rule = {sizes[2], sizes[3], 3, 0, i % 2 ? 4095 : 255};
    assert_clahe(i % 2 ? "bit-depth=12" : "", image, gray_formats[i % 3], rule);
  }
}

TEST(global_and_plateau) {
  for (int i = 0; i < test_cases(testing_simulator() ? 4 : 72); i++) {
    g_autoptr(Image) image = random_scene(gray_formats[i % 3]);
    const int quarters = i % 2 ? random_size(20) : 0;
    const int outliers = i % 4 < 2 ? -1 : random_between(0, 5);
    g_autofree char *settings =
        quarters ? g_strdup_printf("method=plateau clip=%de-2 outliers=%d", 25 * quarters, outliers)
                 : g_strdup_printf("method=global outliers=%d", outliers);
    g_autoptr(Image) expected = equalized(image, gray_formats[(i + i / 3) % 3], quarters / 4.0,
                                          outliers >= 0 ? outliers
                                          : i % 3       ? 0.5
                                                        : 0);
    assert_near(settings, image, expected);
  }
}

TEST(a_uniform_frame_stays_uniform_and_does_not_turn_white) {
  static const struct {
    const char *element;
    int level, least, most;
  } cases[] = {
      {"grayequalize @ tiles=1 clip=2", 50000, 120, 136},
      {"grayequalize @ tiles=3 clip=0", 50000, 120, 136},
      {"grayequalize @ method=plateau", 50000, 195, 195},
      {"grayequalize @ tiles=1", 0, 0, 0},
      {"grayequalize @ tiles=1", 65535, 255, 255},
      {"grayequalize @ tiles=1 bit-depth=12", 3125, 190, 200},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(Image) image = image_flat(GRAY16_LE, 200, 200, cases[i].level);
    g_autoptr(Image) result = run_core(cases[i].element, image);
    const int level = AT(result, 0, 0);
    g_autoptr(Image) expected =
        image_flat(GRAY8, 200, 200, CLAMP(level, cases[i].least, cases[i].most));
    assert_images_equal(result, expected, cases[i].element);
  }
}

/* Faint stripes on a slope, in a fiftieth of the format. */
static Image *thermal_scene(void) {
  Image *image = image_flat(GRAY16_LE, 160, 120, 0);
  EACH_PIXEL (image, x, y)
    AT(image, x, y) = 17000 + 10 * y + x % 2 * 40 + random_between(0, 9);
  return image;
}

TEST(clip_sets_the_contrast_above_twelve_bits) {
  g_autoptr(Image) image = thermal_scene();
  static const char *const clips[] = {"0.1", "1", "2", "3"};
  int last = 40 * 255 / 1240 * 150; /* what a plain stretch gives */
  for (size_t i = 0; i < G_N_ELEMENTS(clips); i++) {
    g_autofree char *element = g_strconcat("grayequalize @ tiles=4 clip=", clips[i], NULL);
    g_autoptr(Image) result = run_core(element, image);
    int contrast = 0;
    for (int x = 0; x < 150; x++)
      contrast += abs(AT(result, x + 1, 45) - AT(result, x, 45));
    fail_unless(contrast > (i ? last * 1.15 : last), "%s: %d after %d", element, contrast, last);
    last = contrast;
  }
}

TEST(dead_and_stuck_pixels_change_no_others) {
  static const char *const elements[] = {"grayequalize @ tiles=4", "grayequalize @ method=global",
                                         "grayequalize @ method=plateau"};
  for (size_t i = 0; i < (testing_simulator() ? 1 : G_N_ELEMENTS(elements)); i++) {
    g_autoptr(Image) image = thermal_scene();
    g_autoptr(Image) expected = run_core(elements[i], image);
    AT(image, 30, 70) = AT(expected, 30, 70) = 0;
    AT(image, 90, 20) = 65535;
    AT(expected, 90, 20) = 255;
    g_autoptr(Image) result = run_core(elements[i], image);
    assert_images_within(result, expected, 1, elements[i]);
  }
}

TEST(impossible_settings_are_named) {
  assert_refused("grayequalize @ tiles=0", "tiles=0");
  assert_refused("grayequalize @ outliers=-0.5", "must be a percentage");
  g_autoptr(GstElement) pipeline =
      pipeline_new("videotestsrc num-buffers=1 ! video/x-raw,format=GRAY16_LE ! grayequalize @ "
                   "tiles=64 ! fakesink");
  assert_pipeline_fails(pipeline, "64x64 tiles are too many");
}
