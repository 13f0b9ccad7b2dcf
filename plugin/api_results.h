/* The implementation of the results in gst/gray/gray.h. */
#pragma once

#include "api/table.h"

extern const GrayResultsApi gray_results_api;
