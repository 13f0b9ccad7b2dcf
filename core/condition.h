/* A condition on a row of results, as in select="circularity>0.8,mean>=300": comparisons of a
 * column with a number, all of which must hold. A value that is not a number meets none. */
#pragma once

#include "core/results.h"

enum {
  GRAY_MOST_TERMS = 32,
  GRAY_COUNT_COLUMN = GRAY_MOST_RESULT_COLUMNS, /* the frame's count, in place of a column */
};

/* A comparison is a mask of the outcomes that meet it. */
enum { GRAY_BELOW = 1, GRAY_EQUAL = 2, GRAY_ABOVE = 4 };

typedef struct {
  int column;
  int comparison;
  double number; /* an option's index, for a column of options */
} GrayTerm;

/* It owns nothing. One with no terms is always met. */
typedef struct {
  int count;
  GrayTerm terms[GRAY_MOST_TERMS];
  uint64_t reads; /* a GRAY_COLUMN_BIT for each column that a term names */
} GrayCondition;

/* What the words of a condition may name. */
typedef struct {
  const char *parameter;           /* such as "select", for errors */
  const GrayResultColumn *columns; /* NULL checks only the syntax */
  uint64_t absent_columns;
  bool has_count;
} GrayConditionWords;

/* NULL or blank text gives no terms. An error names the word at fault and lists the columns. It is
 * GRAY_ERROR_CONFLICT for a column that is only absent, and else GRAY_ERROR_SETTINGS. */
bool gray_condition_parse(GrayCondition *condition, const char *text, GrayConditionWords words,
                          GrayError *error);

/* A macro, since kernels compare numbers of another type. */
#define GRAY_COMPARES(value, comparison, number)                                                   \
  ((comparison) & (((value) < (number)) * GRAY_BELOW | ((value) == (number)) * GRAY_EQUAL |        \
                   ((value) > (number)) * GRAY_ABOVE))

static inline bool gray_term_holds(const GrayTerm *term, double value) {
  return GRAY_COMPARES(value, term->comparison, term->number);
}

bool gray_condition_holds(const GrayCondition *condition, const GrayResults *results, size_t row);

/* Whether any row meets it. One that reads only the count needs no row. */
bool gray_condition_holds_for_any(const GrayCondition *condition, const GrayResults *results);
