/* graygate in a pipeline. Frame n is dark but for its first pixel, which is n + 1, and lasts from
 * 100 n to 100 (n + 1). A second spot makes it meet count>1. */
#include "tests/support/gating.h"
#include "tests/support/rig.h"

#define GATE "grayblobs @ ! graygate @ when=count>1 "

typedef struct {
  Rig *rig;
  GString *log; /* of what came out: a frame's number, "_" and a gap's, or an event's name */
  GstVideoFormat format;
  int width, next;
} Stream;

static GstPadProbeReturn note(GstPad *pad, GstPadProbeInfo *info, gpointer log) {
  GstClockTime start = 0;
  GstClockTime duration = 0;
  if (GST_IS_BUFFER(info->data)) {
    g_string_append_printf(log, "%d ", (int)(GST_BUFFER_PTS(info->data) / 100));
  } else if (GST_EVENT_TYPE(info->data) == GST_EVENT_GAP) {
    gst_event_parse_gap(info->data, &start, &duration);
    fail_unless(duration == 100 || duration == 0);
    if (duration)
      g_string_append_printf(log, "_%d ", (int)(start / 100));
  } else if (GST_EVENT_IS_SERIALIZED(info->data)) {
    g_string_append_printf(log, "%s ", GST_EVENT_TYPE_NAME(info->data));
  }
  return GST_PAD_PROBE_OK;
}

static Image *frame_at(const Stream *stream, int place, bool meets) {
  Image *image = image_flat(stream->format, stream->width, 3, 0);
  AT(image, 0, 0) = place + 1;
  AT(image, 2, 2) = meets;
  return image;
}

static void set_caps(Stream *stream) {
  GstCaps *caps = image_caps(&(Image){stream->format, stream->width, 3});
  gst_caps_set_simple(caps, "framerate", GST_TYPE_FRACTION, 25, 1, NULL);
  gst_harness_set_src_caps(stream->rig->harness, caps);
}

static Stream *stream_new(Rig *rig) {
  Stream *stream = g_new(Stream, 1);
  *stream = (Stream){rig, g_string_new(NULL), random_format(), 4};
  set_caps(stream);
  gst_pad_add_probe(rig->harness->sinkpad, GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM, note, stream->log,
                    NULL);
  return stream;
}

static void stream_free(Stream *stream) {
  rig_free(stream->rig);
  g_string_free(stream->log, TRUE);
  g_free(stream);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stream, stream_free)

static GstFlowReturn push_timed(Stream *stream, GstBuffer *buffer) {
  GST_BUFFER_PTS(buffer) = (GstClockTime)100 * stream->next++;
  GST_BUFFER_DURATION(buffer) = 100;
  return gst_harness_push(stream->rig->harness, buffer);
}

static GstFlowReturn push_frame(Stream *stream, bool meets) {
  g_autoptr(Image) image = frame_at(stream, stream->next, meets);
  return push_timed(stream, image_pack(image, random_between(0, PACKINGS - 1)));
}

static void send(Stream *stream, GstEvent *event) {
  fail_unless(gst_harness_push_event(stream->rig->harness, event));
}

static void play(Stream *stream, const char *script) {
  for (; *script; script++)
    if (*script == '_')
      send(stream, gst_event_new_gap((GstClockTime)100 * stream->next++, 100));
    else
      fail_unless_equals_int(push_frame(stream, *script == 'x'), GST_FLOW_OK);
}

static void assert_log(Stream *stream, const char *expected) {
  assert_no_message(stream->rig->bus);
  fail_unless_equals_string(g_strchomp(stream->log->str), expected);
  g_string_truncate(stream->log, 0);
}

static void assert_frame(Stream *stream, int place, bool meets) {
  g_autoptr(Image) expected = frame_at(stream, place, meets);
  g_autoptr(Image) found = rig_pull(stream->rig);
  expected->format = found->format;
  assert_images_equal(found, expected, "a frame that passed");
}

