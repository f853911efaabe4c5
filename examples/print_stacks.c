/*
 * Prints each sample in time order, with its task, the tracepoint fields that are named on the
 * command line, and its symbolized stack.
 *
 *   cc print_stacks.c $(pkg-config --cflags --libs perfmill) -o print_stacks
 *   ./print_stacks perf.data next_comm next_pid
 */
#include <inttypes.h>
#include <perfmill/perfmill.h>
#include <stdio.h>
#include <string.h>

/* Names come from the recording, so they can hold anything, a terminal's controls included. */
static void print_name(const char *before, const char *name)
{
	char safe[1024];

	printf("%s%s", before,
	       name ? perfmill_escape(safe, sizeof(safe), name, strlen(name)) : "?");
}

static void print_field(const struct perfmill_sample *sample, const char *name)
{
	const struct perfmill_field *field = perfmill_event_field(sample->event, name);
	char safe[1024];

	if (field && perfmill_field_get_kind(field) == PERFMILL_FIELD_TEXT) {
		struct perfmill_bytes text = perfmill_field_text(field, sample);

		printf(" %s=%s", name, perfmill_escape(safe, sizeof(safe), text.data, text.size));
	} else if (field) {
		printf(" %s=%" PRId64, name, perfmill_field_number(field, sample, 0));
	}
}

static struct perfmill_error *print_sample(const struct perfmill_sample *sample, char **fields)
{
	const struct perfmill_stack *stack;
	struct perfmill_error *error = perfmill_sample_stack(sample, &stack);

	if (error)
		return error;
	print_name("", sample->comm);
	print_name(" ", perfmill_event_name(sample->event));
	for (; *fields; fields++)
		print_field(sample, *fields);
	for (size_t i = 0; i < stack->count; i++) {
		print_name("\n\t", stack->frames[i]->function);
		print_name(stack->frames[i]->is_inlined ? " inlined in " : " in ",
			   stack->frames[i]->binary);
	}
	putchar('\n');
	return NULL;
}

int main(int argc, char **argv)
{
	struct perfmill_reader_options options = {.size = sizeof(options),
						  .flags = PERFMILL_READ_STACKS};
	struct perfmill_reader *reader = NULL;
	const struct perfmill_sample *sample;

	if (argc < 2) {
		fputs("usage: print_stacks RECORDING [FIELD...]\n", stderr);
		return 2;
	}
	struct perfmill_error *error = perfmill_reader_open(argv[1], &options, &reader);

	while (!error) {
		error = perfmill_reader_next_sample(reader, &sample);
		if (error || !sample)
			break;
		error = print_sample(sample, argv + 2);
	}
	perfmill_reader_close(reader);
	if (error) {
		fprintf(stderr, "print_stacks: %s\n", perfmill_error_message(error));
		perfmill_error_free(error);
		return 1;
	}
	return 0;
}
