/* Tables of results with every kind of column: their digits, conditions and text. */
#include "core/condition.h"
#include "core/decimal.h"
#include "core/results_text.h"

#include <glib.h>
#include <math.h>
#include <string.h>

/* Digits */

static const char *real_text(double number) {
  static char text[GRAY_DECIMAL_BYTES + 1];
  *gray_put_real(text, number) = '\0';
  return text;
}

static int significant_digits(const char *text) {
  g_autoptr(GString) digits = g_string_new(NULL);
  for (; *text && *text != 'e'; text++)
    if (g_ascii_isdigit(*text) && (digits->len || *text != '0'))
      g_string_append_c(digits, *text);
  while (digits->len > 1 && digits->str[digits->len - 1] == '0')
    g_string_truncate(digits, digits->len - 1);
  return (int)digits->len;
}

/* The C library's digits are the nearest of their length. */
static void check_digits(double number) {
  const char *text = real_text(number);
  g_assert_cmpfloat(g_ascii_strtod(text, NULL), ==, number);
  g_assert_nonnull(strpbrk(text, ".e"));
  const int digits = significant_digits(text);
  char nearest[64];
  g_snprintf(nearest, sizeof nearest, "%.*e", MAX(digits - 2, 0), number);
  g_assert_true(digits <= 1 || g_ascii_strtod(nearest, NULL) != number);
  g_snprintf(nearest, sizeof nearest, "%.*e", MAX(digits - 1, 0), number);
  if (g_ascii_strtod(nearest, NULL) == number)
    g_assert_true(strtold(nearest, NULL) == strtold(text, NULL));
}

static void numbers_have_the_fewest_digits_that_read_back(void) {
  g_autoptr(GRand) random = g_rand_new_with_seed(1);
  for (int trial = 0; trial < 40000; trial++) {
    const double mantissa = 1 + g_rand_double(random);
    check_digits(ldexp(mantissa, g_rand_int_range(random, -40, 60)));
    check_digits(-ldexp(mantissa, g_rand_int_range(random, -1022, 1023)));
    check_digits(ldexp(g_rand_int_range(random, 1, 1 << 24), g_rand_int_range(random, -50, 0)));
    check_digits(g_rand_int(random) / pow(10, g_rand_int_range(random, 0, 20)));
  }
  for (int power = -40; power < 60; power++) {
    const double edges[] = {ldexp(1, power), pow(10, power)};
    for (int i = 0; i < 2; i++) {
      check_digits(edges[i]);
      check_digits(nextafter(edges[i], 0));
      check_digits(nextafter(edges[i], INFINITY));
    }
  }
}

static void numbers_look_as_usual(void) {
  static const char *const texts[] = {"0.0",   "-0.0",     "3.0",   "0.1",   "-12.5",  "0.0001",
                                      "1e-05", "1.25e-07", "2e-10", "1e-20", "1e+300", "1000.001"};
  for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
    g_assert_cmpstr(real_text(g_ascii_strtod(texts[i], NULL)), ==, texts[i]);
  char text[GRAY_DECIMAL_BYTES + 1];
  *gray_put_integer(text, INT64_MIN) = '\0';
  g_assert_cmpstr(text, ==, "-9223372036854775808");
}

/* A table */

enum { AREA, SUM, MAX_X, STATUS, SEEN, PROFILE };

static const GrayOption statuses[] = {{"ok"}, {"out-of-range"}, {0}};
static const GrayResultColumn columns[] = {
    [AREA] = {"area", NULL, GRAY_RESULT_INT},
    [SUM] = {"sum", NULL, GRAY_RESULT_LONG},
    [MAX_X] = {"max-x", NULL, GRAY_RESULT_REAL},
    [STATUS] = {"status", NULL, GRAY_RESULT_OPTION, statuses},
    [SEEN] = {"seen", NULL, GRAY_RESULT_UINT},
    [PROFILE] = {"profile", NULL, GRAY_RESULT_REAL, .is_array = true},
    {0},
};

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GrayResults, gray_results_clear)

static void fill(GrayResults *results) {
  GrayError error = {};
  gray_results_init(results, columns);
  gray_results_add(results, (double[]){-5, 1e12, 0.5, 0, 4e9, 0}, &error);
  gray_results_add(results, (double[]){20, 7, NAN, 1, 0, 0}, &error);
  gray_results_add(results, (double[]){30, 0, -INFINITY, 0, 1, 0}, &error);
  memcpy(gray_results_add_array(results, PROFILE, 2, 1, &error), (double[]){2}, sizeof(double));
  memcpy(gray_results_add_array(results, PROFILE, 0, 2, &error), (double[]){1.5, NAN},
         2 * sizeof(double));
  results->count = 9;
  g_assert_cmpint(error.kind, ==, GRAY_OK);
}

static void assert_json(const GrayResults *results, const char *expected) {
  const GrayRecord record = {results, 4, NAN};
  g_autofree char *text = g_malloc(gray_record_bytes(&record));
  *gray_put_json_line(text, &record) = '\0';
  g_assert_cmpstr(text, ==, expected);
}

