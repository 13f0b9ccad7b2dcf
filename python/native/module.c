/* cudagray._native: the C library's chain, call for call. _native.pyi describes it. */
#include "python/native/arrays.h"
#include "python/native/run.h"

#include <glib.h>
#include <unistd.h>

typedef struct {
  PyObject base;
  CudagrayChain *chain;
  GPtrArray *warnings; /* they come without the GIL, so they wait here */
  GrayPace pace;
  pid_t process;
  bool busy;
} Chain;

/* What `run` returns. */
enum { PACK_INPUT = 1, PACK_OUTPUT = 2, WARNED = 4, SKIPPED = 8 };

static PyObject *cuda_error;

static PyObject *fail(const CudagrayError *error) {
  if (!PyErr_Occurred())
    PyErr_SetString(error->kind == CUDAGRAY_ERROR_MEMORY  ? PyExc_MemoryError
                    : error->kind == CUDAGRAY_ERROR_WRITE ? PyExc_OSError
                    : error->kind == CUDAGRAY_ERROR_CUDA  ? cuda_error
                                                          : PyExc_ValueError,
                    error->message);
  return NULL;
}

static PyObject *none_if(bool done, const CudagrayError *error) {
  return done ? Py_NewRef(Py_None) : fail(error);
}

static PyObject *text_object(const char *text) {
  return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
}

/* Takes `item`, which may be NULL. A failure frees the list. */
static void append(PyObject **list, PyObject *item) {
  if (!item || PyList_Append(*list, item) < 0)
    Py_CLEAR(*list);
  Py_XDECREF(item);
}

static PyObject *text_list(const char *const *texts, size_t count) {
  PyObject *list = PyList_New(0);
  for (size_t i = 0; list && i < count; i++)
    append(&list, text_object(texts[i]));
  return list;
}

/* Locks keep other threads out, but not a signal's handler. */
static bool is_free(const Chain *self) {
  if (self->busy)
    PyErr_SetString(PyExc_RuntimeError, "the chain is in the middle of a frame");
  return !self->busy;
}

static PyThreadState *leave_python(Chain *self) {
  self->busy = true;
  return PyEval_SaveThread();
}

static void return_to_python(Chain *self, PyThreadState *state) {
  PyEval_RestoreThread(state);
  self->busy = false;
}

/* Making and freeing */

static void hear(const char *message, void *warnings) {
  g_ptr_array_add(warnings, g_strdup(message));
}

static PyObject *chain_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
  const char *description = NULL;
  CudagrayError error;
  Chain *self =
      PyArg_ParseTuple(arguments, "y", &description) ? (Chain *)PyType_GenericAlloc(type, 0) : NULL;
  if (!self)
    return NULL;
  self->process = getpid();
  self->warnings = g_ptr_array_new_with_free_func(g_free);
  PyThreadState *state = leave_python(self);
  self->chain = cudagray_chain_new(description, &error);
  return_to_python(self, state);
  if (!self->chain) {
    Py_DECREF(&self->base);
    return fail(&error);
  }
  cudagray_chain_on_warning(self->chain, hear, self->warnings);
  return &self->base;
}

/* After a fork, the thread that was using a chain is gone, and may have left it in any state. */
static void chain_free(Chain *self) {
  PyObject *type = (PyObject *)Py_TYPE(&self->base);
  if (self->process == getpid()) {
    PyThreadState *state = leave_python(self);
    cudagray_chain_free(self->chain);
    g_ptr_array_unref(self->warnings);
    return_to_python(self, state);
  }
  PyObject_Free(self);
  Py_DECREF(type);
}

/* Settings */

static PyObject *chain_steps(Chain *self, PyObject *unused) {
  PyObject *list = PyList_New(0);
  for (int i = 0; list && i < cudagray_chain_steps(self->chain); i++)
    append(&list, Py_BuildValue("Ns", text_object(cudagray_chain_step_name(self->chain, i)),
                                cudagray_chain_step_operation(self->chain, i)));
  return list;
}

