#include "io/numbered.h"

#include <glib.h>
#include <string.h>

bool gray_numbered_parse(const char *text, GrayNumbered *names, GrayError *error) {
  g_autoptr(GString) parts = g_string_new(NULL);
  size_t split = 0;
  int numbers = 0;
  int digits = 0;
  for (const char *at = text; *at; at++) {
    const size_t width = *at == '%' ? strspn(at + 1, "0123456789") : 0;
    if (*at == '%' && width <= 3 && at[1 + width] && strchr("diu", at[1 + width])) {
      numbers++;
      split = parts->len;
      digits = (int)g_ascii_strtoll(at + 1, NULL, 10);
      at += 1 + width;
    } else {
      g_string_append_c(parts, *at);
      at += at[0] == '%' && at[1] == '%';
    }
  }
  if (numbers > 1 || (numbers && strchr(parts->str + split, '/')))
    return gray_fail(error, GRAY_ERROR_SETTINGS,
                     "location=\"%s\" may have one %%d, in the file's own name: write %%%% for a "
                     "percent sign",
                     text);
  *names = numbers
               ? (GrayNumbered){g_strndup(parts->str, split), g_strdup(parts->str + split), digits}
               : (GrayNumbered){g_strdup(text)};
  return true;
}

void gray_numbered_clear(GrayNumbered *names) {
  g_clear_pointer(&names->before, g_free);
  g_clear_pointer(&names->after, g_free);
}

char *gray_numbered_name(const GrayNumbered *names, int64_t number) {
  return names->after ? g_strdup_printf("%s%0*" G_GINT64_FORMAT "%s", names->before, names->digits,
                                        number, names->after)
                      : g_strdup(names->before);
}

char *gray_numbered_find(const GrayNumbered *names, int64_t first) {
  if (!names->after)
    return g_file_test(names->before, G_FILE_TEST_EXISTS) ? g_strdup(names->before) : NULL;
  const char *slash = strrchr(names->before, '/');
  const char *prefix = slash ? slash + 1 : names->before;
  const size_t folder_length = (size_t)(prefix - names->before);
  g_autofree char *path = g_strndup(names->before, folder_length);
  g_autoptr(GDir) folder = g_dir_open(slash ? path : ".", 0, NULL);
  int64_t least = INT64_MAX;
  for (const char *name; folder && (name = g_dir_read_name(folder));) {
    if (!g_str_has_prefix(name, prefix) || strlen(name) <= strlen(prefix) + strlen(names->after))
      continue;
    g_autofree char *digits =
        g_strndup(name + strlen(prefix), strlen(name) - strlen(prefix) - strlen(names->after));
    const int64_t number = g_ascii_strtoll(digits, NULL, 10);
    g_autofree char *ours = gray_numbered_name(names, number);
    if (number >= first && g_str_equal(ours + folder_length, name))
      least = MIN(least, number);
  }
  return least < INT64_MAX ? gray_numbered_name(names, least) : NULL;
}
