/* walk STEPS random|code KB [huge]: each step reads a line at random, or runs the next line. */
#define _GNU_SOURCE
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

int main(int count, char **words)
{
	long steps = atol(words[1]), lines = atol(words[3]) * 16;
	unsigned char *area = mmap(NULL, lines * 64, PROT_READ | PROT_WRITE | PROT_EXEC,
				   MAP_PRIVATE | MAP_ANONYMOUS | (count > 4 ? MAP_HUGETLB : 0), -1, 0);
	unsigned int state = 1;

	madvise(area, lines * 64, MADV_NOHUGEPAGE);
	for (long line = 0; line < lines; line++)
		memcpy(area + line * 64, line + 1 < lines ? "\xeb\x3e" : "\xc3", 2); /* jmp, or ret */
	if (!strcmp(words[2], "code"))
		for (; steps > 0; steps -= lines)
			((void (*)(void))area)();
	for (; steps > 0; steps--) {
		state = state * 1664525 + 1013904223;
		((volatile unsigned char *)area)[(state >> 8 & (lines - 1)) * 64];
	}
	return 0;
}
