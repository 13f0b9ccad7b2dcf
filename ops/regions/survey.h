/* The steps of a survey, once labelling.h has left each region's area at its root.
 *
 *   place   Gives the regions their places: listing.h ranks the listed ones, and the candidates in
 *           any order. Open ones are claimed from the edges.
 *   clear   Empties as much of the table as they need.
 *   add     Adds each run to its region's sums.
 *   send    Copies the table to the report.
 *
 * An area outside the wanted range takes a region out of all later steps. So an open region's area
 * becomes GRAY_OPEN with its place, and that of one that fails `select` becomes 0.
 *
 * Beside what listing.h needs, the including file defines root_of(), and raise_to(), which is a
 * maximum on memory that all threads share and gives the old value. */
#pragma once

#include "ops/regions/listing.h"
#include "ops/regions/sums.h"

#define GRAY_OPEN 0x80000000U

/* Of a pixel that is on. */
GRAY_KERNEL_INLINE int gray_root_at(const GrayLabelling *job, int x, int y) {
  const GrayRowWords strip = gray_strip(job, x / 32, job->diagonal ? y & ~1 : y);
  return root_of(job, gray_node_at(job, strip, x % 32));
}

/* Where a root's region is in the survey's table, or GRAY_UNLISTED. */
GRAY_KERNEL_INLINE uint32_t gray_survey_place(const GrayLabelling *job, const GraySurvey *survey,
                                              GrayCut cut, int root) {
  if (survey->regions == GRAY_SURVEY_LISTED)
    return gray_place(job, cut, root);
  const uint32_t place = survey->regions == GRAY_SURVEY_OPEN ? job->areas[root] ^ GRAY_OPEN
                                                             : job->ranks[root] - survey->first;
  return place < survey->capacity ? place : GRAY_UNLISTED;
}

/* Edges */

/* The bits of a pair of pixels in the first row, or beyond those in the last, and their root. */
GRAY_KERNEL_INLINE uint32_t gray_edge_pair(const GrayLabelling *job, const GraySurvey *survey,
                                           int pair, int *root) {
  const int x = 2 * (pair < survey->pairs ? pair : pair - survey->pairs);
  const int y = pair < survey->pairs ? 0 : job->height - 1;
  const uint32_t bits = job->bits[y * job->row_words + x / 32] >> x % 32 & 3;
  *root = bits ? gray_root_at(job, x + lowest_bit(bits), y) : 0;
  return bits;
}

GRAY_KERNEL_INLINE void gray_claim_open(const GrayLabelling *job, const GraySurvey *survey,
                                        int pair) {
  int root;
  if (gray_edge_pair(job, survey, pair, &root) &&
      raise_to(&job->areas[root], GRAY_OPEN) < GRAY_OPEN)
    raise_to(&job->areas[root], GRAY_OPEN | count_up(&job->census->open));
}

GRAY_KERNEL_INLINE void gray_note_contact(const GrayLabelling *job, const GraySurvey *survey,
                                          int root, int other) {
  if (job->areas[other] < GRAY_OPEN)
    return;
  const uint32_t places =
      job->areas[gray_min(root, other)] << 16 | job->areas[gray_max(root, other)] % 65536;
  for (uint32_t slot = places * 2654435761U >> (32 - highest_bit(survey->contact_slots));;
       slot = (slot + 1) & (survey->contact_slots - 1)) {
    const uint32_t old = (uint32_t)swap_parent(&survey->contacts[slot].places, 0, (int)places);
    if (old == 0)
      survey->used_slots[count_up(&job->census->contacts)] = slot;
    if (old == 0 || old == places) {
      count_up(&survey->contacts[slot].count);
      return;
    }
  }
}

/* Shape */

/* A word's pixels, and those columns whose neighbour to the left or the right is on. */
typedef struct {
  uint32_t own, left, right;
} GrayRowSides;

typedef struct {
  GrayRowSides above, upper, lower;
} GrayStripSides;

GRAY_KERNEL_INLINE GrayRowSides gray_row_sides(const GrayLabelling *job, int x, int y) {
  GrayRowSides row = {0, 0, 0};
  if (y < 0 || y >= job->height)
    return row;
  const uint32_t *word = &job->bits[y * job->row_words + x];
  row.own = *word;
  row.left = *word << 1 | (x > 0 ? word[-1] >> 31 : 0);
  row.right = *word >> 1 | (x + 1 < job->row_words ? word[1] << 31 : 0);
  return row;
}

