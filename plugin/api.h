#pragma once

#include "api/table.h"

/* Lets the applications' library find its implementation. */
void gray_api_publish(void);
