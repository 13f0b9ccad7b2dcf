#include "plugin/caps.h"

#include <stdbool.h>

typedef struct {
  GstCaps *sides[2]; /* input and output */
  char **resets;
} Row;

struct GrayConversions {
  int count;
  Row rows[];
};

GrayConversions *gray_conversions_new(const GrayConversion *table) {
  static const GrayConversion same[] = {GRAY_SAME_FORMAT(NULL), {0}};
  table = table ? table : same;
  int count = 0;
  while (table[count].input)
    count++;
  GrayConversions *conversions = g_malloc(sizeof *conversions + count * sizeof(Row));
  conversions->count = count;
  for (int i = 0; i < count; i++) {
    Row *row = &conversions->rows[i];
    *row = (Row){{gst_caps_from_string(table[i].input), gst_caps_from_string(table[i].output)},
                 g_strsplit(table[i].resets ? table[i].resets : "", " ", -1)};
    GST_MINI_OBJECT_FLAG_SET(row->sides[0], GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
    GST_MINI_OBJECT_FLAG_SET(row->sides[1], GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
  }
  return conversions;
}

GstCaps *gray_caps_template(const GrayConversions *conversions, GstPadDirection direction) {
  GstCaps *caps = gst_caps_new_empty();
  for (int i = 0; i < conversions->count; i++)
    caps =
        gst_caps_merge(caps, gst_caps_copy(conversions->rows[i].sides[direction == GST_PAD_SRC]));
  return gst_caps_simplify(caps);
}

GstCaps *gray_caps_convert(const GrayConversions *conversions, GstPadDirection direction,
                           GstCaps *caps, GstCaps *filter) {
  const int given = direction == GST_PAD_SRC;
  GstCaps *result = gst_caps_new_empty();
  for (guint index = 0; index < gst_caps_get_size(caps); index++)
    for (const Row *row = conversions->rows; row < conversions->rows + conversions->count; row++) {
      g_autoptr(GstCaps) one = gst_caps_copy_nth(caps, index);
      if (!gst_caps_can_intersect(one, row->sides[given]))
        continue;
      GstStructure *fields = gst_caps_get_structure(one, 0);
      gst_structure_set_name(fields,
                             gst_structure_get_name(gst_caps_get_structure(row->sides[!given], 0)));
      gst_structure_remove_field(fields, "format");
      for (char **name = row->resets; *name; name++)
        gst_structure_remove_field(fields, *name);
      gst_caps_set_features(one, 0, gst_caps_features_new_any());
      result = gst_caps_merge(
          result, gst_caps_intersect_full(row->sides[!given], one, GST_CAPS_INTERSECT_FIRST));
    }
  if (filter)
    gst_caps_take(&result, gst_caps_intersect_full(filter, result, GST_CAPS_INTERSECT_FIRST));
  return result;
}

static int scaled(int side, double ratio) {
  return (int)CLAMP(side * ratio + 0.5, 1, G_MAXINT);
}

GstCaps *gray_caps_fixate_size(const GstCaps *given, GstCaps *other) {
  if (gst_caps_is_empty(other))
    return other;
  other = gst_caps_make_writable(gst_caps_truncate(other));
  const GstStructure *from = gst_caps_get_structure(given, 0);
  GstStructure *to = gst_caps_get_structure(other, 0);
  int size[2] = {1, 1};
  int aspect[2] = {1, 1};
  gst_structure_get(from, "width", G_TYPE_INT, &size[0], "height", G_TYPE_INT, &size[1], NULL);
  gst_structure_get_fraction(from, "pixel-aspect-ratio", &aspect[0], &aspect[1]);
  int new_aspect[2] = {aspect[0], aspect[1]};
  const bool aspect_is_fixed =
      gst_structure_get_fraction(to, "pixel-aspect-ratio", &new_aspect[0], &new_aspect[1]);
  const double shape =
      (double)size[0] * aspect[0] * new_aspect[1] / ((double)size[1] * aspect[1] * new_aspect[0]);

  /* The height that the width's range allows, then the width that goes with it. */
  int width = 0;
  int height = 0;
  const bool has_width = gst_structure_get_int(to, "width", &width);
  const bool has_height = gst_structure_get_int(to, "height", &height);
  g_autoptr(GstStructure) trial = gst_structure_copy(to);
  gst_structure_fixate_field_nearest_int(trial, "width", scaled(size[1], shape));
  gst_structure_get_int(trial, "width", &width);
  gst_structure_fixate_field_nearest_int(
      to, "height", width == scaled(size[1], shape) ? size[1] : scaled(width, 1 / shape));
  gst_structure_get_int(to, "height", &height);
  gst_structure_fixate_field_nearest_int(to, "width", scaled(height, shape));

  /* With both sides given, it is the pixels that change shape. */
  if (has_width && has_height && !aspect_is_fixed) {
    int stretch[2] = {1, 1};
    if (gst_util_fraction_multiply(size[0], width, height, size[1], &stretch[0], &stretch[1]))
      gst_util_fraction_multiply(aspect[0], aspect[1], stretch[0], stretch[1], &new_aspect[0],
                                 &new_aspect[1]);
  }
  if (gst_structure_has_field(to, "pixel-aspect-ratio"))
    gst_structure_fixate_field_nearest_fraction(to, "pixel-aspect-ratio", new_aspect[0],
                                                new_aspect[1]);
  else
    gst_structure_set(to, "pixel-aspect-ratio", GST_TYPE_FRACTION, new_aspect[0], new_aspect[1],
                      NULL);
  return gst_caps_fixate(other);
}
