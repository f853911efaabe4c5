/* A sample in either dialect. All of a frame but its address is made once for each place. */
#include "sinks/json/samples.h"

#include "sinks/text/put.h"

#define MEMBER_FRAME_START "\n\t\t\t\t{\n\t\t\t\t\t\"ip\": \"0x"
#define LINE_FRAME_START "{\"ip\":\"0x"

/* In the cached text of a line's frames it stands where the next one starts. JSON never has it. */
#define FRAME_BREAK '\0'

PM_INLINE void put_number(struct pm_buffer *out, const char *key, int64_t value)
{
	uint8_t *at = pm_buffer_reserve(out, strlen(key) + PM_BLOCK_SIZE);

	if (!at)
		return;
	at = mempcpy(at, key, strlen(key));
	pm_buffer_advance(out, value < 0 ? pm_put_signed(at, value, 0)
					 : pm_put_padded_decimal(at, value, 0));
}

static void put_text(struct pm_buffer *out, const char *key, const char *text)
{
	pm_buffer_text(out, key);
	pm_buffer_json_string(out, pm_bytes_of(text));
}

static const struct pm_site_text *render_member_frame(const struct pm_json_writer *writer,
						      const struct pm_site *site)
{
	const struct pm_location *location = pm_site_locate(site);
	struct pm_buffer *text = &writer->worker->scratch;

	if (!location)
		return NULL;
	text->size = 0;
	pm_buffer_char(text, '"');
	if (location->name) {
		put_text(text, ",\n\t\t\t\t\t\"symbol\": ", location->name);
		put_text(text, ",\n\t\t\t\t\t\"dso\": ", location->binary->short_name);
	}
	pm_buffer_text(text, "\n\t\t\t\t},");
	return pm_site_cache_add(&writer->worker->cache, site, 0, text, 1);
}

/* The text's number is the count of its frames. */
static const struct pm_site_text *render_line_frames(const struct pm_json_writer *writer,
						     const struct pm_site *site)
{
	const struct pm_location *location = pm_site_locate(site);
	const struct pm_source *source = NULL;
	struct pm_buffer *text = &writer->worker->scratch;

	if (!location || (writer->has_inlines && !(source = pm_location_inlines(location))))
		return NULL;
	size_t count = source ? PM_MAX(source->count, 1) : 1;
	text->size = 0;
	for (size_t depth = 0; depth < count; depth++) {
		bool is_inlined = depth + 1 < count;

		pm_buffer_char(text, '"');
		if (location->name)
			put_text(text, ",\"symbol\":",
				 is_inlined ? source->frames[depth].function : location->name);
		if (location->binary)
			put_text(text, ",\"dso\":", location->binary->short_name);
		pm_buffer_text(text, is_inlined ? ",\"inlined\":true}," : "},");
		if (is_inlined)
			pm_buffer_char(text, FRAME_BREAK);
	}
	return pm_site_cache_add(&writer->worker->cache, site, 0, text, count);
}

/* Appends the frames at one address, each with a comma after it. */
PM_INLINE struct pm_error *put_frames(const struct pm_json_writer *writer,
				      const struct pm_frame *frame, bool is_line)
{
	const struct pm_site_text *text =
		pm_site_cache_find(&writer->worker->cache, &frame->site, 0);
	struct pm_bytes start = pm_bytes_of(is_line ? LINE_FRAME_START : MEMBER_FRAME_START);
	uint64_t address = frame->address - pm_frame_shown_bias(frame);

	if (PM_UNLIKELY(!text))
		text = (is_line ? render_line_frames : render_member_frame)(writer, &frame->site);
	PM_TRY_ALLOC(text);
	uint8_t *at =
		pm_buffer_reserve(writer->out, text->number * (start.size + PM_ADDRESS_WIDTH) +
						       text->size + PM_BLOCK_SIZE);
	PM_TRY_ALLOC(at);
	at = pm_put_address(mempcpy(at, start.data, start.size), address);
	if (PM_LIKELY(text->number == 1)) {
		pm_buffer_advance(writer->out, pm_site_text_put(at, text));
		return NULL;
	}
	struct pm_cursor rest = pm_cursor_over((struct pm_bytes){text->text, text->size}, false);
	for (size_t left = text->number - 1; left; left--) {
		struct pm_bytes part = pm_cursor_string(&rest);

		at = mempcpy(at, part.data, part.size);
		at = pm_put_address(mempcpy(at, start.data, start.size), address);
	}
	pm_buffer_advance(writer->out, mempcpy(at, rest.at, pm_cursor_left(&rest)));
	return NULL;
}

PM_INLINE struct pm_error *put_stack(const struct pm_json_writer *writer,
				     const struct pm_stack *stack, bool is_line)
{
	for (size_t i = 0; i < stack->count; i++)
		PM_TRY(put_frames(writer, &stack->frames[i], is_line));
	writer->out->size -= stack->count > 0; /* the last comma */
	return NULL;
}

static bool has_fields(const struct pm_json_event *event, const struct pm_sample *sample)
{
	return event->keys && sample->raw.size;
}

static void put_member_fields(const struct pm_json_writer *writer,
			      const struct pm_json_event *event, const struct pm_sample *sample)
{
	const struct pm_tracepoint *tracepoint = sample->event->tracepoint;
	struct pm_trace_output value = {.text = &writer->worker->scratch};

	for (size_t i = tracepoint->common_count; i < tracepoint->field_count; i++) {
		value.text->size = 0;
		pm_trace_print_field(event->trace, i, sample->raw, &value);
		pm_buffer_bytes(writer->out, event->keys[i]);
		pm_buffer_json_string(writer->out, pm_buffer_view(value.text));
	}
}

