/* What the frame's edge reaches, by a flood fill that takes 64 pixels at a step. Labelling would
 * also pay for every region that it does not reach.
 *
 * Threads first flood slabs of rows, each by itself. One thread then carries the flood over the
 * seams, which in most masks leaves it little to do. */
#include "cpu/fused/packing.h"
#include "cpu/regions/steps.h"
#include "cpu/runtime/bands.h"
#include "ops/mask/kernels.h"

enum { SLAB_ROWS = 128, STEPS_BETWEEN_CHECKS = 1 << 16 };

/* Bit i of a word is column i. Each row has an empty word at both ends, so that no flood looks
 * into another slab. */
typedef struct {
  const GrayRunner *runner;
  const GrayPlane *src, *dst;
  GrayEdgeFlood border;
  int pitch;
  uint64_t *open;  /* where a path may go */
  uint64_t *dry;   /* those of them that are not yet reached */
  uint64_t *fresh; /* those of the dry ones that a neighbour has just reached */
  int *queues;     /* a slab uses the places of its own words */
} Job;

/* A flood within words first..end-1. Its queue is a ring of the words that have fresh pixels. */
typedef struct {
  uint64_t *dry, *fresh;
  int *queue;
  int first, end, head, tail;
} Flood;

static int first_word(const Job *job, int y) {
  return y * job->pitch + 1;
}

static Flood flood_of(const Job *job, int top, int bottom) {
  const int first = top * job->pitch;
  return (Flood){job->dry, job->fresh, job->queues, first, bottom * job->pitch, first, first};
}

/* The runs of `bits` that hold a seed. A carry takes each seed to the end of its run, and doubling
 * steps take that to the start. */
SPECIALISED uint64_t seeded_runs(uint64_t bits, uint64_t seeds) {
  uint64_t runs = (((bits + seeds) ^ bits) & bits) | seeds;
  if (!(runs >> 1 & bits & ~runs))
    return runs;
  UNROLLED(6)
  for (int step = 1; step < 64; step *= 2) {
    runs |= runs >> step & bits;
    bits &= bits >> step;
  }
  return runs;
}

/* The ring never fills, since the empty words never enter it. */
SPECIALISED void freshen(Flood *flood, int word, uint64_t pixels) {
  flood->queue[flood->tail] = word;
  flood->tail += !flood->fresh[word];
  flood->tail = flood->tail == flood->end ? flood->first : flood->tail;
  flood->fresh[word] |= pixels;
}

SPECIALISED void reach(Flood *flood, int word, uint64_t pixels) {
  pixels &= flood->dry[word];
  if (pixels)
    freshen(flood, word, pixels);
}

SPECIALISED void reach_sides(Flood *flood, int word, uint64_t pixels) {
  if (pixels & 1)
    reach(flood, word - 1, UINT64_C(1) << 63);
  if (pixels >> 63)
    reach(flood, word + 1, 1);
}

SPECIALISED void reach_row(Flood *flood, int word, uint64_t pixels, bool diagonal) {
  reach(flood, word, diagonal ? pixels | pixels << 1 | pixels >> 1 : pixels);
  if (diagonal)
    reach_sides(flood, word, pixels);
}

SPECIALISED void spread_by(const Job *job, Flood flood, bool diagonal) {
  const int pitch = job->pitch;
  for (unsigned steps = 1; flood.head != flood.tail; steps++) {
    const int word = flood.queue[flood.head];
    flood.head = flood.head + 1 == flood.end ? flood.first : flood.head + 1;
    const uint64_t pixels = seeded_runs(flood.dry[word], flood.fresh[word]);
    flood.dry[word] ^= pixels;
    flood.fresh[word] = 0;
    reach_sides(&flood, word, pixels);
    if (word - pitch >= flood.first)
      reach_row(&flood, word - pitch, pixels, diagonal);
    if (word + pitch < flood.end)
      reach_row(&flood, word + pitch, pixels, diagonal);
    if (steps % STEPS_BETWEEN_CHECKS == 0 && gray_runner_is_interrupted(job->runner))
      return;
  }
}

static void spread(const Job *job, Flood flood) {
  if (job->border.diagonal)
    spread_by(job, flood, true);
  else
    spread_by(job, flood, false);
}