static PyObject *chain_set(Chain *self, PyObject *arguments) {
  int step = 0;
  const char *name = NULL;
  PyObject *value = NULL;
  if (!is_free(self) || !PyArg_ParseTuple(arguments, "isO", &step, &name, &value))
    return NULL;
  const bool is_text = PyBytes_Check(value);
  const bool is_picture = !is_text && value != Py_None;
  const char *text = is_text ? PyBytes_AsString(value) : NULL;
  GrayArray picture;
  CudagrayError error;
  if (is_picture && !gray_array_read(value, false, &picture))
    return NULL;
  if (is_picture && !picture.has_rows)
    return PyErr_Format(PyExc_ValueError, "%s must have whole rows", name);
  self->pace = (GrayPace){};
  PyThreadState *state = leave_python(self);
  const bool set = is_picture
                       ? cudagray_chain_set_picture(self->chain, step, name, &picture.image, &error)
                       : cudagray_chain_set(self->chain, step, name, text, &error);
  return_to_python(self, state);
  return none_if(set, &error);
}

static PyObject *chain_start(Chain *self, PyObject *unused) {
  CudagrayError error;
  if (!is_free(self))
    return NULL;
  PyThreadState *state = leave_python(self);
  const bool started = cudagray_chain_start(self->chain, &error);
  return_to_python(self, state);
  return none_if(started, &error);
}

static PyObject *chain_reset(Chain *self, PyObject *unused) {
  if (!is_free(self))
    return NULL;
  PyThreadState *state = leave_python(self);
  cudagray_chain_reset(self->chain);
  return_to_python(self, state);
  Py_RETURN_NONE;
}

/* Frames */

static PyObject *chain_output(Chain *self, PyObject *arguments) {
  static const char *const dtypes[] = {[CUDAGRAY_UINT8] = "u1",
                                       [CUDAGRAY_UINT16] = "u2",
                                       [CUDAGRAY_INT16] = "i2",
                                       [CUDAGRAY_FLOAT32] = "f4"};
  CudagrayImage input = {};
  CudagrayImage output;
  CudagrayError error;
  int sample_bytes = 0;
  if (!is_free(self) ||
      !PyArg_ParseTuple(arguments, "iii", &input.height, &input.width, &sample_bytes))
    return NULL;
  input.type = sample_bytes == 1 ? CUDAGRAY_UINT8 : CUDAGRAY_UINT16;
  if (!cudagray_chain_output(self->chain, &input, &output, &error))
    return fail(&error);
  return Py_BuildValue("iiisO", output.height, output.width, output.channels, dtypes[output.type],
                       output.swapped ? Py_True : Py_False);
}

static PyObject *chain_pair(Chain *self, PyObject *arguments) {
  int step = 0;
  PyObject *capsule = NULL;
  GrayArray other;
  CudagrayError error;
  if (!is_free(self) || !PyArg_ParseTuple(arguments, "iO", &step, &capsule) ||
      !gray_array_read(capsule, false, &other))
    return NULL;
  if (other.has_rows && !cudagray_chain_pair(self->chain, step, &other.image, &error))
    return fail(&error);
  return PyBool_FromLong(other.has_rows);
}

static PyObject *outcome_of(const Chain *self) {
  return PyLong_FromLong((self->warnings->len ? WARNED : 0) |
                         (cudagray_chain_gave_output(self->chain) ? 0 : SKIPPED));
}

