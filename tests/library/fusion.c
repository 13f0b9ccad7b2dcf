/* However a sequence skips, fuses and bands its stages, it gives the bytes of running each alone.
 */
#include "core/chain.h"
#include "core/log.h"
#include "io/files.h"
#include "ops/operations.h"
#include "tests/library/steps.h"
#include "tests/support/rig.h"

/* What the debug log has said of the sequences that were run. */
static GString *heard;

static bool wants_plans(GrayLogCategory category) {
  return heard && category == GRAY_LOG_PLAN;
}

static void hear(GrayPlace place, GrayLogCategory category, const char *who, const char *text) {
  if (wants_plans(category) && strstr(text, ": "))
    g_string_append_printf(heard, "\n%s", text);
}

static void start_listening(void) {
  static const GrayLogSink sink = {wants_plans, hear};
  heard = g_string_new(NULL);
  gray_log_add_sink(&sink);
}

static void assert_heard(const char *text) {
  fail_unless(strstr(heard->str, text) != NULL, "the log never said \"%s\"",
              text + (*text == '\n'));
}

static void stop_listening(void) {
  g_string_free(g_steal_pointer(&heard), TRUE);
}

/* Random steps */

#define ONE_OF(...)                                                                                \
  ((const char *[]){__VA_ARGS__}[random_between(                                                   \
      0, (int)(sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *)) - 1)])

static bool one_in(int cases) {
  return random_between(1, cases) == 1;
}

static void add_idle(GString *text, const Image *image) {
  g_string_append(text,
                  ONE_OF("grayflatfield", "grayflatfield pedestal=1", "grayflatfield bit-depth=7",
                         "grayfilter kernel=copy", "graysmooth method=gaussian size=1",
                         "graysmooth method=box size=1", "graymorph size=1 border=zero",
                         "graymorph size=1 op=tophat", "graymorph mask=10", "grayresize",
                         "graylevels black-level=0", "graykeep", "graykeep", "graykeep"));
}

static void add_reader(GString *text, const Image *image) {
  g_string_append(text, ONE_OF("grayrecall", "graymath op=absdiff"));
}

static void add_blur(GString *text, const Image *image) {
  g_string_append_printf(text, "graysmooth method=gaussian size=%s%s", ONE_OF("3", "5", "5", "9"),
                         ONE_OF("", "", " sigma=1.3", " sigma=0.1"));
}

static void add_threshold(GString *text, const Image *image) {
  const int level = AT(image, random_between(0, image->width - 1), image->height / 2);
  const int kind = random_between(0, 11);
  g_string_append(text, kind == 0 ? "grayfilter " : "graythreshold ");
  if (kind < 6)
    g_string_append_printf(text, "threshold=%d", level);
  else if (kind < 8)
    g_string_append_printf(text, "low=%d high=%d", one_in(4) ? 0 : level / 2, level);
  else
    g_string_append(text, ONE_OF("method=otsu", "sigmas=0.5", "sigmas=-900", "method=mean window=5",
                                 "method=sauvola window=7", "threshold=65535", "mode=to-zero"));
  if (kind > 0 && one_in(3))
    g_string_append(text, " invert=true");
  if (one_in(3))
    g_string_append_printf(text, " max-value=%d", random_size(1000) - 1);
}

static void add_morph(GString *text, const Image *image) {
  if (one_in(7)) {
    g_string_append(text, "graysmooth");
    return;
  }
  if (one_in(12)) {
    g_string_append_printf(text, "grayfilter kernel=erode size=%d", random_size(9));
    return;
  }
  g_string_append_printf(
      text, "graymorph op=%s border=%s iterations=%s ",
      ONE_OF("erode", "dilate", "open", "close", "open", "gradient", "tophat", "blackhat"),
      ONE_OF("ignore", "replicate", "zero"), ONE_OF("1", "1", "1", "2", "3"));
  const int most = one_in(6) ? 66 : 6;
  if (one_in(4)) {
    const int width = random_size(most);
    g_string_append(text, "mask=");
    for (int i = 0, cells = width * random_size(5); i < cells; i++)
      g_string_append_printf(text, "%s%d", i && i % width == 0 ? "/" : "", !one_in(3));
  } else if (one_in(3)) {
    g_string_append_printf(text, "shape=%s size=%d", ONE_OF("disk", "diamond"),
                           random_size(most) | 1);
  } else {
    g_string_append_printf(text, "shape=%s size-x=%d size-y=%d",
                           ONE_OF("rect", "rect", "cross", "ellipse"), random_size(most),
                           random_size(most));
  }
}

