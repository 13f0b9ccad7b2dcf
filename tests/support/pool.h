/* What a source does to fill the buffers of the element after it. */
#pragma once

#include <gst/gst.h>

/* The active pool that the element after `source` proposes, or NULL if it has none or no caps yet.
 */
static inline GstBufferPool *proposed_pool(GstElement *source) {
  g_autoptr(GstPad) pad = gst_element_get_static_pad(source, "src");
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(pad);
  g_autoptr(GstQuery) query = caps ? gst_query_new_allocation(caps, TRUE) : NULL;
  GstBufferPool *pool = NULL;
  if (query && gst_pad_peer_query(pad, query) && gst_query_get_n_allocation_pools(query) > 0)
    gst_query_parse_nth_allocation_pool(query, 0, &pool, NULL, NULL, NULL);
  if (pool)
    gst_buffer_pool_set_active(pool, TRUE);
  return pool;
}

static inline void release_pool(GstBufferPool *pool) {
  if (pool)
    gst_buffer_pool_set_active(pool, FALSE);
  gst_clear_object(&pool);
}
