/* The window of levels that graylevels and graycolor stretch: its settings, plan and results. */
#pragma once

#include "core/operation.h"
#include "ops/histogram/analysis.h"

enum { GRAY_WINDOW_AUTO, GRAY_WINDOW_MANUAL };

typedef struct {
  int mode, black, white, least_span;
  double clip, smoothing, gamma;
  char *region;
  bool ignore_zero;
} GrayWindowSettings;

extern const GrayOption gray_window_modes[];
extern const GrayResultColumn gray_window_columns[];
bool gray_validate_window_region(const GrayValue *value, GrayError *error);

#define GRAY_IF_MANUAL GRAY_IMPLIES("mode", GRAY_WINDOW_MANUAL)
#define GRAY_IF_AUTO GRAY_IMPLIES("mode", GRAY_WINDOW_AUTO)

/* The rows for a `Settings` that has the member `window`. */
/* clang-format off */
#define GRAY_WINDOW_PARAMETERS \
  {"mode", "Where the window comes from", GRAY_CHOICE(window.mode, gray_window_modes)}, \
  {"black-level", "The level that becomes 0", GRAY_INT(window.black, 0, 0, 65534), \
   GRAY_IF_MANUAL}, \
  {"white-level", "The level that becomes the output's maximum. -1 is white", \
   GRAY_INT(window.white, -1, -1, 65535), GRAY_IF_MANUAL}, \
  {"clip", "The percentage of pixels left out at each end", \
   GRAY_REAL(window.clip, 0.5, 0, 49.9), GRAY_IF_AUTO}, \
  {"smoothing", "The share of the last frame's window in this one's. 1 holds it", \
   GRAY_REAL(window.smoothing, 0, 0, 1), GRAY_IF_AUTO}, \
  {"min-span", "The narrowest window, so that an empty scene does not show as noise", \
   GRAY_INT(window.least_span, 1, 1, 65535), GRAY_IF_AUTO}, \
  {"region", "The part to measure, as x,y,width,height. Default: the whole frame", \
   GRAY_TEXT(window.region), GRAY_IF_AUTO, .validate = gray_validate_window_region}, \
  {"ignore-zero", "Do not measure pixels of level 0, such as the corners that a warp leaves", \
   GRAY_FLAG(window.ignore_zero, false), GRAY_IF_AUTO}, \
  {"gamma", "The output is raised to 1 / gamma, so more than 1 brightens", \
   GRAY_REAL(window.gamma, 1, 0.01, 100)}, \
  GRAY_POST_MESSAGES_PARAMETER(false), \
  GRAY_BIT_DEPTH_PARAMETER()
/* clang-format on */

bool gray_window_check(const GrayWindowSettings *settings, GrayError *error);

/* Whether the user has set the mode, or anything that picks the automatic one. */
bool gray_window_has_mode(const GraySettings *settings);

/* The first member of such an operation's plan. */
typedef struct {
  GrayPlan common;
  bool automatic, reports;
  GrayQuery query;
  GrayRamp ramp;   /* unless it is automatic */
  GrayTable curve; /* of the gamma, unless that is 1 */
} GrayWindowPlan;

/* Its output spans that of `setup`. */
bool gray_window_prepare(GrayWindowPlan *plan, const GraySettings *common,
                         const GrayWindowSettings *settings, const GraySetup *setup,
                         GrayError *error);
void gray_window_clear(void *plan);

/* Queues the measuring of an automatic window, and gives its answer for kernels. Otherwise NULL. */
const GrayQueryResult *gray_window_measure(const GrayWindowPlan *plan, const GrayCall *call);

void gray_window_collect(const void *plan, GrayRunner *runner, GrayResults *results);
