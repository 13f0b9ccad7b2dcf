#pragma once

#include <glib-object.h>

GType gst_gray_gate_get_type(void);
