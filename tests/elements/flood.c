/* graymorph op=domes and graymask op=split, against sweeps and Kruskal's algorithm. */
#include "tests/support/direct.h"

#include <math.h>

static const int dxs[] = {0, -1, 1, 0, -1, 1, -1, 1};
static const int dys[] = {-1, 0, 0, 1, -1, -1, 1, 1};

/* A neighbour's index, or -1. */
static int beside(const Image *image, int at, int way) {
  const int x = at % image->width + dxs[way];
  const int y = at / image->width + dys[way];
  return x >= 0 && x < image->width && y >= 0 && y < image->height ? y * image->width + x : -1;
}

static int level_beside(const Image *image, int at, int way) {
  const int other = beside(image, at, way);
  return other < 0 ? 0 : image->pixels[other];
}

static int area_of(const Image *image) {
  return image->width * image->height;
}

static Image *naive_domes(const Image *image, int height) {
  Image *result = image_like(image);
  EACH_PIXEL (image, x, y)
    AT(result, x, y) = MAX(AT(image, x, y) - height, 0);
  for (bool changed = true, back = false; changed; back = !back) {
    changed = false;
    for (int i = 0; i < area_of(image); i++) {
      const int at = back ? area_of(image) - 1 - i : i;
      for (int way = 0; way < 8; way++) {
        const int level = MIN(level_beside(result, at, way), image->pixels[at]);
        changed |= level > result->pixels[at];
        result->pixels[at] = MAX(result->pixels[at], level);
      }
    }
  }
  EACH_PIXEL (image, x, y)
    AT(result, x, y) = AT(image, x, y) - AT(result, x, y);
  return result;
}

static void assert_domes(const Image *image, int height, const Image *expected) {
  g_autofree char *description =
      g_strdup_printf("graymorph %s op=domes height=%d", any_device(), height);
  assert_pixels(description, image, expected);
}

TEST(domes_match_the_reference) {
  for (int i = 0; i < test_cases(testing_simulator() ? 60 : 300); i++) {
    g_autoptr(Image) image = image_random(random_format(), random_size(200), random_size(120));
    const int step = random_between(0, 1) ? 1 : image_maximum(image) / random_between(2, 9);
    EACH_PIXEL (image, x, y)
      AT(image, x, y) -= AT(image, x, y) % step;
    const int height = random_between(0, 1) ? random_size(image_maximum(image) + 1) - 1
                                            : random_between(0, image_maximum(image));
    g_autoptr(Image) expected = naive_domes(image, height);
    assert_domes(image, height, expected);
  }
}

TEST(domes_by_example) {
  assert_text_pixels("graymorph @ height=3", GRAY8, "1 9 7 4 6 4 4", "0 3 1 0 2 0 0");
  assert_text_pixels("graymorph @ op=domes", GRAY16_BE, "900 900 / 900 900", "20 20 / 20 20");
  assert_text_pixels("graymorph @ height=300", GRAY8, "0 255 7", "0 255 7");
  assert_text_pixels("graymorph @ height=2", GRAY8, "9 0 0 / 0 5 0 / 0 0 5",
                     "2 0 0 / 0 0 0 / 0 0 0");
}

/* The pixels of a spiral one pixel wide, from the outside in. */
static GArray *spiral_in(const Image *image) {
  GArray *path = g_array_new(false, false, sizeof(int));
  int across = image->width - 1;
  int down = image->height - 1;
  for (int turn = 0, at = 0; (turn % 2 ? down : across) > 1; turn++) {
    const int step = (turn % 2 ? image->width : 1) * (turn % 4 < 2 ? 1 : -1);
    for (int i = 0; i < (turn % 2 ? down : across); i++, at += step)
      g_array_append_val(path, at);
    *(turn % 2 ? &down : &across) -= turn ? 2 : 0;
  }
  return path;
}

