#include "tests/library/steps.h"

#include "ops/operations.h"
#include "tests/library/caller.h"

#include <math.h>

bool runs_alone(const GrayOperation *operation) {
  return operation != &gray_custom_operation && operation->keeping != GRAY_KEEPS_OTHER &&
         operation->keeping != GRAY_GATES;
}

bool gives_gray(const GrayOperation *operation) {
  return operation->outputs != GRAY_COLORS;
}

bool can_read_kept(const GrayOperation *operation) {
  return gray_schema_find(gray_operation_schema(operation), "with") >= 0;
}

static int option_count(const GrayParameter *parameter) {
  int count = 0;
  while (parameter->options[count].name)
    count++;
  return count;
}

static void append_rows(GString *text, const char *between) {
  const int width = random_size(9);
  const int height = random_size(9);
  for (int i = 0; i < width * height; i++)
    g_string_append_printf(text, "%s%d",
                           i == 0      ? ""
                           : i % width ? between
                                       : "/",
                           random_between(0, 1));
}

/* Small numbers, since a window as large as the frame would hide a footprint that is too small. */
static void append_number(GString *text, const GrayParameter *parameter) {
  const bool is_level = parameter->saturates || parameter->most >= UINT16_MAX - 1;
  const int most = g_str_equal(parameter->name, "iterations")            ? 3
                   : is_level && !g_str_equal(parameter->name, "radius") ? 250
                                                                         : 24;
  double number = random_size(most) | random_between(0, 1);
  if (parameter->kind == GRAY_KIND_REAL)
    number *= g_random_double_range(0.1, 1) * fmin(parameter->most / most, 1);
  char digits[G_ASCII_DTOSTR_BUF_SIZE];
  g_string_append(text, g_ascii_formatd(digits, sizeof digits, "%.4g",
                                        CLAMP(number, parameter->least, parameter->most)));
}

static bool is_drawn(const GrayParameter *parameter) {
  return !parameter->is_action && !parameter->pipelines_only &&
         !g_str_equal(parameter->name, "step") &&
         (!gray_is_text(parameter) || g_str_equal(parameter->name, "mask") ||
          (parameter->implies && g_str_equal(parameter->name, "matrix")));
}

char *random_step(const GrayOperation *operation) {
  const GraySchema *schema = gray_operation_schema(operation);
  GString *text = g_string_new("gray");
  g_string_append(text, operation->name);
  int chosen[GRAY_MOST_PARAMETERS] = {};
  for (int row = 0; row < schema->count; row++)
    if (schema->rows[row]->kind == GRAY_KIND_CHOICE)
      chosen[row] = random_between(0, option_count(schema->rows[row]) - 1);

  for (int row = 0; operation->parameters && operation->parameters[row].name; row++) {
    const GrayParameter *parameter = schema->rows[row];
    const bool used =
        !parameter->selector ||
        parameter->used_by & GRAY_BIT(chosen[gray_schema_find(schema, parameter->selector)]);
    const bool needed = parameter->kind == GRAY_KIND_CHOICE || gray_is_text(parameter);
    if (!is_drawn(parameter) || !used || (!needed && random_between(0, 1)))
      continue;
    g_string_append_printf(text, " %s=", parameter->name);
    if (parameter->kind == GRAY_KIND_CHOICE)
      g_string_append(text, parameter->options[chosen[row]].name);
    else if (parameter->kind == GRAY_KIND_SET)
      g_string_append(text,
                      parameter->options[random_between(0, option_count(parameter) - 1)].name);
    else if (parameter->kind == GRAY_KIND_FLAG)
      g_string_append(text, random_between(0, 1) ? "true" : "false");
    else if (operation == &gray_warp_operation && gray_is_text(parameter))
      g_string_append_printf(text, "1,0.2,%d,0,1,2,0.00%d,0,1", random_size(9),
                             random_between(0, 1));
    else if (gray_is_text(parameter))
      append_rows(text, g_str_equal(parameter->name, "mask") ? "" : ",");
    else
      append_number(text, parameter);
  }
  return g_string_free(text, FALSE);
}

static void note_warning(const char *message, void *warned) {
  *(bool *)warned = true;
}

static bool runs_cleanly(const char *step) {
  g_autoptr(GString) description = g_string_new(step);
  g_string_replace(description, "@", "", 0);
  g_autoptr(Chain) chain =
      cudagray_chain_new(g_string_append(description, " backend=cpu")->str, NULL);
  bool troubled = !chain;
  if (chain)
    cudagray_chain_on_warning(chain, note_warning, &troubled);
  for (CudagrayType type = CUDAGRAY_UINT8; type <= CUDAGRAY_UINT16 && !troubled; type++) {
    const CudagrayImage pixel = {&(guint16){}, 2, 1, 1, type};
    const bool ran = cudagray_chain_run(chain, &pixel, NULL, NULL, NULL);
    troubled |= !ran;
  }
  return !troubled;
}

char *random_chain(int most) {
  int operations = 0;
  while (gray_operations[operations])
    operations++;
  GString *text = g_string_new(NULL);
  for (int left = random_between(1, most); left > 0;) {
    const GrayOperation *operation = gray_operations[random_between(0, operations - 1)];
    g_autofree char *step =
        runs_alone(operation) && gives_gray(operation) ? random_step(operation) : NULL;
    const char *before = can_read_kept(operation) ? "graykeep @ ! graysmooth @ ! " : "";
    g_autofree char *steps = step ? g_strconcat(before, step, NULL) : NULL;
    if (steps && runs_cleanly(steps))
      g_string_append_printf(text, "%s @%s", steps, --left ? " ! " : "");
  }
  return g_string_free(text, FALSE);
}
