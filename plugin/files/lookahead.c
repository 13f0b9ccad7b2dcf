#include "plugin/files/lookahead.h"

#include "plugin/layout.h"

#include <pthread.h>

enum { MOST_BYTES = 256 << 20, SPARE_SLOTS = 2 };

typedef struct {
  int64_t frame;
  GstBuffer *buffer;
  bool done;
  GrayError error;
} Slot;

/* The slots are a ring, and the counts go round it: taken <= claimed <= offered. A slot belongs to
 * the thread that claims it until it is done, and otherwise to the caller. */
struct GrayLookahead {
  GrayPlaylist *list;
  GstBufferPool *pool;
  GrayPlane layout;
  int64_t next, end; /* `next` is the frame to offer */
  int step;
  Slot *slots;
  int size;
  pthread_t *helpers;
  int helper_count;

  pthread_mutex_t lock;
  pthread_cond_t has_work, has_done;
  uint64_t taken, claimed, offered;
  bool closing;
};

static Slot *slot_at(const GrayLookahead *ahead, uint64_t count) {
  return &ahead->slots[count % ahead->size];
}

static void fill(const GrayLookahead *ahead, Slot *slot) {
  GstBuffer *buffer = slot->buffer;
  GrayPlane rows = ahead->layout;
  GrayPlacement placement;
  GrayMapping mapping = {};
  GrayFrameTime time = {};
  if (gray_buffer_place(buffer, &ahead->layout, 0, &placement, &slot->error) &&
      gray_buffer_map(buffer, &placement, GST_MAP_WRITE, &rows, &mapping, &slot->error) &&
      gray_playlist_read(ahead->list, slot->frame, &rows, &time, &slot->error))
    gray_buffer_zero_padding(&mapping, &rows, &ahead->layout);
  gray_buffer_unmap(&mapping);
  GST_BUFFER_PTS(buffer) = time.start;
  GST_BUFFER_DURATION(buffer) = time.duration;
  GST_BUFFER_OFFSET(buffer) = slot->frame;
  GST_BUFFER_OFFSET_END(buffer) = slot->frame + 1;
}

/* Under the lock, which it lets go meanwhile. */
static void do_next(GrayLookahead *ahead) {
  Slot *slot = slot_at(ahead, ahead->claimed++);
  pthread_mutex_unlock(&ahead->lock);
  fill(ahead, slot);
  pthread_mutex_lock(&ahead->lock);
  slot->done = true;
  if (slot == slot_at(ahead, ahead->taken))
    pthread_cond_signal(&ahead->has_done);
}

static void *help(void *data) {
  GrayLookahead *ahead = data;
  pthread_setname_np(pthread_self(), "grayfilesrc");
  pthread_mutex_lock(&ahead->lock);
  while (!ahead->closing)
    if (ahead->claimed < ahead->offered)
      do_next(ahead);
    else
      pthread_cond_wait(&ahead->has_work, &ahead->lock);
  pthread_mutex_unlock(&ahead->lock);
  return NULL;
}

/* The oldest slot, once it is done. It is the caller's until the next offer. */
static Slot *finish_oldest(GrayLookahead *ahead) {
  pthread_mutex_lock(&ahead->lock);
  Slot *slot = slot_at(ahead, ahead->taken);
  if (ahead->claimed == ahead->taken)
    do_next(ahead);
  while (!slot->done)
    pthread_cond_wait(&ahead->has_done, &ahead->lock);
  ahead->taken++;
  pthread_mutex_unlock(&ahead->lock);
  return slot;
}

/* Gives back every buffer. Their frames will be read again. */
static void drop_all(GrayLookahead *ahead) {
  pthread_mutex_lock(&ahead->lock);
  const uint64_t offered = ahead->offered;
  ahead->offered = ahead->claimed;
  pthread_mutex_unlock(&ahead->lock);
  ahead->next -= (int64_t)(offered - ahead->taken) * ahead->step;
  while (ahead->taken < ahead->offered)
    finish_oldest(ahead);
  for (int i = 0; i < ahead->size; i++)
    gst_clear_buffer(&ahead->slots[i].buffer);
}

