/* How an operation declares its settings. Properties, keywords, type stubs and the reference are
 * all made from these rows. */
#pragma once

#include "core/file.h"

#include <stddef.h>
#include <stdint.h>

typedef enum {
  GRAY_KIND_INT,
  GRAY_KIND_REAL,
  GRAY_KIND_FLAG,
  GRAY_KIND_CHOICE,
  GRAY_KIND_SET, /* any of the options, as a GRAY_BIT for each */
  GRAY_KIND_TEXT,
  GRAY_KIND_FILE,
} GrayKind;

/* Entry i of a list is the option with value i. A NULL name ends the list. */
typedef struct {
  const char *name, *help;
} GrayOption;

/* A number, flag or option is in `number`. A text or a file's name is in `text`; NULL unsets it. */
typedef struct {
  double number;
  char *text;
  GrayFile *file; /* in place of `text`, once it is opened */
} GrayValue;

typedef struct {
  const char *name; /* NULL ends a table */
  const char *help;
  GrayKind kind;
  size_t offset;
  double initial, least, most;
  const char *initial_text;
  bool saturates; /* a number above `most` is accepted too, since it can only mean the same */
  const GrayOption *options;
  const GrayFileType *file_type;
  /* Optional. Whether a value in range is valid by itself. */
  bool (*validate)(const GrayValue *value, GrayError *error);

  /* For a parameter that only some options of the choice `selector` use. Masks have a bit for each
   * option. The other options warn of it, and it waits for a switch. */
  const char *selector;
  uint32_t used_by;
  uint32_t implies;    /* the option that it picks while the selector is unset, if any */
  uint32_t refused_by; /* it is an error at the start beside these, since the user meant another */
  bool needs_selector; /* likewise if nothing picks an option */

  const char *group;   /* what it gives, where other parameters are alternative ways to give that */
  bool start_only;     /* a change waits for the next start */
  bool is_action;      /* setting it does something, even to the value that it has */
  bool pipelines_only; /* the libraries have no use for it */
} GrayParameter;

#define GRAY_BIT(option) (1U << (option))

/* These open a row of the table. `Settings` is the including file's struct. */
#define GRAY_FIELD(its_kind, c_type, field)                                                        \
  .kind = (its_kind), .offset = _Generic(((Settings *)0)->field, c_type: offsetof(Settings, field))
#define GRAY_INT(field, start, low, high)                                                          \
  GRAY_FIELD(GRAY_KIND_INT, int, field), .initial = (start), .least = (low), .most = (high)
#define GRAY_LEVEL(field, start, low) GRAY_INT(field, start, low, UINT16_MAX), .saturates = true
#define GRAY_REAL(field, start, low, high)                                                         \
  GRAY_FIELD(GRAY_KIND_REAL, double, field), .initial = (start), .least = (low), .most = (high)
#define GRAY_FLAG(field, start)                                                                    \
  GRAY_FIELD(GRAY_KIND_FLAG, bool, field), .initial = (start), .most = 1
#define GRAY_CHOICE(field, list) GRAY_FIELD(GRAY_KIND_CHOICE, int, field), .options = (list)
#define GRAY_SET(field, list, start)                                                               \
  GRAY_FIELD(GRAY_KIND_SET, int, field), .options = (list), .initial = (start)
#define GRAY_TEXT(field) GRAY_FIELD(GRAY_KIND_TEXT, char *, field)
#define GRAY_FILE(field, type) GRAY_FIELD(GRAY_KIND_FILE, GrayFile *, field), .file_type = &(type)

#define GRAY_USED_BY(choice, mask) .selector = (choice), .used_by = (mask)
#define GRAY_IMPLIES(choice, option)                                                               \
  GRAY_USED_BY(choice, GRAY_BIT(option)), .implies = GRAY_BIT(option)

static inline bool gray_is_number(const GrayParameter *parameter) {
  return parameter->kind == GRAY_KIND_INT || parameter->kind == GRAY_KIND_REAL;
}

static inline bool gray_is_text(const GrayParameter *parameter) {
  return parameter->kind == GRAY_KIND_TEXT || parameter->kind == GRAY_KIND_FILE;
}

/* A copy that owns its text and a reference to its file. */
GrayValue gray_value_copy(const GrayValue *value);
void gray_value_clear(GrayValue *value);

#define GRAY_MEMBER(type, settings, parameter) (*(type *)((char *)(settings) + (parameter)->offset))

/* Stores a copy in the parameter's field, over whatever is there. */
void gray_value_store(const GrayParameter *parameter, const GrayValue *value, void *settings);

/* Reads a value as gst-launch does. NULL unsets a text or a file. The range is not checked. */
bool gray_value_parse(const GrayParameter *parameter, const char *text, GrayValue *value,
                      GrayError *error);

/* Whether the value is valid by itself. This opens a file, or reads it again if it has changed. */
bool gray_value_check(const GrayParameter *parameter, GrayValue *value, GrayError *error);

/* The names of the options in `mask`, such as "mean or sauvola". The caller frees it. */
char *gray_options_text(const GrayOption *options, uint32_t mask);
