core_sources = files(
  'error.c', 'limits.c', 'log.c', 'runner.c', 'table.c', 'workers.c',
  'registry.c',
  'file.c', 'parameter.c', 'pending.c', 'settings.c',
  'backends.c', 'kept.c', 'operation.c', 'relay.c', 'results.c', 'sequence.c', 'stage.c', 'unit.c',
  'condition.c', 'decimal.c', 'journal.c', 'results_file.c', 'results_text.c',
  'chain_marks.c', 'marks.c',
  'chain_gate.c', 'gate.c', 'held.c',
  'chain.c', 'chain_kept.c', 'chain_run.c', 'chain_words.c', 'formats.c', 'race.c',
)
