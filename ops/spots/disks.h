/* The steps that each peak or centre takes by itself. Any number may take a step at once.
 *
 * Every pixel of a ridge or a plateau is a peak, so a disk must cost less than its area. Each row
 * of `sums` is the running sum of the running sum of the levels, modulo 2^32. Four of those give
 * the mass and the moment of any stretch of the row. */
#pragma once

#include "core/pixel.h"
#include "ops/spots/spots.h"

#ifdef __CUDACC__
#define GRAY_IN_FOURS PRAGMA(unroll 4) /* so that a GPU has several loads in flight */
#else
#define GRAY_IN_FOURS
#endif

GRAY_KERNEL_INLINE int gray_first_bit(uint32_t bits) {
#ifdef __CUDA_ARCH__
  return __ffs(bits) - 1;
#else
  return __builtin_ctz(bits);
#endif
}

/* True for the one caller that sets the pixel's bit. */
GRAY_KERNEL_INLINE bool gray_claim_bit(uint32_t *words, int at) { // NOLINT(*non-const-parameter)
  const uint32_t bit = 1U << at % 32;
#ifdef __CUDA_ARCH__
  return !(atomicOr(&words[at / 32], bit) & bit);
#else
  return !(__atomic_fetch_or(&words[at / 32], bit, __ATOMIC_RELAXED) & bit);
#endif
}

/* The moments are about the disk's centre. */
typedef struct {
  uint32_t mass;
  int64_t moment_x, moment_y;
} GrayDisk;

GRAY_KERNEL_INLINE uint32_t gray_running_sum(const uint32_t *row, int x) {
  return x < 0 ? 0 : row[x];
}

GRAY_KERNEL_INLINE GrayDisk gray_weigh_disk(const GraySpotSearch *job, int x, int y) {
  GrayDisk disk = {0, 0, 0};
  GRAY_IN_FOURS
  for (int dy = -job->radius; dy <= job->radius; dy++) {
    const uint32_t *row = job->sums + (ptrdiff_t)(y + dy) * job->pitch;
    const int half = job->half_widths[dy + job->radius];
    const uint32_t left = gray_running_sum(row, x - half - 1);
    const uint32_t right = row[x + half];
    const uint32_t before = left - gray_running_sum(row, x - half - 2);
    const uint32_t mass = right - gray_running_sum(row, x + half - 1) - before;
    /* Each level counts once for each place from its own to the stretch's end. */
    const uint32_t from_end = right - left - (uint32_t)(2 * half + 1) * before;
    disk.mass += mass;
    disk.moment_x += (int32_t)((uint32_t)(half + 1) * mass - from_end);
    disk.moment_y += (int64_t)dy * (int32_t)mass;
  }
  return disk;
}

/* One pixel towards a centroid that is more than 0.6 away, if the disk then fits in the frame. */
GRAY_KERNEL_INLINE int gray_follow(int centre, int64_t moment, uint32_t mass, int radius,
                                   int length) {
  const int step = (5 * moment > 3 * (int64_t)mass) - (-5 * moment > 3 * (int64_t)mass);
  return gray_clamp(centre + step, radius, length - 1 - radius);
}

/* Each move lowers the mean squared distance of the mass that the disk had, so some stays in it. */
GRAY_KERNEL_INLINE uint16_t gray_offset_of(int64_t moment, uint32_t mass, int radius) {
  const uint64_t from_corner = (uint64_t)(moment + (int64_t)radius * mass);
  // NOLINTNEXTLINE(*DivideZero)
  return (uint16_t)((from_corner * GRAY_SPOT_STEPS + mass / 2) / mass);
}

/* A spot that is too light can only displace lighter ones, so it is dropped here. */
GRAY_KERNEL_INLINE void gray_settle(const GraySpotSearch *job, int at, uint32_t threshold,
                                    uint32_t highest) {
  enum { MOST_DISKS = 10 };
  int x = at % job->pitch;
  int y = at / job->pitch;
  if (gray_min(gray_min(x, job->width - 1 - x), gray_min(y, job->height - 1 - y)) < job->margin ||
      ((const pixel *)job->levels)[at] <= threshold)
    return;
  GrayDisk disk;
  for (int tried = 1;; tried++) {
    disk = gray_weigh_disk(job, x, y);
    const int next_x = gray_follow(x, disk.moment_x, disk.mass, job->radius, job->width);
    const int next_y = gray_follow(y, disk.moment_y, disk.mass, job->radius, job->height);
    if (tried == MOST_DISKS || (next_x == x && next_y == y))
      break;
    x = next_x;
    y = next_y;
  }
  const int centre = y * job->pitch + x;
  if ((uint64_t)disk.mass * highest < job->least_mass || !gray_claim_bit(job->centres, centre))
    return;
  const GraySpotOffset offset = {gray_offset_of(disk.moment_x, disk.mass, job->radius),
                                 gray_offset_of(disk.moment_y, disk.mass, job->radius)};
  job->masses[centre] = disk.mass;
  job->offsets[centre] = offset;
}

