/* CLAHE. Loops that count or look up do nothing else, so that all the rest is vectorised. */
#include "cpu/runtime/bands.h"
#include "cpu/runtime/rows.h"
#include "ops/equalize/kernels.h"

enum { RUN = 512 }; /* pixels of a row that are worked on at once */
enum { MOST_ENTRIES = DEPTH == 8 ? 256 : GRAY_CLAHE_MOST_ENTRIES };

typedef struct {
  const GrayRunner *runner;
  const GrayPlane *src, *dst;
  GrayClahe rule;
  GrayClaheBinning binning;
} Job;

/* gray_clahe_bin for a run of a row, in lanes no wider than the pixels. */
SPECIALISED void find_steps(pixel *restrict found, const GrayPlane *src, int left, int y, int count,
                            const GraySteps *steps, bool windowed) {
  const loose_pixel *restrict row = row_of(src, y) + left;
  const pixel low = (pixel)steps->low;
  const pixel high = (pixel)steps->high;
  const int shift = DEPTH == 8 ? 0 : steps->shift & 15;
  const pixel first = (pixel)(low >> shift);
  const pixel spare = (pixel)steps->count; /* if that does not fit, no level is outside */
  const bool swapped = src->swapped;
  for (int x = 0; x < count; x++) {
    const pixel given = gray_reorder(row[x], swapped);
    pixel level = given < low ? low : given;
    level = level > high ? high : level;
    found[x] = windowed && level != given ? spare : (pixel)((pixel)(level >> shift) - first);
  }
}

/* Runs down a tile are too short for the processor to see what comes next. */
SPECIALISED void fetch_ahead(const GrayPlane *plane, int left, int y, int count) {
  const ptrdiff_t bytes = gray_pixel_bytes(plane);
  const char *row = gray_row(plane, gray_min(y + 4, plane->height - 1));
  for (ptrdiff_t at = left * bytes; at < (left + count) * bytes; at += 64)
    __builtin_prefetch(row + at);
}

/* A count has to wait for the last one of its bin, so neighbours use different copies. */
enum { COPIES = 4 };

typedef struct {
  uint32_t copies[COPIES][MOST_ENTRIES + 16];
  uint32_t sums[MOST_ENTRIES + 1];
  pixel bins[RUN];
} Counting;

static void count_tile(const Job *job, int tile, Counting *restrict room) {
  const GrayClahe *rule = &job->rule;
  const GrayPlane *src = job->src;
  const GraySteps *bins = &job->binning.bins;
  const int left = tile % rule->x.tiles * rule->x.side;
  const int top = tile / rule->x.tiles * rule->y.side;
  const int right = left + rule->x.side;
  const int edge = gray_clamp(src->width, left, right);
  for (int copy = 0; copy < COPIES; copy++)
    memset(room->copies[copy], 0, sizeof(uint32_t) * (size_t)(bins->count + 1));
  for (int row = top; row < top + rule->y.side && !gray_runner_is_interrupted(job->runner); row++) {
    const int y = gray_reflect(row, src->height);
    for (int start = left; start < edge; start += RUN) {
      const int count = gray_min(RUN, edge - start);
      fetch_ahead(src, start, y, count);
      find_steps(room->bins, src, start, y, count, bins, rule->window);
      int x = 0;
      for (; x + COPIES <= count; x += COPIES) {
        UNROLLED(4)
        for (int copy = 0; copy < COPIES; copy++)
          room->copies[copy][room->bins[x + copy]]++;
      }
      for (; x < count; x++)
        room->copies[0][room->bins[x]]++;
    }
    for (int x = edge; x < right; x++) {
      const pixel level = gray_reorder(row_of(src, y)[gray_reflect(x, src->width)], src->swapped);
      room->copies[0][gray_clahe_bin(bins, level, rule->window)]++;
    }
  }
}

static void tables_band(const void *context, int first, int end, void *scratch) {
  const Job job = *(const Job *)context;
  const GrayClaheBinning *binning = &job.binning;
  Counting *room = scratch;
  for (int tile = first; tile < end; tile++) {
    count_tile(context, tile, room);
    uint32_t kept = room->sums[0] = 0;
    for (int bin = 0; bin < binning->bins.count; bin++) {
      uint32_t count = 0;
      for (int copy = 0; copy < COPIES; copy++)
        count += room->copies[copy][bin];
      room->sums[bin + 1] = kept += gray_clahe_cut(&job.rule, binning, bin, count);
    }
    const GrayClaheSpread spread = gray_clahe_spread(&job.rule, binning, kept);
    uint16_t *table = job.rule.tables + (ptrdiff_t)tile * job.rule.pitch;
    for (int entry = 0; entry < binning->entries.count; entry++)
      table[entry] = gray_clahe_entry(&job.rule, binning, &spread, room->sums, entry);
  }
}

