/* Results on buffers, as an application reads them, and an element's file. */
#include "tests/support/rig.h"

#include <glib/gstdio.h>
#include <gst/gray/gray.h>
#include <unistd.h>

/* A square of that side at (8, 4). */
static Image *square(int side) {
  Image *image = image_flat(GRAY8, 64, 32, 0);
  EACH_PIXEL (image, x, y)
    AT(image, x, y) = x >= 8 && x < 8 + side && y >= 4 && y < 4 + side ? 255 : 0;
  return image;
}

static GstFlowReturn push_square(Rig *rig, int side) {
  g_autoptr(Image) image = square(side);
  return rig_push(rig, image, PACK_DEFAULT);
}

static GstBuffer *run_square(Rig *rig, int side) {
  fail_unless_equals_int(push_square(rig, side), GST_FLOW_OK);
  return gst_harness_pull(rig->harness);
}

static GstGrayResults results_of(GstBuffer *buffer, const char *element) {
  GstGrayResults results;
  g_autoptr(GError) error = NULL;
  fail_unless(gst_gray_buffer_get_results(buffer, element, &results, &error), "%s",
              error ? error->message : "");
  return results;
}

static int first_integer(const GstGrayResults *results, const char *column) {
  const gint32 *values = gst_gray_results_get_values(results, column, GST_GRAY_COLUMN_INT32, NULL);
  fail_unless(values && results->rows > 0, "no %s", column);
  return *values;
}

static bool lists_column(const GstGrayResults *results, const char *wanted) {
  const char *name = NULL;
  for (guint i = 0; (name = gst_gray_results_get_column(results, i, NULL, NULL)); i++)
    if (g_str_equal(name, wanted))
      return true;
  return false;
}

#define assert_refusal(call, text)                                                                 \
  do {                                                                                             \
    g_autoptr(GError) error = NULL;                                                                \
    fail_unless(!(call) && error && strstr(error->message, text), "expected '%s'", text);          \
  } while (0)

TEST(each_buffer_keeps_its_own_table_and_outlives_the_element) {
  enum { FRAMES = 24 };
  GstBuffer *held[FRAMES];
  Rig *rig = rig_new("grayblobs @ post-messages=false ! graysmooth @ ! grayfilter @");
  for (int i = 0; i < FRAMES; i++) {
    gst_buffer_unref(run_square(rig, 25));
    g_autoptr(GstBuffer) buffer = run_square(rig, i);
    held[i] = gst_buffer_copy(buffer);
  }
  rig_free(rig);
  for (int i = 0; i < FRAMES; i++) {
    const GstGrayResults results = results_of(held[i], NULL);
    fail_unless(results.frame == 2 * (guint64)i + 1 && results.width == 64 && results.height == 32);
    fail_unless(results.rows == (i > 0) && results.count == results.rows);
    const double *x =
        gst_gray_results_get_values(&results, "centroid-x", GST_GRAY_COLUMN_DOUBLE, NULL);
    fail_unless(x && (i == 0 || (*x == 7.5 + i / 2.0 && first_integer(&results, "area") == i * i)));
    gst_buffer_unref(held[i]);
  }
}

TEST(tables_are_found_by_name_or_kind) {
  g_autoptr(Rig) rig =
      rig_new("grayalign @ correct=false post-messages=false ! grayblobs @ name=first "
              "post-messages=false ! "
              "graymorph @ op=erode size=3 ! grayblobs @ name=second post-messages=false");
  g_autoptr(GstBuffer) buffer = run_square(rig, 10);
  const GstGrayResults first = results_of(buffer, "first");
  const GstGrayResults last = results_of(buffer, "grayblobs");
  const GstGrayResults drift = results_of(buffer, "grayalign");
  fail_unless(first_integer(&first, "area") == 100 && first_integer(&last, "area") == 64);
  fail_unless_equals_string(results_of(buffer, NULL).element, "second");
  fail_unless_equals_string(gst_gray_results_get_text(&drift, "status", 0, NULL), "ok");

  GstGrayResults none;
  gsize length = 0;
  assert_refusal(gst_gray_buffer_get_results(buffer, "third", &none, &error), "first, second");
  assert_refusal(gst_gray_results_get_values(&last, "aera", GST_GRAY_COLUMN_INT32, &error),
                 "\"aera\" of second does not exist");
  assert_refusal(gst_gray_results_get_values(&last, "area", GST_GRAY_COLUMN_DOUBLE, &error),
                 "INT32");
  assert_refusal(
      gst_gray_results_get_array(&last, "area", GST_GRAY_COLUMN_INT32, 0, &length, &error),
      "one value");
  assert_refusal(gst_gray_results_get_text(&drift, "status", 1, &error), "no such row");
  g_autoptr(GstBuffer) plain = gst_buffer_new();
  assert_refusal(gst_gray_buffer_get_results(plain, NULL, &none, &error), "no results");
}

