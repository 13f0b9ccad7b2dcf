/* Random chains give the same frames and messages joined as one element at a time, whatever stands
 * between their elements or happens to them. Each element of the reference has a harness to itself,
 * so it can join nothing. */
#include "tests/support/rig.h"

enum { MOST_STEPS = 6, FRAMES = 6 };

/* In `words`, each # is a number from `least` to `most`, made odd if the range says so. A live
 * change gives `property` another such number. */
typedef struct {
  const char *words, *property;
  int least, most;
  bool odd;
} Kind;

static const Kind kinds[] = {
    {"grayflatfield", "pedestal", 0, 3},
    {"grayflatfield bit-depth=7 pedestal=#", "pedestal", 0, 40},
    {"grayfilter kernel=copy"},
    {"grayfilter kernel=threshold threshold=#", "threshold", 1, 255},
    {"grayfilter kernel=erode size=#", "size", 1, 7, true},
    {"graysmooth method=gaussian size=#", "size", 3, 9, true},
    {"graysmooth method=box size=#", "size", 1, 15, true},
    {"graysmooth method=median size=#", "size", 3, 5, true},
    {"graythreshold threshold=#", "threshold", 0, 250},
    {"graythreshold threshold=#00 invert=true", NULL, 1, 400},
    {"graythreshold threshold=# mode=to-zero", "threshold", 0, 250},
    {"graythreshold threshold=# max-value=77", "threshold", 0, 250},
    {"graythreshold threshold=# ! capsfilter caps=video/x-raw,format=GRAY8", "threshold", 0, 250},
    {"graythreshold method=otsu", "post-messages", 0, 1},
    {"graythreshold method=mean window=#", "window", 3, 15, true},
    {"graymorph op=open", "size", 1, 5},
    {"graymorph op=close", "iterations", 1, 3},
    {"graymorph op=erode size-x=# size-y=# border=zero", "size-y", 1, 6},
    {"graymorph op=dilate shape=cross size=#", "size", 3, 7, true},
    {"graymorph op=tophat shape=disk size=#", "size", 3, 11, true},
    {"graymorph op=gradient border=replicate", "size", 2, 4},
    {"graylevels smoothing=0.#", "post-messages", 0, 1},
    {"graylevels smoothing=0.7 ! capsfilter caps=video/x-raw,format=GRAY16_BE"},
    {"graylevels black-level=# white-level=200", "black-level", 0, 100},
    {"graybackground radius=#", "radius", 1, 12},
    {"grayresize ! capsfilter caps=video/x-raw,width=#,height=#,pixel-aspect-ratio=1/1", NULL, 1,
     70},
    {"grayblobs", "min-area", 1, 4},
    {"grayblobs post-messages=false"},
    {"graystats histogram=true bins=# profiles=true", "bins", 1, 9},
    {"graytemporal op=mean frames=#", "frames", 1, 4},
    {"graytemporal op=max step=#", "frames", 1, 3},
    {"graykeep"},
    {"graykeep"},
    {"graykeep label=#", "label", 1, 2},
    {"grayrecall"},
    {"grayrecall"},
    {"graymath op=absdiff", "offset", 0, 9},
    {"graymath op=subtract", "swap", 0, 1},
};

/* What a probe after an element does with a frame. */
typedef enum {
  PASS,
  LOOK,
  LOOK_FROM_ANOTHER_THREAD,
  KEEP_BUFFER,
  KEEP_MEMORY,
  REPLACE_WITH_COPY,
  PAINT,
  DROP,
  CHANGE_OWN_ELEMENT,
  CHANGE_NEXT_ELEMENT,
  CALL_BACK,
  ACTIONS,
} Action;

/* What a probe saw, or kept to be looked at when the chain has gone. */
typedef struct {
  GstBuffer *buffer;
  GstCaps *caps;
  GThread *thread;
  Image *seen, *expected;
} Sighting;

typedef struct Step {
  const Kind *kind;
  Rig *alone;
  GstElement *element, *reference; /* in the chain, and in `alone` */
  struct Step *next;
  bool has_probe;
  Action action;
  int value;
  Sighting sightings[FRAMES], *sighting;
} Step;

static int random_value(const Kind *kind) {
  g_assert(kind);
  return random_between(kind->least, kind->most) | kind->odd;
}

