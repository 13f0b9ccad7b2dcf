/* grayfilesink: gives each buffer to io/record.h before it returns, so a slow disk holds the
 * pipeline back and nothing waits in memory for a kill to lose. */
#include "plugin/files/filesink.h"

#include "core/workers.h"
#include "io/record.h"
#include "plugin/caps.h"
#include "plugin/files/start_settings.h"
#include "plugin/layout.h"
#include "plugin/status.h"

#include <gst/base/gstbasesink.h>

typedef GrayRecordSettings Settings;

static const GrayOption compressions[] = {
    [GRAY_COMPRESSION_NONE] = {"none", "The fastest, and ImageJ opens it at any length"},
    [GRAY_COMPRESSION_DEFLATE] = {"deflate", "Nearly every reader has it"},
    [GRAY_COMPRESSION_ZSTD] = {"zstd", "Faster than deflate, but only for TIFF and newer readers"},
    {0},
};

static const GrayParameter parameters[] = {
    {"location", "A .tif stack, or with %d in its name a .tif or .png file for each frame",
     GRAY_TEXT(location), .start_only = true},
    {"compression", "None of them changes a pixel", GRAY_CHOICE(compression, compressions),
     .start_only = true},
    {"overwrite", "Replace files that are already there", GRAY_FLAG(overwrite, false),
     .start_only = true},
    {"index", "The number of the first file", GRAY_INT(index, 0, 0, G_MAXINT), .start_only = true},
    {"n-threads", "Threads that compress a TIFF. 0 is one for each core",
     GRAY_INT(threads, 0, 0, GRAY_MAX_THREADS), .start_only = true},
    {0},
};

typedef struct {
  GstBaseSink parent;
  GrayStartSettings settings;
  GrayRecord *record; /* NULL once it has ended */
  GrayPlane layout;
  gsize packed_size;
  GrayStamp stamp; /* with what the caps say */
} GstGrayFileSink;

typedef struct {
  GstBaseSinkClass parent;
} GstGrayFileSinkClass;

G_DEFINE_TYPE(GstGrayFileSink, gst_gray_file_sink, GST_TYPE_BASE_SINK)

static gboolean start(GstBaseSink *sink) {
  GstGrayFileSink *self = (GstGrayFileSink *)sink;
  GrayError error = {};
  Settings settings = {};
  if (gray_start_settings_start(&self->settings, &settings, &error))
    self->record = gray_record_start(&settings, &error);
  g_free(settings.location);
  if (!self->record)
    gray_start_settings_stop(&self->settings);
  return gray_post_any(sink, GST_MESSAGE_ERROR, &error);
}

/* `error` may hold the reason already. The file is complete before anyone hears of it. */
static bool end_record(GstBaseSink *sink, GrayError *error) {
  GstGrayFileSink *self = (GstGrayFileSink *)sink;
  GrayError warning = {};
  if (self->record)
    gray_record_finish(g_steal_pointer(&self->record), &warning, error);
  if (!error->kind)
    gray_post_any(sink, GST_MESSAGE_WARNING, &warning);
  return gray_post_any(sink, GST_MESSAGE_ERROR, error);
}

static gboolean stop(GstBaseSink *sink) {
  end_record(sink, &(GrayError){});
  gray_start_settings_stop(&((GstGrayFileSink *)sink)->settings);
  return TRUE;
}

static gboolean set_caps(GstBaseSink *sink, GstCaps *caps) {
  GstGrayFileSink *self = (GstGrayFileSink *)sink;
  const GstStructure *fields = gst_caps_get_structure(caps, 0);
  GrayError error = {};
  if (!gray_layout_from_caps(caps, &self->layout, &error))
    return end_record(sink, &error);
  self->packed_size = gray_packed_size(caps);
  self->stamp = (GrayStamp){};
  gst_structure_get_fraction(fields, "framerate", &self->stamp.rate[0], &self->stamp.rate[1]);
  gst_structure_get_int(fields, "depth", &self->stamp.depth);
  return TRUE;
}

