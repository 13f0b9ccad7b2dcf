#include "core/file.h"

#include <glib.h>

/* File systems keep time in ticks, and the coarsest, FAT's, last two seconds. */
enum { FINE_TICK_MICROSECONDS = 20000, COARSE_TICK_MICROSECONDS = 2000000 };

GrayFile *gray_file_new(const GrayFileType *type, const char *path, void *content) {
  GrayFile *file = g_atomic_rc_box_new(GrayFile);
  *file = (GrayFile){.type = type, .path = g_strdup(path), .content = content};
  return file;
}

static gint64 microseconds(struct timespec time) {
  return (gint64)time.tv_sec * G_USEC_PER_SEC + time.tv_nsec / 1000;
}

GrayFile *gray_file_open(const GrayFileType *type, const char *parameter, const char *path,
                         GrayError *error) {
  GrayFile *file = gray_file_new(type, path, NULL);
  file->settled =
      stat(path, &file->status) == 0 &&
      g_get_real_time() - microseconds(file->status.st_ctim) >
          (file->status.st_ctim.tv_nsec ? FINE_TICK_MICROSECONDS : COARSE_TICK_MICROSECONDS);
  file->content = type->read(parameter, path, error);
  if (!file->content)
    g_clear_pointer(&file, gray_file_unref);
  return file;
}

GrayFile *gray_file_ref(GrayFile *file) {
  return file ? g_atomic_rc_box_acquire(file) : NULL;
}

static void clear(void *data) {
  GrayFile *file = data;
  if (file->content)
    file->type->free(file->content);
  g_free(file->path);
}

void gray_file_unref(GrayFile *file) {
  if (file)
    g_atomic_rc_box_release_full(file, clear);
}

bool gray_file_is_current(const GrayFile *file) {
  if (file->path && file->type->is_built_in && file->type->is_built_in(file->path))
    return file->content != NULL;
  struct stat now;
  return !file->path ||
         (file->settled && stat(file->path, &now) == 0 && now.st_dev == file->status.st_dev &&
          now.st_ino == file->status.st_ino && now.st_size == file->status.st_size &&
          microseconds(now.st_ctim) == microseconds(file->status.st_ctim));
}
