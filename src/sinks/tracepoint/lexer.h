/* The tokens of C that print formats use. A copy of a lexer is a look ahead. */
#pragma once

#include "base/bytes.h"

enum pm_token_kind {
	PM_TOKEN_END,
	PM_TOKEN_WORD,
	PM_TOKEN_NUMBER,
	PM_TOKEN_STRING,    /* with its quotes */
	PM_TOKEN_CHARACTER, /* with its quotes */
	PM_TOKEN_OTHER,
};

struct pm_lexer {
	enum pm_token_kind kind;
	struct pm_bytes token; /* in text that ends in NUL */
};

struct pm_lexer pm_lexer_start(const char *text);
void pm_lexer_advance(struct pm_lexer *lexer);

/* Writes what is between a token's quotes, which is shorter than the token, and returns the end. */
uint8_t *pm_lexer_unquote(struct pm_bytes token, uint8_t *out);

static inline bool pm_lexer_is(const struct pm_lexer *lexer, const char *text)
{
	return pm_bytes_equal(lexer->token, pm_bytes_of(text));
}

static inline bool pm_lexer_accept(struct pm_lexer *lexer, const char *text)
{
	bool found = pm_lexer_is(lexer, text);

	if (found)
		pm_lexer_advance(lexer);
	return found;
}
