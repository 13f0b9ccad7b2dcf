/* The measures of grayblobs, `select` and `continuous`, against sums over each region's pixels.
 * regionprops.py compares them with scikit-image. */
#include "tests/support/rig.h"

#include <math.h>

enum {
  AREA,
  X,
  Y,
  WIDTH,
  HEIGHT,
  CENTROID_X,
  CENTROID_Y,
  SUM,
  MEAN,
  SD,
  LEAST,
  MOST,
  MOST_X,
  MOST_Y,
  WEIGHTED_X,
  WEIGHTED_Y,
  MAJOR,
  MINOR,
  ECCENTRICITY,
  ANGLE,
  PERIMETER,
  CIRCULARITY,
  TOUCHES,
  COLUMNS
};

static const char *const names[COLUMNS] = {
    "area",         "x",     "y",          "width",       "height",        "centroid-x",
    "centroid-y",   "sum",   "mean",       "sd",          "min",           "max",
    "max-x",        "max-y", "weighted-x", "weighted-y",  "major",         "minor",
    "eccentricity", "angle", "perimeter",  "circularity", "touches-border"};

typedef struct {
  double is[COLUMNS];
  int label; /* from 1, in the order of first pixels */
} Row;

#define ROW(rows, i) (&g_array_index(rows, Row, i))

static GArray *no_rows(void) {
  return g_array_new(FALSE, TRUE, sizeof(Row));
}

/* The reference */

static bool has_label(const Image *labels, int x, int y, int label) {
  return x >= 0 && y >= 0 && x < labels->width && y < labels->height && AT(labels, x, y) == label;
}

static void add_ellipse(double *is, double xx, double xy, double yy) {
  const double gap = hypot((xx - yy) / 2, xy);
  is[MAJOR] = 4 * sqrt((xx + yy) / 2 + gap);
  is[MINOR] = 4 * sqrt(fmax((xx + yy) / 2 - gap, 0));
  is[ECCENTRICITY] = gap > 0 ? sqrt(2 * gap / ((xx + yy) / 2 + gap)) : 0;
  is[ANGLE] = atan2(2 * xy, xx - yy) * 90 / G_PI;
}

static Row measure(const Image *labels, const Image *levels, const int *pixels, int count) {
  const int label = labels->pixels[pixels[0]];
  long double sums[COLUMNS] = {};
  GstVideoRectangle box = {G_MAXINT, G_MAXINT};
  int darkest = pixels[0];
  int brightest = pixels[0];
  for (const int *at = pixels; at < pixels + count; at++) {
    const int x = *at % labels->width;
    const int y = *at / labels->width;
    const int level = levels->pixels[*at];
    box = (GstVideoRectangle){MIN(box.x, x), MIN(box.y, y), MAX(box.w, x + 1), MAX(box.h, y + 1)};
    darkest = level < levels->pixels[darkest] ? *at : darkest;
    if (level > levels->pixels[brightest] ||
        (level == levels->pixels[brightest] && *at < brightest))
      brightest = *at;
    sums[X] += x;
    sums[Y] += y;
    sums[SUM] += level;
    sums[WEIGHTED_X] += (double)level * x;
    sums[WEIGHTED_Y] += (double)level * y;
    for (int i = 0; i < 9; i++)
      sums[PERIMETER] +=
          !has_label(labels, x + i % 3 - 1, y + i / 3 - 1, label) * (i % 2 ? 1 : sqrt(0.5));
  }
  long double xx = 0, xy = 0, yy = 0, vv = 0; /* of whole numbers, so that symmetry is kept */
  for (const int *at = pixels; at < pixels + count; at++) {
    const int y = *at / labels->width;
    const long double dx = (long double)count * (*at % labels->width) - sums[X];
    const long double dy = (long double)count * y - sums[Y];
    const long double dv = levels->pixels[*at] - sums[SUM] / count;
    xx += dx * dx, xy += dx * dy, yy += dy * dy, vv += dv * dv;
  }
  const double perimeter = (double)sums[PERIMETER] * G_PI / 8;
  const int brightest_y = brightest / labels->width;
  Row row = {{count, box.x, box.y, box.w - box.x, box.h - box.y, (double)sums[X] / count,
              (double)sums[Y] / count, (double)sums[SUM], (double)sums[SUM] / count,
              sqrt((double)vv / count), levels->pixels[darkest], levels->pixels[brightest],
              brightest % labels->width, brightest_y, (double)(sums[WEIGHTED_X] / sums[SUM]),
              (double)(sums[WEIGHTED_Y] / sums[SUM]), [PERIMETER] = perimeter,
              4 * G_PI * count / perimeter / perimeter,
              !box.x || !box.y || box.w == labels->width || box.h == labels->height},
             label};
  const double cube = pow(count, 3);
  add_ellipse(row.is, (double)xx / cube, (double)xy / cube, (double)yy / cube);
  return row;
}

