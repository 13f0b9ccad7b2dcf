/* Parabolas along rows, columns and diagonals. A block takes a few neighbouring lines whole, finds
 * their hulls, and evaluates each segment between its vertices. No input makes that slow. */
#include "cuda/generate.cuh"
#include "cuda/hull.cuh"
#include "cuda/pass.cuh"

namespace {

struct Erosion {
  struct alignas(4) Sample {
    uint16_t height;
    uint16_t result; /* at first, the vertex that takes over here */
    __device__ int value() const { return height; }
  };
  Pixels src, dst;
  PassOutput<4> output; /* only a pass along rows combines */
  GrayParabola parabola;
  int turns; /* a second one is the opposite operation on the result, which `output` is set for */

  __host__ __device__ GrayBend bend() const { return parabola.bend; }
  __device__ Sample sample(uint32_t stored) const {
    return {
        (pixel)(src.order.reorder(stored) ^ (turns == 2 ? ~output.complement : output.complement)),
        0};
  }
  __device__ static Sample turned(Sample sample) { return {(pixel)~sample.result, 0}; }

  /* A thread for each packet. */
  template <bool Load> __device__ void move_row(const Hull<Sample> &hull, int y) const {
    const int end = (int)gray_round_up(hull.length, segment_length) / packet_pixels;
#pragma unroll 4
    for (int x = (int)threadIdx.x; x < end; x += (int)blockDim.x) {
      Sample *kept = &hull.at(x * packet_pixels);
      WidePacket packet[1] = {Load ? src.view.as<WidePacket>().clamped(x, y) : WidePacket{}};
#pragma unroll
      for (int i = 0; i < packet_pixels; i++)
        if (Load)
          kept[i] = sample((pixel)(packet->word[i / word_pixels] >> i % word_pixels * DEPTH));
        else
          packet->word[i / word_pixels] |= (uint32_t)(pixel)kept[i].result
                                           << i % word_pixels * DEPTH;
      if constexpr (!Load) {
#pragma unroll
        for (uint32_t &word : packet->word)
          word = output.order.reorder(word);
        output.store(x, y, packet);
      }
    }
  }

  __device__ GrayView<pixel> source() const {
    return src.view;
  }
  __device__ GrayView<pixel> target() const {
    return dst.view;
  }
  __device__ pixel stored(Sample sample) const {
    return dst.order.reorder_pixel((pixel)(sample.result ^ output.complement));
  }

  /* Each vertex is the best over one stretch. It marks where that starts, and each segment in it.
   */
  __device__ void prepare(const Hull<Sample> &hull, int segment) const {
    uint32_t flags = hull.segments[segment].vertices;
    if (!flags)
      return;
    const int final = hull.highest(segment, flags);
    const int beyond = final < hull.length - 1 ? hull.next(final) : -1;
    GrayVertex own = hull.vertex(hull.lowest(segment, flags));
    int start = own.at ? gray_parabola_takeover(&parabola, hull.vertex(hull.previous(own.at)), own,
                                                hull.length)
                       : 0;
    while (flags) {
      flags &= flags - 1;
      const int next = flags ? segment * segment_length + 31 - __clz(flags & -flags) : beyond;
      const GrayVertex rival = hull.vertex(gray_max(next, 0));
      const int end =
          next < 0 ? hull.length : gray_parabola_takeover(&parabola, own, rival, hull.length);
#pragma unroll 1
      for (int x = start; x < end; x = (x | (segment_length - 1)) + 1)
        hull.at(x).result = (uint16_t)own.at;
      own = rival;
      start = end;
    }
  }

