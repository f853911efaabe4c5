/* The names of types in casts and after sizeof. */
#pragma once

#include "sinks/tracepoint/expression.h"
#include "sinks/tracepoint/lexer.h"

/* Reads "(TYPE)" if that is what comes. The size of a typedef that is not known is 0. */
bool pm_type_name_accept(struct pm_lexer *lexer, unsigned long_size, struct pm_integer_type *type);