static PyObject *chain_run(Chain *self, PyObject *const *arguments, Py_ssize_t count) {
  if (count != 4)
    return PyErr_Format(PyExc_TypeError, "run takes 4 arguments");
  GrayArray input;
  GrayArray output = {.has_rows = true};
  const bool has_output = arguments[1] != Py_None;
  void *stream = PyLong_AsVoidPtr(arguments[2]);
  if (PyErr_Occurred() || !is_free(self) || !gray_array_read(arguments[0], false, &input) ||
      (has_output && !gray_array_read(arguments[1], true, &output)))
    return NULL;
  if (!input.has_rows || !output.has_rows)
    return PyLong_FromLong((input.has_rows ? 0 : PACK_INPUT) | (output.has_rows ? 0 : PACK_OUTPUT));
  CudagrayError error;
  self->busy = true;
  const bool done = gray_python_run(&(GrayRun){.chain = self->chain,
                                               .input = &input.image,
                                               .output = has_output ? &output.image : NULL,
                                               .stream = stream,
                                               .afresh = arguments[3] == Py_True,
                                               .error = &error},
                                    &self->pace);
  self->busy = false;
  return done ? outcome_of(self) : fail(&error);
}

static PyObject *give_held(Chain *self, PyObject *arguments, typeof(cudagray_chain_next) *give) {
  PyObject *capsule = NULL;
  unsigned long long stream = 0;
  GrayArray output = {.has_rows = true};
  CudagrayError error;
  if (!is_free(self) || !PyArg_ParseTuple(arguments, "OK", &capsule, &stream) ||
      (capsule != Py_None && !gray_array_read(capsule, true, &output)))
    return NULL;
  if (!output.has_rows)
    return PyLong_FromLong(PACK_OUTPUT);
  PyThreadState *state = leave_python(self);
  const bool done = give(self->chain, capsule == Py_None ? NULL : &output.image,
                         (void *)(uintptr_t)stream, &error); // NOLINT(*int-to-ptr)
  return_to_python(self, state);
  return done ? outcome_of(self) : fail(&error);
}

static PyObject *chain_finish(Chain *self, PyObject *arguments) {
  return give_held(self, arguments, cudagray_chain_finish);
}

static PyObject *chain_next(Chain *self, PyObject *arguments) {
  return give_held(self, arguments, cudagray_chain_next);
}

static PyObject *chain_waiting(Chain *self, PyObject *unused) {
  return is_free(self) ? PyLong_FromSize_t(cudagray_chain_waiting(self->chain)) : NULL;
}

static PyObject *chain_origin(Chain *self, PyObject *arguments) {
  int step = 0;
  return is_free(self) && PyArg_ParseTuple(arguments, "i", &step)
             ? PyLong_FromLongLong(cudagray_chain_origin(self->chain, step))
             : NULL;
}

static const struct {
  const char *dtype;
  size_t bytes;
} column_types[] = {[CUDAGRAY_COLUMN_INT32] = {"i4", 4},   [CUDAGRAY_COLUMN_UINT32] = {"u4", 4},
                    [CUDAGRAY_COLUMN_FLOAT64] = {"f8", 8}, [CUDAGRAY_COLUMN_TEXT] = {"U"},
                    [CUDAGRAY_COLUMN_INT64] = {"i8", 8},   [CUDAGRAY_COLUMN_ARRAY] = {"O"}};

static PyObject *numbers_object(CudagrayColumnType type, const void *values, size_t count) {
  return PyByteArray_FromStringAndSize(values, (Py_ssize_t)(count * column_types[type].bytes));
}

static PyObject *array_list(const CudagrayArray *arrays, size_t count) {
  PyObject *list = PyList_New(0);
  for (size_t i = 0; list && i < count; i++)
    append(&list,
           Py_BuildValue("sN", column_types[arrays[i].type].dtype,
                         numbers_object(arrays[i].type, arrays[i].values, arrays[i].length)));
  return list;
}

static PyObject *column_object(const CudagrayColumn *column, size_t rows) {
  return Py_BuildValue("ssN", column->name, column_types[column->type].dtype,
                       column->type == CUDAGRAY_COLUMN_TEXT ? text_list(column->values, rows)
                       : column->type == CUDAGRAY_COLUMN_ARRAY
                           ? array_list(column->values, rows)
                           : numbers_object(column->type, column->values, rows));
}

