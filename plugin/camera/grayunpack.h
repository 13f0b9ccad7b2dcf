#pragma once

#include <glib-object.h>

GType gst_gray_unpack_get_type(void);
