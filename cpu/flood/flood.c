/* Domes and splits, by the steps of ops/flood/basins.h. */
#include "cpu/flood/survey.h"
#include "cpu/runtime/bands.h"
#include "ops/flood/kernels.h"
#include "ops/mask/distance.h"

/* In bytes copied: a step for a pixel, one for a basin, and the survey of a group's edges. */
enum { PIXEL_COST = 24, BASIN_COST = 64, GROUP_COST = 1024 };

static void run_rows(GrayRunner *runner, const Job *job, GrayBand step, size_t scratch_bytes) {
  const size_t pixels = (size_t)job->flood.width * (size_t)job->flood.height;
  gray_run_bands(
      runner, &(GrayBands){step, job, job->flood.height, PIXEL_COST * pixels, scratch_bytes, 16});
}

static void run_basins(GrayRunner *runner, const Job *job, GrayBand step) {
  const int basins = job->flood.counts->basins + 1;
  gray_run_bands(runner, &(GrayBands){step, job, basins, BASIN_COST * (size_t)basins, 0, 1024});
}

static void run_survey(GrayRunner *runner, const Job *job) {
  const GrayFlood *flood = &job->flood;
  const size_t cost = (size_t)flood->width * (size_t)flood->height +
                      GROUP_COST * (size_t)(flood->counts->basins >> job->round);
  gray_run_bands(runner, &(GrayBands){survey, job, flood->height, cost,
                                      sizeof(Contact) << contact_bits(flood), 16});
}

/* Rows with a margin of the given bytes, a row high and at least a pixel wide. */
static void *surrounded(GrayRunner *runner, const GrayFlood *flood, int byte) {
  const size_t row = 4 * (size_t)flood->pitch, before = row + GRAY_ROW_ALIGNMENT;
  char *memory = gray_scratch(runner, before + row * (size_t)(flood->height + 1));
  if (!memory)
    return NULL;
  memset(memory, byte, before);
  char *at = memory + before;
  for (int y = 0; y < flood->height; y++, at += row)
    memset(at + 4 * (size_t)flood->width, byte, row - 4 * (size_t)flood->width);
  memset(at, byte, row);
  return memory + before;
}

static bool reserve(GrayRunner *runner, Job *job, bool is_split) {
  GrayFlood *flood = &job->flood;
  flood->width = job->src->width;
  flood->height = job->src->height;
  flood->pitch = (int)gray_round_up((size_t)flood->width + 1, WORD_PIXELS);
  job->levels = surrounded(runner, flood, 0);
  flood->labels = surrounded(runner, flood, GRAY_GROUND);
  const size_t edge_bytes = (size_t)flood->pitch / 2 * (size_t)flood->height;
  job->edges = gray_scratch(runner, edge_bytes + gray_flood_lay_out(flood, is_split, NULL));
  if (!job->levels || !flood->labels || !job->edges)
    return false;
  gray_flood_lay_out(flood, is_split, (char *)job->edges + edge_bytes);
  *flood->counts = (GrayFloodCounts){};
  return true;
}

static void widen(const void *context, int first, int end, void *) {
  const Job *job = context;
  const int width = job->flood.width, turn = turn_of(job->src);
  for (int y = first; y < end; y++) {
    const loose_pixel *restrict from = row_of(job->src, y);
    uint32_t *restrict to = job->levels + (ptrdiff_t)y * job->flood.pitch;
    for (int x = 0; x < width; x++)
      to[x] = turned(from[x], turn);
  }
}

static void rank(const void *context, int first, int end, void *) {
  const Job *job = context;
  const int width = job->flood.width, pitch = job->flood.pitch;
  for (int y = first; y < end; y++) {
    const uint32_t *levels = job->levels + (ptrdiff_t)y * pitch;
    uint32_t *ranks = job->flood.ranks + (ptrdiff_t)y * pitch;
    INDEPENDENT
    for (int x = 0; x < width; x++) {
      uint32_t around[GRAY_WAYS];
      look_around(levels + x, pitch, around);
      ranks[x] = gray_first_rank(levels[x], around);
    }
  }
}

static void walk(const void *context, int first, int end, void *) {
  const GrayFlood flood = ((const Job *)context)->flood;
  for (int y = first; y < end; y++)
    for (int x = 0; x < flood.width; x++)
      gray_walk_from(&flood, y * flood.pitch + x);
}

/* Points a row's pixels uphill, and its peaks at themselves. Returns the number of peaks. */
SPECIALISED int point_uphill(const Job *job, int start, bool is_ranked) {
  const int end = start + job->flood.width, pitch = job->flood.pitch;
  const uint32_t *levels = job->levels, *ranks = job->flood.ranks;
  int *labels = job->flood.labels, peaks = 0;
  INDEPENDENT
  for (int at = start; at < end; at++) {
    uint32_t around[GRAY_WAYS], closeness[GRAY_WAYS];
    look_around(levels + at, pitch, around);
    UNROLLED(8)
    for (int way = 0; way < GRAY_WAYS; way++)
      closeness[way] = is_ranked ? gray_closeness(ranks[at + gray_way_offset(way, pitch)]) : 0;
    const int way =
        gray_climb(levels[at], around, is_ranked ? gray_closeness(ranks[at]) : 0, closeness);
    const int label = (at + gray_way_offset(way, pitch)) | (levels[at] ? 0 : GRAY_GROUND);
    labels[at] = label;
    peaks += label == at;
  }
  return peaks;
}

/* A pixel that points back within the band takes that pixel's label at once. `settle` runs the
 * other way, so between them most paths take no loop. `scratch` has room for a row's peaks. */
