#include "ops/sensor/defects.h"

#include "io/region.h"
#include "io/samples.h"

/* Each pixel's radius: its distance from a good one, where a diagonal step is 1. Only the rows that
 * have bad pixels, and those near them, are ever touched. */
typedef struct {
  int width, height;
  int *radii;
  bool *is_row_bad;
} Field;

enum { FAR = GRAY_MAX_SIDE, ON_RIM = -1 };

static int *radius_at(const Field *field, int x, int y) {
  return field->radii + (size_t)y * field->width + x;
}

static bool is_inside(const Field *field, GrayRingPlace at) {
  return at.x >= 0 && at.x < field->width && at.y >= 0 && at.y < field->height;
}

#define EACH_BAD_PIXEL(field, x, y)                                                                \
  for (int y = 0; y < (field)->height; y++)                                                        \
    for (int x = 0; x < ((field)->is_row_bad[y] ? (field)->width : 0); x++)                        \
      if (*radius_at(field, x, y) > 0)

static void mark(const Field *field, int x, int y) {
  *radius_at(field, x, y) = FAR;
  field->is_row_bad[y] = true;
}

static void mark_map(const Field *field, const GrayPicture *map) {
  for (int y = 0; map && y < field->height; y++) {
    const float *row = map->samples + (size_t)MIN(y, map->height - 1) * map->width;
    for (int x = 0; x < field->width; x++)
      if (row[x] != 0)
        mark(field, x, y);
  }
}

static bool mark_list(const Field *field, const char *list, GrayError *error) {
  g_autoptr(GArray) boxes = gray_pixels_parse(list ? list : "", error);
  for (guint i = 0; boxes && i < boxes->len; i++) {
    const GrayBox box = g_array_index(boxes, GrayBox, i);
    if (box.left >= field->width || box.top >= field->height)
      return gray_fail(error, GRAY_ERROR_SETTINGS,
                       "pixels has %d,%d, which is beyond the %dx%d frame: each is x,y from 0",
                       box.left, box.top, field->width, field->height);
    mark(field, box.left, box.top);
  }
  return boxes;
}

/* One of the two passes of A. Rosenfeld and J. Pfaltz, "Sequential operations in digital picture
 * processing", 1966. `step` is 1 from the top left, and -1 from the bottom right. */
static void sweep(const Field *field, int step) {
  const int last = field->width - 1;
  for (int y = step > 0 ? 0 : field->height - 1; y >= 0 && y < field->height; y += step) {
    int *row = radius_at(field, 0, y);
    const bool is_first = y - step < 0 || y - step >= field->height;
    const int *before = radius_at(field, 0, is_first ? y : y - step);
    int behind = FAR;
    for (int x = step > 0 ? 0 : last; field->is_row_bad[y] && x >= 0 && x <= last; x += step) {
      if (row[x] && !is_first)
        behind = gray_min(gray_min(behind, before[x]),
                          gray_min(before[MAX(x - 1, 0)], before[MIN(x + 1, last)]));
      if (row[x] > behind + 1)
        row[x] = behind + 1;
      behind = row[x];
    }
  }
}

static bool is_good(const Field *field, GrayRingPlace at) {
  return is_inside(field, at) && *radius_at(field, at.x, at.y) <= 0;
}

/* On the way from a blot's pixel to one on its ring the radius falls by 1 with each step, so the
 * rings of the blot's outermost pixels have the whole rim. Returns how many are new. */
static int mark_rim(const Field *field, int x, int y) {
  int count = 0;
  for (int place = 0; place < 8 * (GRAY_SPECK_RADIUS + 1); place++) {
    const GrayRingPlace at = gray_ring_place(x, y, GRAY_SPECK_RADIUS + 1, place);
    if (is_inside(field, at) && *radius_at(field, at.x, at.y) == 0) {
      *radius_at(field, at.x, at.y) = ON_RIM;
      count++;
    }
  }
  return count;
}

static void count(GrayDefects *self, const Field *field) {
  EACH_BAD_PIXEL(field, x, y) {
    const int radius = *radius_at(field, x, y);
    self->is_all_bad = radius == FAR;
    if (self->is_all_bad)
      return;
    self->reach = MAX(self->reach, radius);
    self->specks += radius <= GRAY_SPECK_RADIUS;
    self->blots += radius > GRAY_SPECK_RADIUS;
    self->rim += radius == GRAY_SPECK_RADIUS + 1 ? 2 * mark_rim(field, x, y) : 0;
  }
}