static PyObject *chain_results(Chain *self, PyObject *arguments) {
  int step = 0;
  CudagrayResults results;
  CudagrayError error;
  if (!is_free(self) || !PyArg_ParseTuple(arguments, "i", &step))
    return NULL;
  PyThreadState *state = leave_python(self);
  const bool done = cudagray_chain_results(self->chain, step, &results, &error);
  return_to_python(self, state);
  if (!done)
    return fail(&error);
  PyObject *columns = PyList_New(0);
  for (int i = 0; columns && i < results.column_count; i++)
    append(&columns, column_object(&results.columns[i], results.rows));
  return Py_BuildValue("nnN", (Py_ssize_t)results.rows, (Py_ssize_t)results.count, columns);
}

static PyObject *chain_backend(Chain *self, PyObject *unused) {
  return is_free(self) ? text_object(cudagray_chain_backend(self->chain)) : NULL;
}

static PyObject *chain_take_warnings(Chain *self, PyObject *unused) {
  if (!is_free(self))
    return NULL;
  PyObject *list = text_list((const char *const *)self->warnings->pdata, self->warnings->len);
  g_ptr_array_set_size(self->warnings, 0);
  return list;
}

/* The module */

#define METHOD(name, flags) {#name, (PyCFunction)(void (*)(void))chain_##name, flags}

static PyMethodDef chain_methods[] = {
    METHOD(steps, METH_NOARGS),    METHOD(set, METH_VARARGS),    METHOD(start, METH_NOARGS),
    METHOD(reset, METH_NOARGS),    METHOD(output, METH_VARARGS), METHOD(run, METH_FASTCALL),
    METHOD(results, METH_VARARGS), METHOD(backend, METH_NOARGS), METHOD(take_warnings, METH_NOARGS),
    METHOD(pair, METH_VARARGS),    METHOD(finish, METH_VARARGS), METHOD(next, METH_VARARGS),
    METHOD(waiting, METH_NOARGS),  METHOD(origin, METH_VARARGS), {0},
};

static PyType_Spec chain_spec = {
    .name = "cudagray._native.Chain",
    .basicsize = sizeof(Chain),
    .flags = Py_TPFLAGS_DEFAULT,
    .slots = (PyType_Slot[]){{Py_tp_new, chain_new},
                             {Py_tp_dealloc, chain_free},
                             {Py_tp_methods, chain_methods},
                             {0}},
};

static PyModuleDef definition = {
    .m_base = PyModuleDef_HEAD_INIT,
    .m_name = "cudagray._native",
    .m_size = -1,
    .m_methods = (PyMethodDef[]){{"layout", gray_array_layout, METH_O}, {0}},
};

PyMODINIT_FUNC PyInit__native(void) {
  PyObject *module = PyModule_Create(&definition);
  PyObject *type = module ? PyType_FromSpec(&chain_spec) : NULL;
  cuda_error = type ? PyErr_NewExceptionWithDoc("cudagray.CudaError",
                                                "CUDA is missing or unusable, or has failed.",
                                                PyExc_RuntimeError, NULL)
                    : NULL;
  if (!cuda_error || PyModule_AddObjectRef(module, "Chain", type) ||
      PyModule_AddObjectRef(module, "CudaError", cuda_error) ||
      PyModule_AddStringConstant(module, "OPERATIONS", cudagray_describe()) ||
      PyModule_AddStringConstant(module, "VERSION", cudagray_version()) ||
      PyModule_AddIntMacro(module, PACK_INPUT) || PyModule_AddIntMacro(module, PACK_OUTPUT) ||
      PyModule_AddIntMacro(module, WARNED) || PyModule_AddIntMacro(module, SKIPPED))
    Py_CLEAR(module);
  Py_XDECREF(type);
  return module;
}
