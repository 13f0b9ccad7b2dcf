/* The few driver calls that the runtime has no equivalent for. libcuda is opened on demand, so
 * the plugin loads on a machine without it. */
#pragma once

#include "ops/error.h"

#include <cuda.h>

typedef struct {
  CUresult (*get_device)(CUdevice *device, int ordinal);
  CUresult (*retain_primary_context)(CUcontext *context, CUdevice device);
  CUresult (*push_context)(CUcontext context);
  CUresult (*pop_context)(CUcontext *context);
} GrayCudaDriver;

bool gray_cuda_driver_load(GrayCudaDriver *driver, GrayError *error);
