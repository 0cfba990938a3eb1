/*
 * Prints one line for each check. A CPU that works prints the same, whatever its width.
 *
 * self_checks FOLDER [strict]
 *
 * FOLDER takes its files. With `strict`, direct I/O and huge pages must be there.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define PAGE 4096
#define MIB (1 << 20)
#define RW (PROT_READ | PROT_WRITE)
#define RWX (RW | PROT_EXEC)
#define NEED(condition) ((condition) ? 0 : (perror(#condition), exit(1), 0))

typedef unsigned char byte;
static int is_strict;
static uint32_t seed, sum;

static uint32_t draw(uint32_t below)
{
	seed = seed * 1664525 + 1013904223;
	return (seed >> 8) % below;
}

static void note(uint32_t value)
{
	sum = (sum ^ value) * 16777619;
}

static void note_bytes(const byte *at, size_t size)
{
	for (; size; size -= 4, at += 4)
		note(*(const uint32_t *)at);
}

static void scramble(byte *at, size_t size)
{
	while (size--)
		*at++ = draw(256);
}

static byte *map(void *at, size_t size, int access, int flags, int file, off_t offset)
{
	byte *found = mmap(at, size, access, flags | (file < 0 ? MAP_ANONYMOUS : 0), file, offset);

	NEED(found != MAP_FAILED);
	return found;
}

static byte *fresh(size_t size)
{
	return map(NULL, size, RWX, MAP_PRIVATE, -1, 0);
}

static int new_file(const char *name, size_t size)
{
	int file = open(name, O_RDWR | O_CREAT | O_TRUNC, 0600);

	NEED(file >= 0 && !ftruncate(file, size));
	return file;
}

/* Stays where it is if the host has no such CPU to give. */
static void move_to_cpu(int number)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(number, &set);
	NEED(!sched_setaffinity(0, sizeof(set), &set) || !is_strict);
}

static void on_signal(int number, void (*handler)(int, siginfo_t *, void *))
{
	static byte stack[1 << 16];
	stack_t other = { .ss_sp = stack, .ss_size = sizeof(stack) };
	struct sigaction action = { .sa_sigaction = handler };

	action.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
	NEED(!sigaltstack(&other, NULL) && !sigaction(number, &action, NULL));
}

static void open_the_page(int number, siginfo_t *fault, void *context)
{
	NEED(!mprotect((void *)((uintptr_t)fault->si_addr & -PAGE), PAGE, RWX));
}

/* These bytes mean the same to a CPU of either width. */
static void write_function(byte *at, uint32_t result)
{
	at[0] = 0xb8; /* mov $result, %eax; ret */
	memcpy(at + 1, &result, 4);
	at[5] = 0xc3;
}

static void write_caller(byte *at, const byte *callee)
{
	int32_t distance = callee - at - 5;

	at[0] = 0xe8; /* call callee; add $1, %eax; ret */
	memcpy(at + 1, &distance, 4);
	memcpy(at + 5, "\x83\xc0\x01\xc3", 4);
}

/* Thrice, since the emulator links a jump only once it has been taken. */
static void call(const byte *code)
{
	for (int times = 0; times < 3; times++)
		note(((uint32_t (*)(void))code)());
}

#define STRING(operation) __asm__ volatile(operation "; cld" \
	: "+D"(to), "+S"(from), "+c"(count) : "a"(value) : "memory", "cc")

static void any_string(byte *to, const byte *from, size_t count)
{
	uint32_t value = draw(1 << 24) * 257;
	const byte *first = to;

	switch (draw(7)) {
	case 0: STRING("rep movsb"); break;
	case 1: count /= 2; STRING("rep movsw"); break;
	case 2: count /= 4; STRING("rep movsl"); break;
	case 3: STRING("std; rep movsb"); break;
	case 4: count /= 4; STRING("rep stosl"); break;
	case 5: STRING("repne scasb"); break;
	case 6: STRING("rep stosb"); break;
	}
	note(to - first);
	note(count);
}

static void strings(void)
{
	byte *area = fresh(12 * PAGE), *middle = area + 3 * PAGE;

	scramble(area, 12 * PAGE);
	on_signal(SIGSEGV, open_the_page);
	for (int round = 0; round < 300; round++) {
		byte *to = middle + draw(6 * PAGE), *locked = area + PAGE * draw(12);
		byte *from = draw(3) ? middle + draw(6 * PAGE) : to - 8 + draw(16);

		NEED(!mprotect(locked, PAGE, draw(2) ? PROT_NONE : PROT_READ));
		any_string(to, from, draw(2 * PAGE));
		note_bytes(area, 12 * PAGE);
		scramble(to, 64);
	}
}

