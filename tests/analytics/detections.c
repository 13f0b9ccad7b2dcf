/* Regions as analytics metadata, and what becomes of them where the pixels move. */
#include "tests/support/rig.h"

#include <gst/analytics/analytics.h>

/* Each entry as "x,y,width,height". */
static char *boxes_of(GstBuffer *buffer) {
  GString *text = g_string_new(NULL);
  GstAnalyticsRelationMeta *meta = gst_buffer_get_analytics_relation_meta(buffer);
  gpointer place = NULL;
  for (GstAnalyticsODMtd entry;
       meta && gst_analytics_relation_meta_iterate(meta, &place,
                                                   gst_analytics_od_mtd_get_mtd_type(), &entry);) {
    int box[4];
    float confidence = 0;
    gst_analytics_od_mtd_get_location(&entry, box, box + 1, box + 2, box + 3, &confidence);
    fail_unless(confidence == 1);
    fail_unless_equals_string(g_quark_to_string(gst_analytics_od_mtd_get_obj_type(&entry)), "blob");
    g_string_append_printf(text, "%d,%d,%d,%d ", box[0], box[1], box[2], box[3]);
  }
  fail_unless(gst_buffer_get_n_meta(buffer, GST_ANALYTICS_RELATION_META_API_TYPE) <= 1);
  return g_strchomp(g_string_free(text, FALSE));
}

static void assert_boxes(Rig *rig, const Image *image, const char *expected) {
  fail_unless_equals_int(rig_push(rig, image, random_between(0, PACKINGS - 1)), GST_FLOW_OK);
  g_autoptr(GstBuffer) buffer = gst_harness_pull(rig->harness);
  g_autofree char *boxes = boxes_of(buffer);
  fail_unless_equals_string(boxes, expected);
  assert_no_message(rig->bus);
}

/* One element takes many frames, so its buffers come back from their pool with old metas. */
TEST(the_largest_regions_are_given_in_the_order_of_the_list) {
  enum { MOST_BARS = 150, LONGEST = 12 };
  g_autoptr(Rig) rig = rig_new("grayblobs @ ! graymorph @ size=1");
  GstElement *blobs = g_list_last(GST_BIN_CHILDREN(rig->harness->element))->data;
  for (int trial = 0, most = 100; trial < MAX(test_cases(60), 8); trial++) {
    g_autoptr(Image) image = image_flat(GRAY8, LONGEST, 2 * MOST_BARS, 0);
    const int bars = trial % 4 ? random_size(MOST_BARS) - 1 : MOST_BARS;
    int lengths[MOST_BARS];
    for (int bar = 0; bar < bars; bar++) {
      lengths[bar] = random_between(1, LONGEST);
      for (int x = 0; x < lengths[bar]; x++)
        AT(image, x, 2 * bar) = 9;
    }
    g_autoptr(GString) expected = g_string_new(NULL);
    for (int bar = 0; bar < bars; bar++) {
      int ahead = 0;
      for (int other = 0; other < bars; other++)
        ahead += lengths[other] > lengths[bar] || (lengths[other] == lengths[bar] && other < bar);
      if (ahead < most)
        g_string_append_printf(expected, "0,%d,%d,1 ", 2 * bar, lengths[bar]);
    }
    assert_boxes(rig, image, g_strchomp(expected->str));
    most = random_size(200) - 1;
    g_object_set(blobs, "max-detections", most, NULL);
  }
}

TEST(size_is_the_area_and_not_the_box) {
  g_autoptr(Rig) rig = rig_new("grayblobs @ max-detections=1");
  g_autoptr(Image) image = image_parse(GRAY8, "1 0 0 0 1 1 / 0 1 0 0 1 1 / 0 0 1 0 0 0");
  assert_boxes(rig, image, "4,0,2,2");
}

TEST(a_box_in_an_endless_picture_is_its_part_of_the_frame) {
  g_autoptr(Rig) rig = rig_new("grayblobs @ continuous=true max-detections=1");
  g_autoptr(Image) first = image_parse(GRAY8, "0 0 0 1 1 1 / 0 0 0 1 1 1 / 1 0 0 1 1 1");
  g_autoptr(Image) second = image_parse(GRAY8, "1 0 0 0 0 0 / 1 0 0 0 0 0 / 0 0 0 0 0 0");
  assert_boxes(rig, first, "");
  assert_boxes(rig, second, "0,0,1,2");
}

static Image *square_at(int left, int top) {
  Image *image = image_flat(GRAY8, 64, 64, 0);
  EACH_PIXEL (image, x, y)
    AT(image, x, y) = 200 * (x >= left && x < left + 8 && y >= top && y < top + 8);
  return image;
}

#define HALVE "grayresize @ ! capsfilter caps=video/x-raw,width=32,height=16"

TEST(boxes_move_with_the_pixels_or_are_dropped) {
  static const char *const cases[][2] = {
      {"grayblobs @ ! graysmooth @ ! graykeep @ ! graygate @", "20,24,8,8"},
      {"grayblobs @ ! grayblobs @", "20,24,8,8 20,24,8,8"},
      {"grayblobs @ ! " HALVE, "10,6,4,2"},
      {"graykeep @ ! " HALVE
       " ! graythreshold @ threshold=150 ! grayblobs @ measures=shape ! grayrecall @",
       "20,24,8,8"},
      {"grayblobs @ ! grayalign @ range=8", ""},
      {"grayblobs @ ! grayalign @ range=8 correct=false", "20,24,8,8"},
      {"graykeep @ ! grayalign @ range=8 ! grayblobs @ measures=shape ! grayrecall @", ""},
      {"grayblobs @ ! graycrop @ region=4,4,40,40", ""},
      {"grayblobs @ ! graywarp @ angle=10", ""},
  };
  g_autoptr(Image) image = square_at(20, 24);
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(Rig) rig = rig_new("%s", cases[i][0]);
    for (int frame = 0; frame < 3; frame++)
      assert_boxes(rig, image, cases[i][1]);
  }
}
