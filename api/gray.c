#include "api/table.h"

static const GrayApi *find_api(GError **error) {
  if (!g_type_from_name(GRAY_API_TYPE)) {
    [[maybe_unused]] g_autoptr(GstPlugin) plugin = gst_plugin_load_by_name("cudagray");
  }
  const GType type = g_type_from_name(GRAY_API_TYPE);
  const GrayApi *api =
      type ? g_type_get_qdata(type, g_quark_from_static_string(GRAY_API_KEY)) : NULL;
  if (!api)
    g_set_error_literal(error, GST_CORE_ERROR, GST_CORE_ERROR_MISSING_PLUGIN,
                        "no cudagray plugin of this version is installed; check GST_PLUGIN_PATH");
  return api;
}

gboolean gst_gray_device_frame_map(GstGrayDeviceFrame *frame, GstBuffer *buffer, GstMapFlags flags,
                                   gpointer stream, GError **error) {
  g_return_val_if_fail(frame && GST_IS_BUFFER(buffer), FALSE);
  const GrayApi *api = find_api(error);
  return api && api->map(frame, buffer, flags, stream, error);
}

gboolean gst_gray_device_frame_unmap(GstGrayDeviceFrame *frame, GError **error) {
  g_return_val_if_fail(frame && frame->buffer, FALSE);
  const GrayApi *api = find_api(error);
  return api && api->unmap(frame, error);
}

GstBufferPool *gst_gray_device_pool_new(GstCaps *caps, gint device, GError **error) {
  g_return_val_if_fail(GST_IS_CAPS(caps) && gst_caps_is_fixed(caps), NULL);
  const GrayApi *api = find_api(error);
  return api ? api->pool_new(caps, device, error) : NULL;
}

gboolean gst_gray_sink_reads_device(GstElement *sink, GError **error) {
  g_return_val_if_fail(GST_IS_ELEMENT(sink) && sink->numsinkpads == 1, FALSE);
  const GrayApi *api = find_api(error);
  return api && api->sink_reads_device(sink, error);
}

gboolean gst_gray_memory_register(gconstpointer data, gsize size, GError **error) {
  const GrayApi *api = find_api(error);
  return api && api->memory_register(data, size, error);
}

gboolean gst_gray_memory_unregister(gconstpointer data, GError **error) {
  const GrayApi *api = find_api(error);
  return api && api->memory_unregister(data, error);
}

gboolean gst_gray_buffer_get_results(GstBuffer *buffer, const gchar *element,
                                     GstGrayResults *results, GError **error) {
  g_return_val_if_fail(GST_IS_BUFFER(buffer) && results, FALSE);
  const GrayApi *api = find_api(error);
  if (!api || !api->results->get(buffer, element, results, error))
    return FALSE;
  results->api = api->results;
  return TRUE;
}

static const GrayResultsApi *api_of(const GstGrayResults *results) {
  return results->api;
}

const gchar *gst_gray_results_get_column(const GstGrayResults *results, guint index,
                                         GstGrayColumnType *type, gboolean *is_array) {
  g_return_val_if_fail(results && results->api, NULL);
  return api_of(results)->column(results, index, type, is_array);
}

gconstpointer gst_gray_results_get_values(const GstGrayResults *results, const gchar *column,
                                          GstGrayColumnType type, GError **error) {
  g_return_val_if_fail(results && results->api && column, NULL);
  return api_of(results)->values(results, column, type, error);
}

gconstpointer gst_gray_results_get_array(const GstGrayResults *results, const gchar *column,
                                         GstGrayColumnType type, gsize row, gsize *length,
                                         GError **error) {
  g_return_val_if_fail(results && results->api && column && length, NULL);
  return api_of(results)->array(results, column, type, row, length, error);
}

const gchar *gst_gray_results_get_text(const GstGrayResults *results, const gchar *column,
                                       gsize row, GError **error) {
  g_return_val_if_fail(results && results->api && column, NULL);
  return api_of(results)->text(results, column, row, error);
}
