/* The element around an operation. It owns caps, pools, the backend and errors, and leaves all else
 * to a stage of the core. An ordinary element is this class with no code of its own. */
#pragma once

#include "core/stage.h"
#include "plugin/caps.h"
#include "plugin/memory/memory.h"
#include "plugin/messages.h"
#include "plugin/results_meta.h"

typedef struct GstGrayBase GstGrayBase;

enum { GRAY_MOST_JOINED = 32 };

/* A frame, and the elements that have yet to work on it. */
typedef struct {
  GstBuffer *buffer; /* a reference; NULL if there is no such frame */
  GrayPlane plane;
  GrayMapping mapping;
  int count;
  GstGrayBase *elements[GRAY_MOST_JOINED];
} GrayWork;

struct GstGrayBase {
  GstBaseTransform parent;
  GrayStage stage;

  /* Under the object lock, but for the streaming thread's reading. */
  const char *backend_name, *instructions;
  GrayOwner owner;
  GrayRunner *runner; /* between start and stop */

  /* On the streaming thread. */
  char *name; /* as it was at the start */
  GrayUnread *unread;
  GrayTablePool *tables;          /* between start and stop */
  GstClockTime last_timestamp;    /* of the frames that had results */
  const void *front;              /* a subclass's, for its operation */
  GrayPlane input, output;        /* the default layouts */
  gsize packed_size;              /* of the input */
  const GrayPlacement *placement; /* of this input's rows, where only a subclass can find them */
  GstVideoInterlaceMode interlacing;
  int bit_depth; /* that the caps were made with */
  bool download;
  bool has_demands;   /* downstream asks for memory of its own kind */
  bool passes;        /* this frame goes on in the memory that it came in */
  GstBuffer *donor;   /* the output's memory, while the input buffer stands in for it */
  char *last_refusal; /* of caps, which are tried many times */

  bool drops_kept; /* the consumer cannot use kept frames, and may hold buffers for long */
  GstBuffer *kept; /* the kept frame that its step reads, until the work is done */
  GrayMapping kept_mapping;

  /* See masks.h. */
  bool lends_masks;
  const GrayKeptMeta *mask; /* of the frame in hand, if the plan draws outlines */

  /* See sizing.h. The streaming thread writes the first two under the object lock. */
  struct {
    GraySettings *settings; /* those in force, or NULL while stopped */
    int orientation;
    int global_orientation; /* which a stream's own tag overrides */
    bool has_stream_tag;
  } sizing;

  /* See skipping.h. */
  struct {
    _Atomic int step; /* -1 before the first caps */
    bool is_skipped;  /* this frame */
    bool has_prerolled;
    GstBuffer *last; /* the times and metas of the last frame that was held back */
  } skipping;

  /* See joining.h. Whichever thread settles the promise uses the first two. */
  GrayWork work;
  GstFlowReturn late_flow; /* of work that was put off */
  GstMemory *promise;      /* while it is being pushed */
  GstGrayBase *outer;      /* the element that this thread was pushing a promise of until then */
  bool in_chain, has_partner;
  GstPadChainFunction base_chain;
};

/* Whether the frame is to be left as it came, in memory of ours. */
static inline bool gray_leaves_frame(const GrayOperation *operation) {
  return operation->measures || operation->keeping == GRAY_KEEPS_INPUT;
}

typedef struct {
  GstBaseTransformClass parent;
  const GrayOperation *operation;
  GrayConversions *conversions;
  /* Optional. Adds what the output's caps say beyond a plane. */
  bool (*describe_output)(GstGrayBase *self, GstCaps *caps, GraySetup *setup, GrayError *error);
} GstGrayBaseClass;

#define GST_TYPE_GRAY_BASE (gst_gray_base_get_type())
GType gst_gray_base_get_type(void);

/* The type of an ordinary element. */
GType gst_gray_base_subtype(const GrayOperation *operation);

/* For the class_init of an element with code of its own. */
void gst_gray_base_class_describe(GstGrayBaseClass *klass, const GrayOperation *operation,
                                  GrayConversions *conversions);
