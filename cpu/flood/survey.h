/* Finds each open group's pass. A pixel has four bits, for the edges that start at it and may yet
 * be a pass. Each round clears most of them, so all rounds together cost little more than the
 * first. */
#pragma once

#include "cpu/flood/steps.h"

enum { WORD_PIXELS = 16 };

static inline int way_of_bit(int bit) {
  return (bit & 2) << 1 | 2 | (bit & 1);
}

static inline void drop_edge(uint64_t *edges, uint64_t key) {
  const int start = gray_edge_start(key), way = gray_edge_way(key);
  edges[start / WORD_PIXELS] &= ~(1ULL << (start % WORD_PIXELS * 4 + (way >> 1 & 2) + (way & 1)));
}

static inline uint32_t lower(uint32_t a, uint32_t b) {
  return a < b ? a : b;
}

/* A diagonal is no pass if a way round the corner is as high. `scratch` has a byte a pixel. */
static void mark_edges(const void *context, int first, int end, void *scratch) {
  const Job *job = context;
  const int width = job->flood.width, pitch = job->flood.pitch;
  uint8_t *restrict marks = memset(scratch, 0, (size_t)pitch);
  for (int y = first; y < end; y++) {
    const uint32_t *levels = job->levels + (ptrdiff_t)y * pitch, *below = levels + pitch;
    const int *labels = job->flood.labels + (ptrdiff_t)y * pitch, *under = labels + pitch;
    INDEPENDENT
    for (int x = 0; x < width; x++) {
      const uint32_t west = levels[x - 1], east = levels[x + 1], south = below[x];
      const uint32_t left = lower(levels[x], below[x - 1]), right = lower(levels[x], below[x + 1]);
      const int own = labels[x];
      const int bits = ((east != 0) & (labels[x + 1] != own)) |
                       ((south != 0) & (under[x] != own)) << 1 |
                       ((left > west) & (left > south) & (under[x - 1] != own)) << 2 |
                       ((right > east) & (right > south) & (under[x + 1] != own)) << 3;
      marks[x] = (uint8_t)(own == GRAY_GROUND ? 0 : bits);
    }
    uint8_t *restrict pairs = (uint8_t *)job->edges + (ptrdiff_t)y * pitch / 2;
    for (ptrdiff_t i = 0; i < pitch / 2; i++) /* a word's bytes run from its lowest */
      pairs[i ^ (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 7 : 0)] =
          (uint8_t)(marks[2 * i] | marks[2 * i + 1] << 4);
  }
}

/* The highest edge seen lately between two groups. Any lower one between them can go for good. */
typedef struct {
  int lesser, greater;
  uint64_t key;
} Contact;

/* Enough for the contacts that a row or two can have. */
static inline int contact_bits(const GrayFlood *flood) {
  return gray_min(33 - __builtin_clz((unsigned)flood->width), 14);
}

static inline void offer(const GrayFlood *flood, const Contact *contact) {
  if (contact->lesser > 0)
    raise_key(flood->passes + contact->lesser, contact->key);
  if (contact->greater > 0)
    raise_key(flood->passes + contact->greater, contact->key);
}

static void survey(const void *context, int first, int end, void *scratch) {
  const Job *job = context;
  const GrayFlood flood = job->flood;
  const uint32_t *levels = job->levels;
  uint64_t *edges = job->edges;
  const int bits = contact_bits(&flood), row_words = flood.pitch / WORD_PIXELS;
  Contact *contacts = memset(scratch, 0, sizeof(Contact) << bits);
  int offsets[4];
  for (int bit = 0; bit < 4; bit++)
    offsets[bit] = gray_way_offset(way_of_bit(bit), flood.pitch);

  for (int word = first * row_words; word < end * row_words; word++) {
    /* First the edges that still leave an open group, with no branch for the processor to miss. */
    Contact found[64];
    int count = 0;
    uint64_t kept = 0;
    for (uint64_t rest = edges[word]; rest; rest &= rest - 1) {
      const int bit = __builtin_ctzll(rest);
      const int start = word * WORD_PIXELS + bit / 4, stop = start + offsets[bit % 4];
      const int a = gray_group_at(&flood, start), b = gray_group_at(&flood, stop);
      const bool leaves = (a != b) & ((a & b) >= 0);
      found[count] =
          (Contact){gray_max(gray_min(a, b), 0), gray_max(a, b),
                    gray_edge_key(lower(levels[start], levels[stop]), start, way_of_bit(bit))};
      count += leaves;
      kept |= (uint64_t)leaves << bit;
    }
    edges[word] = kept;
    for (const Contact *edge = found; edge < found + count; edge++) {
      const uint32_t hash = (uint32_t)edge->lesser * 0x9e3779b1 + (uint32_t)edge->greater;
      Contact *known = &contacts[hash * 0x85ebca6b >> (32 - bits)];
      if (known->lesser == edge->lesser && known->greater == edge->greater) {
        const uint64_t loser = known->key < edge->key ? known->key : edge->key;
        known->key ^= edge->key ^ loser;
        drop_edge(edges, loser);
      } else {
        offer(&flood, known);
        *known = *edge;
      }
    }
  }
  for (int i = 0; i < 1 << bits; i++)
    offer(&flood, &contacts[i]);
}
