/* The applications' API, used as an application would: with its own CUDA runtime and stream. */
#include "tests/support/rig.h"

#include <cuda_runtime_api.h>
#include <gst/app/app.h>
#include <gst/gray/gray.h>

#define CUDA(call) fail_unless_equals_int(call, cudaSuccess)
#define CAPS "video/x-raw,format=GRAY16_LE,width=50,height=20,framerate=0/1"
enum { WIDTH = 50, HEIGHT = 20, ROW_BYTES = 2 * WIDTH, FRAMES = 40 };

typedef guint16 Pixels[HEIGHT][WIDTH];

static cudaStream_t new_stream(void) {
  cudaStream_t stream = NULL;
  CUDA(cudaSetDevice(0));
  CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

static void copy_frame(GstBuffer *buffer, GstMapFlags flags, Pixels pixels, cudaStream_t stream) {
  GstGrayDeviceFrame frame;
  fail_unless(gst_gray_device_frame_map(&frame, buffer, flags, stream, NULL));
  fail_unless(frame.width == WIDTH && frame.height == HEIGHT && frame.format == GRAY16_LE &&
              frame.device == 0);
  CUDA(flags & GST_MAP_WRITE ? cudaMemcpy2DAsync(frame.data, frame.pitch, pixels, ROW_BYTES,
                                                 ROW_BYTES, HEIGHT, cudaMemcpyDefault, stream)
                             : cudaMemcpy2DAsync(pixels, ROW_BYTES, frame.data, frame.pitch,
                                                 ROW_BYTES, HEIGHT, cudaMemcpyDefault, stream));
  fail_unless(gst_gray_device_frame_unmap(&frame, NULL));
}

/* Nothing waits until the end, and every buffer is released and reused with its work still queued.
 */
TEST(frames_go_in_and_come_out_on_the_device) {
  cudaStream_t producer = new_stream();
  cudaStream_t consumer = new_stream();
  Pixels *sent = NULL;
  CUDA(cudaHostAlloc((void **)&sent, sizeof(Pixels) * 2 * FRAMES, 0));
  Pixels *received = sent + FRAMES;
  g_autoptr(GstCaps) caps = gst_caps_from_string(CAPS);
  g_autoptr(GstBufferPool) pool = gst_gray_device_pool_new(caps, -1, NULL);
  g_autoptr(GstElement) pipeline =
      pipeline_new("appsrc name=in caps=" CAPS " ! grayfilter @ name=filter ! "
                   "appsink name=out enable-last-sample=false");
  fail_unless(pool && gst_gray_sink_reads_device(element_named(pipeline, "out"), NULL));
  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  for (int i = 0; i < FRAMES; i++) {
    for (int pixel = 0; pixel < WIDTH * HEIGHT; pixel++)
      sent[i][pixel / WIDTH][pixel % WIDTH] = (guint16)g_random_int();
    GstBuffer *buffer = NULL;
    gst_buffer_pool_acquire_buffer(pool, &buffer, NULL);
    copy_frame(buffer, GST_MAP_WRITE, sent[i], producer);
    gst_app_src_push_buffer(GST_APP_SRC(element_named(pipeline, "in")), buffer);
    g_autoptr(GstSample) sample =
        gst_app_sink_pull_sample(GST_APP_SINK(element_named(pipeline, "out")));
    copy_frame(gst_sample_get_buffer(sample), GST_MAP_READ, received[i], consumer);
  }
  CUDA(cudaStreamSynchronize(consumer));
  fail_unless(memcmp(sent, received, sizeof(Pixels) * FRAMES) == 0);
  GstElement *filter = element_named(pipeline, "filter");
  fail_unless_equals_uint64(stat_of(filter, "uploads") + stat_of(filter, "downloads"), 0);
  gst_element_set_state(pipeline, GST_STATE_NULL);
  gst_buffer_pool_set_active(pool, FALSE);
  CUDA(cudaFreeHost(sent));
  CUDA(cudaStreamDestroy(producer));
  CUDA(cudaStreamDestroy(consumer));
}

TEST(each_side_sees_what_the_other_wrote) {
  cudaStream_t stream = new_stream();
  static Pixels pixels = {{1, 2, 3}};
  static Pixels seen;
  g_autoptr(GstCaps) caps = gst_caps_from_string(CAPS);
  g_autoptr(GstBufferPool) pool = gst_gray_device_pool_new(caps, 0, NULL);
  g_autoptr(GstBuffer) buffer = NULL;
  gst_buffer_pool_acquire_buffer(pool, &buffer, NULL);
  copy_frame(buffer, GST_MAP_WRITE, pixels, stream);
  fail_unless(gst_buffer_memcmp(buffer, 0, pixels, sizeof pixels) == 0);
  gst_buffer_memset(buffer, 2, 0, 2);
  copy_frame(buffer, GST_MAP_READ, seen, stream);
  CUDA(cudaStreamSynchronize(stream));
  fail_unless(seen[0][0] == 1 && seen[0][1] == 0 && seen[0][2] == 3);
  gst_buffer_pool_set_active(pool, FALSE);
  CUDA(cudaStreamDestroy(stream));
}

static GstBuffer *buffer_for(const char *text) {
  g_autoptr(GstCaps) caps = gst_caps_from_string(text);
  g_autoptr(GstBufferPool) pool = gst_gray_device_pool_new(caps, -1, NULL);
  GstBuffer *buffer = NULL;
  fail_unless(pool && gst_buffer_pool_acquire_buffer(pool, &buffer, NULL) == GST_FLOW_OK, "%s",
              text);
  gst_buffer_pool_set_active(pool, FALSE);
  return buffer;
}

TEST(a_mapped_frame_has_its_true_type) {
#define SIZE ",width=7,height=6,framerate=0/1"
  static const struct {
    const char *caps;
    GstVideoFormat format;
    GstGraySampleType type;
    int channels;
  } cases[] = {
      {"video/x-gray-array,format=f32,channels=1" SIZE, 0, GST_GRAY_SAMPLE_F32, 1},
      {"video/x-gray-array,format=s16,channels=2" SIZE, 0, GST_GRAY_SAMPLE_S16, 2},
      {"video/x-gray-array,format=u8,channels=3" SIZE, 0, GST_GRAY_SAMPLE_U8, 3},
      {"video/x-raw,format=GRAY16_BE" SIZE, GRAY16_BE, GST_GRAY_SAMPLE_U16, 1},
      {"video/x-raw,format=NV12" SIZE, GST_VIDEO_FORMAT_NV12, GST_GRAY_SAMPLE_U8, 1},
  };
  cudaStream_t stream = new_stream();
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(GstBuffer) buffer = buffer_for(cases[i].caps);
    GstGrayDeviceFrame frame;
    g_autoptr(GError) error = NULL;
    gst_gray_device_frame_map(&frame, buffer, GST_MAP_WRITE, stream, &error);
    fail_if(error, "%s: %s", cases[i].caps, error ? error->message : "");
    const bool right = frame.width == 7 && frame.height == 6 && frame.format == cases[i].format &&
                       frame.type == cases[i].type && frame.channels == cases[i].channels;
    fail_unless(gst_gray_device_frame_unmap(&frame, NULL) && right, "%s", cases[i].caps);
  }
  CUDA(cudaStreamDestroy(stream));
}

