/* grayunpack against packers that place one bit at a time. */
#include "tests/support/direct.h"

typedef struct {
  const char *name, *tcam;
  int bits, stored, group; /* rows are whole groups of pixels */
} Layout;

static const Layout layouts[] = {
    {"mono10p", "GRAY10sp", 10, 10, 1},      {"mono12p", "GRAY12sp", 12, 12, 1},
    {"mono10packed", "GRAY10sp", 10, 12, 1}, {"mono12packed", "GRAY12p", 12, 12, 1},
    {"raw10", "GRAY10m", 10, 10, 4},         {"raw12", "GRAY12m", 12, 12, 2},
};
enum { LAYOUTS = G_N_ELEMENTS(layouts) };

/* Where bit `bit` of pixel `i` goes, in bits from the start. */
static int place_of(const Layout *layout, int i, int bit) {
  const int low = layout->bits - 8;
  if (layout < layouts + 2)
    return i * layout->bits + bit;
  if (layout->group == 1)
    return i / 2 * 24 + (bit < low ? 8 + i % 2 * 4 + bit : i % 2 * 16 + bit - low);
  const int group = layout->group;
  return i / group * group * layout->bits +
         (bit < low ? 8 * group + i % group * low + bit : i % group * 8 + bit - low);
}

static int bytes_for(const Layout *layout, int pixels) {
  return ((pixels + layout->group - 1) / layout->group * layout->group * layout->stored + 7) / 8;
}

static Image *counts(const Layout *layout, int width, int height) {
  Image *image = image_noise(GRAY16_LE, width, height);
  EACH_PIXEL (image, x, y)
    AT(image, x, y) >>= 16 - layout->bits;
  return image;
}

/* Unused bits are noise. With a stride of 0 the frame is one stream, in one row. */
static Image *packed(const Image *image, const Layout *layout, int stride) {
  Image *bytes = stride ? image_noise(GRAY8, stride, image->height)
                        : image_noise(GRAY8, bytes_for(layout, image->width * image->height), 1);
  EACH_PIXEL (image, x, y)
    for (int bit = 0; bit < layout->bits; bit++) {
      const int place = place_of(layout, stride ? x : y * image->width + x, bit);
      int *byte = &AT(bytes, place / 8, stride ? y : 0);
      *byte = (*byte & ~(1 << place % 8)) | (AT(image, x, y) >> bit & 1) << place % 8;
    }
  return bytes;
}

static GstBuffer *buffer_of(const Image *bytes) {
  const gsize size = (gsize)bytes->width * bytes->height;
  guint8 *data = g_malloc(size);
  image_write(bytes, data, bytes->width);
  return gst_buffer_new_wrapped(data, size);
}

static GstFlowReturn send(Rig *rig, const char *format, const Image *size, GstBuffer *buffer) {
  g_autofree char *caps = g_strdup_printf("video/x-raw,format=%s,width=%d,height=%d,framerate=30/1",
                                          format, size->width, size->height);
  gst_harness_set_src_caps_str(rig->harness, caps);
  return gst_harness_push(rig->harness, buffer);
}

static void assert_gives(Rig *rig, const Image *expected, int depth, const char *context) {
  g_autoptr(Image) result = rig_pull(rig);
  assert_images_equal(result, expected, context);
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(rig->harness->sinkpad);
  fail_unless_equals_int(field_of(gst_caps_get_structure(caps, 0), "depth"), depth);
  fail_if(gst_structure_has_field(gst_caps_get_structure(caps, 0), "bpp"));
}

static void check_camera(Rig *rig, const char *format, const Image *image, const Layout *layout,
                         int stride) {
  g_autoptr(Image) bytes = packed(image, layout, stride);
  g_autofree char *context = g_strdup_printf("%s as %s, stride %d", layout->name, format, stride);
  fail_unless(send(rig, format, image, buffer_of(bytes)) == GST_FLOW_OK, "%s, %dx%d", context,
              image->width, image->height);
  assert_gives(rig, image, layout->bits, context);
}

TEST(rows_of_bytes) {
  for (int i = 0; i < test_cases(120); i++) {
    const Layout *layout = &layouts[i % LAYOUTS];
    const bool is_padded = random_between(0, 1);
    const int width = random_size(400) * (is_padded ? 1 : layout->group);
    g_autoptr(Image) image = counts(layout, width, random_size(40));
    g_autoptr(Image) bytes =
        packed(image, layout, bytes_for(layout, width) + is_padded * random_between(0, 40));
    image->format = gray_formats[random_between(1, 2)];
    g_autofree char *description = g_strdup_printf(
        "grayunpack %s packing=%s width=%d ! capsfilter caps=video/x-raw,format=%s", any_device(),
        layout->name, is_padded * width, gst_video_format_to_string(image->format));
    assert_pixels(description, bytes, image);
  }
}

