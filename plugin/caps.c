#include "plugin/caps.h"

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
