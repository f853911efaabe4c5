#include "sinks/inspect/header_text.h"

#include <inttypes.h>

#include "sinks/inspect/events.h"

struct printer {
	struct pm_buffer *out;
	const struct pm_header *header;
	struct pm_event_catalog catalog;
};

/* `place` is a member's name, or nothing for the value itself, and perhaps ":x" or ":WIDTH". */
static void put_place(struct pm_buffer *out, const struct pm_value *value, const char *place)
{
	struct pm_bytes name = {(const uint8_t *)place, strcspn(place, ":}")};
	const char *style = place[name.size] == ':' ? place + name.size + 1 : "";
	int width = (int)strtol(style, NULL, 10);

	if (name.size)
		value = pm_value_member(value, name);

	size_t padding = PM_MAX((size_t)abs(width), value->text.size) - value->text.size;

	if (value->kind == PM_VALUE_TEXT) {
		pm_buffer_fill(out, ' ', width > 0 ? padding : 0);
		pm_buffer_escaped(out, value->text);
		pm_buffer_fill(out, ' ', width < 0 ? padding : 0);
	} else if (value->kind == PM_VALUE_SIGNED) {
		pm_buffer_signed(out, (int64_t)value->number, width);
	} else if (*style == 'x') {
		pm_buffer_hex(out, value->number, 0, ' ');
	} else {
		pm_buffer_decimal(out, value->number, width, ' ');
	}
}

/* Appends the pattern with the value's members in its braces. */
static void put(struct pm_buffer *out, const struct pm_value *value, const char *pattern)
{
	for (const char *brace; (brace = strchr(pattern, '{')); pattern = strchr(brace, '}') + 1) {
		pm_buffer_append(out, pattern, brace - pattern);
		put_place(out, value, brace + 1);
	}
	pm_buffer_text(out, pattern);
}

static void put_each(struct pm_buffer *out, const struct pm_value *list, const char *pattern)
{
	pm_value_each(item, list)
		put(out, item, pattern);
}

/* The rest of a line, with commas between the items. */
static void put_joined(struct pm_buffer *out, const struct pm_value *list, const char *pattern)
{
	pm_value_each(item, list) {
		put(out, item, pattern);
		pm_buffer_text(out, item->next ? ", " : "\n");
	}
	if (!list->first)
		pm_buffer_text(out, "not available\n");
}

static void put_command_line(struct printer *printer, const struct pm_value *arguments)
{
	struct pm_buffer *out = printer->out;

	pm_buffer_text(out, "# cmdline : ");
	pm_value_each(argument, arguments) {
		struct pm_bytes rest = argument->text;

		for (const uint8_t *quote;
		     rest.size && (quote = memchr(rest.data, '\'', rest.size));) {
			size_t length = quote - rest.data;

			pm_buffer_escaped(out, (struct pm_bytes){rest.data, length});
			pm_buffer_text(out, "\\'");
			rest = (struct pm_bytes){quote + 1, rest.size - length - 1};
		}
		pm_buffer_escaped(out, rest);
		pm_buffer_char(out, ' ');
	}
	pm_buffer_char(out, '\n');
}

static void put_events(struct printer *printer, const struct pm_value *flag PM_UNUSED)
{
	struct pm_buffer *out = printer->out;

	pm_vector_each(event, &printer->header->events) {
		pm_buffer_text(out, "# event : name = ");
		pm_buffer_escaped(out, pm_bytes_of((*event)->name));
		pm_buffer_text(out, ", , ");
		for (size_t i = 0; i < (*event)->ids.count; i++) {
			pm_buffer_text(out, i ? ", " : "id = { ");
			pm_buffer_decimal(out, (*event)->ids.items[i], 0, ' ');
		}
		pm_buffer_text(out, (*event)->ids.count ? " }, " : "");
		pm_attr_text(&printer->catalog, *event, " = ", out);
		pm_buffer_char(out, '\n');
	}
}

static void put_cpu_topology(struct printer *printer, const struct pm_value *topology)
{
	const struct pm_value *dies = pm_value_get(topology, "die_siblings");
	const struct pm_value *cpus = pm_value_get(topology, "cpus");
	struct pm_buffer *out = printer->out;

	put_each(out, pm_value_get(topology, "socket_siblings"), "# sibling sockets : {}\n");
	put_each(out, dies, "# sibling dies    : {}\n");
	put_each(out, pm_value_get(topology, "thread_siblings"), "# sibling threads : {}\n");
	put_each(out, cpus,
		 dies->first ? "# CPU {cpu}: Core ID {core}, Die ID {die}, Socket ID {socket}\n"
			     : "# CPU {cpu}: Core ID {core}, Socket ID {socket}\n");
	if (!cpus->first)
		pm_buffer_text(out, "# Core ID and Socket ID information is not available\n");
}

