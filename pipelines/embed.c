/* Embeds a pipeline, changes a property while it plays, and runs its own kernel on each result.
 * No frame is downloaded. With the plugin installed:
 *
 *   nvcc -o embed embed.c embed_kernel.cu $(pkg-config \
 *     --cflags-only-I --libs-only-L --libs-only-l gst-cudagray gstreamer-app-1.0)
 */
#include "embed_kernel.h"

#include <gst/app/app.h>
#include <stdlib.h>

static void check(gboolean succeeded, GError **error) {
  if (!succeeded) {
    g_printerr("%s\n", *error ? (*error)->message : "CUDA failed");
    exit(1);
  }
}

static unsigned measure(GstSample *sample, cudaStream_t stream, unsigned *count) {
  GError *error = NULL;
  GstGrayDeviceFrame frame;
  check(gst_gray_device_frame_map(&frame, gst_sample_get_buffer(sample), GST_MAP_READ, stream,
                                  &error),
        &error);
  *count = 0;
  check(count_bright_pixels(&frame, count, stream) == cudaSuccess, &error);
  check(gst_gray_device_frame_unmap(&frame, &error), &error);
  check(cudaStreamSynchronize(stream) == cudaSuccess, &error);
  return *count;
}

int main(int argc, char **argv) {
  GError *error = NULL;
  gst_init(&argc, &argv);
  g_autoptr(GstElement) pipeline =
      gst_parse_launch("videotestsrc num-buffers=40 pattern=gradient ! "
                       "video/x-raw,format=GRAY8,width=640,height=480 "
                       "! grayfilter name=filter backend=cuda threshold=40 ! appsink name=sink "
                       "max-buffers=1 sync=false",
                       &error);
  check(!error, &error);
  g_autoptr(GstElement) filter = gst_bin_get_by_name(GST_BIN(pipeline), "filter");
  g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
  g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
  check(gst_gray_sink_reads_device(sink, &error), &error);

  cudaStream_t stream = NULL;
  unsigned *count = NULL;
  if (gst_element_set_state(pipeline, GST_STATE_PLAYING) != GST_STATE_CHANGE_FAILURE) {
    check(cudaStreamCreate(&stream) == cudaSuccess &&
              cudaMallocHost((void **)&count, sizeof *count) == cudaSuccess,
          &error);
    for (int frame = 0;; frame++) {
      g_autoptr(GstSample) sample =
          gst_app_sink_try_pull_sample(GST_APP_SINK(sink), 10 * GST_SECOND);
      if (!sample)
        break;
      g_print("frame %d: %u bright pixels\n", frame, measure(sample, stream, count));
      if (frame == 20)
        g_object_set(filter, "threshold", 200, NULL);
    }
    check(cudaFreeHost(count) == cudaSuccess && cudaStreamDestroy(stream) == cudaSuccess, &error);
  }

  g_autoptr(GstMessage) failure = gst_bus_pop_filtered(bus, GST_MESSAGE_ERROR);
  if (failure)
    gst_message_parse_error(failure, &error, NULL);
  gst_element_set_state(pipeline, GST_STATE_NULL);
  check(!failure, &error);
  return 0;
}
