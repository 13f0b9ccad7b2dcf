/* The steps of finding regions, each on one word of 32 pixels. Every word may take a step at the
 * same time, but all finish one step before the next starts.
 *
 * The nodes of a union-find forest are the runs of pixels within a word, numbered in reading order.
 * A tree's root is its lowest node, so the result does not depend on who linked first. Memory is
 * fixed by the frame's size, whatever it shows.
 *
 * The including file defines lowest_bit(), highest_bit(), and these on memory that is shared:
 * read_parent(), write_parent(), and swap_parent(), which compares and returns the old value. */
#pragma once

#include "ops/regions.h"

#define GRAY_UNLISTED UINT32_MAX

GRAY_KERNEL_INLINE uint32_t gray_run_starts(uint32_t bits) {
  return bits & ~(bits << 1);
}

/* Two runs of a word start at least two bits apart. */
GRAY_KERNEL_INLINE int gray_node(int word, int start) {
  return 16 * word + start / 2;
}

/* The node of the run that holds a bit. */
GRAY_KERNEL_INLINE int gray_node_at(int word, uint32_t bits, int bit) {
  return gray_node(word, highest_bit(gray_run_starts(bits) & (~0U >> (31 - bit))));
}

GRAY_KERNEL_INLINE void gray_plant(const GrayLabelling *job, int word, uint32_t bits) {
  job->bits[word] = bits;
  for (uint32_t starts = gray_run_starts(bits); starts; starts &= starts - 1) {
    const int node = gray_node(word, lowest_bit(starts));
    job->parents[node] = node;
    job->areas[node] = 0;
  }
}

/* It halves the path on the way. Only roots are ever linked, so that cannot undo a link. */
GRAY_KERNEL_INLINE int gray_root(int *parents, int node) {
  for (int parent = read_parent(parents + node); parent != node;) {
    const int further = read_parent(parents + parent);
    if (further == parent)
      return parent;
    write_parent(parents + node, further);
    node = further;
    parent = read_parent(parents + node);
  }
  return node;
}

GRAY_KERNEL_INLINE void gray_unite(int *parents, int a, int b) {
  for (;;) {
    a = gray_root(parents, a);
    b = gray_root(parents, b);
    const int later = gray_max(a, b);
    if (a == b || swap_parent(parents + later, later, gray_min(a, b)) == later)
      return;
  }
}

GRAY_KERNEL_INLINE void gray_link(const GrayLabelling *job, int x, int y) {
  const int word = y * job->row_words + x;
  const int over = word - job->row_words;
  const uint32_t bits = job->bits[word];
  if (!bits)
    return;
  const uint32_t left = x > 0 ? job->bits[word - 1] : 0;
  const uint32_t above = y > 0 ? job->bits[over] : 0;
  const uint32_t above_left = x > 0 && y > 0 ? job->bits[over - 1] : 0;
  const uint32_t above_right = x + 1 < job->row_words && y > 0 ? job->bits[over + 1] : 0;
  if (bits & left >> 31 & ~(above & above_left >> 31)) /* else the row above connects them */
    gray_unite(job->parents, gray_node(word, 0), gray_node_at(word - 1, left, 31));
  for (uint32_t starts = gray_run_starts(bits & above); starts; starts &= starts - 1)
    gray_unite(job->parents, gray_node_at(word, bits, lowest_bit(starts)),
               gray_node_at(over, above, lowest_bit(starts)));
  if (!job->diagonal)
    return;
  /* Corners matter only where neither pixel between the two is set. */
  const uint32_t leftward =
      bits & ~above & (above << 1 | above_left >> 31) & ~(bits << 1 | left >> 31);
  const uint32_t rightward = bits & ~above & (above >> 1 | above_right << 31) & ~(bits >> 1);
  for (uint32_t rest = leftward; rest; rest &= rest - 1) {
    const int bit = lowest_bit(rest);
    gray_unite(job->parents, gray_node(word, bit),
               bit ? gray_node_at(over, above, bit - 1) : gray_node_at(over - 1, above_left, 31));
  }
  for (uint32_t rest = rightward; rest; rest &= rest - 1) {
    const int bit = lowest_bit(rest);
    gray_unite(job->parents, gray_node_at(word, bits, bit),
               bit < 31 ? gray_node(over, bit + 1) : gray_node(over + 1, 0));
  }
}

/* Takes the first run off `bits`, and gives it as a region with its root. */
GRAY_KERNEL_INLINE GrayRegion gray_take_run(const GrayLabelling *job, int x, int y, uint32_t *bits,
                                            int *root) {
  const int start = lowest_bit(*bits);
  const uint32_t rest = *bits & (*bits + (1U << start));
  const uint32_t first = (uint32_t)(32 * x + start);
  const uint32_t last = (uint32_t)(32 * x + highest_bit(*bits ^ rest));
  const uint32_t area = last - first + 1;
  *root = gray_root(job->parents, gray_node(y * job->row_words + x, start));
  *bits = rest;
  GrayRegion run = {(first + last) * area / 2, (uint32_t)y * area,         area, last, (uint32_t)y,
                    GRAY_MAX_SIDE - first,     GRAY_MAX_SIDE - (uint32_t)y};
  return run;
}

GRAY_KERNEL_INLINE void gray_region_add(GrayRegion *to, const GrayRegion *part) {
  to->sum_x += part->sum_x;
  to->sum_y += part->sum_y;
  to->area += part->area;
  to->right = (uint32_t)gray_max((int)to->right, (int)part->right);
  to->bottom = (uint32_t)gray_max((int)to->bottom, (int)part->bottom);
  to->from_left = (uint32_t)gray_max((int)to->from_left, (int)part->from_left);
  to->from_top = (uint32_t)gray_max((int)to->from_top, (int)part->from_top);
}

/* Counts the word's roots whose regions are of a wanted area. Given the place of the first, it also
 * replaces each root's area with its place in the table. */
GRAY_KERNEL_INLINE uint32_t gray_tally(const GrayLabelling *job, int word, const uint32_t *place) {
  uint32_t count = 0;
  for (uint32_t starts = gray_run_starts(job->bits[word]); starts; starts &= starts - 1) {
    const int node = gray_node(word, lowest_bit(starts));
    if (job->parents[node] != node)
      continue;
    const bool wanted = job->areas[node] >= job->least_area && job->areas[node] <= job->most_area;
    if (place)
      job->areas[node] =
          wanted && *place + count < job->most_listed ? *place + count : GRAY_UNLISTED;
    if (place && job->areas[node] != GRAY_UNLISTED) {
      const GrayRegion empty = {0, 0, 0, 0, 0, 0, 0};
      job->table[*place + count] = empty;
    }
    count += wanted;
  }
  return count;
}
