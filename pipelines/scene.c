/* Usage: gray-scene NAME FILE.png
 * Draws the built-in scenes of the examples, the same on every run. */
#include <glib.h>
#include <math.h>
#include <png.h>
#include <stdio.h>

typedef struct {
  const char *name;
  int width, height, depth;
  double (*level)(int x, int y, GRand *random);
} Scene;

static double noise(GRand *random, double sigma) {
  return sigma * sqrt(-2 * log(1 - g_rand_double(random))) * cos(2 * G_PI * g_rand_double(random));
}

static double bump(double dx, double dy, double sigma) {
  return exp(-(dx * dx + dy * dy) / (2 * sigma * sigma));
}

/* 64 faint spots, on a background that varies six times as much as they stand out. */
static double spots(int x, int y, GRand *random) {
  const int cell = y / 64 * 8 + x / 64;
  const double spot = bump(x % 64 - (16 + cell * 13 % 32), y % 64 - (16 + cell * 23 % 32), 2);
  return 300 + 1500 * bump(x - 330, y - 200, 170) + 250 * spot + noise(random, 15);
}

/* Cells of several sizes under uneven light, over the whole 16-bit range. */
static double cells(int x, int y, GRand *random) {
  const int cell = y / 48 * 16 + x / 48;
  const double distance = hypot(x % 48 - (16 + cell * 7 % 17), y % 48 - (16 + cell * 11 % 19));
  const double body = cell * 5 % 7 < 2 ? 0 : 1 / (1 + exp(distance - (4 + cell * 3 % 8)));
  return 4000 + 36000 * bump(x - 520, y - 120, 230) + (12000 + cell % 5 * 2000) * body +
         noise(random, 350);
}

/* A warm pipe and a hot spot, in 1500 of the 65536 levels. */
static double thermal(int x, int y, GRand *random) {
  return 17000 + y + 500 * bump(0, y - 150 - 30 * sin(x / 40.0), 9) +
         1000 * bump(x - 230, y - 60, 14) + noise(random, 6);
}

/* A line sensor: each column has its own offset and gain, and the light falls 40% towards the ends.
 */
static double dark(int x, int y, GRand *random) {
  return 100 + x * 37 % 23;
}

static double flat(int x, int y, GRand *random) {
  const double off_centre = x / 8192.0 - 1;
  return dark(x, y, random) +
         3000 * (1 - 0.4 * off_centre * off_centre) * (1 + 0.02 * sin(x * x * 0.7));
}

/* Ten defects that are 10% darker than the web. */
static double scan(int x, int y, GRand *random) {
  const int top = 5 * (x / 1600) + 3;
  const gboolean defect = x < 16000 && x % 1600 >= 700 && x % 1600 < 712 && y >= top && y < top + 6;
  return dark(x, y, random) + (flat(x, y, random) - dark(x, y, random)) * (defect ? 0.72 : 0.8) +
         noise(random, 8);
}

/* Lines of made-up letters: 0 is ink. */
static double ink(int x, int y, GRand *random) {
  const unsigned letter = ((unsigned)(x / 10 + y / 20 * 97) * 2654435761U) >> 8;
  const int column = x % 10 / 2;
  const int row = y % 20 / 2;
  const gboolean inside =
      x >= 20 && x < 620 && y >= 20 && y < 380 && column < 4 && row < 5 && letter % 7 != 0;
  return inside && (column == 0 || letter >> (row * 4 + column) & 1) ? 0 : 255;
}

static double page(int x, int y, GRand *random) {
  return (70 + 165 * x / 640.0 + 15 * y / 400.0) * (ink(x, y, random) > 0 ? 1 : 0.3) +
         noise(random, 2);
}

static const Scene scenes[] = {
    {"thermal", 320, 240, 16, thermal}, {"dark", 16384, 1, 16, dark},
    {"flat", 16384, 1, 16, flat},       {"scan", 16384, 64, 16, scan},
    {"ink", 640, 400, 8, ink},          {"page", 640, 400, 8, page},
    {"cells", 768, 432, 16, cells},     {"spots", 512, 512, 16, spots},
};

static int draw(const Scene *scene, const char *file) {
  const gsize count = (gsize)scene->width * scene->height;
  g_autofree void *pixels = g_malloc(count * scene->depth / 8);
  g_autoptr(GRand) random = g_rand_new_with_seed(1);
  for (gsize i = 0; i < count; i++) {
    const double level =
        rint(scene->level((int)(i % scene->width), (int)(i / scene->width), random));
    if (scene->depth == 8)
      ((guint8 *)pixels)[i] = (guint8)CLAMP(level, 0, 255);
    else
      ((guint16 *)pixels)[i] = (guint16)CLAMP(level, 0, 65535);
  }
  png_image image = {.version = PNG_IMAGE_VERSION,
                     .width = scene->width,
                     .height = scene->height,
                     .format = scene->depth == 8 ? PNG_FORMAT_GRAY : PNG_FORMAT_LINEAR_Y};
  if (png_image_write_to_file(&image, file, 0, pixels, 0, NULL))
    return 0;
  g_printerr("%s: %s\n", file, image.message);
  return 1;
}

int main(int argc, char **argv) {
  for (gsize i = 0; argc == 3 && i < G_N_ELEMENTS(scenes); i++)
    if (g_str_equal(argv[1], scenes[i].name))
      return draw(&scenes[i], argv[2]);
  g_printerr("usage: gray-scene NAME FILE.png\n");
  return 2;
}
