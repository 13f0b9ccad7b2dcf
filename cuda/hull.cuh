/* The lower hull of a line (ops/hull.h), built in parallel. A thread finds the hull of a segment of
 * 32 samples and keeps it as one word of flags. Neighbouring hulls are then joined in pairs. */
#pragma once

#include "cuda/launch.cuh"

namespace {

constexpr int segment_length = 32;

struct Segment {
  uint32_t vertices;
  uint16_t before, after; /* the nearest segments that had vertices when this one last did */
};

/* A word is left out after each segment, so that threads start in different banks. */
__host__ __device__ inline int spaced(int position) { return position + position / segment_length; }

/* `Sample` has `value()`, its height in the bend's units. */
template <typename Sample> struct Hull {
  Sample *samples;
  Segment *segments;
  int length;
  GrayBend bend;

  __device__ Sample &at(int position) const { return samples[position + (position >> 5)]; }
  __device__ GrayVertex vertex(int position) const { return {position, at(position).value()}; }
  __device__ static int highest(int segment, uint32_t flags) { return segment * segment_length + 31 - __clz(flags); }
  __device__ static int lowest(int segment, uint32_t flags) { return segment * segment_length + __ffs(flags) - 1; }

  /* The last vertex at or before any position. */
  __device__ int floor(int position) const {
    int segment = position >> 5;
    uint32_t flags = segments[segment].vertices & (~0U >> (31 - (position & 31)));
    while (!flags) {
      segment = segments[segment].before;
      flags = segments[segment].vertices;
    }
    return highest(segment, flags);
  }

  /* The neighbours of a vertex that has them. */
  __device__ int previous(int position) const {
    const Segment own = segments[position >> 5];
    const uint32_t flags = own.vertices & ((1U << (position & 31)) - 1);
    return flags ? highest(position >> 5, flags) : highest(own.before, segments[own.before].vertices);
  }

  __device__ int next(int position) const {
    const Segment own = segments[position >> 5];
    const uint32_t flags = own.vertices & (~1U << (position & 31));
    return flags ? lowest(position >> 5, flags) : lowest(own.after, segments[own.after].vertices);
  }

  /* One loop that either drops or adds a vertex, so that the lanes of a warp stay together. */
  __device__ void scan(int segment) const {
    const Sample *own = &at(segment * segment_length);
    const int count = gray_min(length - segment * segment_length, segment_length);
    uint32_t flags = 1;
    GrayVertex a = {-1, 0}, b = {0, own[0].value()}, c = {1, own[1].value()};
    while (c.at < count) {
      const bool drop = (a.at >= 0) & gray_is_hidden(bend, a, b, c);
      flags ^= 1U << (drop ? b.at : c.at);
      const int fetch = drop ? 31 - __clz(flags & ~(1U << (a.at & 31))) : c.at + 1;
      const GrayVertex fetched = {fetch, own[gray_max(fetch, 0)].value()};
      const GrayVertex old_a = a;
      a = drop ? fetched : b;
      b = drop ? old_a : c;
      c = drop ? c : fetched;
    }
    segments[segment] = {flags, (uint16_t)(segment - 1), (uint16_t)(segment + 1)};
  }

  /* Whether vertex `v`, of the hull that ends at `limit`, is hidden once `far` is added beyond it. */
  template <bool Leftward> __device__ bool is_lost(int v, int limit, GrayVertex far) const {
    if (v == limit)
      return false;
    return Leftward ? gray_is_hidden(bend, vertex(previous(v)), vertex(v), far)
                    : gray_is_hidden(bend, far, vertex(v), vertex(next(v)));
  }

  /* Drops the vertices from `v` on that `far` hides, whole segments first. Returns the one left. */
  template <bool Leftward> __device__ int retreat(int v, int limit, GrayVertex far) const {
    if (!is_lost<Leftward>(v, limit, far))
      return v;
    for (;;) {
      const uint32_t flags = segments[v >> 5].vertices;
      const int deepest = Leftward ? lowest(v >> 5, flags) : highest(v >> 5, flags);
      if (!is_lost<Leftward>(deepest, limit, far))
        break;
      v = Leftward ? previous(deepest) : next(deepest);
      segments[deepest >> 5].vertices = 0;
    }
    /* The segment's deepest vertex stays, so bisect for the last that does. */
    const int segment = v >> 5;
    uint32_t kept = segments[segment].vertices;
    uint32_t undecided = kept ^ 1U << (Leftward ? __ffs(kept) - 1 : 31 - __clz(kept));
    while (undecided) {
      const int middle = (__ffs(undecided) - 1 + 31 - __clz(undecided)) / 2;
      const int bit = 31 - __clz(undecided & (~0U >> (31 - middle)));
      const uint32_t outward = Leftward ? ~0U << bit : ~0U >> (31 - bit);
      if (is_lost<Leftward>(segment * segment_length + bit, limit, far)) {
        kept &= ~outward;
        undecided &= ~outward;
      } else {
        undecided &= outward ^ 1U << bit;
      }
    }
    segments[segment].vertices = kept;
    return Leftward ? highest(segment, kept) : lowest(segment, kept);
  }

  /* Joins the hulls of segments first..middle-1 and middle..end-1. */
  __device__ void join(int first, int middle, int end) const {
    const int left_limit = first * segment_length, right_limit = gray_min(end * segment_length, length) - 1;
    int a = middle * segment_length - 1, b = a + 1;
    for (int old_b = -1; b != old_b;) {
      a = retreat<true>(a, left_limit, vertex(b));
      old_b = b;
      b = retreat<false>(b, right_limit, vertex(a));
    }
    segments[a >> 5].after = (uint16_t)(b >> 5);
    segments[b >> 5].before = (uint16_t)(a >> 5);
  }
};

} // namespace