  /* A last segment has room for a whole one, and no marks beyond the line's end. */
  __device__ void evaluate(const Hull<Sample> &hull, int first, int end) const {
    constexpr int batch = 8;
    Sample *own = &hull.at(first);
    int best = 0;
#pragma unroll 1
    for (int x = first; x < end; x += batch, own += batch) {
      uint32_t values[batch];
#pragma unroll
      for (int i = 0; i < batch; i++) {
        best = gray_max(best, own[i].result);
        values[i] = gray_parabola_value(&parabola, hull.vertex(best), x + i);
      }
      if (parabola.zero_outside) {
#pragma unroll
        for (int i = 0; i < batch; i++)
          values[i] = gray_parabola_with_zeros(&parabola, values[i], x + i, hull.length);
      }
#pragma unroll
      for (int i = 0; i < batch; i++)
        own[i].result = (uint16_t)values[i];
    }
  }
};

struct Opening {
  struct Sample {
    float level;
    __device__ int value() const { return gray_curve_steps(level); }
  };
  struct alignas(16) Four {
    Sample at[4];
  };
  static constexpr int turns = 1;
  GrayView<Sample> surface;
  GrayCurve curve;

  __host__ __device__ GrayBend bend() const { return curve.bend; }

  /* A thread for each four samples. */
  template <bool Load> __device__ void move_row(const Hull<Sample> &hull, int y) const {
    constexpr int batch = 8;
    Four *row = surface.as<Four>().row(y);
    const int end = gray_div_up(hull.length, 4), step = (int)blockDim.x;
    for (int first = (int)threadIdx.x; first < end; first += batch * step) {
      Four fours[batch];
#pragma unroll
      for (int i = 0; i < batch; i++)
        if (Load && first + i * step < end)
          fours[i] = row[first + i * step];
#pragma unroll
      for (int i = 0; i < batch && first + i * step < end; i++) {
        Sample *kept = &hull.at(4 * (first + i * step));
        if (Load)
          kept[0] = fours[i].at[0], kept[1] = fours[i].at[1], kept[2] = fours[i].at[2],
          kept[3] = fours[i].at[3];
        else
          row[first + i * step] = {{kept[0], kept[1], kept[2], kept[3]}};
      }
    }
  }

  __device__ GrayView<float> source() const {
    return surface.as<float>();
  }
  __device__ GrayView<float> target() const {
    return source();
  }
  __device__ Sample sample(float stored) const {
    return {stored};
  }
  __device__ static Sample turned(Sample sample) {
    return sample;
  }
  __device__ float stored(Sample sample) const {
    return sample.level;
  }

  __device__ void prepare(const Hull<Sample> &, int) const {}

  /* In place: vertices are only read, and the samples between them only written. */
  __device__ void evaluate(const Hull<Sample> &hull, int x, int end) const {
    uint32_t flags = hull.segments[x >> 5].vertices;
    if (flags == ~0U)
      return;
    int a = hull.floor(x);
    const int final = hull.floor(end - 1),
              beyond = final < hull.length - 1 ? hull.next(final) : final;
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
        slope = gray_curve_slope(curve.curvature, from, flags ? own[ahead].level : beyond_level,
                                 (flags ? x + ahead : beyond) - a);
        known = true;
      }
      own->level = gray_curve_level(curve.curvature, from, slope, x - a);
    }
  }
};

/* The seams that nibbling left open. It starts a block's shared memory, and the segments follow. */
struct Backlog {
  static constexpr int levels = 12;
  struct Open {
    uint16_t a, b;
    int line;
  };
  int counts[levels];

  __device__ Open *seams() { return (Open *)(this + 1); }
};

