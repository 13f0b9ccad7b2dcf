#include "plugin/results_meta.h"

#include <gst/video/video.h>

/* Tables */

enum { MOST_SPARE_TABLES = 8 };

struct GrayTablePool {
  GMutex lock;
  GraySharedResults *spares;
  int spare_count;
  char *element;
};

GrayTablePool *gray_table_pool_new(const char *element) {
  GrayTablePool *pool = g_atomic_rc_box_new0(GrayTablePool);
  g_mutex_init(&pool->lock);
  pool->element = g_strdup(element);
  return pool;
}

static void free_table(GraySharedResults *table) {
  gray_results_clear(&table->results);
  g_free(table);
}

static GraySharedResults *take_spare(GrayTablePool *pool) {
  g_mutex_lock(&pool->lock);
  GraySharedResults *table = pool->spares;
  if (table) {
    pool->spares = table->next_spare;
    pool->spare_count--;
  }
  g_mutex_unlock(&pool->lock);
  return table;
}

static void clear_pool(gpointer data) {
  GrayTablePool *pool = data;
  for (GraySharedResults *table; (table = take_spare(pool));)
    free_table(table);
  g_mutex_clear(&pool->lock);
  g_free(pool->element);
}

void gray_table_pool_unref(GrayTablePool *pool) {
  g_atomic_rc_box_release_full(pool, clear_pool);
}

static GraySharedResults *acquire_table(GrayTablePool *pool, const GrayOperation *operation) {
  GraySharedResults *table = take_spare(pool);
  if (!table) {
    table = g_new(GraySharedResults, 1);
    *table = (GraySharedResults){.operation = operation, .element = pool->element};
    gray_results_init(&table->results, operation->columns);
  }
  table->results.rows = table->results.count = 0;
  table->pool = g_atomic_rc_box_acquire(pool);
  g_atomic_ref_count_init(&table->references);
  return table;
}

static void release_table(GraySharedResults *table) {
  if (!g_atomic_ref_count_dec(&table->references))
    return;
  GrayTablePool *pool = table->pool;
  g_mutex_lock(&pool->lock);
  if (pool->spare_count < MOST_SPARE_TABLES) {
    table->next_spare = pool->spares;
    pool->spares = g_steal_pointer(&table);
    pool->spare_count++;
  }
  g_mutex_unlock(&pool->lock);
  if (table)
    free_table(table);
  gray_table_pool_unref(pool);
}

/* The meta */

/* With a region's tags, other elements keep, scale or drop it as they do a region. */
static GType api_type(void) {
  static gsize type;
  if (g_once_init_enter(&type)) {
    static const char *tags[] = {GST_META_TAG_VIDEO_STR, GST_META_TAG_VIDEO_ORIENTATION_STR,
                                 GST_META_TAG_VIDEO_SIZE_STR, NULL};
    g_once_init_leave(&type, gst_meta_api_type_register("GstGrayResultsMetaAPI", tags));
  }
  return type;
}

bool gray_meta_is_results(const GstMeta *meta) {
  return meta->info->api == api_type();
}

static gboolean init_meta(GstMeta *meta, gpointer model, GstBuffer *buffer) {
  GrayResultsMeta *self = (GrayResultsMeta *)meta;
  const GstMeta header = *meta;
  *self = *(const GrayResultsMeta *)model;
  self->meta = header;
  g_atomic_ref_count_inc(&self->shared->references);
  if (self->mask.frame)
    gst_buffer_ref(self->mask.frame);
  return TRUE;
}

static void free_meta(GstMeta *meta, GstBuffer *buffer) {
  const GrayResultsMeta *self = (GrayResultsMeta *)meta;
  release_table(self->shared);
  if (self->mask.frame)
    gst_buffer_unref(self->mask.frame);
}

GrayResultsMeta *gray_results_meta_copy(GstBuffer *buffer, const GstMeta *meta) {
  return (GrayResultsMeta *)gst_buffer_add_meta(buffer, meta->info, (gpointer)meta);
}

#define EACH_RESULTS(meta, buffer)                                                                 \
  for (GrayResultsMeta *place = NULL, *meta;                                                       \
       (meta = (GrayResultsMeta *)gst_buffer_iterate_meta_filtered(buffer, (gpointer *)&place,     \
                                                                   api_type()));)

