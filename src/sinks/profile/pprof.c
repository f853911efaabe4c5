/* pprof's profile.proto. An id is an index plus one, since 0 means none. */
#include <libdeflate.h>

#include "base/escape.h"
#include "base/number.h"
#include "sinks/profile/key.h"
#include "sinks/profile/protobuf.h"
#include "sinks/profile/summary.h"

/* The numbers of the fields of each message. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_MAPPING,
	PROFILE_LOCATION,
	PROFILE_FUNCTION,
	PROFILE_STRING,
	PROFILE_DURATION = 10,
	PROFILE_DEFAULT_SAMPLE_TYPE = 14,

	TYPE_NAME = 1,
	TYPE_UNIT,

	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUES,
	SAMPLE_LABEL,

	LABEL_KEY = 1,
	LABEL_TEXT,
	LABEL_NUMBER,

	MAPPING_ID = 1,
	MAPPING_START,
	MAPPING_LIMIT,
	MAPPING_OFFSET,
	MAPPING_FILE,
	MAPPING_BUILD_ID,
	MAPPING_HAS_FUNCTIONS,
	MAPPING_HAS_FILES,
	MAPPING_HAS_LINES,
	MAPPING_HAS_INLINES,

	LOCATION_ID = 1,
	LOCATION_MAPPING,
	LOCATION_ADDRESS,
	LOCATION_LINE,

	LINE_FUNCTION = 1,
	LINE_NUMBER,

	FUNCTION_ID = 1,
	FUNCTION_NAME,
	FUNCTION_SYSTEM_NAME,
	FUNCTION_FILE,
};

/* A part of a module, at the address where it was first seen. */
struct mapping {
	const struct pm_profile_location *first;
	uint64_t samples;
	bool has_functions, has_lines;
};

struct encoder {
	const struct pm_summary *summary;
	const struct pm_profile *profile;
	bool as_perf_to_profile;

	struct pm_interner strings, mapping_keys, function_keys;
	PM_VECTOR(struct mapping) mappings;
	uint32_t *mapping_ids; /* by location */
	uint32_t *columns;     /* by event: the place of its two values in a sample */
	uint32_t column_count;
	uint32_t *label_ends; /* by thread: where its encoded labels end in `labels` */
	struct pm_buffer labels;

	/* From the outermost message to the innermost. `out.failed` collects every failure. */
	struct pm_buffer out, message, part, text;
};

static void free_encoder(struct encoder *self)
{
	pm_interner_free(&self->strings);
	pm_interner_free(&self->mapping_keys);
	pm_interner_free(&self->function_keys);
	pm_vector_free(&self->mappings);
	free(self->mapping_ids);
	free(self->columns);
	free(self->label_ends);
	pm_buffer_free(&self->labels);
	pm_buffer_free(&self->out);
	pm_buffer_free(&self->message);
	pm_buffer_free(&self->part);
	pm_buffer_free(&self->text);
}

/* The index of the string in `text`, which this empties. A new one goes into the table at once. */
static uint32_t take_string(struct encoder *self)
{
	size_t known = self->strings.atoms.count;
	const struct pm_atom *atom = pm_intern(&self->strings, pm_buffer_view(&self->text));

	self->out.failed |= !atom || self->text.failed;
	self->text.size = 0;
	if (atom && atom->index == known)
		pm_proto_bytes(&self->out, PROFILE_STRING, pm_atom_bytes(atom));
	return atom ? atom->index : 0;
}

/* Strings must be UTF-8, and pprof prints them on a terminal as they are. */
static uint32_t string(struct encoder *self, const char *text)
{
	pm_buffer_escaped(&self->text, pm_bytes_of(text ?: ""));
	return take_string(self);
}

static uint32_t put_sample_type(struct encoder *self, const char *event, const char *suffix,
				const char *unit)
{
	pm_buffer_escaped(&self->text, pm_bytes_of(event));
	uint32_t name = string(self, suffix);

	pm_proto_number(&self->message, TYPE_NAME, name);
	pm_proto_number(&self->message, TYPE_UNIT, string(self, unit));
	pm_proto_nest(&self->out, PROFILE_SAMPLE_TYPE, &self->message);
	return name;
}

