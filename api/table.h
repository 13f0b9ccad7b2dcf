/* The library only forwards to the plugin that is loaded, so there is one copy of the memory type.
 */
#pragma once

#include "api/gst/gray/gray.h"

/* The table hangs on this type under this key. Change the key if an entry changes. */
#define GRAY_API_TYPE "GstGrayBase"
#define GRAY_API_KEY "gst-gray-api-3"

typedef struct {
  typeof(gst_gray_buffer_get_results) *get;
  typeof(gst_gray_results_get_column) *column;
  typeof(gst_gray_results_get_values) *values;
  typeof(gst_gray_results_get_array) *array;
  typeof(gst_gray_results_get_text) *text;
} GrayResultsApi;

typedef struct {
  typeof(gst_gray_device_frame_map) *map;
  typeof(gst_gray_device_frame_unmap) *unmap;
  typeof(gst_gray_device_pool_new) *pool_new;
  typeof(gst_gray_sink_reads_device) *sink_reads_device;
  typeof(gst_gray_memory_register) *memory_register;
  typeof(gst_gray_memory_unregister) *memory_unregister;
  const GrayResultsApi *results;
} GrayApi;
