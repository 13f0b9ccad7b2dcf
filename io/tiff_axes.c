/* Given a plain 3-D array and asked for ImageJ's or OME's format, tifffile calls the first axis
 * channels. So where tifffile wrote a file, channels are its only axis, and they have neither names
 * nor colours, they are taken as frames. */
#include "io/tiff_axes.h"

#include <glib.h>
#include <string.h>

enum { METAMORPH_PLANES_TAG = 33629 }; /* UIC2, which has a value for each plane */

/* What the pattern's group matches first, or NULL. */
static char *find(const char *text, const char *pattern) {
  g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
  g_autoptr(GMatchInfo) match = NULL;
  return g_regex_match(regex, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

/* Counts are held to this range, so that nonsense cannot overflow. */
static int to_count(double number) {
  return number >= 1 ? (int)MIN(number, GRAY_MAX_PIXELS) : 1;
}

static double find_number(const char *text, const char *pattern) {
  g_autofree char *digits = find(text, pattern);
  return digits ? g_ascii_strtod(digits, NULL) : 0;
}

static int find_count(const char *text, const char *pattern) {
  return to_count(find_number(text, pattern));
}

/* In seconds. It is 0 for a unit that is not known. ImageJ writes the micro sign as an escape. */
static double find_time(const char *text, const char *pattern, const char *unit_pattern) {
  static const struct {
    const char *names;
    double seconds;
  } units[] = {
      {"s|sec(ond)?s?", 1},
      {"ms|msecs?|milliseconds?", 1e-3},
      {"(u|\xB5|\xC2\xB5|\xCE\xBC|\\\\u00B5|&#181;|&#xB5;|micro)(s|sec(ond)?s?)", 1e-6},
      {"ns|nsecs?|nanoseconds?", 1e-9},
      {"min(ute)?s?", 60},
      {"h|hrs?|hours?", 3600},
      {"d|days?", 86400},
  };
  const double time = find_number(text, pattern);
  g_autofree char *unit = time > 0 ? find(text, unit_pattern) : NULL;
  for (size_t i = 0; unit && i < G_N_ELEMENTS(units); i++) {
    g_autofree char *whole = g_strdup_printf("^\\s*(%s)\\s*$", units[i].names);
    if (g_regex_match_simple(whole, unit, G_REGEX_RAW | G_REGEX_CASELESS, 0))
      return time * units[i].seconds;
  }
  return unit ? 0 : time;
}

/* finterval is between time points, each of which may have several slices. fps is only the speed at
 * which ImageJ shows the stack. */
static double period_of_imagej(const char *text) {
  const double interval = find_time(text, "\\nfinterval=(.+)", "\\ntunit=(.+)");
  if (interval > 0)
    return interval /
           (find_count(text, "\\nframes=(\\d+)") > 1 ? find_count(text, "\\nslices=(\\d+)") : 1);
  const double rate = find_number(text, "\\nfps=(.+)");
  return rate > 0 ? 1 / rate : 0;
}

static GrayTiffAxes of_imagej(const char *text) {
  GrayTiffAxes axes = {.channels = find_count(text, "\\nchannels=(\\d+)"),
                       .run = 1,
                       .planes = find_count(text, "\\nimages=(\\d+)"),
                       .period = period_of_imagej(text)};
  const bool by_tifffile = g_str_has_prefix(text, "ImageJ=1.11a");
  if (by_tifffile && axes.channels == axes.planes && !strstr(text, "\nmode=co"))
    axes.channels = 1;
  return axes;
}

static GrayTiffAxes of_ome(const char *text, const GrayTiffPage *page) {
  const int slices = find_count(text, "\\sSizeZ=[\"'](\\d+)");
  const int times = find_count(text, "\\sSizeT=[\"'](\\d+)");
  GrayTiffAxes axes = {.channels = find_count(text, "\\sSizeC=[\"'](\\d+)"), .run = 1, .planes = 1};
  if (page->step > 1 || page->colours > 1) /* SizeC counts red, green and blue */
    axes.channels = to_count(axes.channels / (double)gray_max(page->step, page->colours));
  g_autofree char *second = find(text, "(?s)</(?:\\w+:)?Image>.*?<(?:\\w+:)?(Image)\\s");
  axes.series = second ? to_count((double)axes.channels * slices * times) : 0;
  g_autofree char *faster = find(text, "\\sDimensionOrder=[\"']XY([ZT]{0,2})C");
  for (const char *axis = faster; axis && *axis && page->planes == 1; axis++)
    axes.run = to_count((double)axes.run * (*axis == 'Z' ? slices : times));
  g_autofree char *slices_first = find(text, "\\sDimensionOrder=[\"']XY(C?Z)");
  axes.period =
      find_time(text, "\\sTimeIncrement=[\"']([^\"']+)", "\\sTimeIncrementUnit=[\"']([^\"']+)") /
      (slices_first && times > 1 ? slices : 1);
  g_autofree char *named = find(text, "<Channel\\s[^>]*\\b(Name|Color)=");
  if (strstr(text, "Creator=\"tifffile") && slices == 1 && times == 1 && !named)
    axes.channels = 1;
  return axes;
}

/* Such as {"shape": [5, 2, 480, 640], "axes": "TCYX"}. */
static GrayTiffAxes of_tifffile(const char *text, const GrayTiffPage *page) {
  g_autofree char *shape = find(text, "\"shape\": \\[([\\d, ]{1,500})\\]");
  g_autofree char *names = find(text, "\"axes\": \"([A-Z]*)Y");
  g_auto(GStrv) sizes = g_strsplit(shape ? shape : "", ",", -1);
  const char *channel = names ? strchr(names, 'C') : NULL;
  GrayTiffAxes axes = {.channels = 1, .run = 1, .planes = 1};
  double samples = 1;
  for (size_t i = 0; sizes[i]; i++) {
    const int size = to_count(g_ascii_strtod(sizes[i], NULL));
    samples *= size;
    if (!channel || i >= strlen(names) || (page->colours > page->step && !names[i + 1]))
      continue;
    if (names + i == channel)
      axes.channels = size;
    else if (names + i > channel)
      axes.run = to_count((double)axes.run * size);
  }
  if (strstr(text, "\"truncated\": true"))
    axes.planes = to_count(samples / page->width / page->height / page->step);
  return axes;
}

GrayTiffAxes gray_tiff_axes(const GrayTiffFile *file, const GrayTiffPage *page) {
  const char *text = "";
  TIFFGetField(file->tiff, TIFFTAG_IMAGEDESCRIPTION, &text);
  if (g_str_has_prefix(text, "ImageJ=") || g_str_has_prefix(text, "SCIFIO="))
    return of_imagej(text);
  if (strstr(text, "<OME") || strstr(text, ":OME "))
    return of_ome(text, page);
  if (text[0] == '{')
    return of_tifffile(text, page);
  const uint64_t planes = gray_tiff_file_array(file, METAMORPH_PLANES_TAG).count;
  return (GrayTiffAxes){.channels = 1, .run = 1, .planes = to_count((double)planes)};
}