/* `labels` starts as zeros. */
static GArray *find(const Image *mask, const Image *levels, int connectivity, Image *labels) {
  GArray *rows = no_rows();
  g_autofree int *pixels = g_new(int, (size_t)mask->width * mask->height);
  for (int start = 0; start < mask->width * mask->height; start++) {
    if (!mask->pixels[start] || labels->pixels[start])
      continue;
    int count = 1;
    labels->pixels[pixels[0] = start] = (int)rows->len + 1;
    for (int next = 0; next < count; next++)
      for (int i = 0; i < 9; i++) {
        const int x = pixels[next] % mask->width + i % 3 - 1;
        const int y = pixels[next] / mask->width + i / 3 - 1;
        if ((connectivity == 8 || i % 2) && has_label(labels, x, y, 0) && AT(mask, x, y))
          labels->pixels[pixels[count++] = y * mask->width + x] = (int)rows->len + 1;
      }
    const Row row = measure(labels, levels, pixels, count);
    g_array_append_val(rows, row);
  }
  return rows;
}

static Image *blank(const Image *model) {
  return image_flat(model->format, model->width, model->height, 0);
}

static GArray *expected_of(const Image *mask, const Image *levels, int connectivity) {
  g_autoptr(Image) labels = blank(mask);
  return find(mask, levels, connectivity, labels);
}

static int by_label(const void *a, const void *b) {
  return ((const Row *)a)->label - ((const Row *)b)->label;
}

static int largest_first(const void *a, const void *b) {
  const int difference = (int)(((const Row *)b)->is[AREA] - ((const Row *)a)->is[AREA]);
  return difference ? difference : by_label(a, b);
}

/* Messages */

static double number_of(const GValue *value) {
  return G_VALUE_HOLDS_INT(value)     ? g_value_get_int(value)
         : G_VALUE_HOLDS_INT64(value) ? (double)g_value_get_int64(value)
                                      : g_value_get_double(value);
}

static GArray *rows_of(const GstStructure *report) {
  GArray *rows = no_rows();
  g_array_set_size(rows, gst_value_array_get_size(gst_structure_get_value(report, "area")));
  for (int column = 0; column < COLUMNS; column++) {
    const GValue *array = gst_structure_get_value(report, names[column]);
    for (guint i = 0; array && i < rows->len; i++) {
      ROW(rows, i)->is[column] = number_of(gst_value_array_get_value(array, i));
      ROW(rows, i)->label = (int)i + 1;
    }
  }
  return rows;
}

static bool agree(int column, double actual, double expected) {
  const double apart = column == ANGLE ? remainder(actual - expected, 180) : actual - expected;
  const double margin = column == MINOR ? 1e-4 : 1e-9 + 1e-12 * fabs(expected);
  return (fabs(apart) <= margin || (isnan(actual) && isnan(expected))) &&
         (column != ANGLE || (actual > -90 && actual <= 90));
}

/* The next message must count all of `expected`, and list the largest in the columns that it has.
 */
static void assert_report(Rig *rig, GArray *expected, guint most_listed) {
  g_autoptr(GstStructure) report = next_report(rig->bus, "grayblobs");
  g_autoptr(GArray) actual = rows_of(report);
  fail_unless_equals_int(field_of(report, "count"), expected->len);
  g_array_sort(expected, largest_first);
  g_array_set_size(expected, MIN(expected->len, most_listed));
  g_array_sort(expected, by_label);
  fail_unless_equals_int(actual->len, expected->len);
  for (int column = 0; column < COLUMNS; column++)
    for (guint i = 0; i < actual->len && gst_structure_has_field(report, names[column]); i++)
      if (!agree(column, ROW(actual, i)->is[column], ROW(expected, i)->is[column]))
        fail("region %u at %g,%g: %s is %.17g, not %.17g", i, ROW(actual, i)->is[X],
             ROW(actual, i)->is[Y], names[column], ROW(actual, i)->is[column],
             ROW(expected, i)->is[column]);
}

