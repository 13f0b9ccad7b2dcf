/* graycolor, against a palette of noise that is looked up and painted one pixel at a time. */
#include "tests/support/rig.h"

#include <glib/gstdio.h>
#include <math.h>
#include <unistd.h>

enum { INK = 0x12f0a7 };
#define DRAW_COLOR "draw-color=0x12f0a7"

static const char *const formats[] = {"RGB",  "BGR",  "RGBx", "BGRx", "xRGB", "xBGR",
                                      "RGBA", "BGRA", "ARGB", "ABGR", "NV12", "I420"};

typedef struct {
  char *path;
  guint8 planes[3][256];
} Palette;

static Palette *palette_new(void) {
  Palette *palette = g_new0(Palette, 1);
  for (int i = 0; i < 3 * 256; i++)
    palette->planes[i / 256][i % 256] = (guint8)random_between(0, 255);
  const int file = g_file_open_tmp("gray-XXXXXX.lut", &palette->path, NULL);
  fail_unless(write(file, palette->planes, sizeof palette->planes) == sizeof palette->planes);
  close(file);
  return palette;
}

static void palette_free(Palette *palette) {
  g_unlink(palette->path);
  g_free(palette->path);
  g_free(palette);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Palette, palette_free)

/* Each pixel becomes 0xRRGGBB, or -1 where it is to be drawn on. */
static Image *looked_up(const Image *indices, const Palette *palette) {
  Image *colors = image_like(indices);
  EACH_PIXEL (colors, x, y)
    for (int i = 0; i < 3; i++)
      AT(colors, x, y) = (i ? AT(colors, x, y) << 8 : 0) | palette->planes[i][AT(indices, x, y)];
  return colors;
}

static int component_of(int color, int component, const GstVideoInfo *info) {
  color = color < 0 ? INK : color;
  const int rgba[] = {color >> 16, color >> 8 & 255, color & 255, 255};
  if (GST_VIDEO_INFO_IS_RGB(info))
    return rgba[component];
  double kr = 0;
  double kb = 0;
  g_assert_true(gst_video_color_matrix_get_Kr_Kb(info->colorimetry.matrix, &kr, &kb));
  const bool full = info->colorimetry.range == GST_VIDEO_COLOR_RANGE_0_255;
  const double luma = rgba[1] + kr * (rgba[0] - rgba[1]) + kb * (rgba[2] - rgba[1]);
  const double swing = full ? 0.5 : 112.0 / 255;
  const double values[] = {full ? luma : 16 + luma * 219 / 255,
                           128 + swing * (rgba[2] - luma) / (1 - kb),
                           128 + swing * (rgba[0] - luma) / (1 - kr)};
  return MIN((int)(values[component] + 0.5), 255);
}

static int chroma_at(const Image *colors, int x, int y, int component, const GstVideoInfo *info) {
  int sum = 2;
  for (int i = 0; i < 4; i++) {
    const int color = image_beyond(colors, 2 * x + i % 2, 2 * y + i / 2, false);
    if (color < 0)
      return component_of(color, component, info);
    sum += component_of(color, component, info);
  }
  return sum / 4;
}

/* The whole buffer, with its padding. */
static void assert_colors(Rig *rig, const Image *colors, const char *context) {
  g_autoptr(GstBuffer) buffer = gst_harness_try_pull(rig->harness);
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(rig->harness->sinkpad);
  GstVideoInfo info;
  fail_unless(buffer && gst_video_info_from_caps(&info, caps), "%s", context);
  g_autofree guint8 *expected = g_malloc0(info.size);
  const bool is_rgb = GST_VIDEO_INFO_IS_RGB(&info);
  for (int y = 0; is_rgb && y < info.height; y++)
    memset(expected + (size_t)y * info.stride[0], 255,
           (size_t)info.width * GST_VIDEO_INFO_COMP_PSTRIDE(&info, 0));
  for (int i = 0; i < 3; i++)
    for (int y = 0; y < GST_VIDEO_INFO_COMP_HEIGHT(&info, i); y++)
      for (int x = 0; x < GST_VIDEO_INFO_COMP_WIDTH(&info, i); x++)
        expected[GST_VIDEO_INFO_COMP_OFFSET(&info, i) +
                 (size_t)y * GST_VIDEO_INFO_COMP_STRIDE(&info, i) +
                 (size_t)x * GST_VIDEO_INFO_COMP_PSTRIDE(&info, i)] =
            (guint8)(is_rgb || i == 0 ? component_of(AT(colors, x, y), i, &info)
                                      : chroma_at(colors, x, y, i, &info));
  fail_unless(gst_buffer_get_size(buffer) == info.size &&
                  gst_buffer_memcmp(buffer, 0, expected, info.size) == 0,
              "%s differs at %dx%d %s", context, info.width, info.height, info.finfo->name);
}

