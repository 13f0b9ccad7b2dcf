/* Choosing a backend, on whatever this machine has. */
#include "tests/support/rig.h"

static char *backend_of(GstElement *element) {
  g_autoptr(GstStructure) stats = NULL;
  g_object_get(element, "stats", &stats, NULL);
  return g_strdup(gst_structure_get_string(stats, "backend"));
}

TEST(auto_agrees_with_what_cuda_would_do) {
  g_autoptr(GstElement) forced =
      pipeline_new("videotestsrc num-buffers=1 ! grayfilter backend=cuda ! fakesink");
  g_autofree char *refusal = pipeline_run(forced);
  g_autoptr(Rig) rig = rig_new("grayfilter");
  g_autofree char *backend = backend_of(rig->element);
  fail_unless_equals_string(backend, refusal ? "cpu" : "cuda");
  if (refusal && !strstr(refusal, "no NVIDIA driver") && !strstr(refusal, "built without CUDA"))
    assert_message(rig->bus, GST_MESSAGE_WARNING, "using the CPU");
  assert_no_message(rig->bus);
}

TEST(an_unknown_device_is_named) {
  assert_refused("grayfilter backend=cuda cuda-device-id=99",
                 testing_cuda() ? "cuda-device-id=99 is unknown" : "backend=cuda cannot be used");
}

TEST(frames_pass_between_backends) {
  g_autoptr(Image) image = image_noise(GRAY16_BE, 131, 17);
  assert_result("grayfilter @ ! grayfilter backend=cpu ! grayfilter @", image, image);
  assert_result("grayfilter backend=cpu ! grayfilter @ ! grayfilter backend=cpu", image, image);
}
