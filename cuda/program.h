/* Users' own kernels. */
#pragma once

#include "ops/backend.h"

extern const GrayPrograms gray_cuda_programs;
