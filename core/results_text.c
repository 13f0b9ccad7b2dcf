#include "core/results_text.h"

#include "core/decimal.h"

#include <glib.h>
#include <math.h>
#include <string.h>

enum {
  CELL_BYTES = GRAY_DECIMAL_BYTES + 8, /* a number or a word, with its punctuation */
  LEADING_CELLS = 3,                   /* the frame, the time, and the id or count */
};

typedef enum { CSV, JSON } Format;

size_t gray_record_bytes(const GrayRecord *record) {
  const GrayResults *results = record->results;
  size_t cells = (results->rows + 2) * (size_t)(LEADING_CELLS + results->column_count);
  for (int column = 0; column < results->column_count; column++)
    cells += results->items[column].used;
  return cells * CELL_BYTES;
}

static char *put_word(char *text, const char *word, Format format) {
  g_assert(strlen(word) <= GRAY_DECIMAL_BYTES);
  const char *quote = format == JSON ? "\"" : "";
  return stpcpy(stpcpy(stpcpy(text, quote), word), quote);
}

static char *put_real(char *text, double number, Format format) {
  if (isfinite(number))
    return gray_put_real(text, number);
  return stpcpy(text, format == JSON ? "null" : isnan(number) ? "" : number < 0 ? "-inf" : "inf");
}

static char *put_value(char *text, const GrayResultColumn *column, const void *values, size_t index,
                       Format format) {
  switch (column->type) {
  case GRAY_RESULT_INT:
    return gray_put_integer(text, ((const int32_t *)values)[index]);
  case GRAY_RESULT_UINT:
    return gray_put_integer(text, ((const uint32_t *)values)[index]);
  case GRAY_RESULT_LONG:
    return gray_put_integer(text, ((const int64_t *)values)[index]);
  case GRAY_RESULT_REAL:
    return put_real(text, ((const double *)values)[index], format);
  default:
    return put_word(text, column->options[((const int32_t *)values)[index]].name, format);
  }
}

/* CSV */

uint64_t gray_csv_columns(const GrayResults *results) {
  uint64_t columns = 0;
  for (int column = 0; column < results->column_count; column++)
    if (gray_results_have(results, column) && !results->columns[column].is_array)
      columns |= GRAY_COLUMN_BIT(column);
  return columns;
}

char *gray_put_csv_header(char *text, const GrayResults *results, uint64_t columns) {
  text = stpcpy(text, "frame,time,id");
  for (; columns; columns &= columns - 1)
    text = put_word(stpcpy(text, ","), results->columns[__builtin_ctzll(columns)].name, CSV);
  return stpcpy(text, "\n");
}

char *gray_put_csv_rows(char *text, const GrayRecord *record, uint64_t columns) {
  const GrayResults *results = record->results;
  char start[2 * CELL_BYTES];
  char *end = stpcpy(gray_put_integer(start, (int64_t)record->frame), ",");
  end = stpcpy(put_real(end, record->time, CSV), ",");
  for (size_t row = 0; row < results->rows; row++) {
    text = gray_put_integer(mempcpy(text, start, (size_t)(end - start)), (int64_t)row);
    for (uint64_t rest = columns; rest; rest &= rest - 1) {
      const int column = __builtin_ctzll(rest);
      *text++ = ',';
      if (gray_results_have(results, column))
        text = put_value(text, &results->columns[column], results->values[column], row, CSV);
    }
    *text++ = '\n';
  }
  return text;
}

/* JSON */

/* Each item of a list ends in a comma, and the last one's is taken back. */
static char *close_list(char *text) {
  return stpcpy(text - (text[-1] == ','), "]");
}

static char *put_list(char *text, const GrayResultColumn *column, const void *values,
                      size_t count) {
  *text++ = '[';
  for (size_t i = 0; i < count; i++) {
    text = put_value(text, column, values, i, JSON);
    *text++ = ',';
  }
  return close_list(text);
}

static char *put_arrays(char *text, const GrayResults *results, int column) {
  *text++ = '[';
  for (size_t row = 0; row < results->rows; row++) {
    size_t length = 0;
    const void *items = gray_results_array(results, column, row, &length);
    text = stpcpy(put_list(text, &results->columns[column], items, length), ",");
  }
  return close_list(text);
}

char *gray_put_json_line(char *text, const GrayRecord *record) {
  const GrayResults *results = record->results;
  text = gray_put_integer(stpcpy(text, "{\"frame\":"), (int64_t)record->frame);
  text = put_real(stpcpy(text, ",\"time\":"), record->time, JSON);
  text = gray_put_integer(stpcpy(text, ",\"count\":"), (int64_t)results->count);
  for (int column = 0; column < results->column_count; column++) {
    const GrayResultColumn *it = &results->columns[column];
    if (!gray_results_have(results, column))
      continue;
    text = stpcpy(put_word(stpcpy(text, ","), it->name, JSON), ":");
    text = it->is_array ? put_arrays(text, results, column)
                        : put_list(text, it, results->values[column], results->rows);
  }
  return stpcpy(text, "}\n");
}
