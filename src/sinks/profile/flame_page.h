/* The page in page/, before and after its data. The build makes these with page/embed.py. */
#pragma once

#include "base/bytes.h"

extern const struct pm_bytes pm_flame_page_head, pm_flame_page_tail;
