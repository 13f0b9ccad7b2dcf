/* The picture files that a location names. */
#pragma once

#include "core/error.h"

#include <glib.h>

/* Takes a file, a folder, or a pattern in which only * is special. Gives at least one path, in
 * natural order, or NULL and an error that names `property`. */
GPtrArray *gray_list_files(const char *property, const char *location, GrayError *error);

/* Numbers go by their value and letters regardless of case, the same in every locale. */
int gray_compare_names(const char *a, const char *b);
