/* graycrop, and what follows from a size that settings decide. */
#include "tests/support/rig.h"

static const char *const directions[] = {"identity", "90r",  "180",   "90l",
                                         "horiz",    "vert", "ul-lr", "ur-ll"};

static Image *reference(const Image *image, int left, int top, int width, int height,
                        int direction) {
  const bool turns = direction == 1 || direction == 3 || direction > 5;
  Image *result = image_flat(image->format, turns ? height : width, turns ? width : height, 0);
  for (int y = 0; y < height; y++)
    for (int x = 0; x < width; x++) {
      const int u = width - 1 - x;
      const int v = height - 1 - y;
      const int to[][2] = {{x, y}, {v, x}, {u, v}, {y, u}, {u, y}, {x, v}, {y, x}, {v, u}};
      AT(result, to[direction][0], to[direction][1]) = AT(image, left + x, top + y);
    }
  return result;
}

static void check(const Image *image, int left, int top, int width, int height, int direction) {
  g_autoptr(Image) expected = reference(image, left, top, width, height, direction);
  if (image->format != GRAY8)
    expected->format = gray_formats[random_between(1, 2)];
  g_autofree char *description = g_strdup_printf(
      "graycrop %s region=%d,%d,%d,%d video-direction=%s ! capsfilter caps=video/x-raw,format=%s",
      any_device(), left, top, width, height, directions[direction],
      gst_video_format_to_string(expected->format));
  assert_result(description, image, expected);
}

TEST(random_regions_in_every_direction) {
  for (int i = 0; i < test_cases(240); i++) {
    g_autoptr(Image) image =
        image_noise(random_format(), i % 3 ? random_between(1, 300) : random_size(300),
                    i % 5 ? random_between(1, 200) : random_size(200));
    const int width = random_between(0, 3) ? random_between(1, image->width) : image->width;
    const int height = random_between(0, 3) ? random_between(1, image->height) : image->height;
    check(image, random_between(0, image->width - width), random_between(0, image->height - height),
          width, height, i % 8);
  }
}

TEST(longest_sides) {
  for (int direction = 1; direction < 5; direction++) {
    g_autoptr(Image) image =
        image_noise(random_format(), direction < 3 ? 2 : 65536, direction < 3 ? 65536 : 2);
    check(image, 0, 0, image->width, image->height, direction);
  }
}

TEST(directions_are_those_of_videoflip) {
  g_autoptr(Image) image = image_noise(GRAY8, 12, 8);
  for (size_t i = 0; i < G_N_ELEMENTS(directions); i++) {
    g_autofree char *ours = g_strdup_printf("graycrop @ video-direction=%s", directions[i]);
    g_autofree char *theirs =
        g_strdup_printf("graycrop @ ! videoflip video-direction=%s", directions[i]);
    g_autoptr(Image) expected = run_once(theirs, image);
    assert_result(ours, image, expected);
  }
}

static GstVideoInfo info_leaving(const Rig *rig) {
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(rig->harness->sinkpad);
  GstVideoInfo info;
  fail_unless(gst_video_info_from_caps(&info, caps));
  return info;
}

static void assert_gives(Rig *rig, const Image *image, Image *expected) {
  g_autoptr(Image) actual = rig_run(rig, image, PACK_DEFAULT);
  assert_images_equal(actual, expected, "graycrop");
  g_free(expected);
}

TEST(live_changes_renegotiate) {
  g_autoptr(Image) image = image_noise(GRAY16_LE, 40, 30);
  g_autoptr(Rig) rig = rig_new("graycrop name=crop @ ! graycrop @");
  GstElement *crop = element_named(rig->harness->element, "crop");
  for (int i = 0; i < 24; i++) {
    const int width = random_between(1, 35);
    const int height = i % 3 ? random_between(1, 27) : MIN(width, 27);
    g_autofree char *region = g_strdup_printf("5,3,%d,%d", width, height);
    g_object_set(crop, "region", i % 5 ? region : NULL, "video-direction", i % 8, NULL);
    assert_gives(rig, image,
                 i % 5 ? reference(image, 5, 3, width, height, i % 8)
                       : reference(image, 0, 0, 40, 30, i % 8));
  }
  assert_no_message(rig->bus);
}

TEST(a_live_change_that_cannot_be_made_leaves_the_stream_alone) {
  g_autoptr(Image) image = image_noise(GRAY8, 40, 30);
  g_autoptr(Rig) rig = rig_new("graycrop @ region=1,2,8,6 ! capsfilter caps=video/x-raw,width=8");
  assert_gives(rig, image, reference(image, 1, 2, 8, 6, 0));
  g_object_set(rig->element, "region", "35,2,8,6", NULL);
  assert_gives(rig, image, reference(image, 1, 2, 8, 6, 0));
  assert_message(rig->bus, GST_MESSAGE_WARNING, "outside the 40x30 frame");
  g_object_set(rig->element, "region", "1,2,9,6", NULL);
  assert_gives(rig, image, reference(image, 1, 2, 8, 6, 0));
  assert_message(rig->bus, GST_MESSAGE_WARNING, "downstream does not take 9x6");
  g_object_set(rig->element, "region", "3,2,8,7", NULL);
  assert_gives(rig, image, reference(image, 3, 2, 8, 7, 0));
}

