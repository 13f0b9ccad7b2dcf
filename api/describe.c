/* The operations as JSON, from which the Python front and the reference are made. */
#include "api/cudagray.h"
#include "ops/operations.h"

#include <glib.h>

/* Each of these ends in a comma, which `end` takes back. */

static void text(GString *json, const char *key, const char *value) {
  g_string_append_printf(json, "\"%s\":%s", key, value ? "\"" : "null");
  for (const char *at = value; at && *at; at++)
    if ((unsigned char)*at < ' ' || *at == '"' || *at == '\\')
      g_string_append_printf(json, "\\u%04x", (unsigned)*at);
    else
      g_string_append_c(json, *at);
  g_string_append(json, value ? "\"," : ",");
}

static void number(GString *json, const char *key, double value) {
  char digits[G_ASCII_DTOSTR_BUF_SIZE];
  g_string_append_printf(json, "\"%s\":%s,", key,
                         g_ascii_formatd(digits, sizeof digits, "%.15g", value));
}

static void flag(GString *json, const char *key, bool value) {
  g_string_append_printf(json, "\"%s\":%s,", key, value ? "true" : "false");
}

static void end(GString *json, char bracket) {
  if (json->str[json->len - 1] == ',')
    g_string_truncate(json, json->len - 1);
  g_string_append_printf(json, "%c,", bracket);
}

static void options(GString *json, const char *key, const GrayOption *list, uint32_t mask) {
  g_string_append_printf(json, "\"%s\":[", key);
  for (int i = 0; list && list[i].name; i++)
    if (mask & GRAY_BIT(i)) {
      g_string_append_c(json, '{');
      text(json, "name", list[i].name);
      text(json, "help", list[i].help);
      end(json, '}');
    }
  end(json, ']');
}

static void parameter(GString *json, const GraySchema *schema, const GrayParameter *row) {
  static const char *const kinds[] = {[GRAY_KIND_INT] = "int",   [GRAY_KIND_REAL] = "real",
                                      [GRAY_KIND_FLAG] = "flag", [GRAY_KIND_CHOICE] = "choice",
                                      [GRAY_KIND_SET] = "set",   [GRAY_KIND_TEXT] = "text"};
  g_string_append_c(json, '{');
  text(json, "name", row->name);
  text(json, "help", row->help);
  text(json, "kind", row->kind == GRAY_KIND_FILE ? row->file_type->name : kinds[row->kind]);
  if (gray_is_number(row)) {
    number(json, "default", row->initial);
    number(json, "least", row->least);
    number(json, "most", row->most);
    flag(json, "saturates", row->saturates);
  } else if (row->kind == GRAY_KIND_FLAG) {
    flag(json, "default", row->initial != 0);
  } else if (row->kind == GRAY_KIND_SET) { /* it starts with one option at most */
    text(json, "default",
         row->initial ? row->options[__builtin_ctz((unsigned)row->initial)].name : "none");
  } else {
    text(json, "default", row->options ? row->options[(int)row->initial].name : row->initial_text);
  }
  options(json, "options", row->options, UINT32_MAX);
  const GrayOption *choices =
      row->selector ? schema->rows[gray_schema_find(schema, row->selector)]->options : NULL;
  text(json, "selector", row->selector);
  options(json, "used_by", choices, row->used_by);
  text(json, "implies", choices && row->implies ? choices[__builtin_ctz(row->implies)].name : NULL);
  flag(json, "start_only", row->start_only);
  flag(json, "pipelines_only", row->pipelines_only);
  end(json, '}');
}

static void operation(GString *json, const GrayOperation *it) {
  static const char *const outputs[] = {
      [GRAY_SAME_DEPTH] = "same",     [GRAY_SAME_DEPTH_OR_8] = "same-or-8",
      [GRAY_EITHER_DEPTH] = "either", [GRAY_8_OR_16] = "8-or-16",
      [GRAY_ONLY_16] = "16",          [GRAY_ANY_TYPE] = "any",
      [GRAY_COLORS] = "color"};
  static const char *const keepings[] = {[GRAY_KEEPS_INPUT] = "input",
                                         [GRAY_KEEPS_OTHER] = "other",
                                         [GRAY_RECALLS] = "recalls",
                                         [GRAY_GATES] = "gates"};
  static const char *const types[] = {[GRAY_RESULT_INT] = "int32",
                                      [GRAY_RESULT_UINT] = "uint32",
                                      [GRAY_RESULT_REAL] = "float64",
                                      [GRAY_RESULT_OPTION] = "text",
                                      [GRAY_RESULT_LONG] = "int64"};
  g_string_append_c(json, '{');
  text(json, "name", it->name);
  text(json, "title", it->title);
  text(json, "summary", it->summary);
  text(json, "outputs", outputs[it->outputs]);
  flag(json, "resizes", it->resizes);
  flag(json, "sets_size", it->output_size);
  flag(json, "measures", it->measures);
  flag(json, "lists", it->lists);
  flag(json, "has_last_rows", it->add_last_rows);
  text(json, "keeping", keepings[it->keeping]);
  g_string_append(json, "\"parameters\":[");
  const GraySchema *schema = gray_operation_schema(it);
  for (int row = 0; row < schema->count; row++)
    parameter(json, schema, schema->rows[row]);
  end(json, ']');
  g_string_append(json, "\"columns\":[");
  for (const GrayResultColumn *column = it->columns; column && column->name; column++) {
    g_string_append_c(json, '{');
    text(json, "name", column->name);
    text(json, "help", column->help);
    text(json, "type", types[column->type]);
    flag(json, "is_array", column->is_array);
    end(json, '}');
  }
  end(json, ']');
  end(json, '}');
}

const char *cudagray_describe(void) {
  static char *described;
  if (g_once_init_enter(&described)) {
    GString *json = g_string_new("[");
    for (const GrayOperation *const *it = gray_operations; *it; it++)
      operation(json, *it);
    end(json, ']');
    g_once_init_leave(&described, g_string_free(g_string_truncate(json, json->len - 1), FALSE));
  }
  return described;
}