static void add_light(GString *text, const Image *image) {
  g_string_append(text, ONE_OF("grayflatfield", "graysmooth", "graysmooth method=box size=2",
                               "graylevels black-level=3 white-level=200", "graymorph size=2",
                               "graythreshold threshold=90 mode=truncate", "graymorph mask=1/0/0",
                               "graysmooth method=gaussian", "graythreshold threshold=99",
                               "graykeep", "graykeep ! graysmooth ! graymath op=absdiff",
                               "graykeep ! graymorph ! graysmooth ! graymath ! grayrecall"));
}

static void add_any(GString *text, const Image *image) {
  int count = 0;
  while (gray_operations[count])
    count++;
  const GrayOperation *operation = gray_operations[random_between(0, count - 1)];
  g_autofree char *step = runs_alone(operation) && gives_gray(operation) ? random_step(operation)
                                                                         : g_strdup("grayfilter");
  g_string_append(text, step);
}

typedef void (*AddStep)(GString *text, const Image *image);

static void add_step(GString *text, const Image *image, AddStep add) {
  g_string_append(text, text->len ? " ! " : "");
  add(text, image);
  g_string_append_printf(text, " %s", backend_settings());
}

static void add_steps(GString *text, const Image *image, AddStep add, int count) {
  for (int i = 0; i < count; i++) {
    add_step(text, image, add);
    if (one_in(10))
      add_step(text, image, add_idle);
  }
}

/* Running */

static GrayPlane new_plane(GrayPlane format) {
  format.stride = (ptrdiff_t)gray_row_bytes(&format) + random_between(0, 3);
  format.data = g_malloc0((size_t)format.stride * (size_t)format.height);
  return format;
}

static GrayPlane plane_of(const Image *image) {
  GrayPlane plane =
      gray_plane(NULL, 0, image->width, image->height, image->format == GRAY8 ? GRAY_U8 : GRAY_U16);
  plane.swapped = image->format == (G_BYTE_ORDER == G_LITTLE_ENDIAN ? GRAY16_BE : GRAY16_LE);
  plane = new_plane(plane);
  image_write(image, plane.data, plane.stride);
  return plane;
}

static void run_stage(GrayStage *stage, const GrayPlane *src, const GrayPlane *dst) {
  GrayRunner *runner = stage->setup.runner;
  GrayJob job = {.input = *src, .output = *dst};
  fail_unless(gray_sequence_run(&(GraySequence){&stage, 1}, runner, &job) &&
                  gray_stage_end_frame(stage, &runner->error),
              "%s", runner->error.message);
}

static GrayPlane run_one_by_one(GrayChain *chain, const Image *image) {
  const guint count = chain->steps->len;
  g_autofree GrayPlane *frames = g_new(GrayPlane, count + 1);
  frames[0] = plane_of(image);
  for (guint i = 0, keeper = 0; i < count; i++) {
    GrayStage *stage = chain->steps->pdata[i];
    if (stage->plan->reads_kept && g_ptr_array_find(chain->steps, stage->keeper, &keeper)) {
      stage->keeper = stage;
      stage->kept.given = frames[keeper];
    }
    frames[i + 1] = new_plane(stage->setup.output);
    run_stage(stage, &frames[i], &frames[i + 1]);
  }
  for (guint i = 0; i < count; i++)
    g_free(frames[i].data);
  return frames[count];
}

