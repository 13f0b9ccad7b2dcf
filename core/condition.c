#include "core/condition.h"

#include <glib.h>
#include <math.h>
#include <string.h>

static const char signs[] = "<>=!";

static bool can_be_named(const GrayConditionWords *words, int column) {
  return !words->columns[column].is_array && !(words->absent_columns & GRAY_COLUMN_BIT(column));
}

static bool refuse(const GrayConditionWords *words, GrayErrorKind kind, const char *word,
                   const char *fault, GrayError *error) {
  g_autoptr(GString) names = g_string_new(words->has_count && words->columns ? "count" : "");
  for (int column = 0; words->columns && words->columns[column].name; column++)
    if (can_be_named(words, column))
      g_string_append_printf(names, "%s%s", names->len ? ", " : "", words->columns[column].name);
  g_autofree char *shown = g_utf8_make_valid(word, (gssize)strnlen(word, 80));
  return gray_fail(error, kind, "%s is invalid: \"%s\" %s%s%s", words->parameter, shown, fault,
                   names->len ? ". The columns are " : "", names->str);
}

/* Python spells a dash as an underscore. */
static bool is_called(const char *name, const char *word) {
  while (*name && *name == (*word == '_' ? '-' : g_ascii_tolower(*word)))
    name++, word++;
  return !*name && !*word;
}

static bool parse_column(GrayTerm *term, const char *word, const GrayConditionWords *words,
                         GrayError *error) {
  term->column = GRAY_COUNT_COLUMN;
  if (!words->columns || (words->has_count && is_called("count", word)))
    return true;
  for (int column = 0; words->columns[column].name; column++) {
    if (!is_called(words->columns[column].name, word))
      continue;
    term->column = column;
    if (words->columns[column].is_array)
      return refuse(words, GRAY_ERROR_SETTINGS, word, "is an array, not a number", error);
    return can_be_named(words, column) ||
           refuse(words, GRAY_ERROR_CONFLICT, word, "is not measured with these settings", error);
  }
  return refuse(words, GRAY_ERROR_SETTINGS, word, "is not a column", error);
}

static bool parse_comparison(GrayTerm *term, const char *word, const GrayConditionWords *words,
                             GrayError *error) {
  static const char *const spellings[] = {[GRAY_BELOW] = "<",  [GRAY_BELOW | GRAY_EQUAL] = "<=",
                                          [GRAY_ABOVE] = ">",  [GRAY_ABOVE | GRAY_EQUAL] = ">=",
                                          [GRAY_EQUAL] = "==", [GRAY_BELOW | GRAY_ABOVE] = "!="};
  for (term->comparison = 1; term->comparison < (int)G_N_ELEMENTS(spellings); term->comparison++)
    if (g_str_equal(spellings[term->comparison], g_str_equal(word, "=") ? "==" : word))
      return true;
  return refuse(words, GRAY_ERROR_SETTINGS, word, "is not one of <, <=, >, >=, == and !=", error);
}

static bool parse_option(GrayTerm *term, const char *word, const GrayConditionWords *words,
                         GrayError *error) {
  const GrayResultColumn *column = &words->columns[term->column];
  const bool orders =
      term->comparison != GRAY_EQUAL && term->comparison != (GRAY_BELOW | GRAY_ABOVE);
  if (orders)
    return refuse(words, GRAY_ERROR_SETTINGS, column->name, "takes only == and !=", error);
  for (int option = 0; column->options[option].name; option++)
    if (is_called(column->options[option].name, word)) {
      term->number = option;
      return true;
    }
  g_autofree char *options = gray_options_text(column->options, UINT32_MAX);
  g_autofree char *fault = g_strconcat("is not ", options, NULL);
  return refuse(words, GRAY_ERROR_SETTINGS, word, fault, error);
}

static bool parse_number(GrayTerm *term, const char *word, const GrayConditionWords *words,
                         GrayError *error) {
  if (term->column != GRAY_COUNT_COLUMN && words->columns[term->column].options)
    return parse_option(term, word, words, error);
  term->number = is_called("true", word);
  if (term->number || is_called("false", word))
    return true;
  char *end = NULL;
  term->number = g_ascii_strtod(word, &end);
  const bool may_be_option = !words->columns && g_ascii_isalpha(*word) && !strpbrk(word, " <>=!&|");
  return may_be_option || (!*end && !isnan(term->number)) ||
         refuse(words, GRAY_ERROR_SETTINGS, word,
                "is not a number: use a point for decimals, and a comma between comparisons",
                error);
}

static bool parse_term(GrayTerm *term, const char *text, const GrayConditionWords *words,
                       GrayError *error) {
  const char *sign = text + strcspn(text, signs);
  const size_t sign_length = strspn(sign, signs);
  g_autofree char *column = g_strstrip(g_strndup(text, (gsize)(sign - text)));
  g_autofree char *comparison = g_strndup(sign, sign_length);
  g_autofree char *number = g_strstrip(g_strdup(sign + sign_length));
  if (!*column || !*number)
    return refuse(words, GRAY_ERROR_SETTINGS, text,
                  g_ascii_isdigit(*text) && !*sign
                      ? "is not a comparison: use a point for decimals, since a comma ends one"
                      : "is not a comparison of a column with a number, such as x>=10",
                  error);
  return parse_column(term, column, words, error) &&
         parse_comparison(term, comparison, words, error) &&
         parse_number(term, number, words, error);
}

bool gray_condition_parse(GrayCondition *condition, const char *text, GrayConditionWords words,
                          GrayError *error) {
  *condition = (GrayCondition){};
  g_auto(GStrv) parts = g_strsplit_set(text ? text : "", ",;\n", -1);
  for (char **part = parts; *part; part++) {
    if (!*g_strstrip(*part))
      continue;
    if (condition->count == GRAY_MOST_TERMS)
      return gray_fail(error, GRAY_ERROR_SETTINGS, "%s is invalid: it has over %d comparisons",
                       words.parameter, GRAY_MOST_TERMS);
    GrayTerm *term = &condition->terms[condition->count++];
    if (!parse_term(term, *part, &words, error))
      return false;
    if (term->column != GRAY_COUNT_COLUMN)
      condition->reads |= GRAY_COLUMN_BIT(term->column);
  }
  return true;
}

bool gray_condition_holds(const GrayCondition *condition, const GrayResults *results, size_t row) {
  for (const GrayTerm *term = condition->terms; term < condition->terms + condition->count; term++)
    if (!gray_term_holds(term, term->column == GRAY_COUNT_COLUMN
                                   ? (double)results->count
                                   : gray_results_get(results, term->column, row)))
      return false;
  return true;
}

bool gray_condition_holds_for_any(const GrayCondition *condition, const GrayResults *results) {
  for (size_t row = 0; row < (condition->reads ? results->rows : 1); row++)
    if (gray_condition_holds(condition, results, row))
      return true;
  return false;
}
