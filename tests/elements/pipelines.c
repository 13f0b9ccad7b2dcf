/* Whole pipelines: transfers in chains, and frames that each carry their own number. */
#include "tests/support/pool.h"
#include "tests/support/rig.h"

#include <gst/app/app.h>

#define SOURCE                                                                                     \
  "videotestsrc num-buffers=20 pattern=ball ! video/x-raw,format=GRAY16_BE,width=67,height=33"

static void assert_transfers(const char *chain, int uploads, int downloads) {
  g_autoptr(GstElement) pipeline = pipeline_new(SOURCE " ! %s", chain);
  assert_pipeline_ends(pipeline);
  guint64 up = 0;
  guint64 down = 0;
  guint64 last_frames = 0; /* a videorate may repeat the last frame at the end */
  for (GList *child = GST_BIN_CHILDREN(pipeline); child; child = child->next)
    if (g_str_has_prefix(G_OBJECT_TYPE_NAME(child->data), "GstGray")) {
      up += stat_of(child->data, "uploads");
      down += stat_of(child->data, "downloads");
      last_frames = MAX(last_frames, stat_of(child->data, "frames"));
    }
  fail_unless(testing_cuda() ? up == (guint64)20 * uploads && down == last_frames * downloads
                             : up + down == 0,
              "%s: %" G_GUINT64_FORMAT " uploads, %" G_GUINT64_FORMAT " downloads", chain, up,
              down);
}

TEST(a_chain_crosses_the_link_once_each_way) {
  assert_transfers("grayfilter @ ! filesink location=/dev/null", 1, 1);
  assert_transfers("grayfilter @ threshold=9 ! fakesink", 1, 1);
  assert_transfers(
      "grayfilter @ threshold=9 ! queue ! grayfilter @ size=3 ! video/x-raw ! videorate ! "
      "grayfilter @ ! videoconvert ! grayfilter @ threshold=1 ! filesink location=/dev/null",
      1, 1);
  assert_transfers("grayfilter @ ! tee name=t ! queue ! grayfilter @ size=5 ! fakesink "
                   "t. ! queue ! grayfilter @ threshold=3 ! fakesink",
                   1, 2);
  assert_transfers("grayfilter @ ! tee name=t ! queue ! filesink location=/dev/null "
                   "t. ! queue ! grayfilter @ ! fakesink t. ! queue ! filesink location=/dev/null",
                   1, 2);
  assert_transfers(
      "grayfilter @ ! videoconvert ! video/x-raw,format=GRAY8 ! grayfilter @ ! fakesink", 2, 2);
  assert_transfers("grayfilter @ ! grayfilter backend=cpu ! grayfilter @ ! fakesink", 2, 2);
}

enum { WIDTH = 72 };

typedef struct {
  int frames, height, pushed;
  bool from_pool;
  GstBufferPool *pool;
  guint16 *camera; /* the one buffer of a source that reuses it at once */
} Source;

typedef struct {
  int seen, wrong;
  bool slow, present;
} Sink;

/* Every frame is flat at its own number, or that number's parity as a mask. */
static guint16 level_of(guint64 frame, bool masked) {
  const guint16 level = (guint16)(frame % 2 * 32768 + frame / 2 % 32768);
  return masked ? frame % 2 * 65535 : level;
}

static void feed(GstAppSrc *appsrc, guint length, void *data) {
  Source *source = data;
  if (source->pushed == source->frames) {
    gst_app_src_end_of_stream(appsrc);
    return;
  }
  const gsize size = (gsize)WIDTH * source->height * 2;
  if (source->from_pool && source->pushed == 1)
    source->pool = proposed_pool(GST_ELEMENT(appsrc));
  GstBuffer *buffer = NULL;
  if (source->pool)
    gst_buffer_pool_acquire_buffer(source->pool, &buffer, NULL);
  else
    buffer = gst_buffer_new_wrapped_full(0, source->camera, size, 0, size, NULL, NULL);
  GstMapInfo map;
  gst_buffer_map(buffer, &map, GST_MAP_WRITE);
  for (gsize i = 0; i < size; i += 2)
    GST_WRITE_UINT16_LE(map.data + i, level_of(source->pushed, false));
  gst_buffer_unmap(buffer, &map);
  GST_BUFFER_OFFSET(buffer) = source->pushed++;
  gst_app_src_push_buffer(appsrc, buffer);
}

