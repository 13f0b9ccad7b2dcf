/* The lower hull of one line (ops/hull.h). */
#pragma once

#include "ops/hull.h"

#include <string.h>

enum { SIEVE_DISTANCES = 5 };

/* Most samples are hidden by the pair at one of these distances on either side. Testing for that
 * is vectorised, and spares the serial scan most of its branches. */
static const int sieve_distances[SIEVE_DISTANCES] = {1, 2, 4, 9, 20};
enum { SIEVE_MARGIN = 32 }; /* samples of room before and after a line */

typedef struct {
  GrayBend bend;
  int limits[SIEVE_DISTANCES]; /* twice the sample less its pair must stay under this */
} Sieve;

static inline Sieve sieve_of(GrayBend bend) {
  Sieve sieve = {bend, {0}};
  for (int i = 0; i < SIEVE_DISTANCES; i++) {
    const uint64_t rise = UINT64_C(2) * sieve_distances[i] * sieve_distances[i] * bend.rise;
    sieve.limits[i] = (int)((rise + bend.run - 1) / bend.run);
  }
  return sieve;
}

/* Fills `vertices` and returns their number. `alive` has room for `length` + 8 flags. */
static inline int find_hull(const Sieve *sieve, int *restrict values, int length,
                            uint8_t *restrict alive, GrayVertex *restrict vertices) {
  for (int i = 1; i <= SIEVE_MARGIN; i++)
    values[-i] = values[length - 1 + i] = 1 << 29; /* so high that it hides nothing */
  const Sieve local = *sieve;
  for (int i = 0; i < length; i++) {
    int hidden = 0;
#pragma GCC unroll 8
    for (int d = 0; d < SIEVE_DISTANCES; d++)
      hidden |= 2 * values[i] - values[i - sieve_distances[d]] - values[i + sieve_distances[d]] >= local.limits[d];
    alive[i] = !hidden;
  }
  memset(alive + length, 0, 8);

  /* Survivors are listed eight flags at a time, with no branch for each. */
  int survivors = 0;
  for (int i = 0; i < length; i += 8) {
    uint64_t flags;
    memcpy(&flags, alive + i, sizeof flags);
    if (!flags)
      continue;
#pragma GCC unroll 8
    for (int j = i; j < i + 8; j++) {
      vertices[survivors].at = j;
      survivors += alive[j];
    }
  }
  int count = 0;
  for (int i = 0; i < survivors; i++) {
    const GrayVertex next = {vertices[i].at, values[vertices[i].at]};
    while (count >= 2 && gray_is_hidden(local.bend, vertices[count - 2], vertices[count - 1], next))
      count--;
    vertices[count++] = next;
  }
  return count;
}
