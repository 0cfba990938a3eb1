#include "script.h"

#include <ctype.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#define SQL_MAX 16384

static struct statements *list_for(struct script *script, const char *word)
{
	if (!strncmp(word, "statement ", 10) && isdigit((unsigned char)word[10]))
		return &script->kinds[word[10] - '0'];
	return !strcmp(word, "counters") ? &script->counters :
	       !strcmp(word, "activity") ? &script->activity :
	       !strcmp(word, "others") ? &script->others :
	       !strcmp(word, "recovery") ? &script->recovery :
	       !strcmp(word, "during") ? &script->during :
	       !strcmp(word, "program") ? &script->program : NULL;
}

int script_read(struct script *script)
{
	char *line;

	memset(script, 0, offsetof(struct script, text));
	for (line = strtok(script->text, "\n"); line; line = strtok(NULL, "\n")) {
		char *sql = line + strcspn(line, "\t");
		struct statements *list;

		if (*sql)
			*sql++ = '\0';
		if (!strcmp(line, "publishing")) {
			strncpy(script->publishing, sql, sizeof(script->publishing) - 1);
		} else if ((list = list_for(script, line)) && list->count < STATEMENTS_MAX) {
			list->at[list->count++] = sql - script->text;
		} else {
			fprintf(stderr, "replay: cannot use the script's line: %.80s\n", line);
			return -1;
		}
	}
	return 0;
}

static const char *nth_value(const char *transaction, int number)
{
	while (number-- && (transaction = strchr(transaction, '\t')))
		transaction++;
	return transaction;
}

const char *script_fill(const char *sql, const char *transaction)
{
	static char filled[SQL_MAX];
	size_t used = 0;

	while (*sql) {
		const char *piece = sql;
		size_t length;

		if (sql[0] == '$' && isdigit((unsigned char)sql[1])) {
			if (!(piece = nth_value(transaction, sql[1] - '0')))
				return NULL;
			length = strcspn(piece, "\t");
			sql += 2;
		} else {
			length = 1 + strcspn(sql + 1, "$");
			sql += length;
		}
		if (used + length >= SQL_MAX)
			return NULL;
		memcpy(filled + used, piece, length);
		used += length;
	}
	filled[used] = '\0';
	return filled;
}