static void put_sample_types(struct encoder *self)
{
	const struct pm_profile *profile = self->profile;
	uint32_t preferred = 0;

	pm_vector_each(event, &profile->events) {
		if (!pm_summary_shows_event(self->summary, event))
			continue;
		uint32_t samples = put_sample_type(self, event->name, "_sample", "count");
		uint32_t period = put_sample_type(
			self, event->name, "_event",
			event->is_time && !self->as_perf_to_profile ? "nanoseconds" : "count");

		/* perf_to_profile prefers the last event. */
		if (!preferred || self->as_perf_to_profile)
			preferred = profile->weight == PM_WEIGHT_SAMPLES ? samples : period;
		self->columns[event - profile->events.items] = self->column_count++;
	}
	pm_proto_number(&self->out, PROFILE_DEFAULT_SAMPLE_TYPE, preferred);
	pm_proto_number(&self->out, PROFILE_DURATION, profile->duration);
}

static struct pm_error *find_mappings(struct encoder *self)
{
	const struct pm_profile *profile = self->profile;

	pm_vector_each(location, &profile->locations) {
		if (location->module == PM_PROFILE_NO_MODULE)
			continue;
		/* Only a file is the same wherever it is mapped. */
		bool moves = profile->modules.items[location->module].kind == PM_OBJECT_FILE;
		uint64_t key[] = {location->module, location->map.pgoff,
				  location->map.end - (moves ? location->map.start : 0)};
		const struct pm_atom *atom = pm_intern(&self->mapping_keys, PM_BYTES_OF_VALUE(key));

		PM_TRY_ALLOC(atom);
		if (atom->index == self->mappings.count)
			PM_TRY_ALLOC(pm_vector_push(&self->mappings,
						    (struct mapping){.first = location}));
		self->mapping_ids[location - profile->locations.items] = atom->index + 1;

		struct mapping *mapping = &self->mappings.items[atom->index];
		for (size_t i = 0; i < location->frame_count; i++) {
			const struct pm_profile_frame *frame = &location->frames[i];

			mapping->has_functions |=
				profile->functions.items[frame->function].name != NULL;
			mapping->has_lines |= frame->line != 0;
		}
	}
	return NULL;
}

/* pprof takes the first mapping for the program. This picks the one in the most samples. */
static size_t main_mapping(struct encoder *self)
{
	const struct pm_profile *profile = self->profile;
	size_t best = 0;

	pm_vector_each(stack, &profile->stacks) {
		for (size_t i = stack->depth; i-- > 0;) {
			uint32_t location = pm_profile_stack_at(stack, i);
			uint32_t module = profile->locations.items[location].module;
			size_t index = self->mapping_ids[location] - 1;

			if (!profile->modules.items[module].is_executable)
				continue;
			self->mappings.items[index].samples += stack->samples;
			if (self->mappings.items[index].samples >
			    self->mappings.items[best].samples)
				best = index;
			break;
		}
	}
	return best;
}

static void put_mapping(struct encoder *self, size_t index)
{
	const struct mapping *mapping = &self->mappings.items[index];
	const struct pm_profile_module *module =
		&self->profile->modules.items[mapping->first->module];
	struct pm_buffer *message = &self->message;

	pm_proto_number(message, MAPPING_ID, index + 1);
	pm_proto_number(message, MAPPING_START, mapping->first->map.start);
	pm_proto_number(message, MAPPING_LIMIT, mapping->first->map.end);
	pm_proto_number(message, MAPPING_OFFSET, mapping->first->map.pgoff);
	pm_proto_number(message, MAPPING_FILE, string(self, module->path));
	pm_buffer_hex_bytes(&self->text,
			    (struct pm_bytes){module->build_id.bytes, module->build_id.size});
	pm_proto_number(message, MAPPING_BUILD_ID, take_string(self));
	pm_proto_number(message, MAPPING_HAS_FUNCTIONS, mapping->has_functions);
	for (unsigned field = MAPPING_HAS_FILES; field <= MAPPING_HAS_INLINES; field++)
		pm_proto_number(message, field, mapping->has_lines);
	pm_proto_nest(&self->out, PROFILE_MAPPING, message);
}