static void put_pmu_mappings(struct printer *printer, const struct pm_value *pmus)
{
	pm_buffer_text(printer->out, "# pmu mappings: ");
	put_joined(printer->out, pmus, "{name} = {type}");
}

static void put_groups(struct printer *printer, const struct pm_value *groups PM_UNUSED)
{
	for (size_t i = 0; i < printer->header->events.count; i++) {
		if (printer->catalog.groups[i].size) {
			pm_buffer_text(printer->out, "# group: ");
			pm_event_group_text(&printer->catalog, i, printer->out);
			pm_buffer_char(printer->out, '\n');
		}
	}
}

static void put_sample_time(struct printer *printer, const struct pm_value *times)
{
	uint64_t first = pm_value_get(times, "first_ns")->number;
	uint64_t last = pm_value_get(times, "last_ns")->number;

	pm_buffer_printf(printer->out,
			 "# time of first sample : %" PRIu64 ".%06" PRIu64 "\n"
			 "# time of last sample : %" PRIu64 ".%06" PRIu64 "\n"
			 "# sample duration : %10.3f ms\n",
			 first / PM_NS_PER_SECOND, first % PM_NS_PER_SECOND / 1000,
			 last / PM_NS_PER_SECOND, last % PM_NS_PER_SECOND / 1000,
			 (double)(last - first) / 1e6);
}

static void put_memory_topology(struct printer *printer, const struct pm_value *topology)
{
	put(printer->out, topology,
	    "# memory nodes (nr {node_count}, block size 0x{block_size:x}):\n");
	pm_value_each(node, pm_value_get(topology, "nodes")) {
		uint64_t size = pm_value_get(node, "bytes")->number;
		const char *unit = "BKMG";

		for (; size / 1024 > 1 && unit[1]; unit++)
			size /= 1024;
		put(printer->out, node, "#  {node:3} [");
		pm_buffer_printf(printer->out, "%" PRIu64 "%c", size, *unit);
		put(printer->out, node, "]: {blocks}\n");
	}
}

static void put_clock_resolution(struct printer *printer, const struct pm_value *clock)
{
	uint64_t resolution = pm_value_get(clock, "resolution_ns")->number;

	pm_buffer_printf(printer->out, "# clockid frequency: %g MHz\n",
			 resolution ? 1000 / (double)resolution : 0);
}

static void put_bpf_programs(struct printer *printer, const struct pm_value *programs)
{
	struct pm_buffer *out = printer->out;

	if (!programs->first)
		pm_buffer_text(out, "# bpf_prog_info empty\n");
	pm_value_each(program, programs) {
		const struct pm_value *functions = pm_value_get(program, "functions");

		put(out, program, "# bpf_prog_info {id}:");
		if (functions->first && functions->first == functions->last) {
			put_each(out, functions, " {name} addr 0x{address:x} size {size}\n");
		} else {
			pm_buffer_char(out, '\n');
			put_each(out, functions,
				 "# \tsub_prog {index}: {name} addr 0x{address:x} size {size}\n");
		}
	}
}

static void put_btf(struct printer *printer, const struct pm_value *list)
{
	if (!list->first)
		pm_buffer_text(printer->out, "# btf info empty\n");
	put_each(printer->out, list, "# btf info of id {id}\n");
}

static void put_compression(struct printer *printer, const struct pm_value *compression)
{
	pm_buffer_printf(printer->out, "# compressed : %s",
			 pm_value_get(compression, "type")->number == 1 ? "Zstd" : "Unknown");
	put(printer->out, compression, ", level = {level}, ratio = {ratio}\n");
}

static void put_cpu_capabilities(struct printer *printer, const struct pm_value *capabilities)
{
	pm_buffer_text(printer->out, "# cpu pmu capabilities: ");
	put_joined(printer->out, capabilities, "{name}={value}");
}

static void put_pmu_capabilities(struct printer *printer, const struct pm_value *pmus)
{
	pm_value_each(pmu, pmus) {
		put(printer->out, pmu, "# {pmu} pmu capabilities: ");
		put_joined(printer->out, pm_value_get(pmu, "capabilities"), "{name}={value}");
	}
}

