/* An operation's parameters as GObject properties. */
#pragma once

#include "core/operation.h"

#include <gst/gst.h>

/* `owner` goes into the name of a choice's type: the element's without "gray", or "" if the choice
 * is common to all. */
GParamSpec *gray_property_spec(const char *owner, const GrayParameter *parameter);

/* Installs row i of the schema as property i + 1, and a signal for each action. */
void gray_properties_install(GObjectClass *klass, const GrayOperation *operation);

GrayValue gray_value_from_gobject(const GValue *value); /* it borrows the text */
void gray_value_to_gobject(const GrayValue *value, GValue *result);
