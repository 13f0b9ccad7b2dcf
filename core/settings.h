/* An operation's settings: a plain struct that its table of parameters describes. */
#pragma once

#include "core/parameter.h"

enum { GRAY_MOST_PARAMETERS = 32 };

/* An operation's own parameters, followed by those that every operation has. */
typedef struct {
  size_t size;
  int count;
  const GrayParameter *rows[GRAY_MOST_PARAMETERS];
} GraySchema;

typedef enum { GRAY_BACKEND_AUTO, GRAY_BACKEND_CUDA, GRAY_BACKEND_CPU } GrayBackendChoice;

/* The first member of every operation's settings. Masks have a bit for each row of the schema. */
typedef struct {
  const GraySchema *schema;
  uint32_t given;   /* the user has set it */
  uint32_t retired; /* it is unused and has been warned of, or a switch left it behind */
  uint64_t serials[GRAY_MOST_PARAMETERS]; /* rise with each time that a row is set */
  int backend, device, threads;
  int bit_depth;
  bool post_messages, overwrite;
  char *location; /* of the file of results */
  char *with;     /* the label of the frame that is read, or of the one that is kept */
} GraySettings;

/* The row for operations that use white. */
#define GRAY_BIT_DEPTH_PARAMETER(...)                                                              \
  {"bit-depth", "Bits that the samples use; white is 2^bit-depth - 1. 0 is the input's depth",     \
   GRAY_INT(common.bit_depth, 0, 0, 16), __VA_ARGS__}

/* The row for operations that have results. */
#define GRAY_POST_MESSAGES_PARAMETER(start, ...)                                                   \
  {"post-messages", "Post each frame's results on the bus",                                        \
   GRAY_FLAG(common.post_messages, start), .pipelines_only = true, __VA_ARGS__}

bool gray_validate_location(const GrayValue *value, GrayError *error);

/* The rows for operations whose results also go to a meta and a file. */
#define GRAY_RESULTS_PARAMETERS                                                                    \
  GRAY_POST_MESSAGES_PARAMETER(true),                                                              \
      {"location", "A .csv or .jsonl file to write the results to", GRAY_TEXT(common.location),    \
       .validate = gray_validate_location},                                                        \
  {                                                                                                \
    "overwrite", "Replace a file that is already at the location",                                 \
        GRAY_FLAG(common.overwrite, false)                                                         \
  }

/* The row for operations that can read a kept frame. */
#define GRAY_WITH_PARAMETER(...)                                                                   \
  {"with", "The label of the kept frame to use. Unset, it is the one kept last",                   \
   GRAY_TEXT(common.with), __VA_ARGS__}

GraySchema gray_schema_of(const GrayParameter *parameters, size_t settings_size);
int gray_schema_find(const GraySchema *schema, const char *name); /* the row, or -1 */

GraySettings *gray_settings_new(const GraySchema *schema);
GraySettings *gray_settings_copy(const GraySettings *settings);
void gray_settings_free(GraySettings *settings); /* it takes NULL */

/* Whether a plan made from one serves for the other. */
bool gray_settings_equal(const GraySettings *a, const GraySettings *b);

/* The value is borrowed. */
GrayValue gray_settings_get(const GraySettings *settings, int row);

/* Sets a row, and the selector that it implies. `serial` must exceed all earlier ones. A `live`
 * value takes over from its alternatives, where at the start they would be a conflict. */
void gray_settings_set(GraySettings *settings, int row, const GrayValue *value, uint64_t serial,
                       bool live);

bool gray_settings_has(const GraySettings *settings, const char *name); /* whether it was given */

/* When the named parameter was last set, or 0 if it never was. */
uint64_t gray_settings_serial(const GraySettings *settings, const char *name);

/* Checks each value by itself, which opens the files, and that none contradicts another. */
bool gray_settings_check(GraySettings *settings, GrayError *error);

bool gray_settings_files_are_current(const GraySettings *settings);

/* Retires the next parameter that was given and is not used, and says so in `warning`. Returns its
 * row, or -1. */
int gray_settings_next_unused(GraySettings *settings, GrayError *warning);
