/* The plain C library: checks what callers give, and passes it to a chain. */
#include "api/cudagray.h"

#include "core/chain.h"
#include "core/limits.h"
#include "core/registry.h"
#include "io/files.h"
#include "ops/operations.h"

#include <stdlib.h>
#include <string.h>

struct CudagrayChain {
  GrayChain *chain;
  CudagrayColumn columns[GRAY_MOST_RESULT_COLUMNS];
  void *pointers[GRAY_MOST_RESULT_COLUMNS];
};

/* Only its kind is set, since clearing a whole message shows in the time of a small frame. */
#define NEW_CAUSE(cause)                                                                           \
  GrayError cause;                                                                                 \
  (cause).kind = GRAY_OK

static bool report(const GrayError *cause, CudagrayError *error) {
  static const CudagrayErrorKind kinds[] = {
      [GRAY_ERROR_ABSENT] = CUDAGRAY_ERROR_CUDA,
      [GRAY_ERROR_UNUSABLE] = CUDAGRAY_ERROR_CUDA,
      [GRAY_ERROR_MEMORY] = CUDAGRAY_ERROR_MEMORY,
      [GRAY_ERROR_DEVICE] = CUDAGRAY_ERROR_CUDA,
      [GRAY_ERROR_SETTINGS] = CUDAGRAY_ERROR_SETTINGS,
      [GRAY_ERROR_CONFLICT] = CUDAGRAY_ERROR_SETTINGS,
      [GRAY_ERROR_INPUT] = CUDAGRAY_ERROR_IMAGE,
      [GRAY_ERROR_INTERRUPTED] = CUDAGRAY_ERROR_INTERRUPTED,
      [GRAY_ERROR_WRITE] = CUDAGRAY_ERROR_WRITE,
  };
  if (error) {
    error->kind = kinds[cause->kind];
    error->message[0] = '\0';
  }
  if (error && cause->kind) {
    g_autofree char *text = g_utf8_make_valid(cause->message, -1);
    g_strlcpy(error->message, text, sizeof error->message);
    const char *end = NULL;
    g_utf8_validate(error->message, -1, &end);
    error->message[end - error->message] = '\0';
  }
  return !cause->kind;
}

static void print_warning(const char *message, void *data) {
  g_printerr("cudagray: warning: %s\n", message);
}

CudagrayChain *cudagray_chain_new(const char *description, CudagrayError *error) {
  GrayError cause = {};
  CudagrayChain *self = g_new0(CudagrayChain, 1);
  self->chain = gray_chain_new();
  self->chain->warn = print_warning;
  if (!gray_chain_parse(self->chain, description ? description : "", gray_operations, &cause))
    g_clear_pointer(&self, cudagray_chain_free);
  report(&cause, error);
  return self;
}

void cudagray_chain_free(CudagrayChain *self) {
  if (!self)
    return;
  gray_chain_free(self->chain);
  for (int i = 0; i < GRAY_MOST_RESULT_COLUMNS; i++)
    g_free(self->pointers[i]);
  g_free(self);
}

void cudagray_chain_on_warning(CudagrayChain *self, void (*hear)(const char *message, void *data),
                               void *data) {
  self->chain->warn = hear ? hear : print_warning;
  self->chain->warn_data = data;
}

/* Steps */

int cudagray_chain_steps(const CudagrayChain *self) {
  return (int)self->chain->steps->len;
}

static GrayStep *step_at(const CudagrayChain *self, int index, GrayError *error) {
  if (index >= 0 && index < cudagray_chain_steps(self))
    return gray_chain_step(self->chain, index);
  gray_fail(error, GRAY_ERROR_SETTINGS, "there is no step %d: they are 0 to %d", index,
            cudagray_chain_steps(self) - 1);
  return NULL;
}

const char *cudagray_chain_step_name(const CudagrayChain *self, int index) {
  const GrayStep *step = step_at(self, index, &(GrayError){});
  return step ? step->name : NULL;
}

const char *cudagray_chain_step_operation(const CudagrayChain *self, int index) {
  const GrayStep *step = step_at(self, index, &(GrayError){});
  return step ? step->stage.operation->name : NULL;
}

