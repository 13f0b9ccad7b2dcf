#include "io/stack.h"

#include "io/decoders.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

struct GrayStack {
  GrayStackFormat format;
  char *name; /* property="path" */
  int file;
  GrayTiffStack *tiff; /* NULL for a PNG */
};

static bool survey(GrayStack *stack, const char *path, GrayError *error) {
  char start[4] = {};
  stack->file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a named pipe would wait */
  if (stack->file < 0 || pread(stack->file, start, sizeof start, 0) < 0)
    return gray_fail(error, GRAY_ERROR_SETTINGS, "%s", g_strerror(errno));
  if (memcmp(start, "\x89PNG", sizeof start) == 0)
    return gray_png_survey(stack->file, &stack->format, error);
  if (start[0] != start[1] || (start[0] != 'I' && start[0] != 'M'))
    return gray_fail(error, GRAY_ERROR_SETTINGS, "it is neither a PNG nor a TIFF file");
  stack->tiff = gray_tiff_stack_open(stack->file, &stack->format, error);
  return stack->tiff != NULL;
}

GrayStack *gray_stack_open(const char *property, const char *path, GrayError *error) {
  g_autoptr(GrayStack) stack = g_atomic_rc_box_new0(GrayStack);
  stack->name = g_strdup_printf("%s=\"%s\"", property, path);
  GrayError cause = {};
  if (survey(stack, path, &cause))
    return g_steal_pointer(&stack);
  gray_stack_fail(stack, &cause, error);
  return NULL;
}

GrayStack *gray_stack_share(GrayStack *stack) {
  return stack ? g_atomic_rc_box_acquire(stack) : NULL;
}

static void clear(void *data) {
  GrayStack *stack = data;
  if (stack->tiff)
    gray_tiff_stack_close(stack->tiff);
  if (stack->file >= 0)
    close(stack->file);
  g_free(stack->name);
}

void gray_stack_close(GrayStack *stack) {
  if (stack)
    g_atomic_rc_box_release_full(stack, clear);
}

const GrayStackFormat *gray_stack_format(const GrayStack *stack) {
  return &stack->format;
}

bool gray_stack_fits(const GrayStackFormat *format, const GrayTarget *target) {
  const GrayPlane *rows = &target->rows;
  return rows->width == format->width && rows->height == format->height && rows->channels == 1 &&
         (target->maps ? rows->type == GRAY_U16
                       : rows->type == GRAY_F32 || rows->type == format->type);
}

bool gray_stack_read(GrayStack *stack, int frame, int channel, const GrayPlane *rows,
                     GrayError *error) {
  return gray_stack_fetch(stack, frame, channel, &(GrayTarget){.rows = *rows}, &(GrayStamp){},
                          error);
}

bool gray_stack_fetch(GrayStack *stack, int frame, int channel, const GrayTarget *target,
                      GrayStamp *stamp, GrayError *error) {
  const GrayStackFormat *format = &stack->format;
  g_assert(!target || gray_stack_fits(format, target));
  if (!stack->tiff)
    *stamp = format->timing.first;
  GrayError cause = {};
  if (frame < 0 || frame >= format->frames || channel < 0 || channel >= format->channels)
    gray_fail(&cause, GRAY_ERROR_SETTINGS,
              "it has frames 0 to %d of channels 0 to %d, and no frame %d of channel %d",
              format->frames - 1, format->channels - 1, frame, channel);
  else if (stack->tiff ? gray_tiff_stack_read(stack->tiff, frame, channel, target, stamp, &cause)
                       : !target || gray_png_read(stack->file, target, &cause))
    return true;
  return gray_stack_fail(stack, &cause, error);
}

bool gray_stack_fail(const GrayStack *stack, const GrayError *cause, GrayError *error) {
  return gray_fail_from(error, cause, "%s cannot be used: %s", stack->name, cause->message);
}
