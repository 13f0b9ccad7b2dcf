/* grayalign against scenes whose shifts are known, since they are drawn from formulas. */
#include "tests/support/rig.h"

#include <math.h>

#define TOLERANCE 0.05

typedef enum { GRAIN, WEAVE, HAZE, CELLS, KINDS } Kind;
enum { PARTS = 24 };

/* Waves, or round spots at (x, y). */
typedef struct {
  Kind kind;
  GstVideoFormat format;
  int width, height;
  double x[PARTS], y[PARTS], phase[PARTS];
} Scene;

typedef struct {
  double x, y, fading, noise;
} View;

static double uniform(double least, double most) {
  return least + (most - least) * random_between(0, 1000000) / 1e6;
}

static Scene scene_of(Kind kind, int width, int height) {
  static const double bands[][2] = {[GRAIN] = {0.1, 2}, [WEAVE] = {1.3, 2}, [HAZE] = {0.08, 0.35}};
  Scene scene = {kind, random_format(), width, height};
  for (int i = 0; i < PARTS; i++) {
    const double angle = MIN(width, height) == 1 ? (width == 1) * G_PI / 2 : uniform(0, G_PI);
    const double frequency = kind == CELLS ? 0 : uniform(bands[kind][0], bands[kind][1]);
    scene.x[i] = kind == CELLS ? uniform(0, width) : frequency * cos(angle);
    scene.y[i] = kind == CELLS ? uniform(0, height) : frequency * sin(angle);
    scene.phase[i] = uniform(0, 2 * G_PI);
  }
  return scene;
}

/* Each part is a sum of two products of a function of x and one of y. */
static void factors(const Scene *scene, int part, bool down, double at, double both[2]) {
  const double own = down ? scene->y[part] : scene->x[part];
  const double angle = own * at + (down ? scene->phase[part] : 0);
  both[0] = scene->kind == CELLS ? 2 * exp(-(at - own) * (at - own) / 12) : cos(angle);
  both[1] = scene->kind == CELLS ? 0 : sin(angle);
}

static Image *draw(const Scene *scene, View view) {
  Image *image = image_flat(scene->format, scene->width, scene->height, 0);
  g_autofree double *across = g_new(double, (size_t)2 * PARTS * scene->width);
  for (int i = 0; i < PARTS * scene->width; i++) {
    const int x = i / PARTS;
    factors(scene, i % PARTS, false, x - view.x, across + (ptrdiff_t)2 * i);
  }
  for (int y = 0; y < scene->height; y++) {
    double down[PARTS][2];
    for (int part = 0; part < PARTS; part++)
      factors(scene, part, true, y - view.y, down[part]);
    const double *next = across;
    for (int x = 0; x < scene->width; x++) {
      double sum = 0;
      for (int part = 0; part < PARTS; part++, next += 2)
        sum += next[0] * down[part][0] - next[1] * down[part][1];
      const double level = 0.5 + sum * (scene->kind == CELLS ? 0.06 : 0.03) * (1 - view.fading) -
                           view.fading / 4 + uniform(-view.noise, view.noise);
      AT(image, x, y) = (int)rint(CLAMP(level, 0, 1) * image_maximum(image));
    }
  }
  return image;
}

typedef struct {
  double dx, dy, total_x, total_y, score;
  char status[16];
} Drift;

static const GValue *only_value(const GstStructure *fields, const char *column) {
  const GValue *array = gst_structure_get_value(fields, column);
  fail_unless(field_of(fields, "count") == 1 && gst_value_array_get_size(array) == 1);
  return gst_value_array_get_value(array, 0);
}

static Drift drift_of(Rig *rig) {
  GstStructure *fields = next_report(rig->bus, "grayalign");
  Drift drift = {.dx = g_value_get_double(only_value(fields, "dx")),
                 .dy = g_value_get_double(only_value(fields, "dy")),
                 .total_x = g_value_get_double(only_value(fields, "total-x")),
                 .total_y = g_value_get_double(only_value(fields, "total-y")),
                 .score = g_value_get_double(only_value(fields, "score"))};
  g_strlcpy(drift.status, g_value_get_string(only_value(fields, "status")), sizeof drift.status);
  gst_structure_free(fields);
  return drift;
}

static Drift measure(Rig *rig, const Image *image) {
  g_free(rig_run(rig, image, random_between(0, PACKINGS - 1)));
  return drift_of(rig);
}