TEST(longest_sides) {
  for (int tall = 0; tall < 2; tall++) {
    g_autoptr(Image) image = counts(layouts, tall ? 1 : 52428, tall ? 65536 : 1);
    g_autoptr(Image) bytes = packed(image, layouts, bytes_for(layouts, image->width));
    assert_pixels("grayunpack @ packing=mono10p", bytes, image);
  }
}

/* One element meets each size in turn. The one after it joins its job. */
TEST(short_buffers_under_the_caps_of_gray16) {
  for (const Layout *layout = layouts; layout < layouts + LAYOUTS; layout++) {
    g_autoptr(Rig) rig = rig_new("grayunpack @ packing=%s%s", layout->name,
                                 random_between(0, 1) ? " ! graymath @ op=max value=0" : "");
    for (int i = 0; i < test_cases(18); i++) {
      g_autoptr(Image) image = counts(layout, random_size(200), 3 + random_size(20));
      const int row = bytes_for(layout, image->width);
      const int strides[] = {layout->group > 1 ? row : 0, row, GST_ROUND_UP_4(row)};
      for (int frame = 0; frame < 2; frame++)
        check_camera(rig, i % 2 ? "GRAY16_LE" : "GRAY16_LE,depth=12,bpp=12", image, layout,
                     strides[(i + frame) % 3]);
    }
    assert_no_message(rig->bus);
  }
}

TEST(tcams_names_need_no_setting) {
  g_autoptr(Rig) rig = rig_new("grayunpack @");
  for (const Layout *layout = layouts; layout < layouts + LAYOUTS; layout++) {
    g_autoptr(Image) image = counts(layout, 64, 6);
    g_autoptr(Rig) told = rig_new("grayunpack @ packing=%s", layout->name);
    check_camera(told, layout->tcam, image, layout, bytes_for(layout, 64));
    if (layout != &layouts[2])
      check_camera(rig, layout->tcam, image, layout, bytes_for(layout, 64));
  }
  for (int i = 0; i < 2; i++) {
    g_autoptr(Image) image = counts(&layouts[i], 33, 5);
    send(rig, i ? "GRAY12" : "GRAY10", image, image_pack(image, PACK_DEFAULT));
    assert_gives(rig, image, layouts[i].bits, "low bits");
  }
  assert_no_message(rig->bus);
}

TEST(other_padding) {
  const Layout *layout = &layouts[4];
  g_autoptr(Image) image = counts(layout, 100, 7);
  g_autoptr(Rig) rig = rig_new("grayunpack @ packing=raw10");
  check_camera(rig, "GRAY16_LE", image, layout, 128);
  g_autoptr(Rig) told = rig_new("grayunpack @ packing=raw10 stride=200");
  check_camera(told, "GRAY16_LE", image, layout, 200);

  /* The second meta only repeats the caps. */
  for (int stride = 131; stride >= 125; stride -= 6) {
    g_autoptr(Image) bytes = packed(image, layout, stride);
    const gsize offset = stride == 131 ? 3 : 0;
    GstBuffer *buffer =
        gst_buffer_append(gst_buffer_new_allocate(NULL, offset, NULL), buffer_of(bytes));
    gst_buffer_add_video_meta_full(buffer, 0, GRAY16_LE, 100, 7, 1, (gsize[4]){offset},
                                   (int[4]){offset ? stride : 200});
    gst_buffer_add_video_region_of_interest_meta(buffer, "part", 90, 2, 3, 4);
    g_autoptr(GstBuffer) output = gst_harness_push_and_pull(rig->harness, buffer);
    g_autoptr(GstCaps) caps = image_caps(image);
    g_autoptr(Image) result = image_unpack(output, caps);
    assert_images_equal(result, image, "a video meta");
    fail_unless_equals_int(gst_buffer_get_video_region_of_interest_meta(output)->x, 90);
  }
}

TEST(worked_examples) {
  static const char *const cases[][3] = {
      {"mono10p", "18 52 86 120 154", "18 397 901 617"}, {"mono12p", "18 52 86", "1042 1379"},
      {"mono12packed", "18 52 86", "292 1379"},          {"mono10packed", "18 52 86", "72 347"},
      {"raw10", "18 52 86 120 154", "74 210 345 482"},   {"raw12", "18 52 86", "294 837"},
      {"mono12packed", "171 60 18", "2748 291"},         {"mono12p", "171 60 18", "3243 291"},
      {"msb bit-depth=12", "192 171 63 18", "2748 291"},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autofree char *description = g_strconcat("grayunpack @ packing=", cases[i][0], NULL);
    g_autoptr(Image) bytes = image_parse(GRAY8, cases[i][1]);
    g_autoptr(Image) expected = image_parse(GRAY16_LE, cases[i][2]);
    assert_pixels(description, bytes, expected);
  }
}

TEST(a_row_of_mono10p_may_start_inside_a_byte) {
  g_autoptr(Image) bytes = image_parse(GRAY8, "1 0 248 127 85 170 14 0");
  g_autoptr(Image) expected = image_parse(GRAY16_LE, "1 512 1023 / 341 682 3");
  g_autoptr(Rig) rig = rig_new("grayunpack @ packing=mono10p");
  send(rig, "GRAY16_LE", expected, buffer_of(bytes));
  assert_gives(rig, expected, 10, "a stream");
}

