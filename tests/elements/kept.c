/* graykeep and grayrecall, and what becomes of a kept frame on its way. */
#include "plugin/kept.h"
#include "tests/support/allocations.h"
#include "tests/support/rig.h"

#define SHRINK "grayresize @ ! capsfilter caps=video/x-raw,width=20,height=10"
#define MASK "graythreshold @ threshold=100 ! capsfilter caps=video/x-raw,format=GRAY8"

TEST(a_recalled_frame_has_its_own_format_and_size_as_caps_change) {
  static const char *const between[] = {
      "capsfilter",
      MASK,
      SHRINK,
      (MASK " ! queue ! " SHRINK " ! grayblobs @ measures=shape ! queue"),
      "graysmooth @ ! tee name=t ! fakesink async=false t. ! queue",
      "graylevels @ ! capsfilter caps=video/x-raw,format=GRAY16_BE",
      "graytoyuv @ ! capsfilter caps=video/x-raw ! grayfromyuv @"};
  for (size_t i = 0; i < G_N_ELEMENTS(between); i++) {
    g_autoptr(Rig) rig = rig_new("graykeep @ ! %s ! grayrecall @", between[i]);
    for (int frame = 0; frame < 12; frame++) {
      g_autoptr(Image) image =
          image_noise(random_format(), 2 * random_size(40), 2 * random_size(20));
      for (int repeat = random_between(1, 2); repeat > 0; repeat--) {
        g_autoptr(Image) result = rig_run(rig, image, random_between(0, PACKINGS - 1));
        fail_unless_equals_int(result->format, image->format);
        assert_images_equal(result, image, between[i]);
      }
    }
  }
}

static GstPadProbeReturn check_size(GstPad *pad, GstPadProbeInfo *info, gpointer count) {
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(pad);
  g_autoptr(Image) image = image_unpack(info->data, caps);
  fail_unless_equals_int(image->width, AT(image, 0, 0));
  ++*(int *)count;
  return GST_PAD_PROBE_OK;
}

TEST(caps_are_those_of_each_frame_while_a_queue_holds_later_ones) {
  enum { FRAMES = 9 };
  g_autoptr(Rig) rig =
      rig_new("graykeep @ ! " SHRINK ",pixel-aspect-ratio=1/1,format=GRAY8 ! queue "
              "! grayrecall @ name=recall");
  GstElement *recall = element_named(rig->harness->element, "recall");
  int count = 0;
  gst_pad_add_probe(recall->srcpads->data, GST_PAD_PROBE_TYPE_BUFFER, check_size, &count, NULL);
  for (int width = 1; width <= FRAMES; width++) {
    g_autoptr(Image) image = image_flat(GRAY8, width, 3, width);
    fail_unless_equals_int(rig_push(rig, image, PACK_DEFAULT), GST_FLOW_OK);
  }
  for (int i = 0; i < FRAMES; i++)
    gst_buffer_unref(gst_harness_pull(rig->harness));
  fail_unless_equals_int(count, FRAMES);
}

TEST(a_recalled_frame_has_its_depth_and_the_byte_order_that_is_asked_for) {
  g_autoptr(Rig) rig = rig_new("graykeep @ ! " MASK
                               " ! grayrecall @ ! capsfilter caps=video/x-raw,format=GRAY16_BE");
  g_autoptr(Image) image = image_noise(GRAY16_LE, 33, 7);
  GstCaps *caps = image_caps(image);
  gst_caps_set_simple(caps, "depth", G_TYPE_INT, 12, NULL);
  gst_harness_set_src_caps(rig->harness, caps);
  GstBuffer *buffer = image_pack(image, PACK_PADDED);
  GST_BUFFER_PTS(buffer) = 77;
  g_autoptr(GstBuffer) output = gst_harness_push_and_pull(rig->harness, buffer);
  g_autoptr(GstCaps) given = gst_pad_get_current_caps(rig->harness->sinkpad);
  g_autoptr(Image) result = image_unpack(output, given);
  image->format = GRAY16_BE;
  assert_images_equal(result, image, "the other byte order");
  fail_unless_equals_int(field_of(gst_caps_get_structure(given, 0), "depth"), 12);
  fail_unless_equals_uint64(GST_BUFFER_PTS(output), 77);
  assert_no_message(rig->bus);
}

