/* Chains in gst-launch's words: steps with their properties, caps and queues, joined by "!". */
#include "core/chain.h"

#include <string.h>

/* The length of what pasted text brings along and is taken for a space: a continued line, a
 * byte-order mark or a no-break space. */
static size_t litter_at(const char *text) {
  static const char *const kinds[] = {"\\\n", "\\\r\n", "\xef\xbb\xbf", "\xc2\xa0"};
  for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
    if (strncmp(text, kinds[i], strlen(kinds[i])) == 0)
      return strlen(kinds[i]);
  return 0;
}

/* Splits at each unquoted character of `marks`, and leaves quotes and escapes in place. An
 * expression's "!=" is no mark, and an apostrophe inside a word opens no quotation. */
static GStrv split(const char *given, const char *marks, GrayError *error) {
  g_autoptr(GStrvBuilder) parts = g_strv_builder_new();
  g_autofree char *text = g_strdup(given);
  char quote = 0;
  for (char *start = text, *at = text;; at++) {
    memset(at, ' ', quote ? 0 : litter_at(at));
    if (!*at || (!quote && strchr(marks, *at) && strncmp(at, "!=", 2) != 0)) {
      g_autofree char *part = g_strstrip(g_strndup(start, (gsize)(at - start)));
      g_strv_builder_add(parts, part);
      start = at + 1;
    }
    if (!*at)
      break;
    if (*at == '\\' && at[1])
      at++;
    else if (quote ? *at == quote
                   : *at == '"' || (*at == '\'' && (at == start || strchr("= \t\n", at[-1]))))
      quote = (char)(quote ? 0 : *at);
  }
  if (quote)
    gray_fail(error, GRAY_ERROR_SETTINGS, "a quotation is not closed in \"%.200s\"", given);
  return g_strv_builder_end(parts);
}

/* In place. */
static char *unquote(char *text) {
  const size_t length = strlen(text);
  const bool quoted = length > 1 && strchr("\"'", *text) && text[length - 1] == *text;
  char *to = text;
  for (const char *from = text + quoted, *end = text + length - quoted; from < end; from++)
    *to++ = *from == '\\' && from + 1 < end ? *++from : *from;
  *to = '\0';
  return text;
}

static bool read_color(const char *name, GrayWish *wish) {
  g_auto(GStrv) formats = g_strsplit(GRAY_RGB_FORMATS, ", ", -1);
  if (wish->is_array || !g_strv_contains((const char *const *)formats, name))
    return false;
  wish->types = GRAY_BIT(GRAY_U8);
  g_strlcpy(wish->color.name, name, sizeof wish->color.name);
  return true;
}

/* A picture's format says how many channels it has. */
static bool add_format_channels(GrayWish *wish, GrayError *error) {
  const int channels = MAX((int)strlen(wish->color.name), 1);
  return wish->is_array || !wish->types ||
         gray_wish_join(wish, &(GrayWish){.channels = channels}, error);
}

static bool read_format(const char *name, GrayWish *wish, GrayError *error) {
  if (read_color(name, wish))
    return true;
  for (GraySampleType type = GRAY_U8; type <= GRAY_F32 && wish->is_array; type++)
    wish->types |= g_str_equal(name, gray_type_name(type)) ? GRAY_BIT(type) : 0;
  if (!wish->is_array) {
    const bool big = g_str_equal(name, "GRAY16_BE");
    wish->types = g_str_equal(name, "GRAY8")              ? GRAY_BIT(GRAY_U8)
                  : big || g_str_equal(name, "GRAY16_LE") ? GRAY_BIT(GRAY_U16)
                                                          : 0;
    wish->has_order = wish->types == GRAY_BIT(GRAY_U16);
    wish->swapped = wish->has_order && big == (G_BYTE_ORDER == G_LITTLE_ENDIAN);
  }
  return wish->types ||
         gray_fail(
             error, GRAY_ERROR_SETTINGS, "format=\"%.80s\" is invalid: it must be %s", name,
             wish->is_array
                 ? "u8, u16, s16 or f32"
                 : "GRAY8, GRAY16_LE or GRAY16_BE, or after graycolor one of " GRAY_RGB_FORMATS);
}

