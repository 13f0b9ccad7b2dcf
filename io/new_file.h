/* A file that is written under a temporary name beside its own, and takes its name once it is worth
 * reading. So a reader never sees half of one, and an old file lasts until its successor exists. */
#pragma once

#include "core/error.h"

#include <stddef.h>
#include <stdint.h>

typedef struct {
  char *path;      /* NULL while no file is open */
  char *temporary; /* NULL once it is published */
  int file;
} GrayNewFile;

/* Every error names the file and the cause. */
bool gray_new_file_open(GrayNewFile *file, const char *path, GrayError *error);
bool gray_new_file_publish(GrayNewFile *file, bool overwrite, GrayError *error);
/* Removes a file that was not published. It does nothing if none is open. */
bool gray_new_file_close(GrayNewFile *file, GrayError *error);

bool gray_new_file_write(const GrayNewFile *file, uint64_t offset, const void *bytes, size_t count,
                         GrayError *error);
bool gray_new_file_read(const GrayNewFile *file, uint64_t offset, void *bytes, size_t count,
                        GrayError *error);
bool gray_new_file_cut(const GrayNewFile *file, uint64_t size, GrayError *error);

/* Fails with the words for an errno. */
bool gray_new_file_fail(const char *path, int cause, GrayError *error);
