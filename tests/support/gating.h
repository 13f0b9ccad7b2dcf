/* What graygate should do with a whole stream, worked out with all of it in view. A script has a
 * letter for each place: 'x' meets the condition, '.' does not, and '_' is a gap. */
#pragma once

#include "tests/support/image.h"

#include <string.h>

static inline bool should_pass(const char *script, int place, int before, int after) {
  for (int other = 0; script[other] && script[place] != '_'; other++)
    if (script[other] == 'x' && place >= other - before && place <= other + after)
      return true;
  return false;
}

/* Of `letters`, the first is rare or common, by turns. The caller frees it. */
static inline char *random_script(int length, const char *letters) {
  char *script = g_strnfill((gsize)length, letters[0]);
  const int odds = random_between(1, 8);
  for (int i = 0; i < length; i++)
    if (random_between(0, odds))
      script[i] = letters[random_between(1, (int)strlen(letters) - 1)];
  return script;
}