TEST(a_quarter_turn_inverts_the_shape_of_pixels) {
  g_autoptr(Image) image = image_noise(GRAY8, 8, 8);
  g_autoptr(Rig) rig = rig_new("graycrop @");
  GstCaps *caps = image_caps(image);
  gst_caps_set_simple(caps, "pixel-aspect-ratio", GST_TYPE_FRACTION, 4, 3, NULL);
  gst_harness_set_src_caps(rig->harness, caps);
  for (int direction = 0; direction < 4; direction++) {
    g_object_set(rig->element, "video-direction", direction, NULL);
    gst_buffer_unref(gst_harness_push_and_pull(rig->harness, image_pack(image, PACK_DEFAULT)));
    fail_unless_equals_int(info_leaving(rig).par_n, direction % 2 ? 3 : 4);
  }
}

TEST(a_size_asked_for_after_a_turn_reaches_the_source) {
  g_autoptr(GstElement) pipeline =
      pipeline_new("videotestsrc num-buffers=2 ! graycrop @ video-direction=90l ! "
                   "video/x-raw,width=24,height=50 ! fakesink");
  assert_pipeline_ends(pipeline);
}

TEST(auto_follows_the_tag_and_marks_the_frames_upright) {
  static const char *const tags[] = {"rotate-0",        "rotate-90",     "rotate-180",
                                     "rotate-270",      "flip-rotate-0", "flip-rotate-180",
                                     "flip-rotate-270", "flip-rotate-90"};
  g_autoptr(Image) image = image_noise(GRAY8, 12, 8);
  g_autoptr(Rig) rig = rig_new("graycrop @ video-direction=auto");
  assert_gives(rig, image, reference(image, 0, 0, 12, 8, 0));
  for (int i = 7; i > 0; i--) {
    GstEvent *tag = gst_event_new_tag(gst_tag_list_new(GST_TAG_IMAGE_ORIENTATION, tags[i], NULL));
    gst_harness_push_event(rig->harness, tag);
    assert_gives(rig, image, reference(image, 0, 0, 12, 8, i));
    g_autoptr(GstEvent) sent = gst_pad_get_sticky_event(rig->harness->sinkpad, GST_EVENT_TAG, 0);
    GstTagList *list = NULL;
    const char *orientation = NULL;
    gst_event_parse_tag(sent, &list);
    gst_tag_list_peek_string_index(list, GST_TAG_IMAGE_ORIENTATION, 0, &orientation);
    fail_unless_equals_string(orientation, "rotate-0");
  }
  gst_harness_push_event(rig->harness, gst_event_new_stream_start("another"));
  assert_gives(rig, image, reference(image, 0, 0, 12, 8, 0));
}

TEST(a_region_of_interest_stays_on_its_pixels) {
  for (size_t i = 0; i < G_N_ELEMENTS(directions); i++) {
    g_autoptr(Image) image = image_flat(GRAY8, 40, 30, 0);
    EACH_PIXEL (image, x, y)
      AT(image, x, y) = x >= 2 && x < 12 && y >= 9 && y < 13;
    g_autoptr(Rig) rig = rig_new("graycrop @ region=5,3,30,20 video-direction=%s", directions[i]);
    rig_set_caps(rig, image);
    GstBuffer *input = image_pack(image, PACK_DEFAULT);
    gst_buffer_add_video_region_of_interest_meta(input, "outside", 36, 9, 3, 3);
    gst_buffer_add_video_region_of_interest_meta(input, "part", 2, 9, 10, 4)->id = 7;
    g_autoptr(GstBuffer) output = gst_harness_push_and_pull(rig->harness, input);
    fail_unless(gst_buffer_get_n_meta(output, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE) == 1);
    const GstVideoRegionOfInterestMeta *box =
        gst_buffer_get_video_region_of_interest_meta_id(output, 7);
    g_autoptr(GstCaps) caps = gst_pad_get_current_caps(rig->harness->sinkpad);
    g_autoptr(Image) result = image_unpack(output, caps);
    EACH_PIXEL (result, x, y)
      if (AT(result, x, y) != (x - box->x < box->w && y - box->y < box->h))
        fail("%s: the box is wrong at %d,%d", directions[i], x, y);
  }
}

TEST(a_kept_frame_is_not_measured_after_a_flip) {
  assert_refused("graykeep @ ! graycrop @ video-direction=horiz ! grayblobs @",
                 "put graykeep after");
  assert_text_result("graykeep @ ! graycrop @ video-direction=horiz ! graymath @ op=absdiff", GRAY8,
                     "1 5 9", "8 0 8");
  assert_text_result("graykeep @ ! graycrop @ region=1,0,2,1 ! grayrecall @ ! grayblobs @", GRAY8,
                     "1 5 9", "1 5 9");
}

TEST(bad_regions_are_named) {
  assert_refused("graycrop @ region=1,2,3", "x,y,width,height");
  assert_refused("graycrop @ region=0,0,0,4", "x,y,width,height");
  assert_refused("graycrop @ region=0,0,5000,4", "reaches outside");
}
