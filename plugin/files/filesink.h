#pragma once

#include <gst/gst.h>

GType gst_gray_file_sink_get_type(void);