TEST(bits_at_the_top_of_words) {
  for (int i = 0; i < test_cases(30); i++) {
    const int bits = random_between(9, 16);
    g_autoptr(Image) words = image_noise(gray_formats[1 + i % 2], random_size(300), random_size(9));
    g_autoptr(Image) expected = image_flat(GRAY16_LE, words->width, words->height, 0);
    EACH_PIXEL (words, x, y)
      AT(expected, x, y) = AT(words, x, y) >> (16 - bits);
    g_autofree char *description = g_strdup_printf(
        "grayunpack @ packing=msb bit-depth=%d ! capsfilter caps=video/x-raw,format=GRAY16_LE",
        bits);
    assert_pixels(description, words, expected);

    g_autoptr(Rig) rig = rig_new("grayunpack @ packing=msb");
    g_autofree char *format =
        g_strdup_printf("%s,depth=%d", gst_video_format_to_string(words->format), bits);
    send(rig, format, words, image_pack(words, PACK_PADDED));
    assert_gives(rig, expected, bits, format);
  }
}

TEST(later_steps_take_the_depth) {
  g_autoptr(Image) bytes = image_parse(GRAY8, "171 60 18");
  g_autoptr(Image) expected = image_parse(GRAY16_LE, "4095 0");
  for (int i = 0; i < 8; i++)
    assert_pixels("grayunpack @ packing=mono12p ! graythreshold @ threshold=999", bytes, expected);
}

TEST(nothing_is_guessed) {
  static const struct {
    const char *settings, *format;
    int bytes; /* in each row, of a frame that the caps call 128x4 */
    const char *message;
  } cases[] = {
      {"", "GRAY16_LE", 192, "mono10p, mono12p, mono10packed, mono12packed, raw10, raw12 or msb"},
      {"", "GRAY8", 128, "set packing to"},
      {"", "GRAY10sp", 192, "size of packing=mono12p, mono12packed, mono10packed or raw12"},
      {"packing=mono12p", "GRAY12p", 192, "contradicts the format GRAY12p"},
      {"packing=msb bit-depth=12", "GRAY12", 256, "which is not packed"},
      {"packing=mono12p", "GRAY16_LE", 160, "size of packing=mono10p or raw10"},
      {"packing=mono12p", "GRAY16_LE", 256, "size of unpacked 16-bit pixels"},
      {"packing=mono12p", "GRAY16_LE", 199, "set stride"},
      {"packing=mono12p stride=100", "GRAY16_LE", 192, "under a row"},
      {"packing=mono12p stride=200", "GRAY16_LE", 192, "too short"},
      {"packing=mono12p stride=128", "GRAY8", 128, "stride is for"},
      {"packing=mono12p width=64", "GRAY16_LE", 192, "128 pixels wide"},
      {"packing=mono12p width=86", "GRAY8", 128, "takes 129 bytes"},
      {"packing=raw10", "GRAY8", 128, "set width"},
      {"packing=msb", "GRAY16_LE", 256, "needs bit-depth"},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(GstElement) pipeline = pipeline_new(
        "fakesrc num-buffers=2 sizetype=fixed sizemax=%d filltype=zero ! "
        "video/x-raw,format=%s,width=128,height=4,framerate=30/1 ! grayunpack @ %s ! fakesink",
        4 * cases[i].bytes, cases[i].format, cases[i].settings);
    assert_pipeline_fails(pipeline, cases[i].message);
  }
}

TEST(a_stream_is_uploaded_once_and_survives_restarts) {
  g_autoptr(GstElement) pipeline = pipeline_new(
      "fakesrc num-buffers=5 sizetype=fixed sizemax=%d filltype=zero ! "
      "video/x-raw,format=GRAY16_LE,width=33,height=8,framerate=30/1 ! grayunpack name=first @ "
      "packing=mono12p ! queue ! graydefects name=second @ threshold=9 ! fakesink",
      33 * 12);
  for (int i = 0; i < 3; i++) {
    assert_pipeline_ends(pipeline);
    fail_unless_equals_int(stat_of(element_named(pipeline, "first"), "uploads"),
                           testing_cuda() ? 5 : 0);
    fail_unless_equals_int(stat_of(element_named(pipeline, "second"), "uploads"), 0);
  }
}

TEST(a_source_that_can_choose_is_asked_for_what_downstream_needs) {
  g_autoptr(Rig) rig =
      rig_new("grayunpack @ packing=raw12 ! capsfilter caps=video/x-raw,width=640,depth=12");
  g_autoptr(GstCaps) asked = gst_caps_fixate(gst_pad_peer_query_caps(rig->harness->srcpad, NULL));
  const GstStructure *fields = gst_caps_get_structure(asked, 0);
  fail_unless_equals_string(gst_structure_get_string(fields, "format"), "GRAY12m");
  fail_unless_equals_int(field_of(fields, "width"), 640);
}
