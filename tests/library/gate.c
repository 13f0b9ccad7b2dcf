/* graygate in a chain, against the same steps with no gate, run on the frames that should pass. */
#include "tests/library/caller.h"
#include "tests/support/gating.h"

/* Only a frame that is to meet count>0 has a level above 200. */
static Image *frame_like(const Image *model, bool meets) {
  Image *image = image_like(model);
  EACH_PIXEL (image, x, y)
    AT(image, x, y) = random_between(0, 200);
  if (meets)
    AT(image, random_between(0, image->width - 1), random_between(0, image->height - 1)) = 255;
  return image;
}

typedef enum { RUN, NEXT, FINISH } Call;

typedef struct {
  Chain *chain;
  int pair; /* the step, or -1 */
  bool on_device;
  CudagrayImage format;
} Caller;

/* Whatever the chain was given is overwritten and freed before the next call. */
static Image *call(const Caller *caller, Call kind, const Image *input, const Image *other) {
  enum { OUTPUT, INPUT, OTHER, PLANES };
  Canvas *canvases[PLANES] = {canvas_new(caller->format, random_between(0, PACKINGS - 1)),
                              canvas_of(input, random_between(0, PACKINGS - 1)),
                              canvas_of(other, random_between(0, PACKINGS - 1))};
  CudagrayImage images[PLANES];
  void *copies[PLANES] = {};
  for (int i = 0; i < PLANES; i++) {
    copies[i] = caller->on_device ? device_copy(canvases[i]) : NULL;
    images[i] =
        copies[i] ? on_device(canvases[i], copies[i], canvases[i]->image) : canvases[i]->image;
  }
  const int alias = random_between(INPUT, OTHER + 2); /* the output may replace one of them */
  const int target = kind == RUN && alias < PLANES && images[alias].type == caller->format.type &&
                             images[alias].swapped == caller->format.swapped
                         ? alias
                         : OUTPUT;
  void *stream = caller->on_device ? device_stream() : NULL;
  Chain *chain = caller->chain;
  if (caller->pair >= 0 && kind == RUN)
    assert_works(cudagray_chain_pair(chain, caller->pair, &images[OTHER], &error));
  assert_works(kind == RUN
                   ? cudagray_chain_run(chain, &images[INPUT], &images[target], stream, &error)
               : kind == NEXT ? cudagray_chain_next(chain, &images[target], stream, &error)
                              : cudagray_chain_finish(chain, &images[target], stream, &error));
  for (int i = 0; i < PLANES && caller->on_device; i++)
    device_take_back(canvases[i], copies[i]);
  Image *result = cudagray_chain_gave_output(chain) ? canvas_read(canvases[target]) : NULL;
  for (int i = 0; i < PLANES; i++) {
    memset(canvases[i]->bytes, 0x5a, canvases[i]->size);
    canvas_free(canvases[i]);
  }
  return result;
}

static Caller caller_new(Chain *chain, const Image *model) {
  Caller caller = {chain, .pair = -1};
  for (int step = 0; step < cudagray_chain_steps(chain); step++)
    caller.pair =
        g_str_equal(cudagray_chain_step_operation(chain, step), "pair") ? step : caller.pair;
  g_autoptr(Canvas) canvas = canvas_of(model, PACK_TIGHT);
  if (caller.pair >= 0)
    assert_works(cudagray_chain_pair(chain, caller.pair, &canvas->image, &error));
  assert_works(cudagray_chain_output(chain, &canvas->image, &caller.format, &error));
  return caller;
}

#define FIND "graythreshold threshold=220 ! grayblobs"

static const char *const lines[][2] = {
    {FIND, ""},
    {"graykeep ! " FIND, "! grayrecall"},
    {"graykeep ! " FIND " ! grayrecall", "! graysmooth ! graymorph"},
    {"graykeep label=a ! graymorph op=dilate ! graykeep label=b ! " FIND,
     "! grayrecall with=b ! graymath with=a"},
    {"graykeep ! " FIND " ! grayrecall ! graysmooth ! graykeep label=b", "! graymath op=add"},
    {"graypair ! " FIND, "! grayrecall"},
    {"graykeep ! " FIND, "! grayrecall ! graypair ! graymath op=absdiff"},
    {"graykeep ! " FIND, "! grayrecall ! graytemporal op=max frames=2"},
};