/* With 64 bits, the two areas' addresses are the same in their low half. */
static void far_addresses(void)
{
	uintptr_t low = 0x50000000, high = sizeof(low) > 4 ? low + (5ULL << 32) : low + MIB;
	byte *areas[] = { map((void *)low, 8 * PAGE, RWX, MAP_PRIVATE | MAP_FIXED, -1, 0),
			  map((void *)high, 8 * PAGE, RWX, MAP_PRIVATE | MAP_FIXED, -1, 0) };

	for (int round = 0; round < 100; round++) {
		byte *to = areas[draw(2)] + 2 * PAGE, *from = areas[draw(2)] + 2 * PAGE;
		size_t at = draw(PAGE), count = draw(2 * PAGE);

		scramble(from, 2 * PAGE);
		any_string(to + at, from, count);
		for (int each = 0; each < 2; each++) {
			note_bytes(areas[each], 8 * PAGE);
			write_function(areas[each], round * 2 + each);
			call(areas[each]);
		}
	}
}

static volatile uint32_t ticks;
static volatile double spoiled = 1;
static sigjmp_buf way_out;

static void tick(int number, siginfo_t *signal, void *context)
{
	spoiled = spoiled * 1.5 / ++ticks;
}

static void leave(int number, siginfo_t *fault, void *context)
{
	siglongjmp(way_out, 1);
}

static __attribute__((noinline)) uint32_t descend(int depth, volatile int *bottom)
{
	volatile uint32_t frame[37];

	frame[depth % 37] = depth;
	return (depth ? descend(depth - 1, bottom) * 3 : *bottom) + frame[depth % 37];
}

static void signals(void)
{
	struct itimerval often = { { 0, 200 }, { 0, 200 } }, never = { 0 };
	int bottom = 7;

	on_signal(SIGALRM, tick);
	on_signal(SIGSEGV, leave);
	NEED(!setitimer(ITIMER_REAL, &often, NULL));
	for (volatile int round = 0; round < 600; round++) {
		double total = 0;

		for (int step = 0; step < 500; step++)
			total += draw(1000) * 0.25;
		note(total);
		if (!sigsetjmp(way_out, 1))
			note(descend(draw(300), round % 3 ? &bottom : NULL));
	}
	while (!ticks)
		pause();
	NEED(!setitimer(ITIMER_REAL, &never, NULL));
}

static ucontext_t tasks[3];

static __attribute__((noinline)) void switch_within(int task, int depth)
{
	volatile uint32_t kept = draw(1000);

	if (depth)
		switch_within(task, depth - 1);
	else
		swapcontext(&tasks[task], &tasks[(task + 1) % 3]);
	note(kept);
}

static void run_task(int task)
{
	for (int round = 0; task || round < 300; round++)
		switch_within(task, draw(200));
}

/* Returns go to another stack's callers, and the stacks' own pages fault. */
static void stacks(void)
{
	byte *stacks = fresh(32 * PAGE);

	on_signal(SIGSEGV, open_the_page);
	for (int task = 1; task < 3; task++) {
		getcontext(&tasks[task]);
		tasks[task].uc_stack = (stack_t){ stacks + (task - 1) * 16 * PAGE, 0, 16 * PAGE };
		makecontext(&tasks[task], (void (*)(void))run_task, 1, task);
	}
	for (int round = 0; round < 4; round++) {
		NEED(!mprotect(stacks, 32 * PAGE, round % 2 ? PROT_NONE : PROT_READ));
		run_task(0);
	}
}

/* More processes than the emulator keeps TLBs for, with other code at the same addresses. */
static void forks(void)
{
	enum { CHILDREN = 20 };
	byte *area = fresh(8 * PAGE);
	int ring[CHILDREN + 1][2];

	write_caller(area, area + PAGE);
	for (int each = 0; each <= CHILDREN; each++)
		NEED(!pipe(ring[each]));
	for (int child = 0; child < CHILDREN; child++) {
		if (fork())
			continue;
		move_to_cpu(child % 2);
		for (int round = 0; round < 10; round++) {
			NEED(read(ring[child][0], &sum, 4) == 4);
			if (round % 3 == 0)
				write_function(area + PAGE, sum + child);
			call(area);
			area[2 * PAGE + sum % (6 * PAGE)] ^= child;
			note_bytes(area + 2 * PAGE, 6 * PAGE);
			NEED(write(ring[child + 1][1], &sum, 4) == 4);
		}
		_exit(0);
	}
	for (int round = 0; round < 10; round++) {
		scramble(area + 2 * PAGE, PAGE);
		NEED(write(ring[0][1], &sum, 4) == 4 && read(ring[CHILDREN][0], &sum, 4) == 4);
		note_bytes(area + 2 * PAGE, 6 * PAGE);
	}
	while (wait(NULL) > 0)
		continue;
}