static bool has_table(GstBuffer *buffer, const GraySharedResults *table) {
  EACH_RESULTS (meta, buffer)
    if (meta->shared == table)
      return true;
  return false;
}

static gboolean transform_meta(GstBuffer *to, GstMeta *meta, GstBuffer *from, GQuark type,
                               gpointer data) {
  /* GStreamer 1.20's videoscale makes a plain copy after the scaled one. */
  if (has_table(to, ((GrayResultsMeta *)meta)->shared))
    return TRUE;
  const GstVideoMetaTransform *scale = GST_VIDEO_META_TRANSFORM_IS_SCALE(type) ? data : NULL;
  GrayResultsMeta *copy =
      scale || GST_META_TRANSFORM_IS_COPY(type) ? gray_results_meta_copy(to, meta) : NULL;
  if (copy && scale)
    copy->resized |= scale->in_info->width != scale->out_info->width ||
                     scale->in_info->height != scale->out_info->height;
  return copy != NULL;
}

static const GstMetaInfo *meta_info(void) {
  static const GstMetaInfo *info;
  if (g_once_init_enter(&info))
    g_once_init_leave(&info,
                      gst_meta_register(api_type(), "GstGrayResultsMeta", sizeof(GrayResultsMeta),
                                        init_meta, free_meta, transform_meta));
  return info;
}

bool gray_results_meta_add(GstBuffer *buffer, GrayTablePool *pool, const GrayStage *stage,
                           GrayError *error) {
  GraySharedResults *table = acquire_table(pool, stage->operation);
  table->frame = gray_stage_last_frame(stage);
  table->width = stage->setup.inputs->width;
  table->height = stage->setup.inputs->height;
  const bool copied = gray_results_append(&table->results, &stage->results, error);
  if (copied)
    gst_buffer_add_meta(buffer, meta_info(), &(GrayResultsMeta){.shared = table});
  release_table(table);
  return copied;
}

/* Reading */

static void say_missing(GstBuffer *buffer, const char *element, GrayError *error) {
  g_autoptr(GString) names = g_string_new(NULL);
  EACH_RESULTS (meta, buffer)
    g_string_append_printf(names, "%s%s", names->len ? ", " : "", meta->shared->element);
  if (names->len)
    gray_fail(error, GRAY_ERROR_INPUT, "the frame has no results from \"%.80s\", only from %s",
              element, names->str);
  else
    gray_fail(
        error, GRAY_ERROR_INPUT,
        "the frame has no results: put an element that measures, such as grayblobs, upstream, "
        "with none between that drops metas");
}

const GrayResultsMeta *gray_results_meta_find(GstBuffer *buffer, const char *element,
                                              GrayError *error) {
  const GrayResultsMeta *named = NULL;
  const GrayResultsMeta *of_kind = NULL;
  EACH_RESULTS (meta, buffer) {
    if (!element || g_str_equal(element, meta->shared->element))
      named = meta;
    else if (g_str_has_prefix(element, "gray") &&
             g_str_equal(element + strlen("gray"), meta->shared->operation->name))
      of_kind = meta;
  }
  if (!named && !of_kind)
    say_missing(buffer, element, error);
  return named ? named : of_kind;
}

GrayResultsMeta *gray_results_meta_of_kind(GstBuffer *buffer, const char *operation) {
  GrayResultsMeta *found = NULL;
  EACH_RESULTS (meta, buffer)
    found = g_str_equal(operation, meta->shared->operation->name) ? meta : found;
  return found;
}

static bool is_position(const char *name) {
  const char *dash = strrchr(name, '-');
  const char *last_word = dash ? dash + 1 : name;
  return g_str_equal(last_word, "x") || g_str_equal(last_word, "y");
}

uint64_t gray_results_meta_absent_columns(const GrayResultsMeta *meta) {
  const GrayResults *results = &meta->shared->results;
  /* What a filter reports is not about places in its output. */
  const bool is_displaced = (meta->resized || meta->moved) && meta->shared->operation->measures;
  uint64_t absent = results->absent_columns;
  for (int column = 0; is_displaced && column < results->column_count; column++)
    if (is_position(results->columns[column].name))
      absent |= GRAY_COLUMN_BIT(column);
  return absent;
}