void GRAY_VARIANT(clahe_tables)(GrayRunner *runner, const GrayPlane *src, const GrayClahe *rule) {
  if (gray_runner_is_interrupted(runner)) /* then there may be no window */
    return;
  const Job job = {runner, src, NULL, *rule, gray_clahe_binning(rule)};
  const int tiles = rule->x.tiles * rule->y.tiles;
  const size_t cost = 6 * (size_t)src->width * (size_t)src->height +
                      40 * (size_t)tiles * (size_t)job.binning.entries.count;
  gray_run_bands(runner, &(GrayBands){tables_band, &job, tiles, cost, sizeof(Counting)});
}

/* A cell's four tables are interleaved, so that a pixel needs one look-up, or two for 16 bits. */
typedef struct {
  uint32_t upper[MOST_ENTRIES], lower[MOST_ENTRIES];
  uint32_t weights[RUN], found_upper[RUN], found_lower[RUN];
  pixel entries[RUN];
} Blending;

SPECIALISED void interleave_tables(const Job *job, int cell_x, int cell_y, bool bytes,
                                   Blending *restrict room) {
  const uint16_t *tables[4];
  for (int corner = 0; corner < 4; corner++)
    tables[corner] = gray_corner_table(&job->rule, cell_x, cell_y, corner);
  const int entries = job->binning.entries.count;
  for (int i = 0; i < entries; i++) {
    const uint32_t upper = tables[0][i] | (uint32_t)tables[1][i] << (bytes ? 8 : 16);
    const uint32_t lower = tables[2][i] | (uint32_t)tables[3][i] << (bytes ? 8 : 16);
    room->upper[i] = bytes ? upper | lower << 16 : upper;
    if (!bytes)
      room->lower[i] = lower;
  }
}

SPECIALISED void blend_run(const Job *job, int left, int y, int count, uint32_t down, bool bytes,
                           Blending *restrict room) {
  fetch_ahead(job->src, left, y, count);
  fetch_ahead(job->dst, left, y, count);
  find_steps(room->entries, job->src, left, y, count, &job->binning.entries, false);
  for (int x = 0; x < count; x++) {
    room->found_upper[x] = room->upper[room->entries[x]];
    if (!bytes)
      room->found_lower[x] = room->lower[room->entries[x]];
  }
  if (bytes) {
    uint8_t *restrict out = (uint8_t *)gray_row(job->dst, y) + left;
    for (int x = 0; x < count; x++)
      out[x] = (uint8_t)gray_blend_bytes(room->found_upper[x], room->weights[x], down);
    return;
  }
  loose_word *restrict out = (loose_word *)gray_row(job->dst, y) + left;
  const int turn = job->dst->swapped ? 8 : 0;
  for (int x = 0; x < count; x++) {
    const uint32_t level =
        gray_blend_words(room->found_upper[x], room->found_lower[x], room->weights[x], down);
    out[x] = (uint16_t)(level << turn | level >> turn);
  }
}

SPECIALISED void blend_cell(const Job *job, int cell_x, int cell_y, GrayBox box, bool bytes,
                            Blending *restrict room) {
  interleave_tables(job, cell_x, cell_y, bytes, room);
  for (int left = box.left; left < box.right; left += RUN) {
    const int count = gray_min(RUN, box.right - left);
    for (int x = 0; x < count; x++)
      room->weights[x] = gray_cell_weight(&job->rule.x, cell_x, left + x);
    for (int y = box.top; y < box.bottom; y++)
      blend_run(job, left, y, count, gray_cell_weight(&job->rule.y, cell_y, y), bytes, room);
  }
}

static void blend_band(const void *context, int first, int end, void *scratch) {
  const Job *job = context;
  const GrayClahe *rule = &job->rule;
  for (int cell_y = 0; cell_y <= rule->y.tiles; cell_y++)
    for (int cell_x = 0; cell_x <= rule->x.tiles; cell_x++) {
      const GrayBox box = {gray_cell_start(&rule->x, cell_x, job->src->width),
                           gray_max(gray_cell_start(&rule->y, cell_y, end), first),
                           gray_cell_start(&rule->x, cell_x + 1, job->src->width),
                           gray_cell_start(&rule->y, cell_y + 1, end)};
      if (box.left >= box.right || box.top >= box.bottom)
        continue;
      if (job->dst->type == GRAY_U8)
        blend_cell(job, cell_x, cell_y, box, true, scratch);
      else
        blend_cell(job, cell_x, cell_y, box, false, scratch);
    }
}

void GRAY_VARIANT(clahe_blend)(GrayRunner *runner, const GrayPlane *src, const GrayPlane *dst,
                               const GrayClahe *rule) {
  if (gray_runner_is_interrupted(runner))
    return;
  const Job job = {runner, src, dst, *rule, gray_clahe_binning(rule)};
  const size_t cost = 8 * (size_t)src->width * (size_t)src->height;
  gray_run_bands(runner, &(GrayBands){blend_band, &job, src->height, cost, sizeof(Blending), 16});
}
