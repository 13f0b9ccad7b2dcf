#include "plugin/detections.h"

#include "plugin/metas.h"

#include <gst/analytics/analytics.h>

/* The meta relates every pair of entries in one table, which it copies whenever it grows by its
 * first size. So it starts with room for ours, and a tracker's entries make it grow only once. */
enum { LEAST_ENTRIES = 8, ENTRY_BYTES = 64 };

typedef struct {
  const GrayResults *results;
  int x, y, width, height, area; /* columns */
} Table;

/* 0 for a region that is not in the frame. */
static uint32_t size_of(const Table *table, size_t row) {
  const GrayResults *results = table->results;
  const int height = gray_region_span(results, table->y, table->height, row).height;
  const double area = table->area < 0 ? gray_results_get(results, table->width, row) * height
                                      : gray_results_get(results, table->area, row);
  return height > 0 ? (uint32_t)CLAMP(area, 1, INT32_MAX) : 0;
}

static size_t count_from(const uint32_t *sizes, size_t rows, uint32_t least) {
  uint32_t count = 0;
  for (size_t row = 0; row < rows; row++)
    count += sizes[row] >= least;
  return count;
}

/* The size of the last region to be taken, found bit by bit, which is quicker than sorting. */
static uint32_t find_cut(const uint32_t *sizes, size_t rows, size_t taken) {
  uint32_t any = 0;
  for (size_t row = 0; row < rows; row++)
    any |= sizes[row];
  uint32_t cut = 0;
  for (uint32_t bit = 1U << (g_bit_storage(any) - 1); bit; bit >>= 1)
    cut |= count_from(sizes, rows, cut | bit) >= taken ? bit : 0;
  return cut;
}

/* Readers look only at a buffer's first such meta, so another detector's is shared. An empty one
 * may be left from the buffer's last trip through its pool, with any size. */
static GstAnalyticsRelationMeta *meta_with_room(GstBuffer *buffer, size_t entries) {
  GstAnalyticsRelationMeta *meta = gst_buffer_get_analytics_relation_meta(buffer);
  if (meta && (gst_analytics_relation_get_length(meta) > 0 ||
               GST_META_FLAG_IS_SET(meta, GST_META_FLAG_LOCKED)))
    return meta;
  if (meta)
    gst_buffer_remove_meta(buffer, (GstMeta *)meta);
  entries = MAX(entries, LEAST_ENTRIES);
  return gst_buffer_add_analytics_relation_meta_full(
      buffer, &(GstAnalyticsRelationMetaInitParams){entries, entries * ENTRY_BYTES});
}

void gray_buffer_add_detections(GstBuffer *buffer, GrayStage *stage) {
  const size_t most = gray_most_detections(stage->settings);
  if (most == 0)
    return;
  const GrayResults *results = &stage->results;
  const Table table = {.results = results,
                       .x = gray_results_find(results, "x"),
                       .y = gray_results_find(results, "y"),
                       .width = gray_results_find(results, "width"),
                       .height = gray_results_find(results, "height"),
                       .area = gray_results_find(results, "area")};
  const size_t rows = results->rows;
  g_autofree uint32_t *sizes = g_new(uint32_t, rows);
  for (size_t row = 0; row < rows; row++)
    sizes[row] = size_of(&table, row);
  const size_t taken = MIN(most, count_from(sizes, rows, 1));
  GstAnalyticsRelationMeta *meta = meta_with_room(buffer, taken);
  if (taken == 0)
    return;
  const GQuark type = g_quark_from_static_string(stage->operation->region_type);
  const uint32_t cut = find_cut(sizes, rows, taken);
  size_t ties = taken - count_from(sizes, rows, cut + 1);
  for (size_t row = 0; row < rows; row++) {
    if (sizes[row] < cut || (sizes[row] == cut && ties == 0))
      continue;
    ties -= sizes[row] == cut;
    const GrayRegionSpan box = gray_region_span(results, table.y, table.height, row);
    gst_analytics_relation_meta_add_od_mtd(
        meta, type, (int)gray_results_get(results, table.x, row), box.top,
        (int)gray_results_get(results, table.width, row), box.height, 1, &(GstAnalyticsODMtd){});
  }
}