static char *random_caps(void) {
  static const char *const colorimetries[] = {"", ",colorimetry=bt709", ",colorimetry=1:4:0:0"};
  const int format = random_between(0, 1) ? random_between(10, 11) : random_between(0, 9);
  return g_strdup_printf("capsfilter caps=\"video/x-raw,format=%s%s\"", formats[format],
                         format < 10 ? "" : colorimetries[random_between(0, 2)]);
}

TEST(each_format_has_the_palettes_colour_for_what_graylevels_gives) {
  static const char *const windows[] = {"mode=auto", "black-level=20 white-level=201",
                                        "clip=5 gamma=1.7", "mode=manual bit-depth=7 gamma=0.6"};
  g_autoptr(Palette) palette = palette_new();
  for (int i = 0; i < test_cases(80); i++) {
    g_autoptr(Image) image = i ? image_random(random_format(), random_size(300), random_size(80))
                               : image_noise(GRAY16_LE, 515, 387);
    const char *window = windows[random_between(0, 3)];
    g_autofree char *levels = g_strdup_printf("graylevels backend=cpu %s", window);
    g_autoptr(Image) indices = run_once(levels, image);
    g_autoptr(Image) colors = looked_up(indices, palette);
    g_autofree char *caps = i ? random_caps() : g_strdup("capsfilter caps=video/x-raw,format=I420");
    g_autoptr(Rig) rig =
        rig_new("graycolor %s palette=%s %s ! %s", any_device(), palette->path, window, caps);
    fail_unless(rig_push(rig, image, random_between(0, PACKINGS - 1)) == GST_FLOW_OK);
    assert_colors(rig, colors, window);
  }
}

/* OpenCV gives these as BGR, which has surprised its users. */
TEST(bytes_are_indices_and_the_default_order_is_rgb) {
  g_autoptr(Image) image = image_parse(GRAY8, "0 128 255 1");
  g_autoptr(Rig) rig = rig_new("graycolor @ palette=inferno");
  fail_unless(rig_push(rig, image, PACK_DEFAULT) == GST_FLOW_OK);
  g_autoptr(GstBuffer) buffer = gst_harness_pull(rig->harness);
  const guint8 expected[] = {0, 0, 4, 188, 55, 84, 252, 255, 164, 1, 0, 5};
  fail_unless(gst_buffer_memcmp(buffer, 0, expected, sizeof expected) == 0);
}

/* Drawing */

static void mark(Image *colors, int x, int y) {
  if (x >= 0 && y >= 0 && x < colors->width && y < colors->height)
    AT(colors, x, y) = -1;
}

static double number_at(const GstStructure *report, const char *column, guint row) {
  const GValue *value = gst_value_array_get_value(gst_structure_get_value(report, column), row);
  return G_VALUE_HOLDS_DOUBLE(value) ? g_value_get_double(value) : g_value_get_int(value);
}

static guint rows_of(const GstStructure *report) {
  return gst_value_array_get_size(gst_structure_get_value(report, "x"));
}

static void mark_boxes(Image *colors, const GstStructure *report) {
  for (guint row = 0; row < rows_of(report); row++) {
    const int width = (int)number_at(report, "width", row);
    const int height = (int)number_at(report, "height", row);
    const int left = (int)number_at(report, "x", row);
    const int top = (int)number_at(report, "y", row);
    for (int y = 0; y < height; y++)
      for (int x = 0; x < width; x++)
        if (x == 0 || y == 0 || x == width - 1 || y == height - 1)
          mark(colors, left + x, top + y);
  }
}

static void mark_spots(Image *colors, const GstStructure *report) {
  for (guint row = 0; row < rows_of(report); row++) {
    const int radius = MAX((int)lround(2 * number_at(report, "size", row)), 3);
    const int across = (int)floor(number_at(report, "x", row) + 0.5);
    const int down = (int)floor(number_at(report, "y", row) + 0.5);
    for (int y = -radius; y <= radius; y++)
      for (int x = -radius; x <= radius; x++)
        if (MAX(abs(x), abs(y)) == lround(sqrt(radius * radius - MIN(x * x, y * y))))
          mark(colors, across + x, down + y);
  }
}

static bool is_on(const Image *image, int x, int y, int threshold) {
  return x >= 0 && y >= 0 && x < image->width && y < image->height && AT(image, x, y) > threshold;
}

