/* A file that a setting names, with what was read from it. It never changes once made, so plans
 * tell by its address whether they can keep what they derived from it. */
#pragma once

#include "core/error.h"

#include <sys/stat.h>

typedef struct {
  const char *name; /* such as "picture" */
  /* An error names the parameter, the file and the cause. */
  void *(*read)(const char *parameter, const char *path, GrayError *error);
  void (*free)(void *content);
  /* Optional. Whether the path is a name for content that is built in, which `read` gives. */
  bool (*is_built_in)(const char *path);
} GrayFileType;

/* Reference counted. */
typedef struct {
  const GrayFileType *type;
  char *path;    /* NULL if the content came from memory */
  void *content; /* NULL until it has been read */
  struct stat status;
  bool settled; /* it was old enough when read that any later write gives it another time */
} GrayFile;

/* Takes `content`. Either that or `path` is NULL. */
GrayFile *gray_file_new(const GrayFileType *type, const char *path, void *content);
GrayFile *gray_file_open(const GrayFileType *type, const char *parameter, const char *path,
                         GrayError *error);
GrayFile *gray_file_ref(GrayFile *file); /* these two take NULL */
void gray_file_unref(GrayFile *file);

/* Whether the content is still what the disk holds. */
bool gray_file_is_current(const GrayFile *file);
