#include "io/new_file.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

bool gray_new_file_fail(const char *path, int cause, GrayError *error) {
  return gray_fail(error, GRAY_ERROR_WRITE, "\"%s\" cannot be saved: %s", path,
                   cause == EEXIST ? "it exists already" : g_strerror(cause));
}

bool gray_new_file_open(GrayNewFile *file, const char *path, GrayError *error) {
  struct stat status;
  if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
    return gray_fail(error, GRAY_ERROR_SETTINGS, "\"%s\" cannot be saved: it is not a plain file",
                     path);
  g_autofree char *target = realpath(path, NULL); /* a link may lead to a larger disk */
  g_autofree char *folder = g_path_get_dirname(target ? target : path);
  g_autofree char *temporary = g_build_filename(folder, ".cudagray-XXXXXX", NULL);
  const int descriptor = g_mkstemp_full(temporary, O_RDWR | O_CLOEXEC, 0666);
  if (descriptor < 0)
    return gray_new_file_fail(path, errno, error);
  *file = (GrayNewFile){g_strdup(target ? target : path), g_steal_pointer(&temporary), descriptor};
  return true;
}

/* FAT has no links, and NFS cannot rename without replacing. */
static int rename_without_replacing(const char *temporary, const char *path) {
  if (renameat2(AT_FDCWD, temporary, AT_FDCWD, path, RENAME_NOREPLACE) == 0)
    return 0;
  if ((errno != EINVAL && errno != ENOSYS) || link(temporary, path) != 0)
    return -1;
  unlink(temporary);
  return 0;
}

bool gray_new_file_publish(GrayNewFile *file, bool overwrite, GrayError *error) {
  if (file->temporary &&
      (overwrite ? rename : rename_without_replacing)(file->temporary, file->path) != 0)
    return gray_new_file_fail(file->path, errno, error);
  g_clear_pointer(&file->temporary, g_free);
  return true;
}

bool gray_new_file_close(GrayNewFile *file, GrayError *error) {
  const bool closed =
      !file->path || close(file->file) == 0 || gray_new_file_fail(file->path, errno, error);
  if (file->temporary)
    unlink(file->temporary);
  g_clear_pointer(&file->temporary, g_free);
  g_clear_pointer(&file->path, g_free);
  return closed;
}

static bool transfer(const GrayNewFile *file, uint64_t offset, char *bytes, size_t count,
                     bool writes, GrayError *error) {
  for (size_t done = 0; done < count;) {
    const off_t at = (off_t)(offset + done);
    const ssize_t moved = writes ? pwrite(file->file, bytes + done, count - done, at)
                                 : pread(file->file, bytes + done, count - done, at);
    if (moved > 0)
      done += (size_t)moved;
    else if (moved == 0 || errno != EINTR)
      return gray_new_file_fail(file->path, moved ? errno : EIO, error);
  }
  return true;
}

bool gray_new_file_write(const GrayNewFile *file, uint64_t offset, const void *bytes, size_t count,
                         GrayError *error) {
  return transfer(file, offset, (char *)bytes, count, true, error);
}

bool gray_new_file_read(const GrayNewFile *file, uint64_t offset, void *bytes, size_t count,
                        GrayError *error) {
  return transfer(file, offset, bytes, count, false, error);
}

bool gray_new_file_cut(const GrayNewFile *file, uint64_t size, GrayError *error) {
  return ftruncate(file->file, (off_t)size) == 0 || gray_new_file_fail(file->path, errno, error);
}