typedef struct {
  int x, y;
  uint32_t mass;
  GraySpotOffset offset;
} GrayCentre;

GRAY_KERNEL_INLINE GrayCentre gray_centre_at(const GraySpotSearch *job, int x, int y) {
  const GrayCentre centre = {x, y, job->masses[y * job->pitch + x],
                             job->offsets[y * job->pitch + x]};
  return centre;
}

/* Of equal masses the one with the greater x + y wins, and then the later. */
GRAY_KERNEL_INLINE bool gray_displaces(GrayCentre other, GrayCentre own, int separation) {
  const int dx = (other.x - own.x) * GRAY_SPOT_STEPS + other.offset.x - own.offset.x;
  const int dy = (other.y - own.y) * GRAY_SPOT_STEPS + other.offset.y - own.offset.y;
  if ((int64_t)dx * dx + (int64_t)dy * dy >= (int64_t)separation * separation)
    return false;
  return other.mass != own.mass ? other.mass > own.mass
         : dx + dy != 0         ? dx + dy > 0
         : other.y != own.y     ? other.y > own.y
                                : other.x > own.x;
}

GRAY_KERNEL_INLINE bool gray_is_displaced_within(const GraySpotSearch *job, GrayCentre own,
                                                 int reach) {
  enum { ROWS = 4 }; /* loads in flight */
  const int left = gray_max(own.x - reach, 0);
  const int right = gray_min(own.x + reach, job->width - 1);
  const int bottom = gray_min(own.y + reach, job->height - 1);
  for (int top = gray_max(own.y - reach, 0); top <= bottom; top += ROWS)
    for (int word = left / 32; word <= right / 32; word++) {
      const uint32_t columns =
          ~0U << gray_max(left - 32 * word, 0) & ~0U >> gray_max(32 * word + 31 - right, 0);
      uint32_t rows[ROWS];
      UNROLLED(4)
      for (int i = 0; i < ROWS; i++)
        rows[i] = top + i <= bottom ? job->centres[(top + i) * (job->pitch / 32) + word] : 0;
      UNROLLED(4)
      for (int i = 0; i < ROWS; i++)
        for (uint32_t bits = rows[i] & columns; bits; bits &= bits - 1)
          if (gray_displaces(gray_centre_at(job, 32 * word + gray_first_bit(bits), top + i), own,
                             job->separation))
            return true;
    }
  return false;
}

/* A centre displaces others even if it goes itself. The search widens by stages: those that pass
 * one are about that far apart, so few go on however crowded the frame is. */
GRAY_KERNEL_INLINE bool gray_centre_stays(const GraySpotSearch *job, int at) {
  const GrayCentre own = gray_centre_at(job, at % job->pitch, at / job->pitch);
  const int furthest = job->separation / GRAY_SPOT_STEPS + 2 * job->radius;
  for (int reach = 1;; reach *= 5) {
    if (gray_is_displaced_within(job, own, gray_min(reach, furthest)))
      return false;
    if (reach >= furthest)
      return true;
  }
}

/* Measures every `step`th row of the disk, from `first`. */
GRAY_KERNEL_INLINE GraySpot gray_measure_spot(const GraySpotSearch *job, int at, int first,
                                              int step) {
  GraySpot spot = {0, 0, 0, 0, 0};
  for (int row = first; row <= 2 * job->radius; row += step) {
    const int dy = row - job->radius;
    const int half = job->half_widths[row];
    const pixel *middle = (const pixel *)job->levels + at + (ptrdiff_t)dy * job->pitch;
    uint32_t mass = 0;
    int moment = 0;
    uint64_t squares = 0;
    GRAY_IN_FOURS
    for (int dx = -half; dx <= half; dx++) {
      const uint32_t level = middle[dx];
      mass += level;
      moment += dx * (int)level;
      squares += (uint32_t)(dx * dx * (int)level);
      spot.signal = level > spot.signal ? level : spot.signal;
    }
    spot.mass += mass;
    spot.sum_x += (uint64_t)((int64_t)mass * (at % job->pitch) + moment);
    spot.sum_y += (uint64_t)mass * (uint32_t)(at / job->pitch + dy);
    spot.sum_squares += squares + (uint64_t)mass * (uint32_t)(dy * dy);
  }
  return spot;
}
