/* Descriptions as people type and paste them. */
#include "tests/library/caller.h"

TEST(spellings_of_one_chain) {
  static const char *const spellings[] = {
      "  graymorph @ op=dilate size=3!graylevels white-level=9\n",
      "morph @ op=1 size=0x3 ! levels white_level=9",
      "graymorph\t@ op = dilate size =3 ! graylevels white-level= 9",
      "graymorph @ op=\"dilate\" size='3' name=\"a ! b\" ! graylevels white-level=9",
      "graymorph @ op=DILATE mask=\"1 1 1 / 1 1 1 / 1 1 1\" ! graylevels white-level=9 gamma=1.0",
      "graymorph @ op=dilate mask=1\\ 1\\ 1 ! graylevels white-level=9 post-messages=TRUE",
      "graymorph @ op=dilate \\\n  ! graylevels \\\r\n  white-level=9",
      "graymorph @ op=dilate\r\n! graylevels white-level=9\r\n",
      "\xef\xbb\xbfgraymorph @ op=dilate\xc2\xa0! graylevels\xc2\xa0white-level=9",
      "queue ! graymorph @ op=dilate ! queue max-size-buffers=2 ! graylevels white-level=9 ! queue",
      "video/x-raw,format=GRAY8,framerate=30/1 ! graymorph @ op=dilate ! graylevels white-level=9",
      "graymorph @ op=dilate ! graylevels white-level=9 ! 'video/x-raw, format=(string)GRAY8'",
      "graymorph @ op=dilate ! \"video/x-raw, width=(int)4\" ! graylevels white-level=9",
      "graymorph @ op=dilate ! video/x-raw\\,height=1,width=\\(int\\)4 ! graylevels white-level=9",
      "graymorph @ op=dilate ! graylevels white-level=9 ! capsfilter caps=video/x-raw,width=4",
      "morph @ op=1 ! levels white-level=9 ! capsfilter caps=\"video/x-raw, format=\\\"GRAY8\\\"\"",
      "morph @ op=1 ! levels white-level=9 ! video/x-raw,pixel-aspect-ratio=(fraction)1/1",
  };
  g_autoptr(Image) image = image_parse(GRAY8, "9 0 0 3");
  g_autoptr(Image) expected = image_parse(GRAY8, "255 255 85 85");
  for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
    g_autoptr(Chain) chain = chain_new("%s", spellings[i]);
    g_autoptr(Image) result = chain_run(chain, image);
    assert_images_equal(result, expected, spellings[i]);
    fail_unless_equals_int(cudagray_chain_steps(chain), 2);
  }
}

TEST(steps_have_names) {
  g_autoptr(Chain) chain = chain_new("smooth name='it ! \"is\"' ! queue ! grayblobs name=it's");
  g_autoptr(Chain) plain = chain_new("custom expression=in(x,y)!=0 ! smooth");
  fail_unless_equals_string(cudagray_chain_step_name(chain, 0), "it ! \"is\"");
  fail_unless_equals_string(cudagray_chain_step_name(chain, 1), "it's");
  fail_unless_equals_string(cudagray_chain_step_operation(chain, 1), "blobs");
  fail_unless_equals_string(cudagray_chain_step_name(plain, 1), "graysmooth");
  fail_if(cudagray_chain_step_name(chain, 2) || cudagray_chain_step_operation(chain, -1));
  fail_unless_equals_string(cudagray_chain_backend(chain), "none");
}

static bool starts(const char *description, CudagrayError *error) {
  g_autoptr(Chain) chain = cudagray_chain_new(description, error);
  return chain && cudagray_chain_start(chain, error);
}