static void run(Rig *rig, const Image *image) {
  g_free(rig_run(rig, image, random_between(0, PACKINGS - 1)));
}

/* Noise, in patches of one pixel or more, around the density at which regions begin to span it. */
static Image *random_mask(int width, int height) {
  Image *image = image_random(random_format(), width, height);
  const int percent = random_between(5, 75);
  const int patch = random_between(0, 1) ? 1 : random_size(40);
  g_autoptr(Image) on = image_noise(GRAY8, width, height);
  EACH_PIXEL (image, x, y)
    AT(image, x, y) =
        AT(on, x / patch, y / patch) * 100 < percent * 256 ? MAX(AT(image, x, y), 1) : 0;
  return image;
}

#define ALL "measures=intensity+shape"

static void check_all(const Image *image, int connectivity, guint most_listed) {
  g_autoptr(Rig) rig = rig_new("grayblobs %s " ALL " connectivity=%d max-blobs=%u", any_device(),
                               connectivity, most_listed);
  g_autoptr(GArray) expected = expected_of(image, image, connectivity);
  run(rig, image);
  assert_report(rig, expected, most_listed);
}

/* Measures */

TEST(random_masks) {
  for (int i = 0; i < test_cases(60); i++) {
    g_autoptr(Image) image = i % 6 < 4
                                 ? random_mask(random_size(300), random_size(100))
                                 : random_mask(random_between(250, 530), random_between(60, 140));
    check_all(image, i % 2 ? 4 : 8, i % 5 ? 100000 : random_size(30) - 1);
  }
}

/* The mask is GRAY8 whatever is kept, and inverted, so that some regions have no weight. */
TEST(intensity_is_that_of_the_kept_frame) {
  for (int i = 0; i < test_cases(24); i++) {
    g_autoptr(Image) image = random_mask(random_size(300), random_size(80));
    g_autoptr(Image) mask = blank(image);
    const int level = i % 4 ? random_size(image_maximum(image)) - 1 : 0;
    EACH_PIXEL (image, x, y)
      AT(mask, x, y) = AT(image, x, y) <= level;
    g_autoptr(Rig) rig =
        rig_new("graykeep @ label=raw ! graythreshold @ threshold=%d invert=true ! capsfilter "
                "caps=video/x-raw,format=GRAY8 ! %s max-blobs=100000",
                level, i % 3 ? "grayblobs @" : "graykeep @ ! grayblobs @ with=raw");
    g_autoptr(GArray) expected = expected_of(mask, image, 8);
    run(rig, image);
    assert_report(rig, expected, 100000);
  }
}

static void assert_columns(const char *description, bool intensity, bool shape) {
  g_autoptr(Rig) rig = rig_new("%s", description);
  g_autoptr(Image) image = image_parse(GRAY8, "7 9 0 / 3 0 0");
  run(rig, image);
  g_autoptr(GstStructure) report = next_report(rig->bus, "grayblobs");
  for (int column = 0; column < COLUMNS; column++)
    fail_unless(gst_structure_has_field(report, names[column]) ==
                    (column < SUM || (column < MAJOR ? intensity : shape)),
                "%s: %s", description, names[column]);
}

TEST(the_settings_and_the_kept_frame_choose_the_columns) {
  assert_columns("grayblobs @", false, false);
  assert_columns("grayblobs @ measures=shape", false, true);
  assert_columns("grayblobs @ measures=intensity", true, false);
  assert_columns("grayblobs @ select=mean>1", true, false);
  assert_columns("grayblobs @ select=mean>1 measures=shape", false, true);
  assert_columns("graykeep @ ! grayblobs @", true, true);
  assert_columns("graykeep @ ! grayblobs @ measures=none", false, false);
}

