#include "ops/color/palette.h"

#include "ops/color/tables.h"

#include <glib.h>
#include <string.h>

/* Palettes */

typedef struct {
  int level;
  uint32_t color;
} Stop;

/* Our own: the colours of heated iron, after a cold end of blue and violet. Its luma never falls.
 */
static const Stop iron[] = {{0, 0x000000},   {32, 0x1c0870},  {72, 0x78089c},  {112, 0xc41c80},
                            {150, 0xe85418}, {190, 0xfc9800}, {226, 0xffd828}, {255, 0xffffff}};

static const struct {
  const char *name;
  const uint32_t *table;
  const Stop *stops;
  uint32_t top; /* of a line from black */
} palettes[] = {
    {"viridis", gray_viridis},  {"inferno", gray_inferno}, {"magma", gray_magma},
    {"turbo", gray_turbo},      {"iron", .stops = iron},   {"gray", .top = 0xffffff},
    {"green", .top = 0x00ff00}, {"red", .top = 0xff0000},  {"blue", .top = 0x0000ff},
};

static int channel_of(uint32_t color, int shift) {
  return (int)(color >> shift & 0xff);
}

static uint32_t between_stops(const Stop *stop, int level) {
  while (stop[1].level < level)
    stop++;
  const int span = stop[1].level - stop[0].level;
  const int part = level - stop[0].level;
  uint32_t color = 0;
  for (int shift = 0; shift < 24; shift += 8)
    color |= (uint32_t)((channel_of(stop[0].color, shift) * (span - part) +
                         channel_of(stop[1].color, shift) * part + span / 2) /
                        span)
             << shift;
  return color;
}

static int find_palette(const char *name) {
  g_autofree char *word = g_strstrip(g_strdup(name));
  int index = G_N_ELEMENTS(palettes) - 1;
  while (index >= 0 && g_ascii_strcasecmp(word, palettes[index].name) != 0)
    index--;
  return index;
}

bool gray_palette_named(const char *name, GrayPalette *palette) {
  const int index = find_palette(name);
  if (index < 0)
    return false;
  const Stop line[] = {{0, 0}, {GRAY_LUT_COLORS - 1, palettes[index].top}};
  const Stop *stops = palettes[index].stops ? palettes[index].stops : line;
  for (int level = 0; level < GRAY_LUT_COLORS; level++)
    palette->colors[level] =
        palettes[index].table ? palettes[index].table[level] : between_stops(stops, level);
  return true;
}

static void refuse_palette(const char *parameter, const char *path, const GrayError *cause,
                           GrayError *error) {
  g_autoptr(GString) names = g_string_new(NULL);
  for (size_t i = 0; i < G_N_ELEMENTS(palettes); i++)
    g_string_append_printf(names, "%s, ", palettes[i].name);
  if (g_file_test(path, G_FILE_TEST_EXISTS))
    gray_fail_from(error, cause, "%s=\"%.300s\" cannot be used: %s", parameter, path,
                   cause->message);
  else
    gray_fail_from(error, cause, "%s=\"%.300s\" is invalid: it must be %sor a .lut file (%s)",
                   parameter, path, names->str, cause->message);
}

static void *read_palette(const char *parameter, const char *path, GrayError *error) {
  g_autofree GrayPalette *palette = g_new(GrayPalette, 1);
  if (gray_palette_named(path, palette))
    return g_steal_pointer(&palette);
  GrayLut lut = {};
  GrayError cause = {};
  if (!gray_lut_load(path, &lut, &cause)) {
    refuse_palette(parameter, path, &cause, error);
    return NULL;
  }
  for (int level = 0; level < GRAY_LUT_COLORS; level++) {
    const uint8_t *rgb = lut.colors[level];
    palette->colors[level] = (uint32_t)(rgb[0] << 16 | rgb[1] << 8 | rgb[2]);
  }
  return g_steal_pointer(&palette);
}

static bool is_palette_name(const char *path) {
  return find_palette(path) >= 0;
}

const GrayFileType gray_palette_file = {"file", read_palette, g_free, is_palette_name};

/* Colours */

/* In the order in which they are picked. */
static const struct {
  const char *name;
  uint32_t color;
} named_colors[] = {{"red", 0xff0000},   {"cyan", 0x00ffff},   {"magenta", 0xff00ff},
                    {"green", 0x00ff00}, {"yellow", 0xffff00}, {"white", 0xffffff},
                    {"blue", 0x0000ff},  {"black", 0x000000}};

bool gray_color_parse(const char *text, uint32_t *color, GrayError *error) {
  g_autofree char *word = g_strstrip(g_ascii_strdown(text, -1));
  for (size_t i = 0; i < G_N_ELEMENTS(named_colors); i++)
    if (g_str_equal(word, named_colors[i].name)) {
      *color = named_colors[i].color;
      return true;
    }
  const char *digits = word + (g_str_has_prefix(word, "0x") ? 2 : *word == '#');
  if (strlen(digits) != 6 || strspn(digits, "0123456789abcdef") != 6)
    return gray_fail(error, GRAY_ERROR_SETTINGS,
                     "draw-color=\"%.80s\" is invalid: it must be #RRGGBB, red, green, blue, cyan, "
                     "magenta, yellow, white or black",
                     text);
  *color = (uint32_t)g_ascii_strtoull(digits, NULL, 16);
  return true;
}

/* The squared distance to the nearest of the others, up to `most`. */
static int clearance(uint32_t color, const uint32_t *others, int count, int most) {
  for (int i = 0; i < count; i++) {
    int squares = 0;
    for (int shift = 0; shift < 24; shift += 8) {
      const int gap = channel_of(color, shift) - channel_of(others[i], shift);
      squares += gap * gap;
    }
    most = MIN(most, squares);
  }
  return most;
}

void gray_palette_contrasts(const GrayPalette *palette, uint32_t *colors, int count) {
  enum { ENOUGH = 120 * 120 };
  for (int picked = 0; picked < count; picked++) {
    int best = -1;
    for (size_t i = 0; i < G_N_ELEMENTS(named_colors); i++) {
      const uint32_t color = named_colors[i].color;
      const int room = clearance(color, colors, picked,
                                 clearance(color, palette->colors, GRAY_LUT_COLORS, ENOUGH));
      if (room > best)
        colors[picked] = color;
      best = MAX(best, room);
    }
  }
}