/* The two forms that a header has. Neither depends on the locale. */
enum date_form {
	DATE_WORDS,
	DATE_NUMBERS
};

static void put_local_date(struct pm_buffer *out, time_t seconds, enum date_form form)
{
	struct tm parts;
	char text[64];

	if (!localtime_r(&seconds, &parts))
		pm_buffer_text(out, "<error>");
	else if (form == DATE_WORDS)
		pm_buffer_append(out, text, strftime(text, sizeof(text), "%a %b %e %T %Y", &parts));
	else
		pm_buffer_append(out, text, strftime(text, sizeof(text), "%F %T", &parts));
}

static void put_clock_data(struct printer *printer, const struct pm_value *value PM_UNUSED)
{
	struct pm_buffer *out = printer->out;
	struct pm_clock_data clock;

	if (!pm_feature_clock_data(&printer->header->features, &clock)) {
		pm_buffer_text(out, "# reference time disabled\n");
		return;
	}

	const char *name = pm_clock_name(clock.clockid);
	uint64_t seconds = clock.wall_ns / PM_NS_PER_SECOND;
	unsigned microseconds = clock.wall_ns % PM_NS_PER_SECOND / 1000;

	pm_buffer_printf(out, "# clockid: %s (%" PRIu32 ")\n# reference time: ", name,
			 clock.clockid);
	put_local_date(out, (time_t)seconds, DATE_NUMBERS);
	pm_buffer_printf(out, ".%06u = %" PRIu64 ".%06u (TOD) = %" PRIu64 ".%09" PRIu64 " (%s)\n",
			 microseconds, seconds, microseconds, clock.clock_ns / PM_NS_PER_SECOND,
			 clock.clock_ns % PM_NS_PER_SECOND, name);
}

static void put_cpu_domains(struct printer *printer, const struct pm_value *top)
{
	struct pm_buffer *out = printer->out;

	put(out, top,
	    "# schedstat version\t: {schedstat_version}\n# Maximum sched domains\t: "
	    "{max_domains}\n");
	pm_value_each(cpu, pm_value_get(top, "cpus")) {
		const struct pm_value *domains = pm_value_get(cpu, "domains");
		size_t count = 0;

		pm_value_each(domain, domains)
			count++;
		put(out, cpu, "# cpu\t\t: {cpu}\n");
		pm_buffer_printf(out, "# nr_domains\t: %zu\n", count);
		pm_value_each(domain, domains) {
			put(out, domain, "# Domain\t\t: {domain}\n");
			if (pm_value_get(domain, "name")->kind == PM_VALUE_TEXT)
				put(out, domain, "# Domain name      : {name}\n");
			put(out, domain,
			    "# Domain cpu map   : {mask}\n# Domain cpu list  : {cpus}\n");
		}
	}
}

/* A feature is shown by its pattern and then one for each item, or by a function. */
static const struct presentation {
	const char *pattern, *item_pattern;
	void (*put)(struct printer *printer, const struct pm_value *value);
	bool is_long;
} presentations[PM_FEATURE_KNOWN_END] = {
#define SHOW(id, ...) [PM_FEATURE_##id] = {.pattern = __VA_ARGS__}
#define CALL(id, ...) [PM_FEATURE_##id] = {.put = __VA_ARGS__}
	SHOW(HOSTNAME, "# hostname : {}\n"),
	SHOW(OSRELEASE, "# os release : {}\n"),
	SHOW(VERSION, "# perf version : {}\n"),
	SHOW(ARCH, "# arch : {}\n"),
	SHOW(NRCPUS, "# nrcpus online : {online}\n# nrcpus avail : {available}\n"),
	SHOW(CPUDESC, "# cpudesc : {}\n"),
	SHOW(CPUID, "# cpuid : {}\n"),
	SHOW(TOTAL_MEM, "# total memory : {} kB\n"),
	CALL(CMDLINE, put_command_line),
	CALL(EVENT_DESC, put_events),
	CALL(CPU_TOPOLOGY, put_cpu_topology, .is_long = true),
	SHOW(NUMA_TOPOLOGY, "",
	     "# node{node} meminfo  : total = {total_kb} kB, free = {free_kb} kB\n"
	     "# node{node} cpu list : {cpus}\n",
	     .is_long = true),
	SHOW(BRANCH_STACK, "# contains samples with branch stack\n"),
	CALL(PMU_MAPPINGS, put_pmu_mappings),
	CALL(GROUP_DESC, put_groups),
	SHOW(AUXTRACE, "# contains AUX area data (e.g. instruction trace)\n"),
	SHOW(STAT, "# contains stat data\n"),
	SHOW(CACHE, "# CPU cache info:\n", "#  L{level} {type:-15} {size:8} [{cpus}]\n",
	     .is_long = true),
	CALL(SAMPLE_TIME, put_sample_time),
	CALL(MEM_TOPOLOGY, put_memory_topology, .is_long = true),
	CALL(CLOCKID, put_clock_resolution),
	SHOW(DIR_FORMAT, "# directory data version : {version}\n"),
	CALL(BPF_PROG_INFO, put_bpf_programs),
	CALL(BPF_BTF, put_btf),
	CALL(COMPRESSED, put_compression),
	CALL(CPU_PMU_CAPS, put_cpu_capabilities),
	CALL(CLOCK_DATA, put_clock_data),
	SHOW(HYBRID_TOPOLOGY, "# hybrid cpu system:\n", "# {pmu} cpu list : {cpus}\n",
	     .is_long = true),
	CALL(PMU_CAPS, put_pmu_capabilities),
	CALL(CPU_DOMAIN_INFO, put_cpu_domains, .is_long = true),
	SHOW(E_MACHINE, "# e_machine : {machine}\n#   e_flags : {flags}\n"),
	SHOW(CLN_SIZE, "# cacheline size: {}\n"),
#undef SHOW
#undef CALL
};

