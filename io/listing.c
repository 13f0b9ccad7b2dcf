#include "io/listing.h"

#include <errno.h>
#include <glob.h>
#include <string.h>
#include <unistd.h>

/* A name comes before those that add to it, as a.tif before a-1.tif, and so does a folder. */
static int rank_of(char character) {
  return !character         ? 0
         : character == '/' ? 1
         : character == '.' ? 2
                            : (guchar)g_ascii_tolower(character) + 2;
}

/* strverscmp takes a leading zero to start a fraction, and GLib's order depends on the locale. */
int gray_compare_names(const char *a, const char *b) {
  const int tie = strcmp(a, b);
  int order = 0;
  while (!order && (*a || *b)) {
    if (!g_ascii_isdigit(*a) || !g_ascii_isdigit(*b)) {
      order = rank_of(*a++) - rank_of(*b++);
      continue;
    }
    a += strspn(a, "0");
    b += strspn(b, "0");
    const size_t lengths[] = {strspn(a, G_CSET_DIGITS), strspn(b, G_CSET_DIGITS)};
    order = lengths[0] == lengths[1] ? memcmp(a, b, lengths[0]) : lengths[0] < lengths[1] ? -1 : 1;
    a += lengths[0];
    b += lengths[1];
  }
  return order ? order : tie;
}

static int compare_items(const void *a, const void *b) {
  return gray_compare_names(*(char *const *)a, *(char *const *)b);
}

static bool is_named_as_picture(const char *path) {
  static const char *const endings[] = {".tif", ".tiff", ".btf", ".tf2", ".tf8", ".stk", ".png"};
  const char *ending = strrchr(path, '.');
  for (size_t i = 0; ending && i < G_N_ELEMENTS(endings); i++)
    if (g_ascii_strcasecmp(ending, endings[i]) == 0)
      return true;
  return false;
}

static char *pattern_for(const char *location, bool is_folder) {
  GString *pattern = g_string_new(NULL);
  for (const char *at = location; *at; at++) {
    if (strchr(is_folder ? "\\[?*~" : "\\[?", *at))
      g_string_append_c(pattern, '\\');
    g_string_append_c(pattern, *at);
  }
  if (is_folder)
    g_string_append(pattern, g_str_has_suffix(location, "/") ? "*" : "/*");
  return g_string_free(pattern, FALSE);
}

/* Frames must not go missing with a folder that cannot be read. */
static int is_fatal(const char *path, int number) {
  return number != ENOENT && number != ENOTDIR;
}

/* As in a shell, hidden files do not match, so neither do those that macOS adds to each. */
static const char *add_matches(const char *location, bool is_folder, GPtrArray *paths) {
  g_autofree char *pattern = pattern_for(location, is_folder);
  const bool any_ending = g_str_has_suffix(pattern, "*");
  glob_t found = {};
  const int result = glob(pattern, GLOB_MARK | GLOB_NOSORT | GLOB_TILDE, is_fatal, &found);
  const int cause = errno;
  for (size_t i = 0; i < found.gl_pathc; i++) {
    const char *path = found.gl_pathv[i];
    if (!g_str_has_suffix(path, "/") && (!any_ending || is_named_as_picture(path)))
      g_ptr_array_add(paths, g_strdup(path));
  }
  globfree(&found);
  return result && result != GLOB_NOMATCH ? g_strerror(cause)
         : paths->len                     ? NULL
         : is_folder                      ? "the folder has no TIFF or PNG files"
                                          : "no TIFF or PNG file matches it";
}

GPtrArray *gray_list_files(const char *property, const char *location, GrayError *error) {
  g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
  const bool is_folder = g_file_test(location, G_FILE_TEST_IS_DIR);
  const bool is_absent = access(location, F_OK) != 0;
  const char *cause = NULL;
  if (is_folder || (is_absent && strchr(location, '*')))
    cause = add_matches(location, is_folder, paths);
  else if (is_absent && g_regex_match_simple("%\\d*[diu]", location, G_REGEX_RAW, 0))
    cause = "there is no such file; for numbered files, put * in place of the number";
  else
    g_ptr_array_add(paths, g_strdup(location));
  if (cause) {
    gray_fail(error, GRAY_ERROR_SETTINGS, "%s=\"%s\" cannot be used: %s", property, location,
              cause);
    return NULL;
  }
  g_ptr_array_sort(paths, compare_items);
  return g_steal_pointer(&paths);
}