static void climb(const void *context, int first, int end, void *scratch) {
  const Job *job = context;
  const GrayFlood flood = job->flood;
  const int top = first * flood.pitch;
  int *peaks = scratch;
  for (int start = top; start < end * flood.pitch; start += flood.pitch) {
    const int count =
        flood.ranks ? point_uphill(job, start, true) : point_uphill(job, start, false);
    const int basin = 1 + __atomic_fetch_add(&flood.counts->basins, count, __ATOMIC_RELAXED);
    for (int at = start, found = 0; found < count; at++) {
      peaks[found] = at;
      found += flood.labels[at] == at;
    }
    for (int i = 0; i < count; i++) {
      flood.labels[peaks[i]] = ~(basin + i);
      flood.peaks[basin + i] = gray_peak_key(job->levels[peaks[i]], peaks[i]);
    }
    for (int at = start; at < start + flood.width; at++) {
      const int label = flood.labels[at];
      flood.labels[at] = flood.labels[(unsigned)(label - top) < (unsigned)(at - top) ? label : at];
    }
  }
}

static int follow(int *labels, int at) {
  int label = at;
  while (label >= 0)
    label = read_link(labels + label);
  while (at >= 0) {
    const int next = read_link(labels + at);
    write_link(labels + at, label);
    at = next;
  }
  return label;
}

static void settle(const void *context, int first, int end, void *) {
  const GrayFlood flood = ((const Job *)context)->flood;
  for (int at = end * flood.pitch - 1; at >= first * flood.pitch; at--) {
    const int label = read_link(flood.labels + at);
    const int next = read_link(flood.labels + (label + ((at - label) & label >> 31)));
    write_link(flood.labels + at, next < 0 ? next : follow(flood.labels, label));
  }
}

static void plant(const void *context, int first, int end, void *) {
  const GrayFlood flood = ((const Job *)context)->flood;
  for (int basin = first; basin < end; basin++)
    gray_plant_basin(&flood, basin);
}

static void aim(const void *context, int first, int end, void *) {
  const Job *job = context;
  const GrayFlood flood = job->flood;
  bool has_open = false;
  for (int basin = first; basin < end; basin++)
    has_open |= gray_aim(&flood, basin);
  if (has_open)
    write_link(&flood.counts->has_open[job->round + 1], 1);
}

static void join(const void *context, int first, int end, void *) {
  const GrayFlood flood = ((const Job *)context)->flood;
  for (int basin = first; basin < end; basin++)
    gray_join(&flood, basin);
}

static void flood_levels(GrayRunner *runner, Job *job) {
  const GrayFlood *flood = &job->flood;
  run_rows(runner, job, climb, sizeof(int) * (size_t)flood->width);
  run_rows(runner, job, settle, 0);
  run_basins(runner, job, plant);
  run_rows(runner, job, mark_edges, (size_t)flood->pitch);
  for (; flood->counts->has_open[job->round]; job->round++) {
    run_survey(runner, job);
    run_basins(runner, job, aim);
    run_basins(runner, job, join);
  }
}

static void store_domes(const void *context, int first, int end, void *) {
  const Job *job = context;
  const GrayFlood flood = job->flood;
  const uint32_t *levels = job->levels;
  const int turn = turn_of(job->dst);
  for (int y = first; y < end; y++) {
    loose_pixel *to = row_of(job->dst, y);
    for (int x = 0, at = y * flood.pitch; x < flood.width; x++, at++)
      to[x] = turned(gray_dome(&flood, at, levels[at]), turn);
  }
}

/* `scratch` has a byte a pixel, for those that touch another basin. */
static void store_split(const void *context, int first, int end, void *scratch) {
  const Job *job = context;
  const GrayFlood flood = job->flood;
  const pixel white = gray_reorder((pixel)job->white, job->dst->swapped);
  uint8_t *touches = scratch;
  for (int y = first; y < end; y++) {
    const int *labels = flood.labels + (ptrdiff_t)y * flood.pitch;
    loose_pixel *to = row_of(job->dst, y);
    INDEPENDENT
    for (int x = 0; x < flood.width; x++) {
      int others = 0;
      UNROLLED(8)
      for (int way = 0; way < GRAY_WAYS; way++) {
        const int other = labels[x + gray_way_offset(way, flood.pitch)];
        others |= (other != labels[x]) & (other != GRAY_GROUND);
      }
      touches[x] = (uint8_t)(others & (labels[x] != GRAY_GROUND));
      to[x] = labels[x] == GRAY_GROUND ? 0 : white;
    }
    for (int x = 0; x < flood.width; x++)
      for (int way = 0; touches[x] && way < GRAY_WAYS; way++)
        if (gray_gives_way(&flood, labels[x], labels[x + gray_way_offset(way, flood.pitch)]))
          to[x] = 0;
  }
}

void GRAY_VARIANT(domes)(GrayRunner *runner, const GrayPlane *src, const GrayPlane *dst,
                         int height) {
  Job job = {.flood.drop = height, .src = src, .dst = dst};
  if (!reserve(runner, &job, false))
    return;
  run_rows(runner, &job, widen, 0);
  flood_levels(runner, &job);
  run_rows(runner, &job, store_domes, 0);
}

void GRAY_VARIANT(split)(GrayRunner *runner, const GrayPlane *src, const GrayPlane *dst,
                         float prominence, int white) {
  Job job = {.flood.prominence = prominence, .src = src, .dst = dst, .white = white};
  if (!reserve(runner, &job, true))
    return;
  const GrayPlane squares =
      gray_plane(job.levels, 4 * (ptrdiff_t)job.flood.pitch, src->width, src->height, GRAY_F32);
  gray_squared_distance(runner, src, &squares);
  run_rows(runner, &job, rank, 0);
  run_rows(runner, &job, walk, 0);
  flood_levels(runner, &job);
  run_rows(runner, &job, store_split, (size_t)src->width);
}
