/* Shows GLib's locks to ThreadSanitizer. They are built on futexes inside a library that it has not
 * compiled, so it would take whatever they guard for a race. */
#ifdef __SANITIZE_THREAD__
#include <dlfcn.h>
#include <glib.h>
#include <sanitizer/tsan_interface.h>
#include <stdatomic.h>

#define REAL(name)                                                                                 \
  ({                                                                                               \
    static typeof(name) *_Atomic real;                                                             \
    typeof(name) *known = atomic_load_explicit(&real, memory_order_relaxed);                       \
    if (!known)                                                                                    \
      atomic_store_explicit(&real, known = dlsym(RTLD_NEXT, #name), memory_order_relaxed);         \
    known;                                                                                         \
  })

void g_mutex_lock(GMutex *mutex) {
  REAL(g_mutex_lock)(mutex);
  __tsan_acquire(mutex);
}

gboolean g_mutex_trylock(GMutex *mutex) {
  const gboolean locked = REAL(g_mutex_trylock)(mutex);
  if (locked)
    __tsan_acquire(mutex);
  return locked;
}

void g_mutex_unlock(GMutex *mutex) {
  __tsan_release(mutex);
  REAL(g_mutex_unlock)(mutex);
}

void g_cond_wait(GCond *cond, GMutex *mutex) {
  __tsan_release(mutex);
  REAL(g_cond_wait)(cond, mutex);
  __tsan_acquire(mutex);
}

gboolean g_cond_wait_until(GCond *cond, GMutex *mutex, gint64 end_time) {
  __tsan_release(mutex);
  const gboolean signalled = REAL(g_cond_wait_until)(cond, mutex, end_time);
  __tsan_acquire(mutex);
  return signalled;
}

/* A meta is freed by its buffer's last unref, whose atomic operation is in GStreamer and unseen. */
const char *__tsan_default_suppressions(void) {
  return "race:^free_meta$\n";
}
#endif
