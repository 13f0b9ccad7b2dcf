/* Resizing. Rows are blended first, which vectorises, and only then are samples picked from them.
 */
#include "cpu/bands.h"
#include "cpu/rows.h"

typedef struct {
  const GrayPlane *src, *dst;
  const GrayResizeTap *taps;
  GrayAreas areas;
} Job;

static void nearest_band(const void *context, int first, int end, void *scratch) {
  const Job *job = context;
  const GrayResizeTap *taps = job->taps;
  const int width = job->dst->width;
  for (int y = first; y < end; y++) {
    loose_pixel *restrict to = row_of(job->dst, y);
    const loose_pixel *restrict from = row_of(job->src, taps[width + y].first);
    if (y > first && taps[width + y].first == taps[width + y - 1].first) {
      copy_row(to, row_of(job->dst, y - 1), width, false);
      continue;
    }
#pragma GCC unroll 8
    for (int x = 0; x < width; x++)
      to[x] = from[taps[x].first];
  }
}

static void bilinear_band(const void *context, int first, int end, void *scratch) {
  const Job *job = context;
  const GrayResizeTap *restrict taps = job->taps;
  const int width = job->dst->width;
  const int from_width = job->src->width;
  const bool swapped = job->src->swapped;
  wide_pixel *restrict pairs = scratch;
  wide_pixel *restrict blended = pairs + 2 * padded_width(width);
  for (int y = first; y < end; y++) {
    const GrayResizeTap down = taps[width + y];
    const loose_pixel *upper = row_of(job->src, down.first);
    const loose_pixel *below = clamped_row(job->src, down.first + 1);
    if (from_width > 8 * width) { /* most of the row is never read */
      for (int i = 0; i < 2 * width; i++) {
        const int x = gray_min(taps[i / 2].first + i % 2, from_width - 1);
        pairs[i] = (wide_pixel)gray_weigh(gray_reorder(upper[x], swapped),
                                          gray_reorder(below[x], swapped), down.weight, DEPTH);
      }
    } else {
      for (int x = 0; x < from_width; x++)
        blended[x] = (wide_pixel)gray_weigh(gray_reorder(upper[x], swapped),
                                            gray_reorder(below[x], swapped), down.weight, DEPTH);
      blended[from_width] = 0;
#pragma GCC unroll 8
      for (ptrdiff_t x = 0; x < width; x++)
        memcpy(pairs + 2 * x, blended + taps[x].first, 2 * sizeof(wide_pixel));
    }
    loose_pixel *restrict to = row_of(job->dst, y);
    for (ptrdiff_t x = 0; x < width; x++)
      to[x] = gray_reorder(
          (pixel)gray_weigh_again(pairs[2 * x], pairs[2 * x + 1], taps[x].weight, DEPTH), swapped);
  }
}

void GRAY_VARIANT(resize_linear)(GrayQueue *queue, const GrayPlane *src, const GrayPlane *dst,
                                 const GrayResizeTap *taps, bool blends) {
  gray_run_bands(queue, &(GrayBands){blends ? bilinear_band : nearest_band, &(Job){src, dst, taps},
                                     dst->height, 8 * gray_plane_bytes(dst),
                                     (2 * padded_width(dst->width) + padded_width(src->width + 1)) *
                                         sizeof(wide_pixel)});
}

/* Binning by a small whole factor stays in narrow lanes, and divides by a constant. */
SPECIALISED void bin_row(const Job *job, int y, wide_pixel *restrict sums, int factor) {
  const bool swapped = job->src->swapped;
  const ptrdiff_t width = job->dst->width;
  const loose_pixel *rows[4];
  for (int i = 0; i < factor; i++)
    rows[i] = row_of(job->src, factor * y + i);
  for (ptrdiff_t x = 0; x < factor * width; x++) {
    wide_pixel sum = 0;
    for (int i = 0; i < factor; i++)
      sum += gray_reorder(rows[i][x], swapped);
    sums[x] = sum;
  }
  loose_pixel *restrict to = row_of(job->dst, y);
  for (ptrdiff_t x = 0; x < width; x++) {
    wide_pixel sum = (wide_pixel)(factor * factor / 2);
    for (int i = 0; i < factor; i++)
      sum += sums[factor * x + i];
    to[x] = gray_reorder((pixel)(sum / (wide_pixel)(factor * factor)), swapped);
  }
}

static void bin_band(const void *context, int first, int end, void *scratch) {
  const Job *job = context;
  for (int y = first; y < end; y++)
    if (job->areas.across.output == 2)
      bin_row(job, y, scratch, 2);
    else if (job->areas.across.output == 3)
      bin_row(job, y, scratch, 3);
    else
      bin_row(job, y, scratch, 4);
}

static void area_band(const void *context, int first, int end, void *scratch) {
  const Job *job = context;
  const GrayAreas areas = job->areas;
  const bool swapped = job->src->swapped;
  const int from_width = job->src->width;
  uint32_t *restrict sums = scratch;
  GrayOverlap *overlaps = (GrayOverlap *)(sums + padded_width(from_width));
  for (int x = 0; x < job->dst->width; x++)
    overlaps[x] = gray_overlap(areas.across, x);
  for (int y = first; y < end; y++) {
    const GrayOverlap down = gray_overlap(areas.down, y);
    loose_pixel *to = row_of(job->dst, y);
    if (y > first && gray_overlap(areas.down, y - 1).first == down.last) {
      copy_row(to, row_of(job->dst, y - 1), job->dst->width, false);
      continue;
    }
    for (int row = down.first; row <= down.last; row++) {
      const loose_pixel *restrict from = row_of(job->src, row);
      const uint32_t weight = gray_overlap_weight(&down, areas.down, row);
      const bool fresh = row == down.first;
      for (int x = 0; x < from_width; x++)
        sums[x] = (fresh ? 0 : sums[x]) + weight * gray_reorder(from[x], swapped);
    }
    for (int x = 0; x < job->dst->width; x++) {
      const GrayOverlap across = overlaps[x];
      uint64_t inner = 0;
      for (int i = across.first + 1; i < across.last; i++)
        inner += sums[i];
      const uint64_t sum =
          inner * areas.across.input + (uint64_t)sums[across.first] * across.first_weight +
          (across.last > across.first ? (uint64_t)sums[across.last] * across.last_weight : 0);
      to[x] = gray_reorder((pixel)gray_area_mean(sum, areas), swapped);
    }
  }
}

void GRAY_VARIANT(resize_area)(GrayQueue *queue, const GrayPlane *src, const GrayPlane *dst,
                               GrayAreas areas) {
  const uint32_t factor = areas.across.output;
  const bool bins = areas.across.input == 1 && areas.down.input == 1 &&
                    areas.down.output == factor && factor >= 2 && factor <= 4;
  gray_run_bands(queue,
                 &(GrayBands){bins ? bin_band : area_band, &(Job){src, dst, .areas = areas},
                              dst->height, 2 * gray_plane_bytes(src) + 8 * gray_plane_bytes(dst),
                              padded_width(src->width) * sizeof(uint32_t) +
                                  (size_t)dst->width * sizeof(GrayOverlap),
                              4});
}