/* A framerate gives frames their times. A pixel-aspect-ratio can only say what is assumed. */
static bool read_ratio(GrayChain *chain, const char *name, const char *value, GrayError *error) {
  g_auto(GStrv) sides = g_strsplit(*value ? value : "?", "/", 2);
  gint64 over = 0;
  gint64 under = 1;
  if (!g_ascii_string_to_signed(sides[0], 10, 0, G_MAXINT, &over, NULL) ||
      (sides[1] && !g_ascii_string_to_signed(sides[1], 10, 1, G_MAXINT, &under, NULL)))
    return gray_fail(error, GRAY_ERROR_SETTINGS,
                     "%s=\"%.80s\" is invalid: it must be a fraction such as 30/1", name, value);
  if (!g_str_equal(name, "framerate"))
    return over == under ||
           gray_fail(error, GRAY_ERROR_SETTINGS, "%s=%.80s is invalid: a chain's pixels are square",
                     name, value);
  const double seconds = over ? (double)under / (double)over : 0;
  if (chain->frame_seconds && chain->frame_seconds != seconds)
    return gray_fail(error, GRAY_ERROR_SETTINGS, "a chain has one framerate, and two are given");
  chain->frame_seconds = seconds;
  return true;
}

static bool read_field(GrayChain *chain, const char *name, const char *value, GrayWish *wish,
                       GrayError *error) {
  const struct {
    const char *name;
    int *place, most;
  } numbers[] = {{"width", &wish->width, GRAY_MAX_SIDE},
                 {"height", &wish->height, GRAY_MAX_SIDE},
                 {"depth", &wish->depth, 16},
                 {"channels", &wish->channels, 4}};
  if (g_str_equal(name, "format"))
    return read_format(value, wish, error);
  if (g_str_equal(name, "framerate") || g_str_equal(name, "pixel-aspect-ratio"))
    return read_ratio(chain, name, value, error);
  for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
    gint64 number = 0;
    if (!g_str_equal(name, numbers[i].name))
      continue;
    if (!g_ascii_string_to_signed(value, 10, 1, numbers[i].most, &number, NULL))
      return gray_fail(error, GRAY_ERROR_SETTINGS,
                       "%s=\"%.80s\" is invalid: it must be a whole number from 1 to %d", name,
                       value, numbers[i].most);
    *numbers[i].place = (int)number;
    return true;
  }
  return gray_fail(error, GRAY_ERROR_SETTINGS,
                   "a chain's caps have no field \"%.80s\": they take format, width, height, "
                   "depth, channels and framerate",
                   name);
}

static bool read_caps(GrayChain *chain, const char *text, GrayError *error) {
  g_auto(GStrv) fields = split(text, ",", error);
  GrayWish wish = {.is_array = g_str_equal(fields[0], "video/x-gray-array")};
  if (!wish.is_array && !g_str_equal(fields[0], "video/x-raw"))
    return gray_fail(error, GRAY_ERROR_SETTINGS,
                     "\"%.80s\" is neither video/x-raw nor video/x-gray-array", fields[0]);
  g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  for (char **field = fields + 1; *field && !error->kind; field++) {
    g_auto(GStrv) sides =
        g_regex_split_simple("\\s*=\\s*(?:\\(\\w+\\)\\s*)?", *field, G_REGEX_RAW, 0);
    if (g_strv_length(sides) != 2)
      gray_fail(error, GRAY_ERROR_SETTINGS, "\"%.80s\" in caps is not name=value", *field);
    else if (!g_hash_table_add(seen, g_strdup(sides[0])))
      gray_fail(error, GRAY_ERROR_SETTINGS, "%.80s is given twice in caps", sides[0]);
    else
      read_field(chain, sides[0], unquote(sides[1]), &wish, error);
  }
  const int count = (int)chain->steps->len;
  GrayError cause = {};
  return !error->kind &&
         ((add_format_channels(&wish, &cause) &&
           gray_wish_join(count ? &gray_chain_step(chain, count - 1)->wish : &chain->wish, &wish,
                          &cause)) ||
          gray_fail(error, GRAY_ERROR_SETTINGS, "%s", cause.message));
}

