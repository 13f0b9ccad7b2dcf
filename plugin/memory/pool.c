#include "plugin/memory/pool.h"

struct _GstGrayPool {
  GstBufferPool parent;
  GrayOwner owner;
  GstAllocator *allocator;
  GstVideoInfo info;
  bool adds_meta;
};

G_DEFINE_TYPE(GstGrayPool, gst_gray_pool, GST_TYPE_BUFFER_POOL)

static const gchar **get_options(GstBufferPool *pool) {
  static const gchar *options[] = {GST_BUFFER_POOL_OPTION_VIDEO_META, NULL};
  return options;
}

static gboolean set_config(GstBufferPool *pool, GstStructure *config) {
  GstGrayPool *self = GST_GRAY_POOL(pool);
  GstCaps *caps = NULL;
  guint size = 0;
  guint least = 0;
  guint most = 0;
  GrayPlane layout;
  gsize whole = 0;
  GrayError error = {};
  if (!gst_buffer_pool_config_get_params(config, &caps, &size, &least, &most) || !caps ||
      !gray_storage_from_caps(caps, &layout, &whole, &error) || whole != gray_layout_size(&layout))
    return FALSE;
  gst_buffer_pool_config_set_params(config, caps, (guint)gray_layout_size(&layout), least, most);
  if (size > gray_layout_size(&layout))
    return FALSE;
  self->adds_meta = gst_buffer_pool_config_has_option(config, GST_BUFFER_POOL_OPTION_VIDEO_META) &&
                    !gray_caps_are_array(caps) && gst_video_info_from_caps(&self->info, caps);
  gst_clear_object(&self->allocator);
  self->allocator = gst_gray_allocator_new(&self->owner, &layout, caps);
  return GST_BUFFER_POOL_CLASS(gst_gray_pool_parent_class)->set_config(pool, config);
}

static GstFlowReturn alloc_buffer(GstBufferPool *pool, GstBuffer **buffer,
                                  GstBufferPoolAcquireParams *params) {
  GstGrayPool *self = GST_GRAY_POOL(pool);
  *buffer = gst_buffer_new();
  gst_buffer_append_memory(*buffer, gst_gray_allocator_alloc(self->allocator));
  if (self->adds_meta)
    gst_buffer_add_video_meta_full(*buffer, GST_VIDEO_FRAME_FLAG_NONE,
                                   GST_VIDEO_INFO_FORMAT(&self->info), self->info.width,
                                   self->info.height, GST_VIDEO_INFO_N_PLANES(&self->info),
                                   self->info.offset, self->info.stride);
  return GST_FLOW_OK;
}

/* Without this, filling a recycled buffer would first fetch its old picture. */
static GstFlowReturn acquire_buffer(GstBufferPool *pool, GstBuffer **buffer,
                                    GstBufferPoolAcquireParams *params) {
  GstFlowReturn flow =
      GST_BUFFER_POOL_CLASS(gst_gray_pool_parent_class)->acquire_buffer(pool, buffer, params);
  if (flow == GST_FLOW_OK)
    gst_gray_memory_discard(gst_buffer_peek_memory(*buffer, 0));
  return flow;
}

static void finalize(GObject *object) {
  GstGrayPool *self = GST_GRAY_POOL(object);
  gst_clear_object(&self->allocator);
  gray_status_unref(self->owner.status);
  G_OBJECT_CLASS(gst_gray_pool_parent_class)->finalize(object);
}

static void gst_gray_pool_class_init(GstGrayPoolClass *klass) {
  GstBufferPoolClass *pool_class = GST_BUFFER_POOL_CLASS(klass);
  G_OBJECT_CLASS(klass)->finalize = finalize;
  pool_class->get_options = get_options;
  pool_class->set_config = set_config;
  pool_class->alloc_buffer = alloc_buffer;
  pool_class->acquire_buffer = acquire_buffer;
}

static void gst_gray_pool_init(GstGrayPool *self) {}

GstBufferPool *gst_gray_pool_new(const GrayOwner *owner) {
  GstGrayPool *self = gst_object_ref_sink(g_object_new(gst_gray_pool_get_type(), NULL));
  self->owner = *owner;
  gray_status_ref(owner->status);
  return GST_BUFFER_POOL(self);
}
