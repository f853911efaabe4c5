/* Structures and arrays as keys of an interner. */
#pragma once

#include "base/intern.h"

/* The value must have no padding. */
#define PM_BYTES_OF_VALUE(value) ((struct pm_bytes){(const uint8_t *)&(value), sizeof(value)})
