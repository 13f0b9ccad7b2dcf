/* Every element at the largest legal frame, and its memory as frames grow. The sanitizers' own use
 * of memory would spoil these. */
#include "tests/support/allocations.h"
#include "tests/support/every.h"

#include <sys/resource.h>

enum { TILE = 128, WIDEST = 65536, TALLEST = (1 << 29) / WIDEST };

/* Without the table's change of size or its perspective, so that every element's output repeats as
 * its input does. */
static Rig *rig_for(const char *element, int width, int height) {
  const bool warps = g_str_has_prefix(element, "graywarp");
  const bool resizes = g_str_has_prefix(element, "grayresize");
  Rig *rig = rig_new("%.*s%s", (int)strcspn(element, resizes ? "!" : ""), element,
                     warps ? " matrix=1,0,0.25,0,1,0.5" : "");
  rig_set_caps(rig, &(Image){GRAY16_LE, width, height});
  return rig;
}

static GstBuffer *tiled(const Image *tile, int width, int height) {
  guint16 *pixels = g_new(guint16, (size_t)width * height);
  for (int y = 0; y < height; y++) {
    guint16 *row = pixels + (size_t)y * width;
    for (int x = 0; x < width && y < TILE; x++)
      row[x] = GUINT16_TO_LE(AT(tile, x % TILE, y));
    if (y >= TILE)
      memcpy(row, row - (size_t)TILE * width, sizeof *row * width);
  }
  return gst_buffer_new_wrapped(pixels, sizeof *pixels * width * height);
}

/* The bytes of the output's last tile. */
static GBytes *far_corner(const char *element, GstBuffer *frame, int width, int height) {
  g_autoptr(Rig) rig = rig_for(element, width, height);
  gst_harness_push(rig->harness, gst_buffer_ref(frame));
  assert_no_message(rig->bus);
  g_autoptr(GstBuffer) output = gst_harness_pull(rig->harness);
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(rig->harness->sinkpad);
  width = field_of(gst_caps_get_structure(caps, 0), "width"); /* it may have been turned */
  height = field_of(gst_caps_get_structure(caps, 0), "height");
  const gsize stride = gst_buffer_get_size(output) / height;
  const gsize row_bytes = stride / width * TILE;
  guint8 *corner = g_malloc(TILE * row_bytes);
  for (gsize y = 0; y < TILE; y++)
    gst_buffer_extract(output, (height - y) * stride - row_bytes, corner + y * row_bytes,
                       row_bytes);
  return g_bytes_new_take(corner, TILE * row_bytes);
}

TEST(the_largest_frame_ends_as_a_small_one_does) {
  g_autoptr(Image) tile = image_noise(GRAY16_LE, TILE, TILE);
  g_autoptr(GstBuffer) small = tiled(tile, 8 * TILE, 8 * TILE);
  g_autoptr(GstBuffer) largest = tiled(tile, WIDEST, TALLEST);
  g_auto(GStrv) elements = every_element(testing_real_gpu());
  for (GStrv element = elements; *element; element++) {
    g_autoptr(GBytes) expected = far_corner(*element, small, 8 * TILE, 8 * TILE);
    g_autoptr(GBytes) result = far_corner(*element, largest, WIDEST, TALLEST);
    fail_unless(g_bytes_equal(result, expected), "%s", *element);
  }
}

/* Its sums are the greatest that there can be. The device's verdict needs the same ones. */
TEST(the_largest_region_is_measured_exactly) {
  g_autoptr(Image) tile = image_flat(GRAY16_LE, TILE, TILE, 65535);
  g_autoptr(Rig) rig = rig_new(
      "grayblobs @ select=\"sum==35183835217920,sd==0,weighted-x==32767.5,weighted-y==4095.5,"
      "angle==0,major>75674.4544,major<75674.4545,minor>9459.3067,minor<9459.3068\"");
  rig_set_caps(rig, &(Image){GRAY16_LE, WIDEST, TALLEST});
  gst_harness_push(rig->harness, tiled(tile, WIDEST, TALLEST));
  g_autoptr(GstStructure) report = next_report(rig->bus, "grayblobs");
  fail_unless_equals_int(field_of(report, "count"), 1);
}

TEST(with_too_little_memory_the_largest_frame_is_an_error) {
  g_auto(GStrv) elements = every_element(false);
  g_autoptr(GstBuffer) largest = gst_buffer_new_allocate(NULL, (gsize)2 * WIDEST * TALLEST, NULL);
  struct rlimit usual;
  fail_unless(getrlimit(RLIMIT_DATA, &usual) == 0);
  for (GStrv element = elements; *element; element++) {
    g_autofree char *description = on_cpu(*element);
    g_autoptr(Rig) rig = rig_for(description, WIDEST, TALLEST);
    const struct rlimit tight = {gst_buffer_get_size(largest) + (400 << 20), usual.rlim_max};
    fail_unless(setrlimit(RLIMIT_DATA, &tight) == 0);
    const GstFlowReturn flow = gst_harness_push(rig->harness, gst_buffer_ref(largest));
    fail_unless(setrlimit(RLIMIT_DATA, &usual) == 0);
    fail_unless(flow < GST_FLOW_EOS, "%s", description);
    assert_message(rig->bus, GST_MESSAGE_ERROR, "out of host memory");
  }
}

static size_t remembered_frames(GstElement *element) {
  int frames = 0;
  if (g_object_class_find_property(G_OBJECT_GET_CLASS(element), "frames"))
    g_object_get(element, "frames", &frames, NULL);
  return frames;
}

/* Beyond its output and the frames that it remembers, an element may take 16 bytes a pixel and
 * 8 MiB, and nothing once running. */
TEST(host_memory_grows_in_proportion_to_the_frame) {
  g_autoptr(Image) tile = image_noise(GRAY16_LE, TILE, TILE);
  g_auto(GStrv) elements = every_element(false);
  for (GStrv element = elements; *element; element++)
    for (int scale = 1; scale <= 10; scale += 9) {
      const size_t pixels = (size_t)1920 * 1080 * scale;
      g_autofree char *description = on_cpu(*element);
      g_autoptr(GstBuffer) frame = tiled(tile, 1920 * scale, 1080);
      const size_t start = allocations.bytes;
      g_autoptr(Rig) rig = rig_new("%s", description);
      rig_set_caps(rig, &(Image){GRAY16_LE, 1920 * scale, 1080});
      gst_buffer_unref(gst_harness_push_and_pull(rig->harness, gst_buffer_ref(frame)));
      const size_t running = allocations.bytes;
      const size_t allowed = (2 + 2 * remembered_frames(rig->element) + 16) * pixels + (8 << 20);
      fail_unless(running > start && running - start <= allowed, "%s takes %.1f bytes a pixel",
                  description, (double)(running - start) / (double)pixels);
      gst_buffer_unref(gst_harness_push_and_pull(rig->harness, gst_buffer_ref(frame)));
      fail_unless(allocations.bytes == running, "%s allocates for each frame", description);
    }
}