struct pm_error *pm_json_put_member(const struct pm_json_writer *writer,
				    const struct pm_json_event *event, struct pm_sample *sample,
				    const struct pm_context *context)
{
	struct pm_buffer *out = writer->out;
	struct pm_stack stack;

	/* perf's schema has the chain as it was recorded, so there is nothing to unwind. */
	sample->user_registers = (struct pm_registers){0};
	sample->user_stack.size = sample->branches.count = 0;
	PM_TRY(pm_resolver_stack(writer->worker->resolver, sample, context, &stack));
	if (stack.is_ip_only && pm_event_has(sample->event, PM_SAMPLE_CALLCHAIN))
		stack.count = 0;

	put_number(out, ",\n\t\t{\n\t\t\t\"timestamp\": ", sample->origin.time);
	put_number(out, ",\n\t\t\t\"pid\": ", sample->origin.pid);
	put_number(out, ",\n\t\t\t\"tid\": ", sample->origin.tid);
	if (writer->has_cpu)
		put_number(out, ",\n\t\t\t\"cpu\": ", sample->origin.cpu);
	pm_buffer_text(out, ",\n\t\t\t\"comm\": ");
	pm_buffer_json_string(out, context->comm);
	pm_buffer_text(out, ",\n\t\t\t\"callchain\": [");
	PM_TRY(put_stack(writer, &stack, false));
	pm_buffer_text(out, "\n\t\t\t]");
	if (has_fields(event, sample))
		put_member_fields(writer, event, sample);
	pm_buffer_text(out, "\n\t\t}");
	return NULL;
}

/* Addresses are strings, since most readers of JSON would round them. */
static void put_address(struct pm_buffer *out, uint64_t address)
{
	uint8_t *at = pm_buffer_reserve(out, PM_NUMBER_MAX);

	if (at)
		pm_buffer_advance(
			out, mempcpy(pm_put_address(mempcpy(at, "\"0x", 3), address), "\"", 1));
}

static void put_element(struct pm_buffer *out, const struct pm_field *field, uint64_t value)
{
	if (field->is_address)
		put_address(out, value);
	else if (field->is_signed)
		pm_buffer_signed(out, value, 0);
	else
		pm_buffer_decimal(out, value, 0, ' ');
}

static void put_line_value(struct pm_buffer *out, const struct pm_field *field, struct pm_bytes raw)
{
	struct pm_bytes bytes = pm_field_bytes(field, raw);

	if (field->is_text)
		return pm_buffer_json_string(out, pm_trace_field_text(field, bytes));
	if (!field->is_array)
		return put_element(out, field, pm_field_element(field, bytes, 0));
	pm_buffer_char(out, '[');
	for (size_t i = 0; i < bytes.size / field->element_size; i++) {
		pm_buffer_append(out, ",", i > 0);
		put_element(out, field, pm_field_element(field, bytes, i));
	}
	pm_buffer_char(out, ']');
}

static void put_line_fields(struct pm_buffer *out, const struct pm_json_event *event,
			    const struct pm_sample *sample)
{
	const struct pm_tracepoint *tracepoint = sample->event->tracepoint;

	pm_buffer_text(out, ",\"fields\":{");
	for (size_t i = tracepoint->common_count; i < tracepoint->field_count; i++) {
		pm_buffer_bytes(out, event->keys[i]);
		put_line_value(out, &tracepoint->fields[i], sample->raw);
	}
	pm_buffer_char(out, '}');
}

/* A field that the event does not sample is null. */
PM_INLINE void put_optional(struct pm_buffer *out, const char *key, int64_t value, bool is_present)
{
	if (is_present)
		return put_number(out, key, value);
	pm_buffer_text(out, key);
	pm_buffer_text(out, "null");
}

struct pm_error *pm_json_put_line(const struct pm_json_writer *writer,
				  const struct pm_json_event *event, struct pm_sample *sample,
				  const struct pm_context *context)
{
	const struct pm_origin *origin = &sample->origin;
	bool has_task = pm_event_has(sample->event, PM_SAMPLE_TID);
	struct pm_buffer *out = writer->out;
	struct pm_stack stack;

	PM_TRY(pm_resolver_stack(writer->worker->resolver, sample, context, &stack));
	put_optional(out, "{\"timestamp\":", origin->time, origin->time != UINT64_MAX);
	pm_buffer_bytes(out, event->name);
	pm_buffer_text(out, ",\"period\":");
	pm_buffer_decimal(out, sample->period, 0, ' ');
	put_optional(out, ",\"pid\":", origin->pid, has_task);
	put_optional(out, ",\"tid\":", origin->tid, has_task);
	put_optional(out, ",\"cpu\":", origin->cpu, origin->cpu != -1);
	pm_buffer_text(out, ",\"comm\":");
	pm_buffer_json_string(out, context->comm);
	if (pm_event_has(sample->event, PM_SAMPLE_ADDR)) {
		pm_buffer_text(out, ",\"addr\":");
		put_address(out, sample->addr);
	}
	pm_buffer_text(out, ",\"callchain\":[");
	PM_TRY(put_stack(writer, &stack, true));
	pm_buffer_char(out, ']');
	if (has_fields(event, sample))
		put_line_fields(out, event, sample);
	pm_buffer_text(out, "}\n");
	return NULL;
}
