#include "ops/regions/strips.h"

#include <string.h>

/* As GrayContact, between places in `open`. */
typedef struct {
  uint32_t first, second;
  uint64_t count;
} Contact;

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

GrayBlob gray_blob_of(const GrayRegionSums *sums, const GrayPlacing *frame) {
  return (GrayBlob){gray_totals_of(sums, frame), frame->top, sums->levels.root};
}

int gray_blob_order(const void *a, const void *b) {
  const GrayBlob *first = a;
  const GrayBlob *second = b;
  return 2 * ORDER(first->first_top, second->first_top) +
         ORDER(first->first_root, second->first_root);
}

/* Totals */

/* T. F. Chan, G. H. Golub and R. J. LeVeque's update of variances from those of two parts. */
static void pool_variances(GrayTotals *to, const GrayTotals *part) {
  const GrayMoments *a = &to->moments;
  const GrayMoments *b = &part->moments;
  const double own = gray_mean(a->weight, a->weight + b->weight);
  const double other = gray_mean(b->weight, a->weight + b->weight);
  const double dx = gray_mean(a->x, a->weight) - gray_mean(b->x, b->weight);
  const double dy = gray_mean(a->y, a->weight) - gray_mean(b->y, b->weight);
  const double dv = gray_mean(to->sum, a->weight) - gray_mean(part->sum, b->weight);
  const GraySpread first = gray_totals_spread(to);
  const GraySpread second = gray_totals_spread(part);
  to->level_variance =
      own * gray_level_variance(to) + other * (gray_level_variance(part) + own * dv * dv);
  to->spread = (GraySpread){own * first.xx + other * (second.xx + own * dx * dx),
                            own * first.xy + other * (second.xy + own * dx * dy),
                            own * first.yy + other * (second.yy + own * dy * dy)};
  to->is_vast = true;
}

void gray_totals_add(GrayTotals *to, const GrayTotals *part) {
  const int64_t top = MIN(to->top, part->top);
  const int64_t bottom = MAX(to->bottom, part->bottom);
  /* No deviation passes the height or 65536, so until here gray_covariance is exact. */
  if ((to->moments.weight + part->moments.weight) * (uint64_t)MAX(bottom - top, GRAY_MAX_SIDE) >>
      63)
    pool_variances(to, part);
  to->moments =
      (GrayMoments){to->moments.weight + part->moments.weight, to->moments.x + part->moments.x,
                    to->moments.y + part->moments.y,           to->moments.xx + part->moments.xx,
                    to->moments.xy + part->moments.xy,         to->moments.yy + part->moments.yy};
  to->sum += part->sum;
  to->squares += part->squares;
  to->weighted_x += part->weighted_x;
  to->weighted_y += part->weighted_y;
  to->sides += part->sides;
  to->corners += part->corners;
  to->top = top;
  to->bottom = bottom;
  to->left = MIN(to->left, part->left);
  to->right = MAX(to->right, part->right);
  to->least = MIN(to->least, part->least);
  to->touches_border |= part->touches_border;
  if (4 * ORDER(part->most, to->most) + 2 * ORDER(to->peak_y, part->peak_y) +
          ORDER(to->peak_x, part->peak_x) >
      0) {
    to->most = part->most;
    to->peak_x = part->peak_x;
    to->peak_y = part->peak_y;
  }
}

/* Joining. The new frame's regions follow the old ones in `open`, and a root is before its tree. */

static GrayBlob *blob_at(const GrayStrips *strips, uint32_t place) {
  return &g_array_index(strips->open, GrayBlob, place);
}

static uint32_t *parent_of(const GrayStrips *strips, uint32_t place) {
  return &g_array_index(strips->parents, uint32_t, place);
}

static uint32_t root_of(const GrayStrips *strips, uint32_t place) {
  for (uint32_t *parent; *(parent = parent_of(strips, place)) != place;)
    place = *parent = *parent_of(strips, *parent);
  return place;
}

static void unite(const GrayStrips *strips, uint32_t a, uint32_t b) {
  a = root_of(strips, a);
  b = root_of(strips, b);
  if (a == b)
    return;
  GrayBlob *to = blob_at(strips, MIN(a, b));
  const GrayBlob *part = blob_at(strips, MAX(a, b));
  *parent_of(strips, MAX(a, b)) = MIN(a, b);
  gray_totals_add(&to->totals, &part->totals);
  if (gray_blob_order(part, to) < 0) {
    to->first_top = part->first_top;
    to->first_root = part->first_root;
  }
}

static bool is_on(const uint32_t *edge, int x, int width) {
  return x >= 0 && x < width && edge[x / 2] >> x % 2 & 1;
}

static void add_contact(const GrayStrips *strips, uint32_t first, uint32_t second, uint64_t count) {
  if (root_of(strips, first) == root_of(strips, second))
    blob_at(strips, root_of(strips, first))->totals.corners += count;
  else
    g_array_append_vals(strips->contacts, &(Contact){first, second, count}, 1);
}

static void join_edges(const GrayStrips *strips, const uint32_t *below, uint32_t first_new,
                       bool diagonal) {
  const uint32_t *above = (const uint32_t *)strips->edge->data;
  for (int x = 0; x < strips->width; x++) {
    if (!is_on(below, x, strips->width))
      continue;
    const uint32_t own = first_new + below[x / 2] / 4;
    if (is_on(above, x, strips->width)) {
      unite(strips, own, above[x / 2] / 4);
      blob_at(strips, root_of(strips, own))->totals.sides++;
    }
    for (int beside = x - 1; beside <= x + 1; beside += 2) {
      if (!is_on(above, beside, strips->width))
        continue;
      if (diagonal)
        unite(strips, own, above[beside / 2] / 4);
      add_contact(strips, own, above[beside / 2] / 4, 1);
    }
  }
}

