/* The kernels of this family. core/kernel.h has the rules that they keep. */
#pragma once

#include "core/kernel.h"
#include "ops/regions/regions.h"

typedef struct GraySurvey GraySurvey;
typedef struct GraySurveyReport GraySurveyReport;
typedef struct GraySelection GraySelection;

/* `regions` finds and lists areas and boxes. The rest are the steps of gray_search_regions. A
 * survey that does not start at place 0 finds its places given and its table empty. */
#define GRAY_REGIONS_KERNELS(X)                                                                    \
  X(regions, const GrayPlane *src, const GrayLabelling *labelling)                                 \
  X(label_regions, const GrayPlane *src, const GrayLabelling *labelling)                           \
  X(survey_regions, const GrayPlane *levels, const GrayLabelling *labelling,                       \
    const GraySurvey *survey)                                                                      \
  X(send_regions, const GrayLabelling *labelling, const GraySurvey *survey,                        \
    const GraySurveyReport *report)                                                                \
  X(judge_regions, const GrayLabelling *labelling, const GraySurvey *survey,                       \
    const GraySelection *selection)                                                                \
  X(paint_regions, const GrayPlane *src, const GrayPlane *dst, const GrayLabelling *labelling)

GRAY_DECLARE_KERNELS(GRAY_REGIONS_KERNELS)