/* Along a level path, a ramp, or a ramp of bumps that makes one long chain of basins. */
TEST(a_flood_runs_the_length_of_a_spiral) {
  for (int kind = 0; kind < 3; kind++) {
    const int side = testing_simulator() ? 150 : 700;
    g_autoptr(Image) image = image_flat(GRAY16_LE, side, side - 9, 0);
    g_autoptr(Image) expected = image_like(image);
    g_autoptr(GArray) path = spiral_in(image);
    for (guint i = 0; i < path->len; i++)
      image->pixels[g_array_index(path, int, i)] =
          100 + (kind ? (int)i / 8 * 2 : 0) + (kind == 2 && i % 8 == 3);
    const int last = g_array_index(path, int, path->len - 1);
    image->pixels[last] = 65535;
    EACH_PIXEL (image, x, y)
      AT(expected, x, y) = y * side + x == last ? 50 : 0;
    g_autoptr(Image) swept = kind == 2 ? naive_domes(image, 50) : NULL;
    assert_domes(image, 50, swept ? swept : expected);
  }
}

/* Passes that fall as a ruler's marks rise join only two groups at a time. */
TEST(the_most_rounds) {
  for (int i = 0; i < 4; i++) {
    const int length = (testing_simulator() ? 1024 : 65536) - i / 2;
    g_autoptr(Image) image = image_flat(GRAY8, i % 2 ? 1 : length, i % 2 ? length : 1, 200);
    for (int at = 1; at < length; at += 2)
      image->pixels[at] = 100 - __builtin_ctz((unsigned)at + 1);
    image->pixels[0] = 255;
    g_autoptr(Image) expected = naive_domes(image, 190);
    assert_domes(image, 190, expected);
  }
}

TEST(a_shape_is_not_ignored_in_silence) {
  static const char *const settings[] = {"size=5",     "radius=9",     "mask=11",
                                         "shape=disk", "iterations=2", "border=zero"};
  g_autoptr(Image) image = image_random(GRAY8, 9, 9);
  g_autoptr(Image) expected = naive_domes(image, 20);
  for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
    g_autoptr(Rig) rig = rig_new("graymorph @ op=domes %s", settings[i]);
    g_autoptr(Image) result = rig_run(rig, image, PACK_DEFAULT);
    assert_images_equal(result, expected, settings[i]);
    g_autofree char *text = g_strdup_printf("%.*s has no effect with op=domes",
                                            (int)strcspn(settings[i], "="), settings[i]);
    assert_message(rig->bus, GST_MESSAGE_WARNING, text);
  }
}

/* Split */

static Image *naive_squares(const Image *mask) {
  g_autoptr(Image) columns = image_like(mask);
  Image *squares = image_like(mask);
  EACH_PIXEL (mask, x, y) {
    AT(columns, x, y) = 1 << 30;
    for (int row = 0; row < mask->height; row++)
      if (!AT(mask, x, row))
        AT(columns, x, y) = MIN(AT(columns, x, y), (row - y) * (row - y));
  }
  EACH_PIXEL (mask, x, y) {
    AT(squares, x, y) = 1 << 30;
    for (int i = 0; i < mask->width; i++)
      AT(squares, x, y) = MIN(AT(squares, x, y), AT(columns, i, y) + (i - x) * (i - x));
  }
  return squares;
}

enum { UNREACHED = 1 << 20 };

/* The fewest steps to each flat pixel, and 0 for the others. */
static Image *naive_steps(const Image *levels) {
  Image *steps = image_like(levels);
  for (int at = 0; at < area_of(levels); at++) {
    steps->pixels[at] = UNREACHED;
    for (int way = 0; way < 8; way++)
      if (level_beside(levels, at, way) > levels->pixels[at])
        steps->pixels[at] = 0;
  }
  for (int i = 0; i < 8 * area_of(levels); i++) {
    const int level = levels->pixels[i / 8];
    if (!level || steps->pixels[i / 8])
      continue;
    for (int at = i / 8, way = i % 8, count = 1;
         count <= 1024 && level_beside(levels, at, way) == level; count++) {
      const int from = at;
      at = beside(levels, at, way);
      if (!steps->pixels[at])
        break;
      steps->pixels[at] = MIN(steps->pixels[at], count);
      int turns = 0;
      int turn = way;
      for (int other = 0; other < 8; other++)
        if (level_beside(levels, at, other) == level && beside(levels, at, other) != from) {
          turns++;
          turn = other;
        }
      way = turns == 1 ? turn : way;
    }
  }
  return steps;
}

