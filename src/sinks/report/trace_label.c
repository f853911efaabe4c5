#include "sinks/report/trace_label.h"

#include "symbols/resolver.h"

struct kernel_lookup {
	struct pm_resolver *resolver;
	const struct pm_context *context;
	struct pm_error *error;
};

static struct pm_bytes name_address(void *state, uint64_t address, uint64_t *offset)
{
	struct kernel_lookup *lookup = state;
	struct pm_frame frame;

	if (!lookup->error)
		lookup->error = pm_resolver_frame(lookup->resolver, lookup->context,
						  PM_CPUMODE_KERNEL, address, 0, &frame);

	const struct pm_location *found =
		lookup->error ? NULL : pm_resolver_locate(lookup->resolver, &frame.site);

	*offset = found ? found->offset : 0;
	return pm_bytes_of(found && found->name ? found->name : "");
}

static struct pm_error *put_label(const struct pm_labeler *labeler, const struct pm_sample *sample,
				  const struct pm_context *context, struct pm_resolver *resolver,
				  struct pm_buffer *out)
{
	const struct pm_trace_labeler *self =
		PM_CONTAINER_OF(labeler, const struct pm_trace_labeler, labeler);
	const struct pm_trace_plan *plan = self->plans.items[sample->event->index];
	struct kernel_lookup lookup = {.resolver = resolver, .context = context};

	if (plan)
		pm_trace_print(plan, sample->raw,
			       &(struct pm_trace_output){out, name_address, &lookup});
	else
		pm_buffer_text(out, "N/A");
	return lookup.error;
}

void pm_trace_labeler_init(struct pm_trace_labeler *labeler)
{
	*labeler = (struct pm_trace_labeler){.labeler.put = put_label};
}

struct pm_error *pm_trace_labeler_add_event(struct pm_trace_labeler *labeler,
					    const struct pm_event *event)
{
	const struct pm_trace_plan *plan = NULL;

	if (event->tracepoint && pm_event_has(event, PM_SAMPLE_RAW))
		PM_TRY(pm_trace_compile(&labeler->compiler, event->tracepoint, &plan));
	PM_TRY_ALLOC(pm_vector_push(&labeler->plans, plan));
	return NULL;
}

void pm_trace_labeler_free(struct pm_trace_labeler *labeler)
{
	pm_trace_compiler_free(&labeler->compiler);
	pm_vector_free(&labeler->plans);
}
