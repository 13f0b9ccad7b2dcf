/* A file that grows by whole entries. Each goes to the system in one call as it comes, so a process
 * that is killed has nothing left to write, and a slow disk holds the caller back. */
#pragma once

#include "core/runner.h"

#include <sys/stat.h>
#include <sys/types.h>

/* It starts as zeros. */
typedef struct {
  char *path; /* NULL until it has been opened */
  bool is_open;
  bool is_torn; /* it ends in part of an entry, which a pipe cannot give back */
  int descriptor;
  pid_t process;    /* that opened it */
  off_t size;       /* of the whole entries */
  struct stat left; /* the file as it was when last closed */
} GrayJournal;

/* Whether a new journal could start at `path`, which this leaves untouched. Errors call it
 * `location`. One that `overwrite` would mend is GRAY_ERROR_CONFLICT. */
bool gray_journal_check(const char *path, bool overwrite, GrayError *error);

/* Starts a new file, or goes on with the one that this journal has closed if it is unchanged. A
 * pipe is waited for, here and in appending, until the runner is interrupted. */
bool gray_journal_open(GrayJournal *journal, const char *path, bool overwrite,
                       const GrayRunner *runner, GrayError *error);

/* If this fails, the file is as it was before. */
bool gray_journal_append(GrayJournal *journal, const char *entry, size_t bytes,
                         const GrayRunner *runner, GrayError *error);

/* Waits until it is all on the disk. */
bool gray_journal_sync(const GrayJournal *journal, GrayError *error);

/* Lets other writers have the file. */
void gray_journal_close(GrayJournal *journal);

/* Closes and forgets the file. */
void gray_journal_clear(GrayJournal *journal);
