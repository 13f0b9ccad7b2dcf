/* The file that a stage's `location` names. It is made when it is first needed, so a run that fails
 * to start neither leaves a file nor destroys one. */
#pragma once

#include "core/journal.h"
#include "core/results_text.h"
#include "core/settings.h"

/* It starts as zeros. */
typedef struct {
  GrayJournal journal;
  uint64_t csv_columns; /* in the header */
  bool was_cut;         /* a list has been, and was warned of */
  uint64_t left_out;    /* columns that the header lacks, and that have been warned of */
  char *text;
  size_t capacity;
} GrayResultsFile;

/* Whether a new file could be started with these settings. It can if they name none. */
bool gray_results_file_check(const GraySettings *settings, GrayError *error);

/* Opens the file that the settings name, if any, and finishes one that they no longer name. */
bool gray_results_file_follow(GrayResultsFile *file, const GraySettings *settings,
                              const GrayRunner *runner, GrayError *error);

/* These two are for after that call, and do nothing if no file is open. */
bool gray_results_file_write(GrayResultsFile *file, const GrayRecord *record,
                             const GrayRunner *runner, GrayError *warning, GrayError *error);
/* `model` gives the columns, if no frame has. The file stays open. */
bool gray_results_file_finish(GrayResultsFile *file, const GrayResults *model,
                              const GrayRunner *runner, GrayError *error);

/* Later frames would start a new file. */
void gray_results_file_clear(GrayResultsFile *file);
