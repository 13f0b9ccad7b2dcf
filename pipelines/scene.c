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

static const Scene scenes[] = {
    {"cells", 768, 432, 16, cells},
    {"spots", 512, 512, 16, spots},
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
