/* A tracepoint's sample as the text that its print format describes, compiled once to a plan. */
#pragma once

#include "base/buffer.h"
#include "format/tracepoint.h"

/* Compiles plans and owns them. All zeros is empty. */
struct pm_trace_compiler {
	struct pm_arena arena;
	/* From an address to the constant string that the recording says is there. */
	struct pm_table strings;
	const struct pm_tracing_data *strings_source;
};

/* Never changes, so any thread may run it. */
struct pm_trace_plan;

/* Where one thread's text goes. It is not escaped: it holds whatever bytes the recording has. */
struct pm_trace_output {
	struct pm_buffer *text;
	/* Optional. The kernel's function at an address, or empty text. */
	struct pm_bytes (*find_function)(void *context, uint64_t address, uint64_t *offset);
	void *context;
};

/* A format that is not understood gets a plan that lists the fields. No plan may be running. */
struct pm_error *pm_trace_compile(struct pm_trace_compiler *compiler,
				  const struct pm_tracepoint *tracepoint,
				  const struct pm_trace_plan **ret);
void pm_trace_compiler_free(struct pm_trace_compiler *compiler);

void pm_trace_print(const struct pm_trace_plan *plan, struct pm_bytes raw,
		    const struct pm_trace_output *output);

/* One field by its index: as the format prints it if it is an argument of its own, else by type. */
void pm_trace_print_field(const struct pm_trace_plan *plan, size_t index, struct pm_bytes raw,
			  const struct pm_trace_output *output);

/* A field by its type alone. Bytes that are not text become "ARRAY[7f, 00]". */
void pm_trace_print_value(const struct pm_field *field, struct pm_bytes raw, struct pm_buffer *out);

/* The text in a field's bytes. That of a dynamic field, which may be any data, can hold NULs. */
struct pm_bytes pm_trace_field_text(const struct pm_field *field, struct pm_bytes bytes);
