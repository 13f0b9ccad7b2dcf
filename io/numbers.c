#include "io/numbers.h"

#include "io/rows.h"

#include <glib.h>
#include <string.h>

typedef struct {
  const char *name;
  GrayNumbers *numbers;
  int width; /* of the first row */
} Reading;

static bool read_row(const GrayRow *row, void *context, GrayError *error) {
  Reading *reading = context;
  GrayNumbers *numbers = reading->numbers;
  const int before = numbers->count;
  if (row->decimal_commas)
    return gray_fail(error, GRAY_ERROR_SETTINGS,
                     "%s is invalid: it mixes commas and spaces; write decimals with a point",
                     reading->name);
  for (int i = 0; i < row->count; i++) {
    double real = 0;
    if (i == 0 && row->number > 1 && !row->words[i][0]) /* a comma after a line break */
      continue;
    if (!gray_word_to_real(row->words[i], &real)) {
      g_autofree char *shown = g_utf8_make_valid(row->words[i], (gssize)strnlen(row->words[i], 40));
      return gray_fail(error, GRAY_ERROR_SETTINGS, "%s is invalid: \"%s\" is not a number",
                       reading->name, shown);
    }
    if (numbers->count < GRAY_MOST_NUMBERS)
      numbers->at[numbers->count] = real;
    numbers->count++;
  }
  const int width = numbers->count - before;
  if (before == 0)
    reading->width = width;
  else if (width > 0)
    numbers->columns = width != reading->width || numbers->columns < 0 ? -1 : width > 1 ? width : 0;
  return true;
}

bool gray_numbers_parse(const char *name, const char *text, GrayNumbers *numbers,
                        GrayError *error) {
  *numbers = (GrayNumbers){};
  return gray_rows_parse(name, text, read_row, &(Reading){name, numbers}, error);
}
