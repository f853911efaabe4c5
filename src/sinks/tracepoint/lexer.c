#include "sinks/tracepoint/lexer.h"

static bool is_digit(char character)
{
	return character >= '0' && character <= '9';
}

static bool is_in_word(char character)
{
	char lower = character | 0x20;

	return is_digit(character) || character == '_' || (lower >= 'a' && lower <= 'z');
}

/* The length of the quoted text that starts here, or 0 if it has no end. */
static size_t quoted_length(const char *text)
{
	for (size_t i = 1; text[i]; i++) {
		if (text[i] == text[0])
			return i + 1;
		if (text[i] == '\\' && text[i + 1])
			i++;
	}
	return 0;
}

static size_t operator_length(const char *text)
{
	static const char pairs[][2] = {"->", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||"};

	for (size_t i = 0; i < PM_COUNT_OF(pairs); i++)
		if (text[0] == pairs[i][0] && text[1] == pairs[i][1])
			return 2;
	return 1;
}

struct pm_lexer pm_lexer_start(const char *text)
{
	enum pm_token_kind kind = PM_TOKEN_END;
	size_t length = 0;

	while (*text == ' ' || (*text >= '\t' && *text <= '\r'))
		text++;
	if (is_in_word(*text)) {
		kind = is_digit(*text) ? PM_TOKEN_NUMBER : PM_TOKEN_WORD;
		while (is_in_word(text[length]))
			length++;
	} else if ((*text == '"' || *text == '\'') && (length = quoted_length(text))) {
		kind = *text == '"' ? PM_TOKEN_STRING : PM_TOKEN_CHARACTER;
	} else if (*text) {
		kind = PM_TOKEN_OTHER;
		length = operator_length(text);
	}
	return (struct pm_lexer){kind, {(const uint8_t *)text, length}};
}

void pm_lexer_advance(struct pm_lexer *lexer)
{
	*lexer = pm_lexer_start((const char *)lexer->token.data + lexer->token.size);
}

uint8_t *pm_lexer_unquote(struct pm_bytes token, uint8_t *out)
{
	static const char letters[] = {'n', 't', 'r', '0'};

	for (size_t i = 1; i + 1 < token.size; i++) {
		const char *letter = token.data[i] == '\\'
					     ? memchr(letters, token.data[++i], sizeof(letters))
					     : NULL;

		*out++ = letter ? "\n\t\r"[letter - letters] : token.data[i];
	}
	return out;
}
