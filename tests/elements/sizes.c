/* Kernels, tiles and bands are chosen by the frame's size, up to sizes that are too slow for the
 * naive references. Each choice must give the bytes of one CPU thread. */
#include "tests/support/every.h"

static const char *const elements[] = {
    "graysmooth @ size=9",
    "graysmooth @ method=box size=3",
    "graysmooth @ method=gaussian size=5",
    "graysmooth @ sigma=1",
    "graysmooth @ sigma=4",
    "graysmooth @ method=box size=20",
    "graysmooth @ method=box size=101",
    "graythreshold @ method=mean window=31 ! capsfilter caps=video/x-raw,format=GRAY8",
    "graythreshold @ method=sauvola window=25",
    "graymorph @ op=gradient shape=disk size=21",
    "graymorph @ op=gradient size=41",
    "graymorph @ op=tophat radius=50",
    "graymorph @ op=close radius=100000",
    "graybackground @ radius=8",
    "graybackground @ radius=200",
    "graybackground @ method=paraboloid radius=900",
    "grayfilter @ threshold=99 ! graymask @",
    "grayfilter @ threshold=99 ! graymask @ op=clear-border",
    "grayfilter @ threshold=0 ! graymask @ scale=3",
    "graycrop @ video-direction=180",
    "graycrop @ region=3,1,150,111 video-direction=90l",
    "graycrop @ video-direction=90r",
    "graywarp @ angle=30",
    "graywarp @ camera=2000,2000,900,500 distortion=-0.3,0.1,0.001,0.002 border=replicate",
    "grayequalize @",
    "grayequalize @ tiles=1 bit-depth=8",
    "grayequalize @ method=plateau",
    "grayresize @ ! capsfilter caps=video/x-raw,width=1201",
};

TEST(frames_from_vga_to_4k) {
  static const int sizes[][2] = {{641, 479}, {1280, 720}, {1919, 1081}, {3840, 2160}};
  const int count = testing_real_gpu() ? G_N_ELEMENTS(sizes) : 1;
  const int shrink = testing_simulator() ? 4 : 1; /* its device is that much smaller */
  for (int size = 0; size < count; size++)
    for (size_t i = 0; i < G_N_ELEMENTS(elements); i++) {
      g_autoptr(Image) image = image_random(gray_formats[(size + i) % 3], sizes[size][0] / shrink,
                                            sizes[size][1] / shrink);
      g_autofree char *reference = on_cpu(elements[i]);
      g_autoptr(Image) expected = run_once(reference, image);
      assert_result(elements[i], image, expected);
    }
}
