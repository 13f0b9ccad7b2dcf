#include "core/settings.h"

#include "core/workers.h"

#include <glib.h>
#include <string.h>

typedef GraySettings Settings;

static const GrayOption backends[] = {
    [GRAY_BACKEND_AUTO] = {"auto",
                           "CUDA when it can be used, else the CPU. For host arrays, the faster"},
    [GRAY_BACKEND_CUDA] = {"cuda", "CUDA, or an error that says why not"},
    [GRAY_BACKEND_CPU] = {"cpu", "The CPU"},
    {0},
};

static const GrayParameter common_parameters[] = {
    {"backend", "Where frames are processed", GRAY_CHOICE(backend, backends), .start_only = true},
    {"cuda-device-id", "The GPU to use. -1 picks the first that works",
     GRAY_INT(device, -1, -1, G_MAXINT), GRAY_USED_BY("backend", ~GRAY_BIT(GRAY_BACKEND_CPU)),
     .start_only = true},
    {"n-threads", "Host threads. 0 picks by frame size and cores",
     GRAY_INT(threads, 0, 0, GRAY_MAX_THREADS)},
    {0},
};

static void add_rows(GraySchema *schema, const GrayParameter *table) {
  for (; table && table->name; table++) {
    g_assert(schema->count < GRAY_MOST_PARAMETERS);
    schema->rows[schema->count++] = table;
  }
}

GraySchema gray_schema_of(const GrayParameter *parameters, size_t settings_size) {
  GraySchema schema = {.size = settings_size};
  add_rows(&schema, parameters);
  add_rows(&schema, common_parameters);
  return schema;
}

int gray_schema_find(const GraySchema *schema, const char *name) {
  int row = schema->count - 1;
  while (row >= 0 && strcmp(schema->rows[row]->name, name) != 0)
    row--;
  return row;
}

/* Values */

GrayValue gray_settings_get(const GraySettings *settings, int row) {
  const GrayParameter *parameter = settings->schema->rows[row];
  switch (parameter->kind) {
  case GRAY_KIND_REAL:
    return (GrayValue){.number = GRAY_MEMBER(double, settings, parameter)};
  case GRAY_KIND_FLAG:
    return (GrayValue){.number = GRAY_MEMBER(bool, settings, parameter)};
  case GRAY_KIND_TEXT:
    return (GrayValue){.text = GRAY_MEMBER(char *, settings, parameter)};
  case GRAY_KIND_FILE:
    return (GrayValue){.file = GRAY_MEMBER(GrayFile *, settings, parameter)};
  default:
    return (GrayValue){.number = GRAY_MEMBER(int, settings, parameter)};
  }
}

static void store(GraySettings *settings, int row, const GrayValue *value) {
  gray_value_store(settings->schema->rows[row], value, settings);
}

static void replace(GraySettings *settings, int row, const GrayValue *value) {
  GrayValue old = gray_settings_get(settings, row);
  store(settings, row, value);
  gray_value_clear(&old);
}

static void restore_default(GraySettings *settings, int row) {
  const GrayParameter *parameter = settings->schema->rows[row];
  replace(settings, row, &(GrayValue){parameter->initial, (char *)parameter->initial_text});
  settings->given &= ~GRAY_BIT(row);
}

GraySettings *gray_settings_new(const GraySchema *schema) {
  GraySettings *settings = g_malloc0(schema->size);
  settings->schema = schema;
  for (int row = 0; row < schema->count; row++)
    restore_default(settings, row);
  return settings;
}

GraySettings *gray_settings_copy(const GraySettings *settings) {
  GraySettings *copy = g_memdup2(settings, settings->schema->size);
  for (int row = 0; row < settings->schema->count; row++) {
    const GrayValue value = gray_settings_get(settings, row);
    store(copy, row, &value);
  }
  return copy;
}

void gray_settings_free(GraySettings *settings) {
  for (int row = 0; settings && row < settings->schema->count; row++)
    replace(settings, row, &(GrayValue){});
  g_free(settings);
}

