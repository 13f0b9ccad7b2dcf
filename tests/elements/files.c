/* The file elements' threads and pools. tests/playback.py and recording.py have the kinds of file.
 */
#include "tests/support/rig.h"

#include <glib/gstdio.h>
#include <gst/app/gstappsink.h>

enum { WIDTH = 37, HEIGHT = 11, FRAMES = 40, FRAME_BYTES = 2 * WIDTH * HEIGHT, HEAD_BYTES = 256 };

static int level_of(guint64 frame, int x, int y) {
  return (int)frame * 1000 + y * WIDTH + x;
}

typedef char Stack; /* its path */

static void stack_free(Stack *stack) {
  g_unlink(stack);
  g_free(stack);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stack, stack_free)

/* ImageJ's single-directory kind, cut short after `whole` frames. */
static Stack *stack_new(int whole) {
  enum { SHORT = 3, TEXT = 2, TEXT_AT = 128, TEXT_BYTES = 32 };
  static const guint16 entries[][4] = {
      {256, SHORT, 1, WIDTH},      {257, SHORT, 1, HEIGHT},          {258, SHORT, 1, 16},
      {262, SHORT, 1, 1},          {270, TEXT, TEXT_BYTES, TEXT_AT}, {273, SHORT, 1, HEAD_BYTES},
      {279, SHORT, 1, FRAME_BYTES}};
  const size_t size = HEAD_BYTES + (size_t)whole * FRAME_BYTES;
  g_autofree guint8 *bytes = g_malloc0(size);
  g_strlcpy((char *)bytes, "II*", 4);
  bytes[4] = 8;
  bytes[8] = G_N_ELEMENTS(entries);
  for (size_t i = 0; i < G_N_ELEMENTS(entries); i++)
    for (int field = 0; field < 4; field++)
      GST_WRITE_UINT16_LE(bytes + 10 + 12 * i + (1 << field & ~1), entries[i][field]);
  g_snprintf((char *)bytes + TEXT_AT, TEXT_BYTES, "ImageJ=1.54\nimages=%d\n", FRAMES);
  for (int i = 0; i < whole * WIDTH * HEIGHT; i++)
    GST_WRITE_UINT16_LE(bytes + HEAD_BYTES + 2 * i,
                        level_of(i / (WIDTH * HEIGHT), i % WIDTH, i / WIDTH % HEIGHT));
  Stack *stack = NULL;
  g_close(g_file_open_tmp("stack-XXXXXX.tif", &stack, NULL), NULL);
  fail_unless(g_file_set_contents_full(stack, (char *)bytes, (gssize)size, 0, 0600, NULL));
  return stack;
}

static void assert_frame(GstBuffer *buffer, const GstCaps *caps, guint64 number, int added) {
  GstVideoInfo info;
  GstVideoFrame frame;
  fail_unless(buffer);
  fail_unless_equals_uint64(GST_BUFFER_PTS(buffer), number * GST_SECOND / 30);
  fail_unless(gst_video_info_from_caps(&info, caps));
  fail_unless(gst_video_frame_map(&frame, &info, buffer, GST_MAP_READ));
  int wrong = 0;
  for (int y = 0; y < HEIGHT; y++)
    for (int x = 0; x < WIDTH; x++) {
      const guint8 *at = (guint8 *)frame.data[0] + y * frame.info.stride[0] + 2 * x;
      const int level = GST_VIDEO_INFO_FORMAT(&info) == GST_VIDEO_FORMAT_GRAY16_BE
                            ? GST_READ_UINT16_BE(at)
                            : GST_READ_UINT16_LE(at);
      wrong += level != level_of(number, x, y) + added;
    }
  gst_video_frame_unmap(&frame);
  fail_unless_equals_int(wrong, 0);
}

static GstSample *pull(GstElement *pipeline, guint64 number, int added) {
  GstSample *sample =
      gst_app_sink_try_pull_sample(GST_APP_SINK(element_named(pipeline, "out")), 30 * GST_SECOND);
  fail_unless(sample);
  assert_frame(gst_sample_get_buffer(sample), gst_sample_get_caps(sample), number, added);
  return sample;
}

#define SINK "appsink name=out sync=false max-buffers=1"

TEST(seeks_and_restarts_land_on_the_right_frame) {
  g_autoptr(Stack) stack = stack_new(FRAMES);
  g_autoptr(GstElement) pipeline = pipeline_new(
      "grayfilesrc name=in location=%s ! graymath @ op=add value=5 ! queue ! " SINK, stack);
  for (int round = 0; round < test_cases(8); round++) {
    g_object_set(element_named(pipeline, "in"), "n-threads", round % 6, NULL);
    gst_element_set_state(pipeline, GST_STATE_PLAYING);
    int next = 0;
    for (int seek = 0; seek < 6; seek++) {
      for (const int end = random_between(next + 1, FRAMES); next < end; next++)
        gst_sample_unref(pull(pipeline, next, 5));
      next = random_between(0, FRAMES - 1);
      fail_unless(gst_element_seek_simple(pipeline, GST_FORMAT_DEFAULT, GST_SEEK_FLAG_FLUSH, next));
    }
    gst_element_set_state(pipeline, GST_STATE_NULL);
  }
}

