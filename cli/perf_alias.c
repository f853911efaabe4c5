/* Placeholder. */
#include "commands.h"
void cli_perf_alias(int argc, char **argv)
{
	(void)argc, (void)argv;
}
void cli_become_perf(char **argv)
{
	(void)argv;
	abort();
}
