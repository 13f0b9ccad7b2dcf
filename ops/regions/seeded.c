#include "ops/regions/seeded.h"

#include "core/runner.h"

bool gray_seeded_scratch(GrayRunner *runner, const GrayPlane *frame, bool diagonal,
                         GraySeeded *seeded) {
  GrayLabelling *labelling = &seeded->labelling;
  *labelling = (GrayLabelling){
      .diagonal = diagonal, .row_words = gray_div_up(frame->width, 32), .height = frame->height};
  const size_t words = (size_t)gray_words(labelling);
  const size_t lead = GRAY_ROW_ALIGNMENT / sizeof(int); /* GRAY_SEEDED has a cache line to itself */
  seeded->seeds = gray_scratch(runner, words * sizeof(uint32_t));
  labelling->bits = gray_scratch(runner, words * sizeof(uint32_t));
  int *parents = gray_scratch(runner, (lead + 16 * words) * sizeof(int));
  if (runner->error.kind)
    return false;
  labelling->parents = parents + lead;
  return true;
}
