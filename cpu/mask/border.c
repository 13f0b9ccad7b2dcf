/* The regions that touch a frame's border, in passes over strips: pack, plant, link and paint. */
#include "cpu/fused/packing.h"
#include "cpu/regions/steps.h"
#include "cpu/runtime/bands.h"
#include "ops/mask/kernels.h"
#include "ops/regions/seeded_steps.h"

typedef struct {
  const GrayPlane *plane;
  GraySeeded seeded;
  uint32_t flip;
  GrayPainting painting;
  int white;
} Job;

static void pack_band(const void *context, int first, int end, void *scratch) {
  const Job job = *(const Job *)context;
  const int width = job.plane->width;
  for (int y = first; y < end; y++) {
    const loose_pixel *row = row_of(job.plane, y);
    for (int x = 0; x < job.seeded.labelling.row_words; x++, row += 32)
      gray_border_word(&job.seeded, x, y, width,
                       bits_of(row, gray_min(width - 32 * x, 32)) ^ job.flip);
  }
}

void GRAY_VARIANT(seed_border)(GrayRunner *runner, const GrayPlane *src, const GraySeeded *seeded,
                               bool background) {
  const Job job = {src, *seeded, background ? ~0U : 0};
  gray_run_bands(runner, &(GrayBands){pack_band, &job, src->height, gray_plane_bytes(src), 1, 8});
}

static void plant_band(const void *context, int first, int end, void *scratch) {
  const GraySeeded seeded = ((const Job *)context)->seeded;
  const GrayLabelling *job = &seeded.labelling;
  const int rows = gray_strip_rows(job);
  for (int y = first * rows; y < end * rows; y += rows) {
    const int next = rows == 2 && y + 1 < job->height ? job->row_words : 0;
    for (int x = 0; x < job->row_words; x++) {
      const GrayRowWords strip = gray_strip(job, x, y);
      gray_plant_seeded(job, strip, seeded.seeds[strip.word] | seeded.seeds[strip.word + next]);
    }
  }
}

static void link_band(const void *context, int first, int end, void *scratch) {
  link_strips(((const Job *)context)->seeded.labelling, first, end);
}

static void paint_band(const void *context, int first, int end, void *scratch) {
  const Job job = *(const Job *)context;
  const GrayLabelling *labelling = &job.seeded.labelling;
  const int rows = gray_strip_rows(labelling);
  uint32_t *upper = scratch;
  uint32_t *lower = upper + labelling->row_words;
  for (int y = first * rows; y < end * rows; y += rows) {
    for (int x = 0; x < labelling->row_words; x++) {
      const GrayRowWords white = gray_painted(labelling, x, y, job.painting);
      upper[x] = white.upper;
      lower[x] = white.lower;
    }
    unpack_row(job.plane, y, upper, job.white);
    if (rows == 2 && y + 1 < labelling->height)
      unpack_row(job.plane, y + 1, lower, job.white);
  }
}

void GRAY_VARIANT(paint_seeded)(GrayRunner *runner, const GrayPlane *dst, const GraySeeded *seeded,
                                GrayPainting painting, int white) {
  const Job job = {dst, *seeded, .painting = painting, .white = white};
  const int strips = gray_strips(&seeded->labelling);
  const size_t pixels = (size_t)dst->width * (size_t)dst->height;
  const size_t words = 2 * (size_t)seeded->labelling.row_words;
  seeded->labelling.parents[GRAY_SEEDED] = GRAY_SEEDED;
  gray_run_bands(runner, &(GrayBands){plant_band, &job, strips, 4 * pixels, 1, 8});
  gray_run_bands(runner, &(GrayBands){link_band, &job, strips, 4 * pixels, 1, 8});
  gray_run_bands(runner,
                 &(GrayBands){paint_band, &job, strips, 4 * pixels, words * sizeof(uint32_t), 8});
}
