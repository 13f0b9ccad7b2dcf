/* What only a simulated device can be made to do: fail on demand, and count. */
#include "tests/library/caller.h"
#include "tests/library/race.h"
#include "tests/support/simulated.h"

static const char *const steps = "graymorph @ ! graylevels white-level=99 gamma=2 ! graythreshold";

/* Step 2 has results. A first graypair is given the input. */
static void fail_each_call(const char *description, const char *reference) {
  Simulator *device = loaded_simulator();
  g_autoptr(Image) image = image_noise(GRAY8, 33, 9);
  g_autoptr(Image) expected = plain_result(reference, image);
  g_autoptr(Canvas) input = canvas_of(image, PACK_UNALIGNED);
  g_autoptr(GString) warnings = g_string_new(NULL);
  for (int side = 0; side < 2; side++) {
    int errors = 0;
    for (long call = 1, reached = true; reached; call++) {
      g_autoptr(Canvas) output = canvas_new(format_of(expected), PACK_UNALIGNED);
      void *copies[] = {device_copy(input), device_copy(output)};
      const CudagrayImage from = side ? on_device(input, copies[0], input->image) : input->image;
      const CudagrayImage to = side ? on_device(output, copies[1], output->image) : output->image;
      g_autoptr(Chain) chain = chain_new("%s", description);
      keep_warnings(chain, warnings);
      if (g_str_has_prefix(description, "graypair"))
        assert_works(cudagray_chain_pair(chain, 0, &from, &error));
      CudagrayError error;
      device->failing_call = device->calls + call;
      const bool ran = cudagray_chain_run(chain, &from, &to, device_stream(), &error) &&
                       cudagray_chain_results(chain, 2, &(CudagrayResults){}, &error);
      reached = device->calls >= device->failing_call;
      device->failing_call = 0;
      errors += !ran;
      if (!ran)
        assert_works(cudagray_chain_run(chain, &from, &to, device_stream(), &error));
      fail_unless(result_rows(chain, 2) > 0);
      g_autoptr(Canvas) unused = canvas_new(format_of(expected), PACK_UNALIGNED);
      device_take_back(side ? output : unused, copies[1]);
      device_take_back(input, copies[0]);
      g_autoptr(Image) result = canvas_read(output);
      assert_images_equal(result, expected, "after a failed call");
    }
    fail_unless(errors > 10);
  }
}

#define READERS                                                                                    \
  " @ ! graymorph ! graythreshold ! graykeep ! graysmooth ! graymath ! graymath op=max with=other"

TEST(each_call_failing_in_turn_gives_an_error_and_then_the_right_frame) {
  fail_each_call(steps, steps);
  fail_each_call("graypair" READERS, "graykeep label=other" READERS);
}

TEST(kept_frames_are_neither_allocated_for_each_run_nor_leaked) {
  Simulator *device = loaded_simulator();
  g_autoptr(Image) image = image_noise(GRAY16_LE, 33, 9);
  g_autoptr(Image) other = image_noise(GRAY8, 33, 9);
  g_autoptr(Canvas) canvas = canvas_of(other, PACK_UNALIGNED);
  const long live = device->live_objects;
  Chain *chain = chain_new("graypair" READERS);
  assert_works(cudagray_chain_pair(chain, 0, &canvas->image, &error));
  long allocations = 0;
  for (int frame = 0; frame < 12; frame++) {
    allocations = frame <= 4 ? device->allocations : allocations;
    g_autoptr(Image) result = NULL;
    assert_works((result = try_run(chain, image, true, &error)));
  }
  fail_unless_equals_int(device->allocations, allocations);
  cudagray_chain_free(chain);
  fail_unless_equals_int(device->live_objects, live);
}

TEST(a_failure_names_its_step_and_the_chain_works_again) {
  Simulator *device = loaded_simulator();
  g_autoptr(Image) image = image_noise(GRAY8, 64, 16);
  g_autoptr(Image) expected = plain_result("graybackground @", image);
  const long live = device->live_objects;
  Chain *chain = chain_new("graybackground @ name=flatten");
  device->memory_limit = device->device_bytes + 100;
  assert_fails(try_run(chain, image, true, &error), CUDAGRAY_ERROR_MEMORY, "out of memory");
  device->memory_limit = 0;
  assert_gives(chain, image, expected);
  device->launches_fail = true;
  assert_fails(try_run(chain, image, true, &error), CUDAGRAY_ERROR_CUDA, "flatten: ");
  device->launches_fail = false;
  assert_gives(chain, image, expected);
  device->kernels_fault = true;
  assert_fails(try_run(chain, image, true, &error), CUDAGRAY_ERROR_CUDA, "illegal memory access");
  device->kernels_fault = device->faulted = false;
  assert_gives(chain, image, expected);
  cudagray_chain_free(chain);
  fail_unless(device->live_objects <= live + 1); /* the caller's stream */
}

