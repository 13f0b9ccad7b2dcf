/* libFuzzer's entry for what users type (masks, matrices, regions, conditions, rates, names) and
 * for their PNG, TIFF and .lut files. */
#include "core/condition.h"
#include "io/listing.h"
#include "io/lut.h"
#include "io/numbered.h"
#include "io/numbers.h"
#include "io/picture.h"
#include "io/playlist.h"
#include "io/region.h"
#include "io/stamp.h"
#include "ops/morph/shape.h"

#include <glib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

static bool is_accepted(bool parsed, const GrayError *error) {
  g_assert_true(parsed ? !error->kind : error->kind && error->message[0]);
  return parsed;
}

static void try_text(const uint8_t *data, size_t size) {
  g_autofree char *text = g_strndup((const char *)data, size);
  GrayError errors[5] = {};

  GrayShape shape = {};
  if (is_accepted(gray_shape_parse(text, &shape, &errors[0]), &errors[0]))
    g_assert_true(shape.count > 0);
  g_free(shape.runs);

  g_autoptr(GrayPicture) picture = gray_picture_parse(text, &errors[1]);
  if (is_accepted(picture, &errors[1]))
    g_assert_true(picture->width > 0 && picture->height > 0);

  GrayBox box = {};
  if (is_accepted(gray_region_parse(text, &box, &errors[2]), &errors[2]))
    g_assert_true(box.left >= 0 && box.left < box.right && box.top >= 0 && box.top < box.bottom);

  g_autoptr(GArray) boxes = gray_regions_parse(text, &errors[3]);
  if (is_accepted(boxes, &errors[3]))
    g_assert_true(boxes->len > 0);

  GrayNumbers numbers;
  GrayError fault = {};
  if (is_accepted(gray_numbers_parse("matrix", text, &numbers, &fault), &fault))
    g_assert_true(numbers.columns <= 0 || numbers.count % numbers.columns == 0);
  g_autoptr(GArray) pixels = gray_pixels_parse(text, &errors[4]);
  for (guint i = 0; is_accepted(pixels, &errors[4]) && i < pixels->len; i++) {
    box = g_array_index(pixels, GrayBox, i);
    g_assert_true(box.left >= 0 && box.top >= 0 && MAX(box.right, box.bottom) <= GRAY_MAX_SIDE);
  }

  int rate[2] = {};
  if (gray_rate_parse(text, rate))
    g_assert_true(rate[0] > 0 && rate[1] > 0);

  const char *tail = text + strlen(text) / 2;
  g_autofree char *head = g_strndup(text, tail - text);
  const int order = gray_compare_names(head, tail);
  g_assert_true((order < 0) == (gray_compare_names(tail, head) > 0));
  g_assert_true((order == 0) == g_str_equal(head, tail));
}

static void try_recording_text(const uint8_t *data, size_t size) {
  g_autofree char *text = g_strndup((const char *)data, size);
  GrayError error = {};
  GrayNumbered names = {};
  if (is_accepted(gray_numbered_parse(text, &names, &error), &error)) {
    g_autofree char *name = gray_numbered_name(&names, 7);
    g_assert_true(names.after ? strchr(name, '7') != NULL : g_str_equal(name, text));
  }
  gray_numbered_clear(&names);

  g_autofree char *line = g_strconcat(GRAY_STAMP_KEYWORD " 1 ", text, NULL);
  GrayStamp stamp;
  char texts[2][GRAY_STAMP_BYTES];
  for (int i = 0; i < 2; i++) {
    g_assert_true(gray_stamp_parse(i ? texts[0] : line, &stamp));
    gray_stamp_format(&stamp, texts[i]);
  }
  g_assert_cmpstr(texts[0], ==, texts[1]);
}

