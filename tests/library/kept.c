/* Kept frames and skipped outputs in a chain, against a model that holds every picture itself. */
#include "tests/library/caller.h"

enum { MOST_STEPS = 8, LABELS = 3, FRAMES = 4 };

typedef enum { KEEP, PAIR, RECALL, MATH, FILTER, SKIP, KINDS } Kind;

typedef struct {
  Kind kind;
  int label;    /* -1 is the newest */
  Chain *alone; /* a filter's reference */
  int step, seen;
} Step;

static const char *const filters[] = {
    "graysmooth",
    "graysmooth method=gaussian size=5",
    "graythreshold threshold=100",
    "graymorph op=open",
    "graymorph size=2",
    "grayfilter",
    "grayflatfield pedestal=3",
    "grayblobs measures=shape",
    "graylevels black-level=3 white-level=200",
    "grayresize ! video/x-raw,width=21,height=34",
};

static Image *copy_of(const Image *image) {
  return g_memdup2(image, sizeof *image + sizeof(int) * image->width * image->height);
}

static void describe(Step *step, GString *text) {
  static const char *const words[] = {[KEEP] = "graykeep label=",
                                      [PAIR] = "graypair label=",
                                      [RECALL] = "grayrecall with=",
                                      [MATH] = "graymath op=absdiff with="};
  if (step->kind == SKIP) {
    step->step = random_between(1, 3);
    step->alone = chain_new("graytemporal op=max frames=2 backend=cpu");
    g_string_append_printf(text, "graytemporal op=max frames=2 step=%d", step->step);
  } else if (step->kind == FILTER) {
    const char *filter = filters[random_between(0, G_N_ELEMENTS(filters) - 1)];
    step->alone = chain_new("grayfilter backend=cpu ! %s", filter);
    g_string_append(text, filter);
  } else if (step->label < 0) {
    g_string_append(text, step->kind == MATH ? "graymath op=absdiff" : "grayrecall");
  } else {
    g_string_append_printf(text, "%s%d", words[step->kind], step->label);
  }
}

static char *random_steps(Step *steps, int count) {
  static const Kind kinds[] = {KEEP, KEEP,   KEEP,   PAIR,   RECALL, MATH,   MATH,
                               MATH, FILTER, FILTER, FILTER, FILTER, FILTER, SKIP};
  GString *text = g_string_new(NULL);
  unsigned labels = 0;
  for (Step *step = steps; step < steps + count; step++) {
    do {
      step->kind = kinds[random_between(0, G_N_ELEMENTS(kinds) - 1)];
      step->label = random_between(step->kind <= PAIR ? 0 : -1, LABELS - 1);
    } while ((step->kind == RECALL || step->kind == MATH) &&
             !(step->label < 0 ? labels : labels >> step->label & 1));
    labels |= step->kind <= PAIR ? 1U << step->label : 0;
    describe(step, text);
    g_string_append(text, step == steps + count - 1 ? "" : " ! ");
    if (step == steps)
      g_string_insert(text, (gssize)strcspn(text->str, " "), " @");
  }
  return g_string_free(text, FALSE);
}

/* The newest is also in the last place. */
static const Image **kept_as(const Image **kept, int label) {
  return &kept[label < 0 ? LABELS : label];
}

static Image *model_step(Step *step, const Image *frame, const Image *other, const Image **kept,
                         bool *misfit) {
  if (step->kind <= PAIR)
    *kept_as(kept, step->label) = *kept_as(kept, -1) = step->kind == KEEP ? frame : other;
  const Image *second = *kept_as(kept, step->label);
  Image *result = step->alone ? try_run(step->alone, frame, true, NULL)
                              : copy_of(step->kind == RECALL ? second : frame);
  *misfit =
      step->kind == MATH && (second->width != frame->width || second->height != frame->height);
  if (step->kind == MATH && !*misfit)
    EACH_PIXEL (frame, x, y)
      AT(result, x, y) = MIN(abs(AT(frame, x, y) - AT(second, x, y)), image_maximum(frame));
  return result;
}

