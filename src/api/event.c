#include "api/boundary.h"

static const struct pm_field *field_in(const struct perfmill_field *field)
{
	return (const struct pm_field *)field;
}

static struct pm_bytes bytes_in_sample(const struct perfmill_field *field,
				       const struct perfmill_sample *sample)
{
	return pm_field_bytes(field_in(field), pm_api_bytes_in(sample->raw));
}

const char *perfmill_event_name(const struct perfmill_event *event)
{
	return pm_api_event_in(event)->name;
}

size_t perfmill_event_index(const struct perfmill_event *event)
{
	return pm_api_event_in(event)->index;
}

void perfmill_event_attr(const struct perfmill_event *event, void *attr, size_t size)
{
	struct pm_attr known = pm_api_event_in(event)->attr;
	uint8_t stored[PM_ATTR_SIZE_KNOWN] = {0};

	known.size = PM_CLAMP(size, PM_ATTR_SIZE_FIRST, sizeof(stored));
	pm_attr_encode(&known, false, stored);
	memset(attr, 0, size);
	memcpy(attr, stored, PM_MIN(size, sizeof(stored)));
}

const struct perfmill_field *perfmill_event_field(const struct perfmill_event *event,
						  const char *name)
{
	const struct pm_tracepoint *format = pm_api_event_in(event)->tracepoint;

	return format ? (const struct perfmill_field *)pm_tracepoint_field(format, name) : NULL;
}

const struct perfmill_field *perfmill_event_field_at(const struct perfmill_event *event,
						     size_t index)
{
	const struct pm_tracepoint *format = pm_api_event_in(event)->tracepoint;

	return format && index < format->field_count
		       ? (const struct perfmill_field *)&format->fields[index]
		       : NULL;
}

const char *perfmill_field_name(const struct perfmill_field *field)
{
	return field_in(field)->name;
}

enum perfmill_field_kind perfmill_field_get_kind(const struct perfmill_field *field)
{
	if (field_in(field)->is_text)
		return PERFMILL_FIELD_TEXT;
	return field_in(field)->is_signed ? PERFMILL_FIELD_SIGNED : PERFMILL_FIELD_UNSIGNED;
}

size_t perfmill_field_count(const struct perfmill_field *field,
			    const struct perfmill_sample *sample)
{
	return bytes_in_sample(field, sample).size / field_in(field)->element_size;
}

int64_t perfmill_field_number(const struct perfmill_field *field,
			      const struct perfmill_sample *sample, size_t index)
{
	return (int64_t)pm_field_element(field_in(field), bytes_in_sample(field, sample), index);
}

struct perfmill_bytes perfmill_field_text(const struct perfmill_field *field,
					  const struct perfmill_sample *sample)
{
	struct pm_bytes bytes = bytes_in_sample(field, sample);

	return pm_api_bytes(pm_bytes_text(bytes.data, bytes.size));
}