bool gray_settings_equal(const GraySettings *a, const GraySettings *b) {
  for (int row = 0; row < a->schema->count; row++) {
    const GrayParameter *parameter = a->schema->rows[row];
    const GrayValue first = gray_settings_get(a, row);
    const GrayValue second = gray_settings_get(b, row);
    const bool same_time = a->serials[row] == b->serials[row];
    if (first.number != second.number || first.file != second.file ||
        (!same_time && (gray_is_text(parameter) || parameter->is_action || parameter->group)))
      return false;
  }
  return a->given == b->given;
}

bool gray_settings_has(const GraySettings *settings, const char *name) {
  return settings->given & GRAY_BIT(gray_schema_find(settings->schema, name));
}

uint64_t gray_settings_serial(const GraySettings *settings, const char *name) {
  return settings->serials[gray_schema_find(settings->schema, name)];
}

/* Selectors */

static bool is_given(const GraySettings *settings, int row) {
  return row >= 0 && settings->given & GRAY_BIT(row);
}

/* Given, and not left behind. */
static bool counts(const GraySettings *settings, int row) {
  return settings->given & ~settings->retired & GRAY_BIT(row);
}

static int selector_of(const GraySettings *settings, int row) {
  const char *name = settings->schema->rows[row]->selector;
  return name ? gray_schema_find(settings->schema, name) : -1;
}

static int option_of(const GraySettings *settings, int selector) {
  return (int)gray_settings_get(settings, selector).number;
}

static bool is_unused(const GraySettings *settings, int row) {
  const int selector = selector_of(settings, row);
  return selector >= 0 &&
         !(settings->schema->rows[row]->used_by & GRAY_BIT(option_of(settings, selector)));
}

/* The row that picks the selector's option: the latest that implies one, or -1. */
static int implying_row(const GraySettings *settings, int selector) {
  int latest = -1;
  for (int row = 0; row < settings->schema->count && !is_given(settings, selector); row++)
    if (counts(settings, row) && settings->schema->rows[row]->implies &&
        selector_of(settings, row) == selector &&
        (latest < 0 || settings->serials[row] > settings->serials[latest]))
      latest = row;
  return latest;
}

static void imply(GraySettings *settings, int selector) {
  if (is_given(settings, selector))
    return;
  const int row = implying_row(settings, selector);
  restore_default(settings, selector);
  if (row >= 0)
    store(settings, selector,
          &(GrayValue){.number = __builtin_ctz(settings->schema->rows[row]->implies)});
}

static bool are_alternatives(const GraySchema *schema, int a, int b) {
  return a != b && schema->rows[a]->group &&
         g_strcmp0(schema->rows[a]->group, schema->rows[b]->group) == 0;
}

/* A live value that implies nothing, but that the default option uses, brings that option back. */
static void return_to_default(GraySettings *settings, int row, int selector) {
  const GrayParameter *const *rows = settings->schema->rows;
  if (rows[row]->implies || is_given(settings, selector) || !is_unused(settings, row) ||
      !(rows[row]->used_by & GRAY_BIT((int)rows[selector]->initial)))
    return;
  for (int other; (other = implying_row(settings, selector)) >= 0;)
    settings->retired |= GRAY_BIT(other);
}

void gray_settings_set(GraySettings *settings, int row, const GrayValue *value, uint64_t serial,
                       bool live) {
  const GraySchema *schema = settings->schema;
  uint32_t in_use = 0;
  for (int other = 0; other < schema->count && live; other++)
    in_use |= other != row && !is_unused(settings, other) ? GRAY_BIT(other) : 0;

  replace(settings, row, value);
  settings->serials[row] = serial;
  settings->retired &= ~GRAY_BIT(row);
  settings->given |= GRAY_BIT(row);
  if (gray_is_text(schema->rows[row]) && !value->text && !value->file)
    restore_default(settings, row);
  for (int other = 0; other < schema->count && live && is_given(settings, row); other++)
    if (are_alternatives(schema, row, other))
      restore_default(settings, other);

  const int selector = selector_of(settings, row);
  if (selector >= 0 && live)
    return_to_default(settings, row, selector);
  if (selector >= 0)
    imply(settings, selector);
  for (int other = 0; other < schema->count; other++)
    if (in_use & GRAY_BIT(other) && is_unused(settings, other))
      settings->retired |= GRAY_BIT(other);
}

