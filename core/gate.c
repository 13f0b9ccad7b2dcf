#include "core/gate.h"

#include <string.h>

/* The condition */

static bool is_same_offer(const GrayOffer *a, const GrayOffer *b) {
  return a->columns == b->columns && a->absent_columns == b->absent_columns &&
         g_str_equal(a->name, b->name);
}

void gray_gate_forget_offers(GrayGateState *state) {
  for (int i = 0; i < state->count; i++)
    g_free((char *)state->offers[i].name);
  g_clear_pointer(&state->offers, g_free);
  state->count = 0;
}

void gray_gate_offer(GrayStage *stage, const GrayOffer *offers, int count) {
  GrayGateState *state = stage->state;
  bool same = count == state->count;
  for (int i = 0; same && i < count; i++)
    same = is_same_offer(&offers[i], &state->offers[i]);
  if (same)
    return;
  gray_gate_forget_offers(state);
  state->offers = g_memdup2(offers, (gsize)count * sizeof *offers);
  state->count = count;
  state->are_new = true;
  for (int i = 0; i < count; i++)
    state->offers[i].name = g_strdup(offers[i].name);
}

static bool is_from(const GrayOffer *offer, const char *from) {
  return !*from || g_str_equal(from, offer->name) ||
         g_ascii_strcasecmp(from + 4 * !g_ascii_strncasecmp(from, "gray", 4), offer->operation) ==
             0;
}

static bool refuse_from(const GrayGateState *state, const char *from, GrayError *error) {
  g_autoptr(GString) names = g_string_new(NULL);
  for (int i = 0; i < state->count; i++)
    g_string_append_printf(names, "%s%.80s", i ? ", " : "", state->offers[i].name);
  return gray_fail(error, GRAY_ERROR_SETTINGS,
                   "from is invalid: \"%.80s\" has not measured the frame. The results are from %s",
                   from, names->str);
}

bool gray_gate_plan(GrayGatePlan *plan, const GrayGateSettings *settings, GrayGateState *state,
                    GrayError *error) {
  g_autofree char *from = g_strstrip(g_strdup(settings->from ? settings->from : ""));
  g_autoptr(GString) faults = g_string_new(NULL);
  int rival = plan->source = -1;
  for (int i = state->count - 1; i >= 0 && rival < 0; i--) {
    const GrayOffer *offer = &state->offers[i];
    const GrayConditionWords words = {"when", offer->columns, offer->absent_columns, true};
    GrayCondition condition;
    GrayError fault = {};
    if (!is_from(offer, from))
      continue;
    if (!gray_condition_parse(&condition, settings->when, words, &fault)) {
      g_string_append_printf(faults, "%s the results of %.80s, %s", faults->len ? ". For" : "for",
                             offer->name, fault.message);
    } else if (plan->source >= 0) {
      rival = i;
    } else {
      plan->source = i;
      plan->condition = condition;
    }
  }
  if (plan->source < 0 && state->count > 0)
    return faults->len ? gray_fail(error, GRAY_ERROR_SETTINGS, "%s", faults->str)
                       : refuse_from(state, from, error);
  state->rival = rival;
  state->are_new = false;
  return true;
}

static void warn_of_rival(GrayStage *stage, int source) {
  GrayGateState *state = stage->state;
  GrayError warning = {};
  gray_fail(
      &warning, GRAY_ERROR_CONFLICT,
      "when is tested on the results of %.80s, but would suit those of %.80s too: name one in "
      "from",
      state->offers[source].name, state->offers[state->rival].name);
  state->warned = true;
  stage->warn(stage->owner, &warning, false);
}

int gray_gate_source(GrayStage *stage, GrayError *error) {
  const GrayGateState *state = stage->state;
  if (state->count == 0) {
    gray_fail(error, GRAY_ERROR_CONFLICT,
              "the frame has no results to test: put grayblobs, graystats, grayspots or grayalign "
              "earlier, with only gray elements, queue, tee and capsfilter between");
    return -1;
  }
  if (state->are_new && !gray_stage_replan(stage, error))
    return -1;
  const int source = ((const GrayGatePlan *)stage->plan)->source;
  if (state->rival >= 0 && !state->warned)
    warn_of_rival(stage, source);
  return source;
}

bool gray_gate_is_met(const GrayStage *stage, const GrayResults *results) {
  return gray_condition_holds_for_any(&((const GrayGatePlan *)stage->plan)->condition, results);
}

/* The queue */

/* Gives a fate to the tickets that wait at places before `end`. */
static void settle(GrayGate *gate, uint64_t end, GrayFate fate) {
  for (GList *link = gate->tickets.head; link && ((GrayTicket *)link)->place < end;
       link = link->next)
    if (((GrayTicket *)link)->fate == GRAY_WAITS)
      ((GrayTicket *)link)->fate = fate;
}

/* Drops the frames that are too far before the next place. */
static void expire(GrayGate *gate, const GrayGateSettings *settings) {
  settle(gate, gate->places - MIN(gate->places, (uint64_t)settings->before), GRAY_IS_DROPPED);
}

void gray_gate_append(GrayGate *gate, GrayTicket *ticket) {
  *ticket = (GrayTicket){.place = gate->places, .fate = GRAY_PASSES};
  g_queue_push_tail_link(&gate->tickets, &ticket->link);
}

void gray_gate_count_gaps(GrayGate *gate, const GrayGateSettings *settings, uint64_t count) {
  const uint64_t owed = (uint64_t)MIN(gate->owed, settings->after);
  gate->owed = (int)(owed - MIN(owed, count));
  gate->places += count;
  expire(gate, settings);
}

void gray_gate_admit(GrayGate *gate, const GrayGateSettings *settings, GrayTicket *ticket,
                     bool is_met) {
  gray_gate_count_gaps(gate, settings, 0); /* the settings may be new */
  gray_gate_append(gate, ticket);
  if (is_met)
    settle(gate, gate->places, GRAY_PASSES);
  else if (gate->owed == 0)
    ticket->fate = GRAY_WAITS;
  gray_gate_count_gaps(gate, settings, 1);
  if (is_met)
    gate->owed = settings->after;
}

void gray_gate_close(GrayGate *gate) {
  settle(gate, UINT64_MAX, GRAY_IS_DROPPED);
  gate->owed = 0;
}

GrayTicket *gray_gate_take(GrayGate *gate) {
  const GrayTicket *oldest = (GrayTicket *)gate->tickets.head;
  return oldest && oldest->fate != GRAY_WAITS ? (GrayTicket *)g_queue_pop_head_link(&gate->tickets)
                                              : NULL;
}

size_t gray_gate_count_passing(const GrayGate *gate) {
  size_t count = 0;
  for (GList *link = gate->tickets.head; link && ((GrayTicket *)link)->fate != GRAY_WAITS;
       link = link->next)
    count += ((GrayTicket *)link)->fate == GRAY_PASSES;
  return count;
}