TEST(random_streams_give_the_frames_around_each_event_and_gaps_for_the_rest) {
  static const char *const lines[][2] = {
      {"grayblobs @", ""},
      {"grayblobs @ ! graymorph @ size=1", "! graymorph @ size=1"},
      {"grayblobs backend=cpu ! tee", ""},
      {"grayblobs @", "! capsfilter caps=video/x-raw,format={GRAY8,GRAY16_BE}"},
      {"graykeep @ ! graythreshold @ threshold=0 ! grayblobs @", "! grayrecall @"},
  };
  for (int trial = 0; trial < MAX(test_cases(150), 15); trial++) {
    const int before = random_between(0, 4);
    const int after = random_between(0, 3);
    const char *const *line = lines[trial % G_N_ELEMENTS(lines)];
    g_autofree char *script = random_script(random_between(1, 24), "x...._");
    g_autoptr(Stream) stream = stream_new(rig_new(
        "%s ! graygate @ when=count>1 before=%d after=%d %s", line[0], before, after, line[1]));
    play(stream, script);
    send(stream, gst_event_new_eos());
    g_string_replace(stream->log, "caps ", "", 0); /* grayrecall sends these late */
    g_string_replace(stream->log, "segment ", "", 0);
    g_autoptr(GString) expected = g_string_new(NULL);
    for (int place = 0; script[place]; place++) {
      const bool passes = should_pass(script, place, before, after);
      g_string_append_printf(expected, passes ? "%d " : "_%d ", place);
      if (passes)
        assert_frame(stream, place, script[place] == 'x');
    }
    assert_log(stream, g_string_append(expected, "eos")->str);
  }
}

TEST(a_frame_is_held_no_longer_than_it_must_be) {
  g_autoptr(Stream) stream = stream_new(rig_new(GATE "before=2 after=1"));
  play(stream, "..");
  assert_log(stream, "");
  play(stream, ".");
  assert_log(stream, "_0");
  play(stream, "x..");
  assert_log(stream, "1 2 3 4");
  play(stream, "_");
  assert_log(stream, "");
  play(stream, "_");
  assert_log(stream, "_5 _6 _7");
  play(stream, "x");
  static const bool resumes[] = {true, false, false, false, true};
  for (size_t i = 0; i < G_N_ELEMENTS(resumes); i++) {
    g_autoptr(GstBuffer) buffer = gst_harness_pull(stream->rig->harness);
    fail_unless(GST_BUFFER_IS_DISCONT(buffer) == resumes[i] && GST_BUFFER_DURATION(buffer) == 100);
  }
}

static GstEvent *new_tags(void) {
  return gst_event_new_tag(gst_tag_list_new(GST_TAG_TITLE, "cells", NULL));
}

TEST(events_keep_their_turn_among_held_frames) {
  g_autoptr(Stream) stream = stream_new(rig_new(GATE "before=2"));
  play(stream, ".");
  send(stream, new_tags());
  play(stream, ".");
  send(stream, gst_event_new_custom(GST_EVENT_CUSTOM_DOWNSTREAM, gst_structure_new_empty("mark")));
  assert_log(stream, "");
  play(stream, ".x");
  assert_log(stream, "_0 tag 1 custom-downstream 2 3");
}

TEST(a_flush_new_caps_or_a_new_segment_start_afresh) {
  g_autoptr(Stream) stream = stream_new(rig_new(GATE "before=3 after=1"));
  play(stream, ".");
  send(stream, new_tags());
  rig_flush(stream->rig);
  play(stream, "x");
  rig_flush(stream->rig);
  play(stream, ".");
  assert_log(stream, "tag segment 1 segment");
  stream->width = 9;
  set_caps(stream);
  play(stream, "x");
  assert_log(stream, "_2 caps segment 3");
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  play(stream, "..");
  send(stream, gst_event_new_segment(&segment));
  play(stream, "x..");
  assert_log(stream, "4 5 segment 6 7");
  segment.base = 1000;
  send(stream, gst_event_new_segment(&segment));
  play(stream, "x");
  assert_log(stream, "_8 segment 9");
}