/* A dark frame makes a flat-field step depend on which rows it is given. */
static void give_dark(GrayStep *step, const Image *image) {
  g_autoptr(Image) dark = image_like(image);
  EACH_PIXEL (dark, x, y)
    AT(dark, x, y) = (x + y * 7) % 23;
  const GrayPlane plane = plane_of(dark);
  GrayError error = {};
  const int row = gray_step_find(step, "dark", &error);
  const GrayFileType *type = gray_operation_schema(step->stage.operation)->rows[row]->file_type;
  GrayValue value = {.file = gray_file_new(type, NULL, gray_picture_from_plane(&plane, &error))};
  fail_unless(gray_step_set(step, row, &value, &error), "%s", error.message);
  gray_value_clear(&value);
  g_free(plane.data);
}

typedef struct {
  const char *description;
  const Image *image;
  GrayWish wish;
  const char *threads;
  bool has_dark;
  size_t cache_bytes; /* if not 0, what the processor is made out to have */
} Trial;

/* A chain that has run another frame, so that what it kept of that would show. NULL if its settings
 * do not go together. */
static GrayChain *used_chain(const Trial *trial, const GrayPlane *first, GrayPlane *format) {
  GrayChain *chain = gray_chain_new();
  GrayError error = {};
  fail_unless(gray_chain_parse(chain, trial->description, gray_operations, &error), "%s: %s",
              trial->description, error.message);
  for (int i = 0; i < (int)chain->steps->len; i++) {
    GrayStep *step = gray_chain_step(chain, i);
    if (trial->has_dark && step->stage.operation == &gray_flatfield_operation)
      give_dark(step, trial->image);
    if (trial->threads)
      gray_step_set_text(step, "n-threads", trial->threads, &error);
  }
  if (gray_chain_output(chain, first, &trial->wish, format, &error)) {
    const GrayPlane output = new_plane(*format);
    gray_chain_run(chain, &(GrayJob){.input = *first, .output = output}, &error);
    g_free(output.data);
  }
  fail_if(error.kind && error.kind < GRAY_ERROR_SETTINGS, "%s: %s", trial->description,
          error.message);
  if (error.kind)
    gray_chain_free(g_steal_pointer(&chain));
  return chain;
}

static void assert_same_planes(const Trial *trial, const GrayPlane *a, const GrayPlane *b) {
  for (int y = 0; y < a->height; y++)
    if (memcmp(gray_row(a, y), gray_row(b, y), gray_row_bytes(a)) != 0)
      fail("%s, %dx%d %s to %s: row %d differs", trial->description, a->width, a->height,
           gst_video_format_to_string(trial->image->format), gray_type_name(a->type), y);
}

static void assert_same_thresholds(const Trial *trial, GrayChain *const chains[2]) {
  for (int step = 0; step < (int)chains[0]->steps->len; step++) {
    if (gray_chain_step(chains[0], step)->stage.operation != &gray_threshold_operation)
      continue;
    const GrayResults *a = gray_chain_results(chains[0], step, &(GrayError){});
    const GrayResults *b = gray_chain_results(chains[1], step, &(GrayError){});
    fail_unless(a->rows == b->rows &&
                    (!a->rows || memcmp(a->values[0], b->values[0], sizeof(int32_t)) == 0),
                "%s: step %d reports another threshold", trial->description, step);
  }
}

/* False if the settings do not go together. */
static bool check(const Trial *trial) {
  const Image *image = trial->image;
  g_autoptr(Image) other = image_noise(image->format, image->width, image->height);
  const GrayPlane first = plane_of(other);
  GrayPlane format;
  GrayChain *chains[2] = {used_chain(trial, &first, &format), used_chain(trial, &first, &format)};
  g_free(first.data);
  if (!chains[0])
    return false;
  if (trial->cache_bytes)
    chains[0]->runner->cache_bytes = trial->cache_bytes;
  for (int i = 0; i < (int)chains[0]->steps->len; i++)
    gray_chain_step(chains[0], i)->stage.plan->logged_among = 0;
  const GrayJob job = {.input = plane_of(image), .output = new_plane(format)};
  GrayError error = {};
  fail_unless(gray_chain_run(chains[0], &job, &error), "%s", error.message);
  const GrayPlane expected = run_one_by_one(chains[1], image);
  assert_same_planes(trial, &job.output, &expected);
  assert_same_thresholds(trial, chains);
  for (int i = 0; i < 2; i++)
    gray_chain_free(chains[i]);
  g_free(job.input.data);
  g_free(job.output.data);
  g_free(expected.data);
  return true;
}

