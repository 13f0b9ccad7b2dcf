/* Settings on their way from any thread to the one that runs frames.
 *
 *   set ──► edited ──publish──► published ──take──► tried ──► in force, dropped or waiting
 *
 * A change is published when its call ends, so a frame never sees half of one. Changes that
 * conflict with the settings in force wait, and are tried again beside each later change. */
#pragma once

#include "core/settings.h"

#include <pthread.h>

/* The latest change of each row in `rows`. */
typedef struct {
  uint32_t rows;
  struct {
    GrayValue value;
    uint64_t serial, call;
  } at[GRAY_MOST_PARAMETERS];
} GrayChanges;

/* Makes the changes to `rows`, in the order in which they were set. */
void gray_changes_apply(const GrayChanges *changes, uint32_t rows, GraySettings *settings);
void gray_changes_drop(GrayChanges *changes, uint32_t rows);
/* The rows of the earliest call among `rows`. */
uint32_t gray_changes_first_call(const GrayChanges *changes, uint32_t rows);

typedef struct {
  pthread_mutex_t lock;
  GraySettings *shown; /* those in force, with the changes that have not been tried yet */
  GrayChanges edited, published;
  uint64_t serial, call;
  bool live; /* else values go straight to `shown`, to be checked at the start */
} GrayPending;

void gray_pending_init(GrayPending *pending, const GraySchema *schema);
void gray_pending_clear(GrayPending *pending);

/* Any thread may call these three. While live, a value that is invalid by itself is dropped. */
bool gray_pending_set(GrayPending *pending, int row, const GrayValue *value, GrayError *error);
void gray_pending_publish(GrayPending *pending);
GrayValue gray_pending_get(GrayPending *pending, int row); /* the caller clears it */

/* Any thread may ask for a copy of all that gray_pending_get would give. */
GraySettings *gray_pending_copy(GrayPending *pending);

/* Goes live and gives a copy of the settings, or stops being live and gives NULL. */
GraySettings *gray_pending_switch(GrayPending *pending, bool live);

/* Moves the published changes into `changes`, and gives their rows. */
uint32_t gray_pending_take(GrayPending *pending, GrayChanges *changes);

/* Says what is in force now that the changes taken so far have been tried. */
void gray_pending_confirm(GrayPending *pending, const GraySettings *in_force);
