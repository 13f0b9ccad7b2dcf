/* The names of numbered files, such as frame-%05d.png. The user's text is never a printf format. */
#pragma once

#include "core/error.h"

#include <stdint.h>

typedef struct {
  char *before; /* the whole name, if there is no number */
  char *after;  /* NULL if there is none */
  int digits;   /* at least, with zeros in front */
} GrayNumbered;

/* In a name with %d, %% is a percent sign. Any other % stays as it is. */
bool gray_numbered_parse(const char *text, GrayNumbered *names, GrayError *error);
void gray_numbered_clear(GrayNumbered *names);

/* The caller frees these. */
char *gray_numbered_name(const GrayNumbered *names, int64_t number);
/* The existing file with the least number from `first` up, or NULL. */
char *gray_numbered_find(const GrayNumbered *names, int64_t first);