/* Offers a pool of two buffers with padded rows. */
static GstPadProbeReturn offer_pool(GstPad *pad, GstPadProbeInfo *info, void *pool) {
  GstQuery *query = GST_PAD_PROBE_INFO_QUERY(info);
  if (GST_QUERY_TYPE(query) != GST_QUERY_ALLOCATION)
    return GST_PAD_PROBE_OK;
  GstStructure *config = gst_buffer_pool_get_config(pool);
  GstCaps *caps = NULL;
  gst_query_parse_allocation(query, &caps, NULL);
  gst_buffer_pool_config_set_params(config, caps, 2 * FRAME_BYTES, 2, 2);
  gst_buffer_pool_config_add_option(config, GST_BUFFER_POOL_OPTION_VIDEO_META);
  gst_buffer_pool_config_add_option(config, GST_BUFFER_POOL_OPTION_VIDEO_ALIGNMENT);
  gst_buffer_pool_config_set_video_alignment(
      config, &(GstVideoAlignment){.padding_top = 1, .padding_left = 3, .padding_right = 8});
  fail_unless(gst_buffer_pool_set_config(pool, config));
  gst_query_add_allocation_pool(query, pool, 2 * FRAME_BYTES, 2, 2);
  gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL);
  return GST_PAD_PROBE_HANDLED;
}

TEST(it_fills_a_small_padded_pool_that_downstream_offers) {
  g_autoptr(Stack) stack = stack_new(FRAMES);
  g_autoptr(GstBufferPool) pool = gst_video_buffer_pool_new();
  g_autoptr(GstElement) pipeline = pipeline_new(
      "grayfilesrc location=%s n-threads=4 ! " SINK " enable-last-sample=false", stack);
  g_autoptr(GstPad) pad = gst_element_get_static_pad(element_named(pipeline, "out"), "sink");
  gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM, offer_pool, pool, NULL);
  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  for (int number = 0; number < FRAMES / 2; number++) { /* it is stopped waiting for a buffer */
    g_autoptr(GstSample) sample = pull(pipeline, number, 0);
    fail_unless(gst_sample_get_buffer(sample)->pool == pool);
    fail_unless(gst_buffer_get_video_meta(gst_sample_get_buffer(sample))->stride[0] >
                2 * WIDTH + 8);
  }
  gst_element_set_state(pipeline, GST_STATE_NULL);
}

TEST(no_frame_is_lost_when_downstream_changes_the_byte_order) {
  g_autoptr(Stack) stack = stack_new(FRAMES);
  g_autoptr(GstElement) pipeline = pipeline_new(
      "grayfilesrc location=%s n-threads=3 ! capsfilter name=caps caps-change-mode=delayed ! " SINK,
      stack);
  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  int big = 0;
  for (int number = 0; number < FRAMES; number++) {
    g_autoptr(GstSample) sample = pull(pipeline, number, 0);
    const GstStructure *fields = gst_caps_get_structure(gst_sample_get_caps(sample), 0);
    big += g_str_equal(gst_structure_get_string(fields, "format"), "GRAY16_BE");
    if (number % 10 == 0)
      gst_util_set_object_arg(G_OBJECT(element_named(pipeline, "caps")), "caps",
                              number % 20 ? "video/x-raw,format=GRAY16_LE"
                                          : "video/x-raw,format=GRAY16_BE");
  }
  fail_unless(big > 10 && big < 30);
  gst_element_set_state(pipeline, GST_STATE_NULL);
}

TEST(a_cut_stack_fails_after_its_whole_frames) {
  g_autoptr(Stack) stack = stack_new(7);
  g_autoptr(GstElement) pipeline = pipeline_new("grayfilesrc location=%s n-threads=4 ! queue ! "
                                                "graymath name=last @ op=add value=5 ! fakesink",
                                                stack);
  assert_pipeline_fails(pipeline, "page 8: the TIFF data is damaged");
  fail_unless_equals_uint64(stat_of(element_named(pipeline, "last"), "frames"), 7);
}

TEST(a_recording_plays_back) {
  static const char *const recordings[][3] = {{"a.tif", "none", "a.tif"},
                                              {"b.tif", "deflate", "b.tif"},
                                              {"c.tif", "zstd", "c.tif"},
                                              {"d%d.tif", "none", "d*"},
                                              {"e%03d.png", "deflate", "e*.png"}};
  g_autoptr(Stack) stack = stack_new(FRAMES);
  g_autofree char *folder = g_dir_make_tmp("recordings-XXXXXX", NULL);
  for (size_t i = 0; i < G_N_ELEMENTS(recordings); i++) {
    g_autoptr(GstElement) recorder = pipeline_new(
        "grayfilesrc location=%s ! graymath @ op=add value=5 ! video/x-raw,format=GRAY16_%s ! "
        "grayfilesink location=%s/%s compression=%s",
        stack, i % 2 ? "BE" : "LE", folder, recordings[i][0], recordings[i][1]);
    assert_pipeline_ends(recorder);
    g_autoptr(GstElement) player =
        pipeline_new("grayfilesrc location=%s/%s ! " SINK, folder, recordings[i][2]);
    gst_element_set_state(player, GST_STATE_PLAYING);
    for (int frame = 0; frame < FRAMES; frame++)
      gst_sample_unref(pull(player, frame, 5));
    gst_element_set_state(player, GST_STATE_NULL);
  }
  g_autoptr(GDir) files = g_dir_open(folder, 0, NULL);
  for (const char *name; (name = g_dir_read_name(files));)
    stack_free(g_build_filename(folder, name, NULL));
  g_rmdir(folder);
}

TEST(the_source_needs_a_location) {
  g_autoptr(GstElement) pipeline = pipeline_new("grayfilesrc ! fakesink");
  assert_pipeline_fails(pipeline, "set location");
}