static int uphill(const Image *levels, const Image *steps, int at) {
  int best = at;
  int steepest = 0;
  for (int way = 0; way < 8; way++) {
    const int slope =
        MAX(level_beside(levels, at, way) - levels->pixels[at], 0) * (way < 4 ? 7 : 5);
    if (slope > steepest) {
      steepest = slope;
      best = beside(levels, at, way);
    }
  }
  for (int way = 0; way < 8 && !steepest; way++) {
    const int other = beside(levels, at, way);
    if (level_beside(levels, at, way) == levels->pixels[at] &&
        (steps->pixels[other] < steps->pixels[best] ||
         (best == at && steps->pixels[other] == steps->pixels[at] && other < at)))
      best = other;
  }
  return best;
}

typedef struct {
  int level, way, at;
} Edge;

static int highest_first(const void *first, const void *second) {
  const Edge *a = first;
  const Edge *b = second;
  if (a->level != b->level)
    return b->level - a->level;
  if (a->way / 4 != b->way / 4)
    return a->way - b->way;
  return a->at != b->at ? a->at - b->at : a->way - b->way;
}

static int peak_of(const Image *parents, int at) {
  while (parents->pixels[at] != at)
    at = parents->pixels[at];
  return at;
}

static bool is_higher(const Image *levels, int a, int b) {
  return levels->pixels[a] != levels->pixels[b] ? levels->pixels[a] > levels->pixels[b] : a < b;
}

static Image *naive_split(const Image *mask, float prominence) {
  g_autoptr(Image) levels = naive_squares(mask);
  g_autoptr(Image) steps = naive_steps(levels);
  g_autoptr(Image) parents = image_like(mask);
  g_autoptr(GArray) edges = g_array_new(false, false, sizeof(Edge));
  for (int at = 0; at < area_of(mask); at++) {
    parents->pixels[at] = mask->pixels[at] ? uphill(levels, steps, at) : at;
    for (int way = 0; way < 8; way++) {
      const Edge edge = {MIN(levels->pixels[at], level_beside(levels, at, way)), way, at};
      if (edge.level && beside(mask, at, way) > at)
        g_array_append_val(edges, edge);
    }
  }
  g_array_sort(edges, highest_first);
  for (guint i = 0; i < edges->len; i++) {
    const Edge edge = g_array_index(edges, Edge, i);
    const int a = peak_of(parents, edge.at);
    const int b = peak_of(parents, beside(mask, edge.at, edge.way));
    const int lower = is_higher(levels, a, b) ? b : a;
    const int top = levels->pixels[lower];
    if (top == edge.level || sqrtf((float)top) - sqrtf((float)edge.level) < prominence)
      parents->pixels[lower] = a + b - lower;
  }
  Image *result = image_like(mask);
  for (int at = 0; at < area_of(mask); at++) {
    result->pixels[at] = mask->pixels[at] ? image_maximum(mask) : 0;
    for (int way = 0; way < 8; way++)
      if (level_beside(mask, at, way) &&
          is_higher(levels, peak_of(parents, at), peak_of(parents, beside(mask, at, way))))
        result->pixels[at] = 0;
  }
  return result;
}

/* Discs, bars and thin lines, or their inverse, with some pixels knocked out. */
static Image *random_mask(int width, int height) {
  Image *mask = image_flat(random_format(), width, height, 0);
  for (int shapes = random_size(40); shapes > 0; shapes--) {
    const int cx = random_between(0, width - 1);
    const int cy = random_between(0, height - 1);
    const int a = random_size(25);
    const int b = random_size(25);
    const int kind = random_between(0, 3);
    const int level = random_between(1, image_maximum(mask));
    EACH_PIXEL (mask, x, y)
      if (kind < 2    ? hypot(x - cx, y - cy) < a
          : kind == 2 ? ABS(x - cx) < a && ABS(y - cy) < b
                      : y - cy == (x - cx) * (a - b) / (a + b))
        AT(mask, x, y) = level;
  }
  const bool inverse = random_between(0, 4) == 0;
  const int rarity = random_between(0, 1) ? random_size(200) : 0;
  EACH_PIXEL (mask, x, y)
    if (rarity && random_between(0, rarity) == 0)
      AT(mask, x, y) = 0;
    else if (inverse)
      AT(mask, x, y) = !AT(mask, x, y);
  return mask;
}

