/* Times a real pipeline from an appsrc named "in" to an appsink named "out" that maps every frame.
 * Each frame carries its number, as on and off pixels in its first and last rows. */
#include "tests/support/pool.h"

#include <gst/app/app.h>
#include <gst/video/video.h>
#include <stdbool.h>
#include <string.h>

enum { SOURCE_BUFFERS = 8, NUMBER_BITS = 16 };

/* Python mirrors this struct. */
typedef struct {
  const char *description;
  const guint8 *picture, *expected; /* `expected` may be NULL where the numbers would not survive */
  gint64 bytes, stride, sample_bytes;
  gint64 frames;
  gint64 interval;         /* between frames, in nanoseconds; 0 is as fast as possible */
  gint64 from_pool;        /* fill the pool's buffers, as a driver that writes into them would */
  gint64 *sent, *received; /* each frame's times, in nanoseconds */
  gint64 started, wrong;
} Trial;

typedef struct {
  Trial *trial;
  gint64 fed, parsed, seen;
  guint8 *pageable[SOURCE_BUFFERS];
  GstBufferPool *pool;
  GHashTable *filled; /* memory that already holds the picture */
} Run;

static void write_number(const Trial *trial, guint8 *row, gint64 number) {
  for (int bit = 0; bit < NUMBER_BITS; bit++)
    memset(row + bit * trial->sample_bytes, number >> bit & 1 ? 255 : 0, trial->sample_bytes);
}

static void feed(GstAppSrc *source, guint length, void *data) {
  Run *run = data;
  const Trial *trial = run->trial;
  if (run->fed == trial->frames) {
    gst_app_src_end_of_stream(source);
    return;
  }
  const gint64 early =
      trial->started + run->fed * trial->interval - (gint64)gst_util_get_timestamp();
  if (early > 0)
    g_usleep(early / 1000);
  trial->sent[run->fed] = (gint64)gst_util_get_timestamp();

  if (trial->from_pool && run->fed == 1)
    run->pool = proposed_pool(GST_ELEMENT(source));
  GstBuffer *buffer = NULL;
  if (!run->pool || gst_buffer_pool_acquire_buffer(run->pool, &buffer, NULL) != GST_FLOW_OK)
    buffer = gst_buffer_new_wrapped_full(0, run->pageable[run->fed % SOURCE_BUFFERS], trial->bytes,
                                         0, trial->bytes, NULL, NULL);
  GstMapInfo map;
  gst_buffer_map(buffer, &map, GST_MAP_WRITE);
  if (g_hash_table_add(run->filled, map.data))
    memcpy(map.data, trial->picture, trial->bytes);
  write_number(trial, map.data, run->fed);
  write_number(trial, map.data + trial->bytes - trial->stride, run->fed++);
  gst_buffer_unmap(buffer, &map);
  gst_app_src_push_buffer(source, buffer);
}

/* An element named "parser" copies each frame before ours see it, so frames count as sent from it.
 */
static GstPadProbeReturn note_parsed(GstPad *pad, GstPadProbeInfo *info, void *data) {
  Run *run = data;
  run->trial->sent[run->parsed++] = (gint64)gst_util_get_timestamp();
  return GST_PAD_PROBE_OK;
}

/* Every frame's number and one more row are checked, and the last frame whole. */
static bool is_right(const Trial *trial, const guint8 *result, gint64 number) {
  const gint64 rows = trial->bytes / trial->stride;
  guint8 mark[2 * NUMBER_BITS];
  write_number(trial, mark, number);
  const bool last = number == trial->frames - 1;
  const gint64 from = (last ? 1 : 1 + number * 37 % (rows - 2)) * trial->stride;
  return memcmp(result, mark, NUMBER_BITS * trial->sample_bytes) == 0 &&
         memcmp(result + trial->bytes - trial->stride, mark, NUMBER_BITS * trial->sample_bytes) ==
             0 &&
         memcmp(result + from, trial->expected + from, (last ? rows - 2 : 1) * trial->stride) == 0;
}

static GstFlowReturn consume(GstAppSink *sink, void *data) {
  Run *run = data;
  g_autoptr(GstSample) sample = gst_app_sink_pull_sample(sink);
  GstMapInfo map;
  gst_buffer_map(gst_sample_get_buffer(sample), &map, GST_MAP_READ);
  run->trial->received[run->seen] = (gint64)gst_util_get_timestamp();
  run->trial->wrong += run->trial->expected && !is_right(run->trial, map.data, run->seen);
  run->seen++;
  gst_buffer_unmap(gst_sample_get_buffer(sample), &map);
  return GST_FLOW_OK;
}

/* Whether every frame arrived, from the source that was asked for. */
bool trial_run(Trial *trial) {
  gst_init(NULL, NULL);
  g_autoptr(GstElement) pipeline = gst_parse_launch(trial->description, NULL);
  g_autoptr(GstElement) source = gst_bin_get_by_name(GST_BIN(pipeline), "in");
  g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "out");
  g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
  Run run = {.trial = trial, .filled = g_hash_table_new(NULL, NULL)};
  for (int i = 0; i < MIN(SOURCE_BUFFERS, trial->frames); i++) {
    run.pageable[i] =
        aligned_alloc(64, GST_ROUND_UP_64(trial->bytes)); /* or rawvideoparse copies */
    g_hash_table_add(run.filled, memcpy(run.pageable[i], trial->picture, trial->bytes));
  }
  gst_app_src_set_callbacks(GST_APP_SRC(source), &(GstAppSrcCallbacks){.need_data = feed}, &run,
                            NULL);
  gst_app_sink_set_callbacks(GST_APP_SINK(sink), &(GstAppSinkCallbacks){.new_sample = consume},
                             &run, NULL);
  g_autoptr(GstElement) parser = gst_bin_get_by_name(GST_BIN(pipeline), "parser");
  if (parser)
    gst_pad_add_probe(parser->srcpads->data, GST_PAD_PROBE_TYPE_BUFFER, note_parsed, &run, NULL);
  g_object_set(sink, "sync", FALSE, "enable-last-sample", FALSE, NULL);

  trial->started = (gint64)gst_util_get_timestamp();
  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  gst_message_unref(
      gst_bus_timed_pop_filtered(bus, GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR));
  gst_element_set_state(pipeline, GST_STATE_NULL);
  for (int i = 0; i < SOURCE_BUFFERS; i++)
    free(run.pageable[i]);
  g_hash_table_unref(run.filled);
  const bool pooled = run.pool != NULL;
  release_pool(run.pool);
  return run.seen == trial->frames && pooled == (trial->from_pool != 0);
}
