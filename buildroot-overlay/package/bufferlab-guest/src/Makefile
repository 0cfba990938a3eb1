# Static, so that the programs need nothing of the system disk's libc.
OUT = .
CFLAGS = -O2 $(if $(filter x86_64-%,$(CC)),,-march=pentium3)

all: $(OUT)/bufferlab-agent $(OUT)/bufferlab-probe

$(OUT)/bufferlab-agent: boot.c agent.h

$(OUT)/bufferlab-%: %.c
	$(CC) -std=gnu89 -Wall -W $(CFLAGS) $(LDFLAGS) -static -s -o $@ $(filter %.c,$^)
