/* Each colour is 0xRRGGBB. */
#pragma once

#include "io/lut.h"

extern const uint32_t gray_viridis[GRAY_LUT_COLORS], gray_inferno[GRAY_LUT_COLORS],
    gray_magma[GRAY_LUT_COLORS], gray_turbo[GRAY_LUT_COLORS];
