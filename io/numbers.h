#pragma once

#include "core/error.h"

enum { GRAY_MOST_NUMBERS = 16 };

typedef struct {
  double at[GRAY_MOST_NUMBERS];
  int count;   /* it goes on counting those that have no room */
  int columns; /* of each row: 0 for a single row or column, and -1 if the rows differ */
} GrayNumbers;

/* Reads a short list or a small matrix, with the separators of io/rows.h. Errors begin with `name`.
 */
bool gray_numbers_parse(const char *name, const char *text, GrayNumbers *numbers, GrayError *error);
