/* Which frames graygate lets through. A front gives each frame a ticket, and keeps the frame until
 * the gate hands that back with its fate. Tickets come back in the order in which they were given.
 */
#pragma once

#include "core/condition.h"
#include "core/stage.h"

/* The operation's settings and plan start with these. */
typedef struct {
  GraySettings common;
  char *when, *from;
  int before, after;
} GrayGateSettings;

typedef struct {
  GrayPlan common;
  int source; /* among the offers, or -1 until there are some */
  GrayCondition condition;
} GrayGatePlan;

/* Results that come with a frame. Of those, the gate's state keeps only the kinds of column. */
typedef struct {
  const char *name; /* of the element or step */
  const char *operation;
  const GrayResultColumn *columns;
  uint64_t absent_columns;
} GrayOffer;

typedef struct {
  GrayOffer *offers;
  int count;
  bool are_new;
  int rival;   /* an earlier offer that the last plan could have taken too, or -1 */
  bool warned; /* of that */
} GrayGateState;

static inline const GrayGateSettings *gray_gate_settings(const GrayStage *stage) {
  return (const GrayGateSettings *)stage->settings;
}

/* The condition */

/* Says what comes with the next frame, the latest last. A live change is then tried against it. */
void gray_gate_offer(GrayStage *stage, const GrayOffer *offers, int count);
void gray_gate_forget_offers(GrayGateState *state);

/* For `prepare`: finds the latest offer that suits the settings. */
bool gray_gate_plan(GrayGatePlan *plan, const GrayGateSettings *settings, GrayGateState *state,
                    GrayError *error);

/* The offer whose results decide, or -1 if none can. The stage must have a plan. */
int gray_gate_source(GrayStage *stage, GrayError *error);
bool gray_gate_is_met(const GrayStage *stage, const GrayResults *results);

/* The queue */

typedef enum { GRAY_WAITS, GRAY_PASSES, GRAY_IS_DROPPED } GrayFate;

/* The first member of what a front keeps. */
typedef struct {
  GList link;
  uint64_t place; /* in the stream */
  GrayFate fate;
} GrayTicket;

/* It starts as zeros. */
typedef struct {
  GQueue tickets;
  uint64_t places; /* frames and gaps so far */
  int owed;        /* places that are still open after the last frame that met the condition */
} GrayGate;

void gray_gate_admit(GrayGate *gate, const GrayGateSettings *settings, GrayTicket *ticket,
                     bool is_met);

/* Frames that never came take places too, or those before them might be held for ever. */
void gray_gate_count_gaps(GrayGate *gate, const GrayGateSettings *settings, uint64_t count);

/* For what is no frame, but must keep its turn among them. */
void gray_gate_append(GrayGate *gate, GrayTicket *ticket);

/* The stream ends or breaks here, so no frame waits for a later one, or passes for an earlier. */
void gray_gate_close(GrayGate *gate);

/* The oldest ticket, once its fate is known; or NULL. */
GrayTicket *gray_gate_take(GrayGate *gate);

size_t gray_gate_count_passing(const GrayGate *gate);
