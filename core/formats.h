/* Which format each step of a chain gives, chosen as a pipeline's negotiation would. */
#pragma once

#include "core/operation.h"

/* What is asked of the frames at one place in a chain. All zeros asks for nothing. */
typedef struct {
  uint32_t types; /* a bit for each type that will do */
  int width, height, channels;
  int depth; /* the bits that the samples use */
  bool is_array;
  bool has_order, swapped; /* whether a byte order is asked for, and which */
  GrayColorFormat color;
} GrayWish;

/* Adds what `more` asks for. */
bool gray_wish_join(GrayWish *wish, const GrayWish *more, GrayError *error);

/* What a step has to be given for it to meet `after`. */
GrayWish gray_wish_before(const GrayOperation *operation, const GrayWish *after);

bool gray_wish_check(const GrayWish *wish, const GrayPlane *frame, GrayError *error);

/* The step's best output among those that the wish allows, if there is any. */
GrayPlane gray_wish_output(const GrayOperation *operation, const GrayPlane *input,
                           const GrayWish *wish);
