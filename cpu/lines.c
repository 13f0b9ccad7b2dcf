/* Parabolas along rows, columns and diagonals. Neighbouring lines are gathered together, so that
 * even a column is read a cache line at a time. */
#include "cpu/bands.h"
#include "cpu/extreme.h"
#include "cpu/hull.h"
#include "cpu/parabola_taps.h"

#include <math.h>

enum { GROUP = 32, GROUP_BYTES = 256 * 1024 };

typedef struct {
  GrayLines lines;
  const GrayPlane *plane;
  const GrayPass *pass; /* NULL for a surface */
  GrayParabola parabola;
  float curvature;
  GrayBend bend;
  GraySieve sieve;
  int group;
  size_t pitch;
} Job;

/* One thread's memory. Sample p of line n of a group is at samples[n * pitch + p - spans[n].first].
 */
typedef struct {
  int first_line, count;
  GraySpan spans[GROUP];
  void *samples;
  Hull hull;
} Group;

/* Short stretches are written a whole vector at a time. What spills over is overwritten by the
 * next, so the result is built apart and the loops have few branches. */
enum { SPILL = 8 };

static void open_line(const Job *job, Group *group, float *restrict line, int length) {
  Hull *hull = &group->hull;
  int *restrict values = hull->values;
  for (int i = 0; i < length; i++)
    values[i] = gray_curve_steps(line[i]);
  find_hull(hull, job->bend, &job->sieve, length);
  if (hull->count == length)
    return;

  const float curvature = job->curvature;
  const int *restrict at = hull->at;
  float *restrict levels = (float *)hull->heights;
  float *restrict slopes = (float *)hull->hidden;
  float *restrict result = (float *)hull->values;
  const int edges = hull->count - 1;
  for (int i = 0; i <= edges; i++)
    levels[i] = line[at[i]];
  for (int i = 0; i < edges; i++)
    slopes[i] = gray_curve_slope(curvature, levels[i], levels[i + 1], at[i + 1] - at[i]);
  for (int i = 0; i < edges; i++) {
    int done = 0;
    do {
#pragma GCC unroll 1
      for (int j = 0; j < SPILL; j++)
        (result + at[i] + done)[j] = gray_curve_level(curvature, levels[i], slopes[i], done + j);
      done += SPILL;
    } while (done < at[i + 1] - at[i]);
  }
  memcpy(line, result, sizeof(float) * (size_t)(length - 1));
}

static void erode_line(const Job *job, Group *group, int *restrict line, int length) {
  const GrayParabola parabola = job->parabola;
  const int complement = job->pass->dilate ? PIXEL_MAX : 0;
  for (int i = 0; i < length; i++)
    group->hull.values[i] = line[i] ^ complement;
  find_hull(&group->hull, job->bend, &job->sieve, length);

  const Hull hull = group->hull;
  int *restrict starts = hull.hidden;
  int *restrict owners = hull.values;
  starts[0] = 0;
  for (int i = 1; i < hull.count; i++)
    starts[i] =
        gray_parabola_takeover(&parabola, vertex_of(&hull, i - 1), vertex_of(&hull, i), length);
  starts[hull.count] = length;
  for (int i = 0; i < hull.count; i++) {
    int x = starts[i];
    do {
      for (int j = 0; j < SPILL; j++)
        (owners + x)[j] = i;
      x += SPILL;
    } while (x < starts[i + 1]);
  }
  for (int x = 0; x < length; x++) {
    const uint32_t value = gray_parabola_value(&parabola, vertex_of(&hull, owners[x]), x);
    line[x] = (int)(parabola.zero_outside ? gray_parabola_with_zeros(&parabola, value, x, length)
                                          : value) ^
              complement;
  }
}

typedef enum { READ_SURFACE, WRITE_SURFACE, READ_PIXELS, WRITE_PIXELS } Move;

SPECIALISED void move_sample(const Job *job, Move move, int x, int y, void *samples, size_t index) {
  const GrayPass *pass = job->pass;
  if (move == READ_SURFACE) {
    ((float *)samples)[index] = ((const float *)gray_row(job->plane, y))[x];
  } else if (move == WRITE_SURFACE) {
    ((float *)gray_row(job->plane, y))[x] = ((const float *)samples)[index];
  } else if (move == READ_PIXELS) {
    ((int *)samples)[index] = gray_reorder(row_of(&pass->src, y)[x], pass->src.swapped);
  } else {
    const int other = pass->store == GRAY_STORE_RESULT
                          ? 0
                          : gray_reorder(row_of(&pass->other, y)[x], pass->other.swapped);
    const int value = gray_stored(pass->store, pass->dilate, ((const int *)samples)[index], other);
    row_of(&pass->dst, y)[x] = gray_reorder((pixel)value, pass->dst.swapped);
  }
}

