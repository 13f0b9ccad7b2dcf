/* graycolor in a chain, which must give the bytes of a pipeline wherever the output is. */
#include "tests/library/caller.h"

#define DRAWING                                                                                    \
  "graykeep @ ! grayspots @ diameter=7 ! graythreshold @ ! grayblobs @ min-area=3 output=%s ! "    \
  "grayfilter @ ! %s grayrecall @ ! graycolor @ draw=%d ! capsfilter caps=video/x-raw,format=%s"

static void run_into(Chain *chain, const Image *image, Canvas *output) {
  g_autoptr(Canvas) input = canvas_of(image, random_between(0, PACK_BOTTOM_UP));
#ifdef HAVE_CUDA
  if (testing_cuda() && random_between(0, 1)) {
    void *copies[] = {device_copy(input), device_copy(output)};
    const CudagrayImage from = on_device(input, copies[0], input->image);
    const CudagrayImage to = on_device(output, copies[1], output->image);
    assert_works(cudagray_chain_run(chain, &from, &to, device_stream(), &error));
    device_take_back(input, copies[0]);
    device_take_back(output, copies[1]);
    return;
  }
#endif
  assert_works(cudagray_chain_run(chain, &input->image, &output->image, NULL, &error));
}

static void assert_same_bytes(Chain *chain, Rig *rig, const Image *image) {
  CudagrayImage format = format_of(image);
  assert_works(cudagray_chain_output(chain, &format, &format, &error));
  g_autoptr(Canvas) output = canvas_new(format, random_between(0, PACK_BOTTOM_UP));
  g_autofree guint8 *expected = g_memdup2(output->bytes, output->size);
  run_into(chain, image, output);
  fail_unless(rig_push(rig, image, PACK_DEFAULT) == GST_FLOW_OK);
  g_autoptr(GstBuffer) buffer = gst_harness_pull(rig->harness);
  guint8 *first_row = expected + ((guint8 *)output->image.data - output->bytes);
  for (int y = 0; y < image->height; y++)
    gst_buffer_extract(buffer, (gsize)y * GST_ROUND_UP_4(format.pitch),
                       first_row + y * output->image.pitch, (gsize)format.pitch);
  fail_unless(memcmp(expected, output->bytes, output->size) == 0);
}

TEST(a_chain_draws_what_a_pipeline_does) {
  static const char *const formats[] = {"RGB", "BGR", "xRGB", "BGRA"};
  for (int i = 1; i < (testing_simulator() ? 3 : 5 + test_cases(8)); i++) {
    g_autofree char *text =
        g_strdup_printf(DRAWING, i & 1 ? "selected" : "input",
                        i & 2 ? "graygate @ from=grayblobs when=count>=0 !" : "",
                        i < 4 ? 15 : random_between(0, 15), formats[random_between(0, 3)]);
    g_autoptr(Chain) chain = chain_new("%s", text);
    g_autoptr(Rig) rig = rig_new("%s", text);
    const GstVideoFormat format = random_format();
    const int width = i < 4 ? 61 : random_size(90);
    const int height = i < 4 ? 35 : random_size(50);
    for (int frame = 0; frame < 2; frame++) {
      g_autoptr(Image) image = (frame == 1 ? image_random : image_noise)(format, width, height);
      assert_same_bytes(chain, rig, image);
    }
  }
}

TEST(what_a_chain_cannot_colour_is_an_error) {
  static const struct {
    const char *text;
    CudagrayErrorKind kind;
    const char *message;
  } cases[] = {
      {"graycolor @ draw=outlines", CUDAGRAY_ERROR_SETTINGS, "needs what grayblobs"},
      {"graycolor @ ! graysmooth @", CUDAGRAY_ERROR_IMAGE, "only the last step"},
      {"graycolor @ ! video/x-raw,format=GRAY8", CUDAGRAY_ERROR_IMAGE, "channels"},
      {"graysmooth @ ! video/x-raw,format=RGB", CUDAGRAY_ERROR_IMAGE, "channels"},
      {"grayblobs @ ! grayresize @ ! video/x-raw,width=7 ! graycolor @ draw=boxes",
       CUDAGRAY_ERROR_SETTINGS, "wrong places"},
      {"grayblobs @ ! grayalign @ ! graycolor @ draw=boxes", CUDAGRAY_ERROR_SETTINGS,
       "wrong places"},
  };
  g_autoptr(Image) image = image_noise(GRAY8, 80, 80);
  g_autoptr(Canvas) input = canvas_of(image, PACK_TIGHT);
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(Chain) chain = chain_new("%s", cases[i].text);
    assert_fails(cudagray_chain_run(chain, &input->image, NULL, NULL, &error), cases[i].kind,
                 cases[i].message);
  }
}