static Trial random_trial(const char *description, const Image *image) {
  Trial trial = {description, image, .threads = testing_cuda() ? NULL : ONE_OF(NULL, "1", "3")};
  if (one_in(4))
    trial.wish.types = GRAY_BIT(GRAY_U8);
  else if (image->format != GRAY8 && one_in(3))
    trial.wish = (GrayWish){.types = GRAY_BIT(GRAY_U16), .swapped = true};
  return trial;
}

/* Blobs of many sizes, which morphology neither wipes out nor leaves alone. */
static Image *image_of_blobs(int width, int height) {
  if (one_in(3))
    return image_random(random_format(), width, height);
  Image *image = image_noise(random_format(), width, height);
  for (int blobs = width * height / 100; blobs >= 0; blobs--) {
    const int left = random_between(-9, width);
    const int top = random_between(-9, height);
    const int level = random_between(0, image_maximum(image));
    const int side = random_size(50);
    for (int y = MAX(top, 0); y < MIN(top + side, height); y++)
      for (int x = MAX(left, 0); x < MIN(left + side, width); x++)
        AT(image, x, y) = level;
  }
  return image;
}

TEST(a_mask_has_the_bytes_of_its_steps) {
  start_listening();
  for (int cases = MAX(test_cases(testing_simulator() ? 200 : 1500), 30); cases > 0;) {
    const int width = one_in(3) ? random_between(230, 560) : random_size(200);
    g_autoptr(Image) image =
        image_of_blobs(width, one_in(4) ? random_between(60, 150) : random_size(60));
    g_autoptr(GString) text = g_string_new(NULL);
    add_steps(text, image, add_any, one_in(8));
    add_steps(text, image, add_blur, one_in(2));
    add_steps(text, image, add_morph, one_in(4));
    add_steps(text, image, add_threshold, 1);
    add_steps(text, image, add_morph, random_between(0, 3));
    add_steps(text, image, add_reader, strstr(text->str, "graykeep") != NULL);
    add_steps(text, image, add_any, one_in(8));
    const Trial trial = random_trial(text->str, image);
    cases -= check(&trial);
  }
  assert_heard("morph: fused");
  stop_listening();
}

TEST(any_chain_has_the_bytes_of_its_steps) {
  start_listening();
  for (int cases = MAX(test_cases(testing_simulator() ? 60 : 300), 15); cases > 0;) {
    g_autoptr(Image) image = image_of_blobs(random_size(99), random_size(99));
    g_autoptr(GString) text = g_string_new(NULL);
    for (int steps = random_between(2, 4); steps > 0; steps--)
      add_steps(text, image, one_in(2) ? add_idle : add_any, 1);
    const Trial trial = random_trial(text->str, image);
    cases -= check(&trial);
  }
  assert_heard(": left out");
  stop_listening();
}

TEST(bands_in_the_cache_have_the_bytes_of_whole_frames) {
  if (testing_cuda())
    return;
  start_listening();
  for (int cases = MAX(test_cases(150), 40); cases > 0;) {
    g_autoptr(Image) image = image_of_blobs(random_size(50), random_between(400, 1600));
    g_autoptr(GString) text = g_string_new(NULL);
    for (int steps = random_between(3, 7); steps > 0; steps--)
      add_steps(text, image, one_in(6) ? add_any : add_light, 1);
    Trial trial = random_trial(text->str, image);
    trial.has_dark = !one_in(3);
    trial.cache_bytes = (size_t)image->width * (size_t)image->height / (size_t)random_between(3, 5);
    cases -= check(&trial);
  }
  assert_heard("run in bands");
  stop_listening();
}