TEST(labels_pick_a_frame_and_replace_one) {
#define FILL(level) " ! grayfilter @ kernel=fill fill-value=" #level " ! "
#define KEPT "graykeep @" FILL(1) "graykeep @ label=a" FILL(2) "graykeep @ label=b" FILL(3)
  assert_text_result(KEPT "grayrecall @", GRAY8, "9", "2");
  assert_text_result(KEPT "grayrecall @ with=a", GRAY8, "9", "1");
  assert_text_result(KEPT "grayrecall @ with=a ! grayrecall @ with=original", GRAY8, "9", "9");
  assert_text_result(KEPT "graykeep @ label=a" FILL(4) "grayrecall @", GRAY8, "9", "3");
  assert_refused(KEPT "graykeep @ label=a ! grayrecall @ with=c",
                 "no kept frame with the label \"c\": the labels are \"original\", \"b\", \"a\"");
}

TEST(what_cannot_be_done_is_said) {
  assert_refused("grayrecall @", "put graykeep");
  if (GST_CHECK_VERSION(1, 22, 0)) /* before that, videoconvert carries it on */
    assert_refused("graykeep @ ! videoconvert ! video/x-raw,format=GRAY16_LE ! grayrecall @",
                   "no kept frame");
  assert_refused("graykeep @ label=\"\"", "must not be empty");
  assert_refused("graykeep @ ! " SHRINK " ! graymath @",
                 "it is 32x24, and the frame is 20x10; the labels are \"original\"");
  assert_refused("graykeep @ ! grayrecall @ ! video/x-raw,width=5",
                 "is GRAY8 at 32x24, which downstream does not take");
}

static GstPadProbeReturn paint(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  info->data = gst_buffer_make_writable(info->data);
  gst_buffer_memset(info->data, 0, 0, gst_buffer_get_size(info->data));
  return GST_PAD_PROBE_OK;
}

TEST(a_writer_downstream_does_not_change_it) {
  static const char *const chains[] = {
      "graykeep @ name=painted ! grayrecall @",
      "grayfilter @ ! graykeep @ name=painted ! grayrecall @",
      "grayfilter @ ! queue ! graykeep @ ! grayblobs @ name=painted ! grayrecall @",
      "graykeep @ ! grayrecall @ name=painted ! grayrecall @"};
  for (size_t i = 0; i < G_N_ELEMENTS(chains); i++) {
    g_autoptr(Rig) rig = rig_new("%s", chains[i]);
    gst_pad_add_probe(element_named(rig->harness->element, "painted")->srcpads->data,
                      GST_PAD_PROBE_TYPE_BUFFER, paint, NULL, NULL);
    g_autoptr(Image) image = image_noise(random_format(), 30, 5);
    g_autoptr(Image) result = rig_run(rig, image, PACK_DEFAULT);
    assert_images_equal(result, image, chains[i]);
  }
}

static GstPadProbeReturn note_address(GstPad *pad, GstPadProbeInfo *info, gpointer address) {
  GstMapInfo map;
  fail_unless(gst_buffer_map(info->data, &map, GST_MAP_READ));
  *(void **)address = map.data;
  gst_buffer_unmap(info->data, &map);
  return GST_PAD_PROBE_OK;
}

TEST(the_recalled_frame_is_the_very_memory_that_was_kept) {
  g_autoptr(Rig) rig =
      rig_new("graysmooth @ name=first ! graykeep @ ! " MASK " ! grayrecall @ name=last");
  void *addresses[2] = {};
  for (int i = 0; i < 2; i++)
    gst_pad_add_probe(element_named(rig->harness->element, i ? "last" : "first")->srcpads->data,
                      GST_PAD_PROBE_TYPE_BUFFER, note_address, &addresses[i], NULL);
  g_autoptr(Image) image = image_noise(GRAY16_LE, 30, 5);
  g_free(rig_run(rig, image, PACK_DEFAULT));
  fail_unless(addresses[0] && addresses[0] == addresses[1]);
}