enum { MOST_FRAMES = 16 };

/* A second gate sees the first one's gaps, and tests results that were found before that. */
static char *script_after(const char *script, int before, int after) {
  char *left = g_strdup(script);
  for (int place = 0; script[place]; place++)
    left[place] = should_pass(script, place, before, after) ? script[place] : '_';
  return left;
}

static void check_random_stream(const char *const line[2]) {
  const int frames = random_between(1, MOST_FRAMES);
  g_autofree char *script = random_script(frames, "x.");
  g_autoptr(GString) gates = g_string_new(NULL);
  for (int count = random_between(1, 2); count > 0; count--) {
    const int before = random_between(0, 1) * random_between(1, 4);
    const int after = random_between(0, 2);
    g_string_append_printf(gates, " ! graygate @ before=%d after=%d", before, after);
    g_autofree char *all = script;
    script = script_after(all, before, after);
  }
  g_autoptr(Image) model = image_flat(random_format(), random_size(40), random_size(200), 0);
  g_autoptr(Chain) gated = chain_new("%s%s %s", line[0], gates->str, line[1]);
  g_autoptr(Chain) plain = chain_new("%s ! grayfilter backend=cpu %s", line[0], line[1]);
  Caller caller = caller_new(gated, model);
  const Caller reference = caller_new(plain, model);
  const bool is_eager = random_between(0, 1);
  Image *expected[MOST_FRAMES] = {};
  int oldest = 0;
  for (int place = 0; place < frames || cudagray_chain_waiting(gated) > 0;) {
    const bool runs = place < frames && !(is_eager && cudagray_chain_waiting(gated) > 0);
    g_autoptr(Image) input = frame_like(model, runs && script[place] == 'x');
    g_autoptr(Image) other = image_noise(model->format, model->width, model->height);
    if (runs && script[place] != '_')
      expected[place] = call(&reference, RUN, input, other);
    place += runs;
    caller.on_device = testing_cuda() && random_between(0, 1);
    g_autoptr(Image) result = call(&caller, runs ? RUN : is_eager ? NEXT : FINISH, input, other);
    while (result && oldest < place - 1 && script[oldest] == '_')
      oldest++;
    fail_unless_equals_int(cudagray_chain_origin(gated, cudagray_chain_steps(gated)),
                           result ? oldest : -1);
    if (!result)
      continue;
    fail_unless(expected[oldest], "%s%s let frame %d through", line[0], gates->str, oldest);
    assert_images_equal(result, expected[oldest], line[1]);
    g_clear_pointer(&expected[oldest++], g_free);
  }
  for (int place = 0; place < frames; place++)
    fail_if(expected[place], "%s%s lost frame %d of %s", line[0], gates->str, place, script);
}

TEST(random_streams_give_the_frames_around_each_event_in_order) {
  for (int i = 0; i < MAX(test_cases(400), 16); i++)
    check_random_stream(lines[i % G_N_ELEMENTS(lines)]);
}

/* Runs a frame for each letter, and gives the origin of each output that follows. */
static void assert_passes(Chain *chain, int width, const char *script, const char *expected) {
  g_autoptr(GString) log = g_string_new(NULL);
  for (; *script; script++) {
    g_autoptr(Image) image = image_flat(GRAY8, width, 2, *script == 'x');
    g_autoptr(Canvas) canvas = canvas_of(image, PACK_TIGHT);
    assert_works(cudagray_chain_run(chain, &canvas->image, NULL, NULL, &error));
    while (cudagray_chain_gave_output(chain)) {
      g_string_append_printf(log, "%lld ",
                             cudagray_chain_origin(chain, cudagray_chain_steps(chain)));
      assert_works(cudagray_chain_next(chain, NULL, NULL, &error));
    }
  }
  fail_unless_equals_string(g_strchomp(log->str), expected);
}

