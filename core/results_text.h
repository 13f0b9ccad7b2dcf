/* A frame's results as CSV or as a line of JSON. docs/results.md gives both formats. All words in
 * them are the operation's own, and none needs quoting. */
#pragma once

#include "core/results.h"

typedef struct {
  const GrayResults *results;
  uint64_t frame;
  double time; /* in seconds, or NaN */
} GrayRecord;

/* The room that the header and the frame need together, in either format. */
size_t gray_record_bytes(const GrayRecord *record);

/* The columns that a CSV of these results has, as a mask. */
uint64_t gray_csv_columns(const GrayResults *results);

/* These return the end of what they wrote. A cell is left empty where the results
 * lack one of `columns`. */
char *gray_put_csv_header(char *text, const GrayResults *results, uint64_t columns);
char *gray_put_csv_rows(char *text, const GrayRecord *record, uint64_t columns);
char *gray_put_json_line(char *text, const GrayRecord *record);
