#include "core/held.h"

GrayHeld *gray_held_new(void) {
  return g_new0(GrayHeld, 1);
}

void gray_held_free(GrayHeld *held) {
  for (int i = 0; i < held->capacity; i++)
    gray_storage_clear(held->pictures[i].room.owner, &held->pictures[i].room);
  g_free(held->pictures);
  gray_marks_clear(&held->marks);
  g_free(held);
}

GrayHeldPicture *gray_held_picture(const GrayHeld *held, const GrayStage *keeper) {
  for (int i = 0; i < held->count; i++)
    if (held->pictures[i].keeper == keeper)
      return &held->pictures[i];
  return NULL;
}

void gray_held_want(GrayHeld *held, GrayRunner *runner, GrayStage *keeper) {
  if (gray_held_picture(held, keeper))
    return;
  if (held->count == held->capacity) {
    held->pictures = g_renew(GrayHeldPicture, held->pictures, ++held->capacity);
    held->pictures[held->count].room = (GrayStorage){.owner = runner};
  }
  GrayHeldPicture *picture = &held->pictures[held->count++];
  if (picture->room.owner != runner)
    gray_storage_clear(picture->room.owner, &picture->room);
  picture->room.owner = runner;
  picture->keeper = keeper;
}

void gray_held_begin(GrayHeld *held, GrayRunner *runner) {
  held->count = 0;
  gray_held_want(held, runner, NULL);
}

static const GrayPlane *source_of(const GrayHeldPicture *picture, const GrayPlane *frame) {
  return picture->keeper ? &picture->keeper->kept.rows : frame;
}

/* The picture whose room has these rows, or has just been given a copy of them; or -1. */
static int find_home(const GrayHeld *held, int index, const GrayPlane *frame, GrayPlane *rows) {
  for (int i = 0; i < held->count; i++)
    if (held->pictures[i].room.state.memory == rows->data)
      return i;
  for (int i = 0; i < index; i++) {
    const GrayPlane *other = source_of(&held->pictures[i], frame);
    if (other->data == rows->data && other->stride == rows->stride &&
        gray_same_format(other, rows)) {
      *rows = held->pictures[i].rows;
      return held->pictures[i].home;
    }
  }
  return -1;
}

void gray_held_take(GrayHeld *held, GrayRunner *runner, const GrayPlane *frame) {
  for (int i = 0; i < held->count; i++) {
    GrayHeldPicture *picture = &held->pictures[i];
    const GrayPlane *source = source_of(picture, frame);
    picture->rows = *source;
    picture->rows.frame = NULL;
    picture->home = find_home(held, i, frame, &picture->rows);
    if (picture->home >= 0 || held->borrows)
      continue;
    picture->home = i;
    if (gray_kept_find_room(runner, &picture->room.state, source->height, &picture->rows))
      runner->backend->copy_plane(runner, source, &picture->rows);
  }
}

void gray_held_restore(GrayHeld *held, GrayRunner *runner) {
  for (int i = 0; i < held->count; i++) {
    GrayStorage *room = &held->pictures[i].room;
    if (room->owner != runner)
      gray_storage_move(room->owner, runner, room);
    room->owner = runner;
  }
  for (int i = 0; i < held->count; i++) {
    GrayHeldPicture *picture = &held->pictures[i];
    if (picture->home >= 0)
      picture->rows.data = held->pictures[picture->home].room.state.memory;
    if (picture->keeper) {
      picture->keeper->kept.rows = picture->rows;
      picture->keeper->kept.top = 0;
      picture->keeper->kept.is_wanted = true;
    }
  }
}
