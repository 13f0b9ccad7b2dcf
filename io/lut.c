#include "io/lut.h"

#include "io/rows.h"

#include <errno.h>
#include <glib.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { RAW_BYTES = 3 * GRAY_LUT_COLORS, RAW_BYTES_WITH_TRAILER = 970, MOST_BYTES = 1 << 16 };
enum { NIH_HEADER_BYTES = 32, NIH_COUNT_OFFSET = 6 };

/* All the reds, then the greens, then the blues. Fewer than 256 are spread as ImageJ spreads them:
 * each starts an equal share of the levels, and fractions are dropped. */
static void read_planes(const uint8_t *planes, int count, GrayLut *lut) {
  for (int channel = 0; channel < 3; channel++, planes += count)
    for (int level = 0; level < GRAY_LUT_COLORS; level++) {
      const int before = level * count / GRAY_LUT_COLORS;
      const int part = level * count % GRAY_LUT_COLORS;
      lut->colors[level][channel] = (uint8_t)((planes[before] * (GRAY_LUT_COLORS - part) +
                                               planes[MIN(before + 1, count - 1)] * part) /
                                              GRAY_LUT_COLORS);
    }
}

static bool read_nih(const uint8_t *bytes, size_t size, GrayLut *lut, GrayError *error) {
  const int count = bytes[NIH_COUNT_OFFSET] << 8 | bytes[NIH_COUNT_OFFSET + 1];
  if (count < 1 || count > GRAY_LUT_COLORS)
    return gray_fail(error, GRAY_ERROR_SETTINGS,
                     "its NIH Image header gives %d colours, and must give 1 to 256", count);
  if (size < NIH_HEADER_BYTES + 3 * (size_t)count)
    return gray_fail(error, GRAY_ERROR_SETTINGS, "it ends before its %d colours do", count);
  read_planes(bytes + NIH_HEADER_BYTES, count, lut);
  return true;
}

/* Text */

typedef struct {
  int rows, columns;
  double values[GRAY_LUT_COLORS][3];
} Table;

static bool add_line(Table *table, const char *line, int number, GrayError *error) {
  g_auto(GStrv) words = g_strsplit_set(line, " \t,;", -1);
  double values[4];
  int count = 0;
  for (GStrv word = words; *word && **word != '#'; word++) {
    double value = 0;
    if (!**word)
      continue;
    if (!gray_word_to_real(*word, &value)) /* a heading, if nothing came before it */
      return table->rows + count == 0 ||
             gray_fail(error, GRAY_ERROR_SETTINGS, "line %d has a word that is not a number",
                       number);
    values[MIN(count, 3)] = value;
    count++;
  }
  if (count == 0)
    return true;
  if (count < 3 || count > 4 || (table->rows && count != table->columns))
    return gray_fail(error, GRAY_ERROR_SETTINGS,
                     "line %d has %d numbers: every line must have red, green and blue, or every "
                     "line an index and those",
                     number, count);
  table->columns = count;
  for (int channel = 0; channel < 3; channel++) {
    const double value = values[count - 3 + channel];
    if (value < 0 || value >= 256)
      return gray_fail(error, GRAY_ERROR_SETTINGS, "line %d has a value outside 0 to 255", number);
    if (table->rows < GRAY_LUT_COLORS)
      table->values[table->rows][channel] = value;
  }
  table->rows++;
  return true;
}

/* ImageJ drops fractions, which would leave nothing of a table that runs from 0 to 1. */
static void round_table(const Table *table, GrayLut *lut) {
  double most = 0;
  for (int i = 0; i < RAW_BYTES; i++)
    most = MAX(most, table->values[i / 3][i % 3]);
  for (int i = 0; i < RAW_BYTES; i++) {
    const double value = table->values[i / 3][i % 3];
    lut->colors[i / 3][i % 3] = (uint8_t)(most <= 1 ? value * 255 + 0.5 : value);
  }
}

static bool read_text(const char *text, GrayLut *lut, GrayError *error) {
  static const char byte_order_mark[] = "\xef\xbb\xbf";
  text += g_str_has_prefix(text, byte_order_mark) ? strlen(byte_order_mark) : 0;
  Table table = {};
  for (int number = 1; *text; number++) {
    g_autofree char *line = g_strndup(text, strcspn(text, "\r\n"));
    if (!add_line(&table, line, number, error))
      return false;
    text += strlen(line);
    text += g_str_has_prefix(text, "\r\n") ? 2 : *text != '\0';
  }
  if (table.rows != GRAY_LUT_COLORS)
    return gray_fail(error, GRAY_ERROR_SETTINGS, "it has %d lines of colours, and must have 256",
                     table.rows);
  round_table(&table, lut);
  return true;
}

bool gray_lut_parse(const uint8_t *bytes, size_t size, GrayLut *lut, GrayError *error) {
  if (size >= NIH_HEADER_BYTES && size != RAW_BYTES && memcmp(bytes, "ICOL", 4) == 0)
    return read_nih(bytes, size, lut, error);
  if (size == RAW_BYTES || size == RAW_BYTES_WITH_TRAILER) {
    read_planes(bytes, GRAY_LUT_COLORS, lut);
    return true;
  }
  if (size == 0 || size > MOST_BYTES || memchr(bytes, 0, size))
    return gray_fail(error, GRAY_ERROR_SETTINGS,
                     "it is not a .lut file, which is 768 bytes, an NIH Image table, or 256 lines "
                     "of ASCII or UTF-8");
  g_autofree char *text = g_strndup((const char *)bytes, size);
  return read_text(text, lut, error);
}

bool gray_lut_load(const char *path, GrayLut *lut, GrayError *error) {
  FILE *file = fopen(path, "rbe");
  if (!file)
    return gray_fail(error, GRAY_ERROR_SETTINGS, "%s", g_strerror(errno));
  g_autofree uint8_t *bytes = g_malloc(MOST_BYTES + 1);
  const size_t size = fread(bytes, 1, MOST_BYTES + 1, file);
  if (ferror(file))
    gray_fail(error, GRAY_ERROR_SETTINGS, "%s", g_strerror(errno));
  (void)fclose(file);
  return !error->kind && gray_lut_parse(bytes, size, lut, error);
}