#define BLOBS "grayblobs @ post-messages=false"
#define ALIGN "grayalign @ post-messages=false"
#define TO_WIDTH(width) " ! capsfilter caps=video/x-raw,width=" #width ",height=32"

TEST(positions_last_only_while_they_are_true) {
  static const struct {
    const char *chain;
    bool has_positions;
  } cases[] = {
      {BLOBS " ! queue ! graysmooth @ ! graykeep @ ! identity", true},
      {BLOBS " ! grayresize @" TO_WIDTH(64), true},
      {BLOBS " ! grayresize @" TO_WIDTH(32), false},
      {BLOBS " ! graysmooth @ ! grayresize @" TO_WIDTH(32) " ! graysmooth @", false},
      {BLOBS " ! videoscale" TO_WIDTH(32), false},
      {BLOBS " ! " ALIGN, false},
      {BLOBS " ! " ALIGN " correct=false", true},
      {ALIGN " ! " BLOBS, true},
      {"graykeep @ ! graysmooth @ ! graythreshold @ ! " BLOBS " ! grayrecall @", true},
      {"graykeep @ ! " BLOBS " ! grayresize @" TO_WIDTH(32) " ! grayrecall @", true},
      {"graykeep @ ! grayresize @" TO_WIDTH(32) " ! " BLOBS " measures=shape ! grayrecall @",
       false},
      {"graykeep @ ! " ALIGN " ! " BLOBS " measures=shape ! grayrecall @", false},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(Rig) rig = rig_new("%s", cases[i].chain);
    g_autoptr(GstBuffer) buffer = run_square(rig, 12);
    const GstGrayResults results = results_of(buffer, "grayblobs");
    fail_unless(results.count == 1 && first_integer(&results, "area") > 0);
    fail_unless(lists_column(&results, "centroid-y") == cases[i].has_positions, "%s",
                cases[i].chain);
    fail_unless(!cases[i].has_positions || first_integer(&results, "x") == 8);
    if (!cases[i].has_positions)
      assert_refusal(gst_gray_results_get_values(&results, "x", GST_GRAY_COLUMN_INT32, &error),
                     "moved or resized");
  }
}

TEST(a_row_has_its_own_array) {
  g_autoptr(Rig) rig =
      rig_new("graystats @ post-messages=false histogram=true regions=\"0,0,8,4;8,4,10,10\"");
  for (int side = 1; side <= 3; side++) {
    g_autoptr(GstBuffer) buffer = run_square(rig, side);
    const GstGrayResults results = results_of(buffer, NULL);
    gsize length = 0;
    const gint32 *counts =
        gst_gray_results_get_array(&results, "histogram", GST_GRAY_COLUMN_INT32, 1, &length, NULL);
    fail_unless(counts && length == 256 && counts[255] == side * side);
    fail_if(lists_column(&results, "profile-x"));
  }
}

TEST(messages_count_frames_from_the_start) {
  g_autoptr(Rig) rig = rig_new("graythreshold @ post-messages=true ! grayblobs @");
  for (guint64 i = 0; i < 6; i++) {
    if (i % 2 == 0)
      gst_buffer_unref(run_square(rig, 5));
    GstStructure *fields = next_report(rig->bus, i % 2 ? "grayblobs" : "graythreshold");
    guint64 frame = 0;
    fail_unless(gst_structure_get_uint64(fields, "frame", &frame) && frame == i / 2);
    gst_structure_free(fields);
  }
}

/* Files */

typedef struct {
  char *folder, *first, *second;
} Paths;

static Paths paths_new(void) {
  char *folder = g_dir_make_tmp(NULL, NULL);
  return (Paths){folder, g_build_filename(folder, "first.jsonl", NULL),
                 g_build_filename(folder, "second.jsonl", NULL)};
}

static void paths_clear(Paths *paths) {
  char *all[] = {paths->first, paths->second, paths->folder};
  for (size_t i = 0; i < G_N_ELEMENTS(all); i++) {
    g_remove(all[i]);
    g_free(all[i]);
  }
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Paths, paths_clear)

static void assert_frames(const char *path, int first, int count) {
  g_autofree char *text = NULL;
  fail_unless(g_file_get_contents(path, &text, NULL, NULL));
  g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
  fail_unless_equals_int((int)g_strv_length(lines), count + 1);
  for (int i = 0; i < count; i++) {
    g_autofree char *start = g_strdup_printf("{\"frame\":%d,", first + i);
    fail_unless(g_str_has_prefix(lines[i], start) && g_str_has_suffix(lines[i], "}"));
  }
}

