#include "ops/regions/selection.h"

#include "ops/kernels.h"

#include <glib.h>

/* Sums for every region that a frame can have would take 60 bytes a pixel. So candidates are
 * surveyed in turns, and all but the first turn find nothing to do on almost any frame. */
enum { TABLE_BYTES_A_PIXEL = 8, SPARE_TABLE_BYTES = 4 << 20 };

static uint32_t pairs_of(const GraySearch *search) {
  return (uint32_t)gray_div_up(search->selection.frame.width, 2);
}

static uint32_t pixels_of(const GraySearch *search) {
  return (uint32_t)(search->selection.frame.width * search->selection.frame.height);
}

static uint32_t most_regions(const GraySearch *search) {
  const uint32_t rows = (uint32_t)gray_div_up(search->selection.frame.height, 2);
  const uint32_t dots =
      search->labelling.diagonal ? pairs_of(search) * rows : (pixels_of(search) + 1) / 2;
  return MIN(dots, pixels_of(search) / search->labelling.least_area);
}

static uint32_t most_listed(const GraySearch *search) {
  return MIN(search->labelling.most_listed, most_regions(search));
}

static uint32_t most_open(const GraySearch *search) {
  return search->leaves_open ? 2 * pairs_of(search) : 0;
}

static uint32_t most_candidates(const GraySearch *search) {
  const size_t bytes = (size_t)TABLE_BYTES_A_PIXEL * pixels_of(search) + SPARE_TABLE_BYTES;
  return search->selection.condition.count
             ? MIN(most_regions(search), (uint32_t)(bytes / sizeof(GrayRegionSums)))
             : 0;
}

/* Contacts cannot cross, so they are the edges of a planar graph: three a region at most. */
static uint32_t most_contacts(const GraySearch *search) {
  return !search->labelling.diagonal && search->measures & GRAY_SHAPE ? 3 * most_open(search) : 0;
}

/* Deals out a block of memory. Without one, it only finds the size. */
typedef struct {
  char *block;
  size_t used;
} Dealer;

static void *deal(Dealer *dealer, size_t count, size_t size) {
  const size_t start = dealer->used;
  dealer->used += gray_round_up(count * size, GRAY_ROW_ALIGNMENT);
  return dealer->block ? dealer->block + start : NULL;
}

static size_t lay_out_report(const GraySearch *search, Dealer dealer, GraySearchReport *report) {
  report->listed = (GraySurveyReport){.list = deal(&dealer, 1, sizeof(GrayRegionList))};
  report->listed.sums = deal(&dealer, most_listed(search), sizeof(GrayRegionSums));
  report->open.list = deal(&dealer, 1, sizeof(GrayRegionList));
  report->open.sums = deal(&dealer, most_open(search), sizeof(GrayRegionSums));
  report->open.edges = deal(&dealer, most_open(search), sizeof(uint32_t));
  report->open.contact_count = deal(&dealer, 1, sizeof(uint32_t));
  report->open.contacts = deal(&dealer, most_contacts(search), sizeof(GrayContact));
  return dealer.used;
}

/* The surveys take turns with one table. */
static size_t lay_out_scratch(const GraySearch *search, Dealer dealer, GrayLabelling *job,
                              GraySurvey *survey) {
  const uint32_t contacts = most_contacts(search);
  const uint32_t rows = MAX(most_listed(search), MAX(most_open(search), most_candidates(search)));
  job->list = deal(&dealer, 1, sizeof(GrayRegionList));
  job->ranks = deal(&dealer, 16 * (size_t)gray_words(job), sizeof(uint32_t));
  survey->table = deal(&dealer, rows, sizeof(GrayRegionSums));
  survey->contact_slots = contacts ? 1U << g_bit_storage(contacts + contacts / 4) : 0;
  survey->contacts = deal(&dealer, survey->contact_slots, sizeof(GrayContact));
  survey->used_slots = deal(&dealer, contacts, sizeof(uint32_t));
  return dealer.used;
}

void gray_search_regions(GrayRunner *runner, const GrayPlane *src, const GrayPlane *levels,
                         const GrayPlane *dst, const GraySearch *search) {
  GrayLabelling job = search->labelling;
  GraySurvey open = {.regions = GRAY_SURVEY_OPEN,
                     .measures = search->measures,
                     .capacity = most_open(search),
                     .pairs = (int)pairs_of(search)};
  GraySearchReport report;
  gray_reserve_labelling(runner, src, &job);
  char *scratch = gray_scratch(runner, lay_out_scratch(search, (Dealer){}, &job, &open));
  char *sent = gray_report(runner, lay_out_report(search, (Dealer){}, &report));
  if (runner->error.kind)
    return;
  lay_out_scratch(search, (Dealer){scratch}, &job, &open);
  lay_out_report(search, (Dealer){sent}, &report);

  const GrayKernels *kernels = gray_kernels(runner, levels);
  gray_kernels(runner, src)->label_regions(runner, src, &job);
  if (search->leaves_open) {
    open.count = &job.census->open;
    kernels->survey_regions(runner, levels, &job, &open);
    kernels->send_regions(runner, &job, &open, &report.open);
  }
  for (GraySurvey turn = {.regions = GRAY_SURVEY_CANDIDATES,
                          .measures = gray_measures_behind(search->selection.condition.reads),
                          .count = &job.census->candidates,
                          .capacity = most_candidates(search),
                          .table = open.table};
       turn.capacity && turn.first < most_regions(search); turn.first += turn.capacity) {
    kernels->survey_regions(runner, levels, &job, &turn);
    kernels->judge_regions(runner, &job, &turn, &search->selection);
  }
  if (dst)
    gray_kernels(runner, src)->paint_regions(runner, src, dst, &job);
  const GraySurvey listed = {.regions = GRAY_SURVEY_LISTED,
                             .measures = search->measures,
                             .count = &job.list->listed,
                             .capacity = most_listed(search),
                             .table = open.table};
  kernels->survey_regions(runner, levels, &job, &listed);
  kernels->send_regions(runner, &job, &listed, &report.listed);
}

bool gray_search_report(GrayRunner *runner, const GraySearch *search, GraySearchReport *report) {
  const Dealer dealer = {(char *)gray_report_wait(runner)};
  lay_out_report(search, dealer, report);
  return dealer.block != NULL;
}
