#include "sinks/script/fields.h"

#include <strings.h>

#include "base/user_text.h"
#include "format/trace.h"

#define HEAD_FIELDS (PM_SHOW_COMM | PM_SHOW_TID | PM_SHOW_CPU | PM_SHOW_TIME | PM_SHOW_EVENT)
#define CODE_FIELDS (PM_SHOW_IP | PM_SHOW_SYM | PM_SHOW_SYMOFF | PM_SHOW_DSO)
#define MEMORY_FIELDS                                                           \
	(PM_SHOW_ADDR | PM_SHOW_DATA_SRC | PM_SHOW_WEIGHT | PM_SHOW_PHYS_ADDR | \
	 PM_SHOW_DATA_PAGE_SIZE | PM_SHOW_CODE_PAGE_SIZE | PM_SHOW_INS_LAT | PM_SHOW_RETIRE_LAT)

static const struct field {
	const char *name;
	uint64_t bit;
	uint64_t sample_bits; /* an event needs one of them */
	const char *sample_name;
	bool decoder_gives_it; /* so the events of a hardware trace need not have it */
} known_fields[] = {
	/* Those that are checked stand in the order of perf's checks. */
	{"ip", PM_SHOW_IP, PM_SAMPLE_IP, "IP", false},
	{"addr", PM_SHOW_ADDR, PM_SAMPLE_ADDR, "ADDR", true},
	{"data_src", PM_SHOW_DATA_SRC, PM_SAMPLE_DATA_SRC, "DATA_SRC", true},
	{"weight", PM_SHOW_WEIGHT, PM_SAMPLE_WEIGHT | PM_SAMPLE_WEIGHT_STRUCT, "WEIGHT", true},
	{"pid", PM_SHOW_PID, PM_SAMPLE_TID, "TID", false},
	{"tid", PM_SHOW_TID, PM_SAMPLE_TID, "TID", false},
	{"time", PM_SHOW_TIME, PM_SAMPLE_TIME, "TIME", false},
	{"cpu", PM_SHOW_CPU, PM_SAMPLE_CPU, "CPU", true},
	{"iregs", PM_SHOW_IREGS, PM_SAMPLE_REGS_INTR, "IREGS", true},
	{"uregs", PM_SHOW_UREGS, PM_SAMPLE_REGS_USER, "UREGS", false},
	{"phys_addr", PM_SHOW_PHYS_ADDR, PM_SAMPLE_PHYS_ADDR, "PHYS_ADDR", true},
	{"data_page_size", PM_SHOW_DATA_PAGE_SIZE, PM_SAMPLE_DATA_PAGE_SIZE, "DATA_PAGE_SIZE",
	 false},
	{"code_page_size", PM_SHOW_CODE_PAGE_SIZE, PM_SAMPLE_CODE_PAGE_SIZE, "CODE_PAGE_SIZE",
	 false},
	{"ins_lat", PM_SHOW_INS_LAT, PM_SAMPLE_WEIGHT_STRUCT, "WEIGHT_STRUCT", false},
	{"cgroup", PM_SHOW_CGROUP, PM_SAMPLE_CGROUP, "CGROUP", false},
	{"retire_lat", PM_SHOW_RETIRE_LAT, PM_SAMPLE_WEIGHT_STRUCT, "WEIGHT_STRUCT", false},
	{"tod", PM_SHOW_TOD, PM_SAMPLE_TIME, "TIME", false},
	{"comm", .bit = PM_SHOW_COMM},
	{"event", .bit = PM_SHOW_EVENT},
	{"trace", .bit = PM_SHOW_TRACE},
	{"sym", .bit = PM_SHOW_SYM},
	{"symoff", .bit = PM_SHOW_SYMOFF},
	{"dso", .bit = PM_SHOW_DSO},
	{"dsoff", .bit = PM_SHOW_DSOFF},
	{"srcline", .bit = PM_SHOW_SRCLINE},
	{"period", .bit = PM_SHOW_PERIOD},
	{"brstack", .bit = PM_SHOW_BRSTACK},
	{"brstacksym", .bit = PM_SHOW_BRSTACKSYM},
	{"brstackoff", .bit = PM_SHOW_BRSTACKOFF},
	{"bpf-output", .bit = PM_SHOW_BPF_OUTPUT},
	{"synth", .bit = PM_SHOW_SYNTH},
	{"misc", .bit = PM_SHOW_MISC},
};

