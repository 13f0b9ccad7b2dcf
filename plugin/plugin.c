/* Registers every element whether or not there is a GPU, and touches no device: the registry
 * caches the outcome, and both its scanner and gst-check fork after loading plugins. */
#include "core/log.h"
#include "ops/operations.h"
#include "plugin/api.h"
#include "plugin/camera/grayunpack.h"
#include "plugin/files/filesink.h"
#include "plugin/files/filesrc.h"
#include "plugin/gate.h"
#include "plugin/keep.h"
#include "plugin/pair/graypair.h"
#include "plugin/yuv/yuv.h"

static GstDebugCategory *categories[GRAY_LOG_CATEGORIES];

static bool log_wants(GrayLogCategory category) {
  return gst_debug_category_get_threshold(categories[category]) >= GST_LEVEL_DEBUG;
}

static void log_write(GrayPlace place, GrayLogCategory category, const char *who,
                      const char *text) {
  gst_debug_log(categories[category], GST_LEVEL_DEBUG, place.file, place.function, place.line, NULL,
                "<%s> %s", who, text);
}

static gboolean plugin_init(GstPlugin *plugin) {
  GST_DEBUG_CATEGORY_INIT(categories[GRAY_LOG_BACKEND], "graybackend", 0,
                          "The backend and device that each gray element opens");
  GST_DEBUG_CATEGORY_INIT(categories[GRAY_LOG_PLAN], "grayplan", 0,
                          "What a gray element makes of its settings and caps");
  GST_DEBUG_CATEGORY_INIT(categories[GRAY_LOG_TRANSFER], "graytransfer", 0,
                          "How each frame crosses to the GPU and back, and why");
  static const GrayLogSink sink = {log_wants, log_write};
  gray_log_add_sink(&sink);
  gray_api_publish();
  bool registered =
      gst_element_register(plugin, "grayfromyuv", GST_RANK_NONE, gst_gray_fromyuv_get_type()) &&
      gst_element_register(plugin, "grayfilesink", GST_RANK_NONE, gst_gray_file_sink_get_type()) &&
      gst_element_register(plugin, "graytoyuv", GST_RANK_NONE, gst_gray_toyuv_get_type()) &&
      gst_element_register(plugin, "grayfilesrc", GST_RANK_NONE, gst_gray_file_src_get_type()) &&
      gst_element_register(plugin, "graycolor", GST_RANK_NONE, gst_gray_color_get_type()) &&
      gst_element_register(plugin, "graygate", GST_RANK_NONE, gst_gray_gate_get_type()) &&
      gst_element_register(plugin, "grayunpack", GST_RANK_NONE, gst_gray_unpack_get_type()) &&
      gst_element_register(plugin, "graykeep", GST_RANK_NONE, gst_gray_keep_get_type()) &&
      gst_element_register(plugin, "graypair", GST_RANK_NONE, gst_gray_pair_get_type()) &&
      gst_element_register(plugin, "grayrecall", GST_RANK_NONE, gst_gray_recall_get_type());
  for (const GrayOperation *const *operation = gray_operations; registered && *operation;
       operation++) {
    g_autofree char *name = g_strconcat("gray", (*operation)->name, NULL);
    registered =
        (*operation)->keeping || (*operation)->draw ||
        *operation == &gray_unpack_operation || /* those have code of their own */
        gst_element_register(plugin, name, GST_RANK_NONE, gst_gray_base_subtype(*operation));
  }
  return registered;
}

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, cudagray,
                  "Exact, fast processing of GRAY8 and GRAY16 video on CUDA and the CPU",
                  plugin_init, VERSION, "MIT/X11", PACKAGE, PACKAGE)