static void change(const Step *step, GstElement *element, int value) {
  g_autofree char *text = g_strdup_printf("%d", value);
  if (step->kind->property)
    gst_util_set_object_arg(G_OBJECT(element), step->kind->property, text);
}

static void *look(void *data) {
  Sighting *sighting = data;
  /* ThreadSanitizer cannot see that a pool orders this read before the buffer's next use. */
  g_autoptr(GstBuffer) copy = gst_buffer_copy_deep(sighting->buffer);
  sighting->seen = image_unpack(copy, sighting->caps);
  gst_clear_buffer(&sighting->buffer);
  return NULL;
}

static GstPadProbeReturn act(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  Step *step = data;
  Sighting *sighting = step->sighting;
  GstBuffer *buffer = info->data;
  if (step->action >= LOOK && step->action <= KEEP_MEMORY) {
    sighting->caps = gst_pad_get_current_caps(pad);
    sighting->buffer =
        step->action == KEEP_MEMORY ? gst_buffer_copy(buffer) : gst_buffer_ref(buffer);
  }
  if (step->action == LOOK)
    look(sighting);
  if (step->action == LOOK_FROM_ANOTHER_THREAD)
    sighting->thread = g_thread_new("look", look, sighting);
  if (step->action == REPLACE_WITH_COPY) {
    info->data = gst_buffer_copy_deep(buffer);
    gst_buffer_unref(buffer);
  }
  if (step->action == PAINT) {
    g_autoptr(GstCaps) caps = gst_pad_get_current_caps(pad);
    GstVideoInfo format;
    g_assert_true(gst_video_info_from_caps(&format, caps));
    info->data = gst_buffer_make_writable(buffer);
    gst_buffer_memset(info->data, 0, 0xff, GST_VIDEO_INFO_COMP_PSTRIDE(&format, 0));
  }
  if (step->action == CHANGE_OWN_ELEMENT)
    change(step, step->element, step->value);
  if (step->action == CHANGE_NEXT_ELEMENT && step->next)
    change(step->next, step->next->element, step->value);
  if (step->action == CALL_BACK)
    gst_pad_send_event(step->element->sinkpads->data, gst_event_new_gap(0, 0));
  return step->action == DROP ? GST_PAD_PROBE_DROP : GST_PAD_PROBE_OK;
}

/* Kept frames go from one reference to the next as the metas of `carrier`. NULL if it skips. */
static Image *run_alone(const Step *step, const Image *input, GstBuffer **carrier) {
  GstHarness *harness = step->alone->harness;
  GstBuffer *buffer = image_pack(input, PACK_DEFAULT);
  if (*carrier)
    gst_buffer_copy_into(buffer, *carrier, GST_BUFFER_COPY_META, 0, -1);
  gst_clear_buffer(carrier);
  rig_set_caps(step->alone, input);
  fail_unless_equals_int(gst_harness_push(harness, buffer), GST_FLOW_OK);
  *carrier = gst_harness_try_pull(harness);
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(harness->sinkpad);
  return *carrier ? image_unpack(*carrier, caps) : NULL;
}

/* New caps travel on even if their frame does not. */
static void pass_caps_on(const Step *step) {
  for (; step->next; step = step->next) {
    g_autoptr(GstCaps) caps = gst_pad_get_current_caps(step->alone->harness->sinkpad);
    GstVideoInfo info;
    if (caps && gst_video_info_from_caps(&info, caps))
      rig_set_caps(step->next->alone,
                   &(Image){GST_VIDEO_INFO_FORMAT(&info), info.width, info.height});
  }
}

/* Chooses what the step's probe will do, and does the same to the reference. */
static Image *foresee(Step *step, int frame, Image *input, GstBuffer **carrier) {
  Image *output = run_alone(step, input, carrier);
  g_free(input);
  step->action = step->has_probe && output ? random_between(0, ACTIONS - 1) : PASS;
  step->sighting = &step->sightings[frame];
  const Step *changed = step->action == CHANGE_OWN_ELEMENT    ? step
                        : step->action == CHANGE_NEXT_ELEMENT ? step->next
                                                              : NULL;
  if (changed) {
    step->value = random_value(changed->kind);
    change(changed, changed->reference, step->value);
  }
  if (step->action >= LOOK && step->action <= KEEP_MEMORY)
    step->sighting->expected =
        g_memdup2(output, sizeof *output + sizeof(int) * output->width * output->height);
  if (step->action == PAINT)
    AT(output, 0, 0) = image_maximum(output);
  if (step->action == DROP)
    g_clear_pointer(&output, g_free);
  if (!output)
    pass_caps_on(step);
  return output;
}

