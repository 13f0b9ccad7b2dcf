#include "core/sequence.h"

#include "core/held.h"
#include "core/log.h"
#include "core/relay.h"

#include <glib.h>

void gray_sequence_clear(GraySequence *sequence) {
  *sequence = (GraySequence){};
}

static bool changes_frame(const GrayStage *stage) {
  return !(gray_stage_only_measures(stage) && gray_stage_keeps_format(stage)) &&
         !gray_stage_is_idle(stage);
}

/* The stage that writes the output: the last that changes the frame, or else the first. */
static int find_giver(const GraySequence *sequence) {
  int last = sequence->count - 1;
  while (last > 0 && !changes_frame(sequence->stages[last]))
    last--;
  return last;
}

static bool keeps_for_later(const GrayStage *stage) {
  return stage->kept.is_wanted && stage->operation->keeping == GRAY_KEEPS_INPUT;
}

/* Where the frame is to wait, if the last stage is a chain's gate. */
static GrayHeld *find_held(const GraySequence *sequence) {
  const GrayStage *last = sequence->stages[sequence->count - 1];
  return last->is_ending ? NULL : last->held;
}

/* The place of the plane that stage `next` is given, if that is kept or held; or NULL. */
static GraySlot *find_room(const GraySequence *sequence, int next) {
  const GrayHeld *held = find_held(sequence);
  GraySlot *room = NULL;
  for (; next < sequence->count; next++) {
    GrayStage *stage = sequence->stages[next];
    GrayHeldPicture *picture = held && (stage->held || keeps_for_later(stage))
                                   ? gray_held_picture(held, stage->held ? NULL : stage)
                                   : NULL;
    if (picture)
      return &picture->room.state;
    if (!room && keeps_for_later(stage))
      room = &stage->storage.state;
    if (changes_frame(stage))
      break;
  }
  return room;
}

/* How many stages from `first` on may be fused or run in bands together. */
static int find_stretch(const GraySequence *sequence, int first) {
  int end = first;
  for (; end < sequence->count; end++) {
    const GrayStage *stage = sequence->stages[end];
    if (keeps_for_later(stage) || stage->held || stage->plan->skipped ||
        stage->operation->keeping == GRAY_RECALLS)
      break;
  }
  return MAX(end - first, 1);
}

/* A frame on its way through the stages. Results take turns in two scratch planes. */
typedef struct {
  GraySequence *sequence;
  GrayRunner *runner;
  const GrayPlane *dst;
  int giver; /* -1 if no output is wanted */
  int mark, turn;
  bool is_band, explains;
  GrayPlane frame; /* as the stages so far have left it */
} Walk;

static void explain(const Walk *walk, int first, int count, const char *what) {
  if (walk->explains)
    gray_log_stages(walk->runner, walk->sequence->stages + first, count, what);
}

/* Gives the frame rows for stage `next` to read. A kept one has a place of its own. */
static bool find_rows(Walk *walk, int next) {
  GraySlot *room = find_room(walk->sequence, next);
  return room
             ? gray_kept_find_room(walk->runner, room,
                                   walk->sequence->stages[next]->setup.inputs->height, &walk->frame)
             : gray_scratch_for(walk->runner, &walk->frame);
}

/* Moves on to the plane that stages first..end-1 are to write. */
static bool advance(Walk *walk, int first, int end) {
  if (first <= walk->giver && walk->giver < end) {
    walk->frame = *walk->dst;
    return true;
  }
  const int rows = walk->frame.height;
  walk->frame = walk->sequence->stages[end - 1]->setup.output;
  walk->frame.height = walk->is_band ? rows : walk->frame.height;
  walk->runner->scratch_used = walk->mark + walk->turn;
  const bool found = find_rows(walk, end);
  walk->runner->scratch_used = walk->mark + 2;
  walk->turn ^= 1;
  /* Unless its format is new, the plane is there only because the next stage has to have one. */
  if (!found && end < walk->sequence->count &&
      gray_stage_keeps_format(walk->sequence->stages[end - 1]))
    walk->sequence->failed = end;
  return found;
}

static void explain_unit(const Walk *walk, const GrayUnit *unit) {
  if (walk->explains && unit->fusion) {
    g_autofree char *what = g_strconcat("fused as ", unit->fusion->name, NULL);
    gray_log_stages(walk->runner, unit->stages, unit->count, what);
  }
}

/* Each of these does some stages from `first` on, and returns how many. */

