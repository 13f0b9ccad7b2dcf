/* The contract of an operation. It is described once, here, and the element, the C library's step,
 * the Python function and the reference page are all made from that. */
#pragma once

#include "core/color.h"
#include "core/marks.h"
#include "core/results.h"
#include "core/runner.h"
#include "core/settings.h"

typedef struct GrayStage GrayStage;

/* What `prepare` is told. Planes give formats, and have no data. */
typedef struct {
  GrayPlane inputs[GRAY_MOST_INPUTS];
  GrayPlane output;
  bool is_array;         /* the output is numbers, not a picture, so it has no white */
  int declared_depth;    /* the bits that the source says its samples use, or 0 */
  GrayColorFormat color; /* of an output in colour */
  const void *front;     /* what only one front knows, for an operation of its own */

  /* The stage fills these in. */
  int white;
  int orientation; /* of the stream, as gray_stage_see_orientation has it */
  bool has_kept;   /* the frames come with a kept one. A plan that asks must set `minds_kept` */
  GrayRunner *runner;
  const void *previous; /* the plan being replaced, if any, whose costly parts may be shared */
  void *state;
} GraySetup;

bool gray_same_formats(const GraySetup *a, const GraySetup *b);

/* The size of an operation's output, where its settings decide that. */
typedef struct {
  int width, height; /* 0 if it depends on a side of the input that is not yet known */
  bool is_turned;    /* the input's rows are its columns, which inverts the pixel aspect ratio */
  bool is_whole;     /* its sides are always the input's, so a size can be asked of upstream */
} GraySize;

/* What an output pixel depends on. */
typedef struct {
  int left, right, up, down; /* its neighbours in the input; GRAY_MAX_SIDE is all that there are */
  bool whole_frame;          /* and a statistic of all pixels, or all of them at once */
  bool history;              /* and earlier frames */
} GrayFootprint;

static inline GrayFootprint gray_square_footprint(int size) {
  return (GrayFootprint){.left = size / 2, .right = size / 2, .up = size / 2, .down = size / 2};
}

/* An axis whose length changes depends on all of itself. */
static inline GrayFootprint gray_resizing_footprint(const GraySetup *setup) {
  const int across = setup->output.width == setup->inputs[0].width ? 0 : GRAY_MAX_SIDE;
  const int along = setup->output.height == setup->inputs[0].height ? 0 : GRAY_MAX_SIDE;
  return (GrayFootprint){
      .left = across, .right = across, .up = along, .down = along, .whole_frame = across || along};
}

/* A way to do several neighbouring stages in fewer kernels, with the same bytes. */
typedef struct {
  const char *name;
  /* How many of these stages it can do, from the first. It is asked for every frame. */
  int (*match)(GrayStage *const *stages, int count);
  /* Stands in for their `process`. The runner has the first stage's storage and threads. */
  void (*process)(GrayStage *const *stages, int count, GrayRunner *runner, const GrayPlane *src,
                  const GrayPlane *dst);
} GrayFusion;

/* What a plan tells fusions of its work: see ops/fused/part.h. */
typedef struct GrayPart GrayPart;

/* The first member of every operation's plan: its settings, made ready for one format. */
typedef struct {
  GrayFootprint footprint;
  GrayReads reads;
  bool keeps_pixels;  /* the output is the input. An operation that `measures` may clear it */
  bool moves_pixels;  /* it crops, turns or shifts the picture, so boxes do not carry over */
  bool reads_kept;    /* `process` needs the kept frame that the setting `with` names */
  bool minds_kept;    /* it is made again when `has_kept` changes */
  bool ignores_state; /* it would be the same whatever the state held, so it outlasts a reset */
  int skipped;        /* frames that give no output before each that does; -1 is all of them */
  bool is_idle;   /* `process` does nothing but copy the levels, so a sequence may leave it out */
  uint32_t draws; /* a bit for each GrayMarkKind. With outlines, the kept frame is their mask */
  uint64_t absent_columns; /* a GRAY_COLUMN_BIT for each column that this plan does not give */
  const GrayResultColumn *columns; /* optional: the operation's, but with wider types */
  const GrayFusion *fusion;        /* optional: one that can start with this stage */
  const GrayPart *part;            /* optional */
  int logged_among; /* the length of the sequence that the debug log last showed it in */
} GrayPlan;

/* Why what was remembered of earlier frames no longer counts. */
typedef enum {
  GRAY_RESET_NONE,
  GRAY_RESET_FLUSH,  /* the stream has jumped */
  GRAY_RESET_FORMAT, /* it has started, or changed its format */
  GRAY_RESET_ALL,    /* the stage is to be as new */
} GrayReset;

/* One frame, or under a footprint of only neighbours any run of rows with those around it. */
typedef struct {
  GrayRunner *runner;
  /* The frame, and under `reads_kept` the kept one: the same size, but either depth and byte order.
   * NULL in one last call at the end of a stream in which every frame was skipped. */
  const GrayPlane *inputs;
  const GrayPlane *output; /* NULL for an operation that only measures, or a skipped frame */
  int top;                 /* the row of the frame at which these planes start */
  uint64_t frame;          /* from 0 at the start */
  double time;             /* in seconds */
  bool restarted;          /* there has been a reset since the last frame */
  const GrayMarks *marks;  /* none in a chain, which calls `draw` later */
} GrayCall;