TEST(each_kind_of_saving_is_made) {
  static const char *const cases[][2] = {
      {"grayflatfield @ ! graysmooth @", "\nflatfield: left out"},
      {"grayflatfield @ ! graysmooth @ method=gaussian size=5 ! graythreshold @ threshold=400 ! "
       "graymorph @ op=open ! graymorph @ op=close",
       "\nsmooth ! threshold ! morph ! morph: fused"},
      {"graysmooth @ sigma=0.4 ! graythreshold @ low=9 high=900", "\nsmooth ! threshold: fused"},
      {"graysmooth @ ! graythreshold @ threshold=400 ! graysmooth @",
       "\nsmooth ! threshold ! smooth: fused"},
      {"graymorph @ op=open ! graythreshold @ threshold=400 invert=true",
       "\nmorph ! threshold: fused"},
      {"graythreshold @ method=otsu ! graymorph @ op=tophat shape=disk size=7",
       "\nthreshold ! morph: fused"},
      {"graythreshold @ method=mean ! grayfilter @ ! graymorph @ op=close border=replicate",
       "\nthreshold ! filter ! morph: fused"},
      {"grayfilter @ threshold=400 ! grayfilter @ kernel=erode", "\nfilter ! filter: fused"},
  };
  /* Enough for a device to take its largest tiles. */
  const int side = testing_real_gpu() ? 2500 : 40;
  g_autoptr(Image) image = image_noise(GRAY16_LE, side + 211, side);
  EACH_PIXEL (image, x, y)
    AT(image, x, y) = AT(image, x, y) % 300 + (x / 7 ^ y / 5) % 5 * 130;
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    start_listening();
    g_autofree char *description = for_backend(cases[i][0]);
    fail_unless(check(&(Trial){description, image}), "%s is refused", description);
    assert_heard(cases[i][1]);
    stop_listening();
  }
}

/* The furthest reach, on a frame tall enough for the tallest tiles and for several chunks. */
TEST(margins_cover_the_furthest_reach) {
  g_autoptr(Image) image = image_flat(GRAY8, 200, testing_real_gpu() ? 20000 : 700, 0);
  for (int y = 0; y < image->height; y += 29)
    AT(image, random_between(0, image->width - 1), y) = 9;
  g_autofree char *description =
      for_backend("graythreshold @ threshold=4 ! graymorph @ op=dilate size=63");
  start_listening();
  fail_unless(check(&(Trial){description, image}));
  assert_heard("fused");
  stop_listening();
}

TEST(steps_with_other_numbers_of_threads_stay_apart) {
  if (testing_cuda())
    return;
  g_autoptr(Image) image = image_noise(GRAY8, 40, 900);
  start_listening();
  fail_unless(
      check(&(Trial){"graythreshold backend=cpu threshold=9 n-threads=1 ! "
                     "graymorph backend=cpu n-threads=2 ! graysmooth backend=cpu n-threads=1",
                     image, .cache_bytes = 9000}));
  fail_unless_equals_string(heard->str, "");
  stop_listening();
}

static void *refuse_memory(GrayRunner *runner, size_t bytes, bool shared) {
  gray_fail(&runner->error, GRAY_ERROR_MEMORY, "refused to a %s",
            runner->is_deputy ? "deputy" : "runner");
  return NULL;
}

TEST(a_failure_in_a_band_fails_the_run_and_names_its_stage) {
  if (testing_cuda())
    return;
  g_autoptr(Image) image = image_noise(GRAY8, 40, 900);
  const Trial trial = {"grayfilter backend=cpu ! grayflatfield backend=cpu pedestal=1 ! "
                       "graymorph backend=cpu ! graylevels backend=cpu black-level=9",
                       image, .threads = "2"};
  const GrayJob job = {.input = plane_of(image), .output = plane_of(image)};
  GrayChain *chain = used_chain(&trial, &job.input, &(GrayPlane){});
  GrayRunner *runner = chain->runner;
  const GrayBackend *real = runner->backend;
  GrayBackend stingy = *real;
  stingy.allocate = refuse_memory;
  runner->backend = &stingy;
  runner->cache_bytes = 9000;
  GrayError error = {};
  fail_if(gray_chain_run(chain, &job, &error));
  fail_unless(strstr(error.message, "refused to a deputy") != NULL, "%s", error.message);
  fail_unless_equals_int(chain->sequence.failed, 1);
  runner->backend = real;
  fail_unless(gray_chain_run(chain, &job, &(GrayError){}));
  gray_chain_free(chain);
  g_free(job.input.data);
  g_free(job.output.data);
}
