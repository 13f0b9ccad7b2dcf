/* Judging the candidates of a survey, and painting the regions that are left. */
#include "cpu/regions/survey_steps.h"
#include "cpu/runtime/bands.h"
#include "ops/regions/kernels.h"
#include "ops/regions/measures.h"

typedef struct {
  const GrayLabelling *labelling;
  const GraySurvey *survey;
  const GraySelection *selection;
} Judging;

static void judge_band(const void *context, int first, int end, void *scratch) {
  const Judging *job = context;
  for (int row = first; row < end; row++)
    gray_judge(job->labelling, job->selection, &job->survey->table[row]);
}

void GRAY_VARIANT(judge_regions)(GrayRunner *runner, const GrayLabelling *labelling,
                                 const GraySurvey *survey, const GraySelection *selection) {
  const uint32_t rows = gray_survey_rows(survey);
  gray_run_bands(runner, &(GrayBands){.run = judge_band,
                                      .context = &(Judging){labelling, survey, selection},
                                      .items = (int)rows,
                                      .cost = 4 * sizeof(GrayRegionSums) * rows,
                                      .least_items = 64});
}

typedef struct {
  const GrayPlane *src, *dst;
  const GrayLabelling *labelling;
} Painting;

static void paint_band(const void *context, int first, int end, void *scratch) {
  const Painting *job = context;
  const GrayLabelling labelling = *job->labelling;
  for (int y = first; y < end; y++) {
    loose_pixel *row = row_of(job->dst, y);
    copy_row(row, row_of(job->src, y), job->src->width, job->src->swapped != job->dst->swapped);
    for (int x = 0; x < labelling.row_words; x++) {
      const uint32_t bits = labelling.bits[y * labelling.row_words + x];
      uint32_t failed = bits ? bits ^ gray_selected(&labelling, x, y, bits) : 0;
      if (failed == UINT32_MAX)
        fill_row(row + 32 * x, 32, 0);
      else
        for (; failed; failed &= failed - 1)
          row[32 * x + lowest_bit(failed)] = 0;
    }
  }
}

void GRAY_VARIANT(paint_regions)(GrayRunner *runner, const GrayPlane *src, const GrayPlane *dst,
                                 const GrayLabelling *labelling) {
  gray_run_bands(runner, &(GrayBands){.run = paint_band,
                                      .context = &(Painting){src, dst, labelling},
                                      .items = src->height,
                                      .cost = 2 * gray_plane_bytes(src),
                                      .least_items = 16});
}