TEST(a_finish_a_reset_or_a_new_format_start_afresh) {
  g_autoptr(Chain) chain = chain_new("grayblobs @ ! graygate before=2 after=1");
  assert_passes(chain, 4, "...x..", "1 2 3 4");
  assert_works(cudagray_chain_finish(chain, NULL, NULL, &error));
  assert_passes(chain, 4, "x", "6");
  assert_passes(chain, 5, "..", "");
  cudagray_chain_reset(chain);
  assert_passes(chain, 5, "x", "0");
}

TEST(frames_that_passed_are_not_lost_in_silence) {
  g_autoptr(Chain) chain = chain_new("grayblobs @ ! graygate before=2");
  g_autoptr(GString) warnings = g_string_new(NULL);
  keep_warnings(chain, warnings);
  assert_passes(chain, 1, "..", "");
  g_autoptr(Image) spot = image_flat(GRAY8, 1, 2, 1);
  g_free(chain_run(chain, spot));
  fail_unless_equals_int(cudagray_chain_waiting(chain), 2);
  assert_passes(chain, 5, ".", "");
  fail_unless(strstr(warnings->str, "2 frames that had passed are lost"));
}

TEST(each_step_gives_the_results_of_the_frame_that_it_saw) {
  g_autoptr(Chain) chain = chain_new("grayblobs @ ! graygate when=area>1 before=1 ! grayblobs");
  g_autoptr(Image) small = image_parse(GRAY8, "1 0 0");
  g_autoptr(Image) large = image_parse(GRAY8, "1 1 1");
  g_free(chain_run(chain, small));
  fail_unless(cudagray_chain_origin(chain, 0) == 0 && cudagray_chain_origin(chain, 2) == -1);
  fail_unless_equals_int(result_rows(chain, 2), 0);
  assert_gives(chain, large, small);
  fail_unless(first_result(chain, 0, "area") == 3 && first_result(chain, 2, "area") == 1);
  fail_unless(cudagray_chain_origin(chain, 0) == 1 && cudagray_chain_origin(chain, 2) == 0);
  assert_works(cudagray_chain_next(chain, NULL, NULL, &error));
  fail_unless(result_rows(chain, 0) == 0 && first_result(chain, 2, "area") == 3);
}

TEST(a_result_at_the_end_goes_by_the_last_frames_results) {
  static const char *const scripts[] = {"x.", ".x"};
  for (int meets = 0; meets < 2; meets++) {
    g_autoptr(Chain) chain = chain_new("grayblobs @ ! graytemporal frames=0 step=0 ! graygate");
    assert_passes(chain, 4, scripts[meets], "");
    assert_works(cudagray_chain_finish(chain, NULL, NULL, &error));
    fail_unless_equals_int(cudagray_chain_gave_output(chain), meets);
  }
}

TEST(a_condition_that_cannot_be_tested_fails_and_the_last_valid_one_stays) {
  g_autoptr(Image) image = image_flat(GRAY8, 4, 2, 1);
  g_autoptr(Chain) bare = chain_new("graygate @ ! grayblobs");
  assert_run_fails(bare, image, CUDAGRAY_ERROR_SETTINGS, "graygate: the frame has no results");
  g_autoptr(Chain) chain = chain_new("grayblobs @ ! graygate when=aera>0 before=1");
  assert_run_fails(chain, image, CUDAGRAY_ERROR_SETTINGS, "\"aera\" is not a column");
  chain_set(chain, 1, "when", "area>0");
  assert_passes(chain, 4, "x.", "0");
  chain_set(chain, 1, "when", "dx>0");
  assert_run_fails(chain, image, CUDAGRAY_ERROR_SETTINGS, "keeping the last valid settings");
  assert_passes(chain, 4, "x", "1 2");
}

TEST(a_held_frame_is_never_given_another_frames_kept_one) {
  g_autoptr(Chain) chain = chain_new("graykeep @ label=a ! graykeep label=b ! grayblobs ! "
                                     "graygate before=1 ! grayrecall with=a");
  assert_passes(chain, 4, ".", "");
  chain_set(chain, 4, "with", "b");
  g_autoptr(Image) image = image_flat(GRAY8, 4, 2, 1);
  assert_run_fails(chain, image, CUDAGRAY_ERROR_SETTINGS, "needs another kept frame");
}
