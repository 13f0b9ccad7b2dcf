#include "ops/regions/regions.h"

#include "ops/kernels.h"

void gray_reserve_labelling(GrayRunner *runner, const GrayPlane *src, GrayLabelling *labelling) {
  labelling->row_words = gray_div_up(src->width, 32);
  labelling->height = src->height;
  const size_t words = (size_t)gray_words(labelling);
  labelling->bits = gray_scratch(runner, words * sizeof(uint32_t));
  labelling->nodes = gray_scratch(runner, words * sizeof(uint16_t));
  labelling->parents = gray_scratch(runner, 16 * words * sizeof(int));
  labelling->areas = labelling->ranks = gray_scratch(runner, 16 * words * sizeof(uint32_t));
  labelling->census = gray_scratch(runner, sizeof(GrayCensus));
  labelling->large_areas = gray_scratch(runner, 32 * words / GRAY_LARGE_AREA * sizeof(uint32_t));
  labelling->tallies = gray_scratch(runner, (size_t)gray_groups(labelling) * sizeof(GrayTally));
}

void gray_find_regions(GrayRunner *runner, const GrayPlane *src, GrayLabelling labelling) {
  gray_reserve_labelling(runner, src, &labelling);
  labelling.list = gray_report(runner, gray_region_list_bytes(labelling.most_listed));
  if (!runner->error.kind)
    gray_kernels(runner, src)->regions(runner, src, &labelling);
}