/* scikit-image's issue 6815 had the wrong sign at exactly 45 degrees. */
TEST(lines_have_exact_angles) {
  static const struct {
    int dx, dy;
    double angle, major;
  } lines[] = {{1, 1, 45, 8}, {-1, 1, -45, 8}, {1, 0, 0, 4 * G_SQRT2}, {0, 1, 90, 4 * G_SQRT2}};
  for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
    g_autoptr(Image) image = image_flat(GRAY8, 300, 70, 0);
    for (int step = 0; step < 5; step++)
      AT(image, 255 + step * lines[i].dx, 61 + step * lines[i].dy) = 1;
    g_autoptr(Rig) rig = rig_new("grayblobs @ select=angle==%d,minor==0", (int)lines[i].angle);
    run(rig, image);
    g_autoptr(GstStructure) report = next_report(rig->bus, "grayblobs");
    g_autoptr(GArray) rows = rows_of(report);
    fail_unless_equals_int(rows->len, 1);
    const double *is = ROW(rows, 0)->is;
    fail_unless(is[ANGLE] == lines[i].angle && is[MINOR] == 0 && is[ECCENTRICITY] == 1);
    fail_unless(agree(MAJOR, is[MAJOR], lines[i].major));
  }
}

TEST(longest_sides) {
  for (int tall = 0; tall < 2; tall++) {
    g_autoptr(Image) image = image_flat(GRAY16_LE, tall ? 2 : 65536, tall ? 65536 : 3, 65535);
    check_all(image, 8, 1);
  }
}

/* Select */

typedef struct {
  int column;
  const char *sign;
  double limit;
} Term;

static bool meets(const Row *row, Term term) {
  const double value = row->is[term.column];
  return (value < term.limit && strpbrk(term.sign, "<!")) ||
         (value > term.limit && strpbrk(term.sign, ">!")) ||
         (value == term.limit && strchr(term.sign, '=') && *term.sign != '!');
}

/* The limit is one region's very value, so an error in its last bit would change the verdict. */
static Term random_term(const GArray *rows, int column, GString *text) {
  static const char *const signs[] = {"<", "<=", ">", ">=", "==", "!="};
  const double value = rows->len ? ROW(rows, random_between(0, (int)rows->len - 1))->is[column] : 0;
  const Term term = {column, signs[random_between(0, 5)], isnan(value) ? 0 : value};
  char digits[G_ASCII_DTOSTR_BUF_SIZE];
  g_string_append_printf(text, "%s%s%s,", names[column], term.sign,
                         g_ascii_dtostr(digits, sizeof digits, term.limit));
  return term;
}

static GArray *reported_of(const Image *image, int connectivity) {
  g_autoptr(Rig) rig =
      rig_new("grayblobs @ " ALL " connectivity=%d max-blobs=100000", connectivity);
  run(rig, image);
  g_autoptr(GstStructure) report = next_report(rig->bus, "grayblobs");
  return rows_of(report);
}

static void check_selected(Rig *rig, const Image *image, const Image *labels, GArray *passed,
                           guint most_listed) {
  g_autofree bool *passes = g_new0(bool, (size_t)image->width * image->height + 1);
  for (guint i = 0; i < passed->len; i++)
    passes[ROW(passed, i)->label] = true;
  g_autoptr(Image) expected = blank(image);
  EACH_PIXEL (image, x, y)
    AT(expected, x, y) = passes[AT(labels, x, y)] ? AT(image, x, y) : 0;
  g_autoptr(Image) output = rig_run(rig, image, random_between(0, PACKINGS - 1));
  assert_images_equal(output, expected, "the selected regions");
  assert_report(rig, passed, most_listed);
}