static const char *const fields_not_built[] = {
	"brstackinsn", "brstackinsnlen", "brstackdisasm", "callindent", "insn",
	"insnlen",     "disasm",	 "metric",	  "srccode",	"ipc",
	"brcntr",      "machine_pid",	 "vcpu",
};

static const char *const type_names[PM_SCRIPT_TYPE_COUNT] = {
	[PM_TYPE_HARDWARE] = "hw",	[PM_TYPE_SOFTWARE] = "sw",
	[PM_TYPE_TRACEPOINT] = "trace", [PM_TYPE_RAW] = "raw",
	[PM_TYPE_BREAKPOINT] = "break", [PM_SCRIPT_TYPE_SYNTHESIZED] = "synth",
};

/* One -F as it is applied. */
struct request {
	struct pm_script_fields *fields;
	unsigned first_type, end_type;
	bool has_plain, has_signed; /* of the items so far */
};

unsigned pm_script_type(const struct pm_event *event)
{
	if (event->attr.type == PM_TYPE_SYNTHESIZED)
		return PM_SCRIPT_TYPE_SYNTHESIZED;
	return event->attr.type <= PM_TYPE_BREAKPOINT ? event->attr.type : PM_SCRIPT_TYPE_OTHER;
}

void pm_script_fields_init(struct pm_script_fields *fields)
{
	*fields = (struct pm_script_fields){0};
	for (unsigned type = 0; type < PM_SCRIPT_TYPE_COUNT; type++)
		fields->types[type].shown = HEAD_FIELDS | CODE_FIELDS | PM_SHOW_PERIOD;
	fields->types[PM_TYPE_SOFTWARE].shown |= PM_SHOW_BPF_OUTPUT;
	fields->types[PM_TYPE_RAW].shown |= MEMORY_FIELDS;
	fields->types[PM_TYPE_TRACEPOINT].shown = HEAD_FIELDS | PM_SHOW_TRACE;
	fields->types[PM_SCRIPT_TYPE_SYNTHESIZED].shown = HEAD_FIELDS | CODE_FIELDS | PM_SHOW_SYNTH;
}

static bool suits(uint64_t bit, unsigned type)
{
	if (type == PM_TYPE_TRACEPOINT)
		return true;
	return bit != PM_SHOW_TRACE && (bit != PM_SHOW_BPF_OUTPUT || type == PM_TYPE_SOFTWARE);
}

static struct pm_error *apply_field(struct request *request, const struct field *field,
				    bool removes)
{
	bool names_type = request->end_type - request->first_type == 1;

	if (names_type && !suits(field->bit, request->first_type))
		return pm_error_new(PM_ERROR_USAGE, "'%s' is not valid for %s events", field->name,
				    type_names[request->first_type]);
	for (unsigned type = request->first_type; type < request->end_type; type++) {
		struct pm_type_fields *list = &request->fields->types[type];

		if (!suits(field->bit, type))
			continue;
		list->shown = removes ? list->shown & ~field->bit : list->shown | field->bit;
		list->required &= ~field->bit;
		list->required |= removes || names_type ? 0 : field->bit;
		list->is_changed = true;
	}
	return NULL;
}

static struct pm_error *apply_item(struct request *request, const char *item)
{
	bool is_signed = *item == '+' || *item == '-';
	bool removes = *item == '-';
	const char *name = item + is_signed;

	if (is_signed ? request->has_plain : request->has_signed)
		return pm_error_new(PM_ERROR_USAGE,
				    "fields with + or - cannot be mixed with fields without");
	if (!is_signed && !request->has_plain)
		for (unsigned type = request->first_type; type < request->end_type; type++)
			request->fields->types[type] = (struct pm_type_fields){.is_changed = true};
	request->has_signed = is_signed;
	request->has_plain = !is_signed;

