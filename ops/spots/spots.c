#include "ops/spots/spots.h"

#include "ops/kernels.h"

#include <math.h>

/* No more points than this fit in the frame at that distance from each other: H. Groemer, "Über die
 * Einlagerung von Kreisen in einen konvexen Bereich", 1960. */
static size_t most_spots(const GraySpotSearch *job) {
  const double apart = (double)job->separation / GRAY_SPOT_STEPS;
  return (size_t)((job->width / apart + 1) * (job->height / apart + 1) * 2 / sqrt(3));
}

void gray_find_spots(GrayRunner *runner, const GrayPlane *src, GraySpotSearch job) {
  const GrayKernels *kernels = gray_kernels(runner, src);
  job.width = src->width;
  job.height = src->height;
  job.pitch = (int)gray_round_up((size_t)src->width, 64);
  const size_t pixels = (size_t)job.pitch * (size_t)job.height;
  const ptrdiff_t stride = (ptrdiff_t)job.pitch * gray_pixel_bytes(src);
  job.sums = gray_scratch(runner, pixels * sizeof *job.sums);
  job.levels = gray_scratch(runner, (size_t)stride * (size_t)job.height);
  job.peaks = gray_scratch(runner, pixels / 8);
  job.centres = gray_scratch(runner, pixels / 8);
  job.masses = gray_scratch(runner, pixels * sizeof *job.masses);
  job.tallies = gray_scratch(runner, gray_spot_tally_bytes(&job));
  job.list = gray_report(runner, sizeof *job.list + most_spots(&job) * sizeof(GraySpot));
  /* The filters borrow the offsets' slot first, so it gets its full size now and is made once. */
  const int mark = runner->scratch_used;
  gray_scratch(runner, pixels * sizeof *job.offsets);
  runner->scratch_used = mark;
  if (runner->error.kind)
    return;
  kernels->spot_levels(runner, src, &job);

  /* The dilation is done with before the first mass takes its place. An even window reaches further
   * right and down, as SciPy's does. */
  const GrayPass pass = {.src = gray_plane(job.levels, stride, job.pitch, job.height, src->type),
                         .dst = gray_plane(job.masses, stride, job.pitch, job.height, src->type),
                         .dilate = true};
  const int before = (job.peak_window - 1) / 2;
  const int after = job.peak_window / 2;
  if (!runner->error.kind)
    kernels->morph_rect(runner, &pass, (GrayReach){before, after, before, after});
  job.offsets = gray_scratch(runner, pixels * sizeof *job.offsets);
  if (!runner->error.kind)
    kernels->spot_list(runner, &pass.dst, &job);
}
