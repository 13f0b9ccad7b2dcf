#include "io/picture.h"

#include "io/samples.h"
#include "io/stack.h"

#include <math.h>
#include <string.h>

GrayPicture *gray_picture_new(gint64 width, gint64 height, GrayError *error) {
  if (!gray_samples_check_size(width, height, error))
    return NULL;
  const size_t bytes = (size_t)(width * height) * sizeof(float);
  float *samples = gray_samples_allocate(bytes, error);
  if (!samples)
    return NULL;
  GrayPicture *picture = g_atomic_rc_box_new(GrayPicture);
  *picture = (GrayPicture){(int)width, (int)height, samples, gray_table_new(samples, bytes)};
  return picture;
}

GrayPicture *gray_picture_ref(GrayPicture *picture) {
  return picture ? g_atomic_rc_box_acquire(picture) : NULL;
}

static void clear(void *picture) {
  gray_table_clear(&((GrayPicture *)picture)->table);
}

void gray_picture_unref(GrayPicture *picture) {
  if (picture)
    g_atomic_rc_box_release_full(picture, clear);
}

GrayPlane gray_picture_for_kernels(const GrayPicture *picture, GrayRunner *runner) {
  return gray_plane((void *)gray_table_for_kernels(runner, &picture->table),
                    (ptrdiff_t)sizeof(float) * picture->width, picture->width, picture->height,
                    GRAY_F32);
}

static bool check_use(const GrayStackFormat *format, GrayStackUse use, GrayError *error) {
  if (format->channels > 1)
    return gray_fail(error, GRAY_ERROR_SETTINGS,
                     "it is a stack of %d channels; save the one that is meant by itself",
                     format->channels);
  if (format->frames > 1 && use == GRAY_STACK_REFUSED)
    return gray_fail(error, GRAY_ERROR_SETTINGS,
                     "it is a stack of %d pictures; save one of them, or their average",
                     format->frames);
  return true;
}

static bool check_finite(const GrayPicture *picture, const GrayStackFormat *format, int frame,
                         GrayError *error) {
  const size_t pixels = format->type == GRAY_F32 ? picture->table.bytes / sizeof(float) : 0;
  for (size_t i = 0; i < pixels; i++)
    if (!isfinite(picture->samples[i])) {
      g_autofree char *which = g_strdup_printf(" of picture %d", frame + 1);
      return gray_fail(error, GRAY_ERROR_SETTINGS, "pixel (%zu, %zu)%s is not a finite number",
                       i % picture->width, i / picture->width, format->frames > 1 ? which : "");
    }
  return true;
}

static bool read_frame(GrayStack *stack, int frame, GrayPicture *picture, GrayError *error) {
  const GrayPlane rows = gray_plane(picture->samples, (ptrdiff_t)sizeof(float) * picture->width,
                                    picture->width, picture->height, GRAY_F32);
  GrayError cause = {};
  return gray_stack_read(stack, frame, 0, &rows, error) &&
         (check_finite(picture, gray_stack_format(stack), frame, &cause) ||
          gray_stack_fail(stack, &cause, error));
}

/* Doubles sum 16-bit levels exactly, however long the stack. */
static bool read_mean(GrayStack *stack, GrayPicture *picture, GrayError *error) {
  const int frames = gray_stack_format(stack)->frames;
  const size_t pixels = picture->table.bytes / sizeof(float);
  GrayError cause = {};
  g_autofree double *sums = gray_samples_allocate(pixels * sizeof *sums, &cause);
  if (!sums)
    return gray_stack_fail(stack, &cause, error);
  for (int frame = 0; frame < frames; frame++) {
    if (!read_frame(stack, frame, picture, error))
      return false;
    for (size_t i = 0; i < pixels; i++)
      sums[i] += picture->samples[i];
  }
  for (size_t i = 0; i < pixels; i++)
    picture->samples[i] = (float)(sums[i] / frames);
  return true;
}

GrayPicture *gray_picture_load(const char *property, const char *path, GrayStackUse use,
                               GrayError *error) {
  g_autoptr(GrayStack) stack = gray_stack_open(property, path, error);
  if (!stack)
    return NULL;
  const GrayStackFormat *format = gray_stack_format(stack);
  GrayError cause = {};
  g_autoptr(GrayPicture) picture = check_use(format, use, &cause)
                                       ? gray_picture_new(format->width, format->height, &cause)
                                       : NULL;
  const bool read = !picture              ? gray_stack_fail(stack, &cause, error)
                    : format->frames == 1 ? read_frame(stack, 0, picture, error)
                                          : read_mean(stack, picture, error);
  return read ? g_steal_pointer(&picture) : NULL;
}

GrayPicture *gray_picture_from_plane(const GrayPlane *plane, GrayError *error) {
  g_autoptr(GrayPicture) picture = gray_picture_new(plane->width, plane->height, error);
  g_autofree uint16_t *row = picture ? gray_samples_allocate(gray_row_bytes(plane), error) : NULL;
  if (!row)
    return NULL;
  const GrayPlane rows = gray_plane(picture->samples, (ptrdiff_t)sizeof(float) * plane->width,
                                    plane->width, plane->height, GRAY_F32);
  const GraySamples samples = {.data = row,
                               .type = (GrayStoredType)plane->type,
                               .pixels = plane->width,
                               .step = 1,
                               .colours = 1};
  for (int y = 0; y < plane->height; y++) {
    memcpy(row, gray_row(plane, y), gray_row_bytes(plane));
    if (plane->swapped)
      gray_samples_swap(row, plane->width);
    gray_samples_put(&samples, &(GrayTarget){.rows = rows}, 0, y, error);
  }
  return check_finite(picture, &(GrayStackFormat){.type = plane->type, .frames = 1}, 0, error)
             ? g_steal_pointer(&picture)
             : NULL;
}
