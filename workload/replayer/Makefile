# make ENGINE=name ROOT=tree: builds into the engine's tree, against its own client library.
OUT = $(ROOT)/opt/bufferlab
CFLAGS = -std=gnu89 -Wall -W -O2 $(if $(filter x86_64-%,$(CC)),,-march=pentium3) -s

all: $(OUT)/replay $(OUT)/as-user

include ../engines/$(ENGINE)/driver.mk

$(OUT)/replay: replay.c leader.c client.c during.c feed.c keeper.c order.c script.c step.c \
		../engines/$(ENGINE)/driver.c
	$(CC) $(CFLAGS) -I. $(DRIVER_CFLAGS) -o $@ $^ $(DRIVER_LIBS) -lm -Wl,--allow-shlib-undefined

$(OUT)/as-user: as_user.c
	$(CC) $(CFLAGS) -o $@ $^

# The C library has a `step` too.
$(OUT)/step.so: step.c
	$(CC) $(CFLAGS) -shared -fPIC -Wl,-Bsymbolic -o $@ $^ -lm

$(OUT)/repeatable.so: $(addprefix ../repeatable/,turns.c waits.c host.c)
	$(CC) $(CFLAGS) -shared -fPIC -o $@ $^
