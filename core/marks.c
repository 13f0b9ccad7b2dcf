#include "core/marks.h"

#include "core/plane.h"
#include "core/results.h"

#include <glib.h>
#include <math.h>
#include <string.h>

enum { LEAST_RADIUS = 3, MOST_RADIUS = 1024 };

static const char *const words[] = {"boxes", "spots", "outlines"};

const char *gray_marks_source(GrayMarkKind kind) {
  return kind == GRAY_MARK_SPOTS ? "spots" : "blobs";
}

static void reserve(GrayMarks *marks, size_t count) {
  if (count < marks->capacity)
    return;
  marks->capacity = 2 * count + 1;
  marks->figures = g_renew(GrayFigure, marks->figures, marks->capacity);
}

static void take_boxes(GrayFigure *figures, const GrayResults *results) {
  const int x = gray_results_find(results, "x");
  const int y = gray_results_find(results, "y");
  const int width = gray_results_find(results, "width");
  const int height = gray_results_find(results, "height");
  for (size_t row = 0; row < results->rows; row++) {
    /* In an endless picture, a region may have begun any number of frames ago. */
    const double top = gray_results_get(results, y, row) - (double)results->top;
    const double last = top + gray_results_get(results, height, row) - 1;
    const int from = (int)MAX(top, -1);
    figures[row] =
        (GrayFigure){(int)gray_results_get(results, x, row), from,
                     (int)gray_results_get(results, width, row), (int)MAX(last, -1) - from + 1};
  }
}

/* A spot has faded at twice its radius of gyration. */
static void take_spots(GrayFigure *figures, const GrayResults *results) {
  const int x = gray_results_find(results, "x");
  const int y = gray_results_find(results, "y");
  const int size = gray_results_find(results, "size");
  for (size_t row = 0; row < results->rows; row++) {
    const double radius = floor(2 * gray_results_get(results, size, row) + 0.5);
    figures[row] = (GrayFigure){(int)floor(gray_results_get(results, x, row) + 0.5),
                                (int)floor(gray_results_get(results, y, row) + 0.5),
                                (int)fmin(fmax(radius, LEAST_RADIUS), MOST_RADIUS)};
  }
}

void gray_marks_take(GrayMarks *marks, GrayMarkKind kind, const GrayResults *results) {
  reserve(marks, gray_marks_total(marks) - marks->counts[kind] + results->rows);
  if (kind == GRAY_MARK_BOXES)
    memmove(marks->figures + results->rows, marks->figures + marks->counts[kind],
            marks->counts[GRAY_MARK_SPOTS] * sizeof *marks->figures);
  marks->counts[kind] = results->rows;
  (kind == GRAY_MARK_BOXES ? take_boxes
                           : take_spots)(marks->figures + gray_marks_start(marks, kind), results);
}

void gray_marks_copy(GrayMarks *to, const GrayMarks *from) {
  reserve(to, gray_marks_total(from));
  memcpy(to->counts, from->counts, sizeof to->counts);
  if (from->figures)
    memcpy(to->figures, from->figures, gray_marks_total(from) * sizeof *to->figures);
}

void gray_marks_clear(GrayMarks *marks) {
  g_free(marks->figures);
  *marks = (GrayMarks){};
}

bool gray_marks_are_missing(GrayMarkKind kind, GrayError *error) {
  return gray_fail(error, GRAY_ERROR_CONFLICT,
                   "draw=%s needs what gray%s has measured: put that earlier, with only gray "
                   "elements, queue, tee and capsfilter between",
                   words[kind], gray_marks_source(kind));
}

bool gray_marks_are_displaced(GrayMarkKind kind, GrayError *error) {
  return gray_fail(error, GRAY_ERROR_CONFLICT,
                   "draw=%s would mark the wrong places: the picture is resized or moved from the "
                   "one that gray%s measured. Do that before both, or after drawing",
                   words[kind], gray_marks_source(kind));
}
