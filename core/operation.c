#include "core/operation.h"

#include <glib.h>
#include <stdatomic.h>

int gray_output_types(const GrayOperation *operation, GraySampleType input,
                      GraySampleType types[GRAY_SAMPLE_TYPES]) {
  static const int last_types[] = {[GRAY_SAME_DEPTH] = -1,
                                   [GRAY_SAME_DEPTH_OR_8] = GRAY_U8,
                                   [GRAY_EITHER_DEPTH] = GRAY_U16,
                                   [GRAY_8_OR_16] = GRAY_U16,
                                   [GRAY_ONLY_16] = -1,
                                   [GRAY_ANY_TYPE] = GRAY_F32,
                                   [GRAY_COLORS] = GRAY_U8};
  int count = 0;
  types[count++] = operation->outputs == GRAY_8_OR_16 || operation->outputs == GRAY_COLORS ? GRAY_U8
                   : operation->outputs == GRAY_ONLY_16 ? GRAY_U16
                                                        : input;
  for (int type = 0; type <= last_types[operation->outputs]; type++)
    if ((GraySampleType)type != types[0])
      types[count++] = type;
  return count;
}

int gray_output_depth(const GrayOperation *operation, int bit_depth, int declared, bool same_type) {
  return !declared || operation->rescales || !same_type ? 0 : bit_depth ? bit_depth : declared;
}

const GraySchema *gray_operation_schema(const GrayOperation *operation) {
  typedef struct Known {
    const GrayOperation *operation;
    GraySchema schema;
    struct Known *next;
  } Known;
  static Known *_Atomic first; /* no lock, so that a fork cannot find it held */
  for (const Known *known = first; known; known = known->next)
    if (known->operation == operation)
      return &known->schema;
  Known *known = g_new(Known, 1);
  *known =
      (Known){operation, gray_schema_of(operation->parameters, operation->settings_size), first};
  while (!atomic_compare_exchange_weak(&first, &known->next, known))
    ;
  return &known->schema;
}

static bool same_color(const GrayColorFormat *a, const GrayColorFormat *b) {
  return g_str_equal(a->name, b->name) && a->full_range == b->full_range &&
         a->red_share == b->red_share && a->blue_share == b->blue_share;
}

bool gray_same_formats(const GraySetup *a, const GraySetup *b) {
  bool same = gray_same_format(&a->output, &b->output) && a->declared_depth == b->declared_depth &&
              a->is_array == b->is_array && same_color(&a->color, &b->color);
  for (int i = 0; i < GRAY_MOST_INPUTS; i++)
    same &= gray_same_format(&a->inputs[i], &b->inputs[i]);
  return same;
}
