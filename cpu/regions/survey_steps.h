/* What the steps of ops/regions/listing.h and survey.h need from a CPU. */
#pragma once

#include "cpu/regions/steps.h"

static inline uint32_t count_up(uint32_t *counter) {
  return __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
}
static inline void count_up_in_team(uint32_t *counter) {
  ++*counter;
}
static inline uint32_t sum_over_team(uint32_t own) {
  return own;
}
static inline uint32_t sum_up_to_member(uint32_t own) {
  return own;
}
static inline bool is_root(const GrayLabelling *job, int node) {
  return job->parents[node] == node;
}
static inline int root_of(const GrayLabelling *job, int node) {
  return gray_root(job->parents, node);
}

/* One thread claims all the open regions. */
static inline uint32_t raise_to(uint32_t *at, uint32_t value) {
  const uint32_t old = *at;
  *at = value > old ? value : old;
  return old;
}

#include "ops/regions/survey.h"