/* Checks */

/* The row itself, or else its selector, which another choice may leave unused. */
static int row_or_selector(const GraySettings *settings, int row) {
  const int selector = selector_of(settings, row);
  return selector < 0 || is_unused(settings, row) ? row : selector;
}

/* One that was set to its default asks for nothing, unless it was meant to pick an option. */
static bool is_ignored(const GraySettings *settings, int row) {
  const GrayParameter *parameter = settings->schema->rows[row];
  return counts(settings, row) && is_unused(settings, row_or_selector(settings, row)) &&
         (gray_is_text(parameter) ||
          gray_settings_get(settings, row).number != parameter->initial ||
          (parameter->needs_selector && !is_given(settings, selector_of(settings, row))));
}

static bool say_unused(const GraySettings *settings, int row, GrayError *error) {
  const int unused = row_or_selector(settings, row);
  const GrayParameter *parameter = settings->schema->rows[unused];
  const int selector = selector_of(settings, unused);
  const GrayOption *options = settings->schema->rows[selector]->options;
  g_autofree char *users = gray_options_text(options, parameter->used_by);
  return gray_fail(error, GRAY_ERROR_CONFLICT,
                   "%s has no effect with %s=%s: leave it out, or set %s to %s",
                   settings->schema->rows[row]->name, parameter->selector,
                   options[option_of(settings, selector)].name, parameter->selector, users);
}

static bool check_row(const GraySettings *settings, int row, GrayError *error) {
  const GraySchema *schema = settings->schema;
  const GrayParameter *parameter = schema->rows[row];
  for (int other = row + 1; other < schema->count; other++)
    if (is_given(settings, other) && are_alternatives(schema, row, other))
      return gray_fail(error, GRAY_ERROR_CONFLICT, "%s and %s each give the %s: set only one",
                       parameter->name, schema->rows[other]->name, parameter->group);
  if (!counts(settings, row) || !is_unused(settings, row))
    return true;
  const int selector = selector_of(settings, row);
  const int rival = implying_row(settings, selector);
  const bool refused =
      is_ignored(settings, row) && parameter->refused_by & GRAY_BIT(option_of(settings, selector));
  if (rival >= 0 &&
      (parameter->implies || parameter->refused_by & GRAY_BIT(option_of(settings, selector))))
    return gray_fail(
        error, GRAY_ERROR_CONFLICT,
        "%s and %s belong to different choices of %s: set %s to say which, and leave the other out",
        schema->rows[MIN(row, rival)]->name, schema->rows[MAX(row, rival)]->name,
        parameter->selector, parameter->selector);
  const bool unpicked = parameter->needs_selector && rival < 0 && !is_given(settings, selector);
  return !(refused || unpicked) || say_unused(settings, row, error);
}

bool gray_settings_check(GraySettings *settings, GrayError *error) {
  for (int row = 0; row < settings->schema->count; row++) {
    if (!is_given(settings, row))
      continue;
    const GrayValue held = gray_settings_get(settings, row);
    GrayValue value = gray_value_copy(&held);
    const bool valid = gray_value_check(settings->schema->rows[row], &value, error);
    if (value.file != held.file)
      replace(settings, row, &value);
    gray_value_clear(&value);
    if (!valid)
      return false;
  }
  for (int row = 0; row < settings->schema->count; row++)
    if (is_given(settings, row) && !check_row(settings, row, error))
      return false;
  return true;
}

bool gray_settings_files_are_current(const GraySettings *settings) {
  bool current = true;
  for (uint32_t rows = settings->given; rows && current; rows &= rows - 1) {
    const GrayFile *file = gray_settings_get(settings, __builtin_ctz(rows)).file;
    current = !file || gray_file_is_current(file);
  }
  return current;
}

int gray_settings_next_unused(GraySettings *settings, GrayError *warning) {
  for (int row = 0; row < settings->schema->count; row++)
    if (is_ignored(settings, row)) {
      settings->retired |= GRAY_BIT(row);
      *warning = (GrayError){};
      say_unused(settings, row, warning);
      return row;
    }
  return -1;
}
