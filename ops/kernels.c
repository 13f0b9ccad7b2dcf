/* Compiled once per backend, instruction set and depth: that variant's table of kernels. */
#include "ops/kernels.h"

#define ENTRY(name, ...) .name = GRAY_VARIANT(name),
const GrayKernels GRAY_VARIANT(kernels) = {GRAY_KERNELS(ENTRY)
#ifdef ON_CPU
                                               GRAY_CPU_KERNELS(ENTRY)
#endif
};