/* It waits for a buffer only when it holds none, so a pool with a limit cannot deadlock. */
static GstFlowReturn offer_all(GrayLookahead *ahead) {
  while ((ahead->end - ahead->next) * ahead->step > 0 &&
         ahead->offered - ahead->taken < (uint64_t)ahead->size) {
    const bool holds_some = ahead->offered > ahead->taken;
    GstBufferPoolAcquireParams params = {.flags = holds_some ? GST_BUFFER_POOL_ACQUIRE_FLAG_DONTWAIT
                                                             : GST_BUFFER_POOL_ACQUIRE_FLAG_NONE};
    GstBuffer *buffer = NULL;
    const GstFlowReturn flow = gst_buffer_pool_acquire_buffer(ahead->pool, &buffer, &params);
    if (flow != GST_FLOW_OK)
      return holds_some ? GST_FLOW_OK : flow;
    *slot_at(ahead, ahead->offered) = (Slot){.frame = ahead->next, .buffer = buffer};
    ahead->next += ahead->step;
    pthread_mutex_lock(&ahead->lock);
    ahead->offered++;
    pthread_mutex_unlock(&ahead->lock);
    pthread_cond_signal(&ahead->has_work);
  }
  return ahead->offered > ahead->taken ? GST_FLOW_OK : GST_FLOW_EOS;
}

GstFlowReturn gray_lookahead_take(GrayLookahead *ahead, GstBuffer **buffer, GrayError *error) {
  const GstFlowReturn flow = ahead->pool ? offer_all(ahead) : GST_FLOW_NOT_NEGOTIATED;
  if (flow != GST_FLOW_OK)
    return flow;
  Slot *slot = finish_oldest(ahead);
  if (!slot->error.kind) {
    *buffer = g_steal_pointer(&slot->buffer);
    return GST_FLOW_OK;
  }
  *error = slot->error;
  drop_all(ahead);
  ahead->next = slot->frame;
  return GST_FLOW_ERROR;
}

void gray_lookahead_seek(GrayLookahead *ahead, int64_t first, int64_t end, int step) {
  drop_all(ahead);
  ahead->next = first;
  ahead->end = end;
  ahead->step = step;
}

void gray_lookahead_set_pool(GrayLookahead *ahead, GstBufferPool *pool, const GrayPlane *layout) {
  drop_all(ahead);
  gst_object_replace((GstObject **)&ahead->pool, GST_OBJECT(pool));
  ahead->layout = *layout;
}

/* Should a thread not start, the others or the caller do its share. */
GrayLookahead *gray_lookahead_new(GrayPlaylist *list, int threads) {
  const GrayPlaylistFormat *format = gray_playlist_format(list);
  const int64_t room = MAX(MOST_BYTES / (int64_t)gray_plane_bytes(&format->layout), 2);
  const int size = threads == 1 ? 1 : (int)MIN(threads + SPARE_SLOTS, MIN(room, format->frames));
  GrayLookahead *ahead = g_new(GrayLookahead, 1);
  *ahead = (GrayLookahead){.list = list,
                           .step = 1,
                           .slots = g_new0(Slot, size),
                           .size = size,
                           .helpers = g_new(pthread_t, threads),
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .has_work = PTHREAD_COND_INITIALIZER,
                           .has_done = PTHREAD_COND_INITIALIZER};
  while (size > 1 && ahead->helper_count < MIN(threads, size) &&
         pthread_create(&ahead->helpers[ahead->helper_count], NULL, help, ahead) == 0)
    ahead->helper_count++;
  return ahead;
}

void gray_lookahead_free(GrayLookahead *ahead) {
  drop_all(ahead);
  pthread_mutex_lock(&ahead->lock);
  ahead->closing = true;
  pthread_mutex_unlock(&ahead->lock);
  pthread_cond_broadcast(&ahead->has_work);
  for (int i = 0; i < ahead->helper_count; i++)
    pthread_join(ahead->helpers[i], NULL);
  pthread_cond_destroy(&ahead->has_work);
  pthread_cond_destroy(&ahead->has_done);
  pthread_mutex_destroy(&ahead->lock);
  gst_clear_object(&ahead->pool);
  g_free(ahead->helpers);
  g_free(ahead->slots);
  g_free(ahead);
}
