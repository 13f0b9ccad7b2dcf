/* graydefects against its definition. */
#include "tests/support/direct.h"

#include <glib/gstdio.h>
#include <stdlib.h>

static int compare(const void *a, const void *b) {
  return *(const int *)a - *(const int *)b;
}

static int median_of(int *levels, int count) {
  qsort(levels, count, sizeof *levels, compare);
  return (levels[(count - 1) / 2] + levels[count / 2]) / 2;
}

/* Each square has only its edge to add to the last, which had no good pixel. */
static int from_good(const Image *image, const Image *bad, int x, int y) {
  g_autofree int *levels = g_new(int, 2 * (image->width + image->height));
  for (int r = 1; r < MAX(image->width, image->height); r++) {
    int count = 0;
    for (int j = MAX(y - r, 0); j <= MIN(y + r, image->height - 1); j++)
      for (int i = x - r; i <= x + r; i += abs(j - y) == r ? 1 : 2 * r)
        if (i >= 0 && i < image->width && !AT(bad, i, j))
          levels[count++] = AT(image, i, j);
    if (count)
      return median_of(levels, count);
  }
  return AT(image, x, y);
}

static const char *const kinds[] = {"both", "hot", "dead"};

static Image *reference(const Image *image, const Image *bad, int threshold, int kind) {
  g_autoptr(Image) mended = image_like(image);
  EACH_PIXEL (image, x, y)
    AT(mended, x, y) = AT(bad, x, y) ? from_good(image, bad, x, y) : AT(image, x, y);
  Image *result = image_like(image);
  EACH_PIXEL (image, x, y) {
    int window[9];
    for (int i = 0; i < 9 && threshold; i++)
      window[i] = image_beyond(mended, x + i % 3 - 1, y + i / 3 - 1, false);
    const int own = AT(mended, x, y);
    const int median = threshold && !AT(bad, x, y) ? median_of(window, 9) : own;
    const bool stands_out =
        (kind != 2 && own - median >= threshold) || (kind != 1 && median - own >= threshold);
    AT(result, x, y) = stands_out ? median : own;
  }
  return result;
}

static void check(const Image *bad, int threshold) {
  g_autoptr(Image) image = random_between(0, 2)
                               ? image_noise(random_format(), bad->width, bad->height)
                               : image_random(random_format(), bad->width, bad->height);
  const int kind = threshold ? random_between(0, 2) : 0;
  threshold *= image->format == GRAY8 || random_between(0, 1) ? 1 : 200;
  g_autoptr(GString) description = g_string_new(NULL);
  g_string_printf(description, "graydefects %s threshold=%d kind=%s pixels=\";", any_device(),
                  threshold, kinds[kind]);
  EACH_PIXEL (bad, x, y)
    if (AT(bad, x, y))
      g_string_append_printf(description, "%d,%d;", x, y);
  g_autoptr(Image) expected = reference(image, bad, threshold, kind);
  assert_pixels(g_string_append_c(description, '"')->str, image, expected);
}

static void scatter(Image *bad, int one_in, int value) {
  EACH_PIXEL (bad, x, y)
    AT(bad, x, y) = random_between(1, one_in) == 1 ? value : AT(bad, x, y);
}

/* A rectangle or the ellipse in it, which may run off the frame. */
static void add_blot(Image *bad, int most) {
  const int middle[] = {random_between(0, bad->width - 1), random_between(0, bad->height - 1)};
  const double reach[] = {random_between(0, most) + 0.5, random_between(0, most) + 0.5};
  const bool is_round = random_between(0, 1);
  EACH_PIXEL (bad, x, y) {
    const double dx = abs(x - middle[0]) / reach[0];
    const double dy = abs(y - middle[1]) / reach[1];
    AT(bad, x, y) |= (is_round ? dx * dx + dy * dy : MAX(dx, dy)) < 1;
  }
}

TEST(scattered_pixels_and_lines) {
  for (int i = 0; i < test_cases(60); i++) {
    g_autoptr(Image) bad = image_flat(GRAY8, random_size(150), random_size(60), 0);
    const int column = random_between(-bad->width, bad->width - 1);
    const int row = random_between(-bad->height, bad->height - 1);
    const int thickness = random_size(6);
    EACH_PIXEL (bad, x, y)
      AT(bad, x, y) = (x >= column && x < column + thickness) || y == row;
    scatter(bad, 1 + random_size(60), 1);
    check(bad, i % 3 ? 0 : random_size(255));
  }
}

TEST(blots) {
  for (int i = 0; i < test_cases(24); i++) {
    g_autoptr(Image) bad = image_flat(GRAY8, random_between(10, 70), random_between(10, 50), 0);
    for (int blots = random_size(4); blots > 0; blots--)
      add_blot(bad, 20);
    scatter(bad, i % 2 ? 3 : 1000, 1);
    check(bad, i % 4 ? 0 : random_size(255));
  }
}

TEST(few_good_pixels_or_none) {
  for (int i = 0; i < test_cases(24); i++) {
    g_autoptr(Image) bad = image_flat(GRAY8, random_size(70), random_size(40), 1);
    if (i % 4)
      scatter(bad, 20 + random_size(300), 0);
    check(bad, 0);
  }
}

