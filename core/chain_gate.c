/* A chain's gates: the results that each tests, and the frames that it holds. */
#include "core/chain_private.h"

enum { MOST_GATES = 64 }; /* the bits of a trip */

static bool is_gate(const GrayStep *step) {
  return step->stage.operation->keeping == GRAY_GATES;
}

int gray_chain_next_gate(const GrayChain *chain, int first) {
  while (first < (int)chain->steps->len && !is_gate(gray_chain_step(chain, first)))
    first++;
  return first;
}

#define EACH_GATE(index, chain, first)                                                             \
  for (int index = gray_chain_next_gate(chain, first); index < (int)(chain)->steps->len;           \
       index = gray_chain_next_gate(chain, index + 1))

static uint64_t bit_of(const GrayChain *chain, int gate) {
  uint64_t bit = 1;
  for (int i = 0; i < gate; i++)
    bit <<= is_gate(gray_chain_step(chain, i));
  return bit;
}

/* Results */

void gray_chain_offer(const GrayChain *chain, int gate) {
  g_autofree GrayOffer *offers = g_new(GrayOffer, gate);
  int count = 0;
  for (int i = 0; i < gate; i++) {
    const GrayStep *step = gray_chain_step(chain, i);
    const GrayStage *stage = &step->stage;
    if (stage->shares_results)
      offers[count++] = (GrayOffer){step->name, stage->operation->name, stage->operation->columns,
                                    stage->plan ? stage->plan->absent_columns : 0};
  }
  gray_gate_offer(&gray_chain_step(chain, gate)->stage, offers, count);
}

static int step_of_offer(const GrayChain *chain, int offer) {
  int index = -1;
  while (offer >= 0)
    offer -= gray_chain_step(chain, ++index)->stage.shares_results;
  return index;
}

static void follow_format(GrayStep *step) {
  if (gray_same_format(&step->gating.format, step->stage.setup.inputs))
    return;
  const size_t lost = gray_gate_count_passing(&step->gating.gate);
  gray_step_forget_held(step);
  step->gating.format = step->stage.setup.inputs[0];
  if (lost == 0)
    return;
  GrayError cause = {};
  GrayError warning = {};
  gray_fail(&cause, GRAY_ERROR_INPUT,
            "the format has changed, so %zu frames that had passed are lost: take them first",
            lost);
  gray_step_blame(step, &cause, &warning);
  gray_chain_warn(step->chain, &warning);
}

bool gray_chain_prepare_gates(const GrayChain *chain, GrayError *error) {
  int count = 0;
  EACH_GATE(index, chain, 0) {
    GrayStep *step = gray_chain_step(chain, index);
    GrayError cause;
    cause.kind = GRAY_OK;
    follow_format(step);
    gray_chain_offer(chain, index);
    const int offer = gray_gate_source(&step->stage, &cause);
    if (++count > MOST_GATES)
      gray_fail(&cause, GRAY_ERROR_SETTINGS, "a chain can have at most %d gates", MOST_GATES);
    if (cause.kind)
      return gray_step_blame(step, &cause, error);
    step->gating.source = step_of_offer(chain, offer);
  }
  return true;
}

/* By the time that a frame leaves one gate for another, its results may be gone. */
bool gray_chain_test(GrayChain *chain, int first, int end, GrayTrip *trip, GrayError *error) {
  EACH_GATE(index, chain, first) {
    const GrayStep *step = gray_chain_step(chain, index);
    if (step->gating.source < first || step->gating.source >= end)
      continue;
    const GrayResults *results = gray_chain_results(chain, step->gating.source, error);
    if (!results)
      return false;
    trip->met |= gray_gate_is_met(&step->stage, results) ? bit_of(chain, index) : 0;
  }
  return true;
}

/* Frames */

/* The keeper whose frame must wait at the gate for step `reader`, or NULL. Wherever graypair is,
 * its frame belongs to the run in which it was given. */
static GrayStage *keeper_across(const GrayChain *chain, int gate, int reader) {
  const GrayStage *stage = &gray_chain_step(chain, reader)->stage;
  return stage->plan->reads_kept && (stage->keeper->operation->keeping == GRAY_KEEPS_OTHER ||
                                     gray_chain_keeper(chain, reader) < gate)
             ? stage->keeper
             : NULL;
}

static bool output_spoils_inputs(const GrayChain *chain, const GrayJob *job) {
  if (!job->output.data)
    return false;
  bool spoils = job->input.data && gray_planes_overlap(&job->input, &job->output);
  EACH_STEP (step, chain)
    spoils |=
        step->stage.kept.given.data && gray_planes_overlap(&step->stage.kept.given, &job->output);
  return spoils;
}