#ifdef __AVX2__
SPECIALISED __m256 read_eight(const Job *job, Move move, int x, int y) {
  if (move == READ_SURFACE)
    return _mm256_loadu_ps((const float *)gray_row(job->plane, y) + x);
  const void *from = row_of(&job->pass->src, y) + x;
  __m128i words = DEPTH == 8 ? _mm_cvtepu8_epi16(_mm_loadu_si64(from)) : _mm_loadu_si128(from);
  if (job->pass->src.swapped)
    words = _mm_slli_epi16(words, 8) | _mm_srli_epi16(words, 8);
  return _mm256_castsi256_ps(_mm256_cvtepu16_epi32(words));
}

/* Only a pass along rows writes the output, so these go to scratch, as they are. */
SPECIALISED void write_eight(const Job *job, Move move, int x, int y, __m256 samples) {
  const __m256i whole = _mm256_castps_si256(samples);
  const __m128i words =
      _mm_packus_epi32(_mm256_castsi256_si128(whole), _mm256_extracti128_si256(whole, 1));
  if (move == WRITE_SURFACE)
    _mm256_storeu_ps((float *)gray_row(job->plane, y) + x, samples);
  else if (DEPTH == 8)
    _mm_storeu_si64(row_of(&job->pass->dst, y) + x, _mm_packus_epi16(words, words));
  else
    _mm_storeu_si128((void *)(row_of(&job->pass->dst, y) + x), words);
}

SPECIALISED void transpose(__m256 rows[8]) {
  __m256 pairs[8];
  __m256 fours[8];
  for (int i = 0; i < 8; i += 2) {
    pairs[i] = _mm256_unpacklo_ps(rows[i], rows[i + 1]);
    pairs[i + 1] = _mm256_unpackhi_ps(rows[i], rows[i + 1]);
  }
  for (int i = 0; i < 8; i += 2) {
    fours[i] =
        _mm256_shuffle_ps(pairs[i / 4 * 4 + i / 2 % 2], pairs[i / 4 * 4 + i / 2 % 2 + 2], 0x44);
    fours[i + 1] =
        _mm256_shuffle_ps(pairs[i / 4 * 4 + i / 2 % 2], pairs[i / 4 * 4 + i / 2 % 2 + 2], 0xee);
  }
  for (int i = 0; i < 4; i++) {
    rows[i] = _mm256_permute2f128_ps(fours[i], fours[i + 4], 0x20);
    rows[i + 4] = _mm256_permute2f128_ps(fours[i], fours[i + 4], 0x31);
  }
}
#endif

/* Moves positions p..p+7 of lines n..n+7 at once, if they are side by side in the plane. */
SPECIALISED bool move_square(const Job *job, const Group *group, Move move, int n, int p) {
#ifdef __AVX2__
  const GrayLines *lines = &job->lines;
  if (n + 8 > group->count || lines->next_x != 1 || lines->step_y != 1 ||
      p < gray_max(group->spans[n].first, group->spans[n + 7].first) ||
      p + 8 > gray_min(group->spans[n].end, group->spans[n + 7].end))
    return false;
  const bool reads = move == READ_SURFACE || move == READ_PIXELS;
  const int x = lines->x + group->first_line + n + p * lines->step_x;
  float *own[8];
  __m256 square[8];
  for (int i = 0; i < 8; i++) {
    own[i] = (float *)group->samples + (n + i) * job->pitch + p - group->spans[n + i].first;
    square[i] = reads ? read_eight(job, move, x + i * lines->step_x, lines->y + p + i)
                      : _mm256_loadu_ps(own[i]);
  }
  transpose(square);
  for (int i = 0; i < 8; i++)
    if (reads)
      _mm256_storeu_ps(own[i], square[i]);
    else
      write_eight(job, move, x + i * lines->step_x, lines->y + p + i, square[i]);
  return true;
#else
  return false;
#endif
}