static gboolean propose_allocation(GstBaseSink *sink, GstQuery *query) {
  gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL);
  return TRUE;
}

static GstFlowReturn render(GstBaseSink *sink, GstBuffer *buffer) {
  GstGrayFileSink *self = (GstGrayFileSink *)sink;
  if (gray_buffer_is_empty_gap(buffer))
    return GST_FLOW_OK;
  static_assert(GRAY_STAMP_UNKNOWN == GST_CLOCK_TIME_NONE);
  self->stamp.duration = GST_BUFFER_DURATION(buffer);
  self->stamp.time =
      sink->segment.format == GST_FORMAT_TIME
          ? gst_segment_to_stream_time(&sink->segment, GST_FORMAT_TIME, GST_BUFFER_PTS(buffer))
          : GST_BUFFER_PTS(buffer);
  GrayError error = {};
  GrayPlane frame = self->layout;
  GrayPlacement placement;
  GrayMapping mapping = {};
  if (!self->record)
    gray_fail(&error, GRAY_ERROR_INPUT,
              "a frame came after the recording ended: start the element again for another");
  else if (gray_buffer_place(buffer, &frame, self->packed_size, &placement, &error) &&
           gray_buffer_map(buffer, &placement, GST_MAP_READ, &frame, &mapping, &error))
    gray_record_add(self->record, &frame, &self->stamp, &error);
  gray_buffer_unmap(&mapping);
  return !error.kind || end_record(sink, &error) ? GST_FLOW_OK : GST_FLOW_ERROR;
}

/* The base class calls this for EOS once it is playing, and then tells the application. */
static GstFlowReturn wait_event(GstBaseSink *sink, GstEvent *event) {
  const GstFlowReturn flow =
      GST_BASE_SINK_CLASS(gst_gray_file_sink_parent_class)->wait_event(sink, event);
  const bool ends = flow == GST_FLOW_OK && GST_EVENT_TYPE(event) == GST_EVENT_EOS;
  return !ends || end_record(sink, &(GrayError){}) ? flow : GST_FLOW_ERROR;
}

static void finalize(GObject *object) {
  gray_start_settings_clear(&((GstGrayFileSink *)object)->settings);
  G_OBJECT_CLASS(gst_gray_file_sink_parent_class)->finalize(object);
}

static void gst_gray_file_sink_init(GstGrayFileSink *self) {
  gray_start_settings_init(&self->settings, GST_ELEMENT(self), parameters);
  gst_base_sink_set_sync(&self->parent, FALSE);
  gst_base_sink_set_last_sample_enabled(&self->parent, FALSE); /* a camera wants its buffer back */
}

static void gst_gray_file_sink_class_init(GstGrayFileSinkClass *klass) {
  G_OBJECT_CLASS(klass)->finalize = finalize;
  gray_start_settings_install(G_OBJECT_CLASS(klass), "filesink", parameters,
                              offsetof(GstGrayFileSink, settings));
  GstElementClass *element_class = GST_ELEMENT_CLASS(klass);
  gst_element_class_set_static_metadata(element_class, "Gray file sink", "Sink/File/Video",
                                        "Records frames without loss, as TIFF or PNG",
                                        "The gst-cudagray authors");
  g_autoptr(GstCaps) caps = gst_caps_from_string(GRAY_CAPS("{ GRAY8, GRAY16_LE, GRAY16_BE }"));
  gst_element_class_add_pad_template(
      element_class, gst_pad_template_new("sink", GST_PAD_SINK, GST_PAD_ALWAYS, caps));
  GstBaseSinkClass *sink_class = GST_BASE_SINK_CLASS(klass);
  sink_class->start = start;
  sink_class->stop = stop;
  sink_class->set_caps = set_caps;
  sink_class->propose_allocation = propose_allocation;
  sink_class->render = render;
  sink_class->wait_event = wait_event;
}