static void json_has_an_array_for_each_column(void) {
  g_auto(GrayResults) results;
  fill(&results);
  assert_json(&results, "{\"frame\":4,\"time\":null,\"count\":9,\"area\":[-5,20,30],"
                        "\"sum\":[1000000000000,7,0],\"max-x\":[0.5,null,null],"
                        "\"status\":[\"ok\",\"out-of-range\",\"ok\"],\"seen\":[4000000000,0,1],"
                        "\"profile\":[[1.5,null],[],[2.0]]}\n");
  results.absent_columns = ~(GRAY_COLUMN_BIT(SUM) | GRAY_COLUMN_BIT(PROFILE));
  g_auto(GrayResults) twice;
  gray_results_init(&twice, columns);
  for (int i = 0; i < 2; i++)
    g_assert_true(gray_results_append(&twice, &results, &(GrayError){}));
  assert_json(&twice, "{\"frame\":4,\"time\":null,\"count\":18,"
                      "\"sum\":[1000000000000,7,0,1000000000000,7,0],"
                      "\"profile\":[[1.5,null],[],[2.0],[1.5,null],[],[2.0]]}\n");
  g_assert_true(gray_results_resize(&twice, 0, &(GrayError){}));
  assert_json(&twice, "{\"frame\":4,\"time\":null,\"count\":0,\"sum\":[],\"profile\":[]}\n");
}

static void csv_keeps_to_its_header(void) {
  g_auto(GrayResults) results;
  fill(&results);
  results.absent_columns = GRAY_COLUMN_BIT(SEEN);
  const uint64_t header = gray_csv_columns(&results);
  results.absent_columns = GRAY_COLUMN_BIT(AREA);
  const GrayRecord record = {&results, 4, 0.04};
  g_autofree char *text = g_malloc(gray_record_bytes(&record));
  *gray_put_csv_rows(gray_put_csv_header(text, &results, header), &record, header) = '\0';
  g_assert_cmpstr(text, ==,
                  "frame,time,id,area,sum,max-x,status\n"
                  "4,0.04,0,,1000000000000,0.5,ok\n"
                  "4,0.04,1,,7,,out-of-range\n"
                  "4,0.04,2,,0,-inf,ok\n");
}

/* Conditions */

static const GrayConditionWords words = {"when", columns, GRAY_COLUMN_BIT(SEEN), true};

static void conditions_pick_their_rows(void) {
  static const char *const cases[][2] = {
      {"", "111"},
      {"area>20", "001"},
      {"area>=20", "011"},
      {"area<20", "100"},
      {"area<=20", "110"},
      {"area==20", "010"},
      {"area=20", "010"},
      {"area!=20", "101"},
      {" Area > -5.5e0 ; MAX_X<+1 ,\r\n", "101"},
      {"max-x!=7", "101"},
      {"sum>999999999999", "100"},
      {"sum==false", "001"},
      {"status==Out_Of_Range", "010"},
      {"status!=ok,count==9", "010"},
      {"count<9", "000"},
  };
  g_auto(GrayResults) results;
  fill(&results);
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    GrayCondition condition;
    g_assert_true(gray_condition_parse(&condition, cases[i][0], words, &(GrayError){}));
    char met[4] = {};
    for (size_t row = 0; row < 3; row++)
      met[row] = gray_condition_holds(&condition, &results, row) ? '1' : '0';
    g_assert_cmpstr(met, ==, cases[i][1]);
    g_assert_true(gray_condition_holds_for_any(&condition, &results) == !!strchr(met, '1'));
  }
}

static void a_count_needs_no_rows(void) {
  g_auto(GrayResults) results;
  gray_results_init(&results, columns);
  GrayCondition condition;
  g_assert_true(gray_condition_parse(&condition, "count==0", words, &(GrayError){}));
  g_assert_true(gray_condition_holds_for_any(&condition, &results));
  g_assert_true(gray_condition_parse(&condition, "count==0,sum>=0", words, &(GrayError){}));
  g_assert_cmpuint(condition.reads, ==, GRAY_COLUMN_BIT(SUM));
  g_assert_false(gray_condition_holds_for_any(&condition, &results));
}

static void bad_conditions_name_the_word_and_the_columns(void) {
  static const char *const cases[][2] = {
      {"aera>1", "\"aera\" is not a column"},
      {"%s%n>1", "\"%s%n\" is not a column"},
      {"seen>1", "\"seen\" is not measured"},
      {"profile>1", "\"profile\" is an array"},
      {"area", "\"area\" is not a comparison"},
      {"area>", "\"area>\" is not a comparison"},
      {"max-x>0,8", "\"8\" is not a comparison: use a point"},
      {"area=>1", "\"=>\" is not one of"},
      {"area>nan", "\"nan\" is not a number"},
      {"area>1 and sum<2", "\"1 and sum<2\" is not a number"},
      {"status>ok", "\"status\" takes only"},
      {"status==fine", "\"fine\" is not ok or out-of-range"},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    GrayError error = {};
    g_assert_false(gray_condition_parse(&(GrayCondition){}, cases[i][0], words, &error));
    g_assert_nonnull(strstr(error.message, cases[i][1]));
    g_assert_true(g_str_has_suffix(error.message, "are count, area, sum, max-x, status"));
  }
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, NULL);
#define ADD(test) g_test_add_func("/results/" #test, test)
  ADD(numbers_have_the_fewest_digits_that_read_back);
  ADD(numbers_look_as_usual);
  ADD(json_has_an_array_for_each_column);
  ADD(csv_keeps_to_its_header);
  ADD(conditions_pick_their_rows);
  ADD(a_count_needs_no_rows);
  ADD(bad_conditions_name_the_word_and_the_columns);
  return g_test_run();
}