static Drift look(Rig *rig, const Scene *scene, View view) {
  g_autoptr(Image) image = draw(scene, view);
  return measure(rig, image);
}

static void assert_shift(Drift drift, const Scene *scene, double x, double y) {
  fail_unless(g_str_equal(drift.status, "ok") && fabs(drift.dx - x) <= TOLERANCE &&
                  fabs(drift.dy - y) <= TOLERANCE,
              "scene %d of %dx%d moved by %g, %g, and got %g, %g: %s, score %g", scene->kind,
              scene->width, scene->height, x, y, drift.dx, drift.dy, drift.status, drift.score);
}

/* The simulator runs every thread of a block in turn. */
static int cases(int quick) {
  return test_cases(testing_simulator() ? MAX(quick / 5, 1) : quick);
}

TEST(known_shifts_under_noise_and_bleaching) {
  for (int i = 0; i < cases(20); i++) {
    const Scene scene = scene_of(i % KINDS, random_between(130, 260), random_between(130, 200));
    const int range = random_between(0, 1) ? 32 : random_size(40);
    g_autoptr(Rig) rig = rig_new("grayalign %s range=%d", any_device(), range);
    assert_shift(look(rig, &scene, (View){.noise = 0.004}), &scene, 0, 0);
    for (int frame = 0; frame < 3; frame++) {
      const View view = {uniform(-range, range), uniform(-range, range), frame * 0.2, 0.004};
      assert_shift(look(rig, &scene, view), &scene, view.x, view.y);
    }
  }
}

TEST(no_fraction_is_favoured) {
  for (Kind kind = 0; kind < (testing_simulator() ? 1 : KINDS); kind++) {
    const Scene scene = scene_of(kind, 128, 128);
    g_autoptr(Rig) rig = rig_new("grayalign @ range=4");
    look(rig, &scene, (View){});
    for (int step = -8; step <= 8; step++) {
      const Drift drift = look(rig, &scene, (View){step / 8.0, step / -16.0, 0, 0.002});
      const double error = hypot(drift.dx - step / 8.0, drift.dy - step / -16.0);
      fail_unless(error < 0.025, "scene %d is out by %g at %d eighths", kind, error, step);
    }
  }
}

TEST(thin_frames_and_frames_smaller_than_the_range) {
  for (int i = 0; i < cases(15); i++) {
    const int length = random_between(400, 900);
    const int sizes[][2] = {{length, 1}, {1, length}, {random_between(28, 60), 30}};
    const Scene scene = scene_of(GRAIN, sizes[i % 3][0], sizes[i % 3][1]);
    const double most = i % 3 == 2 ? 6 : 30;
    const View view = {uniform(-most, most) * (scene.width > 1),
                       uniform(-most, most) * (scene.height > 1)};
    g_autoptr(Rig) rig = rig_new("grayalign @ range=100");
    look(rig, &scene, (View){});
    assert_shift(look(rig, &scene, view), &scene, view.x, view.y);
  }
}

static Image *moved_back(const Image *image, Drift drift, bool replicate) {
  Image *result = image_like(image);
  const int left = (int)floor(drift.total_x);
  const int top = (int)floor(drift.total_y);
  EACH_PIXEL (image, x, y) {
    double sum = 0; /* exact, in 48 bits */
    for (int j = top; j <= top + 1; j++)
      for (int i = left; i <= left + 1; i++)
        if (replicate ||
            (x + i >= 0 && x + i < image->width && y + j >= 0 && y + j < image->height))
          sum += image_beyond(image, x + i, y + j, false) * (1 - fabs(drift.total_x - i)) *
                 (1 - fabs(drift.total_y - j));
    AT(result, x, y) = (int)floor(sum + 0.5);
  }
  return result;
}

