/* What an operation has measured in one frame, as a table. Messages, metas and the libraries'
 * arrays are all made from it. */
#pragma once

#include "core/parameter.h"

enum { GRAY_MOST_RESULT_COLUMNS = 48 };

typedef enum {
  GRAY_RESULT_INT,    /* int32_t */
  GRAY_RESULT_UINT,   /* uint32_t */
  GRAY_RESULT_REAL,   /* double */
  GRAY_RESULT_OPTION, /* int32_t, an index into `options` */
  GRAY_RESULT_LONG,   /* int64_t */
} GrayResultType;

static inline size_t gray_result_size(GrayResultType type) {
  return type == GRAY_RESULT_REAL || type == GRAY_RESULT_LONG ? 8 : 4;
}

#define GRAY_COLUMN_BIT(column) (UINT64_C(1) << (column))

typedef struct {
  const char *name; /* NULL ends a table */
  const char *help;
  GrayResultType type;
  const GrayOption *options;
  bool is_array; /* each row has any number of values, which are not options. A CSV leaves it out */
} GrayResultColumn;

/* Where a row's array is among the items of its column. */
typedef struct {
  uint32_t start, length;
} GrayResultSpan;

typedef struct {
  void *data;
  size_t used, capacity;
} GrayResultItems;

typedef struct GrayResults {
  const GrayResultColumn *columns;
  int column_count;
  uint64_t absent_columns; /* the plan's. They have room, which need not be filled */
  int64_t top; /* the y of the frame's first row: 0, unless y counts from the stream's */
  size_t rows, capacity;
  size_t count;            /* how many rows there would be if the list were not cut */
  size_t last_rows, swing; /* of gray_results_resize, and how much that has varied of late */
  void *values[GRAY_MOST_RESULT_COLUMNS]; /* for each column; spans if it holds arrays */
  GrayResultItems items[GRAY_MOST_RESULT_COLUMNS];
} GrayResults;

void gray_results_init(GrayResults *results, const GrayResultColumn *columns);
void gray_results_clear(GrayResults *results);

/* Sets a frame's rows and its count. The caller fills new rows in `values`. Arrays are empty. */
bool gray_results_resize(GrayResults *results, size_t rows, GrayError *error);

/* How many rows the next frame will probably have at least. */
size_t gray_results_expected(const GrayResults *results);

/* Adds a row with a number for each column, and counts it. Its arrays are empty. */
bool gray_results_add(GrayResults *results, const double *numbers, GrayError *error);

/* Gives a row that exists an array of `length` values, which the caller fills before it asks for
 * another in that column. NULL on failure. */
void *gray_results_add_array(GrayResults *results, int column, size_t row, size_t length,
                             GrayError *error);
const void *gray_results_array(const GrayResults *results, int column, size_t row, size_t *length);

/* Adds the rows and the count of a table with the same columns. */
bool gray_results_append(GrayResults *results, const GrayResults *more, GrayError *error);

static inline bool gray_results_have(const GrayResults *results, int column) {
  return !(results->absent_columns & GRAY_COLUMN_BIT(column));
}

double gray_results_get(const GrayResults *results, int column, size_t row);
const char *gray_results_option(const GrayResults *results, int column, size_t row);
int gray_results_find(const GrayResults *results, const char *name); /* the column, or -1 */