/* On a GPU, several blocks share so long a rim. */
TEST(a_map_of_one_row_with_a_long_rim) {
  g_autoptr(Image) bad = image_flat(GRAY8, 6, 17000, 1);
  EACH_PIXEL (bad, x, y)
    AT(bad, x, y) = x > 0;
  g_autoptr(Image) image = image_noise(testing_simulator() ? GRAY8 : GRAY16_BE, 6, bad->height);
  g_autoptr(Image) expected = reference(image, bad, 0, 0);
  g_autofree char *name = NULL;
  g_close(g_file_open_tmp("gray-map-XXXXXX.png", &name, NULL), NULL);
  g_autoptr(Image) row = image_parse(GRAY8, "0 1 2 3 4 255");
  g_autoptr(Rig) encoder = rig_new("grayfilter backend=cpu ! pngenc");
  rig_push(encoder, row, PACK_DEFAULT);
  g_autoptr(GstBuffer) png = gst_harness_pull(encoder->harness);
  char bytes[1024];
  const gsize size = gst_buffer_extract(png, 0, bytes, sizeof bytes);
  fail_unless(g_file_set_contents(name, bytes, (gssize)size, NULL));
  g_autofree char *description = g_strdup_printf("graydefects @ map=%s", name);
  assert_result(description, image, expected);
  assert_refused(description, "need that size or one row");
  g_remove(name);
}

TEST(outliers) {
  for (int i = 0; i < test_cases(80); i++) {
    g_autoptr(Image) none = image_flat(GRAY8, random_size(300), random_size(40), 0);
    check(none, random_size(300));
  }
}

TEST(longest_sides) {
  for (int tall = 0; tall < 2; tall++) {
    g_autoptr(Image) bad = image_flat(GRAY8, tall ? 1 : 65536, tall ? 65536 : 1, 0);
    for (int i = 0; i < 20; i++)
      bad->pixels[i] = bad->pixels[65535 - i] = 1;
    check(bad, 50);
  }
}

TEST(worked_examples) {
  assert_text_pixels("graydefects @ pixels=1,0", GRAY8, "10 255 13", "10 11 13");
  assert_text_pixels("graydefects @ pixels=\"0,0;1,0\"", GRAY16_LE, "0 0 700 9", "700 700 700 9");
  assert_text_pixels("graydefects @ threshold=5", GRAY8, "9 14 9 13 9 4 9", "9 9 9 13 9 9 9");
  assert_text_pixels("graydefects @", GRAY8, "9 255 9", "9 255 9");
}

TEST(a_listed_pixel_is_mended_and_a_real_hot_spot_stays) {
  assert_text_pixels("graydefects @ pixels=4,1", GRAY8,
                     "5 5 5 5 5 5 / 5 90 90 5 0 5 / 5 90 90 5 5 5",
                     "5 5 5 5 5 5 / 5 90 90 5 5 5 / 5 90 90 5 5 5");
}

TEST(lists_as_people_type_them) {
  static const char *const lists[] = {"1,0;2,1",     " 1, 0 ; 2, 1; ",   "1 0\r\n2 1\r\n",
                                      "2,1;1,0;1,0", "[(1, 0), (2, 1)]", "[[1. 0.]\n [2. 1.]]"};
  for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
    g_autofree char *description = g_strdup_printf("graydefects @ pixels=\"%s\"", lists[i]);
    assert_text_result(description, GRAY8, "4 99 4 / 4 4 99", "4 4 4 / 4 4 4");
  }
}

TEST(bad_settings_are_named) {
  assert_refused("graydefects @ pixels=\"1,2;3\"", "pixel 1 has 1 number;");
  assert_refused("graydefects @ pixels=1,2,3,4", "pixel 0 has 4 numbers");
  assert_refused("graydefects @ pixels=1.5,2", "the x \"1.5\"");
  assert_refused("graydefects @ pixels=1,-2", "the y \"-2\"");
  assert_refused("graydefects @ pixels=1,9999", "1,9999, which is beyond");
  assert_refused("graydefects @ kind=hot", "needs a threshold");
  assert_refused("graydefects @ map=missing.png", "missing.png");
}

TEST(the_list_changes_while_playing) {
  g_autoptr(Rig) rig = rig_new("graydefects @ pixels=0,0");
  g_autoptr(Image) image = image_parse(GRAY8, "1 2 3 90 5");
  static const char *const steps[][3] = {{"threshold", "0", "2 2 3 90 5"},
                                         {"threshold", "50", "2 2 3 5 5"},
                                         {"pixels", "3,0", "1 2 3 4 5"},
                                         {"pixels", "5,0", "1 2 3 4 5"}};
  for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
    gst_util_set_object_arg(G_OBJECT(rig->element), steps[i][0], steps[i][1]);
    g_autoptr(Image) result = rig_run(rig, image, PACK_DEFAULT);
    g_autoptr(Image) expected = image_parse(GRAY8, steps[i][2]);
    assert_images_equal(result, expected, steps[i][1]);
  }
  assert_message(rig->bus, GST_MESSAGE_WARNING, "beyond the 5x1 frame");
}
