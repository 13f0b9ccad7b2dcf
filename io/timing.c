#include "io/timing.h"

#include <glib.h>
#include <math.h>

void gray_timing_add(GrayTiming *timing, const GrayStamp *stamp) {
  gray_timing_append(timing, &(GrayTiming){.frames = 1,
                                           .timed = stamp->time != GRAY_STAMP_UNKNOWN,
                                           .first = *stamp,
                                           .last = *stamp,
                                           .depth = stamp->depth});
}

void gray_timing_append(GrayTiming *timing, const GrayTiming *later) {
  if (!timing->frames) {
    *timing = *later;
  } else if (later->frames) {
    timing->frames += later->frames;
    timing->timed += later->timed;
    timing->backwards |= later->backwards || later->first.time < timing->last.time;
    timing->last = later->last;
    timing->depth = timing->depth && later->depth ? MAX(timing->depth, later->depth) : 0;
  }
}

/* The first convergent of the continued fraction that is near enough. */
static bool find_fraction(double number, double tolerance, int fraction[2]) {
  double before[2] = {0, 1};
  double now[2] = {1, 0};
  double rest = number;
  while (rest > 0 && rest <= INT_MAX) {
    for (int i = 0; i < 2; i++) {
      const double next = floor(rest) * now[i] + before[i];
      before[i] = now[i];
      now[i] = next;
    }
    if (MAX(now[0], now[1]) > INT_MAX)
      break;
    if (now[0] > 0 && fabs(now[0] / now[1] - number) <= tolerance * number) {
      fraction[0] = (int)now[0];
      fraction[1] = (int)now[1];
      return true;
    }
    rest = 1 / (rest - floor(rest));
  }
  return false;
}

bool gray_rate_from_period(double seconds, int rate[2]) {
  return seconds > 0 && find_fraction(1 / seconds, MAX(1e-9 / seconds, 1e-7), rate);
}

bool gray_rate_parse(const char *text, int rate[2]) {
  g_auto(GStrv) parts = g_strsplit(text, "/", 2);
  double numbers[2] = {0, 1};
  for (int i = 0; parts[i]; i++) {
    char *end = NULL;
    numbers[i] = g_ascii_strtod(g_strstrip(parts[i]), &end);
    if (*end || !(numbers[i] > 0))
      return false;
  }
  return find_fraction(numbers[0] / numbers[1], 1e-12, rate) ||
         find_fraction(numbers[0] / numbers[1], 1e-7, rate);
}
