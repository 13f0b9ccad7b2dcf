/* The caps' `depth`, and the `bit-depth` that overrides it. */
#include "tests/support/every.h"

/* Those that use white, set so that it shows. */
static const char *const users_of_white[] = {
    "grayfilter @ kernel=threshold",
    "grayfilter @ fill-value=65535",
    "graythreshold @",
    "graythreshold @ method=sauvola",
    "graylevels @ mode=manual",
    "graybackground @ radius=3 light-background=true",
    "grayflatfield @ pedestal=60000",
    "graytoyuv @ ! capsfilter caps=video/x-raw ! grayfromyuv @ range=keep",
};

static Image *run_declared(Rig *rig, const Image *image, int depth) {
  GstCaps *caps = image_caps(image);
  gst_caps_set_simple(caps, "depth", G_TYPE_INT, depth, NULL);
  gst_harness_set_src_caps(rig->harness, caps);
  fail_unless_equals_int(gst_harness_push(rig->harness, image_pack(image, PACK_DEFAULT)),
                         GST_FLOW_OK);
  return rig_pull(rig);
}

static int depth_leaving(Rig *rig) {
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(rig->harness->sinkpad);
  int depth = 0;
  gst_structure_get_int(gst_caps_get_structure(caps, 0), "depth", &depth);
  return depth;
}

static Image *noise_of(GstVideoFormat format, int bits) {
  Image *image = image_noise(format, 40, 12);
  EACH_PIXEL (image, x, y)
    AT(image, x, y) &= (1 << bits) - 1;
  return image;
}

static char *with_bit_depth(const char *element, int bits) {
  g_autofree char *setting = g_strdup_printf("@ bit-depth=%d", bits);
  GString *text = g_string_new(element);
  g_string_replace(text, "@", setting, 1);
  return g_string_free(text, FALSE);
}

TEST(the_caps_depth_stands_for_an_unset_bit_depth) {
  for (size_t i = 0; i < G_N_ELEMENTS(users_of_white); i++) {
    g_autoptr(Rig) declared = rig_new("%s", users_of_white[i]);
    for (int bits = 10; bits <= 14; bits += 2) {
      g_autoptr(Image) image = noise_of(gray_formats[random_between(1, 2)], bits);
      g_autofree char *told = with_bit_depth(users_of_white[i], bits);
      g_autoptr(Image) expected = run_once(told, image);
      g_autoptr(Image) result = run_declared(declared, image, bits);
      assert_images_equal(result, expected, users_of_white[i]);

      g_autoptr(Rig) overriding = rig_new("%s", told);
      g_autoptr(Image) overridden = run_declared(overriding, image, bits + 1);
      assert_images_equal(overridden, expected, told);
      assert_no_message(overriding->bus);
    }
    assert_no_message(declared->bus);
  }
}

TEST(the_depth_travels_through_elements_that_keep_the_levels) {
  g_auto(GStrv) elements = every_element(!testing_simulator());
  g_autoptr(Image) image = noise_of(GRAY16_LE, 12);
  for (GStrv element = elements; *element; element++) {
    if (strstr(*element, "graycolor")) /* it has no 16 bits to give */
      continue;
    const bool rescales =
        strstr(*element, "levels") || strstr(*element, "equalize") || strstr(*element, "yuv");
    g_autoptr(Rig) rig = rig_new("%s ! capsfilter caps=video/x-raw,format=GRAY16_BE ! grayfilter @ "
                                 "fill-value=65535",
                                 *element);
    g_autoptr(Image) white = run_declared(rig, image, 12);
    fail_unless(white->pixels[0] == (rescales ? 65535 : 4095) &&
                    depth_leaving(rig) == (rescales ? 0 : 12),
                "after %s, white is %d", *element, white->pixels[0]);
  }
}

TEST(a_mask_of_eight_bits_has_no_depth) {
  g_autoptr(Image) image = noise_of(GRAY16_LE, 12);
  g_autoptr(Rig) rig = rig_new("graythreshold @ ! capsfilter caps=video/x-raw,format=GRAY8");
  g_free(run_declared(rig, image, 12));
  fail_unless_equals_int(depth_leaving(rig), 0);
}

TEST(a_bit_depth_replaces_the_depth_downstream_while_playing_too) {
  g_autoptr(Image) image = noise_of(GRAY16_LE, 10);
  g_autoptr(Rig) rig = rig_new("graythreshold @ bit-depth=10");
  static const int settings[] = {10, 14, 0};
  for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
    g_object_set(rig->element, "bit-depth", settings[i], NULL);
    g_free(run_declared(rig, image, 12));
    fail_unless_equals_int(depth_leaving(rig), settings[i] ? settings[i] : 12);
  }
}

TEST(a_depth_left_over_from_gray8_is_ignored_with_a_warning) {
  g_autoptr(Image) image = noise_of(GRAY16_LE, 16);
  g_autoptr(Rig) rig = rig_new("grayfilter @ fill-value=65535");
  g_autoptr(Image) white = run_declared(rig, image, 8);
  fail_unless_equals_int(white->pixels[0], 65535);
  assert_message(rig->bus, GST_MESSAGE_WARNING, "set bit-depth=8");
  assert_no_message(rig->bus);
}

TEST(a_depth_that_makes_no_sense_is_an_error) {
  assert_refused("capssetter caps=video/x-raw,depth=24 ! graythreshold @", "depth must be");
  assert_refused("capssetter caps=video/x-raw,depth=deep ! graythreshold @", "depth must be");
}

TEST(a_bit_depth_above_the_formats_gets_one_warning) {
  for (size_t i = 0; i < G_N_ELEMENTS(users_of_white); i++) {
    g_autofree char *told = with_bit_depth(users_of_white[i], 12);
    g_autoptr(Rig) rig = rig_new("%s", told);
    for (int width = 20; width < 23; width++) {
      g_autoptr(Image) image = image_noise(GRAY8, width, 8);
      g_autoptr(Image) expected = run_once(users_of_white[i], image);
      g_autoptr(Image) result = rig_run(rig, image, PACK_DEFAULT);
      assert_images_equal(result, expected, told);
    }
    assert_message(rig->bus, GST_MESSAGE_WARNING, "bit-depth=12 is more than");
    assert_no_message(rig->bus);
  }
}
