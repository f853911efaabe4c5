/* perf's config files: $PERF_CONFIG, or else /etc/perfconfig and ~/.perfconfig. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

struct cli_config;

struct pm_error *cli_config_load(struct cli_config **ret);
void cli_config_destroy(struct cli_config *config);
PM_DEFINE_AUTO(cli_config, cli_config_destroy)

/* The steps of loading: an empty config (NULL without memory), and the text of each file. */
struct cli_config *cli_config_create(void);
struct pm_error *cli_config_parse(struct cli_config *config, const char *name,
				  struct pm_bytes text);

/* The value of a lower-case key such as "data.format", or NULL. */
const char *cli_config_text(const struct cli_config *config, const char *key);

/* A byte count with an optional unit. *value stays as it is if the key is not set. */
struct pm_error *cli_config_size(const struct cli_config *config, const char *key, uint64_t *value);

/* Whether the value of a switch is one of the words for "no". */
bool cli_config_is_off(const char *value);

/* Adds the file, the line and the name of a key that is set to an error. NULL stays NULL. */
struct pm_error *cli_config_blame(const struct cli_config *config, const char *key,
				  struct pm_error *error);
