#include "core/results.h"

#include <glib.h>
#include <string.h>

void gray_results_init(GrayResults *results, const GrayResultColumn *columns) {
  *results = (GrayResults){.columns = columns};
  while (columns && columns[results->column_count].name)
    results->column_count++;
  g_assert(results->column_count <= GRAY_MOST_RESULT_COLUMNS);
}

void gray_results_clear(GrayResults *results) {
  for (int column = 0; column < results->column_count; column++) {
    g_free(results->values[column]);
    g_free(results->items[column].data);
  }
  gray_results_init(results, results->columns);
}

static bool reserve(GrayResults *results, size_t rows, GrayError *error) {
  if (rows <= results->capacity)
    return true;
  const size_t capacity = MAX(2 * results->capacity + 16, rows);
  for (int column = 0; column < results->column_count; column++) {
    void *values = g_try_realloc_n(results->values[column], capacity, sizeof(double));
    if (!values)
      return gray_fail(error, GRAY_ERROR_MEMORY, "out of host memory for %zu results", capacity);
    results->values[column] = values;
  }
  results->capacity = capacity;
  return true;
}

static void empty_arrays(GrayResults *results, size_t first_row, size_t rows) {
  for (int column = 0; column < results->column_count && rows > 0; column++) {
    if (!results->columns[column].is_array)
      continue;
    memset((GrayResultSpan *)results->values[column] + first_row, 0, rows * sizeof(GrayResultSpan));
    if (first_row == 0)
      results->items[column].used = 0;
  }
}

bool gray_results_resize(GrayResults *results, size_t rows, GrayError *error) {
  if (!reserve(results, rows, error))
    return false;
  empty_arrays(results, 0, rows);
  const size_t change = MAX(rows, results->last_rows) - MIN(rows, results->last_rows);
  results->swing = MAX(change, results->swing * 7 / 8);
  results->count = results->rows = results->last_rows = rows;
  return true;
}

size_t gray_results_expected(const GrayResults *results) {
  return results->last_rows - MIN(2 * results->swing, results->last_rows);
}

bool gray_results_add(GrayResults *results, const double *numbers, GrayError *error) {
  const size_t row = results->rows;
  if (!reserve(results, row + 1, error))
    return false;
  results->count = ++results->rows;
  empty_arrays(results, row, 1);
  for (int column = 0; column < results->column_count; column++) {
    void *values = results->values[column];
    if (results->columns[column].is_array || !gray_results_have(results, column))
      continue;
    if (results->columns[column].type == GRAY_RESULT_REAL)
      ((double *)values)[row] = numbers[column];
    else if (results->columns[column].type == GRAY_RESULT_LONG)
      ((int64_t *)values)[row] = (int64_t)numbers[column];
    else
      ((uint32_t *)values)[row] = (uint32_t)(int64_t)numbers[column];
  }
  return true;
}

void *gray_results_add_array(GrayResults *results, int column, size_t row, size_t length,
                             GrayError *error) {
  GrayResultItems *items = &results->items[column];
  const size_t size = gray_result_size(results->columns[column].type);
  const size_t start = items->used;
  if (start + length > items->capacity || !items->data) {
    const size_t capacity = MAX(2 * items->capacity + 16, start + length);
    void *data = capacity > UINT32_MAX ? NULL : g_try_realloc_n(items->data, capacity, size);
    if (!data) {
      gray_fail(error, GRAY_ERROR_MEMORY, "out of host memory for %zu values of %s", capacity,
                results->columns[column].name);
      return NULL;
    }
    *items = (GrayResultItems){data, start, capacity};
  }
  items->used += length;
  ((GrayResultSpan *)results->values[column])[row] =
      (GrayResultSpan){(uint32_t)start, (uint32_t)length};
  return (char *)items->data + start * size;
}

const void *gray_results_array(const GrayResults *results, int column, size_t row, size_t *length) {
  const GrayResultSpan span = ((const GrayResultSpan *)results->values[column])[row];
  *length = span.length;
  const char *items = results->items[column].data;
  return items ? items + span.start * gray_result_size(results->columns[column].type) : NULL;
}

static bool append_arrays(GrayResults *results, const GrayResults *more, int column,
                          size_t first_row, GrayError *error) {
  for (size_t row = 0; row < more->rows; row++) {
    size_t length = 0;
    const void *items = gray_results_array(more, column, row, &length);
    void *copy = gray_results_add_array(results, column, first_row + row, length, error);
    if (!copy)
      return false;
    if (items)
      memcpy(copy, items, length * gray_result_size(more->columns[column].type));
  }
  return true;
}

bool gray_results_append(GrayResults *results, const GrayResults *more, GrayError *error) {
  const size_t first_row = results->rows;
  if (!reserve(results, first_row + more->rows, error))
    return false;
  empty_arrays(results, first_row, more->rows);
  results->columns = more->columns;
  results->absent_columns = more->absent_columns;
  results->top = more->top;
  for (int column = 0; column < more->column_count && more->rows > 0; column++) {
    const size_t size = gray_result_size(more->columns[column].type);
    if (!gray_results_have(more, column))
      continue;
    if (!more->columns[column].is_array)
      memcpy((char *)results->values[column] + first_row * size, more->values[column],
             more->rows * size);
    else if (!append_arrays(results, more, column, first_row, error))
      return false;
  }
  results->rows += more->rows;
  results->count += more->count;
  return true;
}

double gray_results_get(const GrayResults *results, int column, size_t row) {
  const void *values = results->values[column];
  const GrayResultType type = results->columns[column].type;
  return type == GRAY_RESULT_REAL   ? ((const double *)values)[row]
         : type == GRAY_RESULT_LONG ? (double)((const int64_t *)values)[row]
         : type == GRAY_RESULT_UINT ? (double)((const uint32_t *)values)[row]
                                    : ((const int32_t *)values)[row];
}

const char *gray_results_option(const GrayResults *results, int column, size_t row) {
  return results->columns[column].options[((const int32_t *)results->values[column])[row]].name;
}

int gray_results_find(const GrayResults *results, const char *name) {
  int column = results->column_count - 1;
  while (column >= 0 && !g_str_equal(results->columns[column].name, name))
    column--;
  return column;
}
