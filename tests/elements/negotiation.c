/* Which formats a pipeline settles on. No depth or byte order changes unless something asks. */
#include "tests/support/every.h"

#include <gst/app/app.h>

typedef struct {
  const char *format;
  int bits;
  const char *way_in; /* to gray, without videoconvert; NULL if there is none */
} Source;

#define RAW "video/x-raw,format="
#define LUMA "grayfromyuv @ !"
static const Source sources[] = {
    {"GRAY8", 8, ""},  {"GRAY16_LE", 16, ""},   {"GRAY16_BE", 16, ""},   {"RGB", 8},
    {"BGRx", 8},       {"ARGB64", 16},          {"YUY2", 8, LUMA},       {"I420", 8, LUMA},
    {"NV12", 8, LUMA}, {"P010_10LE", 16, LUMA}, {"I420_10LE", 16, LUMA},
};

typedef struct {
  const char *factory, *description;
  bool needs_yuv;
} Sink;

static const Sink sinks[] = {
    {"fakesink", "fakesink name=end"},
    {"appsink", "appsink name=end wait-on-eos=false"},
    {"pngenc", "pngenc name=end ! fakesink"},
    {"pnmenc", "pnmenc name=end ! fakesink"},
    {"jpegenc", "jpegenc name=end ! fakesink"},
    {"matroskamux", "matroskamux name=end ! fakesink"},
    {"avimux", "avimux name=end ! fakesink"},
    {"y4menc", "y4menc name=end ! fakesink", true},
    {"theoraenc", "theoraenc name=end ! fakesink", true},
    {"vp8enc", "vp8enc name=end ! fakesink", true},
    {"vp9enc", "vp9enc name=end deadline=1 ! fakesink", true},
};

/* Beside each element alone. */
static const char *const longer_chains[] = {
    "graysmooth @ ! graythreshold @",
    "graythreshold @ threshold=100 ! queue ! graymorph @ ! grayblobs @",
    "grayflatfield @ ! graylevels @ ! graysmooth @",
    "graybackground @ radius=2 ! tee ! grayresize @ ! graymorph @",
};

static const GstVideoFormatInfo *format_entering(GstElement *pipeline, const char *name) {
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(element_named(pipeline, name)->sinkpads->data);
  GstVideoInfo info;
  fail_unless(caps && gst_video_info_from_caps(&info, caps));
  return info.finfo;
}

static int stored_bits(const GstVideoFormatInfo *format) {
  return format->bits > 8 ? 16 : 8;
}

