/* Placeholder. */
#include "config.h"
struct pm_error *cli_config_load(struct cli_config **ret)
{
	*ret = NULL;
	return NULL;
}
void cli_config_destroy(struct cli_config *config)
{
	(void)config;
}
const char *cli_config_text(const struct cli_config *config, const char *key)
{
	(void)config, (void)key;
	return NULL;
}
struct pm_error *cli_config_size(const struct cli_config *config, const char *key, uint64_t *value)
{
	(void)config, (void)key, (void)value;
	return NULL;
}
