#include "io/stamp.h"

#include <glib.h>
#include <string.h>

#define OPENING GRAY_STAMP_KEYWORD " 1"

void gray_stamp_format(const GrayStamp *stamp, char text[GRAY_STAMP_BYTES]) {
  g_autoptr(GString) line = g_string_new(OPENING);
  if (stamp->time != GRAY_STAMP_UNKNOWN)
    g_string_append_printf(line, " time=%" G_GUINT64_FORMAT, stamp->time);
  if (stamp->duration != GRAY_STAMP_UNKNOWN)
    g_string_append_printf(line, " duration=%" G_GUINT64_FORMAT, stamp->duration);
  if (stamp->rate[0] > 0 && stamp->rate[1] > 0)
    g_string_append_printf(line, " rate=%d/%d", stamp->rate[0], stamp->rate[1]);
  if (stamp->depth > 0)
    g_string_append_printf(line, " depth=%d", stamp->depth);
  memset(text, 0, GRAY_STAMP_BYTES);
  g_strlcpy(text, line->str, GRAY_STAMP_BYTES);
}

/* The number after the first `key` in the text, if it is there and at most `most`. */
static uint64_t number_after(const char *text, const char *key, uint64_t most, uint64_t otherwise) {
  const char *found = text ? strstr(text, key) : NULL;
  if (!found || !g_ascii_isdigit(found[strlen(key)]))
    return otherwise;
  const uint64_t number = g_ascii_strtoull(found + strlen(key), NULL, 10);
  return number <= most ? number : otherwise;
}

bool gray_stamp_parse(const char *text, GrayStamp *stamp) {
  const bool known = text && (g_str_equal(text, OPENING) || g_str_has_prefix(text, OPENING " "));
  const char *fields = known ? text : "";
  const int frames = (int)number_after(fields, " rate=", INT_MAX, 0);
  const int seconds = (int)number_after(strstr(fields, " rate="), "/", INT_MAX, 0);
  *stamp =
      (GrayStamp){.time = number_after(fields, " time=", INT64_MAX, GRAY_STAMP_UNKNOWN),
                  .duration = number_after(fields, " duration=", INT64_MAX, GRAY_STAMP_UNKNOWN),
                  .rate = {seconds ? frames : 0, frames ? seconds : 0},
                  .depth = (int)number_after(fields, " depth=", 16, 0)};
  return known;
}

uint64_t gray_stamp_table(const char *description) {
  return number_after(description, "\n" GRAY_STAMP_TABLE_KEY "=", INT64_MAX, 0);
}