static void changing_code(void)
{
	int file = new_file("code", 4 * PAGE);
	byte *code = map(NULL, 4 * PAGE, RWX, MAP_SHARED, file, 0);
	byte *alias = map(NULL, 4 * PAGE, RW, MAP_SHARED, file, 0), *copy = fresh(PAGE);
	/* On the caller's page, on another, and across two. */
	const int places[] = { 100, PAGE + 100, 3 * PAGE - 3 };

	for (int each = 0; each < 3; each++) {
		write_function(code + places[each], each);
		write_caller(code + 16 * each, code + places[each]);
	}
	for (int round = 0; round < 300; round++) {
		int each = draw(3), way = draw(4);
		byte *to = code + places[each];
		const byte *from = copy;
		size_t count = 64;
		uint32_t value = 0;

		write_function(way == 0 ? to : way == 1 ? alias + places[each] : copy, round);
		if (way == 2)
			STRING("rep movsb");
		if (way == 3)
			NEED(pwrite(file, copy, 6, places[each]) == 6);
		for (each = 0; each < 3; each++)
			call(code + 16 * each);
	}
}

enum { VERSIONS = 8, REMAPS = 300 };
static byte *window;
static int turn;

static void await_turn(int wanted)
{
	while (__atomic_load_n(&turn, __ATOMIC_ACQUIRE) != wanted)
		sched_yield();
}

static void *use_the_window(void *unused)
{
	move_to_cpu(1);
	for (int round = 0; round < REMAPS; round++) {
		await_turn(2 * round + 1);
		call(window);
		note(++window[2 * PAGE + 64]);
		__atomic_store_n(&turn, 2 * round + 2, __ATOMIC_RELEASE);
	}
	return NULL;
}

/* One CPU maps other code and data where a second has just used some. */
static void remapping(void)
{
	int file = new_file("versions", 2 * VERSIONS * PAGE);
	byte *all = map(NULL, 2 * VERSIONS * PAGE, RW, MAP_SHARED, file, 0);
	pthread_t user;

	for (int each = 0; each < VERSIONS; each++)
		write_function(all + 2 * each * PAGE, each * 1000);
	window = fresh(3 * PAGE);
	write_caller(window, window + PAGE);
	NEED(!pthread_create(&user, NULL, use_the_window, NULL));
	move_to_cpu(0);
	for (int round = 0; round < REMAPS; round++) {
		await_turn(2 * round);
		map(window + PAGE, 2 * PAGE, RWX, MAP_SHARED | MAP_FIXED, file,
		    2 * PAGE * draw(VERSIONS));
		__atomic_store_n(&turn, 2 * round + 1, __ATOMIC_RELEASE);
	}
	pthread_join(user, NULL);
	note_bytes(all, 2 * VERSIONS * PAGE);
}

/* The disk writes over code that has run. */
static void dma(void)
{
	int file = new_file("pages", 0), direct;
	byte *code = fresh(2 * PAGE);

	for (int each = 0; each < VERSIONS; each++) {
		write_function(code, each * 77);
		NEED(write(file, code, PAGE) == PAGE);
	}
	direct = open("pages", O_RDONLY | O_DIRECT);
	NEED(!fsync(file) && (direct >= 0 || !is_strict));
	write_caller(code + PAGE, code);
	for (int round = 0; round < 40; round++) {
		NEED(pread(direct < 0 ? file : direct, code, PAGE, PAGE * draw(VERSIONS)) == PAGE);
		call(code + PAGE);
	}
}

static void use_pages(byte *area, int pages)
{
	for (int pass = 0; pass < 2; pass++) {
		for (int page = 0; page < pages; page++) {
			uint32_t *word = (uint32_t *)(area + (size_t)page * PAGE + 64 + page % 900 * 4);

			note(*word);
			*word = sum;
			if (page % 64 == 0 && !pass)
				write_function(area + (size_t)page * PAGE, page);
			if (page % 64 == 0)
				call(area + (size_t)page * PAGE);
		}
	}
}

/* More than the RAM of a guest that is to swap. */
static void much_memory(void)
{
	use_pages(fresh(140 * MIB), 140 * MIB / PAGE);
}

static void huge_pages(void)
{
	int flags = MAP_PRIVATE | (is_strict ? MAP_HUGETLB : 0);
	byte *area = map(NULL, 4 * MIB, RWX, flags, -1, 0);

	for (int round = 0; round < 4; round++) {
		use_pages(area, 4 * MIB / PAGE);
		map(area, 4 * MIB, RWX, MAP_FIXED | (round % 2 ? flags : MAP_PRIVATE), -1, 0);
	}
}

int main(int count, char **words)
{
#define CHECK(name) { #name, name }
	static const struct { const char *name; void (*run)(void); } checks[] = {
		CHECK(strings), CHECK(far_addresses), CHECK(signals), CHECK(stacks), CHECK(forks),
		CHECK(changing_code), CHECK(remapping), CHECK(dma), CHECK(much_memory),
		CHECK(huge_pages),
	};

	NEED(!chdir(words[1]));
	is_strict = count > 2 && !strcmp(words[2], "strict");
	for (size_t each = 0; each < sizeof(checks) / sizeof(*checks); each++) {
		int status;

		if (!fork()) {
			checks[each].run();
			printf("%s %08x\n", checks[each].name, sum);
			exit(0);
		}
		if (wait(&status) < 0 || status)
			printf("%s failed\n", checks[each].name);
		fflush(stdout);
	}
	return 0;
}
