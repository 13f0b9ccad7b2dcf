/* The steps of ops/regions/labelling.h, listing.h and survey.h, over bands of strips or of groups.
 */
#include "cpu/regions/survey.h"
#include "cpu/runtime/bands.h"
#include "ops/regions/kernels.h"

enum { CACHED_REGIONS = 1024 };

typedef struct {
  const GrayPlane *src;
  GrayLabelling labelling;
  pthread_mutex_t *lock;
} Job;

/* A region's parts are gathered here, so that threads seldom meet in the shared tables. */
typedef struct {
  int root;
  GrayRegion part;
} Cached;

static void plant_band(const void *context, int first, int end, void *scratch) {
  const Job job = *(const Job *)context;
  const int rows = gray_strip_rows(&job.labelling);
  for (int y = first * rows; y < end * rows; y += rows)
    for (int x = 0; x < job.labelling.row_words; x++) {
      const int count = gray_min(job.src->width - 32 * x, 32);
      const GrayRowWords strip = {
          y * job.labelling.row_words + x, bits_of(row_of(job.src, y) + 32 * x, count),
          rows == 2 && y + 1 < job.src->height ? bits_of(row_of(job.src, y + 1) + 32 * x, count)
                                               : 0};
      uint32_t marks = gray_plant(&job.labelling, strip);
      gray_store_strip(&job.labelling, y, strip, marks);
      for (; marks; marks &= marks - 1)
        job.labelling.areas[gray_first_marked(&job.labelling, strip.word, marks)] = 0;
    }
}

static void link_band(const void *context, int first, int end, void *scratch) {
  link_strips(((const Job *)context)->labelling, first, end);
}

SPECIALISED void hand_in(const Job *job, const Cached *cached, bool listing) {
  const GrayLabelling *labelling = &job->labelling;
  if (cached->part.area == 0)
    return;
  if (!listing) {
    __atomic_fetch_add(&labelling->areas[cached->root], cached->part.area, __ATOMIC_RELAXED);
  } else {
    const uint32_t place = gray_place(labelling, labelling->census->cut, cached->root);
    pthread_mutex_lock(job->lock);
    gray_region_add(&gray_regions_of(labelling->list)[place], &cached->part);
    pthread_mutex_unlock(job->lock);
  }
}

/* Measures the listed regions, or else the area of every region. */
SPECIALISED void measure(const Job *shared, int first, int end, void *scratch, bool listing) {
  const Job job = *shared;
  const GrayCut cut = job.labelling.census->cut;
  const int rows = gray_strip_rows(&job.labelling);
  Cached *cache = memset(scratch, 0, CACHED_REGIONS * sizeof(Cached));
  for (int y = first * rows; y < end * rows; y += rows)
    for (int x = 0; x < job.labelling.row_words; x++)
      for (GrayRowWords strip = gray_strip(&job.labelling, x, y); strip.upper | strip.lower;) {
        int node = 0;
        const GrayRowWords pixels = gray_take_run(&job.labelling, &strip, &node);
        const int root = gray_root(job.labelling.parents, node);
        if (listing && gray_place(&job.labelling, cut, root) == GRAY_UNLISTED)
          continue;
        Cached *cached = &cache[(uint32_t)root * 2654435761U / (UINT32_MAX / CACHED_REGIONS + 1)];
        if (cached->root != root) {
          hand_in(&job, cached, listing);
          *cached = (Cached){root};
        }
        const GrayRegion run = gray_run_region(x, y, pixels);
        if (listing)
          gray_region_add(&cached->part, &run);
        else
          cached->part.area += run.area;
      }
  for (int i = 0; i < CACHED_REGIONS; i++)
    hand_in(&job, &cache[i], listing);
}

static void area_band(const void *context, int first, int end, void *scratch) {
  measure(context, first, end, scratch, false);
}

static void list_band(const void *context, int first, int end, void *scratch) {
  measure(context, first, end, scratch, true);
}

static int first_word(const GrayLabelling *job, int group) {
  return gray_min(group * GRAY_GROUP_WORDS, gray_words(job));
}

static void census_band(const void *context, int first, int end, void *scratch) {
  const GrayLabelling job = ((const Job *)context)->labelling;
  uint32_t small[GRAY_LARGE_AREA] = {};
  for (int word = first_word(&job, first); word < first_word(&job, end); word++)
    gray_take_census(&job, word, small);
  for (int area = 0; area < GRAY_LARGE_AREA; area++)
    if (small[area])
      __atomic_fetch_add(&job.census->small[area], small[area], __ATOMIC_RELAXED);
}

static uint32_t count_of(const GrayCensus *census) {
  uint32_t count = census->large;
  for (int area = 0; area < GRAY_LARGE_AREA; area++)
    count += census->small[area];
  return count;
}

