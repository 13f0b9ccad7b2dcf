/* Parabolas along rows, columns and diagonals. A block takes a few neighbouring lines whole, finds
 * their hulls, and evaluates each segment between its vertices. No input makes that slow. */
#include "cuda/generate.cuh"
#include "cuda/hull.cuh"

namespace {

/* Evenly spaced samples of a plane. */
template <typename T> struct Walk {
  GrayView<T> samples; /* one to a row */

  __device__ Walk(const GrayView<T> &plane, int x, int y, int step_x, int step_y)
      : samples{plane.row(y) + x, plane.pitch * step_y + sizeof(T) * step_x, 1, 0} {}
  __device__ T &operator[](int i) const { return *samples.row(i); }
};

struct Erosion {
  struct alignas(4) Sample {
    uint16_t height;
    uint16_t result; /* at first, the vertex that takes over here */
    __device__ int value() const { return height; }
  };
  Pixels src, dst, other;
  GrayStore mode;
  int complement;
  GrayParabola parabola;

  __host__ __device__ GrayBend bend() const { return parabola.bend; }

  template <typename... Place> __device__ auto loader(Place... place) const {
    return [this, from = Walk<pixel>(src.view, place...)](int i) {
      return Sample{(uint16_t)(src.order.reorder_pixel(from[i]) ^ complement), 0};
    };
  }

  template <int Count, typename... Place> __device__ void store(const Sample (&samples)[Count], int count, Place... place) const {
    const Walk<pixel> to(dst.view, place...), with(other.view, place...);
    int values[Count];
#pragma unroll
    for (int i = 0; i < Count; i++)
      values[i] = samples[i].result ^ complement;
    if (mode != GRAY_STORE_RESULT) {
#pragma unroll
      for (int i = 0; i < Count; i++)
        values[i] = gray_stored(mode, complement, values[i], other.order.reorder_pixel(with[gray_min(i, count - 1)]));
    }
#pragma unroll
    for (int i = 0; i < Count; i++)
      if (i < count)
        to[i] = dst.order.reorder_pixel((pixel)values[i]);
  }

  /* Each vertex is the best over one stretch. It marks where that starts, and each segment in it. */
  __device__ void prepare(const Hull<Sample> &hull, int segment) const {
    uint32_t flags = hull.segments[segment].vertices;
    if (!flags)
      return;
    const int final = hull.highest(segment, flags);
    const int beyond = final < hull.length - 1 ? hull.next(final) : -1;
    GrayVertex own = hull.vertex(hull.lowest(segment, flags));
    int start = own.at ? gray_parabola_takeover(&parabola, hull.vertex(hull.previous(own.at)), own, hull.length) : 0;
    while (flags) {
      flags &= flags - 1;
      const int next = flags ? segment * segment_length + 31 - __clz(flags & -flags) : beyond;
      const GrayVertex rival = hull.vertex(gray_max(next, 0));
      const int end = next < 0 ? hull.length : gray_parabola_takeover(&parabola, own, rival, hull.length);
#pragma unroll 1
      for (int x = start; x < end; x = (x | (segment_length - 1)) + 1)
        hull.at(x).result = (uint16_t)own.at;
      own = rival;
      start = end;
    }
  }

  __device__ void evaluate(const Hull<Sample> &hull, int first, int end) const {
    constexpr int batch = 8;
    Sample *own = &hull.at(first);
    int best = 0;
    for (int x = first; x < end; x += batch, own += batch) { /* a last segment has room for a whole one */
      GrayVertex vertices[batch];
#pragma unroll
      for (int i = 0; i < batch; i++) {
        best = x + i < end ? gray_max(best, own[i].result) : best;
        vertices[i] = hull.vertex(best);
      }
#pragma unroll
      for (int i = 0; i < batch; i++)
        own[i].result = (uint16_t)gray_parabola_value(&parabola, vertices[i], x + i, hull.length);
    }
  }
};

struct Opening {
  struct Sample {
    float level;
    __device__ int value() const { return gray_curve_steps(level); }
  };
  GrayView<Sample> surface;
  GrayCurve curve;

  __host__ __device__ GrayBend bend() const { return curve.bend; }

  template <typename... Place> __device__ auto loader(Place... place) const {
    return [from = Walk<Sample>(surface, place...)](int i) { return from[i]; };
  }

