/* Frames on the GPU and their results, for applications that embed a pipeline. Build with
 * `pkg-config gst-cudagray`. Call these after gst_init, from any thread. They need the cudagray
 * plugin to be installed. */
#pragma once

/* Early versions of CUDA 12 have a macro that breaks GLib's headers. */
#pragma push_macro("__noinline__")
#undef __noinline__
#include <gst/video/video.h>
#pragma pop_macro("__noinline__")

G_BEGIN_DECLS

typedef enum {
  GST_GRAY_SAMPLE_U8,
  GST_GRAY_SAMPLE_U16,
  GST_GRAY_SAMPLE_S16,
  GST_GRAY_SAMPLE_F32
} GstGraySampleType;

/* The device copy of a buffer. Row y starts at (char *)data + y * pitch. Rows are aligned and
 * padded to 16 bytes. The memory belongs to the primary context of `device`, as the CUDA runtime's
 * does. */
typedef struct {
  gpointer data;
  gsize pitch; /* in bytes */
  gint width, height;
  /* GRAY8, GRAY16_LE or GRAY16_BE; NV12 or P010_10LE, whose chroma starts at the first even row
   * after the luma; or UNKNOWN for an array that only `type` and `channels` describe. */
  GstVideoFormat format;
  gint device;

  /*< private >*/
  GstBuffer *buffer;
  gpointer stream;
  GstMapFlags flags;

  /*< public >*/
  GstGraySampleType type;
  gint channels; /* interleaved */

  /*< private >*/
  gint spare;
  gpointer reserved[GST_PADDING - 1];
} GstGrayDeviceFrame;

/* Gives the device copy of a buffer that came from one of our elements on CUDA, or from a pool made
 * below. `stream` is a cudaStream_t or CUstream. Work that is put on it before the unmap runs after
 * whatever produced the frame; this call itself does not wait. GST_MAP_WRITE needs a writable
 * buffer. */
gboolean gst_gray_device_frame_map(GstGrayDeviceFrame *frame, GstBuffer *buffer, GstMapFlags flags,
                                   gpointer stream, GError **error);

/* Call this once the work is queued, without waiting for it. The buffer can then be pushed or
 * released: its next user waits for that work. */
gboolean gst_gray_device_frame_unmap(GstGrayDeviceFrame *frame, GError **error);

/* An active pool of device buffers, to map for writing and push into an appsrc with the same caps.
 * `device` -1 picks the one that the elements pick. Deactivate the pool before the last unref. */
GstBufferPool *gst_gray_device_pool_new(GstCaps *caps, gint device, GError **error);

/* Says that a sink's frames will be read on the device, so that none is downloaded ahead of time.
 * Mapping one on the host still works. Call it before the pipeline starts. */
gboolean gst_gray_sink_reads_device(GstElement *sink, GError **error);

/* Promises that host memory, such as a camera's ring, stays allocated until it is unregistered.
 * The GPU then fetches frames from it with no copy on the CPU. Freeing or remapping it sooner gives
 * WRONG FRAMES. A frame's bytes may still change as soon as the element has returned.
 *
 * The first frame from the range pins all of it. Where the system refuses that, or there is no GPU,
 * frames are copied as usual. Ranges must not overlap. Memory from GStreamer's default allocator
 * and memory that CUDA has pinned need no such promise. */
gboolean gst_gray_memory_register(gconstpointer data, gsize size, GError **error);

/* Waits for any frame that is being fetched from the range that starts at `data`. The memory may
 * then be freed, even if this fails. */
gboolean gst_gray_memory_unregister(gconstpointer data, GError **error);

typedef enum {
  GST_GRAY_COLUMN_INT32,
  GST_GRAY_COLUMN_UINT32,
  GST_GRAY_COLUMN_DOUBLE,
  GST_GRAY_COLUMN_TEXT,
  GST_GRAY_COLUMN_INT64
} GstGrayColumnType;

/* The table that an element such as grayblobs made of one frame. Nothing is copied: it and all that
 * is read from it last for as long as the caller holds the buffer. */
typedef struct {
  const gchar *element; /* its name */
  guint64 frame;        /* from 0, as that element counts */
  gsize rows;
  gsize count;        /* how many rows there would be if the list were not cut */
  gint width, height; /* of the frame that was measured, in whose pixels all lengths are */

  /*< private >*/
  gconstpointer table, api;
  guint64 absent_columns;
  gpointer reserved[GST_PADDING];
} GstGrayResults;

/* `element` is an element's name, or a kind such as "grayblobs", or NULL for the last that measured
 * the buffer. Once the picture has been moved or resized, the columns of positions are gone. */
gboolean gst_gray_buffer_get_results(GstBuffer *buffer, const gchar *element,
                                     GstGrayResults *results, GError **error);

/* A column's name, or NULL after the last. `type` and `is_array` may be NULL. */
const gchar *gst_gray_results_get_column(const GstGrayResults *results, guint index,
                                         GstGrayColumnType *type, gboolean *is_array);

/* A number for each row. These three give NULL unless there is such a column, of that type. */
gconstpointer gst_gray_results_get_values(const GstGrayResults *results, const gchar *column,
                                          GstGrayColumnType type, GError **error);

/* One row's numbers, in a column of arrays such as histograms. */
gconstpointer gst_gray_results_get_array(const GstGrayResults *results, const gchar *column,
                                         GstGrayColumnType type, gsize row, gsize *length,
                                         GError **error);

const gchar *gst_gray_results_get_text(const GstGrayResults *results, const gchar *column,
                                       gsize row, GError **error);

G_END_DECLS
