#pragma once

#include <gst/base/gstpushsrc.h>

G_DECLARE_FINAL_TYPE(GstGrayFileSrc, gst_gray_file_src, GST, GRAY_FILE_SRC, GstPushSrc)