TEST(any_stream_gives_one_threads_results_and_bilinear_pixels) {
  for (int i = 0; i < cases(60); i++) {
    const Scene scene = scene_of(random_between(0, KINDS - 1), 1 + random_size(200) * (i % 8 > 0),
                                 i % 2 ? random_between(16, 140) : random_size(140));
    const bool replicate = random_between(0, 1);
    const bool correct = random_between(0, 5);
    g_autofree char *settings = g_strdup_printf(
        "range=%d reference=%s correct=%d %s", random_size(60),
        random_between(0, 1) ? "first" : "previous", correct, replicate ? "border=replicate" : "");
    g_autoptr(Rig) rig = rig_new("grayalign %s %s", any_device(), settings);
    g_autoptr(Rig) plain = rig_new("grayalign backend=cpu n-threads=1 %s", settings);
    for (int frame = 0; frame < 4; frame++) {
      g_autoptr(Image) image = random_between(0, 4)
                                   ? draw(&scene, (View){uniform(-4, 4), uniform(-4, 4), 0, 0.05})
                                   : image_random(scene.format, scene.width, scene.height);
      g_autoptr(Image) result = rig_run(rig, image, random_between(0, PACKINGS - 1));
      const Drift got = drift_of(rig);
      const Drift wanted = measure(plain, image);
      fail_unless(got.dx == wanted.dx && got.dy == wanted.dy && got.total_x == wanted.total_x &&
                      got.total_y == wanted.total_y && got.score == wanted.score &&
                      g_str_equal(got.status, wanted.status),
                  "%s on %dx%d: %a, %a, score %a, not %a, %a, %a", settings, scene.width,
                  scene.height, got.dx, got.dy, got.score, wanted.dx, wanted.dy, wanted.score);
      g_autoptr(Image) expected = moved_back(image, correct ? got : (Drift){}, replicate);
      assert_images_equal(result, expected, settings);
    }
  }
}

TEST(a_still_scene_keeps_its_bytes) {
  for (int i = 0; i < cases(20); i++) {
    g_autoptr(Image) image = image_random(random_format(), random_size(150), random_size(150));
    g_autoptr(Rig) rig = rig_new("grayalign @");
    for (int frame = 0; frame < 2; frame++) {
      g_autoptr(Image) result = rig_run(rig, image, PACK_DEFAULT);
      const Drift drift = drift_of(rig);
      fail_unless(drift.dx == 0 && drift.dy == 0, "%g, %g, score %.9g", drift.dx, drift.dy,
                  drift.score);
      assert_images_equal(result, image, "still");
    }
  }
}

TEST(steps_add_up_without_their_errors) {
  const Scene scene = scene_of(GRAIN, 96, 96);
  g_autoptr(Rig) rig = rig_new("grayalign @ reference=previous range=3");
  Drift drift = look(rig, &scene, (View){});
  /* Out and back in unlike steps, so that their errors would not cancel. */
  for (int frame = 1; frame <= (testing_simulator() ? 20 : 150); frame++) {
    const double x = frame % 5 * 0.3;
    drift = look(rig, &scene, (View){x, -x, 0, 0.05});
    assert_shift(drift, &scene, x ? 0.3 : -1.2, x ? -0.3 : 1.2);
    fail_unless(hypot(drift.total_x - x, drift.total_y + x) < TOLERANCE, "%g, %g at frame %d",
                drift.total_x, drift.total_y, frame);
  }
}

TEST(previous_follows_a_scene_right_out_of_view) {
  const Scene scene = scene_of(GRAIN, 80, 64);
  g_autoptr(Rig) rig = rig_new("grayalign @ reference=previous range=12");
  for (int frame = 0; frame < 12; frame++) {
    g_autoptr(Image) image = draw(&scene, (View){frame * 9.3, frame * -2.6});
    g_autoptr(Image) result = rig_run(rig, image, PACK_DEFAULT);
    const Drift drift = drift_of(rig);
    assert_shift(drift, &scene, frame ? 9.3 : 0, frame ? -2.6 : 0);
    fail_unless(hypot(drift.total_x - frame * 9.3, drift.total_y + frame * 2.6) < TOLERANCE);
    g_autoptr(Image) expected = moved_back(image, drift, false);
    assert_images_equal(result, expected, "far");
  }
}

TEST(a_blank_frame_is_flagged_and_the_next_is_found_again) {
  for (int steps = 0; steps < 2; steps++) {
    const Scene scene = scene_of(GRAIN, 96, 96);
    g_autoptr(Image) blank = image_flat(scene.format, 96, 96, 9);
    g_autoptr(Rig) rig = rig_new("grayalign @ range=8 reference=%s", steps ? "previous" : "first");
    look(rig, &scene, (View){});
    const Drift before = look(rig, &scene, (View){3.3, 1});
    const Drift lost = measure(rig, blank);
    assert_equals_string(lost.status, "featureless");
    fail_unless(lost.total_x == before.total_x && lost.dx == (steps ? 0 : before.dx));
    fail_unless(fabs(look(rig, &scene, (View){4, 1}).total_x - 4) < TOLERANCE);
  }
}