bool cudagray_chain_set(CudagrayChain *self, int index, const char *name, const char *value,
                        CudagrayError *error) {
  GrayError cause = {};
  GrayStep *step = step_at(self, index, &cause);
  if (step)
    gray_step_set_text(step, name, value, &cause);
  return report(&cause, error);
}

/* Images */

static bool read_format(const CudagrayImage *image, const char *role, GrayPlane *plane,
                        GrayError *error) {
  static_assert((int)CUDAGRAY_UINT16 == GRAY_U16 && (int)CUDAGRAY_INT16 == GRAY_S16 &&
                (int)CUDAGRAY_FLOAT32 == GRAY_F32);
  if (!image)
    return gray_fail(error, GRAY_ERROR_INPUT, "there is no %s", role);
  if ((unsigned)image->type > CUDAGRAY_FLOAT32 || (unsigned)image->channels > 4)
    return gray_fail(error, GRAY_ERROR_INPUT, "the %s has an unknown type, or more than 4 channels",
                     role);
  *plane = gray_plane(image->data, image->pitch, image->width, image->height,
                      (GraySampleType)image->type);
  plane->channels = MAX(image->channels, 1);
  plane->swapped = image->swapped && plane->type != GRAY_U8;
  if (plane->swapped && (plane->type != GRAY_U16 || plane->channels > 1))
    return gray_fail(error, GRAY_ERROR_INPUT,
                     "the %s is byte-swapped, which only one channel of u16 can be", role);
  NEW_CAUSE(cause);
  return gray_check_size(plane, &cause) ||
         gray_fail_from(error, &cause, "the %s: %s", role, cause.message);
}

static bool read_image(const CudagrayImage *image, const char *role, GrayPlane *plane,
                       GrayError *error) {
  if (!read_format(image, role, plane, error))
    return false;
  if (!plane->data)
    return gray_fail(error, GRAY_ERROR_INPUT, "the %s has no data", role);
  if (plane->height == 1)
    plane->stride = (ptrdiff_t)gray_row_bytes(plane);
  return (plane->stride > -PTRDIFF_MAX / GRAY_MAX_SIDE &&
          plane->stride < PTRDIFF_MAX / GRAY_MAX_SIDE &&
          (size_t)labs(plane->stride) >= gray_row_bytes(plane)) ||
         gray_fail(error, GRAY_ERROR_INPUT,
                   "the %s's pitch of %td bytes does not suit a row of %zu bytes", role,
                   plane->stride, gray_row_bytes(plane));
}

static bool set_picture(GrayStep *step, const char *name, const CudagrayImage *image,
                        GrayError *error) {
  const int row = gray_step_find(step, name, error);
  GrayPlane plane;
  if (row < 0 || !read_image(image, "picture", &plane, error))
    return false;
  const GrayFileType *type = gray_operation_schema(step->stage.operation)->rows[row]->file_type;
  GrayError cause = {};
  if (type != &gray_picture_file && type != &gray_mean_picture_file)
    gray_fail(&cause, GRAY_ERROR_SETTINGS, "%s does not take a picture", name);
  if (image->on_device || plane.channels != 1)
    gray_fail(&cause, GRAY_ERROR_INPUT, "%s must be one channel in host memory", name);
  GrayError fault = {};
  GrayPicture *picture = cause.kind ? NULL : gray_picture_from_plane(&plane, &fault);
  if (!picture) {
    gray_fail_from(&cause, &fault, "%s cannot be used: %s", name, fault.message);
    return gray_step_blame(step, &cause, error);
  }
  GrayValue value = {.file = gray_file_new(type, NULL, picture)};
  const bool set = gray_step_set(step, row, &value, error);
  gray_value_clear(&value);
  return set;
}

bool cudagray_chain_set_picture(CudagrayChain *self, int index, const char *name,
                                const CudagrayImage *picture, CudagrayError *error) {
  GrayError cause = {};
  GrayStep *step = step_at(self, index, &cause);
  if (step)
    set_picture(step, name, picture, &cause);
  return report(&cause, error);
}

