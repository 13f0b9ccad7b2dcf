/* Canny's edges, in three passes over strips of two rows: plant the ridges, link them, and paint.
 */
#include "cpu/convolve/lines.h"
#include "cpu/regions/steps.h"
#include "cpu/runtime/bands.h"
#include "ops/convolve/kernels.h"
#include "ops/regions/seeded_steps.h"

#include <stdlib.h>

typedef struct {
  const GrayPlane *src, *dst;
  GrayCanny canny;
} Job;

/* A row's gradients. Magnitudes are 0 beyond the frame. */
typedef struct {
  GrayGradient *magnitudes, *directions;
} Slopes;

/* What a band holds of the rows around its own. */
typedef struct {
  Lines lines;
  Slopes slopes[3];
  pixel *ridges, *strong; /* not 0 where they are */
} Window;

static size_t window_bytes(int width) {
  return line_pitch(width) * (6 * sizeof(GrayGradient) + 5 * sizeof(pixel));
}

static Window window_in(void *scratch, const GrayPlane *src) {
  const size_t pitch = line_pitch(src->width);
  GrayGradient *sums = memset(scratch, 0, window_bytes(src->width));
  pixel *pixels = (pixel *)(sums + 6 * pitch);
  Window window = {lines_in(pixels + 2 * pitch, src, false), .ridges = pixels,
                   .strong = pixels + pitch};
  for (size_t i = 0; i < 3; i++)
    window.slopes[i] = (Slopes){sums + 2 * i * pitch + LANES, sums + (2 * i + 1) * pitch};
  return window;
}

static void find_slopes(GrayGradient *restrict magnitudes, GrayGradient *restrict directions,
                        const pixel *above, const pixel *own, const pixel *below, int width) {
  for (int x = 0; x < width; x++) {
    const GrayGradient gx = slope_across(above + x, own + x, below + x);
    const GrayGradient gy = slope_down(above + x, below + x);
    magnitudes[x] = (GrayGradient)(abs(gx) + abs(gy));
    directions[x] = (GrayGradient)gray_direction(gx, gy);
  }
}

/* Makes row `y` the last of the slopes. */
static void push_slopes(Window *window, int y) {
  const GrayPlane *src = window->lines.src;
  const Slopes row = window->slopes[0];
  pixel *const *lines = window->lines.rows;
  push_line(&window->lines, y + 1);
  if (y < 0 || y >= src->height)
    memset(row.magnitudes, 0, (size_t)src->width * sizeof *row.magnitudes);
  else
    find_slopes(row.magnitudes, row.directions, lines[0], lines[1], lines[2], src->width);
  window->slopes[0] = window->slopes[1];
  window->slopes[1] = window->slopes[2];
  window->slopes[2] = row;
}

static void find_ridges(const Job *job, const Slopes *slopes, pixel *restrict ridges,
                        pixel *restrict strong) {
  const GrayGradient low = (GrayGradient)gray_min(job->canny.low, 8 * PIXEL_MAX);
  const GrayGradient high = (GrayGradient)gray_min(job->canny.high, 8 * PIXEL_MAX);
  const GrayGradient *above = slopes[0].magnitudes;
  const GrayGradient *own = slopes[1].magnitudes;
  const GrayGradient *below = slopes[2].magnitudes;
  const GrayGradient *directions = slopes[1].directions;
  const int width = job->src->width;
  for (int x = 0; x < width; x++) {
    const bool is_peak = gray_is_peak(directions[x], above + x, own + x, below + x);
    ridges[x] = is_peak & (own[x] > low);
    strong[x] = is_peak & (own[x] > high);
  }
}

static void mark_row(const Job *job, Window *window, int y) {
  const GrayCanny *canny = &job->canny;
  const int words = canny->ridges.labelling.row_words;
  push_slopes(window, y + 1);
  find_ridges(job, window->slopes, window->ridges, window->strong);
  for (ptrdiff_t x = 0, word = (ptrdiff_t)y * words; x < words; x++, word++) {
    canny->ridges.labelling.bits[word] = bits_of(window->ridges + 32 * x, 32);
    canny->ridges.seeds[word] = bits_of(window->strong + 32 * x, 32);
  }
}

static void plant_band(const void *context, int first, int end, void *scratch) {
  const Job job = *(const Job *)context;
  const GrayLabelling *ridges = &job.canny.ridges.labelling;
  Window window = window_in(scratch, job.src);
  push_line(&window.lines, 2 * first - 2);
  push_line(&window.lines, 2 * first - 1);
  push_slopes(&window, 2 * first - 1);
  push_slopes(&window, 2 * first);
  for (int y = 2 * first; y < 2 * end; y += 2) {
    const int next = y + 1 < ridges->height ? ridges->row_words : 0;
    mark_row(&job, &window, y);
    if (next)
      mark_row(&job, &window, y + 1);
    for (int x = 0; x < ridges->row_words; x++) {
      const GrayRowWords strip = gray_strip(ridges, x, y);
      gray_plant_seeded(ridges, strip,
                        job.canny.ridges.seeds[strip.word] |
                            job.canny.ridges.seeds[strip.word + next]);
    }
  }
}

static void link_band(const void *context, int first, int end, void *scratch) {
  link_strips(((const Job *)context)->canny.ridges.labelling, first, end);
}

/* Edges are thin, so the row is cleared and they are set one by one. */
static void paint_word(loose_pixel *to, uint32_t bits, pixel white) {
  for (; bits; bits &= bits - 1)
    to[lowest_bit(bits)] = white;
}

static void paint_band(const void *context, int first, int end, void *scratch) {
  const Job job = *(const Job *)context;
  const pixel white = gray_reorder((pixel)job.canny.white, job.dst->swapped);
  for (int y = 2 * first; y < 2 * end; y += 2) {
    loose_pixel *upper = row_of(job.dst, y);
    loose_pixel *lower = clamped_row(job.dst, y + 1);
    fill_row(upper, job.dst->width, 0);
    fill_row(lower, job.dst->width, 0);
    for (int x = 0; x < job.canny.ridges.labelling.row_words; x++) {
      const GrayRowWords edges = gray_painted(&job.canny.ridges.labelling, x, y, GRAY_PAINT_SEEDED);
      paint_word(upper + (ptrdiff_t)32 * x, edges.upper, white);
      paint_word(lower + (ptrdiff_t)32 * x, edges.lower, white);
    }
  }
}

void GRAY_VARIANT(canny)(GrayRunner *runner, const GrayPlane *src, const GrayPlane *dst,
                         const GrayCanny *canny) {
  const Job job = {src, dst, *canny};
  const int strips = gray_strips(&canny->ridges.labelling);
  const size_t bytes = gray_plane_bytes(src);
  canny->ridges.labelling.parents[GRAY_SEEDED] = GRAY_SEEDED;
  gray_run_bands(runner,
                 &(GrayBands){plant_band, &job, strips, 12 * bytes, window_bytes(src->width), 8});
  gray_run_bands(runner, &(GrayBands){link_band, &job, strips, 4 * bytes, 1, 8});
  gray_run_bands(runner, &(GrayBands){paint_band, &job, strips, 4 * bytes, 1, 8});
}