TEST(a_frame_crosses_the_link_once_and_readers_join) {
  static const char *const names[] = {"keep", "smooth", "math", "again", "recall", "last"};
  g_autoptr(Rig) rig = rig_new("graykeep @ name=keep ! graysmooth @ name=smooth ! graymath @ "
                               "name=math ! graymath @ name=again ! grayblobs @ ! queue ! "
                               "grayrecall @ name=recall ! graysmooth @ name=last");
  g_autoptr(Image) image = image_noise(GRAY16_LE, 30, 5);
  for (int i = 0; i < 5; i++)
    g_free(rig_run(rig, image, PACK_DEFAULT));
  guint64 crossings = 0;
  guint64 joined = 0;
  for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
    GstElement *element = element_named(rig->harness->element, names[i]);
    crossings += stat_of(element, "uploads") + stat_of(element, "downloads");
    joined += stat_of(element, "joined");
  }
  fail_unless_equals_uint64(crossings, testing_cuda() ? 2 * 5 : 0);
  fail_unless_equals_uint64(joined, 3 * 5);
}

/* The second graykeep lets the first one's frame return to its pool before any output is read. */
TEST(a_kept_frame_is_not_refilled_before_its_reader_has_run) {
  g_autoptr(Rig) rig = rig_new("graykeep @ ! grayfilter @ kernel=fill fill-value=200 ! tee ! "
                               "graymath @ ! graykeep @");
  for (int level = 0; level < 8; level++) {
    g_autoptr(Image) image = image_flat(GRAY8, 8, 2, level);
    fail_unless_equals_int(rig_push(rig, image, PACK_DEFAULT), GST_FLOW_OK);
  }
  for (int level = 0; level < 8; level++) {
    g_autoptr(Image) result = rig_pull(rig);
    fail_unless_equals_int(AT(result, 7, 1), 200 - level);
  }
}

TEST(a_cameras_only_buffer_returns_while_its_frames_are_held) {
  g_autoptr(Image) image = image_flat(GRAY8, 8, 2, 0);
  g_autoptr(GstBufferPool) pool = gst_buffer_pool_new();
  GstStructure *config = gst_buffer_pool_get_config(pool);
  gst_buffer_pool_config_set_params(config, NULL, 16, 1, 1);
  fail_unless(gst_buffer_pool_set_config(pool, config) && gst_buffer_pool_set_active(pool, TRUE));
  g_autoptr(Rig) rig = rig_new("graykeep @ ! graysmooth @ ! grayrecall @");
  rig_set_caps(rig, image);
  for (int level = 0; level < 5; level++) {
    GstBuffer *buffer = NULL;
    GstBufferPoolAcquireParams at_once = {.flags = GST_BUFFER_POOL_ACQUIRE_FLAG_DONTWAIT};
    fail_unless_equals_int(gst_buffer_pool_acquire_buffer(pool, &buffer, &at_once), GST_FLOW_OK);
    gst_buffer_memset(buffer, 0, (guint8)level, 16);
    fail_unless_equals_int(gst_harness_push(rig->harness, buffer), GST_FLOW_OK);
  }
  for (int level = 0; level < 5; level++) {
    g_autoptr(Image) result = rig_pull(rig);
    fail_unless_equals_int(AT(result, 7, 1), level);
  }
  gst_buffer_pool_set_active(pool, FALSE);
}

TEST(no_pixel_buffer_is_allocated_once_running) {
  static const char *const chains[] = {
      "graykeep @ ! graysmooth @ ! grayrecall @", "graysmooth @ ! graykeep @ ! graymath @",
      "graykeep @ ! graykeep @ ! grayblobs @ ! grayrecall @ ! graykeep @",
      "graysmooth @ ! tee name=t ! fakesink async=false t. ! graykeep @ ! grayrecall @"};
  g_autoptr(Image) image = image_noise(GRAY8, 32, 5);
  for (size_t i = 0; i < G_N_ELEMENTS(chains); i++) {
    g_autoptr(Rig) rig = rig_new("%s", chains[i]);
    long before = 0;
    for (int frame = 0; frame < 30; frame++) {
      before = frame <= 10 ? allocations.calls : before;
      g_free(rig_run(rig, image, PACK_DEFAULT));
    }
    fail_unless(allocations.calls == before, "%s allocates", chains[i]);
  }
}

