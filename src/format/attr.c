#include "format/attr.h"

#define FIELD(name, offset)                                                                 \
	{                                                                                   \
		offset, offsetof(struct pm_attr, name), sizeof(((struct pm_attr *)0)->name) \
	}
#define FLAGS_OFFSET 40

static const struct field {
	uint8_t stored_offset, member_offset, size;
} fields[] = {
	FIELD(type, 0),
	FIELD(size, 4),
	FIELD(config, 8),
	FIELD(sample_period, 16),
	FIELD(sample_type, 24),
	FIELD(read_format, 32),
	FIELD(wakeup, 48),
	FIELD(bp_type, 52),
	FIELD(config1, 56),
	FIELD(config2, 64),
	FIELD(branch_sample_type, 72),
	FIELD(sample_regs_user, 80),
	FIELD(sample_stack_user, 88),
	FIELD(clockid, 92),
	FIELD(sample_regs_intr, 96),
	FIELD(aux_watermark, 104),
	FIELD(sample_max_stack, 108),
	FIELD(aux_sample_size, 112),
	FIELD(aux_action, 116),
	FIELD(sig_data, 120),
	FIELD(config3, 128),
	FIELD(config4, 136),
};

static void copy_field(uint8_t *to, const uint8_t *from, size_t size, bool swap)
{
	for (size_t i = 0; i < size; i++)
		to[i] = from[swap ? size - 1 - i : i];
}

/*
 * The flags are C bit-fields, which a big-endian machine lays out from the top bit down. The two
 * bits of precise_ip keep their own order, so they must be exchanged apart from the mirroring.
 */
static uint64_t mirror(uint64_t flags)
{
	uint64_t mirrored = 0;

	for (unsigned bit = 0; bit < 64; bit++)
		mirrored = mirrored << 1 | (flags >> bit & 1);
	return mirrored;
}

static uint64_t exchange_precise_bits(uint64_t flags)
{
	bool differ =
		(flags >> PM_ATTR_PRECISE_IP_SHIFT ^ flags >> (PM_ATTR_PRECISE_IP_SHIFT + 1)) & 1;

	return differ ? flags ^ UINT64_C(3) << PM_ATTR_PRECISE_IP_SHIFT : flags;
}

void pm_attr_decode(struct pm_bytes stored, bool swap, struct pm_attr *attr)
{
	uint8_t padded[PM_ATTR_SIZE_KNOWN] = {0};

	memcpy(padded, stored.data, PM_MIN(stored.size, sizeof(padded)));
	for (const struct field *field = fields; field < fields + PM_COUNT_OF(fields); field++)
		copy_field((uint8_t *)attr + field->member_offset, padded + field->stored_offset,
			   field->size, swap);
	attr->size = stored.size;
	attr->flags = pm_load64(padded + FLAGS_OFFSET, swap);
	if (swap != PM_HOST_IS_BIG_ENDIAN)
		attr->flags = exchange_precise_bits(mirror(attr->flags));
}

void pm_attr_encode(const struct pm_attr *attr, bool swap, uint8_t *stored)
{
	bool big_endian = swap != PM_HOST_IS_BIG_ENDIAN;

	for (const struct field *field = fields; field < fields + PM_COUNT_OF(fields); field++)
		if (field->stored_offset + field->size <= attr->size)
			copy_field(stored + field->stored_offset,
				   (const uint8_t *)attr + field->member_offset, field->size, swap);
	pm_store64(stored + FLAGS_OFFSET,
		   big_endian ? mirror(exchange_precise_bits(attr->flags)) : attr->flags, swap);
}
