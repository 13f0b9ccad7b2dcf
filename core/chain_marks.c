/* What a chain's last step draws of earlier steps' results. Those are known only once the frame's
 * job has run, so the figures go onto its output afterwards. */
#include "core/chain_private.h"

static int last_of(const GrayChain *chain) {
  return (int)chain->steps->len - 1;
}

int gray_chain_marks_source(const GrayChain *chain, GrayMarkKind kind) {
  int index = last_of(chain) - 1;
  while (index >= 0 && !g_str_equal(gray_chain_step(chain, index)->stage.operation->name,
                                    gray_marks_source(kind)))
    index--;
  return index;
}

bool gray_chain_check_marks(const GrayChain *chain, GrayError *error) {
  const GrayStep *last = gray_chain_step(chain, last_of(chain));
  for (uint32_t kinds = last->stage.plan->draws; kinds; kinds &= kinds - 1) {
    const GrayMarkKind kind = __builtin_ctz(kinds);
    const int source = gray_chain_marks_source(chain, kind);
    GrayError cause;
    cause.kind = GRAY_OK;
    if (source < 0)
      gray_marks_are_missing(kind, &cause);
    else if (gray_chain_last_mover(chain, source) != gray_chain_last_mover(chain, last_of(chain)) ||
             !gray_same_size(gray_chain_step(chain, source)->stage.setup.inputs,
                             last->stage.setup.inputs))
      gray_marks_are_displaced(kind, &cause);
    if (cause.kind)
      return gray_step_blame(last, &cause, error);
  }
  return true;
}

bool gray_chain_gather_marks(GrayChain *chain, int first, int end, GrayError *error) {
  const GrayStage *last = &gray_chain_step(chain, last_of(chain))->stage;
  for (GrayMarkKind kind = 0; last->operation->draw && kind < (int)GRAY_FIGURE_KINDS; kind++) {
    const int source = gray_chain_marks_source(chain, kind);
    /* `draw` may change while a frame waits at a gate. */
    const bool is_wanted =
        last->plan->draws & GRAY_BIT(kind) || gray_chain_next_gate(chain, end) < last_of(chain);
    if (source < first || source >= end || !is_wanted)
      continue;
    const GrayResults *results = gray_chain_results(chain, source, error);
    if (!results)
      return false;
    gray_marks_take(&chain->marks, kind, results);
  }
  return true;
}

typedef struct {
  GrayStage *stage;
  const GrayMarks *marks;
  GrayPlane output;
} Drawing;

static void draw_on_device(const void *data, GrayRunner *runner, const GrayPlane *src,
                           const GrayPlane *dst) {
  const Drawing *drawing = data;
  runner->storage = &drawing->stage->storage;
  drawing->stage->operation->draw(drawing->stage->plan, runner, drawing->marks, &drawing->output);
  runner->storage = &runner->own_storage;
}

bool gray_chain_draw(GrayChain *chain, const GrayJob *job) {
  GrayStage *stage = &gray_chain_step(chain, last_of(chain))->stage;
  if (!job->output.data || !(stage->plan->draws & (GRAY_BIT(GRAY_FIGURE_KINDS) - 1)))
    return true;
  if (!job->on_device) {
    stage->operation->draw(stage->plan, NULL, &chain->marks, &job->output);
    return true;
  }
  return gray_runner_run(chain->runner,
                         &(GrayJob){.input = stage->setup.inputs[0],
                                    .process = draw_on_device,
                                    .plan = &(Drawing){stage, &chain->marks, job->output},
                                    .reads = GRAY_READS_NOTHING,
                                    .on_device = true,
                                    .stream = job->stream});
}