static void rank_band(const void *context, int first, int end, void *scratch) {
  const GrayLabelling job = ((const Job *)context)->labelling;
  const GrayCut cut = job.census->cut;
  for (int group = first; group < end; group++) {
    uint32_t rank = 0;
    for (int word = first_word(&job, group); word < first_word(&job, group + 1); word++)
      rank = gray_rank(&job, word, cut, rank, true);
    job.tallies[group] = gray_tally_of(rank);
  }
}

static void scan_tallies(const GrayLabelling *job) {
  GrayTally before = {};
  for (int group = 0; group < gray_groups(job); group++) {
    const GrayTally own = job->tallies[group];
    job->tallies[group] = before;
    before = (GrayTally){before.larger + own.larger, before.tied + own.tied};
  }
}

/* Does nothing once the runner has failed. */
static void run_step(GrayRunner *runner, const Job *job, GrayBand step, int items) {
  gray_run_bands(runner,
                 &(GrayBands){.run = step,
                              .context = job,
                              .items = items,
                              .cost = 2 * (size_t)job->src->width * (size_t)job->src->height,
                              .scratch_bytes = CACHED_REGIONS * sizeof(Cached),
                              .least_items = 16});
}

void GRAY_VARIANT(label_regions)(GrayRunner *runner, const GrayPlane *src,
                                 const GrayLabelling *labelling) {
  const Job job = {src, *labelling};
  *labelling->census = (GrayCensus){};
  run_step(runner, &job, plant_band, gray_strips(labelling));
  run_step(runner, &job, link_band, gray_strips(labelling));
  run_step(runner, &job, area_band, gray_strips(labelling));
}

static void rank(GrayRunner *runner, const Job *job) {
  const GrayLabelling *labelling = &job->labelling;
  run_step(runner, job, census_band, gray_groups(labelling));
  gray_choose_cut(labelling, count_of(labelling->census), 0, 1);
  run_step(runner, job, rank_band, gray_groups(labelling));
  scan_tallies(labelling);
}

void GRAY_VARIANT(regions)(GrayRunner *runner, const GrayPlane *src,
                           const GrayLabelling *labelling) {
  pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  const Job job = {src, *labelling, &lock};
  GRAY_VARIANT(label_regions)(runner, src, labelling);
  rank(runner, &job);
  if (runner->error.kind)
    return;
  memset(gray_regions_of(labelling->list), 0, labelling->list->listed * sizeof(GrayRegion));
  run_step(runner, &job, list_band, gray_strips(labelling));
  if (gray_runner_is_interrupted(runner))
    *labelling->list = (GrayRegionList){}; /* the table is unfinished */
}

/* Each group takes as many places as it has candidates. */
static void candidates_band(const void *context, int first, int end, void *scratch) {
  const GrayLabelling job = ((const Job *)context)->labelling;
  for (int group = first; group < end; group++) {
    uint32_t count = 0;
    for (int word = first_word(&job, group); word < first_word(&job, group + 1); word++)
      count = gray_rank(&job, word, (GrayCut){}, count, false);
    uint32_t place = __atomic_fetch_add(&job.census->candidates, count, __ATOMIC_RELAXED);
    for (int word = first_word(&job, group); word < first_word(&job, group + 1); word++)
      place = gray_rank(&job, word, (GrayCut){}, place, true);
  }
}

static bool has_stopped(const GrayRunner *runner) {
  return runner->error.kind || gray_runner_is_interrupted(runner);
}

void GRAY_VARIANT(survey_regions)(GrayRunner *runner, const GrayPlane *levels,
                                  const GrayLabelling *labelling, const GraySurvey *survey) {
  if (has_stopped(runner))
    return;
  const Job job = {levels, *labelling};
  if (survey->regions == GRAY_SURVEY_LISTED)
    rank(runner, &job);
  else if (survey->regions == GRAY_SURVEY_OPEN)
    for (int pair = 0; pair < 2 * survey->pairs; pair++)
      gray_claim_open(labelling, survey, pair);
  else if (survey->first == 0)
    run_step(runner, &job, candidates_band, gray_groups(labelling));
  if (gray_survey_rows(survey) == 0)
    return;
  if (survey->first == 0)
    gray_clear_survey(survey, 0, 1);
  pthread_mutex_t locks[TABLE_LOCKS];
  for (int i = 0; i < TABLE_LOCKS; i++)
    locks[i] = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  gray_run_bands(runner, &(GrayBands){.run = survey_band,
                                      .context = &(Surveying){*levels, *labelling, *survey, locks},
                                      .items = gray_strips(labelling),
                                      .cost = 4 * (size_t)levels->width * (size_t)levels->height,
                                      .scratch_bytes = sizeof(SumCache),
                                      .least_items = 16});
}

void GRAY_VARIANT(send_regions)(GrayRunner *runner, const GrayLabelling *labelling,
                                const GraySurvey *survey, const GraySurveyReport *report) {
  if (has_stopped(runner))
    *report->list = (GrayRegionList){}; /* the table is unfinished */
  else
    gray_send_survey(labelling, survey, report, 0, 1);
}
