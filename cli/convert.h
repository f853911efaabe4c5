/* The families of outputs of `data convert`. Each brings its options and its sinks. */
#pragma once

#include "session.h"

struct cli_outputs {
	const struct argp *argp; /* its input is `options_size` bytes that start as zeros */
	size_t options_size;
	bool merges_inputs; /* it takes several -i */
	/* Adds a sink to the session's plan for each output that the options ask for. */
	struct pm_error *(*plan)(struct cli_session *session, void *options);
	/* After a success, if `plan` added a sink: says what was written. */
	void (*summarize)(struct cli_session *session, void *options, const char *input_name);
	/* Optional: frees what the options hold. */
	void (*release)(void *options);
};

extern const struct cli_outputs cli_ctf_outputs, cli_json_outputs, cli_profile_outputs;
