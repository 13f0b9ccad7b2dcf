/* Exact, fast operations on gray pictures in your own host or device memory, with no GStreamer.
 * Build with `pkg-config cudagray`.
 *
 *   CudagrayImage in = {pixels, pitch, width, height, CUDAGRAY_UINT16}, out = in;
 *   out.data = result;
 *   if (!cudagray_run("graybackground radius=50 ! graysmooth", &in, &out, NULL, &error)) ...
 *
 * One thread at a time uses a chain; different chains can run at once. A call that fails returns
 * false or NULL and fills `error`, which may be NULL. The chain can then be used again. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { CUDAGRAY_UINT8, CUDAGRAY_UINT16, CUDAGRAY_INT16, CUDAGRAY_FLOAT32 } CudagrayType;

/* Row y starts at (char *)data + y * pitch. Nothing need be aligned, and no byte outside the rows
 * is written. An input has one channel of UINT8 or UINT16; only graycustom and graycolor give
 * anything else. */
typedef struct {
  void *data;
  ptrdiff_t pitch; /* in bytes; it may be negative */
  int width, height;
  CudagrayType type;
  int channels;   /* interleaved; 0 is 1 */
  bool swapped;   /* UINT16 samples are not in this machine's byte order */
  bool on_device; /* `data` is CUDA memory of a device's primary context */
} CudagrayImage;

typedef enum {
  CUDAGRAY_OK,
  CUDAGRAY_ERROR_SETTINGS,    /* a property, or the file that it names */
  CUDAGRAY_ERROR_IMAGE,       /* the input or the output */
  CUDAGRAY_ERROR_MEMORY,      /* of the host or the device */
  CUDAGRAY_ERROR_CUDA,        /* it is missing, unusable or has failed */
  CUDAGRAY_ERROR_INTERRUPTED, /* by cudagray_chain_interrupt */
  CUDAGRAY_ERROR_WRITE,       /* to the file in `location` */
} CudagrayErrorKind;

typedef struct {
  CudagrayErrorKind kind;
  char message[1024]; /* UTF-8 */
} CudagrayError;

/* Operations in a row, with their settings and what they remember from frame to frame. */
typedef struct CudagrayChain CudagrayChain;

/* `description` is in gst-launch's words, such as "graysmooth size=5 ! grayresize !
 * video/x-raw,width=640". Caps take format, width, height, depth, channels and framerate. */
CudagrayChain *cudagray_chain_new(const char *description, CudagrayError *error);
void cudagray_chain_free(CudagrayChain *chain); /* it takes NULL */

/* Steps count from 0, and leave out caps and queues. A name is the step's `name=`, or else its
 * element's. For a step that does not exist these give NULL. */
int cudagray_chain_steps(const CudagrayChain *chain);
const char *cudagray_chain_step_name(const CudagrayChain *chain, int step);
const char *cudagray_chain_step_operation(const CudagrayChain *chain, int step); /* "smooth" */

/* Sets a property from text, which needs no quotes. NULL unsets a text or a file. Once the chain
 * has started, an invalid value fails here; values that do not suit each other or the frames fail
 * the next run, and the last valid ones stay in force. */
bool cudagray_chain_set(CudagrayChain *chain, int step, const char *name, const char *value,
                        CudagrayError *error);

/* Gives a property such as `dark` a copy of a one-channel host image, in place of a file. */
bool cudagray_chain_set_picture(CudagrayChain *chain, int step, const char *name,
                                const CudagrayImage *picture, CudagrayError *error);

/* Warnings go to standard error, unless this names a function for them. It is called on the thread
 * that uses the chain. */
void cudagray_chain_on_warning(CudagrayChain *chain, void (*hear)(const char *message, void *data),
                               void *data);

/* Checks the settings together and reads their files. The next two calls do that too if need be. */
bool cudagray_chain_start(CudagrayChain *chain, CudagrayError *error);

/* Describes what comes of `input` if nothing else is asked for, with packed rows and no data. */
bool cudagray_chain_output(CudagrayChain *chain, const CudagrayImage *input, CudagrayImage *output,
                           CudagrayError *error);

/* Runs one frame. The output's size and type are asked of the chain, as caps at its end would be.
 * It may overlap the input, or be NULL if only results are wanted.
 *
 * Both are on the host, and the output is complete on return; or both are on one device, and the
 * work is only queued on `stream`, a cudaStream_t. */
bool cudagray_chain_run(CudagrayChain *chain, const CudagrayImage *input,
                        const CudagrayImage *output, void *stream, CudagrayError *error);

