/* A backend's job has one input. A frame from outside is lent to the job's stream beforehand, as it
 * would be to an application's, so it is whole on the device whichever way the input travels. */
#include "core/kept.h"

#include <string.h>

enum { PACKET_BYTES = 16 }; /* that a device's kernels load at once */

bool gray_kept_find_room(GrayRunner *runner, GraySlot *room, int height, GrayPlane *plane) {
  plane->stride = (ptrdiff_t)gray_round_up(gray_row_bytes(plane), GRAY_ROW_ALIGNMENT);
  plane->frame = NULL;
  plane->data = gray_runner_reserve(runner, room, (size_t)plane->stride * (size_t)height);
  return plane->data != NULL;
}

/* The caller's memory, where the kernels are */

typedef struct {
  GrayPlane *copy;
  GraySlot *room;
} Copying;

static void copy_to_room(const void *plan, GrayRunner *runner, const GrayPlane *src,
                         const GrayPlane *dst) {
  const Copying *copying = plan;
  if (gray_kept_find_room(runner, copying->room, src->height, copying->copy))
    runner->backend->copy_plane(runner, src, copying->copy);
}

static bool is_whole_packets(const GrayPlane *plane) {
  return plane->stride > 0 && plane->stride <= INT32_MAX / plane->height &&
         ((uintptr_t)plane->data | (uintptr_t)plane->stride | gray_row_bytes(plane)) %
                 PACKET_BYTES ==
             0;
}

static void use_in_place(GrayKept *kept, GrayRunner *runner, const GrayJob *job, GraySlot *room) {
  kept->rows = kept->given;
  if ((job->output.data && gray_planes_overlap(&kept->given, &job->output)) ||
      (job->on_device && !is_whole_packets(&kept->given)))
    gray_runner_run(runner, &(GrayJob){.input = kept->given,
                                       .process = copy_to_room,
                                       .plan = &(Copying){&kept->rows, room},
                                       .on_device = job->on_device,
                                       .stream = job->stream});
}

/* Host memory, for a device */

typedef struct {
  const GrayPlane *from, *to;
  int bands;
} Staging;

static void stage_band(void *context, int band, int thread) {
  const Staging *staging = context;
  const int64_t height = staging->from->height;
  for (int y = (int)(height * band / staging->bands); y < height * (band + 1) / staging->bands; y++)
    memcpy(gray_row(staging->to, y), gray_row(staging->from, y), gray_row_bytes(staging->from));
}

void gray_kept_clear(GrayKept *kept, GrayRunner *runner) {
  if (kept->mask.state.memory)
    gray_storage_clear(runner, &kept->mask);
  if (kept->staging)
    runner->backend->frames->destroy(g_steal_pointer(&kept->staging), &runner->error);
}

static GrayFrame *stage(GrayKept *kept, GrayRunner *runner) {
  const GrayFrames *frames = runner->backend->frames;
  GrayPlane *layout = &kept->staging_layout;
  if (!gray_same_format(layout, &kept->given))
    gray_kept_clear(kept, runner);
  *layout = kept->given;
  layout->stride = (ptrdiff_t)gray_round_up(gray_row_bytes(layout), PACKET_BYTES);
  if (!kept->staging)
    kept->staging = frames->create(runner->device, layout);
  bool downloaded = false;
  frames->discard(kept->staging);
  layout->data = frames->map(kept->staging, true, &downloaded, &runner->error);
  if (!layout->data)
    return NULL;
  Staging staging = {&kept->given, layout, gray_runner_threads(runner, gray_plane_bytes(layout))};
  gray_workers_run(staging.bands, staging.bands, stage_band, &staging);
  runner->uploads++;
  return kept->staging;
}

void gray_kept_begin(GrayKept *kept, GrayRunner *runner, const GrayJob *job, GraySlot *room) {
  const GrayFrames *frames = runner->backend->frames;
  kept->top = 0;
  kept->rows.frame = NULL;
  if (runner->error.kind)
    return;
  if (!frames || job->on_device) {
    use_in_place(kept, runner, job, room);
    return;
  }
  GrayFrame *frame = kept->given.frame ? kept->given.frame : stage(kept, runner);
  if (frame && !frames->begin_use(frame, runner->stream, false, &kept->rows, &runner->error))
    kept->rows.frame = NULL;
}

void gray_kept_end(GrayKept *kept, GrayRunner *runner) {
  if (!kept->rows.frame)
    return;
  /* Without its fence, the frame could be written again while kernels still read it. */
  if (!runner->backend->frames->end_use(kept->rows.frame, runner->stream, false, &runner->error))
    runner->backend->finish(runner);
  kept->rows.frame = NULL;
}

/* Errors */

static char *list_of(const GPtrArray *labels) {
  GString *list = g_string_new(NULL);
  for (guint i = 0; i < labels->len; i++)
    g_string_append_printf(list, "%s\"%.80s\"", i ? ", " : "", (const char *)labels->pdata[i]);
  return g_string_free(list, FALSE);
}

bool gray_kept_is_missing(const char *with, const GPtrArray *labels, GrayError *error) {
  g_autofree char *list = list_of(labels);
  g_autofree char *wanted = with ? g_strdup_printf(" with the label \"%.80s\"", with) : NULL;
  return gray_fail(
      error, GRAY_ERROR_CONFLICT, "there is no kept frame%s: %s%s", wanted ? wanted : "",
      labels->len ? "the labels are "
                  : "put graykeep or graypair earlier, with only gray elements, queue, "
                    "tee and capsfilter between",
      list);
}

bool gray_kept_is_misfit(const char *label, const GrayPlane *kept, const GrayPlane *frame,
                         const GPtrArray *labels, const char *advice, GrayError *error) {
  g_autofree char *list = list_of(labels);
  return gray_fail(error, GRAY_ERROR_INPUT,
                   "the kept frame \"%.80s\" has the wrong size: it is %dx%d, and the frame is "
                   "%dx%d; the labels are %s%s%s",
                   label, kept->width, kept->height, frame->width, frame->height, list,
                   advice ? "; " : "", advice ? advice : "");
}

bool gray_kept_is_displaced(const char *label, GrayError *error) {
  return gray_fail(error, GRAY_ERROR_INPUT,
                   "the picture has been turned or shifted since the frame \"%.80s\" was kept, so "
                   "its levels would be measured in the wrong places: put graykeep after the "
                   "element that moves the pixels",
                   label);
}
