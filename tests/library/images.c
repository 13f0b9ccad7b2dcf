/* The caller's memory, in every layout, and what is asked of a chain through it. */
#include "core/formats.h"
#include "ops/operations.h"
#include "tests/library/caller.h"
#include "tests/library/steps.h"

TEST(any_layout_gives_the_same_pixels_and_keeps_its_guards) {
  for (int i = 0; i < test_cases(200); i++) {
    g_autofree char *description = random_chain(3);
    g_autoptr(Image) image = image_random(random_format(), random_size(200), random_size(60));
    g_autoptr(Image) expected = plain_result(description, image);
    g_autoptr(Chain) chain = chain_new("%s", description);
    g_autoptr(Image) result = chain_run(chain, image);
    assert_images_equal(result, expected, description);
    fail_unless_equals_string(cudagray_chain_backend(chain), testing_cuda() ? "cuda" : "cpu");
  }
}

TEST(a_chain_gives_the_bytes_of_its_elements) {
  for (int i = 0; i < test_cases(120); i++) {
    g_autofree char *steps = random_chain(4);
    g_autofree char *resize = g_strdup_printf(" ! grayresize @ ! capsfilter caps=video/x-raw,%s=%d",
                                              i % 2 ? "width" : "height", random_between(8, 60));
    /* With two steps that could resize, a pipeline's negotiation may pick either. */
    const bool resizes = i % 3 == 0 && !strstr(steps, "grayresize");
    g_autofree char *description = g_strconcat(steps, resizes ? resize : "", NULL);
    g_autoptr(Chain) chain = chain_new("%s", description);
    g_autoptr(Rig) rig = rig_new("%s", description);
    const Image size = {random_format(), random_between(9, 90), random_between(9, 40)};
    for (int frame = 0; frame < 3; frame++) {
      g_autoptr(Image) image = image_random(size.format, size.width, size.height);
      g_autoptr(Image) expected = rig_run(rig, image, PACK_DEFAULT);
      g_autoptr(Image) result = chain_run(chain, image);
      if (result->format != GRAY8 && expected->format != GRAY8)
        expected->format = result->format; /* elements keep the input's byte order */
      assert_images_equal(result, expected, description);
    }
  }
}

static CudagrayImage part_at(const Canvas *block, CudagrayImage format, int offset, int pitch,
                             bool bottom_up) {
  format.data = block->bytes + offset + (bottom_up ? (ptrdiff_t)pitch * (format.height - 1) : 0);
  format.pitch = bottom_up ? -pitch : pitch;
  return format;
}

/* `kind` 0 is in place, 1 shifts the output, and 2 gives it a layout of its own. */
static void check_overlap(const char *description, const Image *image, int kind) {
  g_autoptr(Image) expected = plain_result(description, image);
  const int pitch = GST_ROUND_UP_16(2 * MAX(image->width, expected->width)) + 16;
  const int height = MAX(image->height, expected->height);
  g_autoptr(Canvas) block =
      canvas_new((CudagrayImage){.width = pitch + 9, .height = 2 * height}, PACK_TIGHT);
  const int most_offset = pitch * height;
  const int offset = random_between(0, most_offset) & (random_between(0, 1) ? ~15 : ~0);
  const int shifted = random_between(0, most_offset) & (random_between(0, 1) ? ~15 : ~0);
  const CudagrayImage input = part_at(block, format_of(image), offset, pitch, false);
  const CudagrayImage output =
      part_at(block, format_of(expected), kind ? shifted : offset,
              kind == 2 ? pitch + random_between(-9, 9) : pitch, kind == 2 && random_between(0, 1));
  image_write(image, input.data, input.pitch);
  g_autofree guint8 *wanted = g_memdup2(block->bytes, block->size);
  image_write(expected, wanted + ((guint8 *)output.data - block->bytes), output.pitch);

  g_autoptr(Chain) chain = chain_new("%s", description);
  if (testing_cuda() && random_between(0, 1)) {
    void *copy = device_copy(block);
    const CudagrayImage from = on_device(block, copy, input);
    const CudagrayImage to = on_device(block, copy, output);
    assert_works(cudagray_chain_run(chain, &from, &to, device_stream(), &error));
    device_take_back(block, copy);
  } else {
    assert_works(cudagray_chain_run(chain, &input, &output, NULL, &error));
  }
  fail_if(memcmp(block->bytes, wanted, block->size), "%s, %dx%d, overlap %d", description,
          image->width, image->height, kind);
}