TEST(split_matches_the_reference) {
  for (int i = 0; i < test_cases(testing_simulator() ? 50 : 250); i++) {
    g_autoptr(Image) mask = i % 4 ? random_mask(random_between(20, 130), random_between(20, 90))
                                  : random_mask(random_size(200), random_size(100));
    const int quarters = random_size(12) - 1;
    g_autofree char *description = g_strdup_printf("graymask %s prominence=%d.%02d", any_device(),
                                                   quarters / 4, quarters % 4 * 25);
    g_autoptr(Image) expected = naive_split(mask, (float)quarters / 4);
    assert_pixels(description, mask, expected);
  }
}

/* https://github.com/scikit-image/scikit-image/issues/803: one label flooded a whole plateau. */
TEST(a_level_neck_is_cut_across_its_middle) {
  for (int i = 0; i < test_cases(16); i++) {
    const int length = 2 * random_size(i % 8 ? 60 : 1000);
    const int thickness = random_between(1, 8);
    const bool upright = i % 2;
    g_autoptr(Image) mask =
        image_flat(GRAY8, upright ? 19 : length + 38, upright ? length + 38 : 19, 0);
    g_autoptr(Image) expected = image_like(mask);
    EACH_PIXEL (mask, x, y) {
      const int along = upright ? y : x;
      const int across = (upright ? x : y) - 9;
      const bool in_neck = along > 9 && along < length + 28 && across >= -thickness / 2 &&
                           across < thickness - thickness / 2;
      const bool on = in_neck || hypot(MIN(along, length + 37 - along) - 9, across) < 8.5;
      AT(mask, x, y) = on;
      AT(expected, x, y) = on && along != length / 2 + 18 ? 255 : 0;
    }
    assert_pixels("graymask @ op=split", mask, expected);
  }
}

TEST(what_has_one_peak_is_not_split) {
  for (int kind = 0; kind < 4; kind++) {
    const int side = testing_simulator() ? 100 : 500;
    g_autoptr(Image) mask = image_flat(GRAY8, side, side + 7, kind == 1 ? 255 : 0);
    g_autoptr(GArray) path = spiral_in(mask);
    for (guint i = 0; i < path->len && kind == 2; i++)
      mask->pixels[g_array_index(path, int, i)] = 255;
    EACH_PIXEL (mask, x, y)
      AT(mask, x, y) |= kind == 3 && (x + y) % 2 ? 255 : 0;
    assert_pixels("graymask @ op=split", mask, mask);
  }
}

TEST(longest_sides) {
  for (int i = 0; i < 2; i++) {
    g_autoptr(Image) mask = image_flat(GRAY8, i ? 1 : 65536, i ? 65536 : 1, 255);
    for (int at = 0; at < 30000; at += random_size(900))
      mask->pixels[at] = 0;
    assert_pixels("graymask @ op=split", mask, mask);
  }
}

TEST(a_split_is_white_at_either_depth) {
  assert_text_pixels("graymask @ prominence=1 bit-depth=12", GRAY16_BE, "0 1 1 1 0",
                     "0 4095 4095 4095 0");
  g_autoptr(Image) mask = image_parse(GRAY16_LE, "0 256 256 0");
  g_autoptr(Image) expected = image_parse(GRAY8, "0 255 255 0");
  assert_pixels("graymask @ op=split ! capsfilter caps=video/x-raw,format=GRAY8", mask, expected);
}

/* Large enough for several threads, and for more basins than a GPU has threads. */
TEST(large_frames_match_one_cpu_thread) {
  for (int i = 0; i < 4 && !testing_simulator(); i++) {
    const int scale = testing_real_gpu() ? 4 : 1;
    g_autoptr(Image) image = image_noise(random_format(), 900 * scale + i, 500 * scale + i);
    EACH_PIXEL (image, x, y)
      AT(image, x, y) *= i < 2 || random_between(0, i == 2 ? 9 : 900);
    g_autofree char *element =
        i < 2 ? g_strdup_printf("graymorph height=%d", image_maximum(image) / (i ? 2 : 12))
              : g_strdup("graymask op=split");
    g_autofree char *alone = g_strconcat(element, " backend=cpu n-threads=1", NULL);
    g_autofree char *tested = g_strconcat(element, " @ n-threads=7", NULL);
    g_autoptr(Image) expected = run_core(alone, image);
    assert_pixels(tested, image, expected);
  }
}