/* The formats entering the elements named "first", "last" and "end". */
static void negotiate(const char *description, const GstVideoFormatInfo *formats[3]) {
  static const char *const names[] = {"first", "last", "end"};
  g_autoptr(GstElement) pipeline = pipeline_new("%s", description);
  g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  g_autoptr(GstMessage) end =
      gst_bus_timed_pop_filtered(bus, 600 * GST_SECOND, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
  const bool ended = end && GST_MESSAGE_TYPE(end) == GST_MESSAGE_EOS;
  for (int i = 0; i < 3 && ended; i++)
    formats[i] = format_entering(pipeline, names[i]);
  gst_element_set_state(pipeline, GST_STATE_NULL);
  fail_unless(ended, "%s failed", description);
}

/* The most that it takes, which differs between versions; or 0 if it is not installed. */
static int bits_of(const Sink *sink) {
  g_autoptr(GstElementFactory) factory = gst_element_factory_find(sink->factory);
  g_autoptr(GstCaps) deep =
      gst_caps_from_string(sink->needs_yuv ? RAW "I420_10LE" : RAW "{GRAY16_LE,GRAY16_BE}");
  return !factory ? 0 : gst_element_factory_can_sink_any_caps(factory, deep) ? 16 : 8;
}

static void check_cell(const Source *source, bool converts_in, const char *chain, bool converts_out,
                       const Sink *sink) {
  const bool stretches =
      strstr(chain, "graylevels") || strstr(chain, "grayequalize") || strstr(chain, "graycolor");
  const bool can_narrow = stretches || strstr(chain, "graythreshold") ||
                          strstr(chain, "graycustom") || strstr(chain, "graymask");
  const int most = converts_out ? 16 : bits_of(sink);
  const int first = can_narrow ? source->bits : MIN(source->bits, most);
  const int last = stretches ? 8 : MIN(first, most);
  if (!converts_in && (!source->way_in || first != source->bits))
    return; /* these do not link */
  if (strstr(chain, "grayrecall") && first != source->bits)
    return; /* a sink has no say in what is kept */
  g_autofree char *description = g_strdup_printf(
      "videotestsrc num-buffers=1 ! video/x-raw,format=%s,width=32,height=16 ! %s identity "
      "name=first ! %s ! identity name=last ! %s %s",
      source->format, converts_in ? "videoconvert !" : source->way_in, chain,
      converts_out      ? "videoconvert !"
      : sink->needs_yuv ? "graytoyuv @ !"
                        : "",
      sink->description);
  const GstVideoFormatInfo *formats[3];
  negotiate(description, formats);
  const bool arrives_as_gray = !sink->needs_yuv && last <= bits_of(sink);
  fail_unless(stored_bits(formats[0]) == first && stored_bits(formats[1]) == last &&
                  (!arrives_as_gray || formats[2] == formats[1]),
              "%s went from %s to %s and %s", description, formats[0]->name, formats[1]->name,
              formats[2]->name);
}

/* A random part of the table, or with effort 10 all of it. */
static void check_chain(const char *chain) {
  enum { CELLS = 4 * G_N_ELEMENTS(sources) * G_N_ELEMENTS(sinks) };
  for (const Source *source = sources; source < sources + G_N_ELEMENTS(sources); source++)
    for (const Sink *sink = sinks; sink < sinks + G_N_ELEMENTS(sinks); sink++)
      for (int converters = 0; converters < 4 && bits_of(sink); converters++)
        if (random_between(1, CELLS) <= test_cases(CELLS / 10))
          check_cell(source, converters & 1, chain, converters & 2, sink);
}

TEST(sources_elements_and_sinks_keep_the_depth) {
  g_auto(GStrv) elements = every_element(testing_real_gpu());
  for (GStrv element = elements; *element; element++)
    check_chain(*element);
  for (size_t i = 0; i < G_N_ELEMENTS(longer_chains); i++)
    check_chain(longer_chains[i]);
}

TEST(every_element_saves_a_png_of_the_sources_depth) {
  g_auto(GStrv) elements = every_element(testing_real_gpu());
  for (GStrv element = elements; *element; element++)
    for (int converts_out = 0; converts_out < 2; converts_out++) {
      check_cell(&(Source){"GRAY16_LE", 16, ""}, false, *element, converts_out, &sinks[2]);
      check_cell(&(Source){"YUY2", 8}, true, *element, converts_out, &sinks[2]);
    }
}

TEST(a_webcams_levels_are_compared_as_they_are) {
  for (const Source *source = sources; source < sources + G_N_ELEMENTS(sources); source++)
    for (int level = 50; level <= 150 && source->bits == 8; level += 100) {
      g_autoptr(GstElement) pipeline =
          pipeline_new("videotestsrc num-buffers=1 pattern=solid-color foreground-color=%d ! "
                       "video/x-raw,format=%s,width=16,height=16 ! videoconvert ! graythreshold @ "
                       "threshold=100 ! "
                       "pngenc ! pngdec ! appsink name=end",
                       level * 0x010101, source->format);
      gst_element_set_state(pipeline, GST_STATE_PLAYING);
      g_autoptr(GstSample) sample = gst_app_sink_try_pull_sample(
          GST_APP_SINK(element_named(pipeline, "end")), 600 * GST_SECOND);
      gst_element_set_state(pipeline, GST_STATE_NULL);
      fail_unless(sample);
      g_autoptr(Image) result =
          image_unpack(gst_sample_get_buffer(sample), gst_sample_get_caps(sample));
      g_autoptr(Image) expected = image_flat(GRAY8, 16, 16, level > 100 ? 255 : 0);
      assert_images_equal(result, expected, source->format);
    }
}

static Image *run_towards(const char *element, const char *wishes, const Image *image) {
  g_autofree char *description = g_strdup_printf("%s ! capsfilter caps=\"%s\"", element, wishes);
  return run_once(description, image);
}

TEST(the_byte_order_changes_only_if_the_first_choice_lacks_it) {
  static const struct {
    const char *wishes;
    GstVideoFormat from_little, from_big;
  } cases[] = {
      {RAW "GRAY16_BE", GRAY16_BE, GRAY16_BE},
      {RAW "GRAY16_LE", GRAY16_LE, GRAY16_LE},
      {RAW "{GRAY16_BE,GRAY16_LE}", GRAY16_LE, GRAY16_BE},
      {RAW "{GRAY16_LE,GRAY16_BE}", GRAY16_LE, GRAY16_BE},
      {RAW "{RGB,GRAY16_BE};" RAW "GRAY16_LE", GRAY16_BE, GRAY16_BE},
      {RAW "RGB;" RAW "{I420,GRAY16_LE};" RAW "GRAY16_BE", GRAY16_LE, GRAY16_LE},
  };
  g_auto(GStrv) elements = every_element(testing_real_gpu());
  for (GStrv element = elements; *element; element++)
    for (int big = 0; big < 2 && !strstr(*element, "yuv"); big++) {
      g_autoptr(Image) image = image_noise(big ? GRAY16_BE : GRAY16_LE, random_size(90), 9);
      g_autoptr(Image) expected = run_towards(*element, cases[!big].wishes, image);
      for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Image) result = run_towards(*element, cases[i].wishes, image);
        expected->format = big ? cases[i].from_big : cases[i].from_little;
        fail_unless(result->format == expected->format, "%s gave %s for %s", *element,
                    gst_video_format_to_string(result->format), cases[i].wishes);
        assert_images_equal(result, expected, *element);
      }
    }
}

TEST(a_resized_picture_keeps_its_shape_on_the_display) {
  for (int i = 0; i < test_cases(60); i++) {
    const int least[2] = {random_size(200), random_size(200)};
    const int most[2] = {least[0] + random_size(99), least[1] + random_size(99)};
    g_autofree char *width = i % 3 == 0 ? g_strdup_printf("%d", least[0])
                                        : g_strdup_printf("[%d,%d]", least[0], most[0]);
    g_autofree char *height = i % 3 == 1 ? g_strdup_printf("%d", least[1])
                                         : g_strdup_printf("[%d,%d]", least[1], most[1]);
    g_autoptr(Rig) rig =
        rig_new("grayresize @ ! capsfilter caps=\"video/x-raw,width=%s,height=%s\"", width, height);
    g_autoptr(Image) image = image_flat(GRAY8, 64, 48, 0);
    g_free(rig_run(rig, image, PACK_DEFAULT));
    g_autoptr(GstCaps) caps = gst_pad_get_current_caps(rig->harness->sinkpad);
    GstVideoInfo info;
    fail_unless(gst_video_info_from_caps(&info, caps));
    const double shown_width = (double)info.width * info.par_n / info.par_d;
    fail_unless(ABS(shown_width - info.height * 4.0 / 3) <= 1, "%s by %s gave %dx%d at %d/%d",
                width, height, info.width, info.height, info.par_n, info.par_d);
  }
}
