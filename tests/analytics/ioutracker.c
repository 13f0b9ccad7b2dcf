/* GStreamer's own tracker on our regions. */
#include "tests/support/rig.h"

#include <gst/analytics/analytics.h>

enum { MOVERS = 3, FRAMES = 40, SIDE = 12 };

/* They move a pixel a frame in lanes of their own, and two swap places in the list. */
static void place_mover(int mover, int frame, int *left, int *top) {
  *left = 2 + 20 * mover;
  *top = mover == 1 ? FRAMES - frame : frame + mover;
}

static guint64 track_of(GstAnalyticsRelationMeta *meta, int left, int top) {
  gpointer place = NULL;
  for (GstAnalyticsODMtd entry; gst_analytics_relation_meta_iterate(
           meta, &place, gst_analytics_od_mtd_get_mtd_type(), &entry);) {
    int box[4];
    gst_analytics_od_mtd_get_location(&entry, box, box + 1, box + 2, box + 3, NULL);
    if (box[0] != left || box[1] != top)
      continue;
    GstAnalyticsTrackingMtd track;
    fail_unless(gst_analytics_relation_meta_get_direct_related(
        meta, entry.id, GST_ANALYTICS_REL_TYPE_ANY, gst_analytics_tracking_mtd_get_mtd_type(), NULL,
        &track));
    guint64 id = 0;
    GstClockTime times[2];
    gboolean is_lost = TRUE;
    gst_analytics_tracking_mtd_get_info(&track, &id, times, times + 1, &is_lost);
    fail_if(is_lost);
    return id;
  }
  fail("there is no box at %d,%d", left, top);
  return 0;
}

TEST(ioutracker_gives_each_mover_one_id) {
  for (size_t format = 0; format < G_N_ELEMENTS(gray_formats); format++) {
    g_autoptr(Rig) rig = rig_new("graykeep @ ! graythreshold @ threshold=50 ! grayblobs @ ! "
                                 "grayrecall @ ! ioutracker");
    guint64 ids[MOVERS] = {};
    for (int frame = 0; frame < FRAMES; frame++) {
      g_autoptr(Image) image = image_flat(gray_formats[format], 64, 64, 10);
      int left[MOVERS];
      int top[MOVERS];
      for (int mover = 0; mover < MOVERS; mover++) {
        place_mover(mover, frame, left + mover, top + mover);
        for (int i = 0; i < SIDE * SIDE; i++)
          AT(image, left[mover] + i % SIDE, top[mover] + i / SIDE) = 200;
      }
      GstBuffer *input = image_pack(image, PACK_DEFAULT);
      GST_BUFFER_PTS(input) = frame * GST_SECOND / 25;
      rig_set_caps(rig, image);
      g_autoptr(GstBuffer) output = gst_harness_push_and_pull(rig->harness, input);
      GstAnalyticsRelationMeta *meta = gst_buffer_get_analytics_relation_meta(output);
      fail_unless(meta);
      for (int mover = 0; mover < MOVERS; mover++) {
        const guint64 id = track_of(meta, left[mover], top[mover]);
        fail_unless(frame == 0 || id == ids[mover], "mover %d is lost in frame %d", mover, frame);
        ids[mover] = id;
      }
    }
    fail_unless(ids[0] != ids[1] && ids[1] != ids[2] && ids[0] != ids[2]);
  }
}