TEST(auto_returns_to_the_cpu_if_cuda_cannot_be_opened) {
  Simulator *device = loaded_simulator();
  const Simulator healthy = *device;
  static const struct {
    int version;
    const char *settings, *warning;
  } machines[] = {{0, "", ""},
                  {0, "cuda-device-id=0", "no NVIDIA driver"},
                  {11040, "", "too old"},
                  {99000, "cuda-device-id=7", "7"}};
  g_autoptr(Image) image = image_parse(GRAY8, "1 9 1 1");
  for (size_t i = 0; i < G_N_ELEMENTS(machines); i++) {
    device->driver_version = machines[i].version;
    g_autoptr(GString) warnings = g_string_new(NULL);
    g_autoptr(Chain) chain = chain_new("graysmooth %s", machines[i].settings);
    keep_warnings(chain, warnings);
    for (int frame = 0; frame < 3; frame++) {
      g_autoptr(Image) result = try_run(chain, image, true, NULL);
      fail_unless(result && AT(result, 1, 0) == 1);
      if (!frame)
        settle_race(chain, true);
    }
    fail_unless(!warnings->len == !*machines[i].warning && !strstr(warnings->str, "backend=cuda") &&
                    strstr(warnings->str, machines[i].warning),
                "case %zu: %s", i, warnings->str);
    g_autoptr(Chain) forced = chain_new("graysmooth @ %s", machines[i].settings);
    assert_fails(try_run(forced, image, true, &error), CUDAGRAY_ERROR_CUDA, "backend=cuda");
  }
  device->driver_version = healthy.driver_version;
}

/* A frame that is worked on in place cannot be run again, unless it is the first on CUDA. */
TEST(auto_gives_the_right_frame_or_an_error_if_cuda_fails) {
  Simulator *device = loaded_simulator();
  g_autoptr(Image) image = image_noise(GRAY8, 33, 9);
  g_autoptr(Image) expected = plain_result("graymorph @", image);
  g_autoptr(GString) warnings = g_string_new(NULL);
  enum { APART, IN_PLACE_AT_FIRST, IN_PLACE_LATER };
  for (int kind = APART; kind <= IN_PLACE_LATER; kind++)
    for (long call = 1, reached = true; reached; call++) {
      g_autoptr(Chain) chain = chain_new("graymorph");
      g_autoptr(Canvas) input = canvas_of(image, PACK_TIGHT);
      g_autoptr(Canvas) apart = canvas_of(image, PACK_TIGHT);
      const Canvas *output = kind == APART ? apart : input;
      keep_warnings(chain, warnings);
      g_free(try_run(chain, image, true, NULL));
      *race_in(chain) = (GrayRace){.on_cuda = true, .frames = kind == IN_PLACE_LATER};
      device->failing_call = device->calls + call;
      const bool ran = cudagray_chain_run(chain, &input->image, &output->image, NULL, NULL);
      reached = device->calls >= device->failing_call;
      device->failing_call = 0;
      fail_unless(ran || kind == IN_PLACE_LATER);
      g_autoptr(Image) result = ran ? canvas_read(output) : try_run(chain, image, true, NULL);
      assert_images_equal(result, expected, "after CUDA failed");
    }
  fail_unless(strstr(warnings->str, "using the CPU"));
}

TEST(a_steady_chain_on_the_device_neither_allocates_nor_waits) {
  Simulator *device = loaded_simulator();
  g_autoptr(Image) image = image_noise(GRAY8, 33, 9);
  g_autoptr(Canvas) canvas = canvas_of(image, PACK_UNALIGNED);
  g_autoptr(Chain) chain = chain_new("%s", steps);
  void *copy = device_copy(canvas);
  const CudagrayImage frame = on_device(canvas, copy, canvas->image);
  Simulator before = {};
  for (int i = 0; i < 8; i++) {
    before = i == 4 ? *device : before;
    assert_works(cudagray_chain_run(chain, &frame, &frame, device_stream(), &error));
  }
  fail_unless_equals_int(device->allocations, before.allocations);
  fail_unless_equals_int(device->host_waits, before.host_waits);
  device_take_back(canvas, copy);
}

/* Races */

static GrayRace race_of(double cpu, double cuda, size_t bytes) {
  GrayRace race = {};
  for (int frame = 0; frame < 10000 && !race.decided; frame++)
    gray_race_note(&race, race.on_cuda ? (race.frames ? cuda : 1) : cpu, bytes, "race");
  return race;
}

TEST(a_race_goes_to_the_faster_and_is_not_run_for_trifles) {
  const GrayRace won = race_of(0.01, 0.001, 1 << 20);
  const GrayRace lost = race_of(0.01, 0.02, 1 << 20);
  const GrayRace trifle = race_of(20e-6, 1e-6, 1 << 16);
  fail_unless(won.decided && won.on_cuda);
  fail_unless(lost.decided && !lost.on_cuda);
  fail_if(trifle.on_cuda || trifle.best[1]);
}

TEST(each_cuda_failure_around_a_gate_is_an_error_and_the_chain_goes_on) {
  fail_each_call("graykeep @ ! graythreshold ! grayblobs ! graygate when=count>=0 ! graymath",
                 "graykeep @ ! graythreshold ! graymath");
}