static void try_condition(const uint8_t *data, size_t size) {
  static const GrayOption statuses[] = {{"ok"}, {"out-of-range"}, {0}};
  static const GrayResultColumn columns[] = {
      {"area", NULL, GRAY_RESULT_INT}, {"max-x", NULL, GRAY_RESULT_REAL},
      {"sum", NULL, GRAY_RESULT_LONG}, {"status", NULL, GRAY_RESULT_OPTION, statuses},
      {"histogram", .is_array = true}, {0}};
  g_autofree char *text = g_strndup((const char *)data, size);
  GrayError errors[3] = {};
  GrayCondition condition;
  const bool has_syntax = is_accepted(
      gray_condition_parse(&condition, text, (GrayConditionWords){"when"}, &errors[0]), &errors[0]);
  const GrayConditionWords words = {"when", columns, GRAY_COLUMN_BIT(2), .has_count = true};
  if (!is_accepted(gray_condition_parse(&condition, text, words, &errors[1]), &errors[1]))
    return;
  g_assert_true(has_syntax && !(condition.reads & (GRAY_COLUMN_BIT(2) | GRAY_COLUMN_BIT(4))));
  GrayResults results;
  gray_results_init(&results, columns);
  g_assert_true(gray_results_add(&results, (double[]){9, 0.5, 0, 1, 0}, &errors[2]));
  g_assert_true(gray_condition_holds_for_any(&condition, &results) ==
                gray_condition_holds(&condition, &results, 0));
  gray_results_clear(&results);
}

static void try_lut(const uint8_t *data, size_t size) {
  GrayLut lut;
  GrayError error = {};
  is_accepted(gray_lut_parse(data, size, &lut, &error), &error);
}

/* Without this, no change to a PNG would get past its checksums. */
static void mend_png(uint8_t *data, size_t size) {
  for (size_t at = 8; at + 12 <= size;) {
    uint32_t word = 0;
    memcpy(&word, data + at, 4);
    const size_t length = GUINT32_FROM_BE(word);
    if (length > size - at - 12)
      return;
    word = GUINT32_TO_BE((uint32_t)crc32(0, data + at + 4, length + 4));
    memcpy(data + at + 8 + length, &word, 4);
    at += length + 12;
  }
}

static void try_stack(const char *path) {
  GrayError error = {};
  g_autoptr(GrayStack) stack = gray_stack_open("file", path, &error);
  if (!is_accepted(stack, &error))
    return;
  const GrayStackFormat *format = gray_stack_format(stack);
  g_assert_true(format->frames > 0 && format->channels > 0);
  if (format->width * format->height > 1 << 16) /* these would only be slow */
    return;
  GrayPlane rows = gray_plane(NULL, 0, format->width, format->height, format->type);
  g_autofree void *samples = rows.data = g_malloc(gray_plane_bytes(&rows));
  rows.stride = (ptrdiff_t)gray_row_bytes(&rows);
  for (int i = 2; i >= 0; i--) {
    error = (GrayError){};
    is_accepted(
        gray_stack_read(stack, (format->frames - 1) * i / 2, i % format->channels, &rows, &error),
        &error);
  }
  error = (GrayError){};
  if (format->frames < 10) {
    g_autoptr(GrayPicture) mean = gray_picture_load("file", path, GRAY_STACK_AVERAGED, &error);
    is_accepted(mean, &error);
  }
}

static void try_playlist(const char *path, bool scales) {
  GrayError error = {};
  const GrayPlaylistRequest request = {
      .location = path, .scales = scales, .scale = 0.5, .offset = 99, .threads = 1};
  g_autoptr(GrayPlaylist) list = gray_playlist_open(&request, &(GrayError){}, &error);
  if (!is_accepted(list, &error))
    return;
  const GrayPlaylistFormat *format = gray_playlist_format(list);
  g_assert_true(format->frames > 0 && format->rate[0] > 0 && format->rate[1] > 0);
  g_assert_true(format->end <= INT64_MAX && format->depth <= gray_depth(&format->layout));
  const int64_t middle = gray_playlist_frame_at(list, format->end / 2);
  g_assert_true(middle >= 0 && middle <= format->frames);
  GrayPlane rows = format->layout;
  if (rows.width * rows.height > 1 << 16)
    return;
  g_autofree void *samples = rows.data = g_malloc(gray_plane_bytes(&rows));
  rows.stride = (ptrdiff_t)gray_row_bytes(&rows);
  GrayFrameTime time = {};
  if (is_accepted(gray_playlist_read(list, format->frames / 2, &rows, &time, &error), &error))
    g_assert_true(time.start + time.duration <= INT64_MAX);
}

static void try_file(const uint8_t *data, size_t size) {
  g_autofree uint8_t *bytes = g_memdup2(data, size);
  if (size > 0 && bytes[0] == 0x89)
    mend_png(bytes, size);
  const int file = memfd_create("fuzz", 0);
  g_assert_true(write(file, bytes, size) == (ssize_t)size);
  g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file);
  try_stack(path);
  try_playlist(path, size % 2);
  close(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  try_text(data, size);
  try_recording_text(data, size);
  try_condition(data, size);
  try_lut(data, size);
  try_file(data, size);
  return 0;
}