TEST(mistakes_name_their_step_and_cause) {
  static const char *const cases[][2] = {
      {NULL, "no step"},
      {" ", "no step"},
      {"queue ! video/x-raw", "no step"},
      {"graysmooth !", "a \"!\" has nothing on one side"},
      {"graysmooth ! ! graymorph", "a \"!\" has nothing on one side"},
      {"videotestsrc ! graysmooth", "no step \"videotestsrc\": it takes graybackground"},
      {"graysmooth graymorph", "graysmooth: \"graymorph\" is not name=value"},
      {"graysmooth graymorph size=3", "graysmooth: \"graymorph\" is not name=value"},
      {"graysmooth | graymorph", "graysmooth: \"|\" is not name=value"},
      {"queue graysmooth ! graymorph", "queue: \"graysmooth\" is not name=value"},
      {"graysmooth sise=3", "graysmooth: there is no property \"sise\"; it has method, size"},
      {"graysmooth size=", "graysmooth: size=\"\" is invalid"},
      {"graysmooth size=Five", "size=\"Five\" is invalid"},
      {"graysmooth size=3.5", "whole number"},
      {"graysmooth size=3,method=box", "whole number"},
      {"graysmooth sigma=1,5", "with a point for decimals"},
      {"graysmooth sigma=nan", "sigma=nan is invalid"},
      {"graysmooth method=mean", "it must be median, gaussian or box"},
      {"graysmooth size=4 name=denoise", "denoise: size=4 is invalid"},
      {"graysmooth sise=4 name=denoise", "denoise: there is no property"},
      {"graysmooth ! graysmooth size=4", "graysmooth (step 1): size=4 is invalid"},
      {"graysmooth size=4 ! graysmooth", "graysmooth (step 0): size=4 is invalid"},
      {"graysmooth size=\"3", "quotation is not closed"},
      {"graysmooth size=\xe2\x80\x9c"
       "3\xe2\x80\x9d",
       "size=\"\xe2\x80\x9c"
       "3"},
      {"graysmooth size=\xff", "size=\"\xef\xbf\xbd\" is invalid"},
      {"graybackground smooth=maybe", "true or false"},
      {"grayflatfield dark=no-such-file.tif", "no-such-file.tif"},
      {"graysmooth backend=cpu ! graymorph backend=cuda", "graymorph: a chain runs in one place"},
      {"graysmooth ! image/png", "neither video/x-raw"},
      {"graysmooth ! video/x-raw,format=NV12", "GRAY8, GRAY16_LE or GRAY16_BE"},
      {"graysmooth ! video/x-raw,width=0", "from 1 to 65536"},
      {"graysmooth ! video/x-raw,width=[1,9]", "width=\"[1\" is invalid"},
      {"graysmooth ! video/x-raw,width=4 height=4", "is not name=value"},
      {"graysmooth ! video/x-raw,framerate=fast", "framerate=\"fast\" is invalid"},
      {"graysmooth ! video/x-raw,pixel-aspect-ratio=4/3", "square"},
      {"graysmooth ! video/x-raw,colour=1", "no field \"colour\""},
      {"graysmooth ! video/x-raw,format=GRAY8,format=GRAY16_LE", "format is given twice"},
      {"graysmooth ! video/x-raw,width=4 ! video/x-raw,width=5", "width=4 and width=5"},
      {"graysmooth ! capsfilter kaps=video/x-raw", "capsfilter: there is no property \"kaps\""},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    assert_fails(starts(cases[i][0], &error), CUDAGRAY_ERROR_SETTINGS, cases[i][1]);
    fail_if(starts(cases[i][0], NULL));
  }
}

TEST(a_message_that_is_cut_is_still_utf8) {
  for (int lead = 0; lead < 3; lead++) {
    g_autoptr(GString) text = g_string_new("graysmooth size=4 name=");
    for (int i = 0; i < 600; i++)
      g_string_append(text, i < lead ? "x" : "\xe2\x82\xac");
    CudagrayError error;
    fail_if(starts(text->str, &error));
    fail_unless(g_utf8_validate(error.message, -1, NULL));
    fail_unless(strstr(error.message, "size=4 is invalid"), "%s", error.message);
  }
}

TEST(a_declared_depth_reaches_later_steps) {
  g_autoptr(Chain) chain = chain_new("video/x-raw,depth=12 ! graymorph @ size=1 ! grayfilter "
                                     "kernel=threshold");
  g_autoptr(Image) image = image_parse(GRAY16_LE, "2047 2048");
  g_autoptr(Image) expected = image_parse(GRAY16_LE, "0 4095");
  assert_gives(chain, image, expected);
}

TEST(an_unused_setting_is_warned_of_once) {
  g_autoptr(GString) warnings = g_string_new(NULL);
  g_autoptr(Chain) chain = chain_new("grayfilter @ kernel=copy size=5");
  keep_warnings(chain, warnings);
  assert_text_gives(chain, "1 2", "1 2");
  assert_text_gives(chain, "1 2 3", "1 2 3");
  fail_unless(g_str_has_prefix(warnings->str, "grayfilter: size has no effect"), "%s",
              warnings->str);
  fail_unless(strchr(warnings->str, '\n') == warnings->str + warnings->len - 1);
}
