#include "core/formats.h"

#include "core/limits.h"

#include <glib.h>

#define GRAY_TYPES (GRAY_BIT(GRAY_U8) | GRAY_BIT(GRAY_U16))

static bool join_number(int *number, int more, const char *name, GrayError *error) {
  if (*number && more && *number != more)
    return gray_fail(
        error, GRAY_ERROR_INPUT,
        "%s=%d and %s=%d are both asked for, with no step between them that changes it", name,
        *number, name, more);
  *number = more ? more : *number;
  return true;
}

static const char *order_name(bool swapped) {
  return swapped == (G_BYTE_ORDER == G_LITTLE_ENDIAN) ? "GRAY16_BE" : "GRAY16_LE";
}

bool gray_wish_join(GrayWish *wish, const GrayWish *more, GrayError *error) {
  if (wish->types && more->types && !(wish->types & more->types))
    return gray_fail(
        error, GRAY_ERROR_INPUT,
        "the types %s and %s are both asked for, with no step between them that changes it",
        gray_type_name(__builtin_ctz(wish->types)), gray_type_name(__builtin_ctz(more->types)));
  if (wish->has_order && more->has_order && wish->swapped != more->swapped)
    return gray_fail(error, GRAY_ERROR_INPUT, "GRAY16_LE and GRAY16_BE are both asked for");
  if (*wish->color.name && *more->color.name && !g_str_equal(wish->color.name, more->color.name))
    return gray_fail(error, GRAY_ERROR_INPUT, "%s and %s are both asked for", wish->color.name,
                     more->color.name);
  wish->color = *more->color.name ? more->color : wish->color;
  wish->types = wish->types && more->types ? wish->types & more->types : wish->types | more->types;
  wish->is_array |= more->is_array;
  wish->has_order |= more->has_order;
  wish->swapped |= more->swapped;
  return join_number(&wish->width, more->width, "width", error) &&
         join_number(&wish->height, more->height, "height", error) &&
         join_number(&wish->channels, more->channels, "channels", error) &&
         join_number(&wish->depth, more->depth, "depth", error);
}

/* The best type that can be made of `input` among `wanted`, or -1. */
static int best_type(const GrayOperation *operation, GraySampleType input, uint32_t wanted) {
  GraySampleType types[GRAY_SAMPLE_TYPES];
  const int count = gray_output_types(operation, input, types);
  for (int i = 0; i < count; i++)
    if (!wanted || wanted & GRAY_BIT(types[i]))
      return types[i];
  return -1;
}

GrayWish gray_wish_before(const GrayOperation *operation, const GrayWish *after) {
  const bool keeps_size = !operation->resizes && !operation->output_size;
  GrayWish before = {.width = keeps_size ? after->width : 0,
                     .height = keeps_size ? after->height : 0};
  for (GraySampleType type = GRAY_U8; type <= GRAY_U16; type++)
    before.types |= best_type(operation, type, after->types) >= 0 ? GRAY_BIT(type) : 0;
  before.types = before.types ? before.types : GRAY_TYPES; /* its own output's check then fails */
  return before;
}

bool gray_wish_check(const GrayWish *wish, const GrayPlane *frame, GrayError *error) {
  if (wish->types && !(wish->types & GRAY_BIT(frame->type)))
    return gray_fail(error, GRAY_ERROR_INPUT,
                     "the type %s is asked for, but the frames are %s and no step can change that",
                     gray_type_name(__builtin_ctz(wish->types)), gray_type_name(frame->type));
  if (wish->has_order && wish->swapped != frame->swapped)
    return gray_fail(error, GRAY_ERROR_INPUT, "%s is asked for, but the frames are %s",
                     order_name(wish->swapped), order_name(frame->swapped));
  if (wish->channels && wish->channels != frame->channels)
    return gray_fail(error, GRAY_ERROR_INPUT, "%d channels are asked for, but the frames have %d",
                     wish->channels, frame->channels);
  const int width = wish->width ? wish->width : frame->width;
  const int height = wish->height ? wish->height : frame->height;
  if (width != frame->width || height != frame->height)
    return gray_fail(
        error, GRAY_ERROR_INPUT,
        "the size %dx%d is asked for, but the frames are %dx%d and no step resizes them", width,
        height, frame->width, frame->height);
  return gray_check_size(frame, error);
}

GrayPlane gray_wish_output(const GrayOperation *operation, const GrayPlane *input,
                           const GrayWish *wish) {
  const int wished = best_type(operation, input->type, wish->types);
  const int type = wished < 0 ? best_type(operation, input->type, 0) : wished;
  GrayPlane output = gray_plane(NULL, 0, input->width, input->height, (GraySampleType)type);
  output.swapped = wish->swapped && output.type == GRAY_U16;
  if (operation->outputs == GRAY_ANY_TYPE && wish->channels)
    output.channels = wish->channels;
  if (operation->outputs == GRAY_COLORS)
    output.channels = wish->channels == 4 ? 4 : 3;
  const double shape = (double)input->width / input->height;
  if (operation->resizes && (wish->width || wish->height)) {
    output.width = wish->width ? wish->width : gray_scaled_side(wish->height, shape);
    output.height = wish->height                  ? wish->height
                    : wish->width == input->width ? input->height
                                                  : gray_scaled_side(wish->width, 1 / shape);
  }
  return output;
}