TEST(a_pools_buffers_have_a_video_meta) {
  g_autoptr(GstBuffer) buffer = buffer_for("video/x-raw,format=GRAY16_LE" SIZE);
  const GstVideoMeta *meta = gst_buffer_get_video_meta(buffer);
  fail_unless(meta && meta->format == GRAY16_LE && meta->width == 7 && meta->height == 6);
  fail_unless_equals_uint64((gsize)meta->stride[0] * 6, gst_buffer_get_size(buffer));
}

static void assert_error(GError **error, const char *text) {
  fail_unless(*error && strstr((*error)->message, text), "no error says '%s'", text);
  g_clear_error(error);
}

TEST(misuse_is_named) {
  GError *error = NULL;
  GstGrayDeviceFrame frame;
  g_autoptr(GstBuffer) plain = gst_buffer_new_allocate(NULL, sizeof(Pixels), NULL);
  fail_if(gst_gray_device_frame_map(&frame, plain, GST_MAP_READ, NULL, &error));
  assert_error(&error, "no device copy");

  g_autoptr(GstCaps) colour = gst_caps_from_string("video/x-raw,format=ARGB64,width=8,height=8");
  g_autoptr(GstCaps) caps = gst_caps_from_string(CAPS);
  fail_if(gst_gray_device_pool_new(colour, -1, &error));
  assert_error(&error, "no plane of gray");
  fail_if(gst_gray_device_pool_new(caps, 99, &error));
  assert_error(&error, "99 is unknown");

  g_autoptr(GstBufferPool) pool = gst_gray_device_pool_new(caps, -1, NULL);
  g_autoptr(GstBuffer) buffer = NULL;
  gst_buffer_pool_acquire_buffer(pool, &buffer, NULL);
  g_autoptr(GstBuffer) shallow = gst_buffer_copy(buffer);
  fail_if(gst_gray_device_frame_map(&frame, shallow, GST_MAP_WRITE, NULL, &error));
  assert_error(&error, "shared");
  gst_buffer_pool_set_active(pool, FALSE);
}

static void *play(void *element) {
  return stream_through(element);
}

/* PyTorch captures in global mode, where another thread's allocation or wait is an error in both.
 */
TEST(a_pipeline_runs_beside_a_graph_capture) {
  static char element[] = "graysmooth @ ! graythreshold @";
  cudaStream_t stream = new_stream();
  cudaGraph_t graph = NULL;
  CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  g_autoptr(GBytes) beside = g_thread_join(g_thread_new("play", play, element));
  CUDA(cudaStreamEndCapture(stream, &graph));
  CUDA(cudaGraphDestroy(graph));
  CUDA(cudaStreamDestroy(stream));
  g_autoptr(GBytes) alone = play(element);
  fail_unless(alone && beside && g_bytes_equal(alone, beside));
}

TEST(a_map_during_a_capture_is_refused_and_spoils_nothing) {
  cudaStream_t stream = new_stream();
  static Pixels pixels;
  g_autoptr(GstCaps) caps = gst_caps_from_string(CAPS);
  g_autoptr(GstBufferPool) pool = gst_gray_device_pool_new(caps, 0, NULL);
  g_autoptr(GstBuffer) buffer = NULL;
  gst_buffer_pool_acquire_buffer(pool, &buffer, NULL);
  copy_frame(buffer, GST_MAP_WRITE, pixels, stream);
  GError *error = NULL;
  GstGrayDeviceFrame frame;
  cudaGraph_t graph = NULL;
  CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  fail_if(gst_gray_device_frame_map(&frame, buffer, GST_MAP_READ, stream, &error));
  assert_error(&error, "being captured");
  CUDA(cudaStreamEndCapture(stream, &graph));
  CUDA(cudaGraphDestroy(graph));
  gst_buffer_pool_set_active(pool, FALSE);
  CUDA(cudaStreamDestroy(stream));
}
