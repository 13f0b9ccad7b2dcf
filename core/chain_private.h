/* What the files of a chain share. */
#pragma once

#include "core/chain.h"

#define EACH_STEP(step, chain)                                                                     \
  for (GrayStep **at = (GrayStep **)(chain)->steps->pdata, *step;                                  \
       at < (GrayStep **)(chain)->steps->pdata + (chain)->steps->len && (step = *at); at++)

/* It does nothing if `warning` is not set. */
void gray_chain_warn(const GrayChain *chain, const GrayError *warning);

/* Fills a setup for each step, with only the depth that caps declare just before it. */
bool gray_chain_negotiate(const GrayChain *chain, const GrayPlane *input, const GrayWish *asked,
                          GraySetup *setups, GrayError *error);

/* The step that keeps the frame that `reader` names, or -1. */
int gray_chain_keeper(const GrayChain *chain, int reader);

/* The last step that moved the pixels that `step` is given, or -1. */
int gray_chain_last_mover(const GrayChain *chain, int step);

/* Fails if the settings alone show that a step wants a frame that nothing keeps. */
bool gray_chain_check_labels(const GrayChain *chain, GrayError *error);

/* Takes live changes to labels and sizes, which decide formats and so cannot wait for the plans. */
void gray_chain_update_formats(GrayChain *chain, const GrayPlane *input);

/* The format of the frame that grayrecall outputs, given the setups of the steps before it. */
bool gray_chain_recalled(const GrayChain *chain, int step, const GraySetup *setups,
                         GrayPlane *format, GrayError *error);

/* Tells each plan from step `first` on where its kept frame is. With no job, a gate has them all.
 */
bool gray_chain_link(const GrayChain *chain, int first, const GrayJob *job, GrayError *error);

/* The first gate from step `first` on, or else the number of steps. */
int gray_chain_next_gate(const GrayChain *chain, int first);

/* Tells a gate which results the steps before it give. */
void gray_chain_offer(const GrayChain *chain, int gate);

/* Finds the step that each gate tests, once all have plans. */
bool gray_chain_prepare_gates(const GrayChain *chain, GrayError *error);

/* Notes the conditions that the results of steps first..end-1 meet. */
bool gray_chain_test(GrayChain *chain, int first, int end, GrayTrip *trip, GrayError *error);

/* Before and after the job that takes a frame as far as a gate. The steps must be linked. */
void gray_chain_make_room(const GrayChain *chain, int gate, const GrayJob *job);
void gray_chain_admit(const GrayChain *chain, int gate, const GrayTrip *trip);

/* The first gate from step `first` on that has a frame to go on, which is then its `held`; or -1.
 */
int gray_chain_release(const GrayChain *chain, int first);
/* Fails unless that frame has the kept ones that later steps read. */
bool gray_chain_check_held(const GrayChain *chain, int gate, GrayError *error);

/* The step whose results or mask the last one draws, or -1. */
int gray_chain_marks_source(const GrayChain *chain, GrayMarkKind kind);
/* Fails if the last step draws what no step measures, or what is no longer in its place. */
bool gray_chain_check_marks(const GrayChain *chain, GrayError *error);
/* Takes the figures from the results of steps first..end-1. */
bool gray_chain_gather_marks(GrayChain *chain, int first, int end, GrayError *error);
/* Paints them over the output of a job that has run. A failure is the runner's. */
bool gray_chain_draw(GrayChain *chain, const GrayJob *job);

/* It must come before their runner is closed. */
void gray_step_forget_held(GrayStep *step);

/* No step may be on them. */
void gray_chain_close_runners(GrayChain *chain);