static void mark_pixels(Image *colors, const Image *image, int threshold, int draw) {
  EACH_PIXEL (image, x, y)
    if ((draw & 8 && AT(image, x, y) == image_maximum(image)) ||
        (draw & 4 && is_on(image, x, y, threshold) &&
         !(is_on(image, x - 1, y, threshold) && is_on(image, x + 1, y, threshold) &&
           is_on(image, x, y - 1, threshold) && is_on(image, x, y + 1, threshold))))
      mark(colors, x, y);
}

TEST(what_was_measured_is_drawn_on_the_recalled_frame) {
  g_autoptr(Palette) palette = palette_new();
  guint figures[2] = {};
  for (int i = 0; i < (testing_simulator() ? 2 : 3 + test_cases(12)); i++) {
    const GstVideoFormat format = random_format();
    const int threshold = format == GRAY8 ? 120 : 30000;
    const int draw = i < 3 ? 15 : random_between(1, 15);
    g_autofree char *caps = random_caps();
    g_autoptr(Rig) rig = rig_new(
        "graykeep @ ! grayspots @ diameter=7 ! graythreshold @ threshold=%d ! grayblobs @ ! "
        "grayfilter @ ! grayrecall @ ! graycolor @ mode=manual palette=%s draw=%d " DRAW_COLOR
        " ! %s",
        threshold, palette->path, draw, caps);
    const int width = i < 3 ? 61 : random_size(90);
    const int height = i < 3 ? 35 : random_size(50);
    for (int frame = 0; frame < 2; frame++) {
      g_autoptr(Image) image = (frame ? image_random : image_noise)(format, width, height);
      g_autoptr(Image) indices = run_once("graylevels backend=cpu mode=manual", image);
      g_autoptr(Image) colors = looked_up(indices, palette);
      fail_unless(rig_push(rig, image, PACK_DEFAULT) == GST_FLOW_OK);
      g_autoptr(GstStructure) spots = next_report(rig->bus, "grayspots");
      g_autoptr(GstStructure) blobs = next_report(rig->bus, "grayblobs");
      if (draw & 1)
        mark_boxes(colors, blobs);
      if (draw & 2)
        mark_spots(colors, spots);
      mark_pixels(colors, image, threshold, draw);
      assert_colors(rig, colors, "the drawing");
      figures[0] += draw & 1 ? rows_of(blobs) : 0;
      figures[1] += draw & 2 ? rows_of(spots) : 0;
    }
  }
  fail_unless(figures[0] > 0 && figures[1] > 0);
}

/* Each of these is GRAY8, in which 1 stands for a pixel that is drawn on and 0 for black. */
static void assert_drawn(Rig *rig, const char *frame, const char *drawn) {
  g_autoptr(Image) image = image_parse(GRAY8, frame);
  g_autoptr(Image) colors = image_parse(GRAY8, drawn);
  EACH_PIXEL (colors, x, y)
    AT(colors, x, y) = AT(colors, x, y) ? -1 : AT(image, x, y) << 16;
  fail_unless(rig_push(rig, image, PACK_DEFAULT) == GST_FLOW_OK);
  assert_colors(rig, colors, frame);
}

TEST(outlines_follow_the_selection_and_can_be_switched_on_live) {
  g_autoptr(Rig) rig =
      rig_new("grayblobs @ min-area=2 output=selected ! graycolor @ palette=red " DRAW_COLOR);
  assert_drawn(rig, "0 0 9 9", "0 0 0 0");
  assert_message(rig->bus, GST_MESSAGE_WARNING, "draw-color has no effect");
  gst_util_set_object_arg(G_OBJECT(rig->element), "draw", "outlines");
  g_autoptr(Image) image = image_parse(GRAY8, "9 0 9 9");
  g_autoptr(Image) colors = image_like(image);
  EACH_PIXEL (colors, x, y)
    AT(colors, x, y) = x < 2 ? 0 : -1;
  fail_unless(rig_push(rig, image, PACK_DEFAULT) == GST_FLOW_OK);
  assert_colors(rig, colors, "the selected");
}

TEST(a_box_of_an_endless_picture_shows_its_part_in_this_strip) {
  g_autoptr(Rig) rig =
      rig_new("grayblobs @ continuous=true ! graycolor @ palette=red draw=boxes " DRAW_COLOR);
  assert_drawn(rig, "0 0 0 / 0 0 0 / 9 9 9", "0 0 0 / 0 0 0 / 0 0 0");
  assert_drawn(rig, "9 9 9 / 9 9 9 / 0 0 0", "1 0 1 / 1 1 1 / 0 0 0");
}

