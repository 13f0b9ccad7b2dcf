/* The trials that every element must come through. */
#include "tests/support/allocations.h"
#include "tests/support/every.h"

TEST(state_cycles_seeks_and_stops_with_frames_in_flight) {
  g_auto(GStrv) elements = every_element(!testing_simulator());
  for (GStrv element = elements; *element; element++) {
    g_autoptr(GstElement) pipeline = pipeline_new(
        "videotestsrc num-buffers=3 ! video/x-raw,format=GRAY16_LE,width=33,height=9 ! %s ! queue "
        "! fakesink",
        *element);
    for (int cycle = 0; cycle < test_cases(50); cycle++) {
      gst_element_set_state(pipeline, GST_STATE_PAUSED);
      fail_unless(gst_element_get_state(pipeline, NULL, NULL, 60 * GST_SECOND) ==
                      GST_STATE_CHANGE_SUCCESS,
                  "%s did not start in cycle %d", *element, cycle);
      if (cycle % 3 == 0)
        gst_element_seek_simple(pipeline, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, GST_SECOND);
      gst_element_set_state(pipeline, cycle % 2 ? GST_STATE_NULL : GST_STATE_READY);
    }
    gst_element_set_state(pipeline, GST_STATE_NULL);
    assert_pipeline_ends(pipeline);
  }
}

TEST(new_caps_on_every_frame_and_buffers_that_outlive_the_element) {
  g_auto(GStrv) elements = every_element(!testing_simulator());
  for (GStrv element = elements; *element; element++) {
    g_autofree char *reference = on_cpu(*element);
    g_autoptr(Image) expected = NULL;
    Rig *rig = rig_new("%s", *element);
    for (int i = 0; i < test_cases(12); i++) {
      if (expected) {
        g_autoptr(Image) result = rig_pull(rig);
        assert_images_equal(result, expected, *element);
        g_free(expected);
      }
      if (i % 4 == 3)
        rig_flush(rig);
      g_autoptr(Image) image = image_random(random_format(), random_size(200), random_size(40));
      expected = run_once(reference, image);
      fail_unless_equals_int(rig_push(rig, image, random_between(0, PACKINGS - 1)), GST_FLOW_OK);
    }
    g_autoptr(GstBuffer) last = gst_harness_pull(rig->harness);
    g_autoptr(GstCaps) caps = gst_pad_get_current_caps(rig->harness->sinkpad);
    rig_free(rig);
    g_autoptr(Image) result = image_unpack(last, caps);
    assert_images_equal(result, expected, *element);
  }
}

static int count_events(Rig *rig, GstEventType type) {
  int count = 0;
  for (GstEvent *event; (event = gst_harness_try_pull_event(rig->harness)); gst_event_unref(event))
    count += GST_EVENT_TYPE(event) == type;
  return count;
}

TEST(gaps_pass_and_eos_loses_no_frame_in_flight) {
  g_auto(GStrv) elements = every_element(!testing_simulator());
  for (GStrv element = elements; *element; element++) {
    g_autoptr(Image) image = image_noise(random_format(), 70, 9);
    g_autofree char *reference = on_cpu(*element);
    g_autoptr(Image) expected = run_once(reference, image);
    g_autoptr(Rig) rig = rig_new("%s", *element);
    rig_set_caps(rig, image);
    for (int i = 0; i < 12; i++) {
      GstBuffer *buffer = i % 3 == 0 ? gst_buffer_new() : image_pack(image, PACK_DEFAULT);
      GST_BUFFER_PTS(buffer) = i;
      GST_BUFFER_FLAG_SET(buffer, i % 3 < 2 ? GST_BUFFER_FLAG_GAP : 0);
      fail_unless_equals_int(gst_harness_push(rig->harness, buffer), GST_FLOW_OK);
    }
    fail_unless_equals_int(count_events(rig, GST_EVENT_GAP), 4);
    gst_harness_push_event(rig->harness, gst_event_new_eos());
    fail_unless_equals_int(count_events(rig, GST_EVENT_EOS), 1);
    fail_unless_equals_int(gst_harness_buffers_received(rig->harness), 8);
    for (int i = 0; i < 8; i++) {
      g_autoptr(Image) result = rig_pull(rig);
      assert_images_equal(result, expected, *element);
    }
  }
}

TEST(an_empty_buffer_that_is_no_gap_is_an_error) {
  g_auto(GStrv) elements = every_element(!testing_simulator());
  for (GStrv element = elements; *element; element++) {
    g_autoptr(Rig) rig = rig_new("%s", *element);
    rig_set_caps(rig, &(Image){GRAY8, 4, 4});
    fail_unless_equals_int(gst_harness_push(rig->harness, gst_buffer_new()), GST_FLOW_ERROR);
    assert_message(rig->bus, GST_MESSAGE_ERROR, "too short");
  }
}

TEST(frames_past_the_limits_are_refused_before_any_allocation) {
  static const int sizes[][2] = {{65537, 1}, {1, 65537}, {65536, 8193}, {G_MAXINT, G_MAXINT}};
  g_auto(GStrv) elements = every_element(!testing_simulator());
  for (GStrv element = elements; *element; element++)
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
      g_autoptr(Rig) rig = rig_new("%s", *element);
      g_autoptr(GstCaps) caps = image_caps(&(Image){GRAY16_LE, sizes[i][0], sizes[i][1]});
      const long before = allocations.calls;
      gst_pad_push_event(rig->harness->srcpad, gst_event_new_caps(caps));
      assert_message(rig->bus, GST_MESSAGE_ERROR, "past the limits");
      fail_unless_equals_int(allocations.calls, before);
    }
}

