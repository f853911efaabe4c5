#include "itrace/events.h"

#define FIRST_ID_DISTANCE 1000000000
#define HARDWARE_INSTRUCTIONS 1
#define HARDWARE_BRANCHES 4
#define INHERITED_FIELDS \
	(PM_SAMPLE_ADDR | PM_SAMPLE_ID | PM_SAMPLE_STREAM_ID | PM_SAMPLE_CPU | PM_SAMPLE_IDENTIFIER)
#define INHERITED_FLAGS                                                       \
	(PM_ATTR_EXCLUDE_USER | PM_ATTR_EXCLUDE_KERNEL | PM_ATTR_EXCLUDE_HV | \
	 PM_ATTR_EXCLUDE_HOST | PM_ATTR_EXCLUDE_GUEST | PM_ATTR_SAMPLE_ID_ALL)

/* A NULL name stands for the one that follows from the attr. */
static struct pm_error *add_event(struct pm_trace *trace, enum pm_trace_event slot,
				  const struct pm_attr *attr, const char *name)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer usual_name = {0};
	struct pm_header *header = trace->run->header;
	uint64_t id = FIRST_ID_DISTANCE + (trace->event->ids.count ? *trace->event->ids.items : 0);
	struct pm_event *event;

	while (pm_header_event_by_id(header, id))
		id++;
	if (!name)
		pm_event_default_name(&(struct pm_event){.attr = *attr}, &usual_name);
	PM_TRY(pm_header_add_event(header, attr, name ? name : pm_buffer_string(&usual_name),
				   &event));
	trace->events[slot] = event;
	return pm_header_add_id(header, event, id);
}

static struct pm_attr common_attr(const struct pm_trace *trace)
{
	const struct pm_attr *traced = &trace->event->attr;
	struct pm_attr attr = {
		.size = traced->size,
		.sample_period = 1,
		.sample_type = (traced->sample_type & INHERITED_FIELDS) | PM_SAMPLE_IP |
			       PM_SAMPLE_TID | PM_SAMPLE_PERIOD,
		.read_format = traced->read_format,
		.flags = traced->flags & INHERITED_FLAGS,
	};

	if (!trace->timeless)
		attr.sample_type |= PM_SAMPLE_TIME;
	if (!trace->info.is_per_cpu)
		attr.sample_type &= ~(uint64_t)PM_SAMPLE_CPU;
	if (!(attr.sample_type & PM_SAMPLE_ID))
		attr.sample_type |= PM_SAMPLE_IDENTIFIER;
	return attr;
}

static struct pm_error *add_synthesized_events(struct pm_trace *trace, struct pm_attr attr,
					       bool has_power_packets)
{
	bool power = trace->options->power, states = power && has_power_packets;
	const struct {
		const char *name;
		enum pm_synthesized_kind kind;
		bool wanted;
	} events[] = {
		{"ptwrite", PM_SYNTHESIZED_PTWRITE, trace->options->ptwrites},
		{"cbr", PM_SYNTHESIZED_CBR, power},
		{"psb", PM_SYNTHESIZED_PSB, power},
		{"mwait", PM_SYNTHESIZED_MWAIT, states},
		{"pwre", PM_SYNTHESIZED_PWRE, states},
		{"exstop", PM_SYNTHESIZED_EXSTOP, states},
		{"pwrx", PM_SYNTHESIZED_PWRX, states},
	};

	attr.type = PM_TYPE_SYNTHESIZED;
	attr.sample_type |= PM_SAMPLE_RAW;
	for (size_t i = 0; i < PM_COUNT_OF(events); i++) {
		attr.config = events[i].kind;
		if (events[i].wanted)
			PM_TRY(add_event(trace, PM_TRACE_SYNTHESIZED + events[i].kind, &attr,
					 events[i].name));
	}
	return NULL;
}

struct pm_error *pm_trace_add_events(struct pm_trace *trace, uint64_t instruction_period,
				     bool has_power_packets)
{
	const struct pm_itrace_options *options = trace->options;
	struct pm_attr attr = common_attr(trace), branches = attr;

	branches.config = HARDWARE_BRANCHES;
	branches.sample_type |= PM_SAMPLE_ADDR;
	if (options->branch_flow)
		PM_TRY(add_event(trace, PM_TRACE_BRANCHES, &branches, NULL));
	if (options->chain_size)
		attr.sample_type |= PM_SAMPLE_CALLCHAIN;
	if (options->branch_stack_size) {
		attr.sample_type |= PM_SAMPLE_BRANCH_STACK;
		attr.branch_sample_type = PM_BRANCH_ANY;
		PM_TRY(pm_header_set_feature(trace->run->header, PM_FEATURE_BRANCH_STACK,
					     &(struct pm_buffer){0}, 0));
	}
	attr.config = HARDWARE_INSTRUCTIONS;
	attr.sample_period = instruction_period;
	if (options->instructions)
		PM_TRY(add_event(trace, PM_TRACE_INSTRUCTIONS, &attr, NULL));
	attr.sample_type &= ~(uint64_t)PM_SAMPLE_PERIOD;
	attr.sample_period = 1;
	if (options->transactions)
		PM_TRY(add_event(trace, PM_TRACE_TRANSACTIONS, &attr, "transactions"));
	return add_synthesized_events(trace, attr, has_power_packets);
}