/* NULL if the frame is skipped. */
static Image *model(Step *steps, int count, const Image *input, const Image *other, bool *misfit) {
  g_autoptr(GPtrArray) frames = g_ptr_array_new_with_free_func(g_free);
  const Image *kept[LABELS + 1] = {};
  const Image *frame = input;
  for (Step *step = steps; step < steps + count && !*misfit; step++) {
    g_ptr_array_add(frames, model_step(step, frame, other, kept, misfit));
    frame = frames->pdata[frames->len - 1];
    if (step->kind == SKIP && ++step->seen % step->step)
      return NULL;
  }
  return copy_of(frame);
}

static bool have_same_format(const CudagrayImage *a, const CudagrayImage *b) {
  return a->width == b->width && a->height == b->height && a->type == b->type &&
         a->swapped == b->swapped;
}

enum { INPUT, OTHER, OUTPUT, PLACES };

static void give_other(Chain *chain, const CudagrayImage *other) {
  for (int step = 0; step < cudagray_chain_steps(chain); step++)
    if (g_str_equal(cudagray_chain_step_operation(chain, step), "pair"))
      assert_works(cudagray_chain_pair(chain, step, other, &error));
}

/* On either side of the link, and at times over the input or the other frame. NULL if none came. */
static Image *run_anywhere(Chain *chain, const Image *input, const Image *other,
                           CudagrayError *failure) {
  Canvas *canvases[PLACES] = {canvas_of(input, random_between(0, PACKINGS - 1)),
                              canvas_of(other, random_between(0, PACKINGS - 1))};
  CudagrayImage format;
  give_other(chain, &canvases[OTHER]->image);
  assert_works(cudagray_chain_output(chain, &canvases[INPUT]->image, &format, &error));
  canvases[OUTPUT] = canvas_new(format, random_between(0, PACKINGS - 1));
  int target = random_between(INPUT, OUTPUT);
  target = have_same_format(&format, &canvases[target]->image) ? target : OUTPUT;

  const bool is_on_device = testing_cuda() && random_between(0, 1);
  void *copies[PLACES] = {};
  CudagrayImage images[PLACES];
  for (int i = 0; i < PLACES; i++) {
    copies[i] = is_on_device ? device_copy(canvases[i]) : NULL;
    images[i] =
        copies[i] ? on_device(canvases[i], copies[i], canvases[i]->image) : canvases[i]->image;
  }
  give_other(chain, &images[OTHER]);
  cudagray_chain_run(chain, &images[INPUT], &images[target], is_on_device ? device_stream() : NULL,
                     failure);
  Image *result = NULL;
  for (int i = 0; i < PLACES; i++) {
    if (copies[i])
      device_take_back(canvases[i], copies[i]);
    g_autoptr(Image) found = canvas_read(canvases[i]);
    if (i == target && cudagray_chain_gave_output(chain))
      result = g_steal_pointer(&found);
    else if (i != OUTPUT)
      assert_images_equal(found, i == INPUT ? input : other, "what is only read");
    canvas_free(canvases[i]);
  }
  return result;
}