TEST(what_cannot_be_measured_is_not_ok) {
  for (int i = 0; i < cases(10); i++) {
    const Scene scene = scene_of(HAZE, 128, 128);
    g_autoptr(Rig) rig = rig_new("grayalign @ range=4");
    look(rig, &scene, (View){});
    const Drift far = look(rig, &scene, (View){6.5, 0});
    assert_equals_string(far.status, "out-of-range");

    g_autoptr(Rig) lenient = rig_new("grayalign @ range=8 min-score=0");
    g_autoptr(Image) noise = image_noise(scene.format, 128, 128);
    g_autoptr(Image) other = image_noise(scene.format, 128, 128);
    measure(lenient, noise);
    fail_if(g_str_equal(measure(lenient, other).status, "ok"), "unrelated frames match");

    Scene stripes = scene_of(GRAIN, 128, 128);
    for (int part = 0; part < PARTS; part++)
      stripes.y[part] = i % 2 ? stripes.x[part] : 0;
    rig_flush(lenient);
    look(lenient, &stripes, (View){.noise = 0.02});
    fail_if(g_str_equal(look(lenient, &stripes, (View){1, 1, 0, 0.02}).status, "ok"),
            "stripes fix a shift along them");
  }
}

TEST(min_score_refuses_a_noisy_match) {
  const Scene scene = scene_of(GRAIN, 96, 96);
  g_autoptr(Rig) rig = rig_new("grayalign @ range=4 min-score=0.99");
  look(rig, &scene, (View){});
  const Drift noisy = look(rig, &scene, (View){1, 1, 0, 0.2});
  assert_equals_string(noisy.status, "uncertain");
  g_object_set(rig->element, "min-score", 0.5, "range", 9, NULL);
  assert_shift(look(rig, &scene, (View){8, 1, 0, 0.1}), &scene, 8, 1);
}

TEST(a_flush_new_caps_or_a_new_reference_starts_afresh) {
  Scene scene = scene_of(GRAIN, 64, 64);
  g_autoptr(Rig) rig = rig_new("grayalign @ range=8");
  look(rig, &scene, (View){});
  for (int change = 0; change < 4; change++) {
    if (change == 0)
      rig_flush(rig);
    else if (change == 1)
      scene.width += 5;
    else
      gst_util_set_object_arg(G_OBJECT(rig->element), "reference",
                              change == 2 ? "previous" : "first");
    const Drift drift = look(rig, &scene, (View){2.0 + change, 2});
    fail_unless(drift.total_x == 0 && drift.total_y == 0, "change %d", change);
    assert_shift(look(rig, &scene, (View){change - 1.5, 3}), &scene, -3.5, 1);
  }
}

TEST(an_image_must_be_given) {
  assert_refused("grayalign @ reference=image", "needs a file in image");
}

TEST(frames_that_were_not_aligned_are_warned_of_at_the_end) {
  const Scene scene = scene_of(HAZE, 96, 96);
  for (int far = 0; far < 2; far++) {
    g_autoptr(Rig) rig = rig_new("grayalign @ range=2");
    look(rig, &scene, (View){});
    look(rig, &scene, (View){far ? 4 : 1});
    look(rig, &scene, (View){.fading = 1});
    fail_unless(gst_harness_push_event(rig->harness, gst_event_new_eos()));
    if (far)
      assert_message(rig->bus, GST_MESSAGE_WARNING, "1 of 3 frames could not be aligned");
    assert_no_message(rig->bus);
  }
}

TEST(far_shifts_in_frames_with_more_tiles_than_are_used) {
  for (int i = 0; i < cases(3); i++) {
    const Scene scene = scene_of(random_between(0, KINDS - 1), random_between(900, 1100), 700);
    const int range = random_between(100, 256);
    const View view = {uniform(-range, range), uniform(-range, range), 0.3, 0.002};
    g_autoptr(Rig) rig = rig_new("grayalign @ range=%d", range);
    look(rig, &scene, (View){.noise = 0.002});
    assert_shift(look(rig, &scene, view), &scene, view.x, view.y);
  }
}