#define SOURCE(frames)                                                                             \
  "videotestsrc num-buffers=" #frames " ! video/x-raw,format=GRAY8,width=64,height=32 ! "

TEST(a_restart_needs_overwrite) {
  g_auto(Paths) paths = paths_new();
  g_autoptr(GstElement) pipeline =
      pipeline_new(SOURCE(3) BLOBS " name=blobs location=%s ! fakesink", paths.first);
  gst_element_set_state(pipeline, GST_STATE_READY);
  fail_if(g_file_test(paths.first, G_FILE_TEST_EXISTS));
  assert_pipeline_ends(pipeline);
  assert_pipeline_fails(pipeline, "already exists");
  assert_frames(paths.first, 0, 3);
  g_object_set(element_named(pipeline, "blobs"), "overwrite", TRUE, NULL);
  assert_pipeline_ends(pipeline);
  assert_frames(paths.first, 0, 3);
}

TEST(two_elements_cannot_share_a_file) {
  g_auto(Paths) paths = paths_new();
  g_autoptr(GstElement) pipeline =
      pipeline_new(SOURCE(1) BLOBS " location=%s overwrite=true ! queue ! " ALIGN
                                   " location=%s/./first.jsonl overwrite=true ! fakesink",
                   paths.first, paths.folder);
  assert_pipeline_fails(pipeline, "being written by another");
  assert_frames(paths.first, 0, 1);
}

TEST(the_location_can_change_while_playing) {
  g_auto(Paths) paths = paths_new();
  g_autoptr(Rig) rig = rig_new(BLOBS " location=%s", paths.first);
  const char *locations[] = {paths.second, paths.first, "results.txt", NULL};
  const char *warnings[] = {NULL, "already exists", "must end in", NULL};
  gst_buffer_unref(run_square(rig, 5));
  for (size_t i = 0; i < G_N_ELEMENTS(locations); i++) {
    g_object_set(rig->element, "location", locations[i], NULL);
    gst_buffer_unref(run_square(rig, 5));
    if (warnings[i])
      assert_message(rig->bus, GST_MESSAGE_WARNING, warnings[i]);
    assert_no_message(rig->bus);
    rig_flush(rig);
  }
  assert_frames(paths.first, 0, 1);
  assert_frames(paths.second, 1, 3);
}

TEST(the_last_rows_reach_the_file_and_the_bus) {
  g_auto(Paths) paths = paths_new();
  g_autoptr(Rig) rig = rig_new("grayblobs @ continuous=true location=%s", paths.first);
  gst_buffer_unref(run_square(rig, 40));
  gst_harness_push_event(rig->harness, gst_event_new_eos());
  for (int count = 0; count < 2; count++) {
    GstStructure *fields = next_report(rig->bus, "grayblobs");
    fail_unless_equals_int(field_of(fields, "count"), count);
    gst_structure_free(fields);
  }
  assert_frames(paths.first, 0, 2);
}

TEST(a_full_disk_is_an_error) {
  g_auto(Paths) paths = paths_new();
  fail_unless(symlink("/dev/full", paths.first) == 0);
  g_autoptr(GstElement) pipeline =
      pipeline_new(SOURCE(3) BLOBS " location=%s ! fakesink", paths.first);
  assert_pipeline_fails(pipeline, g_strerror(ENOSPC));
}

/* A pipe stands for the slow disk. The frames are more than it holds. */
TEST(a_slow_disk_loses_nothing_and_lets_the_pipeline_stop) {
  g_auto(Paths) paths = paths_new();
  fail_unless(mkfifo(paths.first, 0600) == 0);
  g_autoptr(GstElement) pipeline =
      pipeline_new(SOURCE(-1) BLOBS " name=blobs location=%s ! fakesink", paths.first);
  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  FILE *pipe = fopen(paths.first, "re");
  fail_unless(pipe);
  for (int frame = 0; frame < 500; frame++) {
    char line[8192];
    g_usleep(frame % 250 ? 0 : 30000);
    g_autofree char *start = g_strdup_printf("{\"frame\":%d,", frame);
    fail_unless(fgets(line, sizeof line, pipe) && g_str_has_prefix(line, start));
  }
  g_usleep(100000);
  fail_unless(gst_element_set_state(pipeline, GST_STATE_NULL) == GST_STATE_CHANGE_SUCCESS);
  fclose(pipe);
}