static char *random_words(const Kind *kind, int index, const char *backend) {
  g_auto(GStrv) parts = g_strsplit(kind->words, " ", 2);
  GString *words = g_string_new(NULL);
  g_string_printf(words, "%s name=e%d %s %s", parts[0], index, backend, parts[1] ? parts[1] : "");
  for (char number[12]; strchr(words->str, '#');) {
    g_snprintf(number, sizeof number, "%d", random_value(kind));
    g_string_replace(words, "#", number, 1);
  }
  return g_string_free(words, FALSE);
}

static void append_link(GString *chain, int index) {
  const int choice = random_between(0, 15);
  if (choice == 0)
    g_string_append(chain, " ! queue");
  if (choice == 1)
    g_string_append_printf(chain, " ! tee name=t%d ! fakesink async=false t%d.", index, index);
  if (choice == 2)
    g_string_append(chain, " ! capsfilter");
  g_string_append(chain, " ! ");
}

static GstElement *find(const Rig *rig, int index) {
  g_autofree char *name = g_strdup_printf("e%d", index);
  return element_named(rig->harness->element, name);
}

static bool is_a(const Kind *kind, const char *element) {
  return g_str_has_prefix(kind->words, element);
}

/* One that reads a kept frame comes only where there is one that suits it. */
static const Kind *random_kind(const Step *steps, int index) {
  bool is_kept = false;
  bool fits = false;
  for (int i = 0; i < index; i++) {
    is_kept |= is_a(steps[i].kind, "graykeep");
    fits = is_a(steps[i].kind, "graykeep") || (fits && !is_a(steps[i].kind, "grayresize"));
  }
  const Kind *kind = NULL;
  while (!kind || (is_a(kind, "grayrecall") && !is_kept) || (is_a(kind, "graymath") && !fits) ||
         (is_a(kind, "grayblobs") && is_kept && !fits))
    kind = &kinds[random_between(0, G_N_ELEMENTS(kinds) - 1)];
  return kind;
}

static Rig *build(Step *steps, int count, GString *chain) {
  for (int i = 0; i < count; i++) {
    const bool is_stranger = random_between(0, 19) == 0;
    steps[i].kind = random_kind(steps, i);
    g_autofree char *words = random_words(steps[i].kind, i, "@");
    g_autoptr(GString) reference = g_string_new(words);
    g_string_replace(reference, "@", "backend=cpu n-threads=1", 1);
    steps[i].alone = rig_new("%s", random_between(0, 15) ? reference->str : words);
    steps[i].reference = find(steps[i].alone, i);
    steps[i].next = i + 1 < count ? &steps[i + 1] : NULL;
    g_autoptr(GString) joined = g_string_new(words);
    g_string_replace(joined, "@",
                     !is_stranger           ? "@"
                     : random_between(0, 1) ? any_device()
                                            : "backend=cpu",
                     1);
    if (i > 0)
      append_link(chain, i);
    g_string_append(chain, joined->str);
  }
  Rig *rig = rig_new("%s", chain->str);
  for (int i = 0; i < count; i++) {
    steps[i].element = find(rig, i);
    steps[i].has_probe = random_between(0, 3) == 0;
    if (steps[i].has_probe)
      gst_pad_add_probe(steps[i].element->srcpads->data, GST_PAD_PROBE_TYPE_BUFFER, act, &steps[i],
                        NULL);
  }
  return rig;
}

/* A few are large enough for strips, bands and threads. */
static Image *random_frame(void) {
  const bool large = random_between(0, testing_simulator() ? 400 : 60) == 0;
  return image_random(random_format(), large ? random_between(500, 1100) : random_size(90),
                      large ? random_between(500, 900) : random_size(90));
}

static void disturb(Rig *rig, Step *steps, int count) {
  if (random_between(0, 9) == 0) {
    rig_flush(rig);
    for (int i = 0; i < count; i++)
      if (gst_pad_has_current_caps(steps[i].alone->harness->srcpad))
        rig_flush(steps[i].alone);
  }
  if (random_between(0, 3) == 0) {
    const Step *step = &steps[random_between(0, count - 1)];
    const int value = random_value(step->kind);
    change(step, step->element, value);
    change(step, step->reference, value);
  }
}