TEST(select_judges_the_numbers_that_are_reported) {
  for (int i = 0; i < test_cases(4 * COLUMNS); i++) {
    const int connectivity = i % 2 ? 4 : 8;
    const int least_area = i % 3 ? 0 : random_size(4);
    const guint most_listed = i % 4 ? 100000 : random_size(9) - 1;
    g_autoptr(Image) image = random_mask(i % 7 ? 5 + random_size(90) : 300, 5 + random_size(70));
    g_autoptr(Image) labels = blank(image);
    g_array_unref(find(image, image, connectivity, labels));
    g_autoptr(GArray) rows = reported_of(image, connectivity);
    g_autoptr(GString) text = g_string_new(NULL);
    const Term first = random_term(rows, i % COLUMNS, text);
    const Term second = i % 5 ? first : random_term(rows, random_between(0, COLUMNS - 1), text);
    g_autoptr(GArray) passed = no_rows();
    for (guint row = 0; row < rows->len; row++)
      if (meets(ROW(rows, row), first) && meets(ROW(rows, row), second) &&
          ROW(rows, row)->is[AREA] >= least_area)
        g_array_append_vals(passed, ROW(rows, row), 1);
    g_autoptr(Rig) rig = rig_new(
        "grayblobs %s output=selected select=\"%s\" connectivity=%d min-area=%d max-blobs=%u",
        any_device(), text->str, connectivity, least_area, most_listed);
    check_selected(rig, image, labels, passed, most_listed);
  }
}

/* Each real number of one region must be met exactly, in one verdict. */
TEST(select_finds_a_region_by_all_its_digits) {
  for (int i = 0; i < test_cases(60); i++) {
    g_autoptr(Image) image = random_mask(20 + random_size(60), 20 + random_size(40));
    AT(image, 9, 9) = 1;
    g_autoptr(GArray) rows = reported_of(image, 8);
    g_array_sort(rows, largest_first);
    g_array_set_size(rows, 1);
    g_autoptr(GString) text = g_string_new(NULL);
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    for (int column = 0; column < COLUMNS; column++)
      g_string_append_printf(text, "%s==%s,", names[column],
                             g_ascii_dtostr(digits, sizeof digits, ROW(rows, 0)->is[column]));
    g_autoptr(Rig) rig = rig_new("grayblobs @ select=\"%s\"", text->str);
    run(rig, image);
    assert_report(rig, rows, 1);
  }
}

/* A checkerboard has more regions than can be judged in one turn, or listed. */
TEST(select_sees_every_region) {
  g_autoptr(Image) image = image_noise(GRAY16_LE, 600, 420);
  EACH_PIXEL (image, x, y)
    AT(image, x, y) = (x + y) % 2 == 0 || (y > 410 && x % 9 == 0) ? AT(image, x, y) : 0;
  g_autoptr(Image) labels = blank(image);
  g_autoptr(GArray) rows = find(image, image, 4, labels);
  fail_unless(rows->len > 120000);
  g_autoptr(GArray) passed = no_rows();
  for (guint row = 0; row < rows->len; row++)
    if (ROW(rows, row)->is[MOST] > 30000)
      g_array_append_vals(passed, ROW(rows, row), 1);
  g_autoptr(Rig) rig = rig_new("grayblobs @ connectivity=4 output=selected select=max>30000");
  check_selected(rig, image, labels, passed, 1000);
}

TEST(the_selected_mask_goes_on_to_other_elements) {
  assert_text_result("graythreshold @ threshold=1 ! grayblobs @ min-area=2 output=selected ! "
                     "graymath @ op=invert",
                     GRAY8, "9 0 9 9 / 0 0 0 1", "255 255 0 0 / 255 255 255 255");
}

/* Continuous */

static void push_rows(Rig *rig, const Image *picture, int top, int height) {
  g_autoptr(Image) strip = image_flat(picture->format, picture->width, height, 0);
  EACH_PIXEL (strip, x, y)
    AT(strip, x, y) = AT(picture, x, top + y);
  run(rig, strip);
}

/* Those that are followed by a row from `top` to before `end`. */
static GArray *ending_in(const GArray *rows, int top, int end) {
  GArray *ending = no_rows();
  for (guint i = 0; i < rows->len; i++) {
    const double after = ROW(rows, i)->is[Y] + ROW(rows, i)->is[HEIGHT];
    if (after >= top && after < end)
      g_array_append_vals(ending, ROW(rows, i), 1);
  }
  return ending;
}

static void end_stream(Rig *rig) {
  fail_unless(gst_harness_push_event(rig->harness, gst_event_new_eos()));
}