#define SOURCE                                                                                     \
  "videotestsrc num-buffers=5 pattern=ball ! video/x-raw,format=GRAY8,width=64,height=48"

TEST(masks_pass_queues_tees_and_gates) {
  g_autoptr(GstElement) pipeline = pipeline_new(
      SOURCE " ! graykeep @ ! graythreshold @ ! grayblobs @ ! queue ! tee name=t ! queue ! "
             "graygate @ before=2 ! grayrecall @ ! queue ! graycolor @ draw=outlines+boxes ! "
             "fakesink t. ! queue ! fakesink");
  assert_pipeline_ends(pipeline);
}

TEST(what_cannot_be_drawn_is_an_error) {
  assert_refused("graycolor @ draw=boxes", "draw=boxes needs what grayblobs");
  assert_refused("grayblobs @ ! graycolor @ draw=spots", "draw=spots needs what grayspots");
  assert_refused("grayblobs @ ! grayresize @ ! video/x-raw,width=7 ! graycolor @ draw=outlines",
                 "wrong places");
  assert_refused("graycolor @ palette=jet", "it must be viridis, inferno");
  assert_refused("graycolor @ draw-color=12345", "#RRGGBB");
}

/* Negotiation */

static void assert_negotiates(int height, const char *downstream, const char *expected) {
  g_autoptr(Image) image = image_flat(GRAY16_LE, 16, height, 0);
  g_autoptr(Rig) rig = rig_new("graycolor @ ! %s", downstream);
  fail_unless(rig_push(rig, image, PACK_DEFAULT) == GST_FLOW_OK);
  g_autoptr(GstPad) pad = gst_element_get_static_pad(rig->element, "src");
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(pad);
  g_autoptr(GstCaps) wanted = gst_caps_from_string(expected);
  fail_unless(gst_caps_is_subset(caps, wanted), "%s", gst_caps_to_string(caps));
}

TEST(it_gives_what_downstream_takes_with_the_matrix_that_players_assume) {
  assert_negotiates(8, "videoconvert", "video/x-raw,format=RGB");
  assert_negotiates(8, "videoconvert ! capsfilter caps=video/x-raw,format=BGRx",
                    "video/x-raw,format=BGRx");
  assert_negotiates(8, "videoconvert ! capsfilter caps=video/x-raw,format=Y444",
                    "video/x-raw,format=RGB");
  assert_negotiates(576, "videoconvert ! capsfilter caps=video/x-raw,format=I420",
                    "video/x-raw,format=I420,colorimetry=bt601,chroma-site=jpeg");
  assert_negotiates(578, "capsfilter caps=video/x-raw,format=NV12",
                    "video/x-raw,format=NV12,colorimetry=bt709");
  assert_negotiates(578, "capsfilter caps=video/x-raw,format=NV12,colorimetry=bt601",
                    "video/x-raw,format=NV12,colorimetry=bt601");
}

TEST(yuv_goes_to_cuda_memory) {
  g_autoptr(GstElementFactory) download = gst_element_factory_find("cudadownload");
  g_autoptr(GstElementFactory) color = gst_element_factory_find("graycolor");
  g_autoptr(GstCaps) device = gst_caps_from_string("video/x-raw(memory:CUDAMemory)");
  if (!testing_real_gpu() || !download || !gst_element_factory_can_src_any_caps(color, device))
    return;
  g_autoptr(Palette) palette = palette_new();
  g_autoptr(Image) image = image_noise(GRAY8, 328, 242); /* so that there is no padding */
  g_autoptr(Image) colors = looked_up(image, palette);
  for (int format = 10; format <= 11; format++) {
    g_autoptr(Rig) rig = rig_new(
        "graycolor @ palette=%s ! capsfilter caps=\"video/x-raw(memory:CUDAMemory),format=%s\" ! "
        "cudadownload ! capsfilter caps=video/x-raw",
        palette->path, formats[format]);
    fail_unless(rig_push(rig, image, PACK_DEFAULT) == GST_FLOW_OK);
    assert_colors(rig, colors, "CUDAMemory");
  }
}

TEST(a_new_order_of_channels_takes_effect_in_mid_stream) {
  g_autoptr(Rig) rig = rig_new("graycolor @ palette=red ! capsfilter name=filter");
  for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
    g_autofree char *caps = g_strconcat("video/x-raw,format=", formats[i], NULL);
    gst_util_set_object_arg(G_OBJECT(element_named(rig->harness->element, "filter")), "caps", caps);
    assert_drawn(rig, "1 200 3", "0 0 0");
  }
}
