/* Connected regions, in one run of kernels that ends by writing the report. */
#include "cuda/regions/labelling.cuh"
#include "cuda/regions/survey.cuh"
#include "ops/regions/kernels.h"

static void rank(GrayRunner *runner, const GrayLabelling &job, bool clears_list) {
  launch(runner, groups_of(job, sizeof(RankAll::Shared)), RankAll{{{job}}, clears_list});
  launch(runner, groups_of(job, sizeof(RankAgainstCut::Shared)), RankAgainstCut{{{job}}});
}

void GRAY_VARIANT(label_regions)(GrayRunner *runner, const GrayPlane *src,
                                 const GrayLabelling *labelling) {
  const GrayLabelling &job = *labelling;
  Shape seams = tiles_of(runner, job, 0);
  seams.block = dim3(LinkSeams::threads);
  launch(runner, tiles_of(runner, job, sizeof(FindPieces::Shared)),
         FindPieces{{job}, view_of<const WidePacket>(*src), src->width});
  launch(runner, seams, LinkSeams{{job}});
  launch(runner, groups_of(job, 0), JoinPieces{{job}});
}

void GRAY_VARIANT(regions)(GrayRunner *runner, const GrayPlane *src,
                           const GrayLabelling *labelling) {
  /* Areas must outlast the first ranking, and the list is added up on the device. */
  GrayLabelling job = *labelling;
  job.ranks = (uint32_t *)gray_scratch(runner, 16 * (size_t)gray_words(&job) * sizeof *job.ranks);
  job.list = (GrayRegionList *)gray_scratch(runner, gray_region_list_bytes(job.most_listed));

  GRAY_VARIANT(label_regions)(runner, src, &job);
  rank(runner, job, true);
  launch(runner, tiles_of(runner, job, sizeof(Measure::Shared)), Measure{{job}, labelling->list});
}

static Shape words_of(GrayRunner *runner, const GraySurvey *survey) {
  return table_of(runner, survey->capacity * sizeof(GrayRegionSums) / sizeof(GrayTableWord));
}

void GRAY_VARIANT(survey_regions)(GrayRunner *runner, const GrayPlane *levels,
                                  const GrayLabelling *labelling, const GraySurvey *survey) {
  const GrayLabelling &job = *labelling;
  if (survey->regions == GRAY_SURVEY_LISTED)
    rank(runner, job, false);
  else if (survey->regions == GRAY_SURVEY_OPEN)
    launch(runner, table_of(runner, survey->capacity), ClaimOpen{{job, *survey}});
  else if (survey->first == 0)
    launch(runner, groups_of(job, sizeof(PlaceCandidates::Shared)), PlaceCandidates{{job}});
  if (survey->first == 0)
    launch(runner, words_of(runner, survey), ClearSurvey{{job, *survey}});
  Shape tiles = tiles_of(runner, job, sizeof(Survey::Cache::Shared));
  tiles.block = dim3(Survey::threads);
  launch(runner, tiles,
         Survey{{job}, *survey, view_of<const WidePacket>(*levels), order_of(*levels)});
}

void GRAY_VARIANT(send_regions)(GrayRunner *runner, const GrayLabelling *labelling,
                                const GraySurvey *survey, const GraySurveyReport *report) {
  launch(runner, words_of(runner, survey), SendSurvey{{*labelling, *survey}, *report});
}