TEST(a_frame_that_has_been_replaced_is_let_go) {
  enum { HELD = 20 };
  g_autoptr(Rig) rig =
      rig_new("graykeep backend=cpu ! grayfilter backend=cpu ! graykeep backend=cpu");
  g_autoptr(Image) image = image_noise(GRAY8, 32, 5);
  const long before = allocations.calls;
  for (int frame = 0; frame < HELD; frame++)
    rig_push(rig, image, PACK_DEFAULT);
  fail_unless(allocations.calls - before < HELD + HELD / 2, "%ld frames",
              allocations.calls - before);
}

static void count_metas(GstElement *sink, GstBuffer *buffer, GstPad *pad, guint *count) {
  *count += gst_buffer_get_n_meta(buffer, g_type_from_name("GstGrayKeptMetaAPI"));
}

static guint kept_at_the_sink(const char *elements) {
  guint count = 0;
  g_autoptr(GstElement) pipeline =
      pipeline_new("videotestsrc num-buffers=1 ! video/x-raw,format=GRAY8,width=8,height=8 ! "
                   "graykeep @ label=first ! graysmooth @ ! %s ! fakesink name=sink "
                   "signal-handoffs=true",
                   elements);
  g_signal_connect(element_named(pipeline, "sink"), "handoff", G_CALLBACK(count_metas), &count);
  assert_pipeline_ends(pipeline);
  return count;
}

TEST(a_sink_is_given_no_kept_frame_to_pin) {
  fail_unless_equals_int(kept_at_the_sink("graykeep @ ! tee"), 2);
  static const char *const ends[] = {"graykeep @", "grayblobs @", "graymath @ ! queue",
                                     "grayrecall @ ! capsfilter"};
  for (size_t i = 0; i < G_N_ELEMENTS(ends); i++)
    fail_unless(kept_at_the_sink(ends[i]) == 0, "%s", ends[i]);
}

static GstPadProbeReturn note_move(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  ((GrayKeptMeta *)gst_buffer_get_meta(info->data, g_type_from_name("GstGrayKeptMetaAPI")))->moved =
      true;
  return GST_PAD_PROBE_OK;
}

/* Its one region, as "x,y,width,height". */
static char *recalled_region(const char *between, bool moves) {
  g_autoptr(Rig) rig =
      rig_new("graykeep @ ! %s ! grayblobs @ name=blobs measures=none ! grayrecall @", between);
  if (moves)
    gst_pad_add_probe(element_named(rig->harness->element, "blobs")->srcpads->data,
                      GST_PAD_PROBE_TYPE_BUFFER, note_move, NULL, NULL);
  g_autoptr(Image) image = image_flat(GRAY8, 40, 20, 0);
  EACH_PIXEL (image, x, y)
    AT(image, x, y) = x / 8 == 2 && y / 4 == 1 ? 200 : 0;
  rig_push(rig, image, PACK_DEFAULT);
  g_autoptr(GstBuffer) output = gst_harness_pull(rig->harness);
  const GstVideoRegionOfInterestMeta *region =
      gst_buffer_get_video_region_of_interest_meta_id(output, 0);
  return region ? g_strdup_printf("%u,%u,%u,%u", region->x, region->y, region->w, region->h) : NULL;
}

TEST(regions_point_at_the_recalled_frame_or_are_dropped) {
  g_autofree char *same = recalled_region(MASK, false);
  g_autofree char *scaled = recalled_region(SHRINK " ! " MASK, false);
  g_autofree char *moved = recalled_region(MASK, true);
  fail_unless_equals_string(same, "16,4,8,4");
  fail_unless_equals_string(scaled, "16,4,8,4");
  fail_if(moved, "%s", moved);
}

TEST(a_stream_may_start_with_a_gap_or_have_no_frame) {
  g_autoptr(GstElement) pipeline =
      pipeline_new("videotestsrc num-buffers=0 ! graykeep @ ! grayrecall @ ! fakesink");
  assert_pipeline_ends(pipeline);
  g_autoptr(Rig) rig = rig_new("graykeep @ ! " SHRINK " ! grayrecall @");
  g_autoptr(Image) image = image_noise(GRAY16_BE, 33, 7);
  rig_set_caps(rig, image);
  fail_unless(gst_harness_push_event(rig->harness, gst_event_new_gap(0, 1)));
  g_autoptr(Image) result = rig_run(rig, image, PACK_DEFAULT);
  assert_images_equal(result, image, "after a gap");
  assert_no_message(rig->bus);
}
