/* Results that travel with a buffer: a meta for each element that has measured it, the newest last.
 * Copies of a meta share one table, which never changes, and whose storage is then used again. */
#pragma once

#include "core/stage.h"
#include "plugin/kept.h"

#include <gst/gst.h>

/* An element's spare tables. Reference counted, since buffers outlive their element. */
typedef struct GrayTablePool GrayTablePool;

typedef struct GraySharedResults {
  GrayResults results;
  const GrayOperation *operation;
  const char *element; /* its name */
  uint64_t frame;
  int width, height; /* of the frame that was measured */

  gatomicrefcount references;
  GrayTablePool *pool;
  struct GraySharedResults *next_spare;
} GraySharedResults;

typedef struct {
  GstMeta meta;
  GraySharedResults *shared;
  bool resized;      /* the picture has another size than was measured */
  bool moved;        /* or has been cropped, turned or shifted since */
  GrayKeptMeta mask; /* see masks.h. It has a label, a layout and a frame, or is all zeros */
} GrayResultsMeta;

GrayTablePool *gray_table_pool_new(const char *element);
void gray_table_pool_unref(GrayTablePool *pool);

/* Gives a writable buffer a copy of the stage's results, which have been collected. */
bool gray_results_meta_add(GstBuffer *buffer, GrayTablePool *pool, const GrayStage *stage,
                           GrayError *error);

/* The newest from an element with that name, or else of that kind, such as "grayblobs". With NULL,
 * the newest of all. If there is none, `error` says which there are. */
const GrayResultsMeta *gray_results_meta_find(GstBuffer *buffer, const char *element,
                                              GrayError *error);

/* The newest from an element with that operation, such as "blobs"; or NULL. */
GrayResultsMeta *gray_results_meta_of_kind(GstBuffer *buffer, const char *operation);

/* The columns that must not be read: those that were not measured, and the positions once the
 * picture is no longer where they point. */
uint64_t gray_results_meta_absent_columns(const GrayResultsMeta *meta);

bool gray_meta_is_results(const GstMeta *meta);

/* Adds a copy of such a meta to `buffer`, for the caller to say what has become of the picture. */
GrayResultsMeta *gray_results_meta_copy(GstBuffer *buffer, const GstMeta *meta);