GRAY_KERNEL_INLINE GrayStripSides gray_strip_sides(const GrayLabelling *job, int x, int y) {
  const GrayStripSides sides = {gray_row_sides(job, x, y - 1), gray_row_sides(job, x, y),
                                gray_row_sides(job, x, job->diagonal ? y + 1 : -1)};
  return sides;
}

/* As gray_sum_of_positions, with a mask for each binary digit of their squares. None has a 2. */
GRAY_KERNEL_INLINE uint32_t gray_sum_of_squares(uint32_t bits) {
  return (uint32_t)(count_bits(bits & 0xaaaaaaaa) + 4 * count_bits(bits & 0x44444444) +
                    8 * count_bits(bits & 0x28282828) + 16 * count_bits(bits & 0x1ab01ab0) +
                    32 * count_bits(bits & 0x066aacc0) + 64 * count_bits(bits & 0xab4ccf00) +
                    128 * count_bits(bits & 0xcc70f000) + 256 * count_bits(bits & 0xf07f0000) +
                    512 * count_bits(bits & 0xff800000));
}

/* Adds pixels of one row, and the pairs that they make with those to the left and above. */
GRAY_KERNEL_INLINE void gray_add_row_shape(GrayShapeSums *to, int x, int y, uint32_t bits,
                                           GrayRowSides row, GrayRowSides above) {
  const uint32_t left = 32 * (uint32_t)x;
  const uint32_t count = (uint32_t)count_bits(bits);
  const uint32_t positions = gray_sum_of_positions(bits);
  const uint32_t sum_x = left * count + positions;
  to->xx += (unsigned long long)left * (sum_x + positions) + gray_sum_of_squares(bits);
  to->xy += (unsigned long long)sum_x * (uint32_t)y;
  to->yy += (unsigned long long)(count * (uint32_t)y) * (uint32_t)y;
  to->sides += (uint32_t)(count_bits(bits & row.left) + count_bits(bits & above.own));
  to->corners += (uint32_t)(count_bits(bits & above.left) + count_bits(bits & above.right));
}

/* Under connectivity 4, two pixels that meet at a corner with no third beside them may be of
 * different regions. Gives how many of these are, looking `step` columns along the row above. */
GRAY_KERNEL_INLINE uint32_t gray_count_strangers(const GrayLabelling *job, const GraySurvey *survey,
                                                 int x, int y, uint32_t bits, int step, int root) {
  uint32_t count = 0;
  for (; bits; bits &= bits - 1) {
    const int other = gray_root_at(job, 32 * x + lowest_bit(bits) + step, y - 1);
    count += other != root;
    if (other != root && survey->contact_slots)
      gray_note_contact(job, survey, root, other);
  }
  return count;
}

GRAY_KERNEL_INLINE void gray_add_run_shape(GrayShapeSums *to, const GrayLabelling *job,
                                           const GraySurvey *survey, int x, int y,
                                           GrayRowWords pixels, const GrayStripSides *sides,
                                           int root) {
  gray_add_row_shape(to, x, y, pixels.upper, sides->upper, sides->above);
  if (job->diagonal) {
    gray_add_row_shape(to, x, y + 1, pixels.lower, sides->lower, sides->upper);
    return;
  }
  const uint32_t bare = pixels.upper & ~sides->above.own;
  to->corners -= gray_count_strangers(job, survey, x, y,
                                      bare & sides->above.left & ~sides->upper.left, -1, root) +
                 gray_count_strangers(job, survey, x, y,
                                      bare & sides->above.right & ~sides->upper.right, 1, root);
}

/* Intensity */

/* Of pixels in one word of a row, by their positions in it. */
typedef struct {
  uint32_t sum, moment, peak, darkness;
  unsigned long long squares;
} GrayWordLevels;

/* `on` is all ones, or 0 for a pixel that does not count. */
GRAY_KERNEL_INLINE void gray_add_level(GrayWordLevels *to, uint32_t level, uint32_t position,
                                       uint32_t on) {
  const uint32_t counted = level & on;
  const uint32_t peak = (level << 5 | (31 - position)) & on;
  const uint32_t darkness = (level ^ UINT16_MAX) & on;
  to->sum += counted;
  to->moment += counted * position;
  to->squares += (unsigned long long)counted * counted;
  to->peak = peak > to->peak ? peak : to->peak;
  to->darkness = darkness > to->darkness ? darkness : to->darkness;
}

GRAY_KERNEL_INLINE void gray_levels_add(GrayLevelSums *to, const GrayLevelSums *part) {
  to->sum += part->sum;
  to->squares += part->squares;
  to->x += part->x;
  to->y += part->y;
  to->peak = part->peak > to->peak ? part->peak : to->peak;
  to->darkness = part->darkness > to->darkness ? part->darkness : to->darkness;
  to->root |= part->root;
}

