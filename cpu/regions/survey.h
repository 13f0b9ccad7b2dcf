/* Adding up a survey's sums, over a band of strips. */
#pragma once

#include "cpu/regions/survey_steps.h"

#include <pthread.h>

enum { CACHED_SUMS = 1024, TABLE_LOCKS = 64 };

/* A region's parts are gathered here, so that threads seldom meet in the table. */
typedef struct {
  GrayRegionSums parts[CACHED_SUMS];
  uint32_t places[CACHED_SUMS];
} SumCache;

typedef struct {
  GrayPlane levels;
  GrayLabelling labelling;
  GraySurvey survey;
  pthread_mutex_t *locks;
} Surveying;

/* With few pixels, one at a time is quicker than a vector and the sums across it. */
SPECIALISED void add_levels(GrayLevelSums *to, const GrayPlane *levels, int x, int y,
                            uint32_t bits) {
  enum { FEW = VECTOR_BYTES > 16 ? 8 : 20 };
  static const uint32_t bit_at[32] = {
#define FOUR(i) 1U << (i), 2U << (i), 4U << (i), 8U << (i)
      FOUR(0),  FOUR(4),  FOUR(8), FOUR(12), FOUR(16),
      FOUR(20), FOUR(24), FOUR(28)
#undef FOUR
  };
  if (!bits)
    return;
  const loose_pixel *from = row_of(levels, y) + 32 * x;
  const int turn = turn_of(levels);
  GrayWordLevels word = {};
  if (count_bits(bits) <= FEW || 32 * x + 32 > levels->width)
    for (; bits; bits &= bits - 1)
      gray_add_level(&word, turned(from[lowest_bit(bits)], turn), (uint32_t)lowest_bit(bits), ~0U);
  else
    for (uint32_t i = 0; i < 32; i++)
      gray_add_level(&word, turned(from[i], turn), i, -(uint32_t)((bits & bit_at[i]) != 0));
  gray_add_word_levels(to, x, y, word);
}

static inline void hand_in_sums(const Surveying *job, const SumCache *cache, uint32_t slot) {
  const uint32_t place = cache->places[slot];
  if (place == GRAY_UNLISTED)
    return;
  pthread_mutex_t *lock = &job->locks[place / CACHED_SUMS % TABLE_LOCKS];
  pthread_mutex_lock(lock);
  gray_region_sums_add(&job->survey.table[place], &cache->parts[slot]);
  pthread_mutex_unlock(lock);
}

SPECIALISED GrayRegionSums *cached_sums(const Surveying *job, SumCache *cache, uint32_t place) {
  const uint32_t slot = place % CACHED_SUMS;
  if (cache->places[slot] != place) {
    hand_in_sums(job, cache, slot);
    cache->places[slot] = place;
    cache->parts[slot] = (GrayRegionSums){};
  }
  return &cache->parts[slot];
}

SPECIALISED void survey_word(const Surveying *job, SumCache *cache, GrayCut cut, int x, int y) {
  const GrayLabelling *labelling = &job->labelling;
  GrayRowWords strip = gray_strip(labelling, x, y);
  if (!(strip.upper | strip.lower))
    return;
  const GrayStripSides sides =
      job->survey.measures & GRAY_SHAPE ? gray_strip_sides(labelling, x, y) : (GrayStripSides){};
  while (strip.upper | strip.lower) {
    int node = 0;
    const GrayRowWords pixels = gray_take_run(labelling, &strip, &node);
    const int root = root_of(labelling, node);
    const uint32_t place = gray_survey_place(labelling, &job->survey, cut, root);
    if (place == GRAY_UNLISTED)
      continue;
    GrayRegionSums *sums = cached_sums(job, cache, place);
    gray_add_run(sums, labelling, &job->survey, x, y, pixels, &sides, root);
    for (int row = 0; row < 2 && job->survey.measures & GRAY_INTENSITY; row++)
      add_levels(&sums->levels, &job->levels, x, y + row, row ? pixels.lower : pixels.upper);
  }
}

static void survey_band(const void *context, int first, int end, void *scratch) {
  const Surveying job = *(const Surveying *)context;
  const GrayCut cut = job.labelling.census->cut;
  const int rows = gray_strip_rows(&job.labelling);
  SumCache *cache = scratch;
  memset(cache->places, 0xff, sizeof cache->places);
  for (int y = first * rows; y < end * rows; y += rows)
    for (int x = 0; x < job.labelling.row_words; x++)
      survey_word(&job, cache, cut, x, y);
  for (uint32_t slot = 0; slot < CACHED_SUMS; slot++)
    hand_in_sums(&job, cache, slot);
}