/* Running */

bool cudagray_chain_start(CudagrayChain *self, CudagrayError *error) {
  NEW_CAUSE(cause);
  gray_chain_start(self->chain, &cause);
  return report(&cause, error);
}

bool cudagray_chain_output(CudagrayChain *self, const CudagrayImage *input, CudagrayImage *output,
                           CudagrayError *error) {
  NEW_CAUSE(cause);
  GrayPlane from;
  GrayPlane to;
  if (read_format(input, "input", &from, &cause) &&
      gray_chain_output(self->chain, &from, &(GrayWish){}, &to, &cause))
    *output = (CudagrayImage){.pitch = to.stride,
                              .width = to.width,
                              .height = to.height,
                              .type = (CudagrayType)to.type,
                              .channels = to.channels,
                              .swapped = to.swapped,
                              .on_device = input->on_device};
  return report(&cause, error);
}

bool cudagray_chain_run(CudagrayChain *self, const CudagrayImage *input,
                        const CudagrayImage *output, void *stream, CudagrayError *error) {
  NEW_CAUSE(cause);
  GrayJob job = {.stream = stream};
  if (!read_image(input, "input", &job.input, &cause) ||
      (output && !read_image(output, "output", &job.output, &cause)))
    return report(&cause, error);
  job.on_device = input->on_device;
  if (output && output->on_device != input->on_device)
    gray_fail(&cause, GRAY_ERROR_INPUT,
              "the input and the output must both be on the host, or both on a device");
  else
    gray_chain_run(self->chain, &job, &cause);
  return report(&cause, error);
}

bool cudagray_chain_pair(CudagrayChain *self, int index, const CudagrayImage *other,
                         CudagrayError *error) {
  NEW_CAUSE(cause);
  GrayStep *step = step_at(self, index, &cause);
  GrayPlane plane = {};
  if (step && (!other || read_image(other, "other frame", &plane, &cause)))
    gray_step_pair(step, &plane, other && other->on_device, &cause);
  return report(&cause, error);
}

static bool give_held(CudagrayChain *self, bool (*give)(GrayChain *, const GrayJob *, GrayError *),
                      const CudagrayImage *output, void *stream, CudagrayError *error) {
  NEW_CAUSE(cause);
  GrayJob job = {.on_device = output && output->on_device, .stream = stream};
  if (!output || read_image(output, "output", &job.output, &cause))
    give(self->chain, &job, &cause);
  return report(&cause, error);
}

bool cudagray_chain_finish(CudagrayChain *self, const CudagrayImage *output, void *stream,
                           CudagrayError *error) {
  return give_held(self, gray_chain_finish, output, stream, error);
}

bool cudagray_chain_next(CudagrayChain *self, const CudagrayImage *output, void *stream,
                         CudagrayError *error) {
  return give_held(self, gray_chain_next, output, stream, error);
}

size_t cudagray_chain_waiting(const CudagrayChain *self) {
  return gray_chain_waiting(self->chain);
}

long long cudagray_chain_origin(const CudagrayChain *self, int index) {
  NEW_CAUSE(cause);
  const bool is_output = index == cudagray_chain_steps(self) && self->chain->gave_output;
  const GrayStep *step = step_at(self, index - is_output, &cause);
  return step && step->is_reached ? (long long)step->trip.origin : -1;
}

bool cudagray_chain_gave_output(const CudagrayChain *self) {
  return self->chain->gave_output;
}

static bool writes_results(const CudagrayChain *self) {
  bool writes = false;
  for (int i = 0; i < cudagray_chain_steps(self); i++)
    writes |= gray_chain_step(self->chain, i)->stage.settings->location != NULL;
  return writes;
}

static bool finish_only_frame(CudagrayChain *self, const CudagrayImage *output, void *stream,
                              CudagrayError *error) {
  const bool has_output = self->chain->gave_output;
  if (has_output && !writes_results(self))
    return true;
  if (!cudagray_chain_finish(self, output, stream, error))
    return false;
  NEW_CAUSE(cause);
  if (output && !has_output && !self->chain->gave_output)
    gray_fail(&cause, GRAY_ERROR_SETTINGS, "a step skips the first frame, so one gives no output");
  return report(&cause, error);
}