/* The output types that an operation offers. Each can have either byte order. */
typedef enum {
  GRAY_SAME_DEPTH,
  GRAY_SAME_DEPTH_OR_8, /* 8 bits if they are asked for */
  GRAY_EITHER_DEPTH,    /* the same, unless the other is asked for */
  GRAY_8_OR_16,         /* 8 bits unless 16 are asked for */
  GRAY_ONLY_16,         /* 16 bits */
  GRAY_ANY_TYPE,        /* the same, or if asked any type and number of channels */
  GRAY_COLORS,          /* three channels of 8 bits, or if asked another format of core/color.h */
} GrayOutputs;

/* What an operation does about kept frames, beyond reading one. */
typedef enum {
  GRAY_KEEPS_NOTHING,
  GRAY_KEEPS_INPUT,
  GRAY_KEEPS_OTHER, /* a frame that the front is given */
  GRAY_RECALLS,     /* its output is the kept frame, whatever its size and depth */
  GRAY_GATES,       /* it holds frames back with their kept ones, and drops some: core/gate.h */
} GrayKeeping;

typedef struct {
  const char *name; /* "smooth" makes graysmooth and cudagray.smooth */
  const char *title, *summary;
  const GrayParameter *parameters;
  size_t settings_size, plan_size;
  size_t state_size; /* on the host. It starts as zeros, and outlives plans and stops */

  GrayOutputs outputs;
  GrayKeeping keeping;
  bool resizes;             /* the output has whatever size is asked for */
  bool rescales;            /* the output spans its format, whatever depth the input declares */
  bool measures;            /* while a plan `keeps_pixels`, `process` has no output */
  bool compiles;            /* on each backend, so a chain does not try both to find the faster */
  const char *fault_advice; /* added to the message when the device fails */
  const char *kept_advice;  /* and when the kept frame has the wrong size */

  const GrayResultColumn *columns;
  bool lists; /* a frame's message has an array for each column, where others have a value */
  const char *region_type; /* each row is such a region, with the columns x, y, width and height */

  /* Optional. Finds the faults of a set of valid values that need no format to be seen. Here and in
   * `prepare`, a live change that gives GRAY_ERROR_CONFLICT waits, and any other is dropped. */
  bool (*check)(const void *settings, GrayError *error);
  /* Optional. Sets only a plan's `columns` and `absent_columns`, for the results of no frame. */
  void (*plan_columns)(GrayPlan *plan, const void *settings, bool has_kept);
  /* Optional. Fronts follow it when a setting changes. Of `setup`, it may read only `orientation`
   * and the input's sides, which are 0 while they are unknown. The settings may be
   * invalid or not suit the input: any size will then do, since `prepare` is where that is said. */
  GraySize (*output_size)(const void *settings, const GraySetup *setup);
  /* Optional. The depth that the output declares, where that is not the input's. 0 is none. */
  int (*output_depth)(const void *settings, const GraySetup *setup);
  /* Fills a zeroed plan. `clear`, which is optional, is called even if this fails. */
  bool (*prepare)(void *plan, const void *settings, const GraySetup *setup, GrayError *error);
  void (*clear)(void *plan);
  /* Optional. Under `moves_pixels`, takes a box of the input to the output. False if none is left.
   */
  bool (*move_box)(const void *plan, GrayBox *box);
  /* Queues the kernels. The runner keeps the scratch and tables that a plan's first frame asks for,
   * so from the second on this neither allocates nor waits. */
  void (*process)(const void *plan, const GrayCall *call);
  /* For an operation whose plans `draws`. Paints the figures over a finished output, which may have
   * any alignment. With no runner, that is in host memory. */
  void (*draw)(const void *plan, GrayRunner *runner, const GrayMarks *marks,
               const GrayPlane *output);
  /* Optional. Waits for the frame and adds its rows. It is called only if they are wanted. */
  void (*collect)(const void *plan, GrayRunner *runner, GrayResults *results);
  /* Optional, and called after every frame. It may change the state, add rows, and replan. */
  bool (*learn)(GrayStage *stage, GrayError *error);
  /* Optional, and called at the end of a stream that has had a frame since the last reset, or
   * whose plan has a history. It adds to the stage's empty results the rows that only the end
   * completes, and may run a job to find them. They count as one more frame's. The stage is then
   * reset, as by a flush. */
  bool (*add_last_rows)(GrayStage *stage, GrayError *error);
  /* Optional, and called at the end of a stream. It may warn of what was left undone. */
  void (*end)(GrayStage *stage);
  /* Optional. After GRAY_RESET_ALL the state must hold nothing, and is then zeroed. */
  void (*reset)(void *state, GrayReset reason);
} GrayOperation;

static inline bool gray_operation_keeps(const GrayOperation *operation) {
  return operation->keeping == GRAY_KEEPS_INPUT || operation->keeping == GRAY_KEEPS_OTHER;
}

/* The types that the operation can make of `input`, best first. Returns how many. */
enum { GRAY_SAMPLE_TYPES = 4 };
int gray_output_types(const GrayOperation *operation, GraySampleType input,
                      GraySampleType types[GRAY_SAMPLE_TYPES]);

/* The depth that the output declares, given the `bit-depth` setting. 0 is none. */
int gray_output_depth(const GrayOperation *operation, int bit_depth, int declared, bool same_type);

/* The schema, which lasts for the life of the process. */
const GraySchema *gray_operation_schema(const GrayOperation *operation);

/* A level that is written: -1 means white, and anything higher saturates. */
static inline int gray_written_level(int level, const GraySetup *setup) {
  const int white = gray_min(setup->white, gray_maximum(&setup->output));
  return level < 0 ? white : gray_min(level, white);
}
