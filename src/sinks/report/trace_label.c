#include "sinks/report/trace_label.h"

#include "sinks/tracepoint/kernel_function.h"

static struct pm_error *put_label(const struct pm_labeler *labeler, const struct pm_sample *sample,
				  const struct pm_context *context, struct pm_resolver *resolver,
				  struct pm_buffer *out)
{
	const struct pm_trace_labeler *self =
		PM_CONTAINER_OF(labeler, const struct pm_trace_labeler, labeler);
	const struct pm_trace_plan *plan = self->plans.items[sample->event->index];
	struct pm_kernel_function_search search = {.resolver = resolver, .context = context};

	if (plan)
		pm_trace_print(plan, sample->raw,
			       &(struct pm_trace_output){out, pm_find_kernel_function, &search});
	else
		pm_buffer_text(out, "N/A");
	return search.error;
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