static struct pm_error *put_mappings(struct encoder *self)
{
	PM_TRY(find_mappings(self));
	if (!self->mappings.count)
		return NULL;

	size_t first = main_mapping(self);
	put_mapping(self, first);
	for (size_t i = 0; i < self->mappings.count; i++) {
		if (i != first)
			put_mapping(self, i);
	}
	return NULL;
}

/* Adds a line to the location in `message`, and its function to the profile if it is new. */
static void put_line(struct encoder *self, const struct pm_profile_function *function,
		     const char *file, uint32_t line)
{
	uint32_t key[] = {string(self, function->name), string(self, function->linkage_name),
			  string(self, file)};
	size_t known = self->function_keys.atoms.count;
	const struct pm_atom *atom = pm_intern(&self->function_keys, PM_BYTES_OF_VALUE(key));

	if (!atom) {
		self->out.failed = true;
		return;
	}
	if (atom->index == known) {
		pm_proto_number(&self->part, FUNCTION_ID, atom->index + 1);
		pm_proto_number(&self->part, FUNCTION_NAME, key[0]);
		pm_proto_number(&self->part, FUNCTION_SYSTEM_NAME, key[1]);
		pm_proto_number(&self->part, FUNCTION_FILE, key[2]);
		pm_proto_nest(&self->out, PROFILE_FUNCTION, &self->part);
	}
	pm_proto_number(&self->part, LINE_FUNCTION, atom->index + 1);
	pm_proto_number(&self->part, LINE_NUMBER, line);
	pm_proto_nest(&self->message, LOCATION_LINE, &self->part);
}

static void put_location(struct encoder *self, size_t index)
{
	const struct pm_profile_location *location = &self->profile->locations.items[index];
	uint32_t mapping = self->mapping_ids[index];
	uint64_t address = location->address - location->is_return;

	if (mapping)
		address += self->mappings.items[mapping - 1].first->map.start - location->map.start;
	pm_proto_number(&self->message, LOCATION_ID, index + 1);
	pm_proto_number(&self->message, LOCATION_MAPPING, mapping);
	pm_proto_number(&self->message, LOCATION_ADDRESS, address);
	for (size_t i = 0; i < location->frame_count; i++) {
		const struct pm_profile_frame *frame = &location->frames[i];
		const struct pm_profile_function *function =
			&self->profile->functions.items[frame->function];

		/* Without a line, pprof looks for the binary itself. */
		if (function->name)
			put_line(self, function, frame->file, frame->line);
	}
	pm_proto_nest(&self->out, PROFILE_LOCATION, &self->message);
}

static void put_locations(struct encoder *self)
{
	static const struct pm_profile_function truncated = {.name = "[truncated]"};

	for (size_t i = 0; i < self->profile->locations.count; i++)
		put_location(self, i);
	pm_proto_number(&self->message, LOCATION_ID, self->profile->locations.count + 1);
	put_line(self, &truncated, NULL, 0);
	pm_proto_nest(&self->out, PROFILE_LOCATION, &self->message);
}

static void put_label(struct encoder *self, const char *key, unsigned field, int64_t value)
{
	if (value <= 0)
		return;
	pm_proto_number(&self->part, LABEL_KEY, string(self, key));
	pm_proto_number(&self->part, field, value);
	pm_proto_nest(&self->labels, SAMPLE_LABEL, &self->part);
}

static struct pm_error *encode_labels(struct encoder *self)
{
	for (size_t i = 0; i < self->profile->threads.count; i++) {
		const struct pm_profile_thread *thread = &self->profile->threads.items[i];

		put_label(self, "comm", LABEL_TEXT, string(self, thread->comm));
		put_label(self, "pid", LABEL_NUMBER, thread->pid);
		put_label(self, "tid", LABEL_NUMBER, thread->tid);
		self->label_ends[i] = self->labels.size;
	}
	return pm_buffer_check(&self->labels);
}

