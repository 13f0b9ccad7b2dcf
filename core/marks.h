/* What a stage draws of the results that go with its frame. Its front gathers them. */
#pragma once

#include "core/error.h"

#include <stddef.h>
#include <stdint.h>

typedef struct GrayResults GrayResults;

/* The first two are lists of figures. Outlines come from a mask, which is read as a kept frame. */
typedef enum { GRAY_MARK_BOXES, GRAY_MARK_SPOTS, GRAY_MARK_OUTLINES, GRAY_MARK_KINDS } GrayMarkKind;
enum { GRAY_FIGURE_KINDS = GRAY_MARK_OUTLINES };

/* A box, or with no height a circle about (x, y) whose radius is `width`. It may cross the edge. */
typedef struct {
  int32_t x, y, width, height;
} GrayFigure;

/* The lists follow each other, so that one copy takes them to a device. */
typedef struct {
  GrayFigure *figures;
  size_t counts[GRAY_FIGURE_KINDS], capacity;
} GrayMarks;

static inline size_t gray_marks_total(const GrayMarks *marks) {
  return marks->counts[GRAY_MARK_BOXES] + marks->counts[GRAY_MARK_SPOTS];
}

static inline size_t gray_marks_start(const GrayMarks *marks, GrayMarkKind kind) {
  return kind == GRAY_MARK_BOXES ? 0 : marks->counts[GRAY_MARK_BOXES];
}

/* The name of the operation that measures what is marked. */
const char *gray_marks_source(GrayMarkKind kind);

/* Replaces a list with the figures of that operation's results. */
void gray_marks_take(GrayMarks *marks, GrayMarkKind kind, const GrayResults *results);
void gray_marks_copy(GrayMarks *to, const GrayMarks *from);
void gray_marks_clear(GrayMarks *marks);

/* These fail, and say what to change. */
bool gray_marks_are_missing(GrayMarkKind kind, GrayError *error);
bool gray_marks_are_displaced(GrayMarkKind kind, GrayError *error);