TEST(the_output_may_overlap_the_input) {
  for (int i = 0; i < test_cases(200); i++) {
    g_autofree char *description = random_chain(2);
    g_autoptr(Image) image = image_random(random_format(), random_size(150), random_size(50));
    check_overlap(description, image, i % 3);
  }
}

static const char *const banded_chains[] = {
    "grayfilter @ threshold=99",
    "graysmooth @ size=3 ! graymorph @ size=5 ! graythreshold @ threshold=99",
    "grayblobs @ ! graylevels @ white-level=200",
};

TEST(frames_large_enough_for_threads_and_strips) {
  for (int i = 0; i < 9; i += testing_simulator() ? 4 : 1) {
    g_autoptr(Image) image =
        image_random(gray_formats[(i + i / 3 + 1) % 3], 1500 + i, testing_simulator() ? 400 : 800);
    g_autoptr(Image) expected = plain_result(banded_chains[i % 3], image);
    g_autoptr(Chain) chain = chain_new("%s", banded_chains[i % 3]);
    assert_gives(chain, image, expected);
    check_overlap(banded_chains[i % 3], image, i / 3);
  }
}

static void assert_asked(const char *description, const Image *image, const Image *expected) {
  g_autofree char *text = for_backend(description);
  g_autoptr(Canvas) input = canvas_of(image, PACK_UNALIGNED);
  g_autoptr(Canvas) output = canvas_new(format_of(expected), PACK_BOTTOM_UP);
  assert_works(cudagray_run(text, &input->image, &output->image, NULL, &error));
  g_autoptr(Image) result = canvas_read(output);
  assert_images_equal(result, expected, description);
}

TEST(the_output_asks_for_its_size_type_and_byte_order) {
  static const struct {
    const char *description, *input, *output;
    GstVideoFormat from, to;
  } cases[] = {
      {"grayresize @ method=area", "1 3 5 7", "2 6", GRAY8, GRAY8},
      {"grayresize @ method=area ! grayblobs ! grayfilter", "1 3 5 7", "2 6", GRAY16_BE, GRAY16_LE},
      {"grayblobs @", "1 258", "1 258", GRAY16_LE, GRAY16_BE},
      {"grayblobs @ ! grayblobs", "1 258", "1 258", GRAY16_BE, GRAY16_BE},
      {"graythreshold @ threshold=300 ! grayfilter", "9 999", "0 255", GRAY16_BE, GRAY8},
      {"graylevels @ white-level=2 ! grayblobs", "0 2", "0 65535", GRAY8, GRAY16_BE},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(Image) image = image_parse(cases[i].from, cases[i].input);
    g_autoptr(Image) expected = image_parse(cases[i].to, cases[i].output);
    assert_asked(cases[i].description, image, expected);
  }
}

TEST(the_size_and_type_may_change_with_every_frame) {
  const char *description = "graybackground @ radius=4 ! graysmooth ! graythreshold ! grayblobs";
  g_autoptr(Chain) chain = chain_new("%s", description);
  for (int i = 0; i < test_cases(40); i++) {
    g_autoptr(Image) image = image_random(random_format(), random_size(99), random_size(99));
    g_autoptr(Image) expected = plain_result(description, image);
    assert_gives(chain, image, expected);
  }
}

TEST(a_single_row_may_have_any_pitch) {
  g_autoptr(Chain) chain = chain_new("grayfilter @ threshold=5");
  guint8 pixels[] = {5, 6};
  const CudagrayImage row = {pixels, 0, 2, 1};
  assert_works(cudagray_chain_run(chain, &row, &row, NULL, &error));
  fail_unless(pixels[0] == 0 && pixels[1] == 255);
}

