/* A failure that stays set: the first cause is the one worth reporting. */
#pragma once

typedef enum {
  GRAY_OK,
  GRAY_ERROR_ABSENT,   /* the backend is not installed or not built */
  GRAY_ERROR_UNUSABLE, /* it is installed, yet cannot be opened */
  GRAY_ERROR_MEMORY,
  GRAY_ERROR_DEVICE,
  GRAY_ERROR_SETTINGS,
  GRAY_ERROR_CONFLICT, /* settings that are each valid do not go together */
  GRAY_ERROR_INPUT,
  GRAY_ERROR_INTERRUPTED,
  GRAY_ERROR_WRITE, /* of a file */
} GrayErrorKind;

/* A place in our source. */
typedef struct {
  const char *file, *function;
  int line;
} GrayPlace;

#ifdef __cplusplus
#define GRAY_HERE (GrayPlace{__FILE__, __func__, __LINE__})
#else
#define GRAY_HERE ((GrayPlace){__FILE__, __func__, __LINE__})
#endif

typedef struct {
  GrayErrorKind kind;
  GrayPlace place; /* where it was found */
  char message[1024];
} GrayError;

/* Sets `error` unless it is already set. Returns false, for `return gray_fail(...)`. */
#define gray_fail(error, kind, ...) gray_fail_at(GRAY_HERE, error, kind, __VA_ARGS__)
bool gray_fail_at(GrayPlace place, GrayError *error, GrayErrorKind kind, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* The same in new words, with the kind and place of `cause`. */
#define gray_fail_from(error, cause, ...)                                                          \
  gray_fail_at((cause)->place, error, (cause)->kind, __VA_ARGS__)
