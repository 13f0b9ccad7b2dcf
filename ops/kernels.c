/* Compiled once per backend, instruction set and depth: that variant's table of kernels. */
#include "ops/kernels.h"

#ifdef ON_CPU
#define OWN_KERNELS GRAY_CPU_KERNELS
#else
#define OWN_KERNELS GRAY_CUDA_KERNELS
#endif

#define ENTRY(name, ...) .name = GRAY_VARIANT(name),
const GrayKernels GRAY_VARIANT(kernels) = {GRAY_KERNELS(ENTRY) OWN_KERNELS(ENTRY)};