static int contact_order(const void *a, const void *b) {
  const Contact *one = a;
  const Contact *other = b;
  return 2 * ORDER(one->first, other->first) + ORDER(one->second, other->second);
}

/* Counts those within a region, and leaves the rest between roots. */
static void settle_contacts(const GrayStrips *strips) {
  for (guint i = 0; i < strips->contacts->len; i++) {
    Contact *contact = &g_array_index(strips->contacts, Contact, i);
    const uint32_t a = root_of(strips, contact->first);
    const uint32_t b = root_of(strips, contact->second);
    if (a == b)
      blob_at(strips, a)->totals.corners += contact->count;
    *contact = (Contact){MIN(a, b), MAX(a, b), contact->count};
  }
}

/* Keeps one for each pair of regions that go on. `places` are their new ones. */
static void carry_contacts(const GrayStrips *strips, const uint32_t *places) {
  g_array_sort(strips->contacts, contact_order);
  Contact *contacts = (Contact *)strips->contacts->data;
  guint kept = 0;
  for (guint i = 0; i < strips->contacts->len; i++) {
    const Contact moved = {places[contacts[i].first], places[contacts[i].second],
                           contacts[i].count};
    if (moved.first == moved.second || MAX(moved.first, moved.second) == UINT32_MAX)
      continue;
    if (kept > 0 && contact_order(&moved, &contacts[kept - 1]) == 0)
      contacts[kept - 1].count += moved.count;
    else
      contacts[kept++] = moved;
  }
  g_array_set_size(strips->contacts, kept);
}

/* Keeps the regions in the new last row, and ends the others. */
static void carry(const GrayStrips *strips, const uint32_t *last_row, int pairs,
                  uint32_t first_new) {
  const uint32_t count = strips->open->len;
  uint32_t *places = parent_of(strips, count);
  memset(places, 0xff, count * sizeof *places);
  uint32_t *edge = (uint32_t *)g_array_set_size(strips->edge, (guint)pairs)->data;
  for (int i = 0; i < pairs; i++)
    if (last_row[i])
      places[root_of(strips, first_new + last_row[i] / 4)] = 0;
  uint32_t kept = 0;
  for (uint32_t i = 0; i < count; i++)
    if (places[i] == 0)
      *blob_at(strips, places[i] = kept++) = *blob_at(strips, i);
    else if (*parent_of(strips, i) == i)
      g_array_append_vals(strips->ended, blob_at(strips, i), 1);
  for (int i = 0; i < pairs; i++)
    edge[i] = last_row[i]
                  ? 4 * places[root_of(strips, first_new + last_row[i] / 4)] + last_row[i] % 4
                  : 0;
  carry_contacts(strips, places);
  g_array_set_size(strips->open, kept);
}

static void make_arrays(GrayStrips *strips) {
  if (strips->open)
    return;
  strips->open = g_array_new(FALSE, FALSE, sizeof(GrayBlob));
  strips->ended = g_array_new(FALSE, FALSE, sizeof(GrayBlob));
  strips->edge = g_array_new(FALSE, FALSE, sizeof(uint32_t));
  strips->contacts = g_array_new(FALSE, FALSE, sizeof(Contact));
  strips->parents = g_array_sized_new(FALSE, FALSE, sizeof(uint32_t), 1);
}

void gray_strips_add(GrayStrips *strips, const GraySurveyReport *report, const GraySearch *search) {
  make_arrays(strips);
  GrayPlacing frame = search->selection.frame;
  frame.top = strips->top;
  frame.is_first = strips->width == 0;
  const uint32_t first_new = strips->open->len;
  const uint32_t count = first_new + report->list->listed;
  g_array_set_size(strips->open, count);
  g_array_set_size(strips->parents, 2 * count); /* the second half is for the new places */
  for (uint32_t i = 0; i < count; i++) {
    *parent_of(strips, i) = i;
    if (i >= first_new)
      *blob_at(strips, i) = gray_blob_of(&report->sums[i - first_new], &frame);
  }
  join_edges(strips, report->edges, first_new, search->labelling.diagonal);
  for (uint32_t i = 0; i < *report->contact_count; i++) {
    const uint32_t places = (uint32_t)report->contacts[i].places;
    add_contact(strips, first_new + places / 65536, first_new + places % 65536,
                report->contacts[i].count);
  }
  settle_contacts(strips);
  const int pairs = gray_div_up(frame.width, 2);
  carry(strips, report->edges + pairs, pairs, first_new);
  strips->top += frame.height;
  strips->width = frame.width;
}

void gray_strips_end(GrayStrips *strips) {
  make_arrays(strips);
  for (uint32_t i = 0; i < strips->open->len; i++)
    blob_at(strips, i)->totals.touches_border = true;
  g_array_append_vals(strips->ended, strips->open->data, strips->open->len);
  g_array_set_size(strips->open, 0);
  g_array_set_size(strips->contacts, 0);
  strips->width = 0;
}

void gray_strips_clear(GrayStrips *strips) {
  GArray *arrays[] = {strips->open, strips->ended, strips->edge, strips->contacts, strips->parents};
  for (size_t i = 0; strips->open && i < G_N_ELEMENTS(arrays); i++)
    g_array_unref(arrays[i]);
  *strips = (GrayStrips){};
}