static void check_random_chain(void) {
  Step steps[MOST_STEPS] = {};
  const int count = random_between(2, MOST_STEPS);
  g_autofree char *description = random_steps(steps, count);
  g_autoptr(Chain) chain = chain_new("%s", description);
  const GstVideoFormat formats[] = {random_format(), random_format()};
  const int width = random_between(0, 2) ? random_size(50) : 16;
  const int height = random_between(0, 1) ? random_size(50) : random_between(150, 300);
  bool misfit = false;
  for (int frame = 0; frame < FRAMES && !misfit; frame++) {
    g_autoptr(Image) input = image_random(formats[0], width, height);
    g_autoptr(Image) other = image_noise(formats[1], width, height);
    g_autoptr(Image) expected = model(steps, count, input, other, &misfit);
    CudagrayError error;
    g_autoptr(Image) result = run_anywhere(chain, input, other, &error);
    /* The chain finds a misfit at once, even behind a step that skips. */
    misfit |= !expected && error.kind;
    fail_unless(misfit ? strstr(error.message, "wrong size") != NULL
                       : !error.kind && !result == !expected,
                "%s: %s", description, error.message);
    if (result && expected) {
      expected->format = (expected->format == GRAY8) == (result->format == GRAY8)
                             ? result->format
                             : expected->format;
      assert_images_equal(result, expected, description);
    }
  }
  for (int i = 0; i < count; i++)
    cudagray_chain_free(steps[i].alone);
}

TEST(random_chains_give_what_the_model_does) {
  g_setenv("GST_GRAY_STRIP_KB", "1", TRUE);
  for (int i = MAX(test_cases(testing_simulator() ? 300 : 1000), 50); i > 0; i--)
    check_random_chain();
  g_unsetenv("GST_GRAY_STRIP_KB");
}

TEST(a_frame_that_nothing_keeps_fails_before_any_is_run) {
  g_autoptr(Chain) unkept = chain_new("grayrecall @");
  assert_fails(cudagray_chain_start(unkept, &error), CUDAGRAY_ERROR_SETTINGS, "no kept frame");
  g_autoptr(Chain) late = chain_new("graykeep @ ! graypair ! graymath with=b ! graykeep label=b");
  assert_fails(cudagray_chain_start(late, &error), CUDAGRAY_ERROR_SETTINGS,
               "label \"b\": the labels are \"original\", \"other\"");
  g_autoptr(Image) image = image_noise(GRAY8, 4, 4);
  g_autoptr(Chain) bare = chain_new("graymath @");
  assert_run_fails(bare, image, CUDAGRAY_ERROR_SETTINGS, "no kept frame");
  g_autoptr(Chain) gone = chain_new("graykeep @ ! graytemporal step=0 ! graymath");
  assert_run_fails(gone, image, CUDAGRAY_ERROR_SETTINGS, "only at the end");
}

static void assert_host_run(Chain *chain, const Image *image, const Image *expected) {
  g_autoptr(Image) result = NULL;
  assert_works((result = try_run(chain, image, true, &error)));
  assert_images_equal(result, expected, "a run on the host");
}

TEST(the_other_frame_holds_until_it_is_replaced_or_withdrawn) {
  g_autoptr(Chain) chain = chain_new("graykeep @ ! graypair ! grayrecall");
  g_autoptr(Image) image = image_noise(GRAY8, 4, 4);
  assert_run_fails(chain, image, CUDAGRAY_ERROR_IMAGE, "has not been given the other frame");
  for (int i = 0; i < 2; i++) {
    g_autoptr(Image) other = image_noise(i ? GRAY8 : GRAY16_LE, 9 + i, 3);
    g_autoptr(Canvas) canvas = canvas_of(other, PACK_UNALIGNED);
    assert_fails(cudagray_chain_pair(chain, 0, &canvas->image, &error), CUDAGRAY_ERROR_SETTINGS,
                 "only graypair");
    assert_works(cudagray_chain_pair(chain, 1, &canvas->image, &error));
    assert_host_run(chain, image, other);
    assert_host_run(chain, image, other);
    canvas->image.on_device = true;
    assert_works(cudagray_chain_pair(chain, 1, &canvas->image, &error));
    assert_fails(try_run(chain, image, true, &error), CUDAGRAY_ERROR_IMAGE, "both be on the host");
  }
  assert_works(cudagray_chain_pair(chain, 1, NULL, &error));
  assert_run_fails(chain, image, CUDAGRAY_ERROR_IMAGE, "has not been given the other frame");
  chain_set(chain, 2, "with", "original");
  assert_gives(chain, image, image);
}

