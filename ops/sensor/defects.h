/* The bad pixels that a map and a list name, in the form that the kernels read. */
#pragma once

#include "io/picture.h"
#include "ops/sensor/blots.h"

/* Reference counted. */
typedef struct {
  GrayPicture *map;
  char *list;
  int width, height;
  int reach; /* the largest radius. It is 0 if no pixel can be mended */
  bool is_all_bad;
  int specks, most_in_row, blots, rim;
  GrayTable table;
} GrayDefects;

/* Either source may be NULL. The map is as wide as the frame, and one row or as tall. */
GrayDefects *gray_defects_new(GrayPicture *map, const char *list, const GrayPlane *frame,
                              GrayError *error);
void gray_defects_unref(GrayDefects *defects); /* it takes NULL */

/* `table` is where the kernels have it. `top` is the first row of their planes. */
GraySpecks gray_defects_specks(const GrayDefects *defects, const void *table, int top);
GrayBlots gray_defects_blots(const GrayDefects *defects, const void *table);