static int pass_idle(Walk *walk, int first) {
  explain(walk, first, 1, "left out, since it changes nothing");
  if (first == walk->giver)
    walk->runner->backend->copy_plane(walk->runner, &walk->frame, walk->dst);
  return 1;
}

static int run_relay(Walk *walk, int first, const GrayRelay *relay) {
  explain(walk, first, relay->stage_count, "run in bands that stay in the cache");
  for (int leg = 0; leg < relay->leg_count; leg++)
    explain_unit(walk, &relay->legs[leg]);
  const GrayPlane from = walk->frame;
  if (advance(walk, first, first + relay->stage_count))
    walk->sequence->failed += gray_relay_process(relay, walk->runner, &from, &walk->frame);
  return relay->stage_count;
}

static int run_unit(Walk *walk, int first, const GrayUnit *unit) {
  explain_unit(walk, unit);
  const GrayPlane from = walk->frame;
  if (gray_stage_skips(unit->stages[0]) ||
      (first != walk->giver && gray_stage_only_measures(unit->stages[0]) &&
       gray_stage_keeps_format(unit->stages[0])))
    gray_unit_process(unit, walk->runner, &from, NULL);
  else if (advance(walk, first, first + unit->count))
    gray_unit_process(unit, walk->runner, &from, &walk->frame);
  return unit->count;
}

static int pass_gate(Walk *walk, int first) {
  const GrayStage *gate = walk->sequence->stages[first];
  if (!gate->is_ending) {
    gray_held_take(gate->held, walk->runner, &walk->frame);
    return 1;
  }
  walk->frame = gate->held->pictures[0].rows;
  return pass_idle(walk, first);
}

static bool recall_in_place(Walk *walk, int first) {
  const GrayStage *stage = walk->sequence->stages[first];
  if (stage->operation->keeping != GRAY_RECALLS || first == walk->giver ||
      stage->keeper->kept.rows.swapped != stage->setup.output.swapped)
    return false;
  walk->frame = gray_stage_kept_rows(stage, walk->runner, &walk->frame);
  return true;
}

static int take_step(Walk *walk, int first) {
  GrayStage *const *stages = walk->sequence->stages + first;
  const int left = find_stretch(walk->sequence, first);
  walk->sequence->failed = first;
  walk->runner->threads = stages[0]->settings->threads;
  if (keeps_for_later(stages[0])) {
    stages[0]->kept.rows = walk->frame;
    stages[0]->kept.top = walk->runner->top;
  }
  if (stages[0]->held)
    return pass_gate(walk, first);
  if (recall_in_place(walk, first))
    return 1;
  if ((walk->sequence->count > 1 || walk->giver < 0) && gray_stage_is_idle(stages[0]))
    return pass_idle(walk, first);
  GrayRelay relay;
  if (gray_relay_at(&relay, stages, left, walk->runner, &walk->frame))
    return run_relay(walk, first, &relay);
  const GrayUnit unit = gray_unit_at(stages, left, walk->runner);
  return run_unit(walk, first, &unit);
}

static void lend_mask(Walk *walk, GrayStage *stage) {
  if (!stage->lends_mask || !stage->kept.is_wanted)
    return;
  GrayKept *kept = &stage->kept;
  kept->rows = walk->frame;
  if (gray_kept_find_room(walk->runner, &kept->mask.state, kept->rows.height, &kept->rows))
    walk->runner->backend->copy_plane(walk->runner, &walk->frame, &kept->rows);
}

/* Whether the debug log wants to know how these plans are run together, and has not been told. */
static bool is_news(const GraySequence *sequence) {
  if (sequence->count == 1 || !gray_log_wants(GRAY_LOG_PLAN))
    return false;
  bool news = false;
  for (int i = 0; i < sequence->count; i++) {
    GrayPlan *plan = sequence->stages[i]->plan;
    news |= plan->logged_among != sequence->count;
    plan->logged_among = sequence->count;
  }
  return news;
}

static void process(const void *data, GrayRunner *runner, const GrayPlane *src,
                    const GrayPlane *dst) {
  GraySequence *sequence = (GraySequence *)data;
  Walk walk = {.sequence = sequence,
               .runner = runner,
               .dst = dst,
               .giver = dst->data ? find_giver(sequence) : -1,
               .mark = runner->scratch_used,
               .turn = sequence->copies_input,
               .is_band = src->height != sequence->stages[0]->setup.inputs->height,
               .explains = is_news(sequence),
               .frame = *src};
  if (sequence->copies_input && find_rows(&walk, 0))
    runner->backend->copy_plane(runner, src, &walk.frame);
  runner->scratch_used = walk.mark + 2;
  for (int i = 0; i < sequence->count && !runner->error.kind;) {
    i += take_step(&walk, i);
    lend_mask(&walk, sequence->stages[i - 1]);
    if (!runner->error.kind)
      sequence->failed = sequence->count - 1;
    if (gray_runner_is_interrupted(runner))
      break;
  }
  runner->scratch_used = walk.mark;
}