static void put_sample(struct encoder *self, const struct pm_profile_stack *stack)
{
	uint32_t column = self->columns[stack->event];
	uint32_t labels = stack->thread ? self->label_ends[stack->thread - 1] : 0;

	for (size_t i = 0; i < stack->depth; i++) {
		uint32_t location = pm_profile_stack_at(stack, i);

		if (self->profile->locations.items[location].frame_count)
			pm_proto_varint(&self->part, location + 1);
	}
	if (stack->is_cut)
		pm_proto_varint(&self->part, self->profile->locations.count + 1);
	pm_proto_nest(&self->message, SAMPLE_LOCATIONS, &self->part);

	pm_buffer_fill(&self->part, 0, 2 * column);
	pm_proto_varint(&self->part, stack->samples);
	pm_proto_varint(&self->part, stack->period);
	pm_buffer_fill(&self->part, 0, 2 * (self->column_count - 1 - column));
	pm_proto_nest(&self->message, SAMPLE_VALUES, &self->part);

	if (self->labels.size)
		pm_buffer_append(&self->message, self->labels.data + labels,
				 self->label_ends[stack->thread] - labels);
	pm_proto_nest(&self->out, PROFILE_SAMPLE, &self->message);
}

static struct pm_error *encode(struct encoder *self, const struct pm_summary *summary)
{
	const struct pm_profile *profile = summary->profile;

	self->summary = summary;
	self->profile = profile;
	self->mapping_ids = calloc(profile->locations.count, sizeof(uint32_t));
	self->columns = calloc(profile->events.count, sizeof(uint32_t));
	self->label_ends = calloc(profile->threads.count, sizeof(uint32_t));
	PM_TRY_ALLOC(self->mapping_ids && self->columns && self->label_ends);

	string(self, ""); /* the table must start with it */
	put_sample_types(self);
	PM_TRY(put_mappings(self));
	put_locations(self);
	PM_TRY(encode_labels(self));
	pm_vector_each(stack, &profile->stacks)
		put_sample(self, stack);
	return pm_buffer_check(&self->out);
}

static void append_gzip(struct pm_buffer *out, struct pm_bytes data)
{
	struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(1);
	size_t bound = libdeflate_gzip_compress_bound(compressor, data.size);
	uint8_t *room = compressor ? pm_buffer_reserve(out, bound) : NULL;

	if (room)
		out->size +=
			libdeflate_gzip_compress(compressor, data.data, data.size, room, bound);
	out->failed |= !room;
	libdeflate_free_compressor(compressor);
}

static struct pm_error *write_pprof(const struct pm_summary *summary, struct pm_output *output)
{
	PM_AUTO(free_encoder) struct encoder self = {0};
	PM_AUTO(pm_buffer_free) struct pm_buffer compressed = {0};

	PM_TRY(encode(&self, summary));
	append_gzip(&compressed, pm_buffer_view(&self.out));
	return pm_output_drain(output, &compressed);
}

static struct pm_error *write_plain(const struct pm_summary *summary, struct pm_output *output)
{
	PM_AUTO(free_encoder) struct encoder self = {.as_perf_to_profile = true};

	PM_TRY(encode(&self, summary));
	return pm_output_drain(output, &self.out);
}

const struct pm_summary_format pm_pprof_format = {
	.details = PM_PROFILE_CALLERS | PM_PROFILE_INLINES | PM_PROFILE_LINES | PM_PROFILE_COMMS |
		   PM_PROFILE_THREADS,
	.is_binary = true,
	.write = write_pprof,
};

const struct pm_summary_format pm_perf_to_profile_format = {
	.details = PM_PROFILE_CALLERS | PM_PROFILE_INLINES | PM_PROFILE_LINES,
	.is_binary = true,
	.write = write_plain,
};
