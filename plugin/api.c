/* The implementation of gst/gray/gray.h. */
#include "plugin/api.h"

#include "core/backends.h"
#include "core/registry.h"
#include "plugin/api_results.h"
#include "plugin/base.h"
#include "plugin/memory/allocation.h"

static gboolean report(const GrayError *cause, GError **error) {
  if (cause->kind)
    g_propagate_error(error, gray_error_to_glib(cause));
  return !cause->kind;
}

/* The plane of NV12 or P010 also holds the chroma, so the caps give the picture's own size. */
static GstGrayDeviceFrame describe(const GrayPlane *plane, GstBuffer *buffer, int device,
                                   gpointer stream, GstMapFlags flags) {
  static_assert((int)GST_GRAY_SAMPLE_U16 == GRAY_U16 && (int)GST_GRAY_SAMPLE_S16 == GRAY_S16 &&
                (int)GST_GRAY_SAMPLE_F32 == GRAY_F32);
  GstGrayDeviceFrame frame = {.data = plane->data,
                              .pitch = (gsize)plane->stride,
                              .width = plane->width,
                              .height = plane->height,
                              .format = gray_video_format(plane),
                              .device = device,
                              .type = (GstGraySampleType)plane->type,
                              .channels = plane->channels,
                              .buffer = gst_buffer_ref(buffer),
                              .stream = stream,
                              .flags = flags};
  const GstCaps *caps = gst_gray_buffer_own_caps(buffer);
  const GstStructure *fields =
      caps && !gray_caps_are_array(caps) ? gst_caps_get_structure(caps, 0) : NULL;
  if (fields && gst_structure_get(fields, "width", G_TYPE_INT, &frame.width, "height", G_TYPE_INT,
                                  &frame.height, NULL))
    frame.format = gst_video_format_from_string(gst_structure_get_string(fields, "format"));
  return frame;
}

static gboolean map(GstGrayDeviceFrame *result, GstBuffer *buffer, GstMapFlags flags,
                    gpointer stream, GError **error) {
  GrayOwner owner;
  GrayPlane plane;
  GrayError cause = {};
  GrayFrame *frame = gst_gray_buffer_own_frame(buffer, &owner, &plane);
  const bool write = flags & GST_MAP_WRITE;
  if (!frame)
    gray_fail(&cause, GRAY_ERROR_INPUT,
              "the buffer has no device copy: it must come straight from a gray element on CUDA, "
              "or from a device pool");
  else if (write && !(gst_buffer_is_writable(buffer) && gst_buffer_is_all_memory_writable(buffer) &&
                      !GST_MEMORY_IS_READONLY(gst_buffer_peek_memory(buffer, 0))))
    gray_fail(&cause, GRAY_ERROR_INPUT,
              "the buffer or its memory is shared, so it cannot be written");
  else if (owner.frames->begin_use(frame, stream, write, &plane, &cause))
    *result = describe(&plane, buffer, owner.device, stream, flags);
  return report(&cause, error);
}

static gboolean unmap(GstGrayDeviceFrame *mapped, GError **error) {
  GrayOwner owner;
  GrayPlane plane;
  GrayError cause = {};
  GrayFrame *frame = gst_gray_buffer_own_frame(mapped->buffer, &owner, &plane);
  if (!frame)
    gray_fail(&cause, GRAY_ERROR_DEVICE, "the frame was lost while it was mapped");
  else
    owner.frames->end_use(frame, mapped->stream, mapped->flags & GST_MAP_WRITE, &cause);
  gst_buffer_unref(mapped->buffer);
  *mapped = (GstGrayDeviceFrame){};
  return report(&cause, error);
}

static GstBufferPool *pool_new(GstCaps *caps, gint device, GError **error) {
  GrayError cause = {};
  GrayPlane layout;
  gsize size = 0;
  GrayRunner *runner = gray_storage_from_caps(caps, &layout, &size, &cause)
                           ? gray_open_backend(&(GrayBackendRequest){.name = "device pool",
                                                                     .backend = GRAY_BACKEND_CUDA,
                                                                     .device = device},
                                               &(GrayError){}, &cause)
                           : NULL;
  GstBufferPool *pool = NULL;
  if (runner) {
    const GrayOwner owner = {runner->backend->frames, runner->device, gray_status_new(NULL)};
    gray_runner_free(runner, &cause);
    pool = cause.kind ? NULL : gray_allocation_pool(&owner, caps);
    if (!pool)
      gray_fail(&cause, GRAY_ERROR_INPUT, "a device pool cannot hold frames of these caps");
    gray_status_unref(owner.status);
  }
  report(&cause, error);
  return pool;
}

/* Most sinks refuse the allocation query, which would lose the hint, so it is answered for them. */
static GstPadProbeReturn add_hint(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  GstQuery *query = GST_PAD_PROBE_INFO_QUERY(info);
  if (GST_QUERY_TYPE(query) != GST_QUERY_ALLOCATION)
    return GST_PAD_PROBE_OK;
  gst_query_add_allocation_meta(query, gst_gray_device_hint_api_get_type(), NULL);
  return GST_PAD_PROBE_HANDLED;
}

static gboolean sink_reads_device(GstElement *sink, GError **error) {
  gst_pad_add_probe(sink->sinkpads->data,
                    GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM | GST_PAD_PROBE_TYPE_PUSH, add_hint, NULL,
                    NULL);
  return TRUE;
}

static gboolean memory_register(gconstpointer data, gsize size, GError **error) {
  GrayError cause = {};
  gray_register_range(data, size, &cause);
  return report(&cause, error);
}

static gboolean memory_unregister(gconstpointer data, GError **error) {
  GrayError cause = {};
  gray_unregister_range(data, &cause);
  return report(&cause, error);
}

void gray_api_publish(void) {
  static GrayApi api = {map,
                        unmap,
                        pool_new,
                        sink_reads_device,
                        memory_register,
                        memory_unregister,
                        &gray_results_api};
  g_type_set_qdata(GST_TYPE_GRAY_BASE, g_quark_from_static_string(GRAY_API_KEY), &api);
}