/* The same with a chain of its own, which it finishes and waits for. It fails if the frame gives no
 * output. Keep a chain to run several frames. */
bool cudagray_run(const char *description, const CudagrayImage *input, const CudagrayImage *output,
                  void *stream, CudagrayError *error);

/* Gives a graypair step the frame that it keeps. It is not copied: each run reads that memory,
 * until another call replaces it or NULL withdraws it. It must be where the input is, on the host
 * or on the device, and may overlap the output. */
bool cudagray_chain_pair(CudagrayChain *chain, int step, const CudagrayImage *other,
                         CudagrayError *error);

/* A graygate with `before` lets several frames through at once, and a run gives only the oldest.
 * While some are waiting, the second call sends the next through the rest of the chain to `output`,
 * which has the format that the runs' had. Those that are not taken come out of later runs, in
 * order, or one with each call of cudagray_chain_finish. */
size_t cudagray_chain_waiting(const CudagrayChain *chain);
bool cudagray_chain_next(CudagrayChain *chain, const CudagrayImage *output, void *stream,
                         CudagrayError *error);

/* Which run, from 0, brought the frame that a step saw in the last call, or that a graygate let
 * through; -1 if there was none. The step after the last stands for the output. */
long long cudagray_chain_origin(const CudagrayChain *chain, int step);

/* Ends a stream. A step that holds its result back until then, as graytemporal step=0 does, sends
 * it through the rest of the chain to `output`, which has the format that the runs' had.
 * Files of results are completed. A step that has rows left, as grayblobs continuous=true may,
 * gives them as its results. */
bool cudagray_chain_finish(CudagrayChain *chain, const CudagrayImage *output, void *stream,
                           CudagrayError *error);

/* Whether a frame came out of the last run or finish. If a step skipped it, as graytemporal step=4
 * does three of four, the output is untouched and later steps have no results. */
bool cudagray_chain_gave_output(const CudagrayChain *chain);

/* Promises that host memory stays allocated until it is unregistered. The GPU then reads and writes
 * images there with no copy on the CPU. Freeing or remapping it sooner gives WRONG IMAGES.
 *
 * The first run that uses the range pins all of it. Where the system refuses that, or there is no
 * GPU, images are copied as usual. Ranges must not overlap. Memory that CUDA has pinned, such as
 * cudaHostAlloc's, needs no such promise. Any thread may call these. */
bool cudagray_memory_register(const void *data, size_t bytes, CudagrayError *error);

/* Waits for any run that is using the range that starts at `data`. The memory may then be freed,
 * even if this fails. */
bool cudagray_memory_unregister(const void *data, CudagrayError *error);

/* "cpu" or "cuda", for the last run; "none" before the first. */
const char *cudagray_chain_backend(const CudagrayChain *chain);

typedef enum {
  CUDAGRAY_COLUMN_INT32,
  CUDAGRAY_COLUMN_UINT32,
  CUDAGRAY_COLUMN_FLOAT64,
  CUDAGRAY_COLUMN_TEXT, /* const char * */
  CUDAGRAY_COLUMN_INT64,
  CUDAGRAY_COLUMN_ARRAY, /* CudagrayArray */
} CudagrayColumnType;

/* One row's numbers, such as its histogram. */
typedef struct {
  CudagrayColumnType type;
  size_t length;
  const void *values;
} CudagrayArray;

typedef struct {
  const char *name;
  CudagrayColumnType type;
  const void *values; /* one for each row */
} CudagrayColumn;

typedef struct {
  size_t rows;
  size_t count; /* how many rows there would be if the list were not cut */
  int column_count;
  const CudagrayColumn *columns;
} CudagrayResults;

/* What a step measured in the last frame, which it waits for. The arrays last until the next call
 * on the chain. Only the columns that the settings give are there, so find them by name. */
bool cudagray_chain_results(CudagrayChain *chain, int step, CudagrayResults *results,
                            CudagrayError *error);

/* Forgets every frame so far, captures included. Files that have changed are read again, and a
 * `location` starts anew, which needs `overwrite` unless it is changed. */
void cudagray_chain_reset(CudagrayChain *chain);

/* Any thread may call this. It makes the run in progress, or else the next, fail soon. */
void cudagray_chain_interrupt(CudagrayChain *chain);

/* Every operation with its properties and result columns, as JSON. */
const char *cudagray_describe(void);
const char *cudagray_version(void);

#ifdef __cplusplus
}
#endif
