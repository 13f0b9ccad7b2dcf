/* The check of a `connectivity` parameter, whose range is 4 to 8. */
#pragma once

#include "core/parameter.h"

static inline bool gray_validate_connectivity(const GrayValue *value, GrayError *error) {
  return (int)value->number % 4 == 0 ||
         gray_fail(error, GRAY_ERROR_SETTINGS, "connectivity=%d is invalid: it must be 4 or 8",
                   (int)value->number);
}