bool cudagray_run(const char *description, const CudagrayImage *input, const CudagrayImage *output,
                  void *stream, CudagrayError *error) {
  CudagrayChain *self = cudagray_chain_new(description, error);
  bool done = self && cudagray_chain_run(self, input, output, stream, error) &&
              finish_only_frame(self, output, stream, error);
  if (done && !gray_runner_finish(self->chain->runner))
    done = report(&self->chain->runner->error, error);
  cudagray_chain_free(self);
  return done;
}

const char *cudagray_chain_backend(const CudagrayChain *self) {
  return self->chain->runner ? self->chain->runner->backend->name : "none";
}

/* Texts and arrays need a pointer for each row. NULL on failure. */
static void *pointers_for(const GrayResults *results, int index, GrayError *error) {
  const GrayResultColumn *column = &results->columns[index];
  void *rows = g_try_malloc_n(results->rows + 1, sizeof(CudagrayArray));
  if (!rows)
    gray_fail(error, GRAY_ERROR_MEMORY, "out of host memory for %zu results", results->rows);
  for (size_t row = 0; rows && row < results->rows; row++) {
    if (column->is_array) {
      CudagrayArray *array = (CudagrayArray *)rows + row;
      array->type = (CudagrayColumnType)column->type;
      array->values = gray_results_array(results, index, row, &array->length);
    } else {
      ((const char **)rows)[row] = gray_results_option(results, index, row);
    }
  }
  return rows;
}

static CudagrayColumn column_of(CudagrayChain *self, const GrayResults *results, int index,
                                GrayError *error) {
  static_assert((int)CUDAGRAY_COLUMN_UINT32 == GRAY_RESULT_UINT &&
                (int)CUDAGRAY_COLUMN_FLOAT64 == GRAY_RESULT_REAL &&
                (int)CUDAGRAY_COLUMN_TEXT == GRAY_RESULT_OPTION &&
                (int)CUDAGRAY_COLUMN_INT64 == GRAY_RESULT_LONG);
  const GrayResultColumn *column = &results->columns[index];
  CudagrayColumn view = {
      column->name, column->is_array ? CUDAGRAY_COLUMN_ARRAY : (CudagrayColumnType)column->type,
      results->values[index]};
  if (column->is_array || column->type == GRAY_RESULT_OPTION) {
    g_free(self->pointers[index]);
    view.values = self->pointers[index] = pointers_for(results, index, error);
  }
  return view;
}

bool cudagray_chain_results(CudagrayChain *self, int index, CudagrayResults *view,
                            CudagrayError *error) {
  NEW_CAUSE(cause);
  const GrayResults *results =
      step_at(self, index, &cause) ? gray_chain_results(self->chain, index, &cause) : NULL;
  int count = 0;
  for (int i = 0; results && i < results->column_count; i++)
    if (gray_results_have(results, i))
      self->columns[count++] = column_of(self, results, i, &cause);
  if (results && !cause.kind)
    *view = (CudagrayResults){.rows = results->rows,
                              .count = results->count,
                              .column_count = count,
                              .columns = self->columns};
  return report(&cause, error);
}

void cudagray_chain_reset(CudagrayChain *self) {
  gray_chain_reset(self->chain);
}

void cudagray_chain_interrupt(CudagrayChain *self) {
  gray_chain_set_interrupted(self->chain, true);
}

bool cudagray_memory_register(const void *data, size_t bytes, CudagrayError *error) {
  NEW_CAUSE(cause);
  gray_register_range(data, bytes, &cause);
  return report(&cause, error);
}

bool cudagray_memory_unregister(const void *data, CudagrayError *error) {
  NEW_CAUSE(cause);
  gray_unregister_range(data, &cause);
  return report(&cause, error);
}

const char *cudagray_version(void) {
  return VERSION;
}
