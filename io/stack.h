/* The one reader of PNG and TIFF files. A single picture is a stack of one frame. Samples keep
 * their stored values: nothing is rescaled, gamma-corrected, turned or put through a TIFF's
 * palette. The memory in use does not depend on the number of frames. */
#pragma once

#include "io/samples.h"
#include "io/timing.h"

#include <glib.h>

typedef struct {
  int width, height;
  GraySampleType type; /* the narrowest that holds the samples; wider ones are rounded to floats */
  int bits;            /* of a stored sample */
  int frames;          /* of each channel; if the file is cut short, the last cannot be read */
  int channels;        /* of a hyperstack, else 1 */
  bool uneven;         /* the file ends before each channel has had as many frames */
  bool has_series;     /* OME says that it holds several, such as stage positions */
  int rate[2];         /* frames a second as ImageJ or OME gives them, or zeros */
  GrayTiming timing;   /* of the pages that can be found */
} GrayStackFormat;

typedef struct GrayStack GrayStack;

/* Every error of the stack names `property`, the file and the cause. */
GrayStack *gray_stack_open(const char *property, const char *path, GrayError *error);
/* The same stack, which is then to be closed once more. These two take NULL. */
GrayStack *gray_stack_share(GrayStack *stack);
void gray_stack_close(GrayStack *stack);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GrayStack, gray_stack_close)

const GrayStackFormat *gray_stack_format(const GrayStack *stack);

/* Reads a frame into host rows of the stack's size, and of its type or GRAY_F32. Frames may be read
 * in any order, and on several threads at once. One that is damaged, in colour or unlike the first
 * is an error that names its page, and does not spoil the others. */
bool gray_stack_read(GrayStack *stack, int frame, int channel, const GrayPlane *rows,
                     GrayError *error);

/* The same into a target, with the frame's stamp. With no target it reads only that. */
bool gray_stack_fetch(GrayStack *stack, int frame, int channel, const GrayTarget *target,
                      GrayStamp *stamp, GrayError *error);

/* Fails with the words of `cause`, after the names of the property and the file. */
bool gray_stack_fail(const GrayStack *stack, const GrayError *cause, GrayError *error);
