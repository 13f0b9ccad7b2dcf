/* grayblobs against a flood fill. conformance.py compares it with scikit-image. */
#include "tests/support/rig.h"

typedef struct {
  int area, left, top, right, bottom;
  double sum_x, sum_y;
  int start;
} Blob;

/* Erases the region that holds pixel `start`, and measures it. */
static Blob flood(Image *image, int start, int connectivity, int *stack) {
  Blob blob = {0, G_MAXINT, G_MAXINT};
  image->pixels[stack[0] = start] = 0;
  for (int depth = 1; depth > 0;) {
    const int x = stack[--depth] % image->width;
    const int y = stack[depth] / image->width;
    blob = (Blob){blob.area + 1,       MIN(blob.left, x), MIN(blob.top, y), MAX(blob.right, x),
                  MAX(blob.bottom, y), blob.sum_x + x,    blob.sum_y + y,   start};
    for (int j = MAX(y - 1, 0); j <= MIN(y + 1, image->height - 1); j++)
      for (int i = MAX(x - 1, 0); i <= MIN(x + 1, image->width - 1); i++)
        if (AT(image, i, j) && (connectivity == 8 || i == x || j == y))
          image->pixels[stack[depth++] = j * image->width + i] = 0;
  }
  return blob;
}

static double entry(const GstStructure *report, const char *name, int index) {
  const GValue *value = gst_value_array_get_value(gst_structure_get_value(report, name), index);
  return G_VALUE_HOLDS_INT(value) ? g_value_get_int(value) : g_value_get_double(value);
}

static void assert_listed(const GstStructure *report, const GstVideoRegionOfInterestMeta *meta,
                          int index, Blob blob) {
  static const char *const names[] = {"area",   "x",          "y",         "width",
                                      "height", "centroid-x", "centroid-y"};
  const int width = blob.right - blob.left + 1;
  const int height = blob.bottom - blob.top + 1;
  const double measures[] = {blob.area,
                             blob.left,
                             blob.top,
                             width,
                             height,
                             blob.sum_x / blob.area,
                             blob.sum_y / blob.area};
  for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
    if (entry(report, names[i], index) != measures[i])
      fail("region %d: %s is %f, not %f", index, names[i], entry(report, names[i], index),
           measures[i]);
  if (!meta || meta->id != index || (int)meta->x != blob.left || (int)meta->y != blob.top ||
      (int)meta->w != width || (int)meta->h != height)
    fail("region %d has the wrong meta", index);
}

static const GstVideoRegionOfInterestMeta *next_region(GstBuffer *buffer, void **place) {
  return (GstVideoRegionOfInterestMeta *)gst_buffer_iterate_meta_filtered(
      buffer, place, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE);
}

static int in_raster_order(const void *a, const void *b) {
  return ((const Blob *)a)->start - ((const Blob *)b)->start;
}

static int largest_first(const void *a, const void *b) {
  const int difference = ((const Blob *)b)->area - ((const Blob *)a)->area;
  return difference ? difference : in_raster_order(a, b);
}

typedef struct {
  int connectivity, least, most, listed;
} Choice;

static Rig *rig_for(Choice choice) {
  return rig_new("grayblobs %s connectivity=%d min-area=%d max-area=%d max-blobs=%d", any_device(),
                 choice.connectivity, choice.least, choice.most, choice.listed);
}