TEST(held_frames_come_out_in_the_byte_order_that_is_wanted_by_then) {
  g_autoptr(Stream) stream = stream_new(rig_new(GATE "before=2"));
  stream->format = GRAY16_LE;
  set_caps(stream);
  play(stream, "..");
  gst_harness_set_sink_caps_str(stream->rig->harness, "video/x-raw,format=GRAY16_BE");
  play(stream, "x");
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(stream->rig->harness->sinkpad);
  fail_unless_equals_string(gst_structure_get_string(gst_caps_get_structure(caps, 0), "format"),
                            "GRAY16_BE");
  for (int place = 0; place < 3; place++)
    assert_frame(stream, place, place == 2);
}

TEST(grayrecall_sets_its_caps_once_though_the_stream_starts_with_gaps) {
  for (int before = 0; before < 2; before++) {
    g_autoptr(Stream) stream = stream_new(rig_new(
        "graykeep @ ! graythreshold @ threshold=0 ! capsfilter caps=video/x-raw,format=GRAY8 "
        "! " GATE "before=%d ! grayrecall @",
        before));
    stream->format = GRAY16_LE;
    set_caps(stream);
    play(stream, "..x");
    const char *gap = strchr(stream->log->str, '_');
    fail_unless(gap && !strstr(gap, "caps"), "%s", stream->log->str);
    assert_frame(stream, 2 - before, !before);
  }
}

TEST(live_changes_apply_from_the_next_frame) {
  g_autoptr(Stream) stream = stream_new(rig_new(GATE "before=4 after=9"));
  GstElement *gate = stream->rig->element;
  play(stream, "....");
  g_object_set(gate, "before", 1, NULL);
  play(stream, "x.");
  g_object_set(gate, "after", 1, NULL);
  play(stream, "..");
  assert_log(stream, "_0 _1 _2 3 4 5 6");
  g_object_set(gate, "when", "aera>0", NULL);
  play(stream, ".");
  assert_message(stream->rig->bus, GST_MESSAGE_WARNING, "\"aera\" is not a column");
  g_object_set(gate, "when", " Count = 1 , x<1, ", NULL);
  play(stream, ".");
  assert_log(stream, "_7 8 9");
}

TEST(one_row_must_meet_the_whole_condition) {
  static const char *const cases[][2] = {{"x==2,y==2", "_0 1"},
                                         {"x==0,y==2", "_0 _1"},
                                         {"area==1", "0 1"},
                                         {"count==1,x==0", "0 _1"},
                                         {"count<1", "_0 _1"}};
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(Stream) stream = stream_new(rig_new(GATE "when=%s", cases[i][0]));
    play(stream, ".x");
    assert_log(stream, cases[i][1]);
  }
  g_autoptr(Stream) empty =
      stream_new(rig_new("grayblobs @ min-area=2 ! graygate @ when=count==0"));
  play(empty, ".");
  assert_log(empty, "0");
}

#define TWO "grayblobs @ name=all ! grayblobs @ name=large min-area=2 ! graygate @ "

TEST(the_latest_results_with_the_columns_decide_unless_others_are_named) {
  g_autoptr(Stream) latest = stream_new(rig_new(TWO));
  play(latest, "xx");
  assert_message(latest->rig->bus, GST_MESSAGE_WARNING, "large, but would suit those of all too");
  assert_log(latest, "_0 _1");
  g_autoptr(Stream) named = stream_new(rig_new(TWO "from=all"));
  play(named, "x");
  assert_log(named, "0");
  g_autoptr(Stream) earlier =
      stream_new(rig_new("grayblobs @ ! grayalign @ correct=false ! graygate @ when=y>1"));
  play(earlier, ".x");
  assert_log(earlier, "_0 1");
  g_autoptr(Stream) of_kind = stream_new(
      rig_new("grayblobs @ ! grayalign @ correct=false ! graygate @ when=count>1 from=grayblobs"));
  play(of_kind, ".x");
  assert_log(of_kind, "_0 1");
}

