#include "plugin/properties.h"

/* GObject drops a value that is outside a property's range, and lets the pipeline succeed. These
 * subtypes show the true range, to gst-inspect and to control bindings, and yet let every value
 * through to be checked by the core. */
static void let_all_values_through(gpointer klass, gpointer data) {
  G_PARAM_SPEC_CLASS(klass)->value_validate = NULL;
  /* GLib 2.74 gave the next field a use, `value_is_valid`. The headers may be older than that. */
  gpointer *after_compare = (gpointer *)&G_PARAM_SPEC_CLASS(klass)->values_cmp + 1;
  *after_compare = NULL;
}

static GType unchecked(GType parent, const char *name) {
  GTypeQuery sizes;
  g_type_query(parent, &sizes);
  const GType known = g_type_from_name(name);
  return known
             ? known
             : g_type_register_static_simple(parent, name, sizes.class_size, let_all_values_through,
                                             sizes.instance_size, NULL, 0);
}

static GType register_flags(const char *name, const GrayOption *options) {
  GArray *values = g_array_new(TRUE, TRUE, sizeof(GFlagsValue));
  g_array_append_vals(values, &(GFlagsValue){0, "None of these", "none"}, 1);
  for (int i = 0; options[i].name; i++)
    g_array_append_vals(values, &(GFlagsValue){GRAY_BIT(i), options[i].help, options[i].name}, 1);
  return g_flags_register_static(name, (GFlagsValue *)g_array_free(values, FALSE));
}

/* Such as GstGrayMorphShape. */
static GType enumeration(const char *owner, const GrayParameter *parameter) {
  g_autofree char *words = g_strconcat("Gst-gray-", owner, "-", parameter->name, NULL);
  g_autoptr(GString) name = g_string_new(NULL);
  for (const char *at = words; *at; at++)
    if (*at != '-')
      g_string_append_c(name, at > words && at[-1] == '-' ? g_ascii_toupper(*at) : *at);
  if (g_type_from_name(name->str))
    return g_type_from_name(name->str);
  if (parameter->kind == GRAY_KIND_SET)
    return register_flags(name->str, parameter->options);
  GArray *values = g_array_new(TRUE, TRUE, sizeof(GEnumValue));
  for (int i = 0; parameter->options[i].name; i++)
    g_array_append_vals(
        values, &(GEnumValue){i, parameter->options[i].help, parameter->options[i].name}, 1);
  return g_enum_register_static(name->str, (GEnumValue *)g_array_free(values, FALSE));
}

GParamSpec *gray_property_spec(const char *owner, const GrayParameter *parameter) {
  const char *name = parameter->name;
  const char *help = parameter->help;
  const bool controllable =
      !parameter->start_only && !parameter->is_action && !gray_is_text(parameter);
  const GParamFlags flags =
      G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | (controllable ? GST_PARAM_CONTROLLABLE : 0) |
      (parameter->start_only ? GST_PARAM_MUTABLE_READY : GST_PARAM_MUTABLE_PLAYING);
  if (parameter->kind == GRAY_KIND_INT) {
    GParamSpecInt *spec = g_param_spec_internal(unchecked(G_TYPE_PARAM_INT, "GstGrayParamInt"),
                                                name, name, help, flags);
    spec->minimum = (int)parameter->least;
    spec->maximum = (int)parameter->most;
    spec->default_value = (int)parameter->initial;
    return G_PARAM_SPEC(spec);
  }
  if (parameter->kind == GRAY_KIND_REAL) {
    GParamSpecDouble *spec = g_param_spec_internal(
        unchecked(G_TYPE_PARAM_DOUBLE, "GstGrayParamDouble"), name, name, help, flags);
    spec->minimum = parameter->least;
    spec->maximum = parameter->most;
    spec->default_value = parameter->initial;
    return G_PARAM_SPEC(spec);
  }
  if (parameter->kind == GRAY_KIND_FLAG)
    return g_param_spec_boolean(name, name, help, parameter->initial != 0, flags);
  if (parameter->kind == GRAY_KIND_CHOICE)
    return g_param_spec_enum(name, name, help, enumeration(owner, parameter),
                             (int)parameter->initial, flags);
  if (parameter->kind == GRAY_KIND_SET) { /* no control binding can drive flags */
    GParamSpecFlags *spec =
        g_param_spec_internal(unchecked(G_TYPE_PARAM_FLAGS, "GstGrayParamFlags"), name, name, help,
                              flags & ~GST_PARAM_CONTROLLABLE);
    G_PARAM_SPEC(spec)->value_type = enumeration(owner, parameter);
    spec->flags_class = g_type_class_ref(G_PARAM_SPEC(spec)->value_type);
    spec->default_value = (guint)parameter->initial;
    return G_PARAM_SPEC(spec);
  }
  return g_param_spec_string(name, name, help, parameter->initial_text, flags);
}

/* The signal's number becomes the value of the property of the same name. */
static void act(GObject *object, guint number) {
  const char *name = g_signal_name(g_signal_get_invocation_hint(object)->signal_id);
  g_object_set(object, name, (int)MIN(number, G_MAXINT), NULL);
}

void gray_properties_install(GObjectClass *klass, const GrayOperation *operation) {
  const GraySchema *schema = gray_operation_schema(operation);
  for (int row = 0; row < schema->count; row++) {
    const GrayParameter *parameter = schema->rows[row];
    const char *owner = parameter->offset < sizeof(GraySettings) ? "" : operation->name;
    g_object_class_install_property(klass, row + 1, gray_property_spec(owner, parameter));
    if (parameter->is_action)
      g_signal_new_class_handler(parameter->name, G_TYPE_FROM_CLASS(klass),
                                 G_SIGNAL_RUN_LAST | G_SIGNAL_ACTION, G_CALLBACK(act), NULL, NULL,
                                 NULL, G_TYPE_NONE, 1, G_TYPE_UINT);
  }
}

GrayValue gray_value_from_gobject(const GValue *value) {
  if (G_VALUE_HOLDS_STRING(value))
    return (GrayValue){.text = (char *)g_value_get_string(value)};
  return (GrayValue){.number = G_VALUE_HOLDS_DOUBLE(value)    ? g_value_get_double(value)
                               : G_VALUE_HOLDS_INT(value)     ? g_value_get_int(value)
                               : G_VALUE_HOLDS_FLAGS(value)   ? (int)g_value_get_flags(value)
                               : G_VALUE_HOLDS_BOOLEAN(value) ? g_value_get_boolean(value)
                                                              : g_value_get_enum(value)};
}

void gray_value_to_gobject(const GrayValue *value, GValue *result) {
  if (G_VALUE_HOLDS_STRING(result))
    g_value_set_string(result, value->file ? value->file->path : value->text);
  else if (G_VALUE_HOLDS_DOUBLE(result))
    g_value_set_double(result, value->number);
  else if (G_VALUE_HOLDS_INT(result))
    g_value_set_int(result, (int)value->number);
  else if (G_VALUE_HOLDS_BOOLEAN(result))
    g_value_set_boolean(result, value->number != 0);
  else if (G_VALUE_HOLDS_FLAGS(result))
    g_value_set_flags(result, (guint)value->number);
  else
    g_value_set_enum(result, (int)value->number);
}