/* It erases the image. Returns the count. */
static int check_frame(Rig *rig, Image *image, Choice choice) {
  rig_set_caps(rig, image);
  GstBuffer *input = image_pack(image, random_between(0, PACKINGS - 1));
  GST_BUFFER_PTS(input) = 77;
  const guint64 downloads = stat_of(rig->element, "downloads");
  g_autoptr(GstBuffer) output = gst_harness_push_and_pull(rig->harness, input);
  fail_unless_equals_uint64(stat_of(rig->element, "downloads"), downloads);
  g_autoptr(GstCaps) caps = image_caps(image);
  g_autoptr(Image) passed = image_unpack(output, caps);
  assert_images_equal(passed, image, "the frame itself");

  g_autoptr(GstStructure) report = next_report(rig->bus, "grayblobs");
  g_autofree int *stack = g_new(int, (size_t)image->width * image->height);
  g_autoptr(GArray) blobs = g_array_new(FALSE, FALSE, sizeof(Blob));
  for (int start = 0; start < image->width * image->height; start++) {
    const Blob blob =
        image->pixels[start] ? flood(image, start, choice.connectivity, stack) : (Blob){};
    if (blob.area >= choice.least && (!choice.most || blob.area <= choice.most))
      g_array_append_val(blobs, blob);
  }
  const int count = (int)blobs->len;
  g_array_sort(blobs, largest_first);
  g_array_set_size(blobs, MIN(count, choice.listed));
  g_array_sort(blobs, in_raster_order);
  void *metas = NULL;
  for (int i = 0; i < (int)blobs->len; i++)
    assert_listed(report, next_region(output, &metas), i, g_array_index(blobs, Blob, i));
  fail_if(next_region(output, &metas), "there are more metas than regions");
  fail_unless_equals_int(field_of(report, "count"), count);
  fail_unless_equals_int(gst_value_array_get_size(gst_structure_get_value(report, "area")),
                         MIN(count, choice.listed));
  fail_unless_equals_uint64(g_value_get_uint64(gst_structure_get_value(report, "timestamp")), 77);
  return count;
}

static int check(Image *image, int connectivity, int least, int most, int listed) {
  const Choice choice = {connectivity, least, most, listed};
  g_autoptr(Rig) rig = rig_for(choice);
  g_autoptr(Image) earlier = image_noise(image->format, image->width, MIN(image->height, 40));
  g_free(rig_run(rig, earlier, PACK_DEFAULT));
  gst_structure_free(next_report(rig->bus, "grayblobs"));
  return check_frame(rig, image, choice);
}

TEST(random_masks) {
  for (int i = 0; i < test_cases(200); i++) {
    g_autoptr(Image) image = image_random(random_format(), random_size(400), random_size(200));
    const int level = random_between(0, image_maximum(image));
    EACH_PIXEL (image, x, y)
      AT(image, x, y) =
          AT(image, x, y) > level ? 1 << (x + y) % (image->format == GRAY8 ? 8 : 16) : 0;
    check(image, i % 2 ? 4 : 8, i % 3 ? 1 : random_size(9), i % 5 ? 0 : 9 + random_size(99),
          i % 7 ? 100000 : random_size(20) - 1);
  }
}

/* Wide and tall enough for several of a GPU's tiles, and around the density at which regions begin
 * to wander across all of them. Straight lines fall on and beside the seams. */
TEST(regions_that_cross_many_tiles) {
  for (int i = 0; i < test_cases(24); i++) {
    g_autoptr(Image) image =
        image_flat(GRAY8, random_between(500, 800), random_between(65, 200), 0);
    const int percent = random_between(30, 65);
    EACH_PIXEL (image, x, y)
      AT(image, x, y) =
          random_between(0, 99) < percent && (i % 3 || (x + 2) % 256 < 4 || (y + 2) % 32 < 4);
    check(image, i % 2 ? 4 : 8, 1, 0, i % 5 ? 100000 : random_size(300));
  }
}

/* Four of a GPU's tiles meet in the middle of each patch, and nothing else joins its pixels. */
TEST(patches_on_the_corners_of_tiles) {
  for (int i = 0; i < test_cases(20); i++) {
    g_autoptr(Image) image = image_flat(GRAY8, 520, 1000, 0);
    const int reach = 1 + i / 2 % 2;
    EACH_PIXEL (image, x, y)
      if ((x + reach) % 256 < 2 * reach && (y + reach) % 32 < 2 * reach)
        AT(image, x, y) = random_between(0, 2) > 0;
    check(image, i % 2 ? 4 : 8, 1, 0, 1000);
  }
}