/* If only the giver has work to do, the job reads as it does. */
static GrayReads find_reads(const GraySequence *sequence) {
  const int giver = find_giver(sequence);
  if (sequence->stages[giver]->plan->reads_kept) /* only one input can cross the link in a kernel */
    return GRAY_READS_FRAME;
  for (int i = 0; i < sequence->count && sequence->count > 1; i++)
    if (gray_stage_is_idle(sequence->stages[i]) == (i == giver))
      return GRAY_READS_FRAME;
  return sequence->stages[giver]->plan->reads;
}

static void run(GraySequence *sequence, GrayRunner *runner, GrayJob *job) {
  const bool has_output = job->output.data || job->output.frame;
  /* A device's backend sees to overlap itself, as long as it has the whole input before it writes.
   */
  const bool overlaps = !job->on_device && job->input.data && job->output.data &&
                        gray_planes_overlap(&job->input, &job->output);
  sequence->copies_input = overlaps && !runner->backend->frames;
  sequence->failed = 0;
  const GrayFootprint footprint = gray_footprint_of(sequence->stages, sequence->count);
  job->splits = !footprint.whole_frame && !footprint.history;
  job->rows_above = footprint.up;
  job->rows_below = footprint.down;
  job->process = process;
  job->plan = sequence;
  job->reads = has_output && !overlaps ? find_reads(sequence) : GRAY_READS_FRAME;
  if (sequence->stages[0]->is_ending)
    job->reads = GRAY_READS_NOTHING;
  runner->threads = sequence->stages[0]->settings->threads;
  gray_runner_run(runner, job);
}

static GrayStage *keeper_for(const GrayStage *stage) {
  return stage->plan->reads_kept && !stage->is_ending ? stage->keeper : NULL;
}

static bool is_given_its_frame(const GrayStage *keeper) {
  return keeper->operation->keeping != GRAY_KEEPS_INPUT && !keeper->lends_mask;
}

static void want(GrayStage *keeper, GrayRunner *runner, const GrayJob *job) {
  if (!keeper->kept.is_wanted && is_given_its_frame(keeper))
    gray_kept_begin(&keeper->kept, runner, job, &keeper->storage.state);
  keeper->kept.is_wanted = true;
}

static void begin_kept(GraySequence *sequence, GrayRunner *runner, const GrayJob *job) {
  for (int i = 0; i < sequence->count && !runner->error.kind; i++) {
    const GrayStage *stage = sequence->stages[i];
    sequence->failed = i;
    if (keeper_for(stage))
      want(stage->keeper, runner, job);
    if (stage->held && stage->is_ending)
      gray_held_restore(stage->held, runner);
    for (int picture = 1; stage->held && picture < stage->held->count; picture++)
      want(stage->held->pictures[picture].keeper, runner, job);
  }
}

static void let_go(GrayStage *keeper, GrayRunner *runner) {
  if (is_given_its_frame(keeper))
    gray_kept_end(&keeper->kept, runner);
  keeper->kept.is_wanted = false;
}

static void end_kept(const GraySequence *sequence, GrayRunner *runner) {
  for (int i = 0; i < sequence->count; i++) {
    const GrayStage *stage = sequence->stages[i];
    if (keeper_for(stage))
      let_go(stage->keeper, runner);
    for (int picture = 1; stage->held && picture < stage->held->count; picture++)
      let_go(stage->held->pictures[picture].keeper, runner);
  }
}

bool gray_sequence_run(GraySequence *sequence, GrayRunner *runner, GrayJob *job) {
  GraySequence reached = {.stages = sequence->stages};
  sequence->gives = true;
  while (reached.count < sequence->count && sequence->gives)
    sequence->gives = !gray_stage_skips(sequence->stages[reached.count++]);
  if (!sequence->gives)
    job->output.data = job->output.frame = NULL;
  begin_kept(&reached, runner, job);
  if (!runner->error.kind)
    run(&reached, runner, job);
  end_kept(&reached, runner);
  sequence->reached = reached.count;
  sequence->failed = reached.failed;
  return !runner->error.kind;
}