static GrayStep *append_named(GrayChain *chain, const char *name,
                              const GrayOperation *const *operations, GrayError *error) {
  g_autoptr(GString) names = g_string_new(NULL);
  for (; *operations; operations++) {
    if (g_str_equal(name + (g_str_has_prefix(name, "gray") ? 4 : 0), (*operations)->name))
      return gray_chain_append(chain, *operations);
    g_string_append_printf(names, "gray%s, ", (*operations)->name);
  }
  gray_fail(error, GRAY_ERROR_SETTINGS, "a chain has no step \"%.80s\": it takes %scaps and queue",
            name, names->str);
  return NULL;
}

/* The next word that is not empty, or "". */
static char *next_word(char ***words) {
  while (**words && !***words)
    ++*words;
  return **words ? *(*words)++ : "";
}

/* Names and plain values in turn. Spaces may stand on either side of an equals sign. */
static GStrv read_settings(const char *element, char **words, GrayError *error) {
  g_autoptr(GStrvBuilder) settings = g_strv_builder_new();
  for (char *word; !error->kind && *(word = next_word(&words));) {
    g_autofree char *setting = g_strconcat(word, strchr(word, '=') ? "" : next_word(&words), NULL);
    char *sign = strchr(setting, '=');
    if (!sign || (size_t)(sign - setting) > strlen(word)) {
      gray_fail(error, GRAY_ERROR_SETTINGS,
                "%.80s: \"%.80s\" is not name=value; is a \"!\" missing?", element, word);
      break;
    }
    *sign = '\0';
    g_autofree char *value = unquote(g_strdup(sign[1] ? sign + 1 : next_word(&words)));
    g_strv_builder_add(settings, setting);
    g_strv_builder_add(settings, value);
  }
  return g_strv_builder_end(settings);
}

static void read_capsfilter(GrayChain *chain, char **settings, GrayError *error) {
  for (; *settings && !error->kind; settings += 2)
    if (g_str_equal(settings[0], "caps"))
      read_caps(chain, settings[1], error);
    else if (!g_str_equal(settings[0], "name"))
      gray_fail(error, GRAY_ERROR_SETTINGS,
                "capsfilter: there is no property \"%.80s\"; it has caps", settings[0]);
}

/* The name comes first, so that messages about the rest have it. */
static void set_up_step(GrayStep *step, char **settings, GrayError *error) {
  for (char **setting = settings; *setting; setting += 2)
    if (g_str_equal(setting[0], "name")) {
      g_free(step->name);
      step->name = g_strdup(setting[1]);
    }
  for (char **setting = settings; *setting && !error->kind; setting += 2)
    if (!g_str_equal(setting[0], "name"))
      gray_step_set_text(step, setting[0], setting[1], error);
}

/* A queue changes no result, whatever its settings. */
static void read_element(GrayChain *chain, const char *text, const GrayOperation *const *operations,
                         GrayError *error) {
  g_auto(GStrv) all = split(text, " \t\r\n", error);
  char **words = all;
  const char *name = next_word(&words);
  const bool is_filter = g_str_equal(name, "capsfilter");
  GrayStep *step =
      is_filter || g_str_equal(name, "queue") ? NULL : append_named(chain, name, operations, error);
  g_auto(GStrv) settings = read_settings(name, words, error);
  if (is_filter)
    read_capsfilter(chain, settings, error);
  if (step)
    set_up_step(step, settings, error);
}

bool gray_chain_parse(GrayChain *chain, const char *description,
                      const GrayOperation *const *operations, GrayError *error) {
  g_auto(GStrv) links = split(description, "!", error);
  for (char **link = links; *link && !error->kind; link++)
    if (g_regex_match_simple("^[\"']?\\w+/", *link, G_REGEX_RAW, 0))
      read_caps(chain, unquote(*link), error);
    else if (**link)
      read_element(chain, *link, operations, error);
    else if (links[1])
      gray_fail(error, GRAY_ERROR_SETTINGS, "a \"!\" has nothing on one side");
  return !error->kind &&
         (chain->steps->len > 0 ||
          gray_fail(error, GRAY_ERROR_SETTINGS, "the chain has no step that does anything"));
}
