/* Threads, interruptions, forks and a host that is out of memory. */
#include "tests/library/caller.h"
#include "tests/library/steps.h"
#include "tests/support/allocations.h"

#include <sys/wait.h>

static const char *const long_chain =
    "grayflatfield @ ! graybackground radius=5 ! graysmooth size=7 ! graymorph shape=disk size=9 ! "
    "graylevels gamma=2 ! graythreshold ! grayblobs ! grayresize ! video/x-raw,width=31";

typedef struct {
  char *description;
  Canvas *input, *output;
  Image *expected;
  GThread *thread;
} Worker;

/* It asserts nothing, since the assertions take a lock that would order the threads. */
static void *work(void *data) {
  const Worker *worker = data;
  CudagrayError error = {};
  for (int i = 0; i < 4 && !error.kind; i++)
    cudagray_run(worker->description, &worker->input->image, &worker->output->image, NULL, &error);
  return error.kind ? g_strdup(error.message) : NULL;
}

TEST(many_chains_run_in_many_threads) {
  Worker workers[8];
  for (int round = 0; round < test_cases(4); round++) {
    for (Worker *worker = workers; worker < workers + G_N_ELEMENTS(workers); worker++) {
      g_autofree char *steps = random_chain(3);
      g_autofree char *threaded = g_strconcat(steps, " n-threads=3", NULL);
      g_autoptr(Image) image = image_random(random_format(), 70, 40);
      *worker = (Worker){.description = for_backend(threaded),
                         .input = canvas_of(image, PACK_PADDED),
                         .expected = plain_result(steps, image)};
      worker->output = canvas_new(format_of(worker->expected), PACK_UNALIGNED);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(workers); i++)
      workers[i].thread = g_thread_new("caller", work, &workers[i]);
    for (Worker *worker = workers; worker < workers + G_N_ELEMENTS(workers); worker++) {
      const char *failure = g_thread_join(worker->thread);
      fail_if(failure, "%s", failure);
      g_autoptr(Image) result = canvas_read(worker->output);
      assert_images_equal(result, worker->expected, worker->description);
      canvas_free(worker->input);
      canvas_free(worker->output);
      g_free(worker->expected);
      g_free(worker->description);
    }
  }
}

TEST(an_interruption_fails_the_next_run_and_no_other) {
  g_autoptr(Image) image = image_random(GRAY16_LE, 60, 40);
  g_autoptr(Image) expected = plain_result(long_chain, image);
  g_autoptr(Chain) chain = chain_new("%s", long_chain);
  for (int i = 0; i < 4; i++) {
    cudagray_chain_interrupt(chain);
    assert_run_fails(chain, image, CUDAGRAY_ERROR_INTERRUPTED, "interrupted");
    fail_unless_equals_int(result_rows(chain, 5), 0);
    assert_gives(chain, image, expected);
  }
}

static void *interrupt_soon(void *chain) {
  g_usleep(g_random_int_range(0, 2000));
  cudagray_chain_interrupt(chain);
  return NULL;
}

TEST(a_run_that_another_thread_interrupts_fails_or_is_right) {
  g_autoptr(Image) image = image_random(GRAY8, testing_simulator() ? 10 : 600, 100);
  g_autoptr(Image) expected = plain_result(long_chain, image);
  g_autoptr(Chain) chain = chain_new("%s", long_chain);
  for (int i = 0; i < test_cases(40); i++) {
    GThread *thread = g_thread_new("interrupter", interrupt_soon, chain);
    CudagrayError error;
    for (Image *result; (result = try_run(chain, image, false, &error)); g_free(result))
      assert_images_equal(result, expected, "before an interruption");
    fail_unless(error.kind == CUDAGRAY_ERROR_INTERRUPTED, "%s", error.message);
    g_thread_join(thread);
    assert_gives(chain, image, expected);
  }
}

TEST(each_allocation_failing_in_turn_gives_an_error_and_then_the_right_frame) {
  g_autoptr(Image) image = image_random(GRAY8, 40, 20);
  g_autoptr(Image) expected = plain_result(long_chain, image);
  int errors = 0;
  for (long call = 1, reached = true; reached; call++) {
    g_autoptr(Chain) chain = chain_new("%s", long_chain);
    CudagrayError error;
    allocations.failing_call = allocations.calls + call;
    g_autoptr(Image) result = try_run(chain, image, true, &error);
    reached = allocations.calls >= allocations.failing_call;
    allocations.failing_call = 0;
    if (result)
      assert_images_equal(result, expected, "a failure that was not reported");
    else
      fail_unless(error.kind == CUDAGRAY_ERROR_MEMORY && g_str_has_prefix(error.message, "gray"),
                  "%s", error.message);
    errors += !result;
    assert_gives(chain, image, expected);
  }
  fail_unless(errors > 0);
}

TEST(no_allocation_of_a_frames_size_can_abort) {
  if (testing_simulator()) /* it is too slow, and allocates for the device that it plays */
    return;
  g_autoptr(Image) image = image_random(GRAY8, 1484, 1484); /* a turn keeps its size */
  g_autoptr(Canvas) frame = canvas_of(image, PACK_TIGHT);
  for (int i = 0; i < test_cases(20); i++) {
    g_autofree char *description = i ? random_chain(2) : g_strdup("grayflatfield @ capture-flat=1");
    g_autoptr(Chain) chain = chain_new("%s", description);
    allocations.largest_that_aborts = 0;
    if (!i)
      assert_works(cudagray_chain_set_picture(chain, 0, "flat", &frame->image, &error));
    assert_works(cudagray_chain_run(chain, &frame->image, &frame->image, NULL, &error));
    result_rows(chain, 0);
    fail_unless(allocations.largest_that_aborts > 0 &&
                    allocations.largest_that_aborts < frame->size,
                "%s asked GLib for %zu bytes", description, allocations.largest_that_aborts);
  }
}

/* ThreadSanitizer lets no child of a threaded process start threads. */
#ifndef __SANITIZE_THREAD__
static bool works_in_child(Chain *chain, const Canvas *input, const Canvas *expected) {
  g_autoptr(Canvas) output = canvas_new(expected->image, PACK_TIGHT);
  CudagrayError error;
  const bool ran = cudagray_chain_run(chain, &input->image, &output->image, NULL, &error);
  if (testing_cuda() && !ran && !strstr(error.message, "forked"))
    return false;
  return testing_cuda()
             ? !ran &&
                   cudagray_run("graysmooth size=5", &input->image, &output->image, NULL, NULL) &&
                   memcmp(output->bytes, expected->bytes, output->size) == 0
             : ran && memcmp(output->bytes, expected->bytes, output->size) == 0;
}

TEST(the_child_of_a_fork_has_the_cpu_and_is_told_of_cuda) {
  g_autoptr(Image) image = image_noise(GRAY8, 90, 70);
  g_autoptr(Chain) chain = chain_new("graysmooth @ size=5 n-threads=3");
  g_autoptr(Image) result = chain_run(chain, image);
  g_autoptr(Canvas) input = canvas_of(image, PACK_TIGHT);
  g_autoptr(Canvas) expected = canvas_of(result, PACK_TIGHT);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    const bool works = works_in_child(chain, input, expected);
    keep_warnings(chain, g_string_new(NULL));
    cudagray_chain_free(chain);
    _exit(!works);
  }
  int status = -1;
  fail_unless(waitpid(child, &status, 0) == child && status == 0, "status %d", status);
  assert_gives(chain, image, result);
}
#endif
