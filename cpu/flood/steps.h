/* What the steps of ops/flood need from a CPU, and a flood's memory there. */
#pragma once

#include "cpu/runtime/rows.h"

/* For a loop that reads more rows than a compiler will test for overlap with the one written. */
#ifdef __clang__
#define INDEPENDENT PRAGMA(clang loop vectorize(assume_safety))
#else
#define INDEPENDENT PRAGMA(GCC ivdep)
#endif

static inline int read_link(const int *at) {
  return __atomic_load_n(at, __ATOMIC_RELAXED);
}
static inline void write_link(int *at, int value) {
  __atomic_store_n(at, value, __ATOMIC_RELAXED);
}
static inline uint32_t read_rank(const uint32_t *at) {
  return __atomic_load_n(at, __ATOMIC_RELAXED);
}

#define RAISE(at, value)                                                                           \
  for (auto old = __atomic_load_n(at, __ATOMIC_RELAXED);                                           \
       old < (value) &&                                                                            \
       !__atomic_compare_exchange_n(at, &old, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED);)

static inline void raise_rank(uint32_t *at, uint32_t rank) {
  RAISE(at, rank) {}
}
static inline void raise_key(uint64_t *at, uint64_t key) {
  RAISE(at, key) {}
}

#include "ops/flood/basins.h"
#include "ops/flood/plateaus.h"

/* The levels and labels have ground all around them, so no loop looks for the frame's edge. */
typedef struct {
  GrayFlood flood;
  uint32_t *levels;
  uint64_t *edges; /* see survey.h */
  const GrayPlane *src, *dst;
  int white;
  int round;
} Job;

SPECIALISED void look_around(const uint32_t *at, int pitch, uint32_t around[GRAY_WAYS]) {
  UNROLLED(8)
  for (int way = 0; way < GRAY_WAYS; way++)
    around[way] = at[gray_way_offset(way, pitch)];
}
