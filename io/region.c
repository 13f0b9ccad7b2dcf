#include "io/region.h"

#include "io/rows.h"

#include <glib.h>
#include <string.h>

typedef struct {
  int numbers[4];
  int count;
} Region;

static char *shortened(const char *text) {
  return g_utf8_make_valid(text, (gssize)strnlen(text, 80));
}

static GrayBox box_of(const int numbers[static 4]) {
  return (GrayBox){numbers[0], numbers[1], numbers[0] + numbers[2], numbers[1] + numbers[3]};
}

static bool read_row(const GrayRow *row, void *context, GrayError *error) {
  Region *region = context;
  for (int i = 0; i < row->count; i++) {
    if (i == 0 && row->number > 1 && !row->words[i][0]) /* a comma after a line break */
      continue;
    if (region->count == 4 || !gray_word_to_whole(row->words[i], region->count / 2, GRAY_MAX_SIDE,
                                                  &region->numbers[region->count]))
      return false;
    region->count++;
  }
  return true;
}

bool gray_region_parse(const char *text, GrayBox *box, GrayError *error) {
  g_autofree char *shown = shortened(text);
  g_autofree char *name = g_strdup_printf("region=\"%s\"", shown);
  Region region = {};
  if (!gray_rows_parse(name, text, read_row, &region, error) || region.count != 4)
    return gray_fail(error, GRAY_ERROR_SETTINGS,
                     "%s is invalid: write x,y,width,height in whole pixels, such as 0,2,640,478",
                     name);
  *box = box_of(region.numbers);
  return true;
}

#define LIST_ADVICE "write x,y,width,height for each, such as 0,0,64,48;100,20,8,8"

static bool read_listed(const GrayRow *row, void *context, GrayError *error) {
  static const char *const names[] = {"x", "y", "width", "height"};
  GArray *boxes = context;
  int numbers[4];
  if (row->count == 0)
    return true;
  for (int i = 0; i < MIN(row->count, 4); i++)
    if (!gray_word_to_whole(row->words[i], i / 2, GRAY_MAX_SIDE, &numbers[i])) {
      g_autofree char *word = shortened(row->words[i]);
      return gray_fail(error, GRAY_ERROR_SETTINGS,
                       "regions is invalid: region %u has the %s \"%s\", which is not a whole "
                       "number from %d to %d; " LIST_ADVICE,
                       boxes->len, names[i], word, i / 2, GRAY_MAX_SIDE);
    }
  if (row->count != 4) {
    g_autofree char *word = shortened(row->words[MIN(row->count - 1, 4)]);
    return gray_fail(error, GRAY_ERROR_SETTINGS,
                     "regions is invalid: region %u %s \"%s\"; " LIST_ADVICE, boxes->len,
                     row->count < 4 ? "ends too soon, at" : "goes on after its height, with", word);
  }
  if (boxes->len == GRAY_MOST_BOXES)
    return gray_fail(error, GRAY_ERROR_SETTINGS, "regions is invalid: it lists more than %d",
                     GRAY_MOST_BOXES);
  const GrayBox box = box_of(numbers);
  g_array_append_val(boxes, box);
  return true;
}

GArray *gray_regions_parse(const char *text, GrayError *error) {
  g_autoptr(GArray) boxes = g_array_new(FALSE, FALSE, sizeof(GrayBox));
  if (!gray_rows_parse("regions", text, read_listed, boxes, error))
    return NULL;
  if (boxes->len > 0)
    return g_steal_pointer(&boxes);
  gray_fail(
      error, GRAY_ERROR_SETTINGS,
      "regions is invalid: it lists none. Leave it unset for the whole frame, or " LIST_ADVICE);
  return NULL;
}

#define PIXELS_ADVICE "write x,y for each, such as 12,7;640,301"

static bool read_pixel(const GrayRow *row, void *context, GrayError *error) {
  GArray *boxes = context;
  int numbers[4] = {0, 0, 1, 1};
  if (row->count == 0)
    return true;
  for (int i = 0; i < MIN(row->count, 2); i++)
    if (!gray_word_to_whole(row->words[i], 0, GRAY_MAX_SIDE - 1, &numbers[i])) {
      g_autofree char *word = shortened(row->words[i]);
      return gray_fail(error, GRAY_ERROR_SETTINGS,
                       "pixels is invalid: pixel %u has the %s \"%s\", which is not a whole "
                       "number from 0 to %d; " PIXELS_ADVICE,
                       boxes->len, i ? "y" : "x", word, GRAY_MAX_SIDE - 1);
    }
  if (row->count != 2)
    return gray_fail(error, GRAY_ERROR_SETTINGS,
                     "pixels is invalid: pixel %u has %d number%s; " PIXELS_ADVICE, boxes->len,
                     row->count, row->count == 1 ? "" : "s");
  const GrayBox box = box_of(numbers);
  g_array_append_val(boxes, box);
  return true;
}

GArray *gray_pixels_parse(const char *text, GrayError *error) {
  g_autoptr(GArray) boxes = g_array_new(FALSE, FALSE, sizeof(GrayBox));
  return gray_rows_parse("pixels", text, read_pixel, boxes, error) ? g_steal_pointer(&boxes) : NULL;
}
