/* What stands behind a GrayStack. Errors here give only the cause. All reading is by pread, so that
 * threads can share the file. */
#pragma once

#include "io/stack.h"

bool gray_stack_fits(const GrayStackFormat *format, const GrayTarget *target);

bool gray_png_survey(int file, GrayStackFormat *format, GrayError *error);
bool gray_png_read(int file, const GrayTarget *target, GrayError *error);

typedef struct GrayTiffStack GrayTiffStack;

GrayTiffStack *gray_tiff_stack_open(int file, GrayStackFormat *format, GrayError *error);
void gray_tiff_stack_close(GrayTiffStack *stack);
bool gray_tiff_stack_read(GrayTiffStack *stack, int frame, int channel, const GrayTarget *target,
                          GrayStamp *stamp, GrayError *error);
