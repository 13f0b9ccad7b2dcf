#include "core/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <poll.h>
#include <signal.h>
#include <sys/file.h>
#include <unistd.h>

enum { PATIENCE_MILLISECONDS = 20, OPEN_FLAGS = O_WRONLY | O_APPEND | O_CLOEXEC | O_NONBLOCK };

static bool fail(const char *path, int cause, GrayError *error) {
  if (cause == EINTR)
    return gray_fail(error, GRAY_ERROR_INTERRUPTED, "interrupted while waiting for \"%.600s\"",
                     path);
  if (cause == EEXIST)
    return gray_fail(error, GRAY_ERROR_CONFLICT,
                     "location=\"%.600s\" already exists: choose another, or set overwrite=true",
                     path);
  if (cause == EWOULDBLOCK)
    return gray_fail(error, GRAY_ERROR_SETTINGS,
                     "location=\"%.600s\" is being written by another element, chain or process: "
                     "give each a file of its own",
                     path);
  return gray_fail(error, GRAY_ERROR_WRITE, "location=\"%.600s\" cannot be written: %s", path,
                   g_strerror(cause));
}

/* Opening */

/* Where the file system has no locks, writers go unchecked. */
static bool lock(int descriptor) {
  return flock(descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

/* A forked child shares the lock, and would hold it after a mere close. */
static void unlock_and_close(int descriptor) {
  flock(descriptor, LOCK_UN);
  close(descriptor);
}

/* The errno that writing a new file would meet, or 0. A pipe or device has nothing to lose. */
static int obstacle_at(const char *path, bool overwrite) {
  struct stat status;
  if (stat(path, &status) != 0) {
    const int cause = errno;
    g_autofree char *folder = g_path_get_dirname(path);
    return cause != ENOENT ? cause : faccessat(AT_FDCWD, folder, W_OK, AT_EACCESS) ? errno : 0;
  }
  if (!S_ISREG(status.st_mode))
    return S_ISDIR(status.st_mode) ? EISDIR : 0;
  const int descriptor = open(path, OPEN_FLAGS);
  if (descriptor < 0)
    return overwrite ? errno : EEXIST;
  const bool is_free = lock(descriptor);
  unlock_and_close(descriptor);
  return !is_free ? EWOULDBLOCK : overwrite ? 0 : EEXIST;
}

bool gray_journal_check(const char *path, bool overwrite, GrayError *error) {
  const int cause = obstacle_at(path, overwrite);
  return !cause || fail(path, cause, error);
}

static bool is_as_left(const GrayJournal *journal, const struct stat *now) {
  const struct stat *left = &journal->left;
  return journal->path && now->st_dev == left->st_dev && now->st_ino == left->st_ino &&
         (!S_ISREG(now->st_mode) ||
          (now->st_size == left->st_size && now->st_mtim.tv_sec == left->st_mtim.tv_sec &&
           now->st_mtim.tv_nsec == left->st_mtim.tv_nsec));
}

static bool is_interrupted(const GrayRunner *runner) {
  if (runner && !gray_runner_is_interrupted(runner))
    return false;
  errno = EINTR;
  return true;
}

static int open_pipe(const char *path, const GrayRunner *runner) {
  int descriptor = -1;
  while ((descriptor = open(path, OPEN_FLAGS)) < 0 && errno == ENXIO && !is_interrupted(runner))
    poll(NULL, 0, PATIENCE_MILLISECONDS);
  return descriptor;
}

/* The file is emptied only under the lock, since it may be another writer's. Returns an errno. */
static int take(GrayJournal *journal, int descriptor, bool goes_on) {
  struct stat status;
  if (fstat(descriptor, &status) != 0)
    return errno;
  if (S_ISREG(status.st_mode) && (!lock(descriptor) || (!goes_on && ftruncate(descriptor, 0) != 0)))
    return errno;
  *journal = (GrayJournal){.path = journal->path,
                           .is_open = true,
                           .descriptor = descriptor,
                           .process = getpid(),
                           .size = goes_on ? journal->size : 0};
  return 0;
}

bool gray_journal_open(GrayJournal *journal, const char *path, bool overwrite,
                       const GrayRunner *runner, GrayError *error) {
  struct stat status;
  const bool exists = stat(path, &status) == 0;
  const bool goes_on = exists && is_as_left(journal, &status) && journal->process == getpid();
  if (!goes_on && !gray_journal_check(path, overwrite, error))
    return false;
  const int creation = O_CREAT | (overwrite || exists ? 0 : O_EXCL);
  const int descriptor = exists && S_ISFIFO(status.st_mode)
                             ? open_pipe(path, runner)
                             : open(path, OPEN_FLAGS | creation, 0666);
  const int cause = descriptor < 0 ? errno : take(journal, descriptor, goes_on);
  if (cause && descriptor >= 0)
    close(descriptor);
  if (cause)
    return fail(path, cause, error);
  g_free(journal->path);
  journal->path = g_strdup(path);
  return true;
}

/* Writing */

/* Returns an errno. `rest` counts the bytes that have not been written. */
static int write_all(int descriptor, const char *data, size_t *rest, const GrayRunner *runner) {
  while (*rest > 0) {
    const ssize_t written = write(descriptor, data, *rest);
    if (written >= 0) {
      data += written;
      *rest -= (size_t)written;
    } else if ((errno != EAGAIN && errno != EINTR) || is_interrupted(runner)) {
      return errno;
    } else {
      poll(&(struct pollfd){descriptor, POLLOUT}, 1, PATIENCE_MILLISECONDS);
    }
  }
  return 0;
}

/* A limit on the size of files, or a pipe with no reader, would otherwise end the process. */
static int write_without_signals(int descriptor, const char *data, size_t *rest,
                                 const GrayRunner *runner) {
  sigset_t signals;
  sigset_t before;
  sigemptyset(&signals);
  sigaddset(&signals, SIGXFSZ);
  sigaddset(&signals, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &signals, &before);
  const int cause = write_all(descriptor, data, rest, runner);
  if (cause == EFBIG || cause == EPIPE)
    sigtimedwait(&signals, NULL, &(struct timespec){});
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return cause;
}

bool gray_journal_append(GrayJournal *journal, const char *entry, size_t bytes,
                         const GrayRunner *runner, GrayError *error) {
  if (journal->process != getpid())
    return fail(journal->path, EWOULDBLOCK, error);
  if (journal->is_torn)
    return gray_fail(error, GRAY_ERROR_WRITE,
                     "location=\"%.600s\" ends in part of a frame, so no more can follow",
                     journal->path);
  size_t rest = bytes;
  const int cause = bytes ? write_without_signals(journal->descriptor, entry, &rest, runner) : 0;
  if (cause) {
    journal->is_torn = rest < bytes && ftruncate(journal->descriptor, journal->size) != 0;
    return fail(journal->path, cause, error);
  }
  journal->size += (off_t)bytes;
  return true;
}

/* A network's disk may be found full only now. A pipe has nothing to wait for. */
bool gray_journal_sync(const GrayJournal *journal, GrayError *error) {
  return !journal->is_open || fdatasync(journal->descriptor) == 0 || errno == EINVAL ||
         fail(journal->path, errno, error);
}

/* Closing */

void gray_journal_close(GrayJournal *journal) {
  if (!journal->is_open)
    return;
  journal->is_open = false;
  if (journal->is_torn || fstat(journal->descriptor, &journal->left) != 0)
    journal->left = (struct stat){};
  if (journal->process == getpid())
    unlock_and_close(journal->descriptor);
  else
    close(journal->descriptor);
}

void gray_journal_clear(GrayJournal *journal) {
  gray_journal_close(journal);
  g_free(journal->path);
  *journal = (GrayJournal){};
}
