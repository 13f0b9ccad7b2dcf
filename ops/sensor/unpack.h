/* What grayunpack's element needs of the operation. */
#pragma once

#include "core/operation.h"
#include "ops/sensor/packing.h"

/* The `front` of an input whose caps give the picture's width, and not that of its bytes. */
typedef struct {
  const char *format;
  GrayPacking packing; /* that the format's name gives, if any */
  int bits;            /* likewise */
  int width;
} GrayCamera;

typedef struct {
  GraySettings common;
  int packing, bits, width, stride;
} GrayUnpackSettings;

const char *gray_packing_name(GrayPacking packing);

/* The setting, or else what the format's name gives. `camera` may be NULL. */
static inline GrayPacking gray_unpack_packing(const GrayUnpackSettings *settings,
                                              const GrayCamera *camera) {
  return settings->packing || !camera ? (GrayPacking)settings->packing : camera->packing;
}
