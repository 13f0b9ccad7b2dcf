/* The properties of an element that is no operation. It reads them once, as it starts. */
#pragma once

#include "core/parameter.h"

#include <gst/gst.h>

typedef struct {
  GstElement *element; /* whose lock guards the rest */
  const GrayParameter *rows;
  GrayValue *values;
  uint32_t given; /* a bit for each row that the user has set */
  bool started;
} GrayStartSettings;

/* Installs the rows as properties. The instance has its GrayStartSettings at `offset`. `name` is
 * the element's, without "gray". */
void gray_start_settings_install(GObjectClass *klass, const char *name, const GrayParameter *rows,
                                 size_t offset);

void gray_start_settings_init(GrayStartSettings *settings, GstElement *element,
                              const GrayParameter *rows);
void gray_start_settings_clear(GrayStartSettings *settings);

/* Whether the user has set it. */
bool gray_start_settings_has(GrayStartSettings *settings, const char *name);

/* Checks the values and copies them to the rows' fields in `fields`, whose texts the caller frees.
 * Until gray_start_settings_stop, a change is warned of and waits. */
bool gray_start_settings_start(GrayStartSettings *settings, void *fields, GrayError *error);
void gray_start_settings_stop(GrayStartSettings *settings);