TEST(each_host_allocation_failing_in_turn_gives_an_error) {
  g_auto(GStrv) elements = every_stream();
  for (GStrv element = elements; *element; element++) {
    g_autofree char *description = on_cpu(*element);
    const long before = allocations.calls;
    g_autoptr(GBytes) expected = stream_through(description);
    const long needed = allocations.calls - before;
    fail_unless(expected && needed > 0, "%s", description);
    for (long call = 1; call <= needed; call++) {
      allocations.failing_call = allocations.calls + call;
      g_autoptr(GBytes) result = stream_through(description);
      fail_unless(!result || g_bytes_equal(result, expected), "%s: allocation %ld", description,
                  call);
      fail_unless(call > 1 || !result, "%s did without its first allocation", description);
    }
    allocations.failing_call = 0;
  }
}

/* Gives one of the element's own properties a value that may or may not be valid. Every frame
 * still gives an output. */
static void set_at_random(GstElement *element, GRand *random) {
  static const char *const numbers[] = {"0", "1", "2", "3", "4", "5", "7", "8", "12", "15", "31"};
  guint count = 0;
  g_autofree GParamSpec **specs =
      g_object_class_list_properties(G_OBJECT_GET_CLASS(element), &count);
  int own = 0;
  for (guint i = 0; i < count; i++)
    if (specs[i]->owner_type == G_OBJECT_TYPE(element) && specs[i]->value_type != G_TYPE_STRING &&
        specs[i]->flags & GST_PARAM_MUTABLE_PLAYING && !g_str_equal(specs[i]->name, "step") &&
        !g_str_equal(specs[i]->name, "draw"))
      specs[own++] = specs[i];
  if (own == 0)
    return;
  GParamSpec *spec = specs[g_rand_int_range(random, 0, own)];
  if (G_IS_PARAM_SPEC_ENUM(spec)) {
    const GEnumClass *choices = G_PARAM_SPEC_ENUM(spec)->enum_class;
    g_object_set(element, spec->name,
                 choices->values[g_rand_int_range(random, 0, (int)choices->n_values)].value, NULL);
  } else if (G_IS_PARAM_SPEC_BOOLEAN(spec)) {
    g_object_set(element, spec->name, g_rand_boolean(random), NULL);
  } else {
    gst_util_set_object_arg(G_OBJECT(element), spec->name,
                            numbers[g_rand_int_range(random, 0, G_N_ELEMENTS(numbers))]);
  }
}

static gint meddling;

static gpointer meddle(gpointer element) {
  g_autoptr(GRand) random = g_rand_new_with_seed(1);
  while (g_atomic_int_get(&meddling)) {
    set_at_random(element, random);
    (void)stat_of(element, "frames");
    g_usleep(50);
  }
  return NULL;
}

TEST(properties_changed_from_another_thread_lose_no_frame) {
  g_auto(GStrv) elements = every_element(!testing_simulator());
  g_autoptr(Image) image = image_noise(GRAY16_BE, 40, 12);
  for (GStrv element = elements; *element; element++) {
    g_autoptr(Rig) rig = rig_new("%s", *element);
    g_free(rig_run(rig, image, PACK_DEFAULT));
    g_atomic_int_set(&meddling, TRUE);
    GThread *thread = g_thread_new("meddler", meddle, rig->element);
    const int frames = test_cases(100);
    for (int i = 0; i < frames; i++)
      g_free(rig_run(rig, image, PACK_DEFAULT));
    g_atomic_int_set(&meddling, FALSE);
    g_thread_join(thread);
    fail_unless_equals_uint64(stat_of(rig->element, "frames"), frames + 1);
  }
}

/* The last of a few frames, with new settings before each but the first. */
static Image *run_with_changes(const char *chain, const Image *image, guint32 seed) {
  g_autoptr(GRand) random = g_rand_new_with_seed(seed);
  g_autoptr(Rig) rig = rig_new("%s", chain);
  Image *result = rig_run(rig, image, random_between(0, PACKINGS - 1));
  for (int frame = 0; frame < 3; frame++) {
    for (GList *child = GST_BIN_CHILDREN(rig->harness->element); child; child = child->next)
      if (g_str_has_prefix(G_OBJECT_TYPE_NAME(child->data), "GstGray"))
        set_at_random(child->data, random);
    g_free(result);
    result = rig_run(rig, image, random_between(0, PACKINGS - 1));
  }
  return result;
}

TEST(random_chains_give_the_bytes_of_one_cpu_thread) {
  g_auto(GStrv) elements = every_element(false);
  const int last = (int)g_strv_length(elements) - 1;
  for (int i = 0; i < test_cases(testing_simulator() ? 100 : 500); i++) {
    g_autoptr(GString) chain = g_string_new(elements[random_between(0, last)]);
    for (int more = random_between(0, 2); more > 0; more--)
      g_string_append_printf(chain, " ! %s", elements[random_between(0, last)]);
    g_autofree char *reference = on_cpu(chain->str);
    g_autoptr(Image) image = image_random(random_format(), random_size(400), random_size(100));
    const guint32 seed = (guint32)random_between(0, 1 << 30);
    g_autoptr(Image) expected = run_with_changes(reference, image, seed);
    g_autoptr(Image) result = run_with_changes(chain->str, image, seed);
    assert_images_equal(result, expected, chain->str);
  }
}