TEST(a_bad_image_is_named_and_the_chain_works_on) {
  static guint8 bytes[4096];
  static const struct {
    CudagrayImage image;
    const char *as_input, *as_output;
  } cases[] = {
      {{NULL, 8, 8, 2}, "the input has no data", "the output has no data"},
      {{bytes, 7, 8, 2}, "the input's pitch of 7 bytes", "the output's pitch of 7 bytes"},
      {{bytes, -7, 8, 2}, "pitch of -7 bytes", "pitch of -7 bytes"},
      {{bytes, PTRDIFF_MIN, 8, 2}, "pitch of -9", "pitch of -9"},
      {{bytes, 8, 0, 2}, "the input: a 0x2 frame", "the output: a 0x2 frame"},
      {{bytes, 8, 8, -2}, "8x-2 frame", "8x-2 frame"},
      {{bytes, 70000, 70000, 1}, "1 to 65536", "1 to 65536"},
      {{bytes, 8, 8, 2, (CudagrayType)9}, "unknown type", "unknown type"},
      {{bytes, 64, 8, 2, CUDAGRAY_FLOAT32}, "channel of f32", "graysmooth: the type f32"},
      {{bytes, 64, 8, 2, CUDAGRAY_INT16, 1, true}, "byte-swapped", "byte-swapped"},
      {{bytes, 64, 8, 2, CUDAGRAY_UINT8, 3}, "3 channels of u8", "graysmooth: 3 channels"},
      {{bytes, 64, 8, 2, CUDAGRAY_UINT8, -1}, "channels", "channels"},
      {{bytes, 64, 8, 2, CUDAGRAY_UINT16}, "type u8 is asked for", "type u16 is asked for"},
      {{bytes, 64, 9, 2}, "size 8x2 is asked for", "size 9x2 is asked for"},
      {{bytes, 8, 8, 2, .on_device = true}, "both be on the host", "both be on the host"},
  };
  const CudagrayImage good = {bytes, 8, 8, 2};
  g_autoptr(Chain) chain = chain_new("graysmooth @");
  assert_fails(cudagray_chain_run(chain, NULL, &good, NULL, &error), CUDAGRAY_ERROR_IMAGE,
               "there is no input");
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    assert_fails(cudagray_chain_run(chain, &cases[i].image, &good, NULL, &error),
                 CUDAGRAY_ERROR_IMAGE, cases[i].as_input);
    assert_fails(cudagray_chain_run(chain, &good, &cases[i].image, NULL, &error),
                 CUDAGRAY_ERROR_IMAGE, cases[i].as_output);
    fail_if(cudagray_chain_run(chain, &good, &cases[i].image, NULL, NULL));
    assert_text_gives(chain, "1 9 1 1", "1 1 1 1");
  }
}

TEST(caps_that_the_images_contradict_are_refused) {
  static const char *const cases[][2] = {
      {"video/x-raw,format=GRAY16_BE ! graysmooth @", "GRAY16_BE"},
      {"graysmooth @ ! video/x-raw,format=GRAY16_BE", "GRAY16_BE"},
      {"video/x-raw,format=GRAY8 ! graysmooth @", "type"},
      {"graysmooth @ ! video/x-raw,width=3", "width=3"},
      {"grayresize @ ! video/x-raw,width=3 ! graysmooth", "width=3"},
  };
  g_autoptr(Image) image = image_flat(GRAY16_LE, 4, 4, 0);
  g_autoptr(Canvas) frame = canvas_of(image, PACK_TIGHT);
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(Chain) chain = chain_new("%s", cases[i][0]);
    assert_fails(cudagray_chain_run(chain, &frame->image, &frame->image, NULL, &error),
                 CUDAGRAY_ERROR_IMAGE, cases[i][1]);
  }
}

/* Its kernels would write samples of their own size into the caller's rows. */
TEST(no_step_agrees_to_a_type_that_it_cannot_make) {
  for (const GrayOperation *const *operation = gray_operations; *operation; operation++)
    for (GraySampleType from = GRAY_U8; from <= GRAY_U16; from++)
      for (GraySampleType to = GRAY_U8; to <= GRAY_F32; to++) {
        const GrayPlane input = gray_plane(NULL, 0, 6, 4, from);
        const GrayPlane output =
            gray_wish_output(*operation, &input, &(GrayWish){.types = GRAY_BIT(to)});
        GraySampleType types[GRAY_SAMPLE_TYPES];
        int offers = gray_output_types(*operation, from, types);
        while (offers > 0 && types[offers - 1] != output.type)
          offers--;
        fail_unless(offers > 0, "%s from %s to %s", (*operation)->name, gray_type_name(from),
                    gray_type_name(to));
      }
}
