/* Registers every element whether or not there is a GPU, and touches no device: the registry
 * caches the outcome, and both its scanner and gst-check fork after loading plugins. */
#include "plugin/api.h"

/* clang-format off */
#define ELEMENTS(X) X(background) X(blobs) X(custom) X(filter) X(flatfield) X(fromyuv) X(levels) \
  X(morph) X(resize) X(smooth) X(threshold) X(toyuv)
/* clang-format on */

#define DECLARE(name) GType gst_gray_##name##_get_type(void);
ELEMENTS(DECLARE)

static gboolean plugin_init(GstPlugin *plugin) {
  gray_api_publish();
#define REGISTER(name)                                                                             \
  gst_element_register(plugin, "gray" #name, GST_RANK_NONE, gst_gray_##name##_get_type()) &&
  return ELEMENTS(REGISTER) TRUE;
}

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, cudagray,
                  "Exact, fast processing of GRAY8 and GRAY16 video on CUDA and the CPU",
                  plugin_init, VERSION, "MIT/X11", PACKAGE, "Unknown package origin")