static void pack_row(const Job *job, int y) {
  const int width = job->src->width;
  const uint64_t flip = job->border.fills ? UINT64_MAX : 0;
  const loose_pixel *from = row_of(job->src, y);
  uint64_t *restrict to = job->open + first_word(job, y);
  to[-1] = 0;
  for (int x = 0; x < width / 64; x++, from += 64)
    *to++ = (bits_of(from, 32) | (uint64_t)bits_of(from + 32, 32) << 32) ^ flip;
  const int rest = width % 64;
  if (rest) {
    const uint64_t upper = rest > 32 ? bits_of(from + 32, rest - 32) : 0;
    *to++ = ((bits_of(from, gray_min(rest, 32)) | upper << 32) ^ flip) & UINT64_MAX >> (64 - rest);
  }
  *to = 0;
}

static void flood_slab(const Job *job, int top, int bottom) {
  Flood flood = flood_of(job, top, bottom);
  const size_t bytes = (size_t)(flood.end - flood.first) * sizeof(uint64_t);
  const int last = job->src->width - 1;
  memcpy(job->dry + flood.first, job->open + flood.first, bytes);
  memset(job->fresh + flood.first, 0, bytes);
  for (int y = top; y < bottom; y++) {
    const int word = first_word(job, y);
    reach(&flood, word, 1);
    reach(&flood, word + last / 64, UINT64_C(1) << last % 64);
    for (int x = 0; (y == 0 || y == job->src->height - 1) && x <= last / 64; x++)
      reach(&flood, word + x, UINT64_MAX);
  }
  spread(job, flood);
}

static void slabs_band(const void *context, int first, int end, void *scratch) {
  const Job *job = context;
  for (int top = first * SLAB_ROWS; top < end * SLAB_ROWS; top += SLAB_ROWS) {
    const int bottom = gray_min(top + SLAB_ROWS, job->src->height);
    for (int y = top; y < bottom; y++)
      pack_row(job, y);
    flood_slab(job, top, bottom);
  }
}

static void cross_seams(const Job *job) {
  Flood flood = flood_of(job, 0, job->src->height);
  const int pitch = job->pitch;
  for (int y = SLAB_ROWS; y < job->src->height; y += SLAB_ROWS)
    for (int word = first_word(job, y); word < first_word(job, y + 1) - 2; word++) {
      const int above = word - pitch;
      reach_row(&flood, word, job->open[above] ^ job->dry[above], job->border.diagonal);
      reach_row(&flood, above, job->open[word] ^ job->dry[word], job->border.diagonal);
    }
  spread(job, flood);
}

static void paint_band(const void *context, int first, int end, void *scratch) {
  const Job job = *(const Job *)context;
  const uint64_t others = job.border.fills ? UINT64_MAX : 0;
  uint32_t *restrict words = scratch;
  for (int y = first; y < end; y++) {
    const ptrdiff_t start = first_word(&job, y);
    for (ptrdiff_t x = 0; x < job.pitch - 2; x++) {
      const uint64_t white = job.dry[start + x] | (~job.open[start + x] & others);
      words[2 * x] = (uint32_t)white;
      words[2 * x + 1] = (uint32_t)(white >> 32);
    }
    unpack_row(job.dst, y, words, job.border.white);
  }
}

void GRAY_VARIANT(border)(GrayRunner *runner, const GrayPlane *src, const GrayPlane *dst,
                          GrayEdgeFlood border) {
  Job job = {runner, src, dst, border, gray_div_up(src->width, 64) + 2};
  const size_t words = (size_t)job.pitch * (size_t)src->height;
  job.open = gray_scratch(runner, words * (3 * sizeof(uint64_t) + sizeof(int)));
  if (!job.open)
    return;
  job.dry = job.open + words;
  job.fresh = job.dry + words;
  job.queues = (int *)(job.fresh + words);
  const int slabs = gray_div_up(src->height, SLAB_ROWS);
  gray_run_bands(runner, &(GrayBands){slabs_band, &job, slabs, 4 * gray_plane_bytes(src), 1, 1});
  if (runner->error.kind || gray_runner_is_interrupted(runner))
    return;
  cross_seams(&job);
  gray_run_bands(runner, &(GrayBands){paint_band, &job, src->height, gray_plane_bytes(dst),
                                      (size_t)job.pitch * sizeof(uint64_t), 8});
}
