/* Sums over a square window: running sums down the columns, then sums of doubling length along a
 * row. */
#include "cpu/bands.h"
#include "cpu/rows.h"

typedef struct {
  const GrayPlane *src, *dst;
  GrayWindow window;
  size_t pitch;
} Job;

typedef struct {
  double *column_squares, *squares; /* whole numbers under 2^53 */
  uint32_t *columns, *doubled[2];
  pixel *entering, *leaving;
} Room;

/* The window moves down so that row `y` enters it. */
static void move_down(const Job *job, const Room *room, int y, bool one_leaves) {
  const int size = job->window.size;
  const int width = job->src->width + size;
  const bool reflect = gray_window_reflects(&job->window);
  read_padded_row(room->entering + size / 2, job->src, y, size / 2, reflect);
  if (one_leaves)
    read_padded_row(room->leaving + size / 2, job->src, y - size, size / 2, reflect);
  const pixel *restrict entering = room->entering;
  const pixel *restrict leaving = room->leaving;
  uint32_t *restrict columns = room->columns;
  double *restrict squares = room->column_squares;
  for (int x = 0; x < width; x++)
    columns[x] += (uint32_t)(entering[x] - leaving[x]);
  for (int x = 0; x < (job->window.kind == GRAY_WINDOW_SAUVOLA ? width : 0); x++)
    squares[x] += (double)(entering[x] - leaving[x]) * (entering[x] + leaving[x]);
}

/* Horner's rule on the bits of the size: each step doubles the length, and may add one column. */
static const uint32_t *sum_along(const Job *job, const Room *room) {
  const int size = job->window.size;
  const uint32_t *from = room->columns;
  for (int bit = 30 - __builtin_clz((unsigned)size), length = 1; bit >= 0; bit--) {
    uint32_t *restrict to = room->doubled[bit % 2];
    const uint32_t *last = room->columns + 2 * length;
    const int count = job->src->width + size - (size >> bit);
    const bool odd = size >> bit & 1;
    for (int x = 0; x < count; x++)
      to[x] = from[x] + from[x + length] + (odd ? last[x] : 0);
    length = size >> bit;
    from = to;
  }
  return from;
}

SPECIALISED void finish_row(const Job *job, const Room *room, int y, GrayWindowKind kind) {
  const GrayWindow window = job->window;
  const int width = job->src->width;
  const uint32_t *restrict sums = sum_along(job, room);
  double *restrict squares = room->squares;
  if (kind == GRAY_WINDOW_SAUVOLA) {
    double running = 0;
    for (int x = 0; x < window.size - 1; x++)
      running += room->column_squares[x];
    for (int x = 0; x < width; x++)
      squares[x] = running +=
          room->column_squares[x + window.size - 1] - (x ? room->column_squares[x - 1] : 0);
  }
  pixel *restrict values = room->entering;
  if (kind != GRAY_WINDOW_MEAN)
    copy_row(values, row_of(job->src, y), width, job->src->swapped);
  for (int x = 0; x < width; x++)
    values[x] = (pixel)gray_window_output(&window, kind, PIXEL_MAX, values[x], sums[x], squares[x]);
  if (job->dst->depth == DEPTH) {
    copy_row(row_of(job->dst, y), values, width, job->dst->swapped);
    return;
  }
  uint8_t *restrict narrow = gray_row(job->dst, y);
  for (int x = 0; x < width; x++)
    narrow[x] = (uint8_t)values[x];
}

enum { ROOM_BYTES = 2 * sizeof(double) + 3 * sizeof(uint32_t) + 2 * sizeof(pixel) }; /* a column */

static void window_band(const void *context, int first, int end, void *scratch) {
  const Job *job = context;
  Room room = {memset(scratch, 0, job->pitch * ROOM_BYTES), (double *)scratch + job->pitch};
  room.columns = (uint32_t *)(room.squares + job->pitch);
  room.doubled[0] = room.columns + job->pitch;
  room.doubled[1] = room.doubled[0] + job->pitch;
  room.entering = (pixel *)(room.doubled[1] + job->pitch);
  room.leaving = room.entering + job->pitch;
  const int below = (job->window.size - 1) / 2;
  for (int y = first - job->window.size / 2; y < first + below; y++)
    move_down(job, &room, y, false);
  for (int y = first; y < end; y++) {
    move_down(job, &room, y + below, y > first);
    if (job->window.kind == GRAY_WINDOW_MEAN)
      finish_row(job, &room, y, GRAY_WINDOW_MEAN);
    else if (job->window.kind == GRAY_WINDOW_ADAPTIVE)
      finish_row(job, &room, y, GRAY_WINDOW_ADAPTIVE);
    else
      finish_row(job, &room, y, GRAY_WINDOW_SAUVOLA);
  }
}

/* Small boxes are summed afresh: that stays in narrow lanes, and divides by a constant. */
SPECIALISED void small_box_row(const Job *job, int y, wide_pixel *restrict columns, int size) {
  const int width = job->src->width;
  const bool swapped = job->src->swapped;
  const loose_pixel *rows[5];
  for (int i = 0; i < size; i++)
    rows[i] = row_of(job->src, gray_reflect(y - size / 2 + i, job->src->height));
  for (int x = 0; x < width; x++) {
    wide_pixel sum = 0;
    for (int i = 0; i < size; i++)
      sum += gray_reorder(rows[i][x], swapped);
    columns[x] = sum;
  }
  for (int i = 1; i <= size / 2; i++) {
    columns[-i] = columns[gray_reflect(-i, width)];
    columns[width - 1 + i] = columns[gray_reflect(width - 1 + i, width)];
  }
  loose_pixel *restrict to = row_of(job->dst, y);
  for (int x = 0; x < width; x++) {
    wide_pixel sum = (wide_pixel)(size * size / 2);
    for (int i = -size / 2; i <= size / 2; i++)
      sum += columns[x + i];
    to[x] = gray_reorder((pixel)(sum / (wide_pixel)(size * size)), swapped);
  }
}

static void small_box_band(const void *context, int first, int end, void *scratch) {
  const Job *job = context;
  wide_pixel *columns = (wide_pixel *)scratch + padded_width(1);
  for (int y = first; y < end; y++)
    if (job->window.size == 3)
      small_box_row(job, y, columns, 3);
    else
      small_box_row(job, y, columns, 5);
}

void GRAY_VARIANT(window)(GrayQueue *queue, const GrayPlane *src, const GrayPlane *dst,
                          GrayWindow window) {
  const Job job = {src, dst, window, padded_width(src->width + window.size + 1)};
  const bool small = window.kind == GRAY_WINDOW_MEAN && (window.size == 3 || window.size == 5);
  gray_run_bands(queue, &(GrayBands){small ? small_box_band : window_band, &job, src->height,
                                     (small ? 4 : 16) * gray_plane_bytes(src),
                                     job.pitch * ROOM_BYTES, window.size});
}
