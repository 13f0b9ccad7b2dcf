/* Reaches the simulator inside the plugin that the tests have loaded. */
#pragma once

#include "tests/simulator/simulator.h"

#include <gmodule.h>
#include <gst/gst.h>

static inline Simulator *loaded_simulator(void) {
  g_autoptr(GstPlugin) plugin = gst_plugin_load_by_name("cudagray");
  SimulatorGetter get = NULL;
  GModule *module = g_module_open(gst_plugin_get_filename(plugin), G_MODULE_BIND_LOCAL);
  g_module_symbol(module, "simulator", (void **)&get);
  g_module_close(module);
  return get();
}