template <typename Operation, bool InShared> struct AlongLines {
  using Sample = typename Operation::Sample;
  static constexpr int threads = 544;
  static constexpr int resident_blocks = 2;
  Operation operation;
  GrayLineSets sets;
  int width;
  int group_bits;      /* a block has 2^this lines, and a thread keeps to one of them */
  int segments, pitch; /* of the longest line */
  Sample *overflow;    /* for lines too long for shared memory */
  GraySieve sieve = gray_sieve_of(operation.bend());

  __device__ const GrayLines &lines() const { return sets.at[blockIdx.y]; }
  __device__ int own_line() const { return (int)threadIdx.x & ((1 << group_bits) - 1); }
  __device__ int rank() const { return (int)threadIdx.x >> group_bits; }
  __device__ int team() const { return (int)blockDim.x >> group_bits; }

  __device__ GraySpan span_of(int n) const {
    const int line = (block_x() << group_bits) + n;
    return line < lines().count ? gray_line_span(&lines(), line, width) : GraySpan{0, 0};
  }

  __device__ Hull<Sample> hull_of(int n) const {
    Segment *all = (Segment *)(shared_memory<Backlog>()->seams() + (segments / 2 << group_bits));
    Sample *samples = InShared
                          ? (Sample *)(all + (segments << group_bits))
                          : overflow + (size_t)(block_y() * sets.at[0].count + block_x()) * pitch;
    const GraySpan span = span_of(n);
    return {samples + n * pitch + 1, all + n * segments, span.end - span.first, operation.bend()};
  }

  /* Lines start on different rows, but their threads go down the same rows together. A batch that
   * overruns its line moves the thread's last sample again, which spares every test. */
  template <bool Load> __device__ void move_descending(const Hull<Sample> &hull) const {
    constexpr int batch = 16;
    const int line = (block_x() << group_bits) + own_line(), first = span_of(own_line()).first;
    const auto plane = Load ? operation.source() : operation.target();
    auto *top = &plane(lines().x + line * lines().next_x + first * lines().step_x,
                       lines().y + first * lines().step_y);
    const int step = (int)(plane.pitch / sizeof *top) * lines().step_y + lines().step_x;
    const int start = (rank() + team() - first % team()) % team();
    const int last = hull.length - 1 - (hull.length - 1 - start) % team();
    for (int p = start; p < hull.length; p += batch * team()) {
      decltype(+*top) values[batch]; /* whole registers, or loads wait to be packed */
#pragma unroll
      for (int i = 0; i < (Load ? batch : 0); i++)
        values[i] = top[gray_min(p + i * team(), last) * step];
#pragma unroll
      for (int i = 0; i < batch; i++) {
        const int position = gray_min(p + i * team(), last);
        if (Load)
          hull.at(position) = operation.sample(values[i]);
        else
          top[position * step] = operation.stored(hull.at(position));
      }
    }
    for (int p = hull.length + rank();
         Load && hull.length && p < (int)gray_round_up(hull.length, segment_length); p += team())
      hull.at(p) = {};
  }

  /* A block has only one row. */
  template <bool Load> __device__ void move(const Hull<Sample> &hull) const {
    if (lines().step_y)
      move_descending<Load>(hull);
    else
      operation.template move_row<Load>(hull, lines().y + block_x() * lines().next_y);
  }

  /* Joins the hulls of 2^level segments in pairs. Most seams need a few steps from two lanes. The
   * rest, which may hide thousands of vertices, are dealt out among the warps. */
  __device__ void join_pairs(const Hull<Sample> &hull, int level) const {
    const int size = 1 << level, warp = (int)threadIdx.x / warp_lanes,
              warps = (int)blockDim.x / warp_lanes;
    const int warp_rank = warp * warp_lanes / 2 >> group_bits;
    Backlog &backlog = *shared_memory<Backlog>();
    for (int pair = 0; (2 * (pair + warp_rank) + 1) * size < segments; pair += team() / 2) {
      auto seam = hull.seam_at((2 * (pair + rank() / 2) + 1) * size, size);
      if (hull.nibble(seam, 1 << group_bits))
        backlog.seams()[atomicAdd(&backlog.counts[level], 1)] = {(uint16_t)seam.a, (uint16_t)seam.b,
                                                                 own_line()};
    }
    __syncthreads();
    if (backlog.counts[level] == 0)
      return;
    for (int i = warp; i < backlog.counts[level]; i += warps) {
      const auto open = backlog.seams()[i];
      const Hull<Sample> theirs = hull_of(open.line);
      auto seam = theirs.seam_at(open.b / segment_length & -size, size);
      seam.a = open.a;
      seam.b = open.b;
      theirs.join(seam);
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
    move<true>(hull);
    __syncthreads();
    for (int turn = 0; turn < operation.turns; turn++) {
      if (threadIdx.x < Backlog::levels)
        shared_memory<Backlog>()->counts[threadIdx.x] = 0;
      each_segment([&](int segment) {
        Sample *own = &hull.at(segment * segment_length);
#pragma unroll
        for (int i = 0; i < segment_length && turn; i++)
          own[i] = Operation::turned(own[i]);
        hull.scan(segment, sieve);
      });
      for (int level = 0; 1 << level < segments; level++)
        join_pairs(hull, level);
      each_segment([&](int segment) { operation.prepare(hull, segment); });
      each_segment([&](int segment) {
        operation.evaluate(hull, segment * segment_length,
                           gray_min((segment + 1) * segment_length, hull.length));
      });
    }
    move<false>(hull);
  }
};

template <typename Operation>
void along_lines(GrayQueue *queue, const Operation &operation, GrayLineSets sets, int width) {
  const GrayLines &lines = sets.at[0];
  using Sample = typename Operation::Sample;
  constexpr int most_threads = AlongLines<Operation, true>::threads;
  const GrayCudaDevice *device = gray_cuda_queue(queue)->device;
  const int segments = gray_div_up(gray_max(gray_longest_line(&lines, width),
                                            gray_longest_line(&sets.at[sets.count - 1], width)),
                                   segment_length);
  const int words = (int)gray_round_up(spaced(segments * segment_length), warp_lanes);
  const int bookkeeping = segments * (int)(sizeof(Segment) + sizeof(Backlog::Open) / 2);
  const int line_bytes = (words + warp_lanes) * (int)sizeof(Sample) + bookkeeping;

  /* Descending lines share their memory's sectors, so a block takes as many as leave room for two.
   */
  int bits = 0;
  const int budget = gray_min(112 * 1024, device->shared_bytes) - (int)sizeof(Backlog);
  while (lines.step_y && bits < 4 && line_bytes << (bits + 1) <= budget &&
         lines.count >> (bits + 1) >= device->multiprocessors)
    bits++;
  const int blocks = gray_div_up(lines.count, 1 << bits);
  const int rounds = gray_div_up(segments, most_threads >> bits);
  const int team = (int)gray_round_up(gray_div_up(segments, rounds), warp_lanes >> bits);
  const int pitch = words + (warp_lanes >> bits); /* the lanes of a warp start in different banks */
  if (line_bytes + (int)sizeof(Backlog) <= device->shared_bytes) {
    launch(queue,
           {blocks, sets.count, dim3(team << bits), ((size_t)line_bytes << bits) + sizeof(Backlog)},
           AlongLines<Operation, true>{operation, sets, width, bits, segments, pitch, nullptr});
    return;
  }
  const int mark = queue->scratch_used;
  Sample *overflow =
      (Sample *)gray_scratch(queue, (size_t)blocks * sets.count * pitch * sizeof(Sample));
  launch(queue, {blocks, sets.count, dim3(team), bookkeeping + sizeof(Backlog)},
         AlongLines<Operation, false>{operation, sets, width, 0, segments, pitch, overflow});
  queue->scratch_used = mark;
}

} // namespace

void GRAY_VARIANT(morph_parabola)(GrayQueue *queue, const GrayPass *pass, GrayLines lines,
                                  GrayParabola parabola) {
  along_lines(queue,
              Erosion{Pixels(pass->src), Pixels(pass->dst), PassOutput<4>(*pass), parabola, 1},
              {1, {lines}}, pass->src.width);
}

void GRAY_VARIANT(morph_parabola_pair)(GrayQueue *queue, const GrayPass *second,
                                       GrayParabola parabola) {
  along_lines(
      queue, Erosion{Pixels(second->src), Pixels(second->dst), PassOutput<4>(*second), parabola, 2},
      {1, {gray_all_descending(&second->src, 0)}}, second->src.width);
}

void GRAY_VARIANT(surface_open)(GrayQueue *queue, const GrayPlane *surface, GrayLineSets sets,
                                GrayCurve curve) {
  along_lines(queue, Opening{view_of<Opening::Sample>(*surface), curve}, sets, surface->width);
}