/* The table has the specks, the blots' pixels, the specks' starts, the rim's starts and the rim. */

GraySpecks gray_defects_specks(const GrayDefects *defects, const void *table, int top) {
  const GrayBadPixel *pixels = table;
  return (GraySpecks){(const uint32_t *)(pixels + defects->specks + defects->blots) + top, pixels,
                      top, defects->specks, defects->most_in_row};
}

GrayBlots gray_defects_blots(const GrayDefects *defects, const void *table) {
  const GraySpecks specks = gray_defects_specks(defects, table, 0);
  const uint32_t *starts = specks.starts + defects->height + 1;
  return (GrayBlots){specks.pixels + defects->specks, defects->blots, starts,
                     starts + defects->height + defects->width + 1, defects->rim};
}

static size_t table_bytes(const GrayDefects *self) {
  return sizeof(GrayBadPixel) * ((size_t)self->specks + self->blots) +
         sizeof(uint32_t) * (2 * ((size_t)self->height + 1) + self->width + self->rim);
}

static void add_up(uint32_t *starts, int lines) {
  for (int line = 0; line < lines; line++)
    starts[line + 1] += starts[line];
}

static void list_bad_pixels(GrayDefects *self, const Field *field) {
  GrayBadPixel *speck = self->table.data;
  GrayBadPixel *blot = speck + self->specks;
  uint32_t *starts = (uint32_t *)gray_defects_specks(self, self->table.data, 0).starts;
  EACH_BAD_PIXEL(field, x, y) {
    const int radius = *radius_at(field, x, y);
    const bool is_speck = radius <= GRAY_SPECK_RADIUS;
    GrayBadPixel *bad = is_speck ? speck++ : blot++;
    *bad = (GrayBadPixel){(uint16_t)x, (uint16_t)y, (uint32_t)radius};
    for (int place = 0; is_speck && place < 8 * radius; place++)
      bad->good |= (uint32_t)is_good(field, gray_ring_place(x, y, radius, place)) << place;
    starts[y + 1] += is_speck;
    self->most_in_row = MAX(self->most_in_row, (int)starts[y + 1]);
  }
  add_up(starts, field->height);
}

static void list_rim(const GrayDefects *self, const Field *field) {
  const GrayBlots blots = gray_defects_blots(self, self->table.data);
  uint32_t *starts = (uint32_t *)blots.starts;
  uint32_t *rim = (uint32_t *)blots.rim;
  int listed = 0;
  for (int y = 0; y < field->height && listed < self->rim / 2; y++)
    for (int x = 0; x < field->width; x++)
      if (*radius_at(field, x, y) == ON_RIM) {
        rim[listed++] = (uint32_t)y << 16 | (uint32_t)x;
        starts[y + 1]++;
        starts[field->height + x + 1]++;
      }
  add_up(starts, field->height + field->width);
  g_autofree uint32_t *next = g_memdup2(starts + field->height, field->width * sizeof *next);
  for (int i = 0; i < listed; i++)
    rim[next[rim[i] & 0xffff]++] = rim[i] << 16 | rim[i] >> 16;
}

static bool fill(GrayDefects *self, GrayError *error) {
  g_autofree bool *is_row_bad = g_new0(bool, self->height);
  g_autofree int *radii = gray_samples_allocate(sizeof *radii * self->width * self->height, error);
  const Field field = {self->width, self->height, radii, is_row_bad};
  if (!radii || !mark_list(&field, self->list, error))
    return false;
  mark_map(&field, self->map);
  sweep(&field, 1);
  sweep(&field, -1);
  count(self, &field);
  if (self->reach == 0)
    return true;
  void *data = gray_samples_allocate(table_bytes(self), error);
  if (!data)
    return false;
  self->table = gray_table_new(data, table_bytes(self));
  list_bad_pixels(self, &field);
  list_rim(self, &field);
  return true;
}

static void clear(void *data) {
  GrayDefects *self = data;
  gray_picture_unref(self->map);
  g_free(self->list);
  gray_table_clear(&self->table);
}

void gray_defects_unref(GrayDefects *defects) {
  if (defects)
    g_rc_box_release_full(defects, clear);
}

GrayDefects *gray_defects_new(GrayPicture *map, const char *list, const GrayPlane *frame,
                              GrayError *error) {
  GrayDefects *self = g_rc_box_new(GrayDefects);
  *self = (GrayDefects){gray_picture_ref(map), g_strdup(list), frame->width, frame->height};
  if (fill(self, error))
    return self;
  gray_defects_unref(self);
  return NULL;
}
