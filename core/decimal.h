/* Numbers as text, in the C locale. These write no NUL, and return the end of what they wrote. */
#pragma once

#include <stdint.h>

enum { GRAY_DECIMAL_BYTES = 32 }; /* the room that one needs */

char *gray_put_integer(char *text, int64_t number);

/* The fewest digits that read back as this finite number. It always has a point or an exponent, so
 * that a reader does not take its column for integers. */
char *gray_put_real(char *text, double number);
