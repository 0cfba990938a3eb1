DRIVER_CFLAGS = -isystem $(ROOT)/usr/include/postgresql
# Debian 12 and 13 have the library in the first place, sarge in the second.
DRIVER_LIBS = $(firstword $(wildcard $(ROOT)/usr/lib/*-linux-gnu/libpq.so.[0-9] $(ROOT)/usr/lib/libpq.so.[0-9]))
# 7.4 publishes its counters only twice a second.
DRIVER_CFLAGS += $(if $(wildcard $(ROOT)/usr/lib/libpq.so.3),-DCOUNTERS_LAG_SECONDS=1)

# 7.4 loads through its server, runs no client program, and replays no log.
ifeq ($(wildcard $(ROOT)/usr/lib/libpq.so.3),)
DRIVER_CFLAGS += -DDRIVER_REPLAYS_LOGS
all: $(OUT)/repeatable.so $(OUT)/step.so $(OUT)/pgbench.so
$(OUT)/replay: ../engines/postgres/bound.c
endif

$(OUT)/pgbench.so: ../engines/postgres/pgbench.c step.c
	$(CC) $(CFLAGS) -I. $(DRIVER_CFLAGS) -shared -fPIC -ftls-model=initial-exec -o $@ $^ -lm
