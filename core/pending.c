#include "core/pending.h"

/* The row among `rows`, which are not none, that was set first. */
static int earliest(const GrayChanges *changes, uint32_t rows) {
  int first = __builtin_ctz(rows);
  for (int row = 0; row < GRAY_MOST_PARAMETERS; row++)
    if (rows & GRAY_BIT(row) && changes->at[row].serial < changes->at[first].serial)
      first = row;
  return first;
}

void gray_changes_apply(const GrayChanges *changes, uint32_t rows, GraySettings *settings) {
  for (int row = 0; rows; rows ^= GRAY_BIT(row)) {
    row = earliest(changes, rows);
    gray_settings_set(settings, row, &changes->at[row].value, changes->at[row].serial, true);
  }
}

void gray_changes_drop(GrayChanges *changes, uint32_t rows) {
  for (rows &= changes->rows, changes->rows ^= rows; rows; rows &= rows - 1)
    gray_value_clear(&changes->at[__builtin_ctz(rows)].value);
}

uint32_t gray_changes_first_call(const GrayChanges *changes, uint32_t rows) {
  const uint64_t call = changes->at[earliest(changes, rows)].call;
  for (int row = 0; row < GRAY_MOST_PARAMETERS; row++)
    if (changes->at[row].call != call)
      rows &= ~GRAY_BIT(row);
  return rows;
}

static uint32_t move(GrayChanges *from, GrayChanges *to) {
  const uint32_t moved = from->rows;
  gray_changes_drop(to, moved);
  for (uint32_t rows = moved; rows; rows &= rows - 1)
    to->at[__builtin_ctz(rows)] = from->at[__builtin_ctz(rows)];
  to->rows |= moved;
  from->rows = 0;
  return moved;
}

void gray_pending_init(GrayPending *pending, const GraySchema *schema) {
  *pending = (GrayPending){.shown = gray_settings_new(schema)};
  pthread_mutex_init(&pending->lock, NULL);
}

void gray_pending_clear(GrayPending *pending) {
  gray_pending_switch(pending, false);
  gray_settings_free(pending->shown);
  pthread_mutex_destroy(&pending->lock);
}

bool gray_pending_set(GrayPending *pending, int row, const GrayValue *given, GrayError *error) {
  pthread_mutex_lock(&pending->lock);
  const GrayParameter *parameter = pending->shown->schema->rows[row];
  GrayValue value = gray_value_copy(given);
  bool valid = true;
  if (pending->live) { /* reading a file must not hold up the frames */
    pthread_mutex_unlock(&pending->lock);
    valid = gray_value_check(parameter, &value, error);
    pthread_mutex_lock(&pending->lock);
  }
  if (valid)
    gray_settings_set(pending->shown, row, &value, ++pending->serial, pending->live);
  if (valid && pending->live) {
    GrayChanges *edited = &pending->edited;
    gray_changes_drop(edited, GRAY_BIT(row));
    edited->rows |= GRAY_BIT(row);
    edited->at[row].value = gray_value_copy(&value);
    edited->at[row].serial = pending->serial;
    edited->at[row].call = pending->call;
  }
  pthread_mutex_unlock(&pending->lock);
  gray_value_clear(&value);
  return valid;
}

void gray_pending_publish(GrayPending *pending) {
  pthread_mutex_lock(&pending->lock);
  move(&pending->edited, &pending->published);
  pending->call++;
  pthread_mutex_unlock(&pending->lock);
}

GrayValue gray_pending_get(GrayPending *pending, int row) {
  pthread_mutex_lock(&pending->lock);
  const GrayValue held = gray_settings_get(pending->shown, row);
  const GrayValue value = gray_value_copy(&held);
  pthread_mutex_unlock(&pending->lock);
  return value;
}

GraySettings *gray_pending_copy(GrayPending *pending) {
  pthread_mutex_lock(&pending->lock);
  GraySettings *settings = gray_settings_copy(pending->shown);
  pthread_mutex_unlock(&pending->lock);
  return settings;
}

GraySettings *gray_pending_switch(GrayPending *pending, bool live) {
  pthread_mutex_lock(&pending->lock);
  gray_changes_drop(&pending->edited, UINT32_MAX);
  gray_changes_drop(&pending->published, UINT32_MAX);
  pending->live = live;
  GraySettings *settings = live ? gray_settings_copy(pending->shown) : NULL;
  pthread_mutex_unlock(&pending->lock);
  return settings;
}

uint32_t gray_pending_take(GrayPending *pending, GrayChanges *changes) {
  pthread_mutex_lock(&pending->lock);
  const uint32_t rows = move(&pending->published, changes);
  pthread_mutex_unlock(&pending->lock);
  return rows;
}

void gray_pending_confirm(GrayPending *pending, const GraySettings *in_force) {
  GraySettings *shown = gray_settings_copy(in_force);
  pthread_mutex_lock(&pending->lock);
  gray_changes_apply(&pending->published, pending->published.rows, shown);
  gray_changes_apply(&pending->edited, pending->edited.rows, shown);
  GraySettings *old = pending->shown;
  pending->shown = shown;
  pthread_mutex_unlock(&pending->lock);
  gray_settings_free(old);
}
