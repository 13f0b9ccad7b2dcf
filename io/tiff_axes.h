/* What ImageJ, OME, tifffile and MetaMorph say about a stack in its first directory. */
#pragma once

#include "io/tiff_page.h"

typedef struct {
  int channels;
  int run;       /* planes of one channel that follow one another */
  int planes;    /* how many may lie behind a lone directory, back to back */
  double period; /* seconds from one frame of a channel to the next */
  int series;    /* the planes of the first of OME's series, if it has several; else 0 */
} GrayTiffAxes;

/* Of the selected directory. Where nothing is said, the first three are 1 and the rest 0. */
GrayTiffAxes gray_tiff_axes(const GrayTiffFile *file, const GrayTiffPage *page);
