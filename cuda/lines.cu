/* Parabolas along rows, columns and diagonals. A block takes a few neighbouring lines whole, finds
 * their hulls, and evaluates each segment between its vertices. No input makes that slow. */
#include "cuda/generate.cuh"
#include "cuda/hull.cuh"

namespace {

struct Erosion {
  struct alignas(4) Sample {
    uint16_t height, result;
    __device__ int value() const { return height; }
  };
  Pixels src, dst, other;
  GrayStore mode;
  int complement;
  GrayParabola parabola;

  __device__ GrayBend bend() const { return parabola.bend; }
  __device__ Sample load(int x, int y) const { return {(uint16_t)(src(x, y) ^ complement), 0}; }

  __device__ void store(int x, int y, Sample sample) const {
    const int with = mode == GRAY_STORE_RESULT ? 0 : other(x, y);
    dst.set(x, y, (pixel)gray_stored(mode, complement, sample.result ^ complement, with));
  }

  __device__ void evaluate(const Hull<Sample> &hull, int x, int end) const {
    const int last = hull.length - 1;
    int low = 0;
    for (int high = last; low < high;) { /* the best vertex never moves back as x grows */
      const int a = hull.floor((low + high) / 2), b = hull.next(a);
      if (gray_parabola_lead(&parabola, hull.vertex(a), hull.vertex(b), x) <= 0)
        low = b;
      else
        high = a;
    }
    GrayVertex best = hull.vertex(low), rival = low < last ? hull.vertex(hull.next(low)) : best;
    while (x < end) {
      if (best.at < last && gray_parabola_lead(&parabola, best, rival, x) <= 0) {
        best = rival;
        if (best.at < last)
          rival = hull.vertex(hull.next(best.at));
      }
      if (best.at == last || gray_parabola_lead(&parabola, best, rival, x) > 0) {
        hull.at(x).result = (uint16_t)gray_parabola_value(&parabola, best, x, hull.length);
        x++;
      }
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

  __device__ GrayBend bend() const { return curve.bend; }
  __device__ Sample load(int x, int y) const { return surface(x, y); }
  __device__ void store(int x, int y, Sample sample) const { surface(x, y) = sample; }

  /* In place: vertices are only read, and the samples between them only written. */
  __device__ void evaluate(const Hull<Sample> &hull, int x, int end) const {
    int a = 0, b = hull.floor(x);
    float from = 0, slope = 0;
    for (end = gray_min(end, hull.length - 1); x < end; x++) {
      if (x >= b) {
        a = b;
        b = hull.next(a);
        from = hull.at(a).level;
        slope = gray_curve_slope(curve.curvature, from, hull.at(b).level, b - a);
      }
      if (x > a)
        hull.at(x).level = gray_curve_level(curve.curvature, from, slope, x - a);
    }
  }
};

template <typename Operation, bool InShared> struct AlongLines {
  using Sample = typename Operation::Sample;
  static constexpr int threads = 576;
  Operation operation;
  GrayLines lines;
  int width;
  int group_bits; /* a block has 2^this lines */
  int segments, pitch; /* of the longest line */
  Sample *overflow;    /* for lines too long for shared memory */

  __device__ GraySpan span_of(int n) const {
    const int line = (block_x() << group_bits) + n;
    return line < lines.count ? gray_line_span(&lines, line, width) : GraySpan{0, 0};
  }

  __device__ Hull<Sample> hull_of(int n) const {
    Segment *all = shared_memory<Segment>();
    Sample *samples = InShared ? (Sample *)(all + (segments << group_bits)) : overflow + (size_t)(block_x() << group_bits) * pitch;
    const GraySpan span = span_of(n);
    return {samples + n * pitch, all + n * segments, span.end - span.first, operation.bend()};
  }

  /* Neighbouring threads take neighbours in memory: along a row, or across the other lines. */
  template <bool Load> __device__ void move() const {
    constexpr int batch = 8;
    const int thread = (int)threadIdx.x, team = (int)blockDim.x >> group_bits;
    const int n = lines.step_y ? thread & ((1 << group_bits) - 1) : thread / team;
    const int rank = lines.step_y ? thread >> group_bits : thread % team;
    const int line = (block_x() << group_bits) + n;
    const int x = lines.x + line * lines.next_x, y = lines.y + line * lines.next_y;
    const Hull<Sample> hull = hull_of(n);
    const GraySpan span = span_of(n);
    for (int first = span.first + (rank + team - span.first % team) % team; first < span.end; first += batch * team) {
      Sample samples[batch];
#pragma unroll
      for (int i = 0, p = first; i < batch; i++, p += team)
        if (p < span.end)
          samples[i] = Load ? operation.load(x + p * lines.step_x, y + p * lines.step_y) : hull.at(p - span.first);
#pragma unroll
      for (int i = 0, p = first; i < batch; i++, p += team)
        if (p < span.end && Load)
          hull.at(p - span.first) = samples[i];
        else if (p < span.end)
          operation.store(x + p * lines.step_x, y + p * lines.step_y, samples[i]);
    }
  }

  /* Calls work(hull, segment) for every `stride`th segment from `offset` on, in every line. */
  template <typename Work> __device__ void each(int offset, int stride, Work work) const {
    const int per_line = gray_div_up(segments - offset, stride);
    for (int i = (int)threadIdx.x; i < per_line << group_bits; i += (int)blockDim.x) {
      const Hull<Sample> hull = hull_of(i / per_line);
      const int segment = offset + i % per_line * stride;
      if (segment * segment_length < hull.length)
        work(hull, segment);
    }
    __syncthreads();
  }

  __device__ void operator()() const {
    move<true>();
    __syncthreads();
    each(0, 1, [](const Hull<Sample> &hull, int segment) { hull.scan(segment); });
    for (int size = 1; size < segments; size *= 2)
      each(size, 2 * size, [size](const Hull<Sample> &hull, int middle) { hull.join(middle - size, middle, middle + size); });
    each(0, 1, [this](const Hull<Sample> &hull, int segment) {
      operation.evaluate(hull, segment * segment_length, gray_min((segment + 1) * segment_length, hull.length));
    });
    move<false>();
  }
};

template <typename Operation> void along_lines(GrayQueue *queue, const Operation &operation, GrayLines lines, int width) {
  using Sample = typename Operation::Sample;
  const GrayCudaDevice *device = gray_cuda_queue(queue)->device;
  const int segments = gray_div_up(gray_longest_line(&lines, width), segment_length);
  const int pitch = (int)gray_round_up(spaced(segments * segment_length), 32) + 4; /* lines start in different banks */
  const int line_bytes = pitch * (int)sizeof(Sample) + segments * (int)sizeof(Segment);
  const bool in_shared = line_bytes <= device->shared_bytes;

  int bits = 0;
  while (bits < 5 && line_bytes << (bits + 1) <= gray_min(76 * 1024, device->shared_bytes) &&
         lines.count >> (bits + 1) >= 2 * device->multiprocessors)
    bits++;
  const int blocks = gray_div_up(lines.count, 1 << bits);
  const int threads = gray_clamp((int)gray_round_up(segments << bits, warp_lanes), 4 * warp_lanes, AlongLines<Operation, true>::threads);
  if (in_shared) {
    launch(queue, {blocks, 1, dim3(threads), (size_t)line_bytes << bits},
           AlongLines<Operation, true>{operation, lines, width, bits, segments, pitch, nullptr});
    return;
  }
  const int mark = queue->scratch_used;
  Sample *overflow = (Sample *)gray_scratch(queue, (size_t)blocks * pitch * sizeof(Sample));
  launch(queue, {blocks, 1, dim3(threads), segments * sizeof(Segment)},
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
