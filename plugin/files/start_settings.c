#include "plugin/files/start_settings.h"

#include "plugin/properties.h"
#include "plugin/status.h"

static G_DEFINE_QUARK(gray_start_settings, offset);

static GrayStartSettings *settings_of(GObject *object, GParamSpec *spec) {
  return G_STRUCT_MEMBER_P(object, GPOINTER_TO_SIZE(g_param_spec_get_qdata(spec, offset_quark())));
}

static void set_property(GObject *object, guint id, const GValue *given, GParamSpec *spec) {
  GrayStartSettings *settings = settings_of(object, spec);
  const GrayValue value = gray_value_from_gobject(given);
  GST_OBJECT_LOCK(object);
  gray_value_clear(&settings->values[id - 1]);
  settings->values[id - 1] = gray_value_copy(&value);
  settings->given |= GRAY_BIT(id - 1);
  const bool started = settings->started;
  GST_OBJECT_UNLOCK(object);
  GrayError warning = {};
  gray_fail(&warning, GRAY_ERROR_SETTINGS, "the new %s waits until the element is started again",
            spec->name);
  if (started)
    gray_post(settings->element, GST_MESSAGE_WARNING, &warning);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec) {
  GST_OBJECT_LOCK(object);
  gray_value_to_gobject(&settings_of(object, spec)->values[id - 1], value);
  GST_OBJECT_UNLOCK(object);
}

void gray_start_settings_install(GObjectClass *klass, const char *name, const GrayParameter *rows,
                                 size_t offset) {
  klass->set_property = set_property;
  klass->get_property = get_property;
  for (guint row = 0; rows[row].name; row++) {
    g_assert(rows[row].start_only);
    GParamSpec *spec = gray_property_spec(name, &rows[row]);
    g_param_spec_set_qdata(spec, offset_quark(), GSIZE_TO_POINTER(offset));
    g_object_class_install_property(klass, row + 1, spec);
  }
}

void gray_start_settings_init(GrayStartSettings *settings, GstElement *element,
                              const GrayParameter *rows) {
  int count = 0;
  while (rows[count].name)
    count++;
  *settings = (GrayStartSettings){element, rows, g_new(GrayValue, count)};
  for (int row = 0; row < count; row++)
    settings->values[row] = (GrayValue){rows[row].initial, g_strdup(rows[row].initial_text)};
}

void gray_start_settings_clear(GrayStartSettings *settings) {
  for (int row = 0; settings->rows[row].name; row++)
    gray_value_clear(&settings->values[row]);
  g_free(settings->values);
}

bool gray_start_settings_has(GrayStartSettings *settings, const char *name) {
  int row = 0;
  while (!g_str_equal(settings->rows[row].name, name))
    row++;
  GST_OBJECT_LOCK(settings->element);
  const bool given = settings->given & GRAY_BIT(row);
  GST_OBJECT_UNLOCK(settings->element);
  return given;
}

bool gray_start_settings_start(GrayStartSettings *settings, void *fields, GrayError *error) {
  GST_OBJECT_LOCK(settings->element);
  bool valid = true;
  for (int row = 0; valid && settings->rows[row].name; row++) {
    valid = gray_value_check(&settings->rows[row], &settings->values[row], error);
    if (valid)
      gray_value_store(&settings->rows[row], &settings->values[row], fields);
  }
  settings->started = valid;
  GST_OBJECT_UNLOCK(settings->element);
  return valid;
}

void gray_start_settings_stop(GrayStartSettings *settings) {
  GST_OBJECT_LOCK(settings->element);
  settings->started = false;
  GST_OBJECT_UNLOCK(settings->element);
}