	if (!strcasecmp(name, "flags")) {
		request->fields->flow = !removes;
		return NULL;
	}
	for (size_t i = 0; i < PM_COUNT_OF(known_fields); i++)
		if (!strcasecmp(name, known_fields[i].name))
			return apply_field(request, &known_fields[i], removes);
	for (size_t i = 0; i < PM_COUNT_OF(fields_not_built); i++)
		if (!strcasecmp(name, fields_not_built[i]))
			return removes ? NULL
				       : pm_error_new(PM_ERROR_UNSUPPORTED,
						      "perfmill does not have perf's field '%s'",
						      name);
	return pm_error_new(PM_ERROR_USAGE, "there is no field '%s'", name);
}

static struct pm_error *select_type(struct request *request, const char *name)
{
	for (unsigned type = 0; type < PM_SCRIPT_TYPE_COUNT; type++) {
		if (type_names[type] && pm_user_word_is(name, type_names[type])) {
			request->first_type = type;
			request->end_type = type + 1;
			return NULL;
		}
	}
	return pm_error_new(PM_ERROR_USAGE,
			    "'%s' is not a type of event: use hw, sw, trace, raw, break or synth",
			    name);
}

struct pm_error *pm_script_fields_parse(struct pm_script_fields *fields, const char *text)
{
	struct request request = {.fields = fields, .end_type = PM_SCRIPT_TYPE_COUNT};
	PM_AUTO_FREE char *copy = strdup(pm_user_text_start(text));
	char *rest = copy;
	bool names_type = strchr(text, ':');

	PM_TRY_ALLOC(copy);
	if (names_type)
		PM_TRY(select_type(&request, strsep(&rest, ":")));
	while (rest) {
		const char *item = strsep(&rest, "," PM_BLANKS);

		if (*item)
			PM_TRY(apply_item(&request, item));
	}
	if (request.has_plain || request.has_signed)
		return NULL;
	if (!names_type)
		return pm_error_new(PM_ERROR_USAGE, "the list of fields is empty");
	fields->types[request.first_type] = (struct pm_type_fields){.is_changed = true};
	return NULL;
}

static struct pm_error *check_sample_bits(struct pm_type_fields *list,
					  const struct pm_header *header,
					  const struct pm_event *event)
{
	bool has_trace = pm_header_may_have_trace(header);

	for (const struct field *field = known_fields; field->sample_bits; field++) {
		if (pm_event_has(event, field->sample_bits))
			continue;
		if (!(list->required & field->bit))
			list->shown &= ~field->bit;
		else if (!has_trace || !field->decoder_gives_it)
			/* perf2bolt looks for these very words. */
			return pm_error_new(PM_ERROR_USAGE,
					    "Samples for '%s' event do not have %s attribute set. "
					    "Cannot print '%s' field.",
					    event->name, field->sample_name, field->name);
	}
	return NULL;
}

static struct pm_error *check_combination(const struct pm_type_fields *list,
					  const struct pm_header *header)
{
	struct pm_clock_data clock;

	if (list->required & PM_SHOW_SYMOFF && !(list->shown & PM_SHOW_SYM))
		return pm_error_new(PM_ERROR_USAGE, "the field 'symoff' needs the field 'sym'");
	if (list->shown & PM_SHOW_SRCLINE && !(list->shown & PM_SHOW_IP))
		return pm_error_new(PM_ERROR_USAGE, "the field 'srcline' needs the field 'ip'");
	if (list->shown & PM_SHOW_TOD && !pm_feature_clock_data(&header->features, &clock))
		return pm_error_new(PM_ERROR_USAGE,
				    "the field 'tod' needs clock data: record with -k CLOCK");
	return NULL;
}

struct pm_error *pm_script_fields_check(struct pm_script_fields *fields,
					const struct pm_header *header,
					const struct pm_event *event, bool with_stacks)
{
	struct pm_type_fields *list = &fields->types[pm_script_type(event)];

	if (event->attr.type == PM_TYPE_TRACEPOINT && with_stacks && !list->is_changed &&
	    pm_event_has(event, PM_SAMPLE_CALLCHAIN))
		list->shown |= CODE_FIELDS;
	if (list->is_checked || pm_event_is_software(event, PM_SOFTWARE_DUMMY) ||
	    header->features.present[PM_FEATURE_STAT])
		return NULL;
	list->is_checked = true;
	if (list->shown & PM_SHOW_DSOFF)
		list->shown |= PM_SHOW_DSO;
	PM_TRY(check_sample_bits(list, header, event));
	return check_combination(list, header);
}