static void check_strips(Rig *rig, const Image *picture, const GArray *rows, guint most_listed,
                         bool varies) {
  int height = random_size(picture->height);
  for (int top = 0; top < picture->height; top += height) {
    height = varies ? random_size(picture->height) : height;
    height = MIN(height, picture->height - top);
    push_rows(rig, picture, top, height);
    g_autoptr(GArray) ending = ending_in(rows, top, top + height);
    assert_report(rig, ending, most_listed);
  }
  end_stream(rig);
  g_autoptr(GArray) last = ending_in(rows, picture->height, G_MAXINT);
  if (last->len > 0)
    assert_report(rig, last, most_listed);
  fail_if(gst_bus_pop_filtered(rig->bus, GST_MESSAGE_ELEMENT), "there is a message too many");
}

TEST(strips_give_the_regions_of_the_whole_picture) {
  for (int i = 0; i < test_cases(70); i++) {
    const int connectivity = i % 2 ? 4 : 8;
    const guint most_listed = i % 5 ? 100000 : random_size(9) - 1;
    const bool filters = i % 3 == 0;
    g_autoptr(Image) picture = random_mask(i % 7 ? random_size(120) : 300, 8 + random_size(50));
    g_autoptr(GArray) rows = expected_of(picture, picture, connectivity);
    for (guint row = rows->len; filters && row-- > 0;) {
      const double *is = ROW(rows, row)->is;
      if (is[AREA] < 2 || is[AREA] > 400 || is[MOST_Y] < 5 || is[PERIMETER] < 5)
        g_array_remove_index(rows, row);
    }
    g_autoptr(Rig) rig =
        rig_new("grayblobs %s continuous=true %s connectivity=%d max-blobs=%u %s", any_device(),
                i % 11 ? ALL : "measures=none", connectivity, most_listed,
                filters ? "min-area=2 max-area=400 select=\"max-y>=5,perimeter>=5\"" : "");
    check_strips(rig, picture, rows, most_listed, i % 4 == 0);
  }
}

static void expect_one(Rig *rig, const char *frame, double area, double y) {
  g_autoptr(Image) image = frame ? image_parse(GRAY8, frame) : NULL;
  if (frame)
    run(rig, image);
  g_autoptr(GstStructure) report = next_report(rig->bus, "grayblobs");
  g_autoptr(GArray) rows = rows_of(report);
  fail_unless_equals_int(rows->len, area > 0);
  fail_unless(area == 0 || (ROW(rows, 0)->is[AREA] == area && ROW(rows, 0)->is[Y] == y));
}

TEST(a_flush_starts_afresh_and_a_new_width_ends_the_regions) {
  g_autoptr(Rig) rig = rig_new("grayblobs @ continuous=true");
  expect_one(rig, "0 0 0 / 0 1 1", 0, 0);
  rig_flush(rig);
  expect_one(rig, "0 1 0 / 0 0 0", 1, 0);
  expect_one(rig, "0 0 0 / 1 1 1", 0, 0);
  expect_one(rig, "1 1 / 1 1", 3, 3);
  g_autoptr(Image) never_sent = image_parse(GRAY8, "1");
  rig_set_caps(rig, never_sent);
  end_stream(rig);
  expect_one(rig, NULL, 4, 4);
}

TEST(a_measure_cannot_be_added_to_half_a_region) {
  g_autoptr(Rig) rig = rig_new("grayblobs @ continuous=true post-messages=false");
  g_autoptr(Image) image = image_parse(GRAY8, "1 1");
  run(rig, image);
  gst_util_set_object_arg(G_OBJECT(rig->element), "measures", "shape");
  run(rig, image);
  assert_message(rig->bus, GST_MESSAGE_WARNING, "cannot be added");
}

TEST(impossible_settings_are_named) {
  assert_refused("grayblobs @ select=roundness>1", "\"roundness\" is not a column");
  assert_refused("grayblobs @ select=area", "touches-border");
  assert_refused("grayblobs @ continuous=true output=selected", "output=selected cannot");
  assert_refused("grayblobs @ measures=8", "any of intensity, shape");
  assert_refused("grayblobs @ with=raw", "raw");
  assert_refused("graykeep @ ! grayblobs @ with=original measures=shape", "leaves out intensity");
  assert_refused("graykeep @ ! grayresize @ ! video/x-raw,width=3,height=3 ! grayblobs @", "3x3");
}
