/* The program's settings for malloc. The library leaves those to whoever links it. */
#pragma once

void cli_tune_heap(void);

/* For work that reserves many buffers and barely fills them, which huge pages would make resident.
 */
void cli_heap_avoid_huge_pages(void);
