#include "core/parameter.h"

#include <glib.h>
#include <math.h>
#include <string.h>

GrayValue gray_value_copy(const GrayValue *value) {
  return (GrayValue){
      .number = value->number, .text = g_strdup(value->text), .file = gray_file_ref(value->file)};
}

void gray_value_store(const GrayParameter *parameter, const GrayValue *value, void *settings) {
  if (parameter->kind == GRAY_KIND_REAL)
    GRAY_MEMBER(double, settings, parameter) = value->number;
  else if (parameter->kind == GRAY_KIND_FLAG)
    GRAY_MEMBER(bool, settings, parameter) = value->number != 0;
  else if (parameter->kind == GRAY_KIND_TEXT)
    GRAY_MEMBER(char *, settings, parameter) = g_strdup(value->text);
  else if (parameter->kind == GRAY_KIND_FILE)
    GRAY_MEMBER(GrayFile *, settings, parameter) =
        value->text ? gray_file_new(parameter->file_type, value->text, NULL)
                    : gray_file_ref(value->file);
  else
    GRAY_MEMBER(int, settings, parameter) = (int)value->number;
}

void gray_value_clear(GrayValue *value) {
  g_free(value->text);
  gray_file_unref(value->file);
  *value = (GrayValue){};
}

char *gray_options_text(const GrayOption *options, uint32_t mask) {
  GString *text = g_string_new(NULL);
  gssize last_comma = -1;
  for (int i = 0; options[i].name; i++) {
    if (!(mask & GRAY_BIT(i)))
      continue;
    if (text->len) {
      last_comma = (gssize)text->len;
      g_string_append(text, ", ");
    }
    g_string_append(text, options[i].name);
  }
  if (last_comma >= 0)
    g_string_insert(g_string_erase(text, last_comma, 1), last_comma, " or");
  return g_string_free(text, FALSE);
}

static bool parse_number(const char *text, double *number) {
  char *end = NULL;
  *number = g_ascii_strtod(text, &end);
  return end != text && !*end;
}

static bool parse_option(const GrayParameter *parameter, const char *text, double *number,
                         GrayError *error) {
  const bool numbered = parse_number(text, number);
  for (int i = 0; parameter->options[i].name; i++)
    if ((numbered && *number == i) || g_ascii_strcasecmp(parameter->options[i].name, text) == 0) {
      *number = i;
      return true;
    }
  g_autofree char *names = gray_options_text(parameter->options, UINT32_MAX);
  return gray_fail(error, GRAY_ERROR_SETTINGS, "%s=\"%.80s\" is invalid: it must be %s",
                   parameter->name, text, names);
}

static bool refuse_set(const GrayParameter *parameter, const char *text, GrayError *error) {
  g_autofree char *names = gray_options_text(parameter->options, UINT32_MAX);
  return gray_fail(error, GRAY_ERROR_SETTINGS,
                   "%s=\"%.80s\" is invalid: it must be none, or any of %s, joined by +",
                   parameter->name, text, names);
}

/* Names are joined as gst-launch joins flags, or as a list is written. */
static bool parse_set(const GrayParameter *parameter, const char *text, double *number,
                      GrayError *error) {
  if (parse_number(text, number) && *number == floor(*number) && fabs(*number) <= G_MAXINT)
    return true;
  g_auto(GStrv) words = g_strsplit_set(text, "+|,; ", -1);
  uint32_t set = 0;
  for (GStrv word = words; *word; word++) {
    int i = 0;
    while (parameter->options[i].name && g_ascii_strcasecmp(parameter->options[i].name, *word) != 0)
      i++;
    if (parameter->options[i].name)
      set |= GRAY_BIT(i);
    else if (**word && g_ascii_strcasecmp(*word, "none") != 0)
      return refuse_set(parameter, text, error);
  }
  *number = set;
  return true;
}

static bool check_set(const GrayParameter *parameter, int set, GrayError *error) {
  uint32_t unknown = (uint32_t)set;
  for (int i = 0; parameter->options[i].name; i++)
    unknown &= ~GRAY_BIT(i);
  g_autofree char *text = g_strdup_printf("%d", set);
  return !unknown || refuse_set(parameter, text, error);
}

bool gray_value_parse(const GrayParameter *parameter, const char *text, GrayValue *value,
                      GrayError *error) {
  static const char *const flags[2][5] = {{"false", "no", "f", "0"}, {"true", "yes", "t", "1"}};
  *value = (GrayValue){};
  if (gray_is_text(parameter)) {
    value->text = g_strdup(text);
    return true;
  }
  g_autofree char *typed = g_strstrip(g_strdup(text ? text : ""));
  g_autofree char *word = g_ascii_strdown(typed, -1);
  if (parameter->kind == GRAY_KIND_CHOICE)
    return parse_option(parameter, typed, &value->number, error);
  if (parameter->kind == GRAY_KIND_SET)
    return parse_set(parameter, typed, &value->number, error);
  bool valid = false;
  if (parameter->kind == GRAY_KIND_FLAG) {
    value->number = g_strv_contains(flags[1], word);
    valid = value->number || g_strv_contains(flags[0], word);
  } else {
    valid = parse_number(word, &value->number) &&
            (parameter->kind == GRAY_KIND_REAL ||
             (value->number == floor(value->number) && fabs(value->number) <= G_MAXINT));
  }
  return valid ||
         gray_fail(error, GRAY_ERROR_SETTINGS, "%s=\"%.80s\" is invalid: it must be %s",
                   parameter->name, typed,
                   parameter->kind == GRAY_KIND_FLAG  ? "true or false"
                   : parameter->kind == GRAY_KIND_INT ? "a whole number of 32 bits"
                                                      : "a number, with a point for decimals");
}

static bool check_range(const GrayParameter *parameter, double number, GrayError *error) {
  if (number >= parameter->least && (number <= parameter->most || parameter->saturates))
    return true;
  const double numbers[] = {number, parameter->least, parameter->most};
  char texts[3][G_ASCII_DTOSTR_BUF_SIZE];
  for (int i = 0; i < 3; i++)
    g_ascii_formatd(texts[i], sizeof texts[i], "%.10g", numbers[i]);
  const bool open = parameter->saturates || parameter->most == G_MAXINT;
  return gray_fail(error, GRAY_ERROR_SETTINGS, "%s=%s is invalid: it must be %s %s%s",
                   parameter->name, texts[0], texts[1], open ? "or more" : "to ",
                   open ? "" : texts[2]);
}

static bool open_file(const GrayParameter *parameter, GrayValue *value, GrayError *error) {
  const char *path = value->file ? value->file->path : value->text;
  if (!path || (value->file && gray_file_is_current(value->file)))
    return true;
  GrayFile *file = gray_file_open(parameter->file_type, parameter->name, path, error);
  if (file) {
    gray_value_clear(value);
    value->file = file;
  }
  return file != NULL;
}

bool gray_value_check(const GrayParameter *parameter, GrayValue *value, GrayError *error) {
  if (parameter->kind == GRAY_KIND_FILE)
    return open_file(parameter, value, error);
  if (gray_is_number(parameter) && !check_range(parameter, value->number, error))
    return false;
  if (parameter->kind == GRAY_KIND_SET && !check_set(parameter, (int)value->number, error))
    return false;
  return !parameter->validate || (gray_is_text(parameter) && !value->text) ||
         parameter->validate(value, error);
}