TEST(two_gates_ask_something_of_two_elements) {
  g_autoptr(Stream) stream =
      stream_new(rig_new("graystats @ ! grayblobs @ ! graygate @ when=count>1 from=grayblobs "
                         "before=2 ! graygate @ when=pixels==12,max>=3"));
  play(stream, "...x.");
  send(stream, gst_event_new_eos());
  assert_log(stream, "_0 _1 2 3 _4 eos");
}

TEST(a_condition_that_cannot_be_tested_is_an_error) {
  assert_refused("graygate @", "no results to test: put grayblobs");
  assert_refused(GATE "when=aera>1", "\"aera\" is not a column. The columns are count, area, x");
  assert_refused("grayalign @ ! " GATE "when=dx>1,area>1", "\"area\" is not a column");
  assert_refused(GATE "when=circularity>0.5", "is not measured with these settings");
  assert_refused(GATE "when=area", "\"area\" is not a comparison");
  assert_refused(GATE "when=\"\"", "it must have a comparison");
  assert_refused(TWO "from=small",
                 "\"small\" has not measured the frame. The results are from all");
}

static GstPadProbeReturn take(GstPad *pad, GstPadProbeInfo *info, gpointer buffer) {
  *(GstBuffer **)buffer = info->data;
  return GST_PAD_PROBE_HANDLED;
}

/* The gate gets a camera's own buffers, with results on them, and each is refilled at once. */
TEST(held_frames_leave_a_cameras_only_buffer_free_and_keep_their_metas) {
  g_autoptr(GstBufferPool) pool = gst_buffer_pool_new();
  GstStructure *config = gst_buffer_pool_get_config(pool);
  gst_buffer_pool_config_set_params(config, NULL, 24, 1, 1);
  fail_unless(gst_buffer_pool_set_config(pool, config) && gst_buffer_pool_set_active(pool, TRUE));
  for (int direct = 0; direct < 2; direct++) {
    g_autoptr(Stream) stream =
        stream_new(rig_new("%sgraygate @ when=count>1 before=3", direct ? "" : "grayblobs @ ! "));
    g_autoptr(Rig) measuring = rig_new("grayblobs @");
    GstBuffer *measured = NULL;
    gst_pad_add_probe(measuring->harness->sinkpad, GST_PAD_PROBE_TYPE_BUFFER, take, &measured,
                      NULL);
    stream->format = GRAY16_LE;
    set_caps(stream);
    for (int place = 0; place < 4; place++) {
      GstBuffer *buffer = NULL;
      GstBufferPoolAcquireParams at_once = {.flags = GST_BUFFER_POOL_ACQUIRE_FLAG_DONTWAIT};
      fail_unless_equals_int(gst_buffer_pool_acquire_buffer(pool, &buffer, &at_once), GST_FLOW_OK);
      g_autoptr(Image) image = frame_at(stream, place, place == 3);
      guint8 bytes[24];
      image_write(image, bytes, 8);
      gst_buffer_fill(buffer, 0, bytes, sizeof bytes);
      rig_push(measuring, image, PACK_DEFAULT);
      if (direct)
        gst_buffer_copy_into(buffer, measured, GST_BUFFER_COPY_META, 0, -1);
      gst_buffer_unref(measured);
      gst_buffer_add_video_region_of_interest_meta(buffer, "camera", place, 0, 1, 1);
      GST_BUFFER_OFFSET(buffer) = 70 + place;
      fail_unless_equals_int(push_timed(stream, buffer), GST_FLOW_OK);
    }
    for (int place = 0; place < 4; place++) {
      g_autoptr(GstBuffer) buffer = gst_harness_pull(stream->rig->harness);
      g_autoptr(Image) expected = frame_at(stream, place, place == 3);
      g_autoptr(GstCaps) caps = image_caps(expected);
      g_autoptr(Image) found = image_unpack(buffer, caps);
      assert_images_equal(found, expected, "a held frame");
      fail_unless_equals_int(GST_BUFFER_OFFSET(buffer), 70 + place);
      fail_unless_equals_int(
          gst_buffer_get_n_meta(buffer, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE),
          2 + (place == 3));
    }
  }
  gst_buffer_pool_set_active(pool, FALSE);
}

