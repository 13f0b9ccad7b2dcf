/* What a run of frames says of its times and depth. Runs add up, from pages to files to folders. */
#pragma once

#include "io/stamp.h"

typedef struct {
  int64_t frames, timed; /* how many there are, and how many of those have a time */
  bool backwards;        /* a time is earlier than the one before */
  GrayStamp first, last; /* zeros if there are no frames */
  int depth;             /* the largest, or 0 unless every frame has one */
} GrayTiming;

void gray_timing_add(GrayTiming *timing, const GrayStamp *stamp);
void gray_timing_append(GrayTiming *timing, const GrayTiming *later);

/* Whether the frames can be played at their own times. */
static inline bool gray_timing_is_whole(const GrayTiming *timing) {
  return timing->timed > 0 && timing->timed == timing->frames && !timing->backwards;
}

/* The simplest fraction of frames a second that gives this period, to a nanosecond or to the
 * precision of a float. False, with `rate` untouched, if there is none. */
bool gray_rate_from_period(double seconds, int rate[2]);

/* Reads "25", "29.97" or "30000/1001". */
bool gray_rate_parse(const char *text, int rate[2]);