SPECIALISED void move_group(const Job *shared, const Group *group, Move move) {
  enum { SQUARE = 8 }; /* positions of one line, before the next line takes its turn */
  const GrayPlane plane = *shared->plane; /* copies that the stores cannot alias */
  const GrayPass pass = shared->pass ? *shared->pass : (GrayPass){0};
  const Job job = {.lines = shared->lines, .plane = &plane, .pass = &pass, .pitch = shared->pitch};
  const GrayLines lines = job.lines;
  const int first = gray_min(group->spans[0].first, group->spans[group->count - 1].first);
  const int end = gray_max(group->spans[0].end, group->spans[group->count - 1].end);
  void *samples = group->samples;
  if (lines.step_y == 0) {
    for (int p = first; p < end; p++)
      move_sample(&job, move, lines.x + p, lines.y + group->first_line * lines.next_y, samples,
                  p - first);
    return;
  }
  for (int start = first; start < end; start += SQUARE)
    for (int n = 0; n < group->count; n++) {
      if (n == 0)
        for (int p = start + 2 * SQUARE; p < start + 3 * SQUARE; p++)
          __builtin_prefetch(
              (char *)gray_row(move == WRITE_PIXELS ? &pass.dst : &plane,
                               lines.y + p * lines.step_y) +
              (ptrdiff_t)(lines.x + group->first_line + group->count - 1 + p * lines.step_x) *
                  (plane.depth / 8));
      if (n % SQUARE == 0 && move_square(&job, group, move, n, start)) {
        n += SQUARE - 1;
        continue;
      }
      const GraySpan span = group->spans[n];
      const int x = lines.x + (group->first_line + n) * lines.next_x;
      const int y = lines.y + (group->first_line + n) * lines.next_y;
      for (int p = gray_max(start, span.first); p < gray_min(start + SQUARE, span.end); p++)
        move_sample(&job, move, x + p * lines.step_x, y + p * lines.step_y, samples,
                    n * job.pitch + p - span.first);
    }
}

static void group_band(const void *context, int first, int end, void *scratch) {
  const Job *job = context;
  int *arrays = (int *)scratch + job->group * job->pitch + HULL_MARGIN;
  const size_t size = job->pitch + (size_t)2 * HULL_MARGIN;
  Group group = {.samples = scratch,
                 .hull = {arrays, arrays + size, arrays + 2 * size, arrays + 3 * size}};
  for (int index = first; index < end; index++) {
    group.first_line = index * job->group;
    group.count = gray_min(job->group, job->lines.count - group.first_line);
    for (int n = 0; n < group.count; n++)
      group.spans[n] = gray_line_span(&job->lines, group.first_line + n, job->plane->width);
    if (job->pass) {
      move_group(job, &group, READ_PIXELS);
      for (int n = 0; n < group.count; n++)
        erode_line(job, &group, (int *)group.samples + n * job->pitch, job->lines.length);
      move_group(job, &group, WRITE_PIXELS);
    } else if (job->lines.step_y == 0) {
      open_line(job, &group, gray_row(job->plane, job->lines.y + index * job->lines.next_y),
                job->lines.length);
    } else {
      move_group(job, &group, READ_SURFACE);
      for (int n = 0; n < group.count; n++)
        open_line(job, &group, (float *)group.samples + n * job->pitch,
                  group.spans[n].end - group.spans[n].first);
      move_group(job, &group, WRITE_SURFACE);
    }
  }
}

static void run_groups(GrayQueue *queue, Job *job) {
  const int longest = gray_longest_line(&job->lines, job->plane->width);
  job->sieve = gray_sieve_of(job->bend);
  job->pitch = gray_round_up((size_t)longest, 32) + 16; /* an odd number of cache lines */
  job->group =
      job->lines.step_y ? gray_clamp(GROUP_BYTES / (int)(job->pitch * sizeof(int)), 1, GROUP) : 1;
  const size_t words = (size_t)(job->group + 4) * job->pitch + (size_t)8 * HULL_MARGIN;
  gray_run_bands(queue, &(GrayBands){.run = group_band,
                                     .context = job,
                                     .items = gray_div_up(job->lines.count, job->group),
                                     .cost = (size_t)job->lines.count * (size_t)longest * 32,
                                     .scratch_bytes = words * sizeof(int)});
}

void GRAY_VARIANT(morph_parabola)(GrayQueue *queue, const GrayPass *pass, GrayLines lines,
                                  GrayParabola parabola) {
  if (!GRAY_VARIANT(parabola_by_taps)(queue, pass, lines.step_y == 0, parabola))
    run_groups(queue, &(Job){lines, &pass->src, pass, parabola, .bend = parabola.bend});
}

void GRAY_VARIANT(surface_open)(GrayQueue *queue, const GrayPlane *surface, GrayLineSets sets,
                                GrayCurve curve) {
  for (int i = 0; i < sets.count; i++)
    run_groups(queue,
               &(Job){sets.at[i], surface, .curvature = curve.curvature, .bend = curve.bend});
}
