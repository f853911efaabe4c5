#include "sinks/tracepoint/type_name.h"

/* Narrows the type by one word of its name. False if the word is not C's or the kernel's own. */
static bool apply_type_word(const struct pm_lexer *word, unsigned long_size, unsigned *longs,
			    struct pm_integer_type *type)
{
	static const struct {
		const char *name;
		struct pm_integer_type type;
	} fixed[] = {
		{"u8", {1, false}}, {"u16", {2, false}}, {"u32", {4, false}}, {"u64", {8, false}},
		{"s8", {1, true}},  {"s16", {2, true}},	 {"s32", {4, true}},  {"s64", {8, true}},
	};
	struct pm_bytes name = word->token;

	if (pm_bytes_start_with(name, "__"))
		name = (struct pm_bytes){name.data + 2, name.size - 2};
	for (size_t i = 0; i < PM_COUNT_OF(fixed); i++) {
		if (pm_bytes_equal(name, pm_bytes_of(fixed[i].name))) {
			*type = fixed[i].type;
			return true;
		}
	}
	if (pm_lexer_is(word, "unsigned"))
		type->is_signed = false;
	else if (pm_lexer_is(word, "char"))
		type->size = 1;
	else if (pm_lexer_is(word, "short"))
		type->size = 2;
	else if (pm_lexer_is(word, "long"))
		type->size = (*longs)++ ? 8 : long_size;
	else
		return pm_lexer_is(word, "int") || pm_lexer_is(word, "signed");
	return true;
}

bool pm_type_name_accept(struct pm_lexer *lexer, unsigned long_size, struct pm_integer_type *type)
{
	struct pm_lexer ahead = *lexer;
	unsigned words = 0, longs = 0;
	bool is_known = false;

	*type = (struct pm_integer_type){4, true};
	if (!pm_lexer_accept(&ahead, "("))
		return false;
	for (; ahead.kind == PM_TOKEN_WORD; pm_lexer_advance(&ahead), words++)
		is_known |= apply_type_word(&ahead, long_size, &longs, type);
	while (pm_lexer_accept(&ahead, "*")) {
		*type = (struct pm_integer_type){long_size, false};
		is_known = true;
	}
	if (!words || !pm_lexer_accept(&ahead, ")"))
		return false;
	/* A lone unknown word is a type only if an operand follows it. */
	bool operand_follows = (ahead.kind != PM_TOKEN_OTHER && ahead.kind != PM_TOKEN_END) ||
			       pm_lexer_is(&ahead, "(") || pm_lexer_is(&ahead, "~");
	if (!is_known && words == 1 && !operand_follows)
		return false;
	type->size = is_known ? type->size : 0;
	*lexer = ahead;
	return true;
}
