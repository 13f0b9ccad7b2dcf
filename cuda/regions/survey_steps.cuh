/* What the steps of ops/regions/survey.h need from a GPU. */
#pragma once

#include "cuda/regions/steps.cuh"

static inline __device__ int root_of(const GrayLabelling *job, int node) {
  return job->parents[job->parents[node]];
}
static inline __device__ uint32_t raise_to(uint32_t *at, uint32_t value) {
  return atomicMax(at, value);
}

#include "ops/regions/survey.h"

namespace {

/* For a step over a table, whose length only the device knows. */
struct TableStep {
  static constexpr int threads = 128;
  GrayLabelling job;
  GraySurvey survey;

  __device__ static uint32_t member() { return (uint32_t)thread_x(); }
  __device__ static uint32_t members() { return gridDim.x * threads; }
};

inline Shape table_of(GrayRunner *runner, size_t most_items) {
  const size_t enough = 8 * (size_t)gray_cuda_runner(runner)->device->multiprocessors;
  const size_t needed = most_items / TableStep::threads + 1;
  return {(int)(needed < enough ? needed : enough), 1, dim3(TableStep::threads)};
}

} // namespace