static GstMessage *next_message(GstBus *bus) {
  return gst_bus_pop_filtered(bus, GST_MESSAGE_ELEMENT | GST_MESSAGE_WARNING | GST_MESSAGE_ERROR);
}

/* As text, in which a NaN equals itself. */
static bool say_the_same(GstMessage *a, GstMessage *b) {
  g_autofree char *first = gst_structure_to_string(gst_message_get_structure(a));
  g_autofree char *second = gst_structure_to_string(gst_message_get_structure(b));
  return g_str_equal(first, second);
}

static void compare_messages(const Rig *rig, const Step *steps, const char *chain) {
  for (const Step *step = steps; step; step = step->next)
    for (GstMessage *wanted; (wanted = next_message(step->alone->bus)); gst_message_unref(wanted)) {
      g_autoptr(GstMessage) got = next_message(rig->bus);
      fail_unless(got && got->src == GST_OBJECT(step->element) && got->type == wanted->type &&
                      (got->type != GST_MESSAGE_ELEMENT || say_the_same(got, wanted)),
                  "%s: a message of %s differs", chain, GST_OBJECT_NAME(step->element));
    }
  g_autoptr(GstMessage) extra = next_message(rig->bus);
  fail_if(extra, "%s: there is a message too many", chain);
}

static void run_frame(Rig *rig, Step *steps, int frame, const Image *input, const char *chain) {
  g_autoptr(Image) expected =
      g_memdup2(input, sizeof *input + sizeof(int) * input->width * input->height);
  g_autoptr(GstBuffer) carrier = NULL;
  for (Step *step = steps; step && expected; step = step->next)
    expected = foresee(step, frame, expected, &carrier);
  fail_unless(rig_push(rig, input, random_between(0, PACKINGS - 1)) == GST_FLOW_OK, "%s", chain);
  for (const Step *step = steps; step && step->next; step = step->next) {
    g_autoptr(GstQuery) drain = gst_query_new_drain(); /* it waits for any queue */
    gst_pad_peer_query(step->element->srcpads->data, drain);
  }
  fail_unless(gst_harness_buffers_in_queue(rig->harness) == (expected != NULL),
              "%s: a frame is missing or extra", chain);
  g_autoptr(Image) output = expected ? rig_pull(rig) : NULL;
  if (output)
    assert_images_equal(output, expected, chain);
  compare_messages(rig, steps, chain);
}

static void check_sighting(Sighting *sighting, const char *chain) {
  if (sighting->thread)
    g_thread_join(sighting->thread);
  if (sighting->buffer)
    look(sighting);
  fail_unless(!sighting->seen == !sighting->expected);
  if (sighting->seen)
    assert_images_equal(sighting->seen, sighting->expected, chain);
  g_free(sighting->seen);
  g_free(sighting->expected);
  gst_clear_caps(&sighting->caps);
}

/* Returns how many steps ran in a later element's job. */
static guint64 check_random_chain(void) {
  Step steps[MOST_STEPS] = {};
  const int count = random_between(2, MOST_STEPS);
  g_assert(count >= 2);
  g_autoptr(GString) chain = g_string_new(NULL);
  Rig *rig = build(steps, count, chain);
  g_autoptr(Image) input = NULL;
  for (int frame = 0; frame < FRAMES; frame++) {
    g_autoptr(Image) last = input;
    input = !last || random_between(0, 5) == 0
                ? random_frame()
                : image_random(last->format, last->width, last->height);
    if (last)
      disturb(rig, steps, count);
    run_frame(rig, steps, frame, input, chain->str);
  }
  guint64 joined = 0;
  for (int i = 0; i < count; i++) {
    fail_unless(stat_of(steps[i].element, "frames") == stat_of(steps[i].reference, "frames"));
    joined += stat_of(steps[i].element, "joined");
    rig_free(steps[i].alone);
  }
  rig_free(rig);
  for (int i = 0; i < count * FRAMES; i++)
    check_sighting(&steps[i / FRAMES].sightings[i % FRAMES], chain->str);
  return joined;
}

TEST(random_chains) {
  const int chains = MAX(test_cases(400), 10);
  guint64 joined = 0;
  for (int i = 0; i < chains; i++)
    joined += check_random_chain();
  g_print("%d chains, %" G_GUINT64_FORMAT " joined steps\n", chains, joined);
  fail_unless(joined > (guint64)chains * 2);
}
