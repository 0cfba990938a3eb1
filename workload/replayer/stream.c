#include "stream.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SQL_MAX 16384

static char *read_whole(const char *path)
{
	FILE *file = fopen(path, "r");
	char *text;
	long size;

	if (!file || fseek(file, 0, SEEK_END) || (size = ftell(file)) < 0)
		return NULL;
	rewind(file);
	text = calloc(size + 1, 1);
	if (!text || fread(text, 1, size, file) != (size_t)size)
		return NULL;
	fclose(file);
	return text;
}

static int add_statement(struct statements *list, char *sql)
{
	if (list->count == STATEMENTS_MAX)
		return -1;
	list->sql[list->count++] = sql;
	return 0;
}

static int add_line(struct stream *stream, char *line)
{
	char *newline;

	if (!strncmp(line, "counters\t", 9))
		return add_statement(&stream->counters, line + 9);
	if (!strncmp(line, "unsettled\t", 10))
		return add_statement(&stream->unsettled, line + 10);
	if (!strncmp(line, "publishing\t", 11))
		return add_statement(&stream->publishing, line + 11);
	if (!strncmp(line, "recovery\t", 9))
		return add_statement(&stream->recovery, line + 9);
	if (!strncmp(line, "statement\t", 10) && isdigit((unsigned char)line[10]) && line[11] == '\t')
		return add_statement(&stream->kinds[line[10] - '0'], line + 12);
	if (line[0] == CAPTURED && strchr(line, '\t'))
		for (newline = line; (newline = strchr(newline, CAPTURED_NEWLINE));)
			*newline = '\n';
	else if (!isdigit((unsigned char)line[0]) || !stream->kinds[line[0] - '0'].count)
		return -1;
	stream->transactions[stream->count++] = line;
	return 0;
}

int stream_load(struct stream *stream, const char *path)
{
	char *text = read_whole(path), *line;
	long lines = 1;

	free(stream->text);
	free(stream->transactions);
	memset(stream, 0, sizeof(*stream));
	stream->text = text;
	for (line = text; line && (line = strchr(line, '\n')); line++)
		lines++;
	if (!text || !(stream->transactions = malloc(lines * sizeof(char *)))) {
		perror(path);
		return -1;
	}
	for (line = strtok(text, "\n"); line; line = strtok(NULL, "\n")) {
		if (add_line(stream, line)) {
			fprintf(stderr, "%s: cannot use the line: %.80s\n", path, line);
			return -1;
		}
	}
	return 0;
}

int stream_has_flag(const char *transaction, char flag)
{
	return transaction[0] == CAPTURED && memchr(transaction, flag, strcspn(transaction, "\t"));
}

static const char *nth_value(const char *transaction, int number)
{
	while (number-- && (transaction = strchr(transaction, '\t')))
		transaction++;
	return transaction;
}

const char *stream_fill(const char *sql, const char *transaction)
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