static void inspect(GstElement *element, GstBuffer *buffer, GstPad *pad, Sink *sink) {
  if (sink->slow && sink->seen % 64 == 0)
    g_usleep(1000);
  const guint16 expected = level_of(sink->seen, g_str_equal(GST_OBJECT_NAME(element), "mask"));
  bool wrong = GST_BUFFER_OFFSET(buffer) != (guint64)sink->seen++;
  GstMapInfo map;
  gst_buffer_map(buffer, &map, GST_MAP_READ);
  for (gsize i = 0; i < map.size; i += 2)
    wrong |= GST_READ_UINT16_LE(map.data + i) != expected;
  gst_buffer_unmap(buffer, &map);
  sink->wrong += wrong;
}

/* Each branch ends in a fakesink named "mask" if it thresholds, or else "fast" or "slow". */
static void assert_no_stale_or_torn_frame(const char *chain, Source source) {
  static const char *const names[] = {"fast", "slow", "mask"};
  g_autofree guint16 *camera = g_new(guint16, (gsize)WIDTH * source.height);
  source.camera = camera;
  g_autoptr(GstElement) pipeline = pipeline_new(
      "appsrc name=source caps=video/x-raw,format=GRAY16_LE,width=%d,height=%d,framerate=0/1 ! %s",
      WIDTH, source.height, chain);
  gst_app_src_set_callbacks(GST_APP_SRC(element_named(pipeline, "source")),
                            &(GstAppSrcCallbacks){.need_data = feed}, &source, NULL);
  Sink sinks[3] = {{0}, {.slow = true}, {0}};
  for (int i = 0; i < 3; i++) {
    sinks[i].present = strstr(chain, names[i]) != NULL;
    if (sinks[i].present) {
      g_object_set(element_named(pipeline, names[i]), "signal-handoffs", TRUE, NULL);
      g_signal_connect(element_named(pipeline, names[i]), "handoff", G_CALLBACK(inspect),
                       &sinks[i]);
    }
  }
  assert_pipeline_ends(pipeline);
  fail_unless((source.pool != NULL) == (source.from_pool && testing_cuda()));
  release_pool(source.pool);
  for (int i = 0; i < 3; i++)
    fail_unless(sinks[i].seen == (sinks[i].present ? source.frames : 0) && sinks[i].wrong == 0,
                "%s: %d frames, %d wrong", names[i], sinks[i].seen, sinks[i].wrong);
}

#define QUEUE "queue max-size-buffers=8"

TEST(no_stale_or_torn_frame_behind_a_tee) {
  /* With effort 20 the first two rounds are 100,000 frames each. The others overlap streams. */
  for (int round = 0; round < 4; round++)
    assert_no_stale_or_torn_frame("grayfilter @ ! tee name=t ! " QUEUE
                                  " ! grayfilter @ size=3 ! fakesink name=fast t. ! " QUEUE
                                  " ! fakesink name=slow t. ! " QUEUE
                                  " ! grayfilter @ kernel=threshold ! fakesink name=mask",
                                  (Source){.frames = test_cases(round < 2 ? 5000 : 100),
                                           .height = round < 2 ? 4 : 4000,
                                           .from_pool = round % 2});
}

TEST(no_stale_or_torn_frame_when_the_kernel_is_the_transfer) {
  for (int round = 0; round < 4; round++) {
    const char *queue = round % 2 ? "" : QUEUE " !";
    g_autofree char *chain = g_strdup_printf(
        "tee name=a ! grayfilter @ kernel=threshold ! " QUEUE " ! fakesink name=mask async=false "
        "a. ! grayfilter @ size=1 ! %s grayfilter @ ! tee name=b ! " QUEUE
        " ! grayfilter @ ! fakesink name=fast "
        "b. ! " QUEUE " ! grayfilter @ ! fakesink name=slow",
        queue);
    assert_no_stale_or_torn_frame(chain, (Source){.frames = test_cases(round < 2 ? 2000 : 60),
                                                  .height = round < 2 ? 4 : 9000});
  }
}

/* The source refills a pool buffer as soon as it comes back, while its frame may be unread. */
TEST(a_pool_buffer_is_not_refilled_under_its_reader) {
  const Source source = {.frames = test_cases(400), .height = 40, .from_pool = true};
  assert_no_stale_or_torn_frame("grayfilter @ ! " QUEUE " ! fakesink name=slow", source);
  assert_no_stale_or_torn_frame("grayfilter @ kernel=threshold ! " QUEUE " ! fakesink name=mask",
                                source);
}