static struct pm_error *put_feature(struct printer *printer, unsigned id, bool full)
{
	PM_AUTO(pm_arena_free) struct pm_arena arena = {0};
	const struct pm_features *features = &printer->header->features;
	const struct presentation *presentation = &presentations[id];
	const struct pm_value *value;

	if (presentation->is_long && !full) {
		pm_buffer_printf(printer->out, "# %s info available, use -I to display\n",
				 pm_feature_name(id));
		return NULL;
	}
	PM_TRY(pm_feature_value(features, id, &arena, &value));
	if (!value) {
		pm_buffer_printf(printer->out,
				 "# %s at offset %" PRIu64 " is damaged: its contents do not fit\n",
				 pm_feature_name(id), features->offsets[id]);
	} else if (presentation->put) {
		presentation->put(printer, value);
	} else if (presentation->pattern) {
		put(printer->out, value, presentation->pattern);
		if (presentation->item_pattern)
			put_each(printer->out, value, presentation->item_pattern);
	}
	return NULL;
}

static void put_missing_features(const struct pm_features *features, struct pm_buffer *out)
{
	pm_buffer_text(out, "# missing features: ");
	for (unsigned id = 1; id < PM_FEATURE_KNOWN_END; id++)
		if (!features->present[id])
			pm_buffer_printf(out, "%s ", pm_feature_name(id));
	pm_buffer_char(out, '\n');
}

static struct pm_error *put_header(struct printer *printer, time_t modified, bool full)
{
	static const char closing[] = "# ========\n#\n";
	const struct pm_header *header = printer->header;
	bool is_pipe = header->container == PM_CONTAINER_PIPE;
	struct pm_buffer *out = printer->out;

	PM_TRY(pm_event_catalog_read(&printer->catalog, header));
	pm_buffer_text(out, "# ========\n# captured on    : ");
	put_local_date(out, modified, DATE_WORDS);
	pm_buffer_printf(out,
			 "\n# header version : %d\n# data offset    : %" PRIu64
			 "\n# data size      : %" PRIu64 "\n# feat offset    : %" PRIu64 "\n%s",
			 is_pipe ? 1 : header->container - PM_CONTAINER_V1, header->data_offset,
			 header->data_size, header->features_offset, is_pipe ? closing : "");
	for (unsigned id = 1; id < PM_FEATURE_KNOWN_END; id++)
		if (header->features.present[id])
			PM_TRY(put_feature(printer, id, full));
	if (!is_pipe) {
		put_missing_features(&header->features, out);
		pm_buffer_text(out, closing);
	}
	return pm_buffer_check(out);
}

struct pm_error *pm_header_text(struct pm_reader *reader, bool full, struct pm_buffer *out)
{
	const struct pm_reader_facts *facts = pm_reader_facts(reader);
	struct printer printer = {.out = out, .header = pm_reader_header(reader)};
	struct pm_error *error = put_header(&printer, facts->status.st_mtime, full);

	pm_event_catalog_free(&printer.catalog);
	return pm_error_wrap(error, "%s", facts->name);
}