static GstPadProbeReturn note_memory(GstPad *pad, GstPadProbeInfo *info, gpointer memories) {
  g_ptr_array_add(memories, gst_buffer_peek_memory(info->data, 0));
  return GST_PAD_PROBE_OK;
}

TEST(no_pixel_is_copied_or_downloaded) {
  g_autoptr(Stream) stream = stream_new(rig_new("grayblobs @ name=blobs ! graygate @ when=count>1 "
                                                "before=3 after=1"));
  g_autoptr(GPtrArray) memories = g_ptr_array_new();
  GstElement *gate = stream->rig->element;
  gst_pad_add_probe(gate->sinkpads->data, GST_PAD_PROBE_TYPE_BUFFER, note_memory, memories, NULL);
  play(stream, ".....x...");
  for (int place = 2; place <= 6; place++) {
    g_autoptr(GstBuffer) buffer = gst_harness_pull(stream->rig->harness);
    fail_unless(gst_buffer_peek_memory(buffer, 0) == memories->pdata[place]);
  }
  GstElement *blobs = element_named(stream->rig->harness->element, "blobs");
  fail_unless(stat_of(gate, "uploads") + stat_of(gate, "downloads") + stat_of(blobs, "downloads") ==
              0);
}

TEST(held_frames_count_as_latency) {
  g_autoptr(Stream) stream = stream_new(rig_new(GATE "before=3"));
  gst_harness_set_upstream_latency(stream->rig->harness, 7);
  play(stream, ".");
  fail_unless_equals_uint64(gst_harness_query_latency(stream->rig->harness), 7 + 120 * GST_MSECOND);
  gst_message_unref(gst_bus_pop_filtered(stream->rig->bus, GST_MESSAGE_LATENCY));
  play(stream, ".");
  fail_if(gst_bus_pop_filtered(stream->rig->bus, GST_MESSAGE_LATENCY));
  g_object_set(stream->rig->element, "before", 0, NULL);
  play(stream, ".");
  gst_message_unref(gst_bus_pop_filtered(stream->rig->bus, GST_MESSAGE_LATENCY));
  fail_unless_equals_uint64(gst_harness_query_latency(stream->rig->harness), 7);
}

TEST(a_closed_gate_lets_its_sink_preroll_beside_another_branch) {
  for (int before = 0; before <= 10; before += 10) {
    g_autoptr(GstElement) pipeline =
        pipeline_new("videotestsrc num-buffers=20 pattern=white ! "
                     "video/x-raw,format=GRAY8,width=8,height=8 ! tee name=t ! queue "
                     "max-size-buffers=2 ! fakesink t. ! queue ! " GATE "before=%d ! fakesink",
                     before);
    gst_element_set_state(pipeline, GST_STATE_PAUSED);
    fail_unless_equals_int(gst_element_get_state(pipeline, NULL, NULL, 60 * GST_SECOND),
                           GST_STATE_CHANGE_SUCCESS);
    assert_pipeline_ends(pipeline);
  }
}

TEST(the_source_hears_of_a_flush_while_the_gate_is_closed) {
  g_autoptr(Stream) stream = stream_new(rig_new(GATE));
  play(stream, ".");
  gst_pad_push_event(stream->rig->element->srcpads->data, gst_event_new_flush_start());
  fail_unless_equals_int(push_frame(stream, false), GST_FLOW_FLUSHING);
}