  template <int Count, typename... Place> __device__ void store(const Sample (&samples)[Count], int count, Place... place) const {
    const Walk<Sample> to(surface, place...);
#pragma unroll
    for (int i = 0; i < Count; i++)
      if (i < count)
        to[i] = samples[i];
  }

  __device__ void prepare(const Hull<Sample> &, int) const {}

  /* In place: vertices are only read, and the samples between them only written. */
  __device__ void evaluate(const Hull<Sample> &hull, int x, int end) const {
    uint32_t flags = hull.segments[x >> 5].vertices;
    if (flags == ~0U)
      return;
    int a = hull.floor(x);
    const int final = hull.floor(end - 1), beyond = final < hull.length - 1 ? hull.next(final) : final;
    const float beyond_level = hull.at(beyond).level;
    float from = hull.at(a).level, slope = 0;
    bool known = false;
    Sample *own = &hull.at(x);
    for (; x < end; x++, own++, flags >>= 1) {
      if (flags & 1) {
        a = x;
        from = own->level;
        known = false;
        continue;
      }
      if (!known) {
        const int ahead = __ffs(flags) - 1;
        slope = gray_curve_slope(curve.curvature, from, flags ? own[ahead].level : beyond_level, (flags ? x + ahead : beyond) - a);
        known = true;
      }
      own->level = gray_curve_level(curve.curvature, from, slope, x - a);
    }
  }
};

template <typename Operation, bool InShared> struct AlongLines {
  using Sample = typename Operation::Sample;
  static constexpr int threads = 384;
  static constexpr int resident_blocks = 3;
  Operation operation;
  GrayLines lines;
  int width;
  int group_bits;      /* a block has 2^this lines, and a thread keeps to one of them */
  int segments, pitch; /* of the longest line */
  Sample *overflow;    /* for lines too long for shared memory */
  GraySieve sieve = gray_sieve_of(operation.bend());
  int nibbles = 16, stop = 0;

  __device__ int own_line() const { return (int)threadIdx.x & ((1 << group_bits) - 1); }
  __device__ int rank() const { return (int)threadIdx.x >> group_bits; }
  __device__ int team() const { return (int)blockDim.x >> group_bits; }

  __device__ GraySpan span_of(int n) const {
    const int line = (block_x() << group_bits) + n;
    return line < lines.count ? gray_line_span(&lines, line, width) : GraySpan{0, 0};
  }

  __device__ Hull<Sample> hull_of(int n) const {
    Segment *all = shared_memory<Segment>();
    Sample *samples = InShared ? (Sample *)(all + (segments << group_bits)) : overflow + (size_t)block_x() * pitch;
    const GraySpan span = span_of(n);
    return {samples + n * pitch, all + n * segments, span.end - span.first, operation.bend()};
  }

  /* Neighbouring threads take neighbours in memory: along a row, or across the other lines. A
   * thread's samples are a whole number of segments apart, so both its addresses step evenly. */
  template <bool Load> __device__ void move() const {
    constexpr int batch = 16;
    const int n = lines.step_y ? own_line() : (int)threadIdx.x / team();
    const int place = lines.step_y ? rank() : (int)threadIdx.x % team();
    const int line = (block_x() << group_bits) + n, stride = team();
    const Hull<Sample> hull = hull_of(n);
    const GraySpan span = span_of(n);
    for (int p = span.first + (place + stride - span.first % stride) % stride; p < span.end; p += batch * stride) {
      const int x = lines.x + line * lines.next_x + p * lines.step_x, y = lines.y + line * lines.next_y + p * lines.step_y;
      const int count = gray_div_up(span.end - p, stride);
      Sample *kept = &hull.at(p - span.first);
      Sample samples[batch] = {};
      const auto load = operation.loader(x, y, stride * lines.step_x, stride * lines.step_y);
#pragma unroll
      for (int i = 0; i < batch; i++)
        if (i < count)
          samples[i] = Load ? load(i) : kept[i * spaced(stride)];
      if (Load) {
#pragma unroll
        for (int i = 0; i < batch; i++)
          if (i < count)
            kept[i * spaced(stride)] = samples[i];
      } else {
        operation.store(samples, count, x, y, stride * lines.step_x, stride * lines.step_y);
      }
    }
  }

  /* Joins the hulls of `size` segments in pairs. Most seams need a few steps from one thread. The
   * rest, which may hide thousands of vertices, get the whole warp in turn. */
  __device__ void join_pairs(const Hull<Sample> &hull, int size) const {
    const int warp_rank = ((int)threadIdx.x & -warp_lanes) >> group_bits;
    for (int pair = 0; (2 * (pair + warp_rank) + 1) * size < segments; pair += team()) {
      auto seam = hull.seam_at((2 * (pair + rank()) + 1) * size, size);
      bool open = seam.b < hull.length;
      if (open && hull.nibble(seam, nibbles)) {
        hull.close(seam);
        open = false;
      }
      __syncwarp();
      for (uint32_t left = __ballot_sync(whole_warp, open); left; left &= left - 1) {
        const auto theirs = [owner = __ffs(left) - 1](int value) { return __shfl_sync(whole_warp, value, owner); };
        hull_of(theirs(own_line())).join({theirs(seam.first), theirs(seam.a), theirs(seam.b), theirs(seam.last)});
      }
    }
    __syncthreads();
  }

  __device__ void operator()() const {
    const Hull<Sample> hull = hull_of(own_line());
    const auto each_segment = [&](auto work) {
      for (int segment = rank(); segment * segment_length < hull.length; segment += team())
        work(segment);
      __syncthreads();
    };
    move<true>();
    __syncthreads();
    if (stop != 1) {
    each_segment([&](int segment) { hull.scan(segment, sieve); });
    for (int size = 1; size < segments; size *= 2)
      join_pairs(hull, size);
    each_segment([&](int segment) { operation.prepare(hull, segment); });
    each_segment([&](int segment) {
      operation.evaluate(hull, segment * segment_length, gray_min((segment + 1) * segment_length, hull.length));
    });
    }
    move<false>();
  }
};

template <typename Operation> void along_lines(GrayQueue *queue, const Operation &operation, GrayLines lines, int width) {
  using Sample = typename Operation::Sample;
  constexpr int most_threads = AlongLines<Operation, true>::threads;
  const GrayCudaDevice *device = gray_cuda_queue(queue)->device;
  const int segments = gray_div_up(gray_longest_line(&lines, width), segment_length);
  const int words = (int)gray_round_up(spaced(segments * segment_length), warp_lanes);
  const int line_bytes = (words + warp_lanes) * (int)sizeof(Sample) + segments * (int)sizeof(Segment);

  /* As many lines to a block as leave every multiprocessor several blocks. */
  int bits = 0;
  while (warp_lanes << (bits + 1) <= most_threads && line_bytes << (bits + 1) <= 38 * 1024 &&
         lines.count >> (bits + 1) >= 2 * device->multiprocessors)
    bits++;
  const int blocks = gray_div_up(lines.count, 1 << bits);
  const int rounds = gray_max(gray_div_up(segments, most_threads >> bits), 1);
  const int team = gray_min((int)gray_round_up(gray_div_up(segments, rounds), warp_lanes), (most_threads >> bits) & -warp_lanes);
  const int pitch = words + (warp_lanes >> bits); /* the lanes of a warp start in different banks */
  if (line_bytes <= device->shared_bytes) {
    launch(queue, {blocks, 1, dim3(team << bits), (size_t)line_bytes << bits},
           AlongLines<Operation, true>{operation, lines, width, bits, segments, pitch, nullptr});
    return;
  }
  const int mark = queue->scratch_used;
  Sample *overflow = (Sample *)gray_scratch(queue, (size_t)blocks * pitch * sizeof(Sample));
  launch(queue, {blocks, 1, dim3(team), segments * sizeof(Segment)},
         AlongLines<Operation, false>{operation, lines, width, 0, segments, pitch, overflow});
  queue->scratch_used = mark;
}

} // namespace

void GRAY_VARIANT(morph_parabola)(GrayQueue *queue, const GrayPass *pass, GrayLines lines, GrayParabola parabola) {
  along_lines(queue, Erosion{Pixels(pass->src), Pixels(pass->dst), Pixels(pass->other), pass->store, pass->dilate ? PIXEL_MAX : 0, parabola},
              lines, pass->src.width);
}

void GRAY_VARIANT(surface_open)(GrayQueue *queue, const GrayPlane *surface, GrayLines lines, GrayCurve curve) {
  along_lines(queue, Opening{view_of<Opening::Sample>(*surface), curve}, lines, surface->width);
}
