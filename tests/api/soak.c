/* A long stream through every element must leave host and device memory flat. */
#include "tests/support/every.h"

#include <cuda_runtime_api.h>
#include <malloc.h>

typedef struct {
  int frames, seen;
  size_t host[2], device[2]; /* in use after a fifth of the frames, and at the last */
} Soak;

static void take_stock(GstElement *sink, GstBuffer *buffer, GstPad *pad, Soak *soak) {
  guint8 first = 0;
  gst_buffer_extract(buffer, 0, &first, 1);
  if (++soak->seen != soak->frames / 5 && soak->seen != soak->frames)
    return;
  const struct mallinfo2 heap = mallinfo2();
  size_t free_bytes = 0;
  size_t total = 0;
  fail_unless_equals_int(cudaMemGetInfo(&free_bytes, &total), cudaSuccess);
  soak->host[soak->seen == soak->frames] = heap.uordblks + heap.hblkhd;
  soak->device[soak->seen == soak->frames] = total - free_bytes;
}

/* Effort 20 makes it a million frames. */
TEST(memory_stays_flat) {
  enum { SLACK = 1 << 20 }; /* less than the smallest allocation for each frame would add up to */
  g_auto(GStrv) elements = every_element(true);
  g_autofree char *chain = g_strjoinv(" ! queue max-size-buffers=2 ! ", elements);
  Soak soak = {.frames = test_cases(50000)};
  g_autoptr(GstElement) pipeline = pipeline_new(
      "videotestsrc num-buffers=%d ! video/x-raw,format=GRAY16_LE,width=32,height=8 ! %s ! "
      "fakesink name=sink signal-handoffs=true",
      soak.frames, chain);
  g_signal_connect(element_named(pipeline, "sink"), "handoff", G_CALLBACK(take_stock), &soak);
  assert_pipeline_ends(pipeline);
  fail_unless_equals_int(soak.seen, soak.frames);
  fail_unless(soak.host[1] < soak.host[0] + SLACK, "host: %zu to %zu", soak.host[0], soak.host[1]);
  fail_unless(soak.device[1] <= soak.device[0], "device: %zu to %zu", soak.device[0],
              soak.device[1]);
}