/* The word must have a pixel. */
GRAY_KERNEL_INLINE void gray_add_word_levels(GrayLevelSums *to, int x, int y, GrayWordLevels word) {
  const uint32_t left = 32 * (uint32_t)x;
  const uint32_t peak_at = (uint32_t)y << 16 | (left + 31 - word.peak % 32);
  const GrayLevelSums part = {word.sum,
                              word.squares,
                              (unsigned long long)word.sum * left + word.moment,
                              (unsigned long long)word.sum * (uint32_t)y,
                              (unsigned long long)(word.peak / 32) << 32 | ~peak_at,
                              word.darkness,
                              0};
  gray_levels_add(to, &part);
}

/* Tables */

/* All but the levels, which each backend reads in its own way. */
GRAY_KERNEL_INLINE void gray_add_run(GrayRegionSums *to, const GrayLabelling *job,
                                     const GraySurvey *survey, int x, int y, GrayRowWords pixels,
                                     const GrayStripSides *sides, int root) {
  const GrayRegion run = gray_run_region(x, y, pixels);
  gray_region_add(&to->region, &run);
  to->levels.root = (uint32_t)root;
  if (survey->measures & GRAY_SHAPE)
    gray_add_run_shape(&to->shape, job, survey, x, y, pixels, sides, root);
}

GRAY_KERNEL_INLINE void gray_region_sums_add(GrayRegionSums *to, const GrayRegionSums *part) {
  gray_region_add(&to->region, &part->region);
  to->shape.xx += part->shape.xx;
  to->shape.xy += part->shape.xy;
  to->shape.yy += part->shape.yy;
  to->shape.sides += part->shape.sides;
  to->shape.corners += part->shape.corners;
  gray_levels_add(&to->levels, &part->levels);
}

/* Tables are cleared and copied in these, so that neighbouring threads have neighbouring words. */
typedef unsigned long long __attribute__((may_alias)) GrayTableWord;

GRAY_KERNEL_INLINE uint32_t gray_table_words(const GraySurvey *survey) {
  return gray_survey_rows(survey) * (uint32_t)(sizeof(GrayRegionSums) / sizeof(GrayTableWord));
}

/* In these two, each of `members` threads does its share. */
GRAY_KERNEL_INLINE void gray_clear_survey(const GraySurvey *survey, uint32_t member,
                                          uint32_t members) {
  for (uint32_t i = member, end = gray_table_words(survey); i < end; i += members)
    ((GrayTableWord *)survey->table)[i] = 0;
  for (uint32_t i = member; i < survey->contact_slots; i += members)
    ((GrayTableWord *)survey->contacts)[i] = 0;
}

GRAY_KERNEL_INLINE void gray_send_survey(const GrayLabelling *job, const GraySurvey *survey,
                                         const GraySurveyReport *to, uint32_t member,
                                         uint32_t members) {
  const bool is_open = survey->regions == GRAY_SURVEY_OPEN;
  if (member == 0) {
    to->list->count = is_open ? *survey->count : job->list->count;
    to->list->listed = *survey->count;
  }
  for (uint32_t i = member, end = gray_table_words(survey); i < end; i += members)
    ((GrayTableWord *)to->sums)[i] = ((const GrayTableWord *)survey->table)[i];
  if (!is_open)
    return;
  for (uint32_t pair = member; pair < 2 * (uint32_t)survey->pairs; pair += members) {
    int root;
    const uint32_t bits = gray_edge_pair(job, survey, (int)pair, &root);
    to->edges[pair] = bits ? (job->areas[root] ^ GRAY_OPEN) << 2 | bits : 0;
  }
  if (member == 0)
    *to->contact_count = job->census->contacts;
  for (uint32_t i = member; i < job->census->contacts; i += members)
    to->contacts[i] = survey->contacts[survey->used_slots[i]];
}

/* The columns among `wanted`, of a word of any row, whose regions are of a wanted area. */
GRAY_KERNEL_INLINE uint32_t gray_selected(const GrayLabelling *job, int x, int y, uint32_t wanted) {
  const GrayRowWords strip = gray_strip(job, x, job->diagonal ? y & ~1 : y);
  uint32_t selected = 0;
  for (uint32_t rest = job->bits[y * job->row_words + x] & wanted; rest;) {
    const uint32_t run = gray_run_at(strip, lowest_bit(rest));
    const uint32_t area = job->areas[root_of(job, gray_node_of(job, strip, run))];
    selected |= area >= job->least_area && area <= job->most_area ? rest & run : 0;
    rest &= ~run;
  }
  return selected;
}