TEST(a_recalled_frame_has_its_depth_again) {
  g_autoptr(Chain) chain =
      chain_new("video/x-raw,depth=10 ! graykeep @ ! graylevels ! grayrecall ! "
                "graymath op=invert");
  g_autoptr(Image) image = image_parse(GRAY16_LE, "0 23");
  g_autoptr(Image) expected = image_parse(GRAY16_LE, "1023 1000");
  assert_gives(chain, image, expected);
}

static void run_levels(Chain *chain, int first, int last) {
  for (int level = first; level <= last; level++) {
    g_autoptr(Image) image = image_flat(GRAY8, 5, 3, level);
    g_free(chain_run(chain, image));
    fail_if(cudagray_chain_gave_output(chain));
  }
}

/* The level of what the end of the stream gives, or -1. */
static int last_level(Chain *chain) {
  g_autoptr(Canvas) canvas =
      canvas_new(format_of(&(Image){GRAY8, 5, 3}), random_between(0, PACKINGS - 1));
  void *copy = testing_cuda() && random_between(0, 1) ? device_copy(canvas) : NULL;
  const CudagrayImage output = copy ? on_device(canvas, copy, canvas->image) : canvas->image;
  assert_works(cudagray_chain_finish(chain, &output, copy ? device_stream() : NULL, &error));
  if (copy)
    device_take_back(canvas, copy);
  g_autoptr(Image) result = canvas_read(canvas);
  return cudagray_chain_gave_output(chain) ? AT(result, 4, 2) : -1;
}

TEST(the_end_of_a_stream_gives_what_was_held_back) {
  g_autoptr(Chain) chain =
      chain_new("graytemporal @ op=sum frames=0 step=0 ! graykeep ! graysmooth "
                "! graymath op=add ! graytemporal step=0 ! grayblobs measures=none");
  fail_unless_equals_int(last_level(chain), -1);
  for (int i = 0; i < 4; i++) {
    run_levels(chain, 1, 3);
    fail_unless_equals_int(result_rows(chain, 5), 0);
    fail_unless_equals_int(last_level(chain), 12);
    fail_unless_equals_int(first_result(chain, 5, "area"), 15);
    fail_unless_equals_int(last_level(chain), -1);
    run_levels(chain, 9, 9);
    cudagray_chain_reset(chain);
    fail_unless_equals_int(last_level(chain), -1);
  }
}

TEST(a_result_that_is_held_back_is_not_lost_in_silence) {
  g_autoptr(Chain) chain = chain_new("graytemporal @ op=sum frames=0 step=0");
  g_autoptr(GString) warnings = g_string_new(NULL);
  keep_warnings(chain, warnings);
  g_autoptr(Image) other = image_noise(GRAY8, 4, 4);
  g_free(chain_run(chain, other));
  run_levels(chain, 1, 2);
  fail_unless(strstr(warnings->str, "is lost") != NULL);
  g_autoptr(Canvas) wrong = canvas_of(other, PACK_TIGHT);
  assert_fails(cudagray_chain_finish(chain, &wrong->image, NULL, &error), CUDAGRAY_ERROR_IMAGE,
               "5x3 u8");
  fail_unless_equals_int(last_level(chain), 3);
}

TEST(a_single_run_is_finished_or_says_that_it_gave_nothing) {
  guint8 pixels[] = {7, 0};
  const CudagrayImage input = {pixels, 1, 1, 1};
  const CudagrayImage output = {pixels + 1, 1, 1, 1};
  assert_works(cudagray_run("graytemporal step=0", &input, &output, NULL, &error));
  fail_unless_equals_int(pixels[1], 7);
  assert_fails(cudagray_run("graytemporal step=2", &input, &output, NULL, &error),
               CUDAGRAY_ERROR_SETTINGS, "gives no output");
}
