/* Runs a kernel's blocks one after another, with a coroutine for each thread. */
#pragma once

#include <cuda_runtime_api.h>
#include <stdint.h>

enum { SIMULATED_SHARED_BYTES = 227 * 1024 };

extern uint3 threadIdx, blockIdx;
extern dim3 blockDim, gridDim;

typedef void (*SimulatedBody)(const void *arguments);

void simulated_grid(dim3 grid, dim3 block, size_t shared_bytes, SimulatedBody body,
                    const void *arguments);

void simulated_barrier(void);

/* Every running lane of the warp offers a value. Gives the 32 values; a lane that has ended
 * offers 0. */
const uint64_t *simulated_exchange(uint64_t value);

/* Queues a kernel. `arguments` is copied. */
cudaError_t simulated_launch(const cudaLaunchConfig_t *config, SimulatedBody body,
                             const void *arguments, size_t bytes);

/* The texel of a pitched or linear texture, with clamped coordinates. */
const void *simulated_texel(cudaTextureObject_t texture, int x, int y, size_t bytes);
