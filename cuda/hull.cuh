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
__host__ __device__ inline int spaced(int position) {
  return position + position / segment_length;
}

/* `Sample` has `value()`, its height in the bend's units. */
template <typename Sample> struct Hull {
  Sample *samples;
  Segment *segments;
  int length;
  GrayBend bend;

  __device__ Sample &at(int position) const { return samples[position + (position >> 5)]; }
  __device__ GrayVertex vertex(int position) const { return {position, at(position).value()}; }
  __device__ static int highest(int segment, uint32_t flags) {
    return segment * segment_length + 31 - __clz(flags);
  }
  __device__ static int lowest(int segment, uint32_t flags) {
    return segment * segment_length + __ffs(flags) - 1;
  }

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
    return flags ? highest(position >> 5, flags)
                 : highest(own.before, segments[own.before].vertices);
  }

  __device__ int next(int position) const {
    const Segment own = segments[position >> 5];
    const uint32_t flags = own.vertices & (~1U << (position & 31));
    return flags ? lowest(position >> 5, flags) : lowest(own.after, segments[own.after].vertices);
  }

  /* Most samples lie above the parabola through the pair at some short distance on either side.
   * Testing for that needs no branch and no addressing, and leaves the scan little to do. */
  __device__ uint32_t sieve(const Sample *own, const GraySieve &limits) const {
    int values[segment_length];
#pragma unroll
    for (int i = 0; i < segment_length; i++)
      values[i] = own[i].value();
    uint32_t kept = ~0U;
#pragma unroll
    for (int i = 1; i < segment_length - 1; i++) {
      bool hidden = false;
#pragma unroll
      for (int d = 0; d < GRAY_SIEVE_STEPS - 1; d++) {
        const int distance = gray_sieve_distance(d);
        if (i >= distance && i + distance < segment_length)
          hidden |=
              gray_sieve_hides(&limits, d, values[i - distance], values[i], values[i + distance]);
      }
      if (hidden)
        kept &= ~(1U << i);
    }
    return kept;
  }

  /* One loop that either drops or adds a vertex, so that the lanes of a warp stay together. */
  __device__ void scan(int segment, const GraySieve &limits) const {
    const Sample *own = &at(segment * segment_length);
    const int count = length - segment * segment_length;
    uint32_t flags = count < segment_length ? (1U << count) - 1 : sieve(own, limits);
    uint32_t waiting = flags == ~0U ? 0 : flags & ~1U; /* with none hidden, the segment is convex */
    GrayVertex a = {-1, 0}, b = {0, own[0].value()}, c = {gray_max(__ffs(waiting) - 1, 0), 0};
    c.value = own[c.at].value();
    while (waiting) {
      const bool drop = (a.at >= 0) & gray_is_hidden_nearby(bend, a, b, c);
      flags ^= (uint32_t)drop << b.at;
      waiting &= waiting - !drop;
      const int fetch = 31 - __clz(drop ? flags & ((1U << (a.at & 31)) - 1) : waiting & -waiting);
      const GrayVertex fetched = {fetch, own[gray_max(fetch, 0)].value()};
      const GrayVertex old_a = a;
      a = drop ? fetched : b;
      b = drop ? old_a : c;
      c = drop ? c : fetched;
    }
    segments[segment] = {flags, (uint16_t)(segment - 1), (uint16_t)(segment + 1)};
  }

  /* The two hulls being joined: from `first` to `a`, and from `b` to `last`. */
  struct Seam {
    int first, a, b, last;
  };

  __device__ Seam seam_at(int middle, int size) const {
    return {(middle - size) * segment_length, middle * segment_length - 1, middle * segment_length,
            gray_min((middle + size) * segment_length, length) - 1};
  }

  __device__ void close(const Seam &seam) const {
    segments[seam.a >> 5].after = (uint16_t)(seam.b >> 5);
    segments[seam.b >> 5].before = (uint16_t)(seam.a >> 5);
  }

  /* One side of a seam, in registers: its outermost vertex, and the one behind that. */
  template <bool Leftward> struct Side {
    const Hull &hull;
    int limit;
    GrayVertex outer = {}, inner = {};
    int segment = 0;    /* of `inner` */
    uint32_t flags = 0; /* of that segment, beyond `inner` */

    __device__ void start(int vertex) {
      inner = hull.vertex(vertex);
      segment = vertex >> 5;
      flags = hull.segments[segment].vertices ^ 1U << (vertex & 31);
      advance();
    }

    __device__ void advance() {
      outer = inner;
      if (outer.at == limit)
        return;
      if (!flags) {
        segment = Leftward ? hull.segments[segment].before : hull.segments[segment].after;
        flags = hull.segments[segment].vertices;
      }
      const int bit = 31 - __clz(Leftward ? flags : flags & -flags);
      flags ^= 1U << bit;
      inner = hull.vertex(segment * segment_length + bit);
    }

    /* Clears the flags of everything from `start` up to the outermost vertex. */
    __device__ void commit(int start) const {
      for (int gone = start >> 5; gone != outer.at >> 5;
           gone = Leftward ? hull.segments[gone].before : hull.segments[gone].after)
        hull.segments[gone].vertices = 0;
      hull.segments[outer.at >> 5].vertices &=
          Leftward ? ~0U >> (31 - (outer.at & 31)) : ~0U << (outer.at & 31);
    }
  };

  /* Each lane of a warp drops hidden vertices from both sides of its own seam, one at a time. That
   * goes on while it is cheaper than giving each open seam the whole warp. Returns the open ones.
   */
  __device__ uint32_t nibble(Seam &seam) const {
    constexpr int steps_per_seam = 14; /* about what a join by the warp costs */
    const bool exists = seam.b < length;
    Side<true> left = {*this, seam.first};
    Side<false> right = {*this, seam.last};
    if (exists) {
      left.start(seam.a);
      right.start(seam.b);
    }
    uint32_t open;
    for (int steps = 0;; steps++) {
      const bool lose_left = gray_is_hidden(bend, left.inner, left.outer, right.outer);
      const bool lose_right = gray_is_hidden(bend, left.outer, right.outer, right.inner);
      open = __ballot_sync(whole_warp, lose_left | lose_right);
      if (steps >= steps_per_seam * __popc(open))
        break;
      if (lose_left)
        left.advance();
      if (lose_right)
        right.advance();
    }
    if (exists) {
      left.commit(seam.a);
      right.commit(seam.b);
      seam.a = left.outer.at;
      seam.b = right.outer.at;
      if (!(open >> threadIdx.x % warp_lanes & 1))
        close(seam);
    }
    __syncwarp();
    return open;
  }

  /* Whether vertex `v`, of the hull that ends at `limit`, is hidden once `far` is added beyond it.
   */
  template <bool Leftward> __device__ bool is_lost(int v, int limit, GrayVertex far) const {
    if (v == limit)
      return false;
    return Leftward ? gray_is_hidden(bend, vertex(previous(v)), vertex(v), far)
                    : gray_is_hidden(bend, far, vertex(v), vertex(next(v)));
  }

  /* A whole warp drops all the vertices from `v` on that `far` hides: a lane for each segment, and
   * then for each vertex of the segment where the hiding stops. Returns the first that stays. */
  template <bool Leftward> __device__ int retreat(int v, int limit, GrayVertex far) const {
    constexpr int direction = Leftward ? -1 : 1;
    const int lane = (int)threadIdx.x % warp_lanes;
    int segment = v >> 5;
    for (int gone = warp_lanes; gone == warp_lanes; segment += direction * gone) {
      const int own = segment + direction * lane;
      const uint32_t flags =
          direction * own <= direction * (limit >> 5) ? segments[own].vertices : 0;
      const uint32_t staying = __ballot_sync(
          whole_warp,
          flags &&
              !is_lost<Leftward>(Leftward ? lowest(own, flags) : highest(own, flags), limit, far));
      gone = staying ? __ffs(staying) - 1 : warp_lanes;
      __syncwarp();
      if (lane < gone)
        segments[own].vertices = 0;
      __syncwarp();
    }
    const uint32_t kept = __ballot_sync(
        whole_warp, (segments[segment].vertices >> lane & 1) &&
                        !is_lost<Leftward>(segment * segment_length + lane, limit, far));
    __syncwarp();
    if (lane == 0)
      segments[segment].vertices = kept;
    __syncwarp();
    return Leftward ? highest(segment, kept) : lowest(segment, kept);
  }

  /* For a whole warp, which gives every lane the same seam. Each round is a step of Newton's
   * method. */
  __device__ void join(Seam seam) const {
    for (int old_b = -1; seam.b != old_b;) {
      seam.a = retreat<true>(seam.a, seam.first, vertex(seam.b));
      old_b = seam.b;
      seam.b = retreat<false>(seam.b, seam.last, vertex(seam.a));
    }
    if (threadIdx.x % warp_lanes == 0)
      close(seam);
  }
};

} // namespace
