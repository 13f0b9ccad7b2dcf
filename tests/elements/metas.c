/* What a camera attaches to a frame, and what becomes of it. */
#include "tests/support/every.h"

typedef enum { FIXED, TAGGED, OF_COLOUR, OF_MEMORY, KINDS } Kind;

static const struct {
  const char *name, *tag;
} kinds[KINDS] = {
    [FIXED] = {"TestFixedMeta"}, /* it has no transform, so it cannot be copied */
    [TAGGED] = {"TestTaggedMeta", "camera"},
    [OF_COLOUR] = {"TestColourMeta", GST_META_TAG_VIDEO_COLORSPACE_STR},
    [OF_MEMORY] = {"TestMemoryMeta", GST_META_TAG_MEMORY_STR},
};

static gboolean start_meta(GstMeta *meta, gpointer parameters, GstBuffer *buffer) {
  return TRUE;
}

static gboolean copy_meta(GstBuffer *to, GstMeta *meta, GstBuffer *from, GQuark type,
                          gpointer data) {
  return gst_buffer_add_meta(to, meta->info, NULL) != NULL;
}

static const GstMetaInfo *info_of(Kind kind) {
  const GstMetaInfo *known = gst_meta_get_info(kinds[kind].name);
  if (known)
    return known;
  static const char *tags[KINDS][2]; /* the type keeps them */
  tags[kind][0] = kinds[kind].tag;
  g_autofree char *api = g_strconcat(kinds[kind].name, "API", NULL);
  return gst_meta_register(gst_meta_api_type_register(api, tags[kind]), kinds[kind].name,
                           sizeof(GstMeta), start_meta, NULL, kind == FIXED ? NULL : copy_meta);
}

static bool has(GstBuffer *buffer, Kind kind) {
  return gst_buffer_get_meta(buffer, info_of(kind)->api) != NULL;
}

static GstBuffer *run_with_metas(Rig *rig, const Image *image, Packing packing, Kind first) {
  GstBuffer *buffer = image_pack(image, packing);
  for (Kind kind = first; kind < KINDS; kind++)
    gst_buffer_add_meta(buffer, info_of(kind), NULL);
  rig_set_caps(rig, image);
  fail_unless_equals_int(gst_harness_push(rig->harness, buffer), GST_FLOW_OK);
  return gst_harness_pull(rig->harness);
}

/* By the video meta, if one has come through. */
static void assert_picture(GstBuffer *buffer, const Image *expected, const char *context) {
  g_autoptr(Rig) reader = rig_new("grayfilter backend=cpu size=1");
  rig_set_caps(reader, expected);
  gst_harness_push(reader->harness, gst_buffer_ref(buffer));
  g_autoptr(Image) result = rig_pull(reader);
  assert_images_equal(result, expected, context);
}

TEST(an_element_that_changes_no_pixel_keeps_every_meta) {
  static const char *const chains[] = {"grayblobs @", "grayfilter @",
                                       "graykeep @",  "grayspots @",
                                       "graystats @", "grayblobs @ ! grayfilter @ ! grayblobs @"};
  for (size_t i = 0; i < G_N_ELEMENTS(chains); i++) {
    g_autoptr(Rig) rig = rig_new("%s", chains[i]);
    for (int trial = 0; trial < 2 * PACKINGS; trial++) {
      g_autoptr(Image) image = image_noise(random_format(), random_size(99), random_size(20));
      const Kind first = trial % 2 ? TAGGED : FIXED;
      g_autoptr(GstBuffer) output = run_with_metas(rig, image, trial / 2, first);
      for (Kind kind = first; kind < OF_MEMORY; kind++)
        fail_unless(has(output, kind), "%s dropped %s", chains[i], kinds[kind].name);
      assert_picture(output, image, chains[i]);
    }
  }
}

static bool changes_no_pixel(const char *description) {
  static const char *const elements[] = {"grayblobs", "grayfilter", "graygate", "grayspots",
                                         "graystats"};
  for (size_t i = 0; i < G_N_ELEMENTS(elements); i++)
    if (strstr(strrchr(description, '!') ? strrchr(description, '!') : description, elements[i]))
      return true;
  return g_str_equal(description, "graykeep @");
}

TEST(a_filter_keeps_the_metas_that_still_hold) {
  g_auto(GStrv) elements = every_element(!testing_simulator());
  for (GStrv element = elements; *element; element++) {
    if (changes_no_pixel(*element))
      continue;
    g_autoptr(Rig) rig = rig_new("%s", *element);
    g_autoptr(Image) image = image_noise(random_format(), 30, 10);
    g_autoptr(GstBuffer) output = run_with_metas(rig, image, PACK_PADDED, FIXED);
    fail_unless(has(output, TAGGED) && !has(output, OF_COLOUR) && !has(output, OF_MEMORY), "%s",
                *element);
  }
}

static GstBuffer *with_crop(GstBuffer *buffer, int x, int y, int width, int height) {
  GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta(buffer);
  crop->x = x;
  crop->y = y;
  crop->width = width;
  crop->height = height;
  return buffer;
}

TEST(a_crop_meta_picks_the_region_and_is_not_applied_twice) {
  g_auto(GStrv) elements = every_element(!testing_simulator());
  for (GStrv element = elements; *element; element++)
    for (Packing packing = PACK_TIGHT; packing < PACKINGS; packing++) {
      g_autoptr(Image) whole = image_noise(random_format(), 60, 20);
      g_autoptr(Image) part = image_flat(whole->format, random_size(50), random_size(15), 0);
      const int left = random_between(1, whole->width - part->width);
      const int top = random_between(0, whole->height - part->height);
      EACH_PIXEL (part, x, y)
        AT(part, x, y) = AT(whole, left + x, top + y);
      g_autoptr(Image) expected = run_once(*element, part);
      g_autoptr(Rig) rig = rig_new("%s", *element);
      rig_set_caps(rig, part);
      GstBuffer *input =
          with_crop(image_pack(whole, packing), left, top, part->width, part->height);
      if (packing % 2)
        gst_buffer_add_meta(input, info_of(FIXED), NULL);
      fail_unless_equals_int(gst_harness_push(rig->harness, input), GST_FLOW_OK);
      g_autoptr(GstBuffer) output = gst_harness_pull(rig->harness);
      assert_picture(output, expected, *element);
    }
}

TEST(a_crop_beyond_the_frame_is_an_error) {
  g_autoptr(Image) whole = image_noise(GRAY8, 8, 8);
  g_autoptr(Rig) rig = rig_new("graysmooth @");
  rig_set_caps(rig, &(Image){GRAY8, 4, 4});
  gst_harness_push(rig->harness, with_crop(image_pack(whole, PACK_TIGHT), 5, 0, 4, 4));
  assert_message(rig->bus, GST_MESSAGE_ERROR, "beyond the frame");
}

TEST(max_detections_is_not_ignored_in_silence) {
  g_autoptr(Rig) rig = rig_new("grayblobs @ max-detections=5");
  g_autoptr(Image) image = image_flat(GRAY8, 4, 4, 1);
  for (int frame = 0; frame < 2; frame++) {
    rig_push(rig, image, PACK_DEFAULT);
    g_autoptr(GstBuffer) buffer = gst_harness_pull(rig->harness);
    const GType api = g_type_from_name("GstAnalyticsRelationMetaAPI");
    if (frame == 0 && !(api && gst_buffer_get_meta(buffer, api)))
      assert_message(rig->bus, GST_MESSAGE_WARNING, "built without gstreamer-analytics-1.0");
    assert_no_message(rig->bus);
  }
}