/* Lists are drafted at the length of earlier ones, so a steady count is followed by any other. */
TEST(a_list_owes_nothing_to_earlier_frames) {
  const Choice choice = {8, 1, 0, 90};
  g_autoptr(Rig) rig = rig_for(choice);
  static const int counts[] = {60, 0, 40, 39, 41, 100, 89};
  for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
    for (int frame = 0; frame < 30; frame++) {
      g_autoptr(Image) image = image_flat(GRAY8, 200, 4, 0);
      for (int dot = 0; dot < counts[i]; dot++)
        AT(image, 2 * dot, random_between(0, 3)) = 1;
      fail_unless_equals_int(check_frame(rig, image, choice), counts[i]);
    }
}

TEST(specks_do_not_crowd_out_a_large_region) {
  g_autoptr(Image) image = image_flat(GRAY8, 200, 140, 0);
  EACH_PIXEL (image, x, y)
    AT(image, x, y) = y >= 60 || (y < 50 && x % 2 == 0 && y % 2 == 0);
  fail_unless_equals_int(check(image, 8, 1, 0, 1000), 2501);
}

/* A bar in every other row. Their areas tie often, and lie around powers of two. */
TEST(a_list_that_is_cut_keeps_the_largest_and_of_equals_the_first) {
  static const int areas[] = {1, 2, 511, 512, 1022, 1023, 1024, 1025, 2047, 2048, 2049};
  enum { BARS = 24, KINDS = G_N_ELEMENTS(areas) };
  for (int i = 0; i < test_cases(2 * (BARS + 2)); i++) {
    g_autoptr(Image) image = image_flat(random_format(), 2100, 2 * BARS, 0);
    for (int bar = 0; bar < BARS; bar++) {
      const int area = areas[random_between(0, KINDS - 1)];
      const int left = random_between(0, image->width - area);
      for (int x = left; x < left + area; x++)
        AT(image, x, 2 * bar) = 1;
    }
    check(image, i % 2 ? 4 : 8, i % 5 ? 1 : 512, i % 3 ? 0 : 2047, 7 * i % (BARS + 2));
  }
}

/* It has more groups of words than a block of a GPU has threads. */
TEST(a_large_frame_is_cut_among_ties) {
  g_autoptr(Image) image = image_flat(GRAY8, 33, 34000, 0);
  for (int i = 0; i < 20000; i++)
    image->pixels[random_between(0, image->width * image->height - 1)] = 1;
  fail_unless(check(image, 8, 1, 0, 15000) > 15000);
}

static bool on_spiral(int x, int y, int side) {
  const int ring = MIN(MIN(x, y), MIN(side - 1 - x, side - 1 - y));
  return (ring % 2 == 0) != (x == ring && y == ring + 1);
}

TEST(a_checkerboard_a_spiral_and_a_full_frame) {
  const int side = testing_simulator() ? 129 : 1025;
  for (int kind = 0; kind < 4; kind++) {
    g_autoptr(Image) image = image_flat(GRAY8, side, side, 0);
    EACH_PIXEL (image, x, y)
      AT(image, x, y) = kind < 2 ? (x + y) % 2 == 0 : kind == 3 || on_spiral(x, y, side);
    fail_unless_equals_int(check(image, kind ? 4 : 8, 1, 0, 1000),
                           kind == 1 ? side * side / 2 + 1 : 1);
  }
}

TEST(longest_sides) {
  for (int tall = 0; tall < 2; tall++) {
    g_autoptr(Image) image = image_flat(GRAY16_LE, tall ? 2 : 65536, tall ? 65536 : 2, 256);
    fail_unless_equals_int(check(image, 8, 1, 0, 5), 1);
  }
}

TEST(impossible_settings_are_named) {
  assert_refused("grayblobs @ connectivity=6", "connectivity=6");
  assert_refused("grayblobs @ min-area=9 max-area=8", "min-area=9 is above");
}