void gray_chain_make_room(const GrayChain *chain, int gate, const GrayJob *job) {
  GrayStep *step = gray_chain_step(chain, gate);
  GrayGating *gating = &step->gating;
  if (g_queue_is_empty(&gating->spare))
    g_queue_push_head_link(&gating->spare, &gray_held_new()->ticket.link);
  GrayHeld *held = step->stage.held = (GrayHeld *)gating->spare.head;
  held->borrows = !chain->runner->backend->frames && !gray_gate_settings(&step->stage)->before &&
                  g_queue_is_empty(&gating->gate.tickets) && !output_spoils_inputs(chain, job);
  gray_held_begin(held, chain->runner);
  for (int reader = gate + 1; reader < (int)chain->steps->len; reader++) {
    GrayStage *keeper = keeper_across(chain, gate, reader);
    if (keeper)
      gray_held_want(held, chain->runner, keeper);
  }
}

void gray_chain_admit(const GrayChain *chain, int gate, const GrayTrip *trip) {
  GrayStep *step = gray_chain_step(chain, gate);
  GrayHeld *held = (GrayHeld *)g_queue_pop_head_link(&step->gating.spare);
  held->trip = *trip;
  gray_marks_copy(&held->marks, &chain->marks);
  gray_gate_admit(&step->gating.gate, gray_gate_settings(&step->stage), &held->ticket,
                  trip->met & bit_of(chain, gate));
}

/* What this gate has dropped are gaps to the next, as in a pipeline. */
static void tell_next_gate(const GrayChain *chain, int gate, uint64_t place) {
  GrayGating *gating = &gray_chain_step(chain, gate)->gating;
  const int index = gray_chain_next_gate(chain, gate + 1);
  GrayStep *next = index < (int)chain->steps->len ? gray_chain_step(chain, index) : NULL;
  if (next)
    gray_gate_count_gaps(&next->gating.gate, gray_gate_settings(&next->stage),
                         place - gating->places_told);
  gating->places_told = place + 1;
}

int gray_chain_release(const GrayChain *chain, int first) {
  EACH_GATE(index, chain, first) {
    GrayStep *step = gray_chain_step(chain, index);
    for (GrayTicket *ticket; (ticket = gray_gate_take(&step->gating.gate));) {
      g_queue_push_head_link(&step->gating.spare, &ticket->link);
      if (ticket->fate != GRAY_PASSES)
        continue;
      tell_next_gate(chain, index, ticket->place);
      step->stage.held = (GrayHeld *)ticket;
      return index;
    }
  }
  return -1;
}

static bool suits(const GrayStage *reader, const GrayHeldPicture *picture) {
  const GrayPlane *output = &reader->setup.output;
  return picture &&
         (reader->operation->keeping == GRAY_RECALLS
              ? gray_same_size(&picture->rows, output) && picture->rows.type == output->type
              : gray_same_size(&picture->rows, reader->setup.inputs));
}

bool gray_chain_check_held(const GrayChain *chain, int gate, GrayError *error) {
  const GrayHeld *held = gray_chain_step(chain, gate)->stage.held;
  for (int reader = gate + 1; reader < (int)chain->steps->len; reader++) {
    const GrayStep *step = gray_chain_step(chain, reader);
    const GrayStage *keeper = keeper_across(chain, gate, reader);
    if (!keeper || suits(&step->stage, gray_held_picture(held, keeper)))
      continue;
    GrayError cause = {};
    gray_fail(&cause, GRAY_ERROR_CONFLICT,
              "it now needs another kept frame than graygate held with an earlier frame, which is "
              "lost: finish or reset the chain before such a change");
    return gray_step_blame(step, &cause, error);
  }
  return true;
}

size_t gray_chain_waiting(const GrayChain *chain) {
  size_t count = 0;
  EACH_GATE(index, chain, 0)
  count += gray_gate_count_passing(&gray_chain_step(chain, index)->gating.gate);
  return count;
}

void gray_step_forget_held(GrayStep *step) {
  GrayGating *gating = &step->gating;
  for (GList *link; (link = g_queue_pop_head_link(&gating->gate.tickets)) ||
                    (link = g_queue_pop_head_link(&gating->spare));)
    gray_held_free((GrayHeld *)link);
  gating->gate = (GrayGate){};
  gating->places_told = 0;
  step->stage.held = NULL;
}
