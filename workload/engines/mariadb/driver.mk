DRIVER_CFLAGS = -isystem $(ROOT)/usr/include/mariadb -DDRIVER_REPLAYS_LOGS
DRIVER_LIBS = $(wildcard $(ROOT)/usr/lib/*-linux-gnu/libmariadb.so.3)

all: $(OUT)/repeatable.so $(OUT)/step.so
