/* The program's settings for malloc. The library leaves those to whoever links it. */
#pragma once

void cli_tune_heap(void);
